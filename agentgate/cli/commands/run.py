"""`agentgate run`: the whole gate."""

from argparse import Namespace

from agentgate import UsageError
from agentgate.cli.build_gate import gate_from, source_paths
from agentgate.cli.output import output_to_stderr
from agentgate.cli.output_file import OutputFile, finish
from agentgate.cli.sources import draft_named


def main(options: Namespace) -> int:
    gate = gate_from(options)
    if not options.draft and not (options.task and (options.gate or gate.metadata["settings"].get("drafter"))):
        raise UsageError("Give --draft FILE to correct a document, or a TASK and --drafter MODEL to write one.")
    output = OutputFile(options, source_paths(gate), gate.store) if options.output else None
    draft = draft_named(options.draft) if options.draft else None
    with output_to_stderr():
        result = gate.run_sync(options.task, draft=draft)
    return finish(result, options, output)
