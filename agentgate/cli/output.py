"""What a command prints, its progress, and the code with which it exits."""

import contextlib
import os
import shutil
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import TextIO

from agentgate.core.progress import Progress
from agentgate.core.report import Report
from agentgate.render import printable, render

_DOING = {"drafter": "drafting", "verifier": "verifying", "critic": "critiquing", "finalizer": "finalizing"}
_ERASE_LINE = "\r\x1b[K"


class Exit(IntEnum):
    CLEAR = 0
    BLOCKED = 1
    USAGE = 2
    UNFINISHED = 3


def exit_code(report: Report) -> Exit:
    if report.status in ("emitted", "passed"):
        return Exit.CLEAR
    if report.status not in ("error", "running"):
        return Exit.BLOCKED
    return Exit.USAGE if report.error and report.error.code in ("usage", "bad_input") else Exit.UNFINISHED


def complain(message: str) -> None:
    from agentgate.text.secrets import mask_secrets

    print(f"agentgate: {printable(mask_secrets(message))}", file=sys.stderr)  # it may repeat a misplaced argument


@contextlib.contextmanager
def output_to_stderr() -> Iterator[None]:
    """Standard output is for a report, a document or a protocol. A --gate may print, or start a program that does."""
    wire = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(wire, 1)
        os.close(wire)


def print_reports(reports: Sequence[Report], options: Namespace, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    width = shutil.get_terminal_size((120, 24)).columns
    color = stream.isatty() and not os.environ.get("NO_COLOR")
    stream.write(render(reports, options.format, width=width, color=color, verbose=options.verbose))
    stream.flush()
    if stream is sys.stdout and not stream.isatty():  # nobody may be reading the report
        for message in dict.fromkeys(report.error.message for report in reports if report.error):
            complain(message)


def print_table(rows: Sequence[Sequence[object]], *, right_aligned: bool = False) -> None:
    """`right_aligned` is for every column but the first."""
    from rich.cells import cell_len

    lines = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = [(cell, " " * (width - cell_len(cell))) for cell, width in zip(line, widths, strict=True)]
        cells = (pad + cell if right_aligned and at else cell + pad for at, (cell, pad) in enumerate(padded))
        print("  ".join(cells).rstrip())


class ProgressLine:
    """One line for each finished round and, on a terminal, a line that says what is going on."""

    def __init__(self) -> None:
        self._calls: Counter[str] = Counter()

    def __call__(self, progress: Progress) -> None:
        erase = _ERASE_LINE if sys.stderr.isatty() else ""
        if progress.stage == "started" and progress.role and erase:
            if progress.activity == "agent":
                self._calls.clear()
            else:
                self._calls[progress.activity] += 1
            calls = "".join(f", {count} {activity} calls" for activity, count in self._calls.items())
            sys.stderr.write(f"{erase}round {progress.round}: {_DOING[progress.role]}{calls}")
        elif progress.stage == "finished" and progress.activity == "round" and not progress.error:
            tally = [f"{count} {verdict}" for verdict, count in progress.counts.items() if verdict != "blocking"]
            sys.stderr.write(f"{erase}round {progress.round}: {', '.join(tally)}\n")
        elif progress.stage == "finished" and progress.activity == "run":
            sys.stderr.write(erase)
        sys.stderr.flush()
