"""Whether quotes bear on the draft's own words. This shows relevance, not truth."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from agentgate.core.dates import WrittenDate, dates, times
from agentgate.core.encoded import as_written
from agentgate.core.quantities import Quantity, is_same_measure, quantities
from agentgate.core.words import CJK, FILLER, looks_like_code, occurrences, stems

_SHARE_OF_WORDS = 1 / 3

_BACKTICKED = re.compile(r"`+([^`]+)`+")
_LINK = re.compile(rf"https?://[^\s<>()\[\]`\"'{CJK}，。]+|(?<![\w.+-])[\w.+-]{{1,64}}@[\w-]+(?:\.[\w-]+)+")
_TOKEN = re.compile(rf"(?<![^\W{CJK}])(?:--?|[/$@])?[^\W{CJK}](?:[^\W{CJK}]|[-./:{{}}]+(?=[^\W{CJK}]))*\}}?")
_VERSION = re.compile(r"v?\d+(?:\.\d+){2,}\S*|v\d+(?:\.\d+)*")
_LETTERS_THEN_DIGITS = re.compile(r"[A-Z]+-\d.*|[A-Za-z]+\d.*|[a-z]+(?:-[a-z]+)*-\d+(?:[.-]\w+)+")
_PROSE_ABBREVIATION = re.compile(r"Q[1-4]|[A-Z][a-z]?[A-Z]s?")  # Q2, YoY and PhDs are names, not identifiers
_CONNECTIVES = stems("because however if about very other can could may might would will own try like up out")
_QUARTERS = ("first", "second", "third", "fourth")
_IMPLIED = {"single": 1, "both": 2, "double": 2, "doubled": 2, "triple": 3, "tripled": 3}
_IMPLYING = re.compile(rf"\b(?:{'|'.join(_IMPLIED)})\b")
_CAPITALISED_RUN = re.compile(r"(?<![\w'’])[^\W\d_a-z][\w'’.-]*(?: +[^\W\d_a-z][\w'’.-]*)*")
_OPENS_A_SENTENCE = re.compile(r"[.!?:|\n][\W_]*$")
_IN_A_NUMBER = re.compile(r"(?:[0-9A-Za-uw-z_]|\wv|\d\.)\Z")
_IN_AN_ADDRESS = re.compile(r"[0-9A-Za-z_][.+-]?\Z")
_IN_A_NAME = re.compile(r"[0-9A-Za-z_]-?\Z")
_NAME_GOES_ON = re.compile(r"-?[0-9A-Za-z_]")
_PATH_GOES_ON = re.compile(r"[-./]?[0-9A-Za-z_]|/[{:<]")
_WEEKDAY_BEFORE = re.compile(r"\b([A-Z][a-z]+day),? (?:the )?\Z")
_DEFINER = r"(?:^[ \t]*|\b(?:def|class|function|func|fn|const|let|var|interface|type|enum|async|static) +)"


@dataclass(frozen=True, slots=True)
class Wording:
    """What a word test is given. The claim is without its identifiers, numbers and dates, which code compares."""

    claim: str
    evidence: str
    opens_sentence: bool = True


WordTest = Callable[[Wording], bool]


def unsupported(
    quote: str,
    evidence: str,
    *,
    paths: Sequence[str] = (),
    is_code: bool = False,
    opens_sentence: bool = True,
    word_test: WordTest | None = None,
) -> str | None:
    """Why `evidence`, taken from the files `paths`, does not bear on `quote`; None if it does."""
    evidence = as_written(evidence, is_csv=any(path.lower().endswith(".csv") for path in paths))
    rest = f"`{quote}`" if is_code and "`" not in quote else quote
    spans = []
    for start, end, is_exact in _literals(rest):
        literal = rest[start:end]
        if not (_has_literal(literal, evidence, paths) if is_exact else _has_word(literal, evidence, paths)):
            return f"no quote holds {literal!r}"
        spans.append((start, end))
    rest = _blanked(rest, spans)

    if claimed_dates := dates(rest):
        given_dates = dates(evidence)
        for date in claimed_dates:
            if not any(date.is_given_by(each) for each in given_dates):
                return f"no quote holds the date {rest[date.start : date.end]!r}"
        rest = _blanked(rest, [(_with_weekday(rest, date), date.end) for date in claimed_dates])

    if claimed_times := times(rest):
        given_times = {each.minutes for each in times(evidence)}
        rest = _blanked(rest, [(each.start, each.end) for each in claimed_times if each.minutes in given_times])

    if claimed := list(quantities(rest)):
        given = list(_numbers_in(evidence))
        for number in claimed:
            if not any(_same_number(number, each) and is_same_measure(rest, number, evidence, each) for each in given):
                return f"no quote holds the number {rest[number.start : number.end]!r}"
        rest = _blanked(rest, [(number.start, number.end) for number in claimed])

    if word_test is not None:
        wording = Wording(rest.replace("\0", " "), evidence, opens_sentence)
        return None if word_test(wording) else "the quotes do not pass this Verifier's word test"
    return _missing_words(rest, evidence, opens_sentence)


def _with_weekday(text: str, date: WrittenDate) -> int:
    """Where a date starts, with the weekday before it if that is the right one."""
    left = max(0, date.start - 16)
    weekday = _WEEKDAY_BEFORE.search(text, left, date.start)
    return weekday.start() if weekday and any(day.weekday == weekday[1] for day in date.readings) else date.start


def _blanked(text: str, spans: Sequence[tuple[int, int]]) -> str:
    for start, end in spans:
        text = text[:start] + "\0" * (end - start) + text[end:]
    return text


def _literals(text: str) -> Iterator[tuple[int, int, bool]]:
    """Spans that the evidence must hold, and whether in the same case."""
    found = _LINK.finditer(text) if "://" in text or "@" in text else ()
    links = [(link.start(), link.start() + len(link[0].rstrip(".,;:!?*_"))) for link in found]
    yield from ((start, end, True) for start, end in links)
    code = [span.span(1) for span in _BACKTICKED.finditer(text)]
    for token in _TOKEN.finditer(_blanked(text, links)):
        start, end = token.span()
        word = token[0]
        if not code and (word.isdigit() or (word.isalpha() and word[1:].islower())):
            continue
        within = next((span for span in code if span[0] <= start < span[1]), None)
        if within is None and word[0] == word[-1] == "_":  # emphasis, not an identifier
            word, start = word.strip("_"), end - len(word.lstrip("_"))
            end = start + len(word)
        if _VERSION.fullmatch(word) and not dates(word):
            yield start, end, True
        elif word.lstrip("-$")[:1].isdigit() or (within is None and _PROSE_ABBREVIATION.fullmatch(word)):
            continue
        elif looks_like_code(word) or _LETTERS_THEN_DIGITS.fullmatch(word):
            yield start, end, within is not None or not word.isalnum() or word[0].islower()
        elif within:
            yield start, end, len(text[slice(*within)].split()) == 1


def _has_word(word: str, evidence: str, paths: Sequence[str]) -> bool:
    return _has_literal(word.casefold(), evidence.casefold(), [path.casefold() for path in paths])


def _has_literal(literal: str, evidence: str, paths: Sequence[str]) -> bool:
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
    cut_before = _IN_A_NUMBER if literal[0].isdigit() else _IN_AN_ADDRESS if "@" in literal else _IN_A_NAME
    cut_after = _NAME_GOES_ON if literal.isidentifier() else _PATH_GOES_ON
    return any(
        not cut_before.search(text, max(0, at - 2), at) and not cut_after.match(text, at + len(literal))
        for at in occurrences(text, literal)
    )


def _numbers_in(evidence: str) -> Iterator[Quantity]:
    yield from quantities(evidence)
    yield from (Quantity(Decimal(_IMPLIED[word[0]]), None, *word.span()) for word in _IMPLYING.finditer(evidence))


def _same_number(claimed: Quantity, given: Quantity) -> bool:
    if claimed.unit is None and given.unit is None and claimed.value > 1 and claimed.value % 1:
        return str(claimed.value) == str(given.value)  # as a version, 3.10 is not 3.1
    return claimed.agrees_with(given)


def _missing_words(claim: str, evidence: str, opens_sentence: bool) -> str | None:
    given = stems(evidence)
    names = list(_names(claim, opens_sentence))
    for start, end in names:
        name = claim[start:end]
        if not _has_name(name, evidence, given):
            return f"no quote holds the name {name.rstrip('.')!r}"
    wanted = stems(_blanked(claim, names))
    wanted = wanted - _CONNECTIVES or wanted
    if len(wanted & given) < _SHARE_OF_WORDS * len(wanted):
        return "the quotes share too few words with the draft"
    return None


def _has_name(name: str, evidence: str, given: set[str]) -> bool:
    if quarter := re.search(r"\bQ([1-4])\b", name):
        spellings = rf"\bQ{quarter[1]}\b|\b{quarter[1]}Q|\b{_QUARTERS[int(quarter[1]) - 1]}[ -](?:fiscal )?quarter"
        return re.search(spellings, evidence, re.IGNORECASE) is not None
    initials = name.replace(".", "")
    if initials.isalpha() and initials.isupper():  # U.S. stands for US, and for United States
        if re.search(r"\b" + r"(?:\.|[a-z]+ )?".join(initials) + r"[a-z]*\b", evidence):
            return True
        return not given.isdisjoint(stems(initials))
    if _PROSE_ABBREVIATION.fullmatch(name) and re.search(r"(?i)\b" + r"\w+[ -]".join(name), evidence):
        return True
    return not given.isdisjoint(stems(name) | stems(name.removesuffix("s")))


def _names(text: str, opens_sentence: bool) -> Iterator[tuple[int, int]]:
    """Runs of capitalised words, but for those that a sentence would capitalise anyway."""
    for run in _CAPITALISED_RUN.finditer(text):
        start, before = run.start(), text[max(0, run.start() - 20) : run.start()]
        first, _, others = run[0].partition(" ")
        is_first = opens_sentence and (start == 0 or not re.search(r"[^\W_]|\0", text[:start]))
        if is_first or _OPENS_A_SENTENCE.search(before.replace("\0", "x")):
            if first.casefold() not in FILLER or not others:
                continue
            start = run.end() - len(others)
        if text[start].isupper() and stems(text[start : run.end()]):
            yield start, run.end()
