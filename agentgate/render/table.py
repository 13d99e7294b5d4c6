"""The report for a terminal: columns where they fit, and one block per claim where they do not.

Laid out here, with only the widths of characters from rich, because a position must never be wrapped or cut: a
terminal can open it only while it is whole.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, zip_longest

from rich.cells import cell_len, chop_cells

from agentgate.core.report import Report
from agentgate.render import entries
from agentgate.render.entries import Entry, Group
from agentgate.render.text import RenderOptions, inert_log, printable, shortened, some

_BOLD, _DIM, _RED, _GREEN, _YELLOW, _CYAN = "1", "2", "1;31", "1;32", "1;33", "36"
_STYLES: dict[Group, str] = {**dict.fromkeys(entries.HEADINGS, _YELLOW), "blocks": _RED, "passed": _GREEN}
_GAP = "  "
_LABEL_WIDTH = len("source")
_LEAST_WIDTH, _LEAST_SOURCE_WIDTH, _MOST_CLAIM_WIDTH = 40, 40, 36
_BRIEF_ENTRIES, _BRIEF_QUOTE, _EVIDENCE_QUOTE = 10, 120, 240


@dataclass(frozen=True, slots=True)
class _Piece:
    text: str
    style: str = ""
    label: str = ""
    locator: str = ""


@dataclass(frozen=True, slots=True)
class _Row:
    verdict: list[_Piece]
    where: _Piece
    claim: list[_Piece]
    source: list[_Piece]


def write_table(reports: Sequence[Report], options: RenderOptions) -> str:
    screen = Screen(options)
    blocks = [block for report in reports for block in screen.blocks(report)]
    if len(reports) > 1:
        tally = Counter(report.status.replace("_", " ") for report in reports)
        total = f"{some(len(reports), 'document')}: {', '.join(f'{n} {status}' for status, n in tally.items())}."
        blocks.append(screen.paragraph(total, _GREEN if all(map(entries.is_clear, reports)) else _RED))
    text = "\n\n".join("\n".join(line.rstrip(" ") for line in block) for block in blocks)
    return inert_log(text) + "\n"


class Screen:
    def __init__(self, options: RenderOptions) -> None:
        self.width, self.color, self.verbose = max(options.width, _LEAST_WIDTH), options.color, options.verbose

    def blocks(self, report: Report) -> Iterator[list[str]]:
        shown = [each for each in entries.of_report(report) if self.verbose or each.group != "passed"]
        style = _GREEN if entries.is_clear(report) else _RED
        cleared = list(_cleared(report))
        if shown or cleared:
            yield [self.paint(printable(entries.name_of(report)), _BOLD)]
        if cleared:
            table = self.columns(cleared) or [line for row in cleared for line in self.stacked(row)]
            yield [self.paint(f"Failed earlier, and since changed or deleted ({len(cleared):,})", _BOLD), *table]
        yield from self.groups(report, shown)
        if notes := entries.notes(report):
            yield [line for note in notes for line in self.paragraph(note, lead="Note: ")]
        closing = self.paragraph(f"{entries.name_of(report)}: {entries.status_label(report)}", style)
        if reason := entries.why_unfinished(report):
            closing += self.paragraph(reason, _RED)
        closing += self.paragraph(report.summary)
        if models := entries.models_line(report):
            closing += self.paragraph(models, _DIM)
        for role, usage in report.usage.items():
            if usage.model_calls:
                closing += self.paragraph(entries.usage_line(usage), _DIM, lead=f"{role.capitalize()}: ")
        if report.run_id and report.status not in ("passed", "blocked"):
            closing += self.paragraph(f"Run {report.run_id}, {some(report.rounds, 'round')}.", _DIM)
        if not entries.is_clear(report):
            closing += self.paragraph(report.next_action, lead="Next: ")
        yield closing

    def groups(self, report: Report, shown: list[Entry]) -> Iterator[list[str]]:
        groups = {group: list(members) for group, members in groupby(shown, lambda each: each.group)}
        rows = {}
        for group, members in groups.items():
            is_brief = not self.verbose and group in ("unverifiable", "unchecked")
            rows[group] = [_row(report, each, is_brief) for each in (members[:_BRIEF_ENTRIES] if is_brief else members)]
        laid_out = {group: self.columns(each) for group, each in rows.items()}
        if not all(laid_out.values()):  # one layout for the whole report
            laid_out = {group: [line for row in each for line in self.stacked(row)] for group, each in rows.items()}
        for group, members in groups.items():
            yield [self.paint(f"{entries.HEADINGS[group]} ({len(members):,})", _STYLES[group]), *laid_out[group]]
            if left := len(members) - len(rows[group]):
                yield self.paragraph(f"… and {left:,} more, which --verbose lists.", _DIM)

    def columns(self, rows: list[_Row]) -> list[str]:
        """Nothing, if the columns would leave too little room for what the source says."""
        verdict, where, claim, says = (_Piece(title, _DIM) for title in entries.COLUMNS)
        rows = [_Row([verdict], where, [claim], [says]), *rows]
        widths = [
            max(cell_len(piece.text) for row in rows for piece in row.verdict),
            max(cell_len(row.where.text) for row in rows),
            min(max(cell_len(piece.text) for row in rows for piece in row.claim), _MOST_CLAIM_WIDTH),
        ]
        widths.append(self.width - sum(widths) - len(_GAP) * len(widths))
        longest_locator = max((cell_len(piece.locator) for row in rows for piece in row.source), default=0)
        if widths[-1] < max(_LEAST_SOURCE_WIDTH, min(longest_locator, self.width // 2)):
            return []
        blocks = []
        for row in rows:
            source = [replace(piece, text=entries.labelled(piece.label, piece.text)) for piece in row.source]
            cells = [
                [line for piece in cell for line in self.lines(piece, width, padded=cell is not source)]
                for cell, width in zip((row.verdict, [row.where], row.claim, source), widths, strict=True)
            ]
            blocks.append(
                [
                    _GAP.join(text or " " * width for text, width in zip(across, widths, strict=True))
                    for across in zip_longest(*cells)
                ]
            )
        between = [""] if any(len(block) > 1 for block in blocks) else []
        body = [line for block in blocks[1:] for line in (*between, *block)][len(between) :]
        return [*blocks[0], self.paint("─" * self.width, _DIM), *body]

    def stacked(self, row: _Row) -> Iterator[str]:
        verdict, *names = row.verdict
        yield ""
        yield _GAP.join(self.paint(piece.text, piece.style) for piece in (verdict, row.where, *names))
        room = self.width - _LABEL_WIDTH - 2 * len(_GAP)
        for piece in (*row.claim, *row.source):
            for number, line in enumerate(self.lines(piece, room)):
                label = self.paint(("" if number else piece.label).ljust(_LABEL_WIDTH), _DIM)
                yield f"{_GAP}{label}{_GAP}{line}"

    def lines(self, piece: _Piece, width: int, *, padded: bool = False) -> list[str]:
        lines = [
            self.paint(line, piece.style) + " " * (padded and width - cell_len(line))
            for line in _wrapped(piece.text, width)
        ]
        if not piece.locator:
            return lines
        locator = self.paint(piece.locator, _CYAN)
        if len(lines) == 1 and cell_len(piece.locator + _GAP + piece.text) <= width:
            return [locator + _GAP + lines[0]]
        return [locator, *(_GAP + self.paint(line, piece.style) for line in _wrapped(piece.text, width - len(_GAP)))]

    def paragraph(self, text: str, style: str = "", lead: str = "") -> list[str]:
        lines = _wrapped(printable(text), self.width - len(lead))
        return [self.paint((" " * len(lead) if n else lead) + line, style) for n, line in enumerate(lines)]

    def hanging(self, lead: str, text: str, style: str) -> Iterator[str]:
        """Like `paragraph`, but only the lead has the style."""
        for number, line in enumerate(_wrapped(printable(text), max(self.width - len(lead), 1)) or [""]):
            yield ((" " * len(lead) if number else self.paint(lead, style)) + line).rstrip()

    def paint(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.color and style and text.strip() else text


def _row(report: Report, entry: Entry, is_brief: bool) -> _Row:
    verdict = [_Piece(entry.verdict, _STYLES[entry.group])]
    if entry.grade:
        verdict.append(_Piece(entry.grade, _DIM))
    if report.status == "needs_human" and entry.group == "blocks" and entry.is_claim:
        verdict.append(_Piece(f"id {printable(entry.id)}", _BOLD))
    quote = printable(entry.quote)
    claim = [] if entry.is_claim else [_Piece(printable(entry.rule), _BOLD, "check")]
    if quote:
        claim.append(_Piece(shortened(quote, _BRIEF_QUOTE) if is_brief else quote, _BOLD, "claim"))
    source = [_Piece(printable(entry.actual), _GREEN, "source")] if entry.actual else []
    source += [_Piece(printable(text), "", label) for label, text in entry.remarks if label == "why" or not is_brief]
    for each in () if is_brief else entry.evidence:
        source.append(_Piece(shortened(printable(each.quote), _EVIDENCE_QUOTE), _DIM, "see", printable(each.locator)))
    return _Row(verdict, _Piece(printable(entries.position(report, entry)), _CYAN), claim, source)


def _cleared(report: Report) -> Iterator[_Row]:
    """What the revisions put right. A person who signs the document will want to know."""
    seen = {claim.id for claim in report.claims}
    for old in report.history:
        for claim in old.blocking:
            if claim.id not in seen:
                seen.add(claim.id)
                says = printable(claim.actual or claim.why or "")
                locator = printable(claim.evidence[0].locator) if claim.evidence else ""
                yield _Row(
                    [_Piece(claim.verdict, _DIM)],
                    _Piece(f"round {old.round}, {printable(claim.path or f'line {claim.line}')}", _DIM),
                    [_Piece(shortened(printable(claim.quote), _BRIEF_QUOTE), _BOLD, "claim")],
                    [_Piece(shortened(says, _BRIEF_QUOTE), _GREEN, "", locator)] if says else [],
                )


def _wrapped(text: str, width: int) -> list[str]:
    """Breaks between words, and inside one only if it is wider than a line, as Chinese and Japanese sentences are."""
    lines: list[str] = []
    used = width
    for word in text.split(" ") if text else ():
        size = cell_len(word)
        if used + 1 + size <= width:
            lines[-1] += f" {word}"
            used += 1 + size
        else:
            lines += chop_cells(word, width) if size > width else [word]
            used = cell_len(lines[-1])
    return lines
