"""Three Temporal workers that share only PostgreSQL and Temporal, while workers are killed and the database restarts.

    python -m scripts.fleet [--runs 300] [--kills 12] [--restarts 4]

It starts both servers on loopback, as the tests do, and fails unless every run ends as it should have.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from agentgate import Decision, Documents, Drafter, Finalizer, Folder, Gate, Store, Verifier, tool
from agentgate.testing import honest_verifier

ROOT = Path(__file__).parents[1]
POLICY = "Returns are free."
CITIES = ("Leeds", "Derby", "Exeter", "Bath", "Hull")
KINDS = ("true", "corrected", "true", "replaced", "corrected", "rejected")
UNDER_WAY = 24


def truth(number, city=None):
    return f"Order {1000 + number} ships from {city or CITIES[number % len(CITIES)]}."


async def write(brief):
    """Only the run's own context says what to write, and only its own document says what is true."""
    await asyncio.sleep(0.1)
    kind, number = brief.context["kind"], brief.context["number"]
    is_true = kind == "true" or (kind == "corrected" and brief.round > 1)
    return f"{truth(number, None if is_true else 'York')} {POLICY}"


@tool(effect="emit")
def send(document: str) -> None:
    time.sleep(0.1)  # so that some kills fall just before a delivery, and some just after
    with open("sent.jsonl", "a") as file:
        file.write(json.dumps(document) + "\n")
    time.sleep(0.1)


def gate(folder=Path()):
    return Gate(
        drafter=Drafter.from_function(write),
        verifier=Verifier(honest_verifier(), sources=[Folder(folder / "policy")]),
        finalizer=Finalizer(tools=[send]),
        max_rounds=2,
    )


class Exercise:
    def __init__(self, folder, database, address, runs):
        self.folder, self.database, self.address, self.runs = folder, database, address, runs
        self.url, self.counts, self.decided, self.workers = database.new_store(), Counter(), {}, []

    def home(self, name):
        policy = self.folder / name / "policy" / "returns.md"
        if not policy.exists():  # written again while a run is drafting, it would be taken for the Drafter's work
            policy.parent.mkdir(parents=True)
            policy.write_text(POLICY)
        return self.folder / name

    def start_worker(self, number):
        home = self.home(f"worker-{number}")
        own = dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "TMPDIR"), str(home))
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("TEMPORAL_")}
        command = [sys.executable, "-m", "agentgate", "worker", "--gate", "scripts.fleet:gate"]
        command += ["--address", self.address, "--task-queue", self.folder.name]
        with open(home / "log", "a") as log:
            variables = inherited | own | {"AGENTGATE_STORE": self.url, "PYTHONPATH": str(ROOT)}
            return subprocess.Popen(command, cwd=home, env=variables, stderr=log)

    def sent(self, by="*"):
        paths = self.folder.glob(f"{by}/sent.jsonl")
        return [json.loads(line) for path in paths for line in path.read_text().splitlines()]

    async def carry_through(self, fleet, number, slots):
        """As an app and its reviewers would."""
        kind, run_id = KINDS[number % len(KINDS)], f"{self.folder.name}-{number}"
        order, decided = Documents({"order.md": truth(number)}, name="order"), self.decided.setdefault(run_id, [])
        async with slots:
            result = await fleet.run(
                "Tell the customer.", context={"kind": kind, "number": number}, sources=[order], run_id=run_id
            )
            while result.status not in ("emitted", "rejected"):
                if result.status == "error":  # a live worker that missed its heartbeats
                    assert result.report.error.code == "cancelled", result.report.error
                    self.counts["resumed"] += 1
                    result = await fleet.resume(result)
                    continue
                if result.state.unknown_deliveries:
                    self.counts["deliveries in doubt"] += 1
                    went_out = any(text.startswith(truth(number)) for text in self.sent())
                    answer = Decision.delivered if went_out else Decision.deliver_again
                    decision = answer("send", by=f"operator-{len(decided)}")
                elif kind == "replaced":
                    claim = next(each for each in result.report.claims if each.blocks)
                    decision = Decision.replace(claim.id, truth(number), by="editor")
                else:
                    decision = Decision.reject(by="editor")
                decided.append(decision.action)
                result = await fleet.resume(result, [decision])
            assert await self.client.get_workflow_handle(f"agentgate-{run_id}").result() == result.status
        self.counts[result.status] += 1

    async def after(self, share):
        while self.counts["emitted"] + self.counts["rejected"] < share * self.runs:  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    async def kill_workers(self, times):
        for turn in range(times):
            await self.after((turn + 0.5) / (times + 1))
            doomed = self.workers[turn % 3]
            if turn % 2 == 0:  # between a delivery and its record, if one comes soon
                before, deadline = self.sent(f"worker-{turn % 3}"), time.monotonic() + 10
                while self.sent(f"worker-{turn % 3}") == before and time.monotonic() < deadline:  # noqa: ASYNC110
                    await asyncio.sleep(0.02)
            assert doomed.poll() is None, "a worker ended by itself"
            doomed.kill()
            doomed.wait()
            self.workers[turn % 3] = self.start_worker(turn % 3)
            self.counts["kills"] += 1

    async def restart_database(self, times):
        for turn in range(times):
            await self.after((turn + 0.7) / (times + 1))
            await asyncio.to_thread(self.database.stop, ("immediate", "fast")[turn % 2])
            await asyncio.sleep(1)
            await asyncio.to_thread(self.database.start)
            self.counts["restarts"] += 1

    async def perform(self, kills, restarts):
        from temporalio.client import Client

        from agentgate.integrations.temporal import TemporalGate

        self.client, slots = await Client.connect(self.address), asyncio.Semaphore(min(UNDER_WAY, self.runs // 2))
        own = gate(self.home("client")).replace(store=self.url)
        fleet = TemporalGate(own, self.client, task_queue=self.folder.name, heartbeat_seconds=5)
        self.workers += map(self.start_worker, range(3))
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self.kill_workers(kills))
                group.create_task(self.restart_database(restarts))
                for number in range(self.runs):
                    group.create_task(self.carry_through(fleet, number, slots))
            assert [worker.poll() for worker in self.workers] == [None] * 3, "a worker ended by itself"
        finally:
            for worker in self.workers:
                worker.kill()
                worker.wait()
        self.audit()
        return self.counts

    def audit(self):
        store, due = Store(self.url), Counter()
        assert sorted(store.run_ids()) == sorted(self.decided), "a run was lost"
        for number in range(self.runs):
            result, kind = store.result(f"{self.folder.name}-{number}"), KINDS[number % len(KINDS)]
            taken = [each.decision.action for each in result.report.decisions]
            assert taken == self.decided[result.run_id], f"{result}: a decision was lost or taken twice"
            assert result.status == ("rejected" if kind == "rejected" else "emitted"), result
            if result.status == "emitted":
                assert result.body == f"{truth(number)} {POLICY}", f"{result}: something false was emitted"
                due[result.text] += 1
            self.counts["decisions"] += len(taken)
        assert Counter(self.sent()) == due, "a delivery was lost, made twice or not verified"
        assert not list(self.folder.rglob("*.db")), "a worker kept runs of its own"


def main():
    from tests.store.postgres import Postgres
    from tests.temporal.server import dev_server, program

    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("runs", 300), ("kills", 12), ("restarts", 4)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options, began = parser.parse_args(), time.monotonic()
    if program() is None:
        sys.exit("Put `temporal` on PATH, or its path in AGENTGATE_TEMPORAL.")
    with Postgres() as database, dev_server() as address, tempfile.TemporaryDirectory() as folder:
        exercise = Exercise(Path(folder), database, address, options.runs)
        counts = asyncio.run(exercise.perform(options.kills, options.restarts))
    print(f"{options.runs} runs in {time.monotonic() - began:.0f} s:", dict(counts))
    print("No run or decision was lost, nothing was delivered twice, and nothing false was emitted.")


if __name__ == "__main__":
    main()
