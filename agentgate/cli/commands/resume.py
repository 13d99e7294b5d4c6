"""`agentgate resume`: go on with a run that ended in an error, or whose process has gone."""

from argparse import Namespace

from agentgate import UsageError
from agentgate.cli.output_file import finish
from agentgate.cli.stored import StoredRun
from agentgate.core.review import ONLY_A_CHECK


def main(options: Namespace) -> int:
    run = StoredRun(options)
    if options.output and run.result.state.start.check_only:
        raise UsageError(ONLY_A_CHECK)
    output = run.output()
    if run.result.status in ("error", "running"):
        run.go_on()
    return finish(run.result, options, output)
