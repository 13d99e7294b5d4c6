"""Parses the command line and turns each outcome into an exit code."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from agentgate import Folder, Gate, Verifier


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="agentgate")
    check = parser.add_subparsers(required=True).add_parser("check")
    check.add_argument("documents", nargs="+", type=Path)
    check.add_argument("--source", action="append", default=[])
    check.add_argument("--format", choices=["json"], default="json")
    options = parser.parse_args(arguments)
    gate = Gate(verifier=Verifier(sources=[Folder(path) for path in options.source]))
    worst = 0
    for document in options.documents:
        report = gate.check_sync(document)
        print(report.model_dump_json())
        worst = max(worst, {"passed": 0, "blocked": 1}.get(report.status, 3))
    return worst
