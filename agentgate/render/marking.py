"""Cuts a draft into passages, and its lines into stretches that each take one claim's mark."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import pairwise

from markdown_it import MarkdownIt

from agentgate.core.records import Claim
from agentgate.render.entries import Entry, claim_entry
from agentgate.text.outline import LINE_BREAK

_OPENS_PASSAGE = ("heading_open", "paragraph_open", "list_item_open", "tr_open", "fence", "code_block", "html_block")
_CODE_SPAN = re.compile(r"(?<!`)`[^`\r\n]+`(?!`)")
_KINDS = {"heading_open": "heading", "fence": "fixed", "code_block": "fixed", "tr_open": "fixed"}


@dataclass(frozen=True, slots=True)
class Mark:
    number: int
    """Counted from 1 in the order in which claims end. A claim's id is not fit for an address in the page."""
    claim: Claim
    entry: Entry


@dataclass(frozen=True, slots=True)
class Segment:
    text: str
    mark: Mark | None
    """The narrowest claim that covers it, so that a name shows inside its sentence."""
    ending: Sequence[Mark]
    is_code: bool


@dataclass(slots=True)
class MarkedBlock:
    """A paragraph, heading, list item, table row or code block, and the claims that start in it."""

    kind: str
    lines: dict[int, list[Segment]] = field(default_factory=dict)
    marks: list[Mark] = field(default_factory=list)


def marks_of(claims: Sequence[Claim]) -> list[Mark]:
    """A sentence that plainly states no fact gets no mark."""
    marked = (claim for claim in claims if claim.verdict != "NO_FACT" or claim.why or claim.dismissed)
    ordered = sorted(marked, key=lambda claim: (claim.end, -claim.start))
    return [Mark(number, claim, claim_entry(claim)) for number, claim in enumerate(ordered, 1)]


def passages(text: str, marks: Sequence[Mark]) -> list[MarkedBlock]:
    breaks = list(LINE_BREAK.finditer(text))
    starts, ends = [0, *(each.end() for each in breaks)], [*(each.start() for each in breaks), len(text)]
    lines, starting = defaultdict(list), defaultdict(list)
    for number, stretch in _stretches(text, starts, ends, marks):
        lines[number].append(stretch)
    for mark in marks:
        starting[bisect_right(starts, mark.claim.start)].append(mark)
    openings, found = _openings(text), [MarkedBlock("")]
    for number in range(1, len(starts) + 1):
        if number in openings:
            found.append(MarkedBlock(openings[number]))
        found[-1].lines[number] = lines[number]
        found[-1].marks += starting[number]
    for passage in found:
        while passage.lines and not passage.lines[next(reversed(passage.lines))]:
            passage.lines.popitem()
    return [passage for passage in found if passage.lines or passage.marks]


def _openings(text: str) -> dict[int, str]:
    tokens = MarkdownIt().enable("table").disable("inline").parse(text)
    return {each.map[0] + 1: _KINDS.get(each.type, "") for each in tokens if each.map and each.type in _OPENS_PASSAGE}


def _stretches(text: str, starts: list[int], ends: list[int], marks: Sequence[Mark]) -> Iterator[tuple[int, Segment]]:
    opening, ending = defaultdict(list), defaultdict(list)
    for mark in marks:
        opening[mark.claim.start].append(mark)
        ending[mark.claim.end].append(mark)
    code_edges = [edge for span in _CODE_SPAN.finditer(text) for edge in span.span()]
    covering: list[tuple[int, bool, int, Mark]] = []
    for start, end in pairwise(sorted({*starts, *ends, *opening, *ending, *code_edges})):
        for mark in opening.get(start, ()):
            heappush(covering, (len(mark.claim.quote), not mark.claim.failed, mark.number, mark))
        while covering and covering[0][-1].claim.end <= start:
            heappop(covering)
        number = bisect_right(starts, start)
        shown = text[start : min(end, ends[number - 1])]
        if shown or end in ending:
            is_code = bisect_right(code_edges, start) % 2 == 1
            yield number, Segment(shown, covering[0][-1] if covering else None, ending.get(end, ()), is_code)
