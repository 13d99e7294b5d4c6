"""`agentgate mcp`: the gate as a stdio server for a coding assistant."""

import asyncio
import re
import secrets
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from agentgate import Gate, InputError, StepFailed, UsageError
from agentgate.cli.build_gate import gate_from
from agentgate.cli.output import Exit
from agentgate.cli.output_file import check_file_name, write_whole
from agentgate.findings import Ledger
from agentgate.integrations.mcp.server import ServerTools, serve


def main(options: Namespace) -> int:
    if options.session is not None and not re.fullmatch(r"\w[\w.-]{0,63}", options.session):
        raise UsageError("--session takes a name of up to 64 letters, digits, dots and dashes.")
    if options.findings:
        check_file_name(options.findings, "--findings")
    gate = gate_from(options)
    ledger = _ledger(gate, options.findings)
    session = options.session or f"mcp-{secrets.token_hex(6)}"
    asyncio.run(serve(ServerTools(gate, session, ledger, _saver(ledger, options.findings))))
    return Exit.CLEAR


def _ledger(gate: Gate, path: Path | None) -> Ledger:
    """The ledger among a --gate's sources, which can have gating fields; or else a plain one."""
    own = next((each for each in gate.sources if isinstance(each, Ledger)), None)
    if path is None or not path.exists():
        return Ledger() if own is None else own
    if own is not None:
        raise UsageError(f"{path} exists, and the gate has a ledger of its own. Give --findings a new file.")
    try:
        return Ledger.from_json(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Give --findings another file.") from error


def _saver(ledger: Ledger, path: Path | None) -> Callable[[], None]:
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
