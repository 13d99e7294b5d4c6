"""Parses the command line, and turns each error into one line and an exit code."""

import argparse
import atexit
import gc
import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Sequence

from agentgate import AgentgateError, GateBlocked, UsageError
from agentgate.cli import commands
from agentgate.cli.output import Exit, complain

_EXIT_CODES = "Exit 0: nothing blocks. 1: blocked. 2: wrong usage or unreadable input. 3: could not finish checking."
_INTERRUPTED = 130


class _PrintVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"agentgate {version('agentgate-verify')}")
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="agentgate", description="Check a draft's facts against real sources.", epilog=_EXIT_CODES
    )
    parser.add_argument("--version", action=_PrintVersion, nargs=0, help="show the version and exit")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}").register(subparsers)
    for subparser in subparsers.choices.values():
        subparser.allow_abbrev = False  # an abbreviation that works today would break with the next new flag
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:  # the process is ours
        # Parsing makes millions of objects and no garbage, and looking for some took a fifth of a check's time.
        gc.set_threshold(1_000_000, 50, 50)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="")
    parser = build_parser()
    options, unknown = parser.parse_known_args(arguments)
    if unknown:
        getattr(options, "refuse", parser.error)(f"unrecognized arguments: {' '.join(unknown)}")
    try:
        code = int(options.handler(options))
        sys.stdout.flush()
    except AgentgateError as error:
        complain(str(error))
        if isinstance(error, GateBlocked):
            return Exit.BLOCKED
        return Exit.USAGE if isinstance(error, UsageError) else Exit.UNFINISHED
    except KeyboardInterrupt:
        complain("Interrupted. `agentgate runs` lists what can be resumed.")
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again as it exits
        return Exit.UNFINISHED
    except Exception:  # Python's own exit code for a crash is 1, which here would mean "blocked"
        sys.excepthook(*sys.exc_info())
        return Exit.UNFINISHED
    return code
