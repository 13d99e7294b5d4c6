"""`agentgate runs`: what is in the store."""

import json
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import islice

from agentgate.cli.output import Exit, complain, print_reports, print_table
from agentgate.cli.store import store_from
from agentgate.core.errors import StoreError, UsageError
from agentgate.core.report import Status
from agentgate.core.result import Result
from agentgate.render import printable
from agentgate.render.text import inert_json, shortened, some
from agentgate.store import Store

_LISTED = 20


def main(options: Namespace) -> int:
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
    results = _readable(store, unreadable, options.status)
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
            result = store.result(run_id)
        except StoreError as error:  # one damaged run must not hide the others
            unreadable[run_id] = error
        else:
            yield from [result] if status in (None, result.status) else []


def _print_listing(results: Iterator[Result], limit: int, store: Store) -> None:
    rows = [_row(each) for each in islice(results, limit or None)]
    if not rows:
        print(f"No runs to list in {printable(store.location)}.", file=sys.stderr)
        return
    print_table([("Run", "Status", "Started (UTC)", "Rounds", "Blocking", "Document or task"), *rows])
    if next(results, None):
        print(f"These are the newest {len(rows)}. --limit 0 lists all.", file=sys.stderr)


def _row(result: Result) -> tuple[object, ...]:
    state = result.state
    blocking = len(state.current.blocking_claims) + len(state.current.blocking_checks) if state.drafts else 0
    started = state.start.at[:16].replace("T", " ")
    about = state.start.document or shortened(printable(state.start.task), 60)
    return result.run_id, result.status, started, state.rounds, blocking, about


def _print_failures(results: Iterator[Result], format: str) -> None:
    """What failed in any draft of a run counts, and counts once however many rounds it stood."""
    runs, times = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for result in results:
        drafts = result.state.drafts
        claims = {each.id: each for draft in drafts for each in draft.claims if each.failed}
        found = [(each.category, each.judged_by or "rule") for each in claims.values()]
        checks = {(each.name, "check") for draft in drafts for each in draft.checks if each.status == "failed"}
        runs.update({*found, *checks})
        times.update([*found, *checks])
    rows = [(*key, runs[key], times[key]) for key in sorted(runs, key=lambda key: (-runs[key], -times[key], key))]
    if format == "json":
        for row in rows:
            print(inert_json(json.dumps(dict(zip(("name", "kind", "runs", "failures"), row, strict=True)))))
    elif rows:
        print_table([("Failed", "Kind", "In runs", "Times"), *rows])
    else:
        print("Nothing has failed in these runs.", file=sys.stderr)
