"""Writes the fixture of the store's current format: `python -m tests.store.make_fixture`.

Run it only until a format is released. From then on its fixture stays as it is, and a new format gets a new one.
"""

import json
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from agentgate import Decision, Finalizer
from agentgate.core.events import Checked, Failed, Resumed, ToolCrashed, ToolRefused
from agentgate.core.records import CheckResult, Problem, ToolIncident
from agentgate.store import Store
from agentgate.store.journal import Journal
from agentgate.store.sqlite import APPLICATION_ID, FORMAT
from tests.store.world import FALSE, TRUE, World, blocking

FIXTURES = Path(__file__).with_name("fixtures")


class Crash(BaseException):
    pass


def essentials(store, run_id):
    """What every later release must read from a run in the same way."""
    result = store.result(run_id)
    report = result.report
    return {
        "status": report.status,
        "rounds": report.rounds,
        "draft": report.draft.id,
        "text": result.text if report.status == "emitted" else None,
        "claims": [[each.id, each.quote, each.verdict, each.blocks] for each in report.claims],
        "blocked_before": [[each.quote for each in old.blocking] for old in report.history],
        "decisions": [[each.decision.action, each.decision.by] for each in report.decisions],
        "deliveries": report.deliveries,
        "error": report.error and report.error.code,
    }


def fill(world):
    def failing(at, error):
        def hook(moment):
            if moment == at:
                raise error

        return World(world.folder, hook).gate()

    gate = world.gate()
    gate.run_sync(FALSE + "\n" * 5000, run_id="waiting")  # long enough to be stored compressed
    gate.resume_sync(gate.run_sync(FALSE, run_id="rejected"), [Decision.reject(by="editor", reason="Out of date.")])
    reviewed = gate.run_sync(
        "Refunds arrive by pigeon. Backups live upstairs. Invoices go to sales.", run_id="reviewed"
    )
    first, second = blocking(reviewed)
    gate.resume_sync(
        reviewed, [Decision.delete(first, by="editor"), Decision.keep(second, by="editor", reason="Soon.")]
    )
    failing("judging", ConnectionError()).run_sync(TRUE, run_id="interrupted")
    journal = Journal.load("interrupted", Store(world.path))
    incident = ToolIncident(role="verifier", tool="write_file", reason="not one of this agent's tools")
    journal.append(ToolRefused(incident=incident), ToolCrashed(incident=incident.but(tool="grep", reason="timed out")))
    found = (Problem(message="The draft is short.", quote="Refunds", line=1, column=1),)
    check = CheckResult(name="length", layer=2, severity="warning", status="failed", details=found, owner="editor")
    checked = Checked(draft_hash=journal.state.current.draft_hash, checks=(check,))
    journal.append(Resumed(), checked, Failed(failure=journal.state.failure))
    journal.flush_sync()
    with suppress(Crash):
        failing("sent", Crash()).run_sync(TRUE, run_id="doubted")
    gate.resume_sync(gate.resume_sync("doubted"), [Decision.delivered("send", by="operator")])
    Finalizer().finalize_sync(gate.check_sync(TRUE, run_id="released"))
    gate.check_sync(FALSE, run_id="checked")


def main():
    with tempfile.TemporaryDirectory() as folder:
        world = World(folder)
        fill(world)
        with closing(sqlite3.connect(world.path)) as connection:
            header = [f"PRAGMA application_id = {APPLICATION_ID};", f"PRAGMA user_version = {FORMAT};"]
            script = "\n".join([*header, *connection.iterdump(), ""])
        store = Store(world.path)
        expected = {run_id: essentials(store, run_id) for run_id in store.run_ids()}
    FIXTURES.mkdir(exist_ok=True)
    (FIXTURES / f"format-{FORMAT}.sql").write_text(script, encoding="utf-8")
    (FIXTURES / f"format-{FORMAT}.json").write_text(json.dumps(expected, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
