"""The options that several commands share."""

import argparse
from pathlib import Path
from typing import TypeAlias, get_args

from agentgate.core.records import Stakes, Suspicions
from agentgate.render import FORMATS

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"  # noqa: SLF001


def add_gate_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what is checked, and against what").add_argument
    add(
        "--source",
        dest="sources",
        action="append",
        metavar="PATH",
        help="a folder, a file, a pipe or a database URL; repeatable",
    )
    add("--base", metavar="BRANCH", help="check against the repository and what has changed in it since this")
    add("--junit", action="append", metavar="FILE", help="that change's test results, as JUnit XML; repeatable")
    add("--verifier", metavar="MODEL", help="such as anthropic:ID, openai:ID or google:ID (default: rules only)")
    add("--second-opinion", metavar="MODEL", help="reads again each verdict that rests on the verifier's word")
    add("--stakes", choices=get_args(Stakes), help="which checks run unasked (default: medium)")
    add(
        "--suspicions",
        choices=get_args(Suspicions),
        help="of the rules (default: block; for check with no model, warn)",
    )
    add("--max-unverifiable", type=int, metavar="N", help="block if more than N claims are UNVERIFIABLE")
    add("--web", action="store_true", default=None, help="read the pages that the draft links to")
    add("--allow-host", dest="allow_hosts", action="append", metavar="HOST", help="limit --web to it; repeatable")
    add("--deliverable", metavar="FORMAT", help="the format in which the document goes out, such as docx or pdf")
    add("--config", type=Path, metavar="FILE", help="settings (default: the nearest [tool.agentgate])")
    add("--gate", metavar="MODULE:ATTRIBUTE", help="a gate built in Python")


def add_store_options(
    parser: argparse.ArgumentParser, *, optional: bool = False, default: str = "your data folder"
) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--store", metavar="FILE|URL", help=f"a file or a postgresql:// URL (default: {default})")
    if optional:
        group.add_argument("--no-store", action="store_true", help="keep no record of this run")


def add_format_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, default="table", help="of the report (default: table)")
    parser.add_argument("--verbose", action="store_true", help="list every claim in the table, PASS too")


def add_output_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output", type=Path, metavar="FILE", help="write the document here, if it is emitted")
