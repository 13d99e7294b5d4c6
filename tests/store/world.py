"""A small gate whose every paid call and delivery leaves a line on disk, so that other processes can count them."""

import json
import os
import re
import sqlite3
import time
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

from agentgate import Documents, Drafter, Finalizer, Gate, Limits, RunConflict, Verifier, tool
from agentgate.core.records import digest
from agentgate.store import Store
from agentgate.testing import FunctionModel, call, claims_in
from tests.store.postgres import schema, sql

FACTS = {
    "Refunds": "Refunds arrive by cheque.",
    "Backups": "Backups live offsite.",
    "Invoices": "Invoices go to finance.",
}
TRUE = "Refunds arrive by cheque. Backups live offsite.\n"
FALSE = "Refunds arrive by cheque. Backups live upstairs.\n"
TWICE_FALSE = "Refunds arrive by pigeon. Backups live upstairs. Invoices go to finance.\n"

_schema = cache(schema)


class World:
    """The task is the first draft. The drafter then puts refunds right, and never learns about backups."""

    def __init__(self, folder, at=lambda moment: None):
        self.folder = Path(folder)
        self.path = self.folder / "runs.db"
        if url := os.environ.get("WORLD_POSTGRES"):
            self.path = _schema(url, f"w{digest(str(folder))[:16]}")
        self.at = at

    def gate(self, **options):
        @tool(effect="emit")
        def send(document: str, idempotency_key: str) -> None:
            self.at("sending")
            self.note("sent", [idempotency_key, document])
            self.at("sent")

        defaults = {
            "drafter": Drafter.from_function(self._draft),
            "verifier": Verifier(
                FunctionModel(self._judge), sources=[Documents({"policy.md": "\n".join(FACTS.values())})]
            ),
            "finalizer": Finalizer(tools=[send]),
            "limits": Limits(batch_size=1, concurrent_batches=1),
            "max_rounds": 2,
            "store": Store(self.path),
        }
        return Gate(**defaults | options)

    def edit(self, query):
        """Change the store's tables, as another program might."""
        if isinstance(self.path, str):
            sql(self.path, re.sub(r"\b(?=(runs|events)\b)", "agentgate_", query))
        else:
            with closing(sqlite3.connect(self.path)) as connection, connection:
                connection.execute(query)

    def wait_until_free(self, run_id):
        """A server takes a moment to see that a process has died."""
        for _ in range(1000):
            with suppress(RunConflict), Store(self.path) as store, store.hold(run_id):
                return
            time.sleep(0.01)
        raise AssertionError(f"{run_id} is still held")

    def note(self, name, value):
        with open(self.folder / f"{name}.jsonl", "a") as file:
            file.write(json.dumps(value) + "\n")

    def noted(self, name):
        path = self.folder / f"{name}.jsonl"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    def _draft(self, brief):
        self.note("drafted", [brief.task, brief.round])
        self.at("drafting")
        return brief.previous.replace("pigeon", "cheque") if brief.previous else brief.task

    def _judge(self, request):
        claims = claims_in(request)
        if not any(message.results for message in request.messages):
            self.note("asked", [claim.id for claim in claims])
            self.at("judging")
            return [call("read_file", path="policy.md")]
        return [call("submit_verdicts", verdicts=[_verdict(claim) for claim in claims])]


def _verdict(claim):
    sentence = claim.sentence or claim.text
    fact = next(fact for topic, fact in FACTS.items() if topic in sentence)
    if fact in sentence:
        return {"claim_id": claim.id, "verdict": "PASS", "quotes": [fact]}
    return {"claim_id": claim.id, "verdict": "FAIL", "quotes": [fact], "actual": fact.split()[-1].rstrip(".")}


def blocking(result):
    return [claim.id for claim in result.report.claims if claim.blocks]


def gate():
    """For `--gate`."""
    return World(os.environ["WORLD"]).gate()
