"""The parts of a claim that code can compare, and whether the quoted evidence holds each.

A `Statement` takes its facts out of the text one kind at a time: links, identifiers, dates, times, figures, names.
`Quoted.holds` then compares each by its kind: an identifier as a whole token, a date or a figure by value, a name in
any case. What is left over is ordinary words, of which only the stems are compared.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Literal

from agentgate.text.dates import TimeOfDay, WrittenDate, dates, times
from agentgate.text.normalise import Plain, plain
from agentgate.text.quantities import Quantity, is_same_measure, quantities, unit_named, with_cells_apart
from agentgate.text.spans import Span, Spans, with_edits
from agentgate.text.words import CJK, FILLER, looks_like_code, occurrences, stems, words

_CITATION = re.compile(
    r"""\[\^[\w-]+\] | 【[^【】]{0,20}†[^【】]{0,200}】 | [\[【][ ]?\d{1,3}(?:[ ]?[-,;†][ ]?\w{1,8})*[ ]?[\]】]
      | (?<!\w)\[[^\W\d_]{3,12}[ _]?\d\d?\](?![ ]?\w)  # a numbered label that ends a clause: [doc1], [Source 2]
      | (?:(?<=[^\W\d]{3})|(?<=[.,]))\^\d\d?(?!\d)  # a superscript after a word
      | <(?:span|font|div|p)[ ][^<>]{1,300}>  # no citation, but no fact either""",
    re.VERBOSE,
)
# A source's name in brackets, after a label or with a place in the file: (Source: terms), [terms.md, line 4].
_BRACKETED = re.compile(
    r"""[(\[] (?: \w+:[ ]?(?P<name>[^()\[\]]{1,300})
                | (?P<file>[^\s()\[\]]{1,300}\.[a-z]{1,5}) [,:\#][ ]?[^\W\d]{0,9}\.?[ ]?\d+(?:-\d+)? ) [)\]]""",
    re.VERBOSE,
)
_LINK = re.compile(rf"https?://[^\s<>()\[\]`\"'{CJK}，。]+|(?<![\w.+-])[\w.+-]{{1,64}}@[\w-]+(?:\.[\w-]+)+")
_TOKEN = re.compile(rf"(?<![^\W{CJK}])(?:--?|[/$@])?[^\W{CJK}](?:[^\W{CJK}]|[-./:{{}}]+(?=[^\W{CJK}]))*\}}?")
_VERSION = re.compile(r"v?\d+(?:\.\d+){2,}\S*|v\d+(?:\.\d+)*")
_TWO_PARTS = re.compile(r"\d+\.\d+")
_LETTERS_THEN_DIGITS = re.compile(r"[A-Z]+-\d.*|[A-Za-z]+\d.*|[a-z]+(?:-[a-z]+)*-\d+(?:[.-]\w+)+")
# Q2, p99 and YoY are names.
_ABBREVIATION = re.compile(r"[A-Za-z]{1,2}\d{1,4}(?:-[A-Za-z]{1,2}\d{1,4})?|[A-Z][a-z]?[A-Z]s?")
_WORD = re.compile(rf"\b[A-Z](?:\+\+|#)|(?:[^\W\d_]\.){{2,}}|[^\W_{CJK}]+")
_STARTS_AFRESH = re.compile(r"(?:(?P<label>[:|]| - )|[.!?]|[^\w\s]\n)[^\w\0]*\Z")
_LOWER_CASE_FOLLOWS = re.compile(r"[^|.;]*?(?<![\w'])[a-z]")
_AFTER_A_PRODUCT = re.compile(r"(?:(?<=\w )(?![A-Z]{3} )[A-Z]\w*|(?i:version)|[\0=>@]) ?\Z")
_CONNECTIVES = stems("because however if about very other can could may might would will own try like up out")
_WEEKDAY_BEFORE = re.compile(r"\b([A-Z][a-z]+day),? (?:the )?\Z")

_IN_AN_ID = re.compile(r"[A-Z]-\Z")
_NAMED_TIME = re.compile(r"\b(?:(noon|midday)|midnight)\b", re.IGNORECASE)
_AT_A_BREAK = re.compile(r"\b\w+-[ \t]*\r?\n\s*\w+-\w")
_IN_A_NUMBER = re.compile(r"(?:[0-9A-Za-uw-z_]|\wv|\d\.)\Z")
_IN_AN_ADDRESS = re.compile(r"[0-9A-Za-z_][.+-]?\Z")
_IN_A_NAME = re.compile(r"[0-9A-Za-z_]-?\Z")
_NAME_GOES_ON = re.compile(r"-?[0-9A-Za-z_]")
_PATH_GOES_ON = re.compile(r"[-./]?[0-9A-Za-z_]|/[{:<]")
_PERCENT, _PERCENT_SIGN = unit_named("%"), re.compile("%|per ?cent|pct", re.IGNORECASE)
_FALSE_FIELD = re.compile(r"""(\w+)["']?: (?:false|False)\b""")
_DEFINER = r"(?:^|\b(?:def|class|function|func|fn|const|let|var|interface|type|enum|async|static) +)"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_IMPLIED = {word: Decimal(value) for value, word in enumerate(_ORDINALS.split(), 1)} | {
    word: Decimal(value)
    for word, value in {"one": 1, "single": 1, "both": 2, "double": 2, "triple": 3, "half": 0.5}.items()
}
_IMPLYING = re.compile(rf"\b(?:(?P<word>{'|'.join(_IMPLIED)})d?|an? (?P<unit>[a-z]{{3,}}))\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Fact:
    """`start` and `end` are offsets into the statement's plain text."""

    kind: Literal["identifier", "date", "time", "figure", "name", "token"]
    text: str
    start: int
    end: int
    value: WrittenDate | TimeOfDay | Quantity | None = None
    is_exact: bool = False
    """An identifier in this very case, or a figure that may be a version and so is never rounded."""


class Statement:
    """A piece of a draft. `cited` are the names of sources, which it may give in brackets without stating anything."""

    def __init__(
        self,
        raw: str,
        *,
        is_code: bool = False,
        has_marks: bool = True,
        opens_sentence: bool = True,
        cited: Sequence[str] = (),
        coarsest: Decimal | None = None,
    ) -> None:
        """With `coarsest` it is a field's number, and is taken to be at least that precise, however it is written."""
        self.plain = Plain(raw, has_marks=has_marks and (not is_code or "`" in raw))
        self.text = self._rest = self.plain.text
        self.is_a_number = coarsest is not None
        code = Spans([(0, len(self.text))] if is_code and "`" not in raw else self.plain.code)
        if has_marks and (markers := [*_citations(self.text), *_cited_by_name(self.text, cited)]):
            self._blank(each.span() for each in markers if not code.overlap(each.span()))
        self.facts: list[Fact] = []
        # Each kind takes its text away from those after it: the digits of a date are no figures.
        self._take(_links(self._rest))
        self._take(_identifiers(self._rest, code, {self.text[slice(*each)] for each in self.plain.code} | {self.text}))
        self._take(_dates(self._rest))
        self._take(Fact("time", self.text[each.start : each.end], *each[:2], each) for each in times(self._rest))
        self._take(_figures(self._rest, coarsest))
        self._take(_names(self._rest, opens_sentence))
        self.facts.sort(key=lambda fact: fact.start)

    def take_whole(self) -> None:
        """For a field's value. One token, such as a UUID, a grade or `007`, must stand whole and not just in parts."""
        is_one_fact = len(self.facts) == 1 and not any(map(str.isalnum, self._rest))
        if self.text and " " not in self.text and (not is_one_fact or re.fullmatch(r"0\d+", self.text)):
            self.facts.append(Fact("token", self.text, 0, len(self.text)))

    def _take(self, found: Iterable[Fact]) -> None:
        if facts := list(found):
            self.facts += facts
            self._blank((fact.start, fact.end) for fact in facts)

    def _blank(self, spans: Iterable[Span]) -> None:
        self._rest = with_edits(self._rest, ((start, end, "\0" * (end - start)) for start, end in spans))

    @cached_property
    def other_words(self) -> set[str]:
        """The stems of the content words that are part of no fact."""
        wanted = stems(self._rest)
        return wanted - _CONNECTIVES or wanted

    def find(self, piece: str) -> list[Span]:
        """Where `piece` stands in `text`; all of it, if `piece` runs on beyond the statement."""
        spans = [self.plain.from_raw(span) for span in self.plain.find(piece)]
        spans = spans or [(at, at + len(piece)) for at in occurrences(self.text, piece) if piece.startswith("<")]
        return spans or [(0, len(self.text))] * any(Plain(piece).find(self.plain.raw))


def _citations(text: str) -> Iterator[re.Match[str]]:
    """Several numbers that a sentence needs are a list of values, as in "the delays are [5, 10]"."""
    for each in _CITATION.finditer(text):
        before = "".join(text[max(0, each.start() - 12) : each.start()].lower().split()[-1:])
        if "," not in each[0] or not (before in FILLER or before.endswith((":", "="))):
            yield each


def _cited_by_name(text: str, sources: Sequence[str]) -> Iterator[re.Match[str]]:
    for each in _BRACKETED.finditer(text) if sources else ():
        if any(source.endswith(each["name"] or each["file"]) for source in sources):
            yield each


def _links(text: str) -> Iterator[Fact]:
    for link in _LINK.finditer(text) if "://" in text or "@" in text else ():
        address = link[0].rstrip(".,;:!?*_")
        yield Fact("identifier", address, link.start(), link.start() + len(address), is_exact=True)


def _identifiers(text: str, code: Spans, alone: set[str]) -> Iterator[Fact]:
    """`alone` are the texts of the code spans. A word that fills one is spelt exactly; one among others need not be."""
    for token in _TOKEN.finditer(text):
        word, is_code = token[0], code.overlap(token.span())
        if not is_code and (word.isdigit() or (word.isalpha() and word[1:].islower())):
            continue
        if _VERSION.fullmatch(word) and not dates(word) and not any(quantities(word)):
            is_exact = True
        elif word.lstrip("-$")[:1].isdigit() or (not is_code and _ABBREVIATION.fullmatch(word)):
            continue
        elif looks_like_code(word) or _LETTERS_THEN_DIGITS.fullmatch(word):
            is_exact = is_code or not word.replace("-", "").isalnum() or word[0].islower()
        elif is_code:
            is_exact = word in alone
        else:
            continue
        yield Fact("identifier", word, *token.span(), is_exact=is_exact)


def _dates(text: str) -> Iterator[Fact]:
    """A date takes in the weekday before it, if that is the right one."""
    for date in dates(text):
        weekday = _WEEKDAY_BEFORE.search(text, max(0, date.start - 16), date.start)
        start = weekday.start() if weekday and any(day.weekday == weekday[1] for day in date.readings) else date.start
        yield Fact("date", text[date.start : date.end], start, date.end, date)


def _figures(text: str, coarsest: Decimal | None) -> Iterator[Fact]:
    for each in quantities(text):
        written = text[each.start : each.end]
        is_version = _TWO_PARTS.fullmatch(written) and not each.unit and _follows_a_product(text, each.start)
        figure = replace(each, precision=min(each.precision, coarsest)) if coarsest else each
        yield Fact("figure", written, each.start, each.end, figure, bool(is_version))


def _follows_a_product(text: str, at: int) -> bool:
    return _AFTER_A_PRODUCT.search(text, max(0, at - 30), at) is not None


def _names(text: str, opens_sentence: bool) -> Iterator[Fact]:
    """Capitalised words, but for those that a sentence would capitalise anyway."""
    for word in _WORD.finditer(text):
        name, start = word[0], word.start()
        if (
            not (name[0].isupper() or (name[-1].isdigit() and _ABBREVIATION.fullmatch(name)))
            or text.endswith("°", 0, start)
            or (name.casefold() in FILLER and not (name.isupper() and len(name) > 1))
        ):
            continue
        before = text[max(0, start - 20) : start]
        fresh = _STARTS_AFRESH.search(before)
        is_a_value = fresh and fresh["label"] and not _LOWER_CASE_FOLLOWS.match(text, word.end(), word.end() + 80)
        is_first = opens_sentence and start <= 20 and not re.search(r"[^\W_]|\0", before)
        if not (is_first or (fresh and not is_a_value)) or name[1:] != name[1:].lower() or not name.isalpha():
            yield Fact("name", name, *word.span())


class Quoted:
    """The passages that a verdict quotes, taken from the files `paths`."""

    def __init__(self, passages: Sequence[str], paths: Sequence[str] = ()) -> None:
        is_csv = any(path.lower().endswith(".csv") for path in paths)
        self.text = " ;\n".join(with_cells_apart(plain(each), is_csv=is_csv) for each in passages)
        self.passages = passages
        self._paths = paths

    @cached_property
    def _code(self) -> str:
        """In code, what looks like a mark or an escape is part of a name."""
        return "\n".join([self.text, *(plain(each, has_marks=False) for each in self.passages)])

    @cached_property
    def dates(self) -> list[WrittenDate]:
        return dates(self.text)

    @cached_property
    def times(self) -> list[TimeOfDay]:
        named = _NAMED_TIME.finditer(self.text)
        return [*times(self.text), *(TimeOfDay(*each.span(), (720 if each[1] else 0,), True) for each in named)]

    @cached_property
    def figures(self) -> list[Quantity]:
        """Under each reading that they can have."""
        found = list(quantities(self.text))
        return [*found, *(other for each in found for other in self._other_readings(each)), *self._implied()]

    def _other_readings(self, figure: Quantity) -> Iterator[Quantity]:
        written = self.text[figure.start : figure.end]
        if " " in written and (columns := re.match(r"(\d{1,3}) ([1-9]\d\d)(?! ?\d)", written)):
            yield from (replace(figure, value=Decimal(part)) for part in columns.groups())
        if self.text.startswith(")", figure.end) and self.text[max(0, figure.start - 2) : figure.start].count("("):
            yield replace(figure, value=-abs(figure.value))

    def _on_the_scale_of(self, claimed: Quantity) -> Iterator[Quantity]:
        """A rate of 0.124 is 12.4%, unless a label or a header says that the bare figures are percentages already."""
        if claimed.unit == _PERCENT:
            taken = Spans((each.start, each.end) for each in self.figures)
            if all(taken.hold(sign.span()) for sign in _PERCENT_SIGN.finditer(self.text)):
                shares = filter(_may_be_a_share, self.figures)
                yield from (replace(each, value=each.value * 100, unit=_PERCENT) for each in shares)
        elif _may_be_a_share(claimed):
            yield from (
                replace(each, value=each.value / 100, unit=None) for each in self.figures if each.unit == _PERCENT
            )

    @cached_property
    def _dates_and_times(self) -> Spans:
        return Spans([*((each.start, each.end) for each in self.dates), *(each[:2] for each in self.times)])

    def _is_no_amount(self, figure: Quantity) -> bool:
        """The digits of an id, a date or a time measure nothing."""
        is_in_an_id = _IN_AN_ID.search(self.text, max(0, figure.start - 2), figure.start)
        return not figure.unit and bool(is_in_an_id or self._dates_and_times.overlap((figure.start, figure.end)))

    def _implied(self) -> Iterator[Quantity]:
        for match in _IMPLYING.finditer(self.text):
            if match["word"]:
                yield Quantity(_IMPLIED[match["word"].lower()], None, *match.span())
            elif unit := unit_named(match["unit"]):
                yield Quantity(Decimal(1), unit, *match.span())

    @cached_property
    def _words(self) -> set[str]:
        broken = (each for each in self.passages if "-" in each)  # a hyphen at a line's end may be the name's own
        text = "\n".join([self.text, *self._paths, *(word for each in broken for word in _AT_A_BREAK.findall(each))])
        return {
            *words(text),
            *(_as_name(word) for each in (text, text.replace("-", "")) for word in _WORD.findall(each)),
        }

    @cached_property
    def _plain(self) -> Plain:
        return Plain(self.text, has_marks=False)

    @property
    def denied(self) -> set[str]:
        """The stems of the keys to which a record gives `false`."""
        return stems(" ".join(_FALSE_FIELD.findall(self.text))) if "alse" in self.text else set()

    def find(self, piece: str) -> list[Span]:
        return list(self._plain.find(piece))

    def holds(self, fact: Fact, statement: Statement, within: Spans | None = None) -> bool:
        """`within` narrows the search for a date, a time or a figure to some spans of `text`."""

        def is_in_reach(given: WrittenDate | TimeOfDay | Quantity) -> bool:
            return within is None or within.overlap((given.start, given.end))

        match fact.value:
            case WrittenDate() as date:
                return any(date.is_given_by(each) and is_in_reach(each) for each in self.dates)
            case TimeOfDay() as time:
                return any({*time.readings} & {*each.readings} and is_in_reach(each) for each in self.times)
            case Quantity() as figure:
                is_amount = figure.unit is not None or (statement.is_a_number and within is None)
                return any(
                    (str(figure.value) == str(each.value) if fact.is_exact else figure.is_rounded_from(each))
                    and is_in_reach(each)
                    and not (is_amount and self._is_no_amount(each))
                    and is_same_measure(statement.text, figure, self.text, each)
                    for each in (*self.figures, *self._on_the_scale_of(figure))
                )
        if fact.kind == "name" or (fact.kind == "token" and _WORD.fullmatch(fact.text)):
            name = _as_name(fact.text)
            return not self._words.isdisjoint({name, f"{name}s", name.removesuffix("s")})
        if fact.is_exact:
            return _has_identifier(fact.text, self._code, self._paths)
        code, paths = self._code.casefold(), [path.casefold() for path in self._paths]
        return _has_identifier(fact.text.casefold(), code, paths) or (
            fact.text.isalpha() and _stands_whole(fact.text.casefold(), code.replace("-", ""))  # WiFi and Wi-Fi
        )


def _may_be_a_share(figure: Quantity) -> bool:
    return figure.unit is None and abs(figure.value) <= 1 and 0 < figure.precision < 1


def _as_name(word: str) -> str:
    return word.replace(".", "").casefold()


def _has_identifier(literal: str, evidence: str, paths: Sequence[str]) -> bool:
    if _VERSION.fullmatch(literal):
        literal = literal.removeprefix("v")
    elif "://" in literal:
        literal = literal.rstrip("/")
    if _stands_whole(literal, evidence) or any(_stands_whole(literal, path) for path in paths):
        return True
    # `Client.fetch` never stands whole in code: its owner and its definition do.
    *owners, name = literal.split(".")
    return (
        bool(owners)
        and name.isidentifier()
        and re.search(rf"{_DEFINER}{name}\b", evidence, re.MULTILINE) is not None
        and all(_stands_whole(owner, "\n".join([evidence, *paths]).replace("/", " ")) for owner in owners)
    )


def _stands_whole(literal: str, text: str) -> bool:
    """`self.timeout` holds `timeout`; `max-timeout`, `timeout_ms` and `1.2.3` hold neither it nor `1.2`."""
    cut_before = _IN_A_NUMBER if literal[:1].isdigit() else _IN_AN_ADDRESS if "@" in literal else _IN_A_NAME
    cut_after = _NAME_GOES_ON if literal.isidentifier() else _PATH_GOES_ON
    return any(
        not cut_before.search(text, max(0, at - 2), at) and not cut_after.match(text, at + len(literal))
        for at in occurrences(text, literal)
    )
