"""`agentgate report`: a stored run's report."""

import argparse

from agentgate.cli.options import Commands, add_format_options, add_store_options
from agentgate.cli.output import exit_code, print_reports
from agentgate.cli.stored import add_gate_store_option, add_run_argument, store_from


def register(commands: Commands) -> None:
    parser = commands.add_parser("report", help="show a stored run's report")
    add_run_argument(parser)
    add_format_options(parser)
    add_store_options(parser)
    add_gate_store_option(parser)
    parser.set_defaults(handler=_report)


def _report(options: argparse.Namespace) -> int:
    report = store_from(options).report(options.run)
    print_reports([report], options)
    return exit_code(report)
