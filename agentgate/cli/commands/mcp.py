"""`agentgate mcp`: the gate as a stdio server for a coding assistant."""

import argparse
import asyncio
import re
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from agentgate import Gate, InputError, StepFailed, UsageError
from agentgate.cli.build_gate import check_hosts, gate_from
from agentgate.cli.options import Commands, add_gate_options, add_store_options
from agentgate.cli.output import Exit, output_to_stderr
from agentgate.cli.output_file import check_file_name, write_whole

if TYPE_CHECKING:
    from agentgate.findings import Ledger


def register(commands: Commands) -> None:
    parser = commands.add_parser("mcp", help="serve an assistant that checks its own drafts, over standard input")
    parser.add_argument("--session", metavar="NAME", help="keep FAIL memory across restarts, under this name")
    parser.add_argument("--findings", type=Path, metavar="FILE", help="keep the findings in this JSON file")
    parser.add_argument("--max-rounds", type=int, metavar="N", help="attempts before a person decides (default: 3)")
    add_gate_options(parser)
    add_store_options(parser)
    parser.set_defaults(handler=_serve, reads_stdin=True)


def _serve(options: argparse.Namespace) -> int:
    from agentgate.integrations.mcp.server import ServerTools, serve

    if options.session is not None and not re.fullmatch(r"\w[\w.-]{0,63}", options.session):
        raise UsageError("--session takes a name of up to 64 letters, digits, dots and dashes.")
    if options.findings:
        check_file_name(options.findings, "--findings")
    with output_to_stderr():
        gate = gate_from(options)
    check_hosts(gate)
    ledger = _ledger(gate, options.findings)
    session = options.session or f"mcp-{secrets.token_hex(6)}"
    asyncio.run(serve(ServerTools(gate, session, ledger, _saver(ledger, options.findings))))
    return Exit.CLEAR


def _ledger(gate: Gate, path: Path | None) -> "Ledger":
    """The ledger among a --gate's sources, which can have gating fields; or else a plain one."""
    from agentgate.findings import Ledger

    own = next((each for each in gate.sources if isinstance(each, Ledger)), None)
    if path is None or not path.exists():
        return Ledger() if own is None else own
    if own is not None:
        raise UsageError(f"{path} exists, and the gate has a ledger of its own. Give --findings a new file.")
    try:
        return Ledger.from_json(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Give --findings another file.") from error


def _saver(ledger: "Ledger", path: Path | None) -> Callable[[], None]:
    if path is None:
        return lambda: None

    def on_disk() -> bytes | None:
        return path.read_bytes() if path.is_file() else None

    saved = on_disk()

    def check_unchanged() -> None:
        if on_disk() not in (saved, None):
            raise unsaved("Another program has written to it. Give each server a --findings file of its own")

    def unsaved(why: str | None) -> StepFailed:
        return StepFailed("output_failed", f"The finding is kept only in memory. {path}: {why}.")

    def save() -> None:
        nonlocal saved
        text = ledger.to_json()
        try:
            write_whole(path, text, before_replacing=check_unchanged, new_mode=0o600)  # it quotes the sources
        except OSError as error:
            raise unsaved(error.strerror) from error
        saved = text.encode()

    return save
