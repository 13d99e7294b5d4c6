"""Dates (R5) and numbers with units, against the sentences of prose sources and of the page that the draft cites.

Only the source's very sentence proves a value. That a figure stands near similar words is a guess: if it agrees, the
claim is left to the model, and if it differs, it is a suspicion.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from agentgate.codeindex.languages import is_current, is_prose
from agentgate.core.records import Evidence
from agentgate.rules.links import cited_pages
from agentgate.rules.rule import Case, Ruling
from agentgate.rules.similarity import only
from agentgate.sources.library import Library
from agentgate.text.blocks import outline
from agentgate.text.dates import WrittenDate, dates
from agentgate.text.normalise import flat
from agentgate.text.outline import Sentence, cell_at, cells
from agentgate.text.quantities import Quantity, is_same_measure, quantities
from agentgate.text.words import looks_like_code, one_line, stems

_MOST_VALUES = 40  # in one sentence; more is a data dump
_LONGEST_SENTENCE = 5000  # a log with no full stops reads as one sentence, in which all words are near each other
_QUOTE_CHARS = 300
# Words that a paraphrase swaps or drops without changing what the value is said of.
_LIGHT = stems("can may must will please see per customer user get offer allow accept request within date")
_ADDRESS = re.compile(r"\[[^\[\]]{0,100}\]\([^()\s]*\)|https?://\S+")
_CLAUSE_BREAK = re.compile(r"[;；，、(]|,\s|\s(?:and|but|while|or|whereas)\s")
_PARAGRAPH = re.compile(r"(?:[^\n]*\S[^\n]*\n?)+")
_NUMBER = re.compile(r"[\d.,]*\d")


@dataclass(frozen=True)
class _Value:
    read: WrittenDate | Quantity
    """With offsets into its sentence."""
    sentence: Sentence
    subject: frozenset[str]
    """The stems of its clause, or of its row's label and its column's title."""

    @property
    def text(self) -> str:
        return self.sentence.text[self.read.start : self.read.end]

    @property
    def wording(self) -> tuple[str, ...]:
        """A row says nothing without its header, which may give the scale."""
        header = self.sentence.block.headings[-1:] if self.sentence.block.kind == "row" else ()
        return (*map(flat, (*header, self.sentence.text)), "?" * self.sentence.text.endswith(("?", "？")))


@dataclass(frozen=True)
class _Paragraph:
    """Parsed only once it has proved to be of interest."""

    text: str
    heading: str
    origin: str
    line: int
    accessed: str | None
    _values: dict[int, list[_Value]] = field(default_factory=dict)

    @cached_property
    def words(self) -> set[str]:
        return stems(f"{self.heading} {self.text}")

    @cached_property
    def _sentences(self) -> list[tuple[Sentence, set[str]]]:
        sentences = (each for each in outline(self.text).sentences if len(each.text) <= _LONGEST_SENTENCE)
        return [(each, stems(" ".join([self.heading, *each.block.headings, each.text]))) for each in sentences]

    def values_near(self, subject: frozenset[str]) -> Iterator[_Value]:
        """Those of the sentences that have all of these words."""
        for sentence, words in self._sentences:
            if subject <= words:
                if sentence.start not in self._values:
                    self._values[sentence.start] = _values(sentence)
                yield from self._values[sentence.start]

    def evidence(self, value: _Value) -> Evidence:
        sentence, at = value.sentence, value.sentence.start + value.read.start
        start = max(sentence.start, min(at - _QUOTE_CHARS // 2, sentence.end - _QUOTE_CHARS))
        line = self.line + self.text.count("\n", 0, at)
        quote = self.text[start : min(sentence.end, start + _QUOTE_CHARS)]
        locator = self.origin if self.accessed else f"{self.origin}:{line}"
        return Evidence(locator=locator, quote=quote, accessed=self.accessed)


def figures(case: Case) -> Iterator[Ruling]:
    for sentence in case.outline.sentences:
        text = _ADDRESS.sub("", sentence.text)
        is_about_code = "`" in sentence.text or "efault" in sentence.text or looks_like_code(text)
        for value in _values(sentence):
            is_date = isinstance(value.read, WrittenDate)
            start, end = sentence.start + value.read.start, sentence.start + value.read.end
            ruling = partial(Ruling, start=start, end=end, category="R5" if is_date else "other")
            # What a program does is for its code to say, however plainly a manual puts it.
            if is_about_code and not is_date and case.library.derived(_has_code):
                continue
            pages = cited_pages(case, sentence)
            cited = [each for page in pages for each in _paragraphs(page.text, page.url, page.accessed)]
            if alike := _alike(value, cited) or _alike(value, case.library.derived(_prose_of)):
                yield from _compare(value, alike, ruling)
            elif is_date and sentence.block.kind != "heading":
                yield ruling(
                    verdict="OPEN",
                    reason="date_not_stated",
                    tried="Looked for a sentence on the same subject in the prose sources and in any cited page read.",
                    why="None of them plainly gives this date, or another in its place.",
                    next_step="Confirm the date in the policy itself, then add that as a source or link to it.",
                )


def _has_code(library: Library) -> bool:
    return any(not is_prose(library, path) and is_current(library, path) for path in library.paths)


def _prose_of(library: Library) -> list[_Paragraph]:
    paths = [path for path in library.paths if is_prose(library, path) and is_current(library, path)]
    return [paragraph for path in paths for paragraph in library.derived_from(path, _paragraphs_of)]


def _paragraphs_of(path: str, text: str) -> list[_Paragraph]:
    return list(_paragraphs(text, path))


def _paragraphs(text: str, origin: str, accessed: str | None = None) -> Iterator[_Paragraph]:
    heading, line, done, is_in_code = "", 1, 0, False
    for piece in _PARAGRAPH.finditer(text):
        line, done = line + text.count("\n", done, piece.start()), piece.start()
        heading = piece[0].partition("\n")[0] if piece[0][0] == "#" and not is_in_code else heading
        yield from () if is_in_code else [_Paragraph(piece[0], heading, origin, line, accessed)]
        is_in_code ^= piece[0].count("```") % 2 == 1


def _values(sentence: Sentence) -> list[_Value]:
    text = _ADDRESS.sub(lambda address: " " * len(address[0]), sentence.text) if sentence.block.kind != "code" else ""
    days = [each for each in dates(text) if each.start == 0 or text[each.start - 1] not in "-_/=`"]
    found: list[WrittenDate | Quantity] = [*days, *(each for each in quantities(text) if each.unit)]
    del found[_MOST_VALUES:]
    for each in found:
        text = text[: each.start] + "\0" * (each.end - each.start) + text[each.end :]
    clauses = ((each, _clause(sentence, text, each.start, each.end)) for each in found)
    return [_Value(each, sentence, frozenset(stems(clause) - _LIGHT)) for each, clause in clauses]


def _clause(sentence: Sentence, text: str, start: int, end: int) -> str:
    """In `text`, the values are blanked. It is cut at the breaks that part this one from its neighbours."""
    if sentence.block.kind == "row":
        left, right, title = cell_at(sentence, sentence.start + start)
        return f"{text[slice(*cells(sentence.text)[0])]} {title} {text[left:right]}"
    left, right = text.rfind("\0", 0, start), text.find("\0", end)
    before = list(_CLAUSE_BREAK.finditer(text, left, start)) if left >= 0 else []
    after = list(_CLAUSE_BREAK.finditer(text, end, right)) if right >= 0 else []
    return text[before[-1].end() if before else 0 : after[-1].start() if after else len(text)]


def _alike(claim: _Value, prose: Sequence[_Paragraph]) -> list[tuple[_Value, _Paragraph]]:
    """The values of the same kind that are said of all that the claim's is, and of the least besides."""
    found = [
        (value, paragraph)
        for paragraph in (prose if claim.subject else ())
        if claim.subject <= paragraph.words
        for value in paragraph.values_near(claim.subject)
        if claim.subject <= value.subject | stems(paragraph.heading) and _agrees(claim, value) is not None
    ]
    least = min((len(value.subject - claim.subject) for value, _ in found), default=0)
    return [(value, paragraph) for value, paragraph in found if len(value.subject - claim.subject) == least]


def _compare(claim: _Value, alike: Sequence[tuple[_Value, _Paragraph]], ruling: "partial[Ruling]") -> Iterator[Ruling]:
    agreeing = [(value, paragraph) for value, paragraph in alike if _agrees(claim, value)]
    same = [(value, paragraph) for value, paragraph in agreeing if value.wording == claim.wording]
    evidence = tuple(paragraph.evidence(value) for value, paragraph in (same or agreeing or alike)[:3])
    first = alike[0][0]
    measured = " ".join(first.sentence.text[first.read.end :].split()[:2])  # as in "99.9% monthly uptime"
    if agreeing:
        is_verbatim = bool(same) and len(agreeing) == len(alike)
        yield ruling(verdict="PASS", reason="stated_in_source", evidence=evidence, certain=is_verbatim)
    elif len(first.subject - claim.subject) <= len(claim.subject) + 1 or claim.subject <= stems(measured):
        why = f"{evidence[0].locator} gives {' or '.join(dict.fromkeys(one_line(value.text) for value, _ in alike))}."
        actual = only(_in_place_of(claim, value) for value, _ in alike) or None
        yield ruling(verdict="FAIL", reason="source_states_otherwise", evidence=evidence, actual=actual, why=why)


def _agrees(claim: _Value, stated: _Value) -> bool | None:
    """`None` where the two cannot be compared."""
    mine, theirs = claim.read, stated.read
    if isinstance(mine, Quantity) and isinstance(theirs, Quantity):
        is_same_kind = mine.unit and theirs.unit and mine.unit.dimension == theirs.unit.dimension
        is_alike = is_same_kind and is_same_measure(claim.sentence.text, mine, stated.sentence.text, theirs)
        return mine.is_rounded_from(theirs) if is_alike else None
    if not isinstance(mine, WrittenDate) or not isinstance(theirs, WrittenDate):
        return None
    return mine.is_given_by(theirs) or (None if theirs.is_given_by(mine) else False)


def _in_place_of(claim: _Value, stated: _Value) -> str:
    """The source's value, written so that it can stand where the claim's does. Empty if it cannot."""
    if not isinstance(claim.read, Quantity) or not isinstance(stated.read, Quantity):
        return one_line(stated.text)
    mine, theirs = _NUMBER.match(claim.text), _NUMBER.match(stated.text)
    options = [one_line(stated.text).replace("*", "").replace("`", "")]
    if mine and theirs:  # "a 30-day trial" keeps its shape
        options.insert(1 in (claim.read.value, stated.read.value), theirs[0] + claim.text[mine.end() :])
    before, value = claim.sentence.text[: claim.read.start][-3:], stated.read
    fitting = (each for each in options for one in quantities(before + each) if one.unit and one.agrees_with(value))
    return next(fitting, "")
