"""`agentgate report`: a stored run's report."""

from argparse import Namespace

from agentgate.cli.output import exit_code, print_reports
from agentgate.cli.store import store_from


def main(options: Namespace) -> int:
    report = store_from(options).report(options.run)
    print_reports([report], options)
    return exit_code(report)
