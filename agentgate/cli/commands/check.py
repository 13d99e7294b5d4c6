"""`agentgate check`: one pass over each document."""

from argparse import Namespace
from datetime import UTC, datetime
from pathlib import Path

from agentgate import InputError
from agentgate.cli.build_gate import gate_from
from agentgate.cli.output import exit_code, output_to_stderr, print_reports
from agentgate.cli.sources import STANDARD_INPUT, documents_in, draft_named
from agentgate.codeindex.lockfiles import is_package_file
from agentgate.codeindex.saved import saved_indexes
from agentgate.core.report import unread


def main(options: Namespace) -> int:
    gate = gate_from(options)
    names = list(dict.fromkeys(each for name in options.documents for each in documents_in(name)))
    # A folder's documents take in its requirements.txt, which is still the truth about versions.
    peers = [name for name in names if name != STANDARD_INPUT and not is_package_file(Path(name).absolute().as_posix())]
    reports, now = [], datetime.now(UTC).isoformat(timespec="seconds")
    with output_to_stderr(), saved_indexes(() if options.no_cache else gate.sources):
        for name in names:
            try:
                reports.append(gate.check_sync(draft_named(name), peers=peers))
            except InputError as error:  # the other documents still deserve their reports
                reports.append(unread(name, str(error) if name in str(error) else f"{name}: {error}", now))
    print_reports(reports, options)
    return max(map(exit_code, reports))
