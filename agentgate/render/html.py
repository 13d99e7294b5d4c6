"""The `html` format: one page that needs no network and runs no script. Its layout is in `templates/`."""

import base64
import hashlib
import json
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from heapq import heappop, heappush
from importlib.resources import files
from itertools import pairwise

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from agentgate.core.findings import FindingsReport
from agentgate.core.records import Claim
from agentgate.core.report import Report
from agentgate.render import entries
from agentgate.render.diff import Change, changes
from agentgate.render.entries import Entry
from agentgate.render.text import RenderOptions, printable, shortened, some
from agentgate.text.outline import LINE_BREAK

_OPENS_PASSAGE = ("heading_open", "paragraph_open", "list_item_open", "tr_open", "fence", "code_block", "html_block")
_CODE_SPAN = re.compile(r"(?<!`)`[^`\r\n]+`(?!`)")
_KINDS = {"heading_open": "heading", "fence": "fixed", "code_block": "fixed", "tr_open": "fixed"}


@dataclass(frozen=True, slots=True)
class _DraftVersion:
    """One draft of a run."""

    title: str
    summary: str
    blocking: Sequence[Entry]
    changes: Sequence[Change] | None


def write_html(reports: Sequence[Report], options: RenderOptions) -> str:
    return _page("reports.html", documents=[_document(report) for report in reports])


def write_ledger(ledger: FindingsReport, title: str) -> str:
    return _page("ledger.html", ledger=ledger, title=title)


def _document(report: Report) -> dict[str, object]:
    marks = marks_of(report.claims)
    return {
        "report": report,
        "marks": marks,
        "tally": Counter(mark.entry.group for mark in marks),
        "problems": [entry for check in report.checks for entry in entries.check_entries(check)],
        "passages": passages(report.draft.text, marks) if report.draft else [],
        "versions": list(_versions(report)) if report.history else [],
    }


def _versions(report: Report) -> Iterator[_DraftVersion]:
    before = None
    for old in report.history:
        blocking = [
            *map(entries.claim_entry, old.blocking),
            *(entry for check in old.failed_checks for entry in entries.check_entries(check)),
        ]
        title = "Edited by a person" if old.by_person else f"Round {old.round}"
        title += f", by {old.draft.model}" if old.draft.model else ""
        yield _DraftVersion(title, old.summary, blocking, None if before is None else changes(before, old.draft.text))
        before = old.draft.text
    if report.draft and before is not None:
        yield _DraftVersion("The current draft", report.summary, (), changes(before, report.draft.text))


def _page(template: str, **values: object) -> str:
    style = files(__package__).joinpath("templates", "page.css").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    return _environment().get_template(template).render(style=Markup(style), style_digest=digest, **values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["as_json"] = partial(json.dumps, ensure_ascii=False)
    environment.globals |= {"entries": entries, "some": some, "shortened": shortened}
    return environment


def _as_text(value: object) -> Markup:
    """Applied to every value in a template. The page stays inert even if it is printed to a terminal or a CI log."""
    if isinstance(value, Markup):
        return value
    text = str(escape(printable(str(value), keep_lines=True)))
    return Markup(text.replace("::", "&#58;&#58;").replace("[", "&#91;"))


@dataclass(frozen=True, slots=True)
class Mark:
    number: int
    """Counted from 1 in the order in which claims end. A claim's id is not fit for an address in the page."""
    claim: Claim
    entry: Entry


@dataclass(frozen=True, slots=True)
class MarkedText:
    text: str
    mark: Mark | None
    """The narrowest claim that covers it, so that a name shows inside its sentence."""
    ending: Sequence[Mark]
    is_code: bool


@dataclass(slots=True)
class MarkedBlock:
    """A paragraph, heading, list item, table row or code block, and the claims that start in it."""

    kind: str
    lines: dict[int, list[MarkedText]] = field(default_factory=dict)
    marks: list[Mark] = field(default_factory=list)


def marks_of(claims: Sequence[Claim]) -> list[Mark]:
    """A sentence that plainly states no fact gets no mark."""
    marked = (claim for claim in claims if claim.verdict != "NO_FACT" or claim.why or claim.dismissed)
    ordered = sorted(marked, key=lambda claim: (claim.end, -claim.start))
    return [Mark(number, claim, entries.claim_entry(claim)) for number, claim in enumerate(ordered, 1)]


def passages(text: str, marks: Sequence[Mark]) -> list[MarkedBlock]:
    """The draft cut into blocks, and their lines into segments that each take one claim's mark."""
    breaks = list(LINE_BREAK.finditer(text))
    starts, ends = [0, *(each.end() for each in breaks)], [*(each.start() for each in breaks), len(text)]
    lines, starting = defaultdict(list), defaultdict(list)
    for number, segment in _segments(text, starts, ends, marks):
        lines[number].append(segment)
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


def _segments(text: str, starts: list[int], ends: list[int], marks: Sequence[Mark]) -> Iterator[tuple[int, MarkedText]]:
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
            yield number, MarkedText(shown, covering[0][-1] if covering else None, ending.get(end, ()), is_code)
