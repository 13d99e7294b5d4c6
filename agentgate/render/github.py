"""Workflow commands, which GitHub Actions shows on the lines of a pull request."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

from agentgate.core.report import Report
from agentgate.render import entries as told
from agentgate.render.annotations import Annotation, annotations, closing
from agentgate.render.text import inert_log, printable

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def write(reports: Sequence[Report]) -> str:
    return "".join(f"{line}\n" for report in reports for line in _lines(report))


def _lines(report: Report) -> Iterator[str]:
    for each in annotations(report):
        yield _command(report, each)
    for note in told.notes(report):
        yield _command(report, Annotation("note", "note", "Note", printable(note)))
    yield inert_log(f"agentgate: {closing(report)}")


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
    where = told.position(report, annotation.entry) if annotation.entry and annotation.span else told.name_of(report)
    message = inert_log(f"{printable(where)}: {annotation.message}")
    return f"::{_COMMANDS[annotation.level]} {inert_log(listed)}::{message.translate(_IN_MESSAGE)}"
