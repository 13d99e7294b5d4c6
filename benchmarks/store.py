"""A listing of 10,000 stored runs, and the event loop while another connection has the store locked."""

import asyncio
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing

from agentgate import Documents, Drafter, Gate, Store, Verifier
from agentgate.testing import honest_verifier

RUNS = 10_000
TRUE, FALSE = "Parcels ship from Leeds.", "Parcels ship from York."


def fill(gate):
    """Half are checks, and half were emitted. Ten wait for a person."""
    store = gate.store
    models = [gate.check_sync(TRUE), gate.run_sync(TRUE), gate.run_sync(FALSE)]
    logs = [store.events(each.run_id) for each in models]
    for number in range(len(models), RUNS):
        start, *rest = logs[2 if number % 1000 == 0 else number % 2]
        store.append(f"run-{number}", 0, start.but(run_id=f"run-{number}"), *rest)


def fastest(function):
    def once():
        began = time.perf_counter()
        function()
        return time.perf_counter() - began

    return min(once() for _ in range(5))


async def longest_pause(gate, target):
    if gate.store.path:
        other, lock = sqlite3.connect(target, isolation_level=None), "BEGIN EXCLUSIVE"
    else:
        import psycopg

        other, lock = psycopg.connect(target), "LOCK agentgate_runs"
    with closing(other):
        other.execute(lock)
        runs, pauses = asyncio.gather(*(gate.run(TRUE) for _ in range(20))), []
        while sum(pauses) < 3:
            began = time.perf_counter()
            await asyncio.sleep(0.001)
            pauses.append(time.perf_counter() - began)
    assert {each.status for each in await runs} == {"emitted"}
    return max(pauses)


def measure(url=None):
    """On SQLite, unless given the URL of an empty PostgreSQL store."""
    with tempfile.TemporaryDirectory() as folder, Store(target := url or f"{folder}/runs.db") as store:
        verifier = Verifier(honest_verifier(), sources=[Documents({"terms.md": TRUE})])
        gate = Gate(drafter=Drafter.from_function(lambda brief: brief.task), verifier=verifier, store=store)
        fill(gate)

        def command(*arguments):
            return lambda: subprocess.run(
                [sys.executable, "-m", "agentgate", *arguments], capture_output=True, check=True
            )

        return {
            f"{RUNS:,} runs, seconds": {
                "runs --status": fastest(command("runs", "--status", "needs_human", "--store", target)),
                "--help alone": fastest(command("--help")),
                "Store.runs(status=)": fastest(lambda: store.runs(status="needs_human")),
            },
            "20 runs at a store locked for 3 s": {"longest pause, seconds": asyncio.run(longest_pause(gate, target))},
        }
