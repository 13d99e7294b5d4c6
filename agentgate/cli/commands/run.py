"""`agentgate run`: the whole gate."""

import argparse

from agentgate import UsageError
from agentgate.cli.build_gate import gate_from, source_paths
from agentgate.cli.documents import draft_named
from agentgate.cli.options import Commands, add_format_options, add_gate_options, add_output_option, add_store_options
from agentgate.cli.output import finish
from agentgate.cli.output_file import OutputFile


def register(commands: Commands) -> None:
    parser = commands.add_parser("run", help="draft or correct a document until it may be emitted")
    parser.add_argument("task", nargs="?", default="", metavar="TASK", help="what the drafter is to write")
    parser.add_argument("--draft", metavar="FILE", help="start from this file, or - for standard input")
    parser.add_argument("--drafter", metavar="MODEL", help="(default: the corrector, which has no model)")
    parser.add_argument("--max-rounds", type=int, metavar="N", help="before a person decides (default: 3)")
    add_output_option(parser)
    add_gate_options(parser)
    add_format_options(parser)
    add_store_options(parser, optional=True)
    parser.set_defaults(handler=_run)


def _run(options: argparse.Namespace) -> int:
    gate = gate_from(options)
    if options.draft is None and not (options.task and (options.gate or gate.metadata["settings"].get("drafter"))):
        raise UsageError("Give --draft FILE to correct a document, or a TASK and --drafter MODEL to write one.")
    path, draft = options.output, options.draft
    output = OutputFile(path, sources=source_paths(gate), store=gate.store, draft=draft) if path else None
    return finish(gate.run_sync(options.task, draft=draft_named(draft) if draft else None), options, output)
