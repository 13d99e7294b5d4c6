"""The numbers and words that a draft gives as values: the role of each, and the names that it may belong to."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from agentgate.rules.lookup import BUILT_IN
from agentgate.rules.mentions import Mention
from agentgate.rules.mentions.draft import DraftMentions
from agentgate.rules.wording import cues, is_hedged, word_set
from agentgate.text.dates import dates
from agentgate.text.outline import Block, Sentence, cell_at
from agentgate.text.quantities import Quantity, quantities
from agentgate.text.words import FILLER

_PROSE = ("paragraph", "item", "row")
_NOT_QUANTITIES = re.compile(r"\w+://\S+|(?<![\w.+-])[\w.+-]+@\S+|\]\([^()\s]*\)|\bv?\d+\.\d+\.\w+|\b\d\d?:\d\d\b")
_MAY_HOLD_OTHER = re.compile(r"[:@\]]|\.\d")
_MAY_HOLD_DATE = re.compile(r"\d(?:\d{3}|\s?月|\S{0,2} (?:of |de )?[A-Za-z]{3})|[A-Z][a-z]{2,8}\.? \d")
_COUNTED = re.compile(
    r"[`*]*[ -]?(?:times|retries|attempts|requests|rps|qps|connections|workers|threads|items|rows|characters|tokens"
    r"|messages|frames|bytes|entries|jobs|properties|次|个|条)(?![a-z])"
)
_LABEL_BEFORE = re.compile(
    r"(?:\b(?:step|section|phase|week|day|figure|table|version|python|node(?:\.js)?|chapter|option|round|rfc|iso|q)\s|[#§第])$",
    re.IGNORECASE,
)
_MAY_HOLD_NUMBER = re.compile(
    r"\d|(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|teen|ty|twelve|eleven|twice|hundred)\b"
)
_SWITCHES = dict.fromkeys(["true", "on", "enabled", "yes", "开启", "启用", "打开"], True)
_SWITCHES |= dict.fromkeys(["false", "off", "disabled", "no", "关闭", "禁用"], False)
_WORD = re.compile(
    r"""`(["']?)(?P<ticked>[^`\s"'(){}=]{1,80})\1`
    | ["“'](?:\*\*)?(?P<quoted>[^\s"“”'`]{1,80}?)(?:\*\*)?[,.]?["”'](?!\w)
    | (?P<han>开启|启用|打开|关闭|禁用)
    | (?<![\w`./:@-])(?P<bare>[\w/:](?:[\w/@-]|[.:](?=[\w/])){0,80}(?:(?<=\w):(?=[,.]))?)""",
    re.VERBOSE | re.ASCII,
)
_LEADS_TO_VALUE = re.compile(
    r"(?:\b(?:is|are|to|of|as|value|under)|(?:[(,#]|//) ?[Dd]efault|[:=：(|–—#]|//| -|为|是|默认值?|使用)[\s*]*$",
    re.ASCII,
)
_ENDS_VALUE = re.compile(r"[*\s]*(?:[.,;)|(#/–—]|[^\x00-\x7f]|$|(?:and|but|so|which|unless|by|out|if|when)\b)")
ValueRole = Literal["default", "fact", "other"]
"""`other` is somebody's choice, an example, a value of the past, or one that the sentence denies."""

_SAYS_DEFAULT = cues(
    r"default(?:s|ing)?, out.of.the.box, falls? back to, (?:if|when|left) (?:unset|omitted|not set)", "默认 缺省"
)
_GIVES_VALUE = re.compile(r"""(?:[Dd]efaults?(?: value)?(?: to| of)?|\bis|默认(?:值|使用)?|[为是])[:：]?[\s`*"'“]*$""")
_DEFAULT_FOLLOWS = re.compile(
    r"by default|out of the box|unless|(?:if|when) (?:unset|omitted|not set)|(?:[(,] ?|is )the default"
    r"|[(,（] ?(?:(?:which|this|that) is )?(?:the |its )?(?:default|默认值?)(?=[)）.;,]| for |$)"
)
_SOMEONES_CHOICE = cues(
    r"""(?<!is )sets?, (?:rais|increas|lower|reduc|chang|overrid|configur|tun)(?:e|ed|ing)?, bump\w*, pass, try
    recommend\w*, suggest\w*, e\.g, example, should, would, \w+['’]d, could, might, will, propos\w+, target, want
    used to, was, were, previous\w*, old(?:er)?, new, not, never, \w+n['’]t, instead of, rather than""",
    "把 设置?为 设成 改[为成] 调[到整大小高低为成] 提高 降低 建议 推荐 例如 比如 假设 计划 以前 原来 旧版 不是",
)
_SUPPOSES = cues(r"you, your, if, when, once, about, around, roughly, between, from(?=\W*$)", "如果 当 若 约")
_OURS = cues("we, our, my, (?-i:I), prod(?:uction)?, staging", "我们 生产 线上")
_CLAUSE_END = re.compile(
    r"[;；，]|, (?:(?:and|but|so) )?|—| -- |\s(?:and|but|so|while|whereas|since|because|though|then)\s"
)
_NO_VALUE_BEFORE = re.compile(r"(?:[\w)] (?:[*+×x/<>]|[<>]=) ?|\d ?(?:[-–^*]|\*\*) ?|\w=|--[\w-]+ )$")
_NO_VALUE_AFTER = re.compile(r"[²³¹⁰-⁹]|<sup| ?(?:[*+×x^–-]|\*\*|<<) ?\d|\) ?[*+]|[`*]* (?:\w+er|more|less) than")
_VALUE_COLUMN = cues("values?, limits?, codes?, numbers?, status, level", "值 上限")
_REACH = 300


LinkStrength = Literal["firm", "loose", "described"]
"""`firm`: only linking words stand between name and value. `described`: the sentence has no name, only its words."""

_LINKS = FILLER - {"for", "in", "on", "from", "than", "and", "or", "but", "when", "while", "where"} | word_set(
    """default defaults defaulting value option setting parameter argument flag field property attribute variable env
    environment config constant set currently only just both all each normally out box starts equals
    int integer float number string str bool boolean optional"""
)
_NO_NAMES = ("default", "true", "false", "int", "integer", "float", "number", "string", "str", "bool", "boolean")
_HAN_LINKS = re.compile("默认|缺省|情况下|参数|选项|配置项?|属性|最多|使用|[的值为是都均则其它取了]")
_POINTS_TO_NAME = re.compile(
    r"(?:(?P<aside>[(（] ?(?:see |via |the (?:default )?)?)"
    r"|\b(?:(?:controlled|governed|set|given|configured?|changed?|raised?|tuned?|adjust\w*)"
    r" (?:it |this )?(?:by|with|through)"
    r"|see|via|because of|unless|default (?:value )?(?:for|of))(?: the)? "
    r"|[由见] ?|通过 ?|对应(?:参数|配置项?)? ?)[`*]*$"
)


@dataclass(frozen=True)
class Number:
    quantity: Quantity
    start: int
    end: int
    """Past the unit, if it follows with no mark between."""
    digits_end: int
    is_measure: bool
    """It has a unit, or counts something that a system limits."""
    sentence: Sentence


def numbers_in(draft: DraftMentions, sentence: Sentence) -> list[Number]:
    """Less those in dates, versions, addresses, names and labels."""
    text = sentence.text
    if sentence.block.kind not in _PROSE or (text.isascii() and not _MAY_HOLD_NUMBER.search(text.lower())):
        return []
    taken = [(each.start, each.end) for each in dates(text)] if _MAY_HOLD_DATE.search(text) else []
    taken += [match.span() for match in _NOT_QUANTITIES.finditer(text)] if _MAY_HOLD_OTHER.search(text) else []
    named = (each for each in draft.in_sentence(sentence.start) if each.kind != "word")
    taken += [(each.start - sentence.start, each.end - sentence.start) for each in named]
    covered = {at for start, end in taken for at in range(start, end)}
    found = [_number(each, sentence) for each in quantities(text) if each.start not in covered]
    return sorted((each for each in found if _is_a_quantity(each, draft.text)), key=lambda each: each.start)


def _number(quantity: Quantity, sentence: Sentence) -> Number:
    text = sentence.text
    digits = re.match(r"[\d,_.]*\d(?:e[-+]?\d+)?|[A-Za-z]+", text[quantity.start : quantity.end])
    digits_end = quantity.start + (digits.end() if digits else 0)
    end = digits_end if re.search("[`*]", text[quantity.start : quantity.end]) else quantity.end
    is_measure = quantity.unit is not None or _COUNTED.match(text, quantity.end) is not None
    at = sentence.start
    return Number(quantity, at + quantity.start, at + end, at + digits_end, is_measure, sentence)


def _is_a_quantity(number: Number, text: str) -> bool:
    before = text[max(0, number.start - 10) : number.start]
    if _LABEL_BEFORE.search(before) or re.search(r"[A-Za-z][-/]$", before):
        return False
    if not text[number.start].isdigit():
        is_default = re.search(r"(?:defaults? (?:to|is|of)) $", text[max(0, number.start - 12) : number.start])
        return number.is_measure or is_default is not None
    return number.is_measure or not re.match(r"[A-Za-z_]|\.x", text[number.end : number.end + 2])


@dataclass(frozen=True)
class Word:
    text: str
    start: int
    sentence: Sentence
    is_marked: bool
    """It stands in backticks or quotes."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def switch(self) -> bool | None:
        return _SWITCHES.get(self.text.lower())


Stated = Number | Word


def stated_words(sentence: Sentence, numbers: list[Number]) -> Iterator[Word]:
    """Each word that stands where a value would. Only the code can tell whether it is one."""
    text = sentence.text[:2000]
    for match in _WORD.finditer(text):
        group = match.lastgroup or ""
        word = Word(match[group], sentence.start + match.start(group), sentence, group in ("ticked", "quoted"))
        if any(each.start < word.end and word.start < each.quantity.end + sentence.start for each in numbers):
            continue
        is_led = _LEADS_TO_VALUE.search(text, max(0, match.start() - 16), match.start()) or (
            group == "quoted" and text.endswith("the default ", 0, match.start())
        )
        rest = text[match.end() : match.end() + 40].lstrip("* ")
        if word.is_marked:
            if is_led or _DEFAULT_FOLLOWS.match(rest):
                yield word
        elif (word.switch is not None or word.text.lower() not in FILLER) and _ENDS_VALUE.match(text, match.end()):
            is_appositive = text.endswith(", ", 0, match.start()) and _DEFAULT_FOLLOWS.match(rest)
            if (is_led or is_appositive) and not word.text.lower().startswith("default"):
                yield word


class ValueContext:
    """Reads the words around a stated value: what role it has, and which names it may belong to."""

    def __init__(self, draft: DraftMentions, source_is_ours: bool) -> None:
        self.draft, self.outline, self.text = draft, draft.outline, draft.text
        self.source_is_ours = source_is_ours

    def of(self, value: Stated, beside: list[Stated]) -> ValueRole:
        sentence, (first, _), (start, end) = value.sentence, self.bounds(value.start), self.clause(value.start)
        if _NO_VALUE_BEFORE.search(self.text, start, value.start) or _NO_VALUE_AFTER.match(self.text, value.end):
            return "other"
        title = cell_at(sentence, value.start)[2] if sentence.block.kind == "row" else ""
        is_first = not any(first <= each.start < value.start for each in beside)
        lead = re.split(r"[(（](?![^()]*\))", self.text[start : value.start])[-1]  # inside an aside, just the aside
        if self._is_chosen(f"{title} {lead}") or self.text.startswith((" 时", "时"), value.end):
            return "other"
        if self._is_called_default(value, beside) or (is_first and _SAYS_DEFAULT.search(title)):
            return "default"
        if title and not (self.opens_cell(value) and _VALUE_COLUMN.search(title)):
            is_default = is_first and self.opens_cell(value) and self._lists_defaults(sentence.block)
            return "default" if is_default else "other"
        if is_first and self._lists_defaults(sentence.block):
            return "default"
        around = f"{self._introduction(sentence.block)} {self.text[first:end]}"
        is_supposed = _SUPPOSES.search(self.text, start, value.start) or is_hedged(sentence, sentence.start)
        return "other" if is_supposed or self._is_chosen(around) else "fact"

    def is_direct(self, value: Stated) -> bool:
        """Whether it is a cell, or stands right beside the words that give it as the value."""
        before, after = self.text[max(0, value.start - 30) : value.start], self.text[value.end : value.end + 40]
        is_given = _GIVES_VALUE.search(before) or _DEFAULT_FOLLOWS.match(after.lstrip("`\"'”* "))
        return self.opens_cell(value) or bool(is_given)

    def _is_chosen(self, words: str) -> bool:
        """Against a library, what the writer calls ours is the writer's own setting."""
        return bool(_SOMEONES_CHOICE.search(words) or (not self.source_is_ours and _OURS.search(words)))

    def _is_called_default(self, value: Stated, beside: list[Stated]) -> bool:
        """As in "it defaults to 30" and "30 by default", but not the 60 of "60 (the default is 30)"."""
        (first, last), (start, end) = self.bounds(value.start), self.clause(value.start)
        start = first if self.text[first:start].lower() == "by default, " else start
        start = max([start, *(each.end for each in beside if each.start < value.start)])
        if _SAYS_DEFAULT.search(self.text[start : value.start].rpartition(")")[2]):
            return True
        following = min([last, *(each.start for each in beside if each.start > value.start)])
        later = _DEFAULT_FOLLOWS.search(self.text, value.end, following)
        return later is not None and later.start() <= end and not self.text.startswith((" is ", " of "), later.end())

    def bounds(self, at: int) -> tuple[int, int]:
        """The sentence or cell that holds the offset."""
        sentence = self.outline.sentence_at(at)
        start, end = cell_at(sentence, at)[:2] if sentence.block.kind == "row" else (0, len(sentence.text))
        return max(sentence.start + start, at - _REACH), min(sentence.start + end, at + _REACH)

    def clause(self, at: int) -> tuple[int, int]:
        end = self.bounds(at)[1]
        cut = _CLAUSE_END.search(self.text, at + 1, end)
        return self.clause_starts(at)[0], cut.start() if cut else end

    def clause_starts(self, at: int) -> list[int]:
        """Of its own clause, and then of those before."""
        start = self.bounds(at)[0]
        return [start, *(cut.end() for cut in _CLAUSE_END.finditer(self.text, start, at))][::-1]

    def opens_cell(self, value: Stated) -> bool:
        is_row = value.sentence.block.kind == "row"
        return is_row and not self.text[self.bounds(value.start)[0] : value.start].strip(" `*\"'")

    def may_give_default(self, sentence: Sentence) -> bool:
        header = sentence.block.headings[-1] if sentence.block.kind == "row" else ""
        is_said = _SAYS_DEFAULT.search(f"{header} {sentence.text}") or "unless" in sentence.text
        is_listed = _VALUE_COLUMN.search(header) or self._lists_defaults(sentence.block)
        return sentence.block.kind in _PROSE and bool(is_said or is_listed)

    def has_subject(self, sentence: Sentence) -> bool:
        return sentence.block.kind == "row" or any(map(_may_name, self.draft.in_sentence(sentence.start)))

    def _lists_defaults(self, block: Block) -> bool:
        lead = self._introduction(block)
        says_defaults = re.search(r"\bdefaults\b|default (?:value|setting|config)|默认", lead.lower())
        return bool(says_defaults) and not self._is_chosen(lead)

    def _introduction(self, block: Block) -> str:
        """The heading, or the sentence with a colon, that stands right before a list or a table."""
        index = self.outline.index_at(block.start)
        earlier = self.outline.sentences[max(0, index - 40) : index] if block.kind in ("item", "row") else ()
        lead = next((each for each in reversed(earlier) if each.block.kind not in (block.kind, "header_row")), None)
        return lead.text if lead and (lead.block.kind == "heading" or lead.text.rstrip("*")[-1:] in ":：") else ""

    def names(self, value: Stated, beside: list[Stated], is_default: bool) -> Iterator[tuple[Mention, LinkStrength]]:
        """The names that it may be said of, likeliest first."""
        start, (first, last) = self.reach(value), self.bounds(value.start)
        starts = {each.start for each in beside}
        mentions = self.draft.in_sentence(value.start)[:40]
        names = [each for each in mentions if _may_name(each) and each.start not in starts]
        earlier = max([start, *(each.end for each in beside if each.start < value.start and not is_default)])
        before = [each for each in reversed(names) if earlier <= each.start < value.start]
        following = min([last, *(each.start for each in beside if each.start > value.start)])
        after = [each for each in names if value.end <= each.start < following][:1]
        gap = self.text[before[0].end : value.start] if before else ""
        if before and not is_default and not gap.strip("`*= ") and not (before[0].text.isupper() and " = " in gap):
            return  # `--jobs 8` and `jobs=8` are uses
        if before and _only_links(gap):
            yield before[0], "firm"
        end = self.clause(value.start)[1]
        yield from ((each, "firm") for each in after if self._points_to(value, each, following))
        kind = value.sentence.block.kind
        is_bare = _only_links(self.text[self.clause(value.start)[0] : value.start].rpartition("(")[2])
        if kind == "row" and (is_bare or is_default or not before):
            in_row = [each for each in mentions if self._opens_other_cell(each, first)]
            yield from ((each, "firm" if is_bare or is_default else "loose") for each in in_row[:3])
        for each in before[:2]:
            is_in_clause = each.start >= self.clause(value.start)[0]
            if is_default and is_bare and len(before) == 1 and not is_in_clause:
                yield each, "firm"  # "`x` sets the pace, and it defaults to 5"
            elif is_default or (is_in_clause and value.start - each.end < 60):
                yield each, "loose"
        if self.text[value.start].isdigit() and following >= end and not before:
            yield from ((each, "loose") for each in after if each.start < end)
        if not before and kind != "row" and is_default and is_bare:
            yield from self._topic(value, start)

    def _points_to(self, value: Stated, name: Mention, next_value: int) -> bool:
        """As in "30 seconds (`timeout`)" and "30 seconds, set by `timeout`"."""
        pointer = _POINTS_TO_NAME.search(self.text, value.end, name.start)
        if pointer is None or pointer.start() > self.clause(value.start)[1] + (0 if pointer["aside"] else 30):
            return False
        gap = self.text[name.end : next_value]
        return next_value == self.bounds(value.start)[1] or ")" in gap or not _only_links(gap)

    def reach(self, value: Stated) -> int:
        """Where its clause starts, or the one before if it has no subject of its own, as ", which is 5" has not."""
        starts = self.clause_starts(value.start)
        leads = ((start, self.text[start : value.start]) for start in starts)
        return next((at for at, lead in leads if not (_only_links(lead) or lead.startswith("默认"))), starts[-1])

    def _opens_other_cell(self, mention: Mention, own_cell: int) -> bool:
        start, end = self.bounds(mention.start)
        is_first = not self.text[start : mention.start].strip(" `*") or mention.kind == "flag"
        is_whole = not self.text[mention.end : end].strip(" `*")
        is_key = start <= self.draft.sentence(mention).start + 1
        if mention.kind == "word":
            return is_first and is_whole and is_key and start != own_cell
        return start != own_cell and is_first and _may_name(mention) and (is_key or is_whole)

    def _topic(self, value: Stated, start: int) -> Iterator[tuple[Mention, LinkStrength]]:
        """What "Default: 30" or "It defaults to 30" is said of: the name that opens the item, sentence or section."""
        sentence, here = value.sentence, Mention("word", "", value.start, "bare")
        opening = self._opening_name(sentence)
        earlier = [each for each in self.draft.around(here, 1) if sentence.block.start <= each.start < start]
        is_alone = _only_links(self.text[sentence.start : value.start])
        for found in (opening, earlier, self.draft.in_heading(here)) if is_alone else (opening,):
            names = [each for each in found if each.kind in ("name", "flag") and each.text not in BUILT_IN]
            if len(names) == 1:
                is_subject = names[0].start - self.draft.sentence(names[0]).start < 8 or found is not earlier
                yield names[0], "firm" if is_subject else "loose"
                return

    def _opening_name(self, sentence: Sentence) -> list[Mention]:
        """The name with which its list item begins, if need be a paragraph or two earlier."""
        index, sentences = self.draft.outline.index_at(sentence.start), self.draft.outline.sentences
        for block in dict.fromkeys(each.block for each in reversed(sentences[max(0, index - 8) : index + 1])):
            if block.kind != "item" or block.level != sentence.block.level:
                break
            if self.text[self.text.rfind("\n", 0, block.start) + 1 : block.start].strip():  # it has the bullet
                return [each for each in self.draft.in_sentence(block.start)[:1] if each.start - block.start < 4]
        return []


def _may_name(mention: Mention) -> bool:
    if mention.text.lower() in _NO_NAMES:
        return False
    return mention.kind in ("name", "flag", "argument", "key") or (mention.kind == "word" and mention.is_labelled)


def _only_links(gap: str) -> bool:
    return len(gap) < 80 and _LINKS.issuperset(re.findall(r"[^\W_]+", _HAN_LINKS.sub(" ", gap).lower()))
