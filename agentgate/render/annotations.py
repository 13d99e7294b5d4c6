"""The `github` and `sarif` formats. Both give a report as annotations: messages on places in a file."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath, PureWindowsPath
from typing import Any, Literal
from urllib.parse import quote

from agentgate.core.report import Report
from agentgate.render import entries
from agentgate.render.entries import Entry, Group
from agentgate.render.text import RenderOptions, inert_json, inert_log, printable, shortened
from agentgate.text.outline import LINE_BREAK

Level = Literal["error", "warning", "note"]

_LEVELS: dict[Group, Level] = {"blocks": "error", "warning": "warning", "kept": "warning", "unverifiable": "note"}
_LONGEST_QUOTE = 500
_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})
_SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_SARIF_RULES = {
    "claim": "A claim ({}) is not borne out by the sources",
    "check": "The document fails the check {}",
    "run": "The run did not clear the document ({})",
}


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


def _annotations(report: Report) -> list[Annotation]:
    """A run that is not clear always has an error among them, whatever its claims say."""
    has_lines = not (entries.is_extracted(report) or entries.is_revised(report))
    found = [_annotation(report, each, has_lines) for each in entries.of_report(report) if each.group in _LEVELS]
    is_explained = report.status in ("blocked", "needs_human") and any(each.level == "error" for each in found)
    if entries.is_clear(report) or is_explained:
        return found
    message = " ".join(filter(None, (entries.why_unfinished(report), report.summary, report.next_action)))
    return [Annotation("error", f"run/{report.status}", entries.status_label(report), printable(message)), *found]


def _summary_line(report: Report) -> str:
    return printable(f"{entries.name_of(report)}: {entries.status_label(report)}. {report.summary}")


def _annotation(report: Report, entry: Entry, has_lines: bool) -> Annotation:
    span = _span(entry) if has_lines else None
    lines = list(_message(entry))
    if span is None and (entry.line or entry.location):
        lines.append(f"In {entries.position(report, entry)}")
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
    yield from (entries.labelled(label, text) for label, text in entry.remarks)
    yield from (f"{each.locator}: {shortened(each.quote, _LONGEST_QUOTE)}" for each in entry.evidence)


def _span(entry: Entry) -> Region | None:
    if not entry.line:
        return None
    if not (entry.column and entry.quote):
        return Region(entry.line, entry.column)
    *earlier, last = LINE_BREAK.split(entry.quote)
    return Region(entry.line, entry.column, entry.line + len(earlier), len(last) + (1 if earlier else entry.column))


def write_github(reports: Sequence[Report], options: RenderOptions) -> str:
    """Workflow commands, which GitHub Actions shows on the lines of a pull request."""
    lines = []
    for report in reports:
        notes = [Annotation("note", "note", "Note", printable(note)) for note in entries.notes(report)]
        lines += [_command(report, each) for each in (*_annotations(report), *notes)]
        lines.append(inert_log(f"agentgate: {_summary_line(report)}"))
    return "".join(f"{line}\n" for line in lines)


def _command(report: Report, annotation: Annotation) -> str:
    properties: dict[str, object] = {}
    if report.document:
        properties["file"] = printable(PurePath(report.document).as_posix(), keep_lines=True)
        if span := annotation.span:
            properties |= {"line": span.line, "endLine": span.end_line}
            if span.end_line in (None, span.line):  # the runner refuses columns on several lines
                properties |= {"col": span.column, "endColumn": span.end_column}
    properties["title"] = f"agentgate {annotation.title}"
    listed = ",".join(f"{name}={str(value).translate(_IN_PROPERTY)}" for name, value in properties.items() if value)
    # The log shows the message alone, so the message must say where it belongs.
    where = (
        entries.position(report, annotation.entry) if annotation.entry and annotation.span else entries.name_of(report)
    )
    message = inert_log(f"{printable(where)}: {annotation.message}")
    return f"::{_COMMANDS[annotation.level]} {inert_log(listed)}::{message.translate(_IN_MESSAGE)}"


def write_sarif(reports: Sequence[Report], options: RenderOptions) -> str:
    """One SARIF 2.1.0 log, for code scanning and editors."""
    results = [result for report in reports for result in _results(report)]
    notifications = [each for report in reports for each in _notifications(report)]
    run = {
        "tool": {"driver": {"name": "agentgate", "rules": [*map(_rule, sorted({r["ruleId"] for r in results}))]}},
        "columnKind": "utf16CodeUnits",
        "invocations": [
            {
                "executionSuccessful": not any(map(entries.is_unfinished, reports)),
                "toolExecutionNotifications": notifications,
            }
        ],
        "results": results,
    }
    return inert_json(json.dumps({"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1)) + "\n"


def _rule(rule_id: str) -> dict[str, Any]:
    kind, _, name = rule_id.partition("/")
    text = _sarif_text(_SARIF_RULES[kind].format(name) + ".")
    return {"id": rule_id, "shortDescription": text, "fullDescription": text, "help": text}


def _notifications(report: Report) -> list[dict[str, Any]]:
    said = [("note", _summary_line(report)), *(("note", note) for note in entries.notes(report))]
    kept = (each for each in _annotations(report) if _is_kept(each))
    said += [("note", f"{entries.position(report, each.entry)}: {each.message}") for each in kept if each.entry]
    if reason := entries.why_unfinished(report):
        said.append(("error", reason))
    return [
        {"level": level, "message": _sarif_text(printable(text)), "locations": _locations(report)}
        for level, text in said
    ]


def _locations(report: Report, **more: object) -> list[dict[str, Any]]:
    return [{"physicalLocation": {"artifactLocation": {"uri": _uri(entries.name_of(report))}, **more}}]


def _is_kept(annotation: Annotation) -> bool:
    """GitHub ignores `suppressions` and opens an alert for every result, so what a person let through is no result."""
    return annotation.entry is not None and annotation.entry.group == "kept"


def _results(report: Report) -> list[dict[str, Any]]:
    lines = LINE_BREAK.split(report.draft.text) if report.draft else []
    return [_result(report, each, lines) for each in _annotations(report) if not _is_kept(each)]


def _result(report: Report, annotation: Annotation, lines: Sequence[str]) -> dict[str, Any]:
    # Code scanning wants a line for every result, so one about the whole file takes the first.
    region = _region(annotation.span or Region(1), lines)
    result: dict[str, Any] = {
        "ruleId": annotation.rule,
        "level": annotation.level,
        "message": _sarif_text(annotation.message),
        "locations": _locations(report, region=region),
        "properties": {"runId": report.run_id},
    }
    if entry := annotation.entry:
        result["properties"] |= {"id": entry.id, "verdict": entry.verdict}
    return result


def _region(span: Region, lines: Sequence[str]) -> dict[str, int]:
    """Columns are in UTF-16 units, which viewers assume whatever the log declares."""

    def in_units(line: int | None, column: int | None) -> int | None:
        if not line or not column or line > len(lines) or lines[line - 1].isascii():
            return column
        return len(lines[line - 1][: column - 1].encode("utf-16-le", "surrogatepass")) // 2 + 1

    region = {
        "startLine": span.line,
        "startColumn": in_units(span.line, span.column),
        "endLine": span.end_line,
        "endColumn": in_units(span.end_line, span.end_column),
    }
    return {name: value for name, value in region.items() if value}


def _uri(document: str) -> str:
    path = PureWindowsPath(document) if re.match(r"[A-Za-z]:\\", document) else PurePath(document)
    if not path.is_absolute():
        return quote(os.fsencode(path.as_posix()))
    drive = path.drive if path.drive.endswith(":") else ""
    rest = quote(os.fsencode(path.as_posix().removeprefix(drive)))
    return f"file:///{drive}{rest}" if drive else f"file:{rest}" if path.drive else f"file://{rest}"


def _sarif_text(text: str) -> dict[str, str]:
    """In a SARIF message, braces make a placeholder and square brackets a link."""
    text = re.sub(r"(\\+)([\[\]]?)|[\[\]]", _without_link, text)
    return {"text": text.replace("{", "{{").replace("}", "}}")}


def _without_link(found: re.Match[str]) -> str:
    return "".join(f"\\{character}" for character in found[0]) if found[0][-1] in "[]" else found[0]
