"""`agentgate check`: one pass over each document."""

import argparse

from agentgate.cli.assembly import gate_from
from agentgate.cli.documents import draft_named, expanded
from agentgate.cli.options import Commands, add_format_options, add_gate_options, add_store_options
from agentgate.cli.output import Exit, complain, exit_code, print_reports
from agentgate.core.errors import InputError


def register(commands: Commands) -> None:
    parser = commands.add_parser("check", help="check documents against sources, once")
    parser.add_argument("documents", nargs="+", metavar="DOC", help="a file, a folder, or - for standard input")
    add_gate_options(parser)
    add_format_options(parser)
    add_store_options(parser, optional=True)
    parser.set_defaults(handler=_check)


def _check(options: argparse.Namespace) -> int:
    gate = gate_from(options)
    reports, codes = [], []
    for name in list(expanded(options.documents)):
        try:
            reports.append(gate.check_sync(draft_named(name)))
        except InputError as error:  # the other documents still deserve their reports
            complain(str(error) if name in str(error) else f"{name}: {error}")
            codes.append(Exit.USAGE)
    if reports:
        print_reports(reports, options)
    return max([*codes, *map(exit_code, reports)])
