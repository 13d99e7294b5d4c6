"""Policy dates, deadlines (R5) and numbers with units, compared by value with what a source states."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from agentgate.core.outline import Sentence
from agentgate.core.records import Evidence
from agentgate.rules.facts.links import Pages, cited_pages, url_spans, with_pages
from agentgate.rules.facts.reading import cues, current_paths, is_prose, only
from agentgate.rules.facts.statements import Paragraph, prose_of, prose_on, sentences_in
from agentgate.rules.facts.topics import Topic, spellings, topic_of
from agentgate.rules.rule import Case, Ruling
from agentgate.sources.library import Library
from agentgate.text.dates import WrittenDate, dates
from agentgate.text.quantities import Quantity, is_same_measure, quantities
from agentgate.text.words import looks_like_code, one_line

_MOST_VALUES = 40  # in one sentence; more is a data dump
_POLICY_CUE = re.compile(
    cues(
        r"""deadlines?, due, effective, effect, in force, expir\w+, sunset\w*, end[ -]of[ -](?:life|support), eol, until
        clos(?:es?|ing), opens?, ends?, valid, retire[ds]?, deprecat\w+, polic(?:y|ies), cut-?off, no later, by
        frist, échéance, plazo""",
        "截止 生效 到期 期限 之前 締切",
    )
)
_NOT_TODAYS_RULE = re.compile(
    cues(
        r"""propos\w+, suggest\w*, would, could, might, if, for example, e\.g, previously, formerly, used to
        was, were, ago, old, took, last (?:year|quarter|month|week)
        (?:rais|lower|extend|chang|increas|reduc|mov|shorten)(?:e|ed|ing)?""",
        "建议 计划 如果 例如 原来 以前",
    ),
    re.IGNORECASE,
)
_QUALIFIER = re.compile(r"business|working|工作")
_RANGE_BEFORE = re.compile(r"(\d+)\s?(?:[-–]|to|and)\s?$")
_NUMBER = re.compile(r"[\d.,]*\d")


@dataclass(frozen=True, slots=True)
class _Value:
    """A date or a quantity, with offsets into its sentence."""

    read: WrittenDate | Quantity
    sentence: Sentence
    topic: Topic

    @property
    def text(self) -> str:
        return self.sentence.text[self.read.start : self.read.end]

    @property
    def manner(self) -> tuple[bool, str | None]:
        """Business days are not days, and the top of a range is not a single figure."""
        low = _RANGE_BEFORE.search(self.sentence.text[max(0, self.read.start - 12) : self.read.start])
        return _QUALIFIER.search(self.text) is not None, low[1] if low else None


_Reader = Callable[[str], Sequence[WrittenDate | Quantity]]
_Statement = tuple[_Value, Evidence]


@with_pages
def policy_dates(case: Case, pages: Pages) -> Iterator[Ruling]:
    has_sources = case.library.has_file_sources or bool(pages)
    for sentence in _prose_sentences(case):
        if not (found := _dates(sentence.text)):
            continue
        heading = sentence.block.headings[-1] if sentence.block.headings else ""
        is_cited = "://" in sentence.text and sentence.block.kind != "heading"
        is_policy = is_cited or _POLICY_CUE.search(f"{heading} {sentence.text}".lower())
        values = _values(sentence, found) if has_sources else []
        topics = {value.read.start: value.topic for value in values}
        rulings = {value.read.start: _compare(case, pages, value, _dates, "R5") for value in values}
        for date in found:
            if (ruling := rulings.get(date.start)) and (
                is_policy or ruling.verdict == "PASS" or len(topics[date.start].own) > 1
            ):
                yield ruling
            elif is_policy:
                yield Ruling(
                    start=sentence.start + date.start,
                    end=sentence.start + date.end,
                    verdict="OPEN",
                    category="R5",
                    reason="date_not_stated",
                    tried="Looked for a sentence on the same subject in the prose sources and in any cited page read.",
                    why="None of them plainly gives this date, or another in its place.",
                    next_step="Confirm the date in the policy itself, then add that as a source or link to it.",
                )


@with_pages
def stated_numbers(case: Case, pages: Pages) -> Iterator[Ruling]:
    if not case.library.has_file_sources and not pages:
        return
    for sentence in _prose_sentences(case):
        if not (found := _measures(sentence.text)):
            continue
        # What a program does is for its code to say, however plainly a manual puts it.
        if _is_about_code(sentence) and case.library.derived(_has_code):
            continue
        yield from filter(None, (_compare(case, pages, each, _measures, "other") for each in _values(sentence, found)))


def _prose_sentences(case: Case) -> Iterator[Sentence]:
    return (sentence for sentence in case.outline.sentences if sentence.block.kind != "code")


def _without_urls(text: str) -> str:
    return re.sub(r"https?://\S+", "", text)


def _is_about_code(sentence: Sentence) -> bool:
    words = _without_urls(sentence.text)
    return "`" in words or "default" in words.lower() or looks_like_code(words)


def _has_code(library: Library) -> bool:
    return not all(is_prose(library, path) for path in library.derived(current_paths))


def _dates(text: str) -> Sequence[WrittenDate]:
    """Those that are neither a piece of a name or a URL, nor a literal in backticks."""
    return [date for date in dates(text) if date.start == 0 or text[date.start - 1] not in "-_/=`"][:_MOST_VALUES]


def _measures(text: str) -> Sequence[Quantity]:
    found = [quantity for quantity in quantities(text) if quantity.unit][:_MOST_VALUES]
    urls = list(url_spans(text)) if found else []
    return [quantity for quantity in found if not any(start <= quantity.start < end for start, end in urls)]


def _values(sentence: Sentence, found: Sequence[WrittenDate | Quantity], headings: str = "") -> list[_Value]:
    spans = [(each.start, each.end) for each in found]
    return [_Value(each, sentence, topic_of(sentence, (each.start, each.end), spans, headings)) for each in found]


def _statements(prose: Sequence[Paragraph], topic: Topic, read: _Reader) -> Iterator[_Statement]:
    pieces = spellings(topic)
    needed = max(1, len(topic.own) // 2)
    for paragraph, sentence in sentences_in(prose, lambda text: sum(piece in text for piece in pieces) >= needed):
        for value in _values(sentence, read(sentence.text), " ".join(paragraph.headings)):
            yield value, paragraph.evidence(sentence, sentence.start + value.read.start)


def _compare(case: Case, pages: Pages, claim: _Value, read: _Reader, category: str) -> Ruling | None:
    """The cited page decides if it speaks of the subject at all, and otherwise the prose sources do."""
    if not claim.topic.own:
        return None
    for prose in (prose_on(cited_pages(case, pages, claim.sentence)), case.library.derived(prose_of)):
        alike = [
            (value, evidence)
            for value, evidence in _statements(prose, claim.topic, read)
            if _agrees(claim, value) is not None
            and (claim.topic.is_confirmed_by(value.topic) or claim.topic.is_defined_by(value.topic))
            and _is_todays(value) >= _is_todays(claim)
        ]
        if alike:
            return _judge(claim, alike, category)
    return None


def _judge(claim: _Value, alike: Sequence[_Statement], category: str) -> Ruling | None:
    start = claim.sentence.start
    ruling = partial(Ruling, start=start + claim.read.start, end=start + claim.read.end, category=category)
    closest = max(claim.topic.closeness(value.topic) for value, _ in alike)
    best = [(value, evidence) for value, evidence in alike if claim.topic.closeness(value.topic) == closest]
    # "Refunds within 30 days" is the general rule's claim, not that of "refunds for gift cards within 14 days".
    best = [each for each in best if each[0].topic.subject <= claim.topic.own | claim.topic.around] or best
    evidence = tuple(evidence for _, evidence in best[:3])
    agreements = {_agrees(claim, value) for value, _ in best}
    if agreements == {True}:
        return ruling(verdict="PASS", reason="stated_in_source", evidence=evidence)
    if agreements == {False} and _is_todays(claim) and all(claim.topic.is_defined_by(each.topic) for each, _ in best):
        stated = " or ".join(dict.fromkeys(one_line(value.text) for value, _ in best))
        actual = only(_in_place_of(claim, value) for value, _ in best) or None
        why = f"{evidence[0].locator} gives {stated}."
        return ruling(
            verdict="FAIL", certain=False, reason="source_states_otherwise", evidence=evidence, actual=actual, why=why
        )
    return None


def _is_todays(value: _Value) -> bool:
    return _NOT_TODAYS_RULE.search(_without_urls(value.sentence.text)) is None


def _agrees(claim: _Value, stated: _Value) -> bool | None:
    """`None` where the two cannot be compared."""
    mine, theirs = claim.read, stated.read
    if isinstance(mine, Quantity) and isinstance(theirs, Quantity):
        same_kind = mine.unit and theirs.unit and mine.unit.dimension == theirs.unit.dimension
        is_alike = claim.manner == stated.manner and is_same_measure(
            claim.sentence.text, mine, stated.sentence.text, theirs
        )
        return mine.agrees_with(theirs) if same_kind and is_alike else None
    if not isinstance(mine, WrittenDate) or not isinstance(theirs, WrittenDate):
        return None
    if claim.text == stated.text:
        return True
    if mine.is_given_by(theirs):
        return True if len(mine.readings) == len(theirs.readings) == 1 else None  # 01/02/2027 may be either day
    return None if theirs.is_given_by(mine) else False


def _in_place_of(claim: _Value, stated: _Value) -> str:
    """The source's value, written so that it can stand where the claim's does. Empty if it cannot."""
    if not isinstance(claim.read, Quantity) or not isinstance(stated.read, Quantity):
        return one_line(stated.text)
    mine, theirs = _NUMBER.match(claim.text), _NUMBER.match(stated.text)
    options = [one_line(stated.text).replace("*", "").replace("`", "")]
    if mine and theirs:  # "a 30-day trial" keeps its shape
        options.insert(1 in (claim.read.value, stated.read.value), theirs[0] + claim.text[mine.end() :])
    before = claim.sentence.text[claim.read.start - 1 : claim.read.start]
    for option in options:
        if any(each.unit and each.agrees_with(stated.read) for each in quantities(before + option)):
            return option
    return ""
