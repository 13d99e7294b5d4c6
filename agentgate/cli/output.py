"""What a command prints and writes, and the code with which it exits."""

import argparse
import contextlib
import os
import secrets
import shlex
import shutil
import sys
from collections.abc import Sequence
from enum import IntEnum
from pathlib import Path
from typing import TextIO

from agentgate.core.errors import StepFailed, UsageError
from agentgate.core.report import Report
from agentgate.core.result import Result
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


def check_output(path: Path | None) -> None:
    """Call before a run, so that a path that cannot work costs nothing."""
    if path is None:
        return
    if path.suffix.lower() in (".docx", ".pdf", ".ipynb"):
        raise UsageError(f"The document comes out as text, never as {path.suffix}. Give --output a .md or .txt name.")
    if path.is_dir() or not path.resolve().parent.is_dir():
        raise UsageError(f"Cannot write {path}. Give --output a file name in a folder that exists.")


def finish(result: Result, options: argparse.Namespace) -> Exit:
    """Hand over the document if it was emitted, print the report, and say how to go on."""
    output: Path | None = getattr(options, "output", None)
    # With no file to go to, the document has standard output to itself, so that it can be piped.
    is_piped = result.status == "emitted" and output is None and options.format == "table"
    if result.status == "emitted" and output:
        _write_whole(output, result)
    print_reports([result.report], options, sys.stderr if is_piped else None)
    if is_piped:
        sys.stdout.write(printable(result.text, keep_lines=True) if sys.stdout.isatty() else result.text)
    command = {"needs_human": "review", "error": "resume"}.get(result.status)
    if command and not getattr(options, "no_store", False):
        flags = [
            f"--{name} {shlex.quote(str(at))}" for name in ("store", "output") if (at := getattr(options, name, 0))
        ]
        print("To go on: agentgate", command, shlex.quote(result.run_id), *flags, file=sys.stderr)
    return exit_code(result.report)


def _write_whole(path: Path, result: Result) -> None:
    """The file has the whole document, or else is as it was."""
    target = path.resolve()
    partial = target.with_name(f".agentgate-{secrets.token_hex(4)}.partial")
    try:
        if path.exists() and not path.is_file():  # a pipe or a device, which must not be replaced
            path.write_bytes(result.text.encode())
            return
        with partial.open("xb") as file:
            file.write(result.text.encode())
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        raise StepFailed(
            "output_failed",
            f"Cannot write {path}: {error.strerror}. If the run is stored, "
            f"`agentgate resume {result.run_id} --output FILE` writes it again.",
        ) from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
