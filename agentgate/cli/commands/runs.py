"""`agentgate runs`: what is in the store."""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import timedelta
from itertools import islice
from typing import get_args

from agentgate import Result, Store, StoreError, UsageError
from agentgate.cli.options import Commands, add_store_options
from agentgate.cli.output import Exit, complain, print_reports
from agentgate.cli.stored import add_gate_store_option, store_from
from agentgate.cli.tally import tally
from agentgate.core.report import Status
from agentgate.render import printable
from agentgate.render.text import inert_json, shortened, some

_LISTED = 20


def register(commands: Commands) -> None:
    parser = commands.add_parser("runs", help="list stored runs, newest first")
    parser.add_argument("--status", choices=get_args(Status), help="only these")
    parser.add_argument("--limit", type=int, metavar="N", help=f"0 for all (default: {_LISTED} in the table, else all)")
    parser.add_argument("--failures", action="store_true", help="show which rules and checks fail most")
    wipe = parser.add_mutually_exclusive_group().add_argument
    wipe("--prune", type=int, metavar="DAYS", help="delete the runs that ended at least DAYS ago")
    wipe("--delete", action="append", metavar="RUN", help="delete this run, even if unfinished or damaged; repeatable")
    parser.add_argument("--format", choices=("table", "json"), default="table", help="(default: table)")
    add_store_options(parser)
    add_gate_store_option(parser)
    parser.set_defaults(handler=_runs)


def _runs(options: argparse.Namespace) -> int:
    if (options.limit or 0) < 0:
        raise UsageError(f"--limit takes 0 or more, not {options.limit}.")
    store = store_from(options)
    if options.prune is not None or options.delete:
        if options.status or options.failures or options.limit is not None:
            raise UsageError("--prune and --delete take no --status, --limit or --failures.")
        count = _delete(store, options.delete) if options.delete else _prune(store, options.prune)
        print(f"Deleted {some(count, 'run')}.", file=sys.stderr)
        return Exit.CLEAR
    unreadable: dict[str, StoreError] = {}
    results = (each for each in _readable(store, unreadable, options.status) if options.status in (None, each.status))
    if options.failures:
        _print_failures(islice(results, options.limit or None), options.format)
    elif options.format == "json":
        for result in islice(results, options.limit or None):
            print_reports([result.report], options)
    else:
        _print_listing(results, _LISTED if options.limit is None else options.limit, store)
    for message in dict.fromkeys(map(str, unreadable.values())):
        complain(message)
    return Exit.UNFINISHED if unreadable else Exit.CLEAR


def _delete(store: Store, run_ids: Sequence[str]) -> int:
    if unknown := set(run_ids).difference(store.run_ids()):
        raise UsageError(f"There is no run {min(unknown)} in {store.location}, so nothing was deleted. Check the id.")
    for run_id in set(run_ids):
        store.delete(run_id)
    return len(set(run_ids))


def _prune(store: Store, days: int) -> int:
    if not 0 <= days <= timedelta.max.days:
        raise UsageError("--prune takes a number of days, 0 or more.")
    pruned = store.prune(timedelta(days=days))
    unreadable: dict[str, StoreError] = {}
    list(_readable(store, unreadable))
    for run_id in unreadable:
        complain(f"Run {run_id} cannot be read, so it stays. `agentgate runs --delete {run_id}` removes it.")
    return len(pruned)


def _readable(store: Store, unreadable: dict[str, StoreError], status: Status | None = None) -> Iterator[Result]:
    for run_id in store.run_ids(status=status):
        try:
            yield store.result(run_id)
        except StoreError as error:  # one damaged run must not hide the others
            unreadable[run_id] = error


def _print_listing(results: Iterator[Result], limit: int, store: Store) -> None:
    rows = [_row(each) for each in islice(results, limit or None)]
    if not rows:
        print(f"No runs to list in {printable(store.location)}.", file=sys.stderr)
        return
    _print_table(("Run", "Status", "Started (UTC)", "Rounds", "Blocking", "Document or task"), rows)
    if next(results, None):
        print(f"These are the newest {len(rows)}. --limit 0 lists all.", file=sys.stderr)


def _row(result: Result) -> tuple[object, ...]:
    state = result.state
    blocking = len(state.current.blocking_claims) + len(state.current.blocking_checks) if state.drafts else 0
    started = state.start.at[:16].replace("T", " ")
    about = state.start.document or shortened(printable(state.start.task), 60)
    return result.run_id, result.status, started, state.rounds, blocking, about


def _print_failures(results: Iterator[Result], format: str) -> None:
    counts = tally(each.report for each in results)
    if format == "json":
        sys.stdout.writelines(f"{inert_json(json.dumps(asdict(each)))}\n" for each in counts)
    elif counts:
        rows = [(each.name, each.kind, each.runs, each.failures) for each in counts]
        _print_table(("Failed", "Kind", "In runs", "Times"), rows)
    else:
        print("Nothing has failed in these runs.", file=sys.stderr)


def _print_table(head: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    from rich.cells import cell_len, set_cell_size

    lines = [[printable(str(cell)) for cell in row] for row in (head, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(set_cell_size, line, widths)).rstrip())
