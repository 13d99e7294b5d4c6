"""`agentgate resume`: go on with a run that ended in an error, or whose process has gone."""

import argparse

from agentgate import UsageError
from agentgate.cli.options import Commands, add_format_options, add_gate_options, add_output_option, add_store_options
from agentgate.cli.output import finish
from agentgate.cli.stored import add_run_argument, go_on, output_of, store_from
from agentgate.core.review import ONLY_A_CHECK


def register(commands: Commands) -> None:
    parser = commands.add_parser("resume", help="go on with a run after an error or a crash")
    add_run_argument(parser)
    parser.add_argument("--drafter", metavar="MODEL", help="(default: the one with which the run began)")
    add_output_option(parser)
    add_gate_options(parser)
    add_format_options(parser)
    add_store_options(parser)
    parser.set_defaults(handler=_resume)


def _resume(options: argparse.Namespace) -> int:
    store = store_from(options)
    result = store.result(options.run)
    if options.output and result.state.start.check_only:
        raise UsageError(ONLY_A_CHECK)
    output = output_of(store, result, options)
    if result.status in ("error", "running"):
        result = go_on(store, result, options)
    return finish(result, options, output)
