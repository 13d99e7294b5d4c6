"""`agentgate mcp`: the gate as a stdio server for a coding assistant."""

import argparse
import asyncio
import contextlib
import os
import re
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from agentgate.agents.intake import new_run_id
from agentgate.cli.assembly import gate_from
from agentgate.cli.options import Commands, add_gate_options, add_store_options
from agentgate.cli.output import Exit, check_output
from agentgate.core.errors import InputError, StepFailed, UsageError
from agentgate.gate import Gate

if TYPE_CHECKING:
    from agentgate.findings import Ledger


def register(commands: Commands) -> None:
    parser = commands.add_parser("mcp", help="serve an assistant that checks its own drafts, over standard input")
    parser.add_argument("--session", metavar="NAME", help="keep FAIL memory across restarts, under this name")
    parser.add_argument("--findings", type=Path, metavar="FILE", help="keep the findings in this JSON file")
    parser.add_argument("--max-rounds", type=int, metavar="N", help="attempts before a person decides (default: 3)")
    add_gate_options(parser)
    add_store_options(parser)
    parser.set_defaults(handler=_serve)


def _serve(options: argparse.Namespace) -> int:
    from agentgate.integrations.mcp.server import Desk, serve

    if options.session is not None and not re.fullmatch(r"\w[\w.-]{0,63}", options.session):
        raise UsageError("--session takes a name of up to 64 letters, digits, dots and dashes.")
    check_output(options.findings)
    with _output_to_stderr():
        gate = gate_from(options)
    _check_hosts(gate._setup["settings"])
    ledger = _ledger(gate, options.findings)
    session = options.session or f"mcp-{new_run_id()}"
    asyncio.run(serve(Desk(gate, session, ledger, partial(_save, ledger, options.findings))))
    return Exit.CLEAR


def _check_hosts(settings: dict[str, object]) -> None:
    if settings.get("web") and not settings.get("allow_hosts"):
        raise UsageError("With --web, the assistant would choose which hosts are contacted. Add --allow-host HOST.")


@contextlib.contextmanager
def _output_to_stderr() -> Iterator[None]:
    """Standard output is the protocol's, and the module of a --gate may print, or start a program that does."""
    wire = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(wire, 1)
        os.close(wire)


def _ledger(gate: Gate, path: Path | None) -> "Ledger":
    """The ledger among a --gate's sources, which can have gating fields; or else a plain one."""
    from agentgate.findings import Ledger

    own = next((each for each in gate._crew.examiner.sources if isinstance(each, Ledger)), None)
    if path is None or not path.exists():
        return Ledger() if own is None else own
    if own is not None:
        raise UsageError(f"{path} exists, and the gate has a ledger of its own. Give --findings a new file.")
    try:
        return Ledger.from_json(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Give --findings another file.") from error


def _save(ledger: "Ledger", path: Path | None) -> None:
    if path is None:
        return
    target = path.resolve()
    unfinished = target.with_name(f".{target.name}.partial")
    try:
        unfinished.write_text(ledger.to_json(), encoding="utf-8")
        unfinished.replace(target)
    except OSError as error:
        raise StepFailed("output_failed", f"The finding is kept only in memory. {path}: {error.strerror}.") from error
