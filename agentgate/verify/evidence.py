"""Finds a Verifier's quotes in its own receipts, and tells evidence from what only looks like it.

A quote is a pointer, never evidence itself. It is looked up in the results of that conversation's tool calls, exactly
or as a reader sees the text, and what counts is the source's own text there, widened to whole tokens and units. So a
model can neither invent a quote, nor turn 300 into 30 by cutting it short.

Built-in tools mark which parts of a result are source text. A user's tool returns plain text, where three things can
pass for evidence: a "no match" answer that repeats the question, an echo of the call's arguments, and this run's own
draft come back. Such a quote is found with a `flaw`: it can illustrate a FAIL, but never back a PASS. A result
that speaks of an error is data like any other: a call that failed has no `ok` receipt.

Whether the evidence bears out the claim is for `steps` to say.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import NamedTuple

from agentgate.core.receipts import CUT_OFF, Passage, Receipt, Row, scalars
from agentgate.core.records import Evidence
from agentgate.text.quantities import quantities
from agentgate.text.words import FILLER, looks_like_code, occurrences, one_line, stems, widen, words

_SHOWN_CHARS = 300
_MAX_PLACES = 50  # in one result; a quote that stands more often than this says too little
_SHORT_RESULT_CHARS = 400
_MARGIN_CHARS = 30
_MAX_POINTED_LINES = 200

NO_MATCH_FLAW = 'it comes from a "no match" answer'

_NO_MATCH = re.compile(
    r"""\b(?: no\ (?:\w+\ )?(?:match|result|hit|record|entr(?:y|ies)|row|occurrence|such)
            | no\ .{1,80}\b(?:found|named|called|matching)\b | not\ found | nothing\ (?:found|match)
            | (?:0|zero)\ (?:results|matches|hits|rows) | (?:does|do|did)(?:\ not|n't)\ (?:exist|match|find)
            | (?:could\ not|couldn't|cannot|can't|unable\ to)\ (?:find|locate) | unknown | invalid )
      | (?P<field>"(?: (?:found|exists|ok|success)":\ ?false | (?:results|matches|hits|items|rows)":\ ?\[\] ))""",
    re.VERBOSE,
)
_TOKEN = re.compile(r"\w(?:[\w./-]*\w)?")
_REST_OF_LINE = re.compile(r".*(?:(?<=:)\n.*)?")
_ASKED = re.compile(r"results?|matches|hits|search\w*|look\w*|asked|quer\w+|pattern|check\w*|echo")
_POINTER = re.compile(r"(?:(?P<path>.+):)?(?P<first>\d{1,9})(?:-(?P<last>\d{1,9}))?")
_PIECE = re.compile(r"[^\n]+?(?:[.!?](?=\s)|[。！？]|$)", re.MULTILINE)


class Found(NamedTuple):
    """A quote as it stands in a source, widened to whole tokens."""

    text: str
    origin: str
    line: int | None = None
    accessed: str | None = None
    is_file: bool = True
    own_words: str | None = None
    """The text without what merely echoes the call, where the two differ."""
    flaw: str | None = None
    """Why it cannot back a PASS."""
    line_text: str = ""
    """With what stands just before and after it."""
    row: Row | None = None

    def as_evidence(self, about: str) -> Evidence:
        """For a report: of a long quote, the part that bears most on `about`."""
        text, offset = self.text, 0
        if len(text) > _SHOWN_CHARS or "\n" in text:
            wanted = stems(about)
            best = max(_PIECE.finditer(text), key=lambda piece: len(wanted & stems(piece[0])))
            offset = best.start()
            if len(text) > _SHOWN_CHARS:
                text = _window(best[0].strip(), wanted)
        line = None if self.line is None else self.line + self.text.count("\n", 0, offset)
        return Evidence(locator=f"{self.origin}:{line}" if line else self.origin, quote=text, accessed=self.accessed)


def _window(text: str, wanted: set[str]) -> str:
    starts = range(0, max(len(text) - _SHOWN_CHARS // 2, 1), _SHOWN_CHARS // 2)
    start = max(starts, key=lambda at: len(wanted & stems(text[at : at + _SHOWN_CHARS])))
    return text[slice(*widen(text, start, min(start + _SHOWN_CHARS, len(text))))].strip()


@dataclass(frozen=True)
class OwnWork:
    """What this run itself produced, and so can prove nothing."""

    drafts: Sequence[str] = ()
    written: Sequence[str] = ()


def find_quote(quote: str, receipts: Sequence[Receipt], *, sentence: str, own: OwnWork) -> list[Found]:
    """Where `quote` stands in a successful result: one entry for each passage that it runs through."""
    quote = quote.strip()
    best: list[Found] = []
    receipts = sorted(receipts, key=lambda each: -_bearing(each, sentence))
    for loosely in (False, True) if quote else ():
        for receipt in [each for each in receipts if each.ok and (loosely or quote in each.text)]:
            for start, end in islice(_spans(receipt, quote, loosely), _MAX_PLACES):
                found = list(_in_passages(receipt, start, end, sentence, own))
                if found and not found[0].flaw and widen(receipt.text, start, end) == (start, end):
                    return found
                if found and (not best or (best[0].flaw and not found[0].flaw)):
                    best = found
        if best:
            break
    return best


def _bearing(receipt: Receipt, sentence: str) -> int:
    """Two queries may give the same figure. The one that shares more words with the claim is meant."""
    row = receipt.passages[0].row if receipt.passages else None
    return len(stems(row.query.text) & stems(sentence)) if row else 0


def _spans(receipt: Receipt, quote: str, loosely: bool) -> Iterator[tuple[int, int]]:
    """A quote only points: what is tested is the source's own text there. So a model may retype it."""
    text = receipt.text
    if not loosely:
        yield from ((at, at + len(quote)) for at in occurrences(text, quote))
        return
    for start, end in receipt.plain.find(quote):
        while start and text[start - 1] in "/-@{(":
            start -= 1
        while end < len(text) and text[end] in "/})":
            end += 1
        yield start, end


def find_lines(pointer: str, receipts: Sequence[Receipt]) -> list[Found]:
    """The lines `path:3-5`, as far as a receipt holds them. The path may be left out where only one file was read."""
    wanted = _POINTER.fullmatch(pointer.strip())
    if wanted is None:
        return []
    first = int(wanted["first"])
    last = min(int(wanted["last"] or first), first + _MAX_POINTED_LINES)
    passages = [(each, passage) for each in receipts if each.ok for passage in each.passages or () if passage.line]
    seen: dict[int, str] = {}
    matching = [each for each in passages if wanted["path"] in (None, each[1].origin)]
    if len({passage.origin for _, passage in matching}) != 1:
        return []
    for receipt, passage in matching:
        for number, line in enumerate(receipt.text[passage.start : passage.end].split("\n"), passage.line or 0):
            if first - 1 <= number <= last + 1 and len(line) >= len(seen.get(number, "")):
                seen[number] = line
    passage = matching[0][1]
    lines = sorted(number for number in seen if first <= number <= last)
    found = []
    for _, pairs in groupby(enumerate(lines), lambda at: at[1] - at[0]):
        run = [number for _, number in pairs]
        if (text := "\n".join(map(seen.__getitem__, run))).strip():
            around = "\n".join([seen.get(run[0] - 1, ""), text, seen.get(run[-1] + 1, "")])
            found.append(Found(text, passage.origin, run[0], passage.accessed, line_text=around))
    return found


def _in_passages(receipt: Receipt, start: int, end: int, sentence: str, own: OwnWork) -> Iterator[Found]:
    passages = receipt.passages
    if passages is None:
        passages = (Passage(0, len(receipt.text.removesuffix(CUT_OFF)), call_label(receipt)),)
    for passage in passages:
        left, right = max(start, passage.start) - passage.start, min(end, passage.end) - passage.start
        if left >= right or not (text := receipt.text[passage.start : passage.end])[left:right].strip():
            continue
        if passage.row:
            yield _whole_row(text, passage.origin, passage.row)
            continue
        left, right = _with_unit(text, *widen(text, left, right))
        line = None if passage.line is None else passage.line + text.count("\n", 0, left)
        found = Found(text[left:right], passage.origin, line, passage.accessed, receipt.passages is not None)
        found = found._replace(line_text=text[max(0, left - _MARGIN_CHARS) : right + _MARGIN_CHARS])
        if passage.is_retrieved and any(one_line(text) in written for written in own.written):
            found = found._replace(flaw="it is something that the Drafter wrote")
        yield found if receipt.passages is not None else _scrutinised(found, receipt, left, right, sentence, own)


def _whole_row(text: str, source: str, row: Row) -> Found:
    values = " ; ".join(text[start:end] for start, end in row.values)
    flaw = None if values.strip(" ;") else "it holds only NULL, or the query's own constants"
    origin = f"{source}: {row.query.text}"
    return Found(text, origin, is_file=False, own_words=values, flaw=flaw, line_text=values, row=row)


def _with_unit(text: str, start: int, end: int) -> tuple[int, int]:
    """A quote that stops between "30" and "minutes" has cut a token too."""
    if start and text[start - 1] in "$€£-":
        start -= 1
    if end == len(text) or text[end] == "\n":
        return start, end
    near = max(start, end - 24)
    for number in quantities(text[near : end + 24]):
        if near + number.start < end < near + number.end:
            return start, near + number.end
    return start, end


def call_label(receipt: Receipt) -> str:
    arguments = ", ".join([f"{key}={value!r}" for key, value in receipt.arguments.items()])
    return one_line(f"{receipt.tool}({arguments})", 120)


def _scrutinised(found: Found, receipt: Receipt, start: int, end: int, sentence: str, own: OwnWork) -> Found:
    """A user's tool returns plain text, which may be a miss, an echo, or this run's own words come back."""
    text = receipt.text
    line = text[text.rfind("\n", 0, start) + 1 : end] + text[end : end + _SHORT_RESULT_CHARS].partition("\n")[0]
    result = text if len(text) <= _SHORT_RESULT_CHARS else line
    misses = [each for each in _NO_MATCH.finditer(result.lower()) if each[0] not in sentence.casefold()]
    if any(_answers_the_call(each, receipt) for each in misses):
        return found._replace(flaw=NO_MATCH_FLAW)
    if _is_own_work(one_line(found.text), receipt.text, own):
        return found._replace(flaw="it is the draft itself, or something that the Drafter wrote")
    quoted = found.text.casefold()
    echoes = [each for each in scalars(receipt.arguments) if each.casefold() in quoted or quoted in each.casefold()]
    if not echoes:
        return found
    remainder, own_words = result, found.text
    for echo in sorted(echoes, key=len, reverse=True):
        remainder = _without(remainder, echo)
        if _is_introduced(result, echo, receipt) or any(each[0] in line.lower() for each in misses):
            own_words = _without(own_words, echo) if len(echo) <= len(own_words) else ""
    if not own_words.strip() or stems(remainder).isdisjoint(stems(sentence)):
        return found._replace(flaw="it only echoes your own call")
    return found if own_words == found.text else found._replace(own_words=own_words)


def _answers_the_call(miss: re.Match[str], receipt: Receipt) -> bool:
    """Whether the miss is the tool's own answer: it opens the result, or what is missing is what was asked for.

    Any other "not found" is something that the tool reports, such as a line of a log. So is one that goes on to name a
    path or an identifier that nobody asked for.
    """
    text, start = miss.string, miss.start()
    lead, rest = text[text.rfind("\n", 0, start) + 1 : start], _REST_OF_LINE.findall(text, start)[0]
    asked = set(_TOKEN.findall(" ".join(scalars(receipt.arguments)).lower())) - FILLER
    if miss["field"] or not asked.isdisjoint(_TOKEN.findall(rest)):
        return True
    is_first = not _TOKEN.search(text, 0, start) and receipt.text[: len(text)].lower() == text
    if looks_like_code(rest) and (is_first or lead.rstrip().endswith((":", "]"))):
        return False
    before = [each for each in _TOKEN.findall(lead) if each not in FILLER]
    return is_first or not asked.isdisjoint(before[-1:])


def _without(text: str, echo: str) -> str:
    if echo.isdigit():  # the 1 of page=1 is not the 1 of 15
        return re.sub(rf"(?<![\d.]){echo}(?!\.?\d)", " ", text)
    return text.replace(echo, " ") if echo in text else re.sub(re.escape(echo), " ", text, flags=re.IGNORECASE)


def _is_introduced(result: str, echo: str, receipt: Receipt) -> bool:
    """ "Results for X" repeats the question. A record that names its own key, as in "sku: X", does not."""
    at = result.casefold().find(echo.casefold())
    before = [word for word in words(result[max(0, at - 40) : max(0, at)]) if word not in ("for", "about", "up")]
    if not before:
        return False
    names = [words(name)[-1:] for name in receipt.arguments] if " " in echo else []
    is_quoted = " " in echo and re.search(r"\w ['\"`‘“]\Z", result[:at]) is not None  # no policy on 'late fees'
    return is_quoted or _ASKED.fullmatch(before[-1]) is not None or before[-1:] in names


def _is_own_work(quote: str, result: str, own: OwnWork) -> bool:
    if any(quote in text for text in own.written):
        return True
    holders = [draft for draft in own.drafts if quote in draft]
    whole = one_line(result) if holders else ""
    # A short draft may well be one sentence copied out of a longer source.
    return any(draft == whole or (len(draft) > _SHORT_RESULT_CHARS and draft[:-1] in whole) for draft in holders)
