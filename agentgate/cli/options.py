"""The commands and their flags. A command's own module is imported only when it runs, which keeps start-up short."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn, get_args

from agentgate.cli.output import Exit
from agentgate.core.records import Stakes, Suspicions
from agentgate.core.report import Status
from agentgate.render import FORMATS

_EXIT_CODES = "Exit 0: nothing blocks. 1: blocked. 2: wrong usage or unreadable input. 3: could not finish checking."
_CORRECTOR = "(default: the corrector, which has no model)"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        message = re.sub(r"://[^\s']+", "://...", message)  # a misplaced URL may hold a password
        if self.get_default("is_hook"):  # assistants take argparse's own exit code, 2, for a block
            self.exit(Exit.BLOCKED, f"agentgate hook: {message}. Nothing was checked.\n")
        super().error(message)


class _PrintVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"agentgate {version('agentgate-verify')}")
        parser.exit()


def _text(value: str) -> str:
    """An unset variable gives an empty value, which must not pass for a flag that was left out."""
    if not value.strip():
        raise argparse.ArgumentTypeError("it is empty. Give a value, and check any variable that stands for it")
    return value


def build_parser() -> _Parser:
    parser = _Parser(prog="agentgate", description="Check a draft's facts against real sources.", epilog=_EXIT_CODES)
    parser.add_argument("--version", action=_PrintVersion, nargs=0, help="show the version and exit")
    # Shared code reads these whatever the command.
    parser.set_defaults(documents=(), draft=None, output=None, findings=None, no_store=False, verbose=False)
    commands = parser.add_subparsers(required=True, metavar="COMMAND", dest="command")

    def add(name: str, summary: str, *flags: Callable[[_Parser], None]) -> None:
        # An abbreviation that works today would break with the next new flag.
        command = commands.add_parser(name, help=summary, allow_abbrev=False)
        command.register("type", None, _text)
        command.set_defaults(handler=f"agentgate.cli.commands.{name}:main", refuse=command.error)
        for each in flags:
            each(command)

    add("check", "check documents against sources, once", _check, _gate, _format)
    add("run", "draft or correct a document until it may be emitted", _run, _output, _gate, _format)
    add("runs", "list stored runs, newest first", _runs, _store, _store_of_gate)
    add("report", "show a stored run's report", _run_id, _format, _store, _store_of_gate)
    stored = (_output, _gate, _format, _store)
    add("review", "decide on what blocks a run: step by step on a terminal, or by flags", _run_id, _review, *stored)
    add("resume", "go on with a run after an error or a crash", _run_id, _resume, *stored)
    add("eval", "compare verifier models on a golden set", _eval, _config)
    add("hook", "check a coding assistant's last message, as its stop hook", _hook, _gate, _store)
    add("mcp", "serve an assistant that checks its own drafts, over standard input", _mcp, _gate, _store)
    add("worker", "serve a gate's runs from a Temporal task queue", _worker, _gate, _store)
    return parser


def _check(parser: _Parser) -> None:
    parser.add_argument("documents", nargs="+", metavar="DOC", help="a file, a folder, or - for standard input")
    parser.add_argument("--no-cache", action="store_true", help="neither read nor write the index on disk")
    _store(parser, optional=True, default="nowhere")


def _run(parser: _Parser) -> None:
    parser.add_argument("task", nargs="?", default="", type=str, metavar="TASK", help="what the drafter is to write")
    parser.add_argument("--draft", metavar="FILE", help="start from this file, or - for standard input")
    parser.add_argument("--drafter", metavar="MODEL", help=_CORRECTOR)
    parser.add_argument("--max-rounds", type=int, metavar="N", help="before a person decides (default: 3)")
    _store(parser, optional=True)


def _runs(parser: _Parser) -> None:
    parser.add_argument("--status", choices=get_args(Status), help="only these")
    parser.add_argument("--limit", type=int, metavar="N", help="0 for all (default: 20 in the table, else all)")
    parser.add_argument("--failures", action="store_true", help="show which rules and checks fail most")
    wipe = parser.add_mutually_exclusive_group().add_argument
    wipe("--prune", type=int, metavar="DAYS", help="delete the runs that ended at least DAYS ago")
    wipe("--delete", action="append", metavar="RUN", help="delete this run, even if unfinished or damaged; repeatable")
    parser.add_argument("--format", choices=("table", "json"), default="table", help="(default: table)")


def _review(parser: _Parser) -> None:
    add = parser.add_argument_group("decisions; those that take an ID or a TOOL are repeatable").add_argument
    add("--by", type=str, metavar="NAME", help="who decides")
    add("--delete", action="append", default=[], metavar="ID", help="remove the sentence that holds the claim")
    add("--replace", type=str, action="append", default=[], nargs=2, metavar=("ID", "TEXT"), help="replace its quote")
    add("--keep", action="append", default=[], metavar="ID", help="let a failed claim or check ship, with --reason")
    add("--reason", type=str, action="append", default=[], metavar="TEXT", help="one for all that is kept, or for each")
    add("--sign-off", action="store_true", help="approve this exact draft; if it has changed, add --draft-hash")
    add("--reject", action="store_true", help="end the run with nothing emitted")
    add("--delivered", action="append", default=[], metavar="TOOL", help="an emit tool in doubt did run")
    add("--deliver-again", action="append", default=[], metavar="TOOL", help="an emit tool in doubt may run again")
    add("--draft", metavar="FILE", help="go on from this new draft, or - for standard input")
    add("--draft-hash", metavar="HASH", help="refuse unless this is still the draft (`draft.id` in the report)")


def _resume(parser: _Parser) -> None:
    parser.add_argument("--drafter", metavar="MODEL", help="(default: the one with which the run began)")


def _eval(parser: _Parser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help='JSON Lines, each with "source", "claim" and "supported"')
    add("--verifier", dest="verifiers", action="append", metavar="MODEL", help="a model to score; repeatable")
    add("--limit", type=int, metavar="N", help="use only N rows, spread evenly over the file")
    add("--concurrency", type=int, default=4, metavar="N", help="rows under way at once (default: 4)")
    add("--format", choices=("table", "json"), default="table", help="json gives one line a model, with every row")


def _hook(parser: _Parser) -> None:
    parser.add_argument("--max-rounds", type=int, metavar="N", help="attempts before the person is told (default: 3)")
    parser.set_defaults(is_hook=True)


def _mcp(parser: _Parser) -> None:
    parser.add_argument("--session", metavar="NAME", help="keep FAIL memory across restarts, under this name")
    parser.add_argument("--findings", type=Path, metavar="FILE", help="keep the findings in this JSON file")
    parser.add_argument("--max-rounds", type=int, metavar="N", help="attempts before a person decides (default: 3)")


def _worker(parser: _Parser) -> None:
    add = parser.add_argument_group("Temporal").add_argument
    add("--address", metavar="HOST:PORT", help="(default: $TEMPORAL_ADDRESS, or localhost:7233)")
    add("--namespace", metavar="NAME", help="(default: $TEMPORAL_NAMESPACE, or default)")
    add("--task-queue", default="agentgate", metavar="NAME", help="one for each gate (default: agentgate)")
    add("--concurrency", type=int, default=16, metavar="N", help="steps under way at once (default: 16)")
    parser.add_argument("--drafter", metavar="MODEL", help=_CORRECTOR)


def _gate(parser: _Parser) -> None:
    add = parser.add_argument_group("what is checked, and against what").add_argument
    add("--source", dest="sources", action="append", metavar="PATH", help="folder, file, pipe or database; repeatable")
    add("--base", metavar="BRANCH", help="check against the repository and what has changed in it since this")
    add("--junit", action="append", metavar="PATH", help="that change's JUnit XML, or a folder of it; repeatable")
    add("--verifier", metavar="MODEL", help="such as anthropic:ID, openai:ID or google:ID (default: rules only)")
    add("--second-opinion", metavar="MODEL", help="reads again each verdict that rests on the verifier's word")
    add("--stakes", choices=get_args(Stakes), help="which checks run unasked (default: medium)")
    add("--suspicions", choices=get_args(Suspicions), help="(default: block; for check with no model, warn)")
    add("--max-unverifiable", type=int, metavar="N", help="block if more than N claims are UNVERIFIABLE")
    add("--web", action="store_true", default=None, help="read the pages that the draft links to")
    add("--allow-host", dest="allow_hosts", action="append", metavar="HOST", help="limit --web to it; repeatable")
    add("--deliverable", metavar="FORMAT", help="the format in which the document goes out, such as docx or pdf")
    add("--gate", metavar="MODULE:ATTRIBUTE", help="a gate built in Python")
    _config(parser)


def _config(parser: _Parser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="settings (default: the nearest [tool.agentgate])")


def _store(parser: _Parser, *, optional: bool = False, default: str = "your data folder") -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--store", metavar="FILE|URL", help=f"a file or a postgresql:// URL (default: {default})")
    if optional:
        group.add_argument("--no-store", action="store_true", help="keep no record of this run")


def _store_of_gate(parser: _Parser) -> None:
    parser.add_argument("--gate", metavar="MODULE:ATTRIBUTE", help="use the store of this gate built in Python")


def _run_id(parser: _Parser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run's id, as `agentgate runs` lists it")


def _format(parser: _Parser) -> None:
    parser.add_argument("--format", choices=FORMATS, default="table", help="of the report (default: table)")
    parser.add_argument("--verbose", action="store_true", help="list every claim in the table, PASS too")


def _output(parser: _Parser) -> None:
    def file(name: str) -> Path | None:
        return None if name == "-" else Path(name)

    parser.add_argument("--output", type=file, metavar="FILE", help="write the document here, if it is emitted")
