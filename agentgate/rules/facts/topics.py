"""What a date or a number is said of, so that two sentences can be known to speak of the same thing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agentgate.core.outline import Sentence
from agentgate.rules.facts.reading import cell_at, cells, cues, word_set
from agentgate.text.words import CJK, FILLER, words

_STEM = 5
# Words that a paraphrase swaps or drops without changing what the value is said of.
_LIGHT = FILLER | word_set(
    """can may must will shall should please note see per according all any each every customer customers user
    users get gets offer offers offered allow allows allowed accept accepts accepted available request requests
    requested eligible guarantee guarantees guaranteed provide provides provided promise promises commit commits
    policy page says state states current currently now set date day time value window period last lasts take
    takes applies details here still just only re ll ve within until till before after since up least most more
    less over under about around approximately roughly maximum minimum max min later"""
)
_SYNONYMS = {"due": "deadl", "close": "deadl", "closes": "deadl", "availability": "uptim", "kept": "retai"}
_SYNONYMS |= {
    "keep": "retai",
    "keeps": "retai",
    "retention": "retai",
    "cost": "price",
    "costs": "price",
    "ends": "deadl",
}
_ENDING = re.compile(r"(?<=...)(?:(?<=([bgmnprt]))\1(?:ing|ed)|ing|i?ed|i?es|(?<!s)s|e|y)$")
_LIGHT_IDEOGRAPHS = re.compile("我们|客户|用户|可以|必须|需要|应当|申请|之前|以内|[的了是为在于内前请须可和及将]")
_CLAUSE_BREAK = re.compile(r"[;；，、]|,\s|\s(?:and|but|while|or|whereas)\s|\(")
_MARKUP = re.compile(r"\(\[[^\[\]]{0,100}(?=\])|\]\([^()\s]{0,2000}\)|https?://\S+|\[\^?\d+\]")
_POINTER = re.compile(r"[(,;:]\s*(?:see|per|according to|source|details)\b.*|^(?:per|according to) [^,]{1,200},", re.I)
_NEGATION = re.compile(
    cues(r"not, no(?! later| more| less), never, cannot, \w+n['’]t, except, unless", "不 无法"), re.I
)
_RELATIONS = {
    "limit": cues(
        "within, up to, at most, no more than, no later than, by, until, till, before, under, maximum(?: of)?"
    ),
    "floor": cues("at least, no less than, minimum(?: of)?"),
    "beyond": cues("after, over, more than, older than, beyond, above, from, since, starting"),
    "rough": cues("about, around, approximately, roughly, nearly, almost, typically, usually", "约 ~"),
}
_RELATION_BEFORE = re.compile(
    "(?:" + "|".join(f"(?P<{name}>{cue})" for name, cue in _RELATIONS.items()) + r")(?: an?| the)?\W{0,4}$", re.I
)
_FIGURE = re.compile(r"[A-Za-z]?\d++(?:\.\w++)*")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+")


@dataclass(frozen=True, slots=True)
class Topic:
    own: frozenset[str]
    """The stems of the value's clause, or of its row's labels and its column's title."""
    subject: frozenset[str]
    """Those of `own` that stand before the value."""
    beside: frozenset[str]
    """Those of `own` in the two words after the value: what it measures, as in "99.9% monthly uptime"."""
    around: frozenset[str]
    """The stems of its headings."""
    names: frozenset[str]
    figures: frozenset[str]
    """Numbers that tell one thing from its like, as in "tier 2" or "release 1.4"."""
    relation: str | None
    is_negated: bool

    def is_confirmed_by(self, source: "Topic") -> bool:
        """Close enough that an equal value is no accident."""
        shared = self.own & (source.own | source.around)
        swaps_a_word = bool(self.own - shared) and bool(source.own - self.own - self.around)
        return (
            self._reads_like(source)
            and self.names <= shared
            and not (self.subject and source.subject and self.subject.isdisjoint(source.own | source.around))
            and len(shared) >= max(1, len(self.own) / 2)
            and (len(shared) >= 2 or not swaps_a_word or bool(self.beside & source.beside))
        )

    def is_defined_by(self, source: "Topic") -> bool:
        """So close that another value is a contradiction: one side says nothing that the other does not."""
        if not self._reads_like(source) or "rough" in (self.relation, source.relation):
            return False
        shared = self.own & (source.own | source.around)
        same_relation = self.relation is not None and self.relation == source.relation
        if shared == self.own:
            is_its_subject = bool(shared) and (len(source.own - shared) <= 1 or shared <= source.beside)
            return len(shared) + same_relation >= 2 or is_its_subject
        return False  # one word more, such as "staging" or "paid", can make it another thing

    def closeness(self, source: "Topic") -> tuple[int, int]:
        theirs = source.own | source.around
        return len(self.own & theirs), len(self.around & source.own)

    def _reads_like(self, source: "Topic") -> bool:
        relations = {self.relation, source.relation} - {None, "rough"}
        return self.is_negated == source.is_negated and len(relations) <= 1 and self.figures <= source.figures


def topic_of(sentence: Sentence, span: tuple[int, int], others: Sequence[tuple[int, int]], headings: str = "") -> Topic:
    """`span` is the value's place in the sentence, and `others` are those of all its values."""
    text = sentence.text
    for start, end in others:
        text = text[:start] + "\0" * (end - start) + text[end:]
    titles = sentence.block.headings
    if sentence.block.kind == "row":
        left, right, column = cell_at(sentence, sentence.start + span[0])
        labels = [text[start:end] for start, end in cells(sentence.text)[:1] if start != left]
        clause, titles = " ".join([*labels, column, text[left:right]]), titles[:-1]
    else:
        clause = _clause(text, *span)
    clause = _POINTER.sub("", _MARKUP.sub(" ", clause))
    relation = _RELATION_BEFORE.search(sentence.text[max(0, span[0] - 24) : span[0]])
    return Topic(
        own=_stems(_FIGURE.sub(" ", clause)),
        subject=_stems(clause.partition("\0")[0]),
        beside=_stems(" ".join(clause.rpartition("\0")[2].split(None, 2)[:2])),
        around=_stems(" ".join([headings, *titles, "deadline" if relation and relation["limit"] else ""])),
        names=_stems(" ".join(_NAME.findall(clause))),
        figures=frozenset(_FIGURE.findall(clause)),
        relation=relation.lastgroup if relation else None,
        is_negated=_NEGATION.search(clause) is not None,
    )


def spellings(topic: Topic) -> list[str]:
    """Pieces of which a text on this topic holds at least one, in lower case."""
    return [*topic.own, *(word for word, stem in _SYNONYMS.items() if stem in topic.own)]


def _clause(text: str, start: int, end: int) -> str:
    """The sentence, cut at the clause breaks that part this value from its neighbours."""
    left, right = text.rfind("\0", 0, start), text.find("\0", end)
    before = list(_CLAUSE_BREAK.finditer(text, left, start)) if left >= 0 else []
    after = list(_CLAUSE_BREAK.finditer(text, end, right)) if right >= 0 else []
    return text[before[-1].end() if before else 0 : after[-1].start() if after else len(text)]


def _stems(text: str) -> frozenset[str]:
    if re.search(f"[{CJK}]", text):
        text = _LIGHT_IDEOGRAPHS.sub(" ", text)
    return frozenset(
        _SYNONYMS.get(word) or _ENDING.sub("", word)[:_STEM] for word in words(text) if word not in _LIGHT and word[1:]
    )
