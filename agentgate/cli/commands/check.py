"""`agentgate check`: one pass over each document."""

import argparse
from datetime import UTC, datetime
from pathlib import Path

from agentgate import InputError
from agentgate.cli.build_gate import gate_from
from agentgate.cli.documents import STANDARD_INPUT, draft_named, expanded
from agentgate.cli.options import Commands, add_format_options, add_gate_options, add_store_options
from agentgate.cli.output import exit_code, print_reports
from agentgate.codeindex.lockfiles import is_package_file
from agentgate.codeindex.saved import saved_indexes
from agentgate.core.report import unread


def register(commands: Commands) -> None:
    parser = commands.add_parser("check", help="check documents against sources, once")
    parser.add_argument("documents", nargs="+", metavar="DOC", help="a file, a folder, or - for standard input")
    add_gate_options(parser)
    add_format_options(parser)
    add_store_options(parser, optional=True, default="nowhere")
    parser.add_argument("--no-cache", action="store_true", help="neither read nor write the index on disk")
    parser.set_defaults(handler=_check, only_checks=True)


def _check(options: argparse.Namespace) -> int:
    gate = gate_from(options)
    names = list(expanded(options.documents))
    # A folder's documents take in its requirements.txt, which is still the truth about versions.
    peers = [name for name in names if name != STANDARD_INPUT and not is_package_file(Path(name).absolute().as_posix())]
    reports, now = [], datetime.now(UTC).isoformat(timespec="seconds")
    with saved_indexes(() if options.no_cache else gate.sources):
        for name in names:
            try:
                reports.append(gate.check_sync(draft_named(name), peers=peers))
            except InputError as error:  # the other documents still deserve their reports
                reports.append(unread(name, str(error) if name in str(error) else f"{name}: {error}", now))
    print_reports(reports, options)
    return max(map(exit_code, reports))
