"""One SARIF 2.1.0 log, for code scanning and editors."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import PurePath, PureWindowsPath
from typing import Any
from urllib.parse import quote

from agentgate.core.report import Report
from agentgate.render import entries as told
from agentgate.render.annotations import Annotation, Region, annotations, closing
from agentgate.render.text import inert_json, printable
from agentgate.text.outline import LINE_BREAK

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_DESCRIPTIONS = {
    "claim": "A claim ({}) is not borne out by the sources",
    "check": "The document fails the check {}",
    "run": "The run did not clear the document ({})",
}


def write(reports: Sequence[Report]) -> str:
    results = [result for report in reports for result in _results(report)]
    notifications = [each for report in reports for each in _notifications(report)]
    run = {
        "tool": {"driver": {"name": "agentgate", "rules": [*map(_rule, sorted({r["ruleId"] for r in results}))]}},
        "columnKind": "utf16CodeUnits",
        "invocations": [
            {
                "executionSuccessful": not any(map(told.is_unfinished, reports)),
                "toolExecutionNotifications": notifications,
            }
        ],
        "results": results,
    }
    return inert_json(json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1)) + "\n"


def _rule(rule_id: str) -> dict[str, Any]:
    kind, _, name = rule_id.partition("/")
    text = _plain(_DESCRIPTIONS[kind].format(name) + ".")
    return {"id": rule_id, "shortDescription": text, "fullDescription": text, "help": text}


def _notifications(report: Report) -> list[dict[str, Any]]:
    said = [("note", closing(report)), *(("note", note) for note in told.notes(report))]
    kept = (each for each in annotations(report) if _is_kept(each))
    said += [("note", f"{told.position(report, each.entry)}: {each.message}") for each in kept if each.entry]
    if trouble := told.trouble(report):
        said.append(("error", trouble))
    return [_notification(level, text, told.name_of(report)) for level, text in said]


def _notification(level: str, text: str, document: str) -> dict[str, Any]:
    place = {"physicalLocation": {"artifactLocation": {"uri": _uri(document)}}}
    return {"level": level, "message": _plain(printable(text)), "locations": [place]}


def _is_kept(annotation: Annotation) -> bool:
    """GitHub ignores `suppressions` and opens an alert for every result, so what a person let through is no result."""
    return annotation.entry is not None and annotation.entry.group == "kept"


def _results(report: Report) -> list[dict[str, Any]]:
    lines = LINE_BREAK.split(report.draft.text) if report.draft else []
    return [_result(report, each, lines) for each in annotations(report) if not _is_kept(each)]


def _result(report: Report, annotation: Annotation, lines: Sequence[str]) -> dict[str, Any]:
    # Code scanning wants a line for every result, so one about the whole file takes the first.
    region = _region(annotation.span or Region(1), lines)
    result: dict[str, Any] = {
        "ruleId": annotation.rule,
        "level": annotation.level,
        "message": _plain(annotation.message),
        "locations": [
            {"physicalLocation": {"artifactLocation": {"uri": _uri(told.name_of(report))}, "region": region}}
        ],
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


def _plain(text: str) -> dict[str, str]:
    """In a SARIF message, braces make a placeholder and square brackets a link."""
    text = re.sub(r"(\\+)([\[\]]?)|[\[\]]", _without_link, text)
    return {"text": text.replace("{", "{{").replace("}", "}}")}


def _without_link(found: re.Match[str]) -> str:
    return "".join(f"\\{character}" for character in found[0]) if found[0][-1] in "[]" else found[0]
