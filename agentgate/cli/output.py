"""What a command prints, and the code with which it exits."""

import argparse
import contextlib
import os
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import TextIO

from agentgate import Report, Result, Store, UsageError
from agentgate.cli.output_file import OutputFile
from agentgate.render import printable, render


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
    print(f"agentgate: {printable(message)}", file=sys.stderr)


@contextlib.contextmanager
def output_to_stderr() -> Iterator[None]:
    """Standard output is the protocol's, and the module of a --gate may print, or start a program that does."""
    wire = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(wire, 1)
        os.close(wire)


def print_reports(reports: Sequence[Report], options: argparse.Namespace, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    width = shutil.get_terminal_size((120, 24)).columns
    color = stream.isatty() and not os.environ.get("NO_COLOR")
    verbose = getattr(options, "verbose", False)
    stream.write(render(reports, options.format, width=width, color=color, verbose=verbose))
    stream.flush()
    if stream is sys.stdout and not stream.isatty():  # nobody may be reading the report
        for message in dict.fromkeys(report.error.message for report in reports if report.error):
            complain(message)


def finish(result: Result, options: argparse.Namespace, output: OutputFile | None) -> Exit:
    """Hand over the document if it was emitted, print the report, and say how to go on."""
    is_emitted, unwritten = result.status == "emitted", None
    if is_emitted and output:
        try:
            output.write(result)
        except UsageError as refusal:  # the document may be stored nowhere, so it comes out as with no --output
            output, unwritten = None, refusal
    # With no file to go to, the document has standard output to itself, so that it can be piped.
    is_piped = is_emitted and output is None and options.format == "table"
    print_reports([result.report], options, sys.stderr if is_piped else None)
    if is_piped:
        sys.stdout.write(printable(result.text, keep_lines=True) if sys.stdout.isatty() else result.text)
    if unwritten:
        raise unwritten
    if not is_emitted and output and output.path.is_file():
        complain(f"Nothing was written. {output.path} is stale: it holds earlier text, not a result of this run.")
    command = {"needs_human": "review", "error": "resume"}.get(result.status)
    if command and not getattr(options, "no_store", False):
        given = {name: getattr(options, name, None) for name in ("store", "output")}
        if given["store"] and (store := Store(given["store"])).path is None:
            given["store"] = store.location  # with no password
        flags = [f"--{name} {shlex.quote(str(at))}" for name, at in given.items() if at]
        print("To go on: agentgate", command, shlex.quote(result.run_id), *flags, file=sys.stderr)
    return exit_code(result.report)
