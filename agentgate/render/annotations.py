"""A report as messages on places in a file, which is what GitHub's annotations and SARIF both are."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from agentgate.core.report import Report
from agentgate.render import entries as told
from agentgate.render.entries import Entry, Group
from agentgate.render.text import printable, shortened
from agentgate.text.outline import LINE_BREAK

Level = Literal["error", "warning", "note"]

_LEVELS: dict[Group, Level] = {"blocks": "error", "warning": "warning", "kept": "warning", "unverifiable": "note"}
_LONGEST_QUOTE = 500


@dataclass(frozen=True, slots=True)
class Region:
    """Characters, counted from 1. `end_column` is the first one after the span."""

    line: int
    column: int | None = None
    end_line: int | None = None
    end_column: int | None = None


@dataclass(frozen=True, slots=True)
class Annotation:
    level: Level
    rule: str
    title: str
    message: str
    span: Region | None = None
    entry: Entry | None = None


def annotations(report: Report) -> list[Annotation]:
    """A run that is not clear always has an error among them, whatever its claims say."""
    has_lines = not (told.is_extracted(report) or told.is_revised(report))
    found = [_annotation(report, each, has_lines) for each in told.entries(report) if each.group in _LEVELS]
    is_explained = report.status in ("blocked", "needs_human") and any(each.level == "error" for each in found)
    if told.is_clear(report) or is_explained:
        return found
    message = " ".join(filter(None, (told.trouble(report), report.summary, report.next_action)))
    return [Annotation("error", f"run/{report.status}", told.standing(report), printable(message)), *found]


def closing(report: Report) -> str:
    return printable(f"{told.name_of(report)}: {told.standing(report)}. {report.summary}")


def _annotation(report: Report, entry: Entry, has_lines: bool) -> Annotation:
    span = _span(entry) if has_lines else None
    lines = list(_message(entry))
    if span is None and (entry.line or entry.location):
        lines.append(f"In {told.position(report, entry)}")
    if report.status == "needs_human" and entry.group == "blocks":
        lines.append(f"To decide: run {report.run_id}, id {entry.id}")
    rule = f"{'claim' if entry.is_claim else 'check'}/{printable(entry.rule)}"
    message = "\n".join(map(printable, lines))
    return Annotation(_LEVELS[entry.group], rule, printable(entry.title), message, span, entry)


def _message(entry: Entry) -> Iterator[str]:
    subject = [] if entry.is_claim else [f"check {entry.rule}"]
    subject += [f'"{shortened(entry.quote, _LONGEST_QUOTE)}"'] if entry.quote else []
    says = f' The source says "{entry.actual}".' if entry.actual else ""
    yield f"{entry.verdict}: {', '.join(subject)}.{says}"
    yield from (told.labelled(label, text) for label, text in entry.remarks)
    yield from (f"{each.locator}: {shortened(each.quote, _LONGEST_QUOTE)}" for each in entry.evidence)


def _span(entry: Entry) -> Region | None:
    if not entry.line:
        return None
    if not (entry.column and entry.quote):
        return Region(entry.line, entry.column)
    *earlier, last = LINE_BREAK.split(entry.quote)
    return Region(entry.line, entry.column, entry.line + len(earlier), len(last) + (1 if earlier else entry.column))
