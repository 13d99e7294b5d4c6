"""Any run can be deleted, and what is deleted is gone from the disk."""

import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from agentgate import Decision, Gate, RunConflict, StoreError, UsageError, Verifier
from agentgate.core.events import Resumed
from agentgate.store import Store
from tests.store.postgres import sql
from tests.store.world import FALSE, TRUE, World

SECRET = "Invoices go to finance.\n"


def on_disk(world):
    if isinstance(world.path, str):  # of a server, only the rows can be seen
        store = Store(world.path)
        return (
            b"".join(row[0] for row in sql(world.path, "SELECT body FROM agentgate_events")) if store.run_ids() else b""
        )
    return b"".join(path.read_bytes() for path in world.folder.glob("runs.db*"))


def outage(moment):
    if moment == "judging":
        raise ConnectionError


@pytest.mark.parametrize("status", ["emitted", "needs_human", "error", "running"])
async def test_any_run_is_wiped_while_the_store_stays_open(world, status):
    store = Store(world.path)
    gate = (World(world.folder, outage) if status == "error" else world).gate(store=store)
    await world.gate(store=store).run(TRUE, run_id="other")
    begin = gate.start if status == "running" else gate.run
    await begin(SECRET + FALSE * (status == "needs_human"), run_id="run")
    assert store.result("run").status == status
    store.delete("run")
    assert store.run_ids() == ["other"]
    assert store.result("other").body == TRUE
    assert b"Invoices" not in on_disk(world)


def test_pruning_leaves_nothing_between_the_runs_that_stay(tmp_path):
    world, store = World(tmp_path), Store(tmp_path / "runs.db")
    gate = Gate(verifier=Verifier(), store=store)
    for number in range(30):
        gate.check_sync("Zqmarker is here. " * number * 5 + "End.")
        world.gate(store=store).run_sync(FALSE)
    assert len(Store(store.path).prune(timedelta(0))) == 30
    assert b"Zqmarker" not in on_disk(world)


@pytest.mark.parametrize(
    "edit",
    [
        "DELETE FROM events WHERE run_id = 'bad' AND position = 2",
        "UPDATE events SET body = CAST(x'ff' AS TEXT) WHERE run_id = 'bad' AND position = 2",
        "DELETE FROM runs WHERE id = 'bad'",
    ],
)
def test_a_damaged_run_stops_no_pruning_and_can_be_deleted(world, agentgate, edit):
    with Store(world.path) as store:
        for run_id, task in (("old", TRUE), ("bad", SECRET), ("new", TRUE)):
            world.gate(store=store).run_sync(task, run_id=run_id)
    world.edit(edit.replace("CAST(x'ff' AS TEXT)", r"'\xff'") if isinstance(world.path, str) else edit)
    code, _, told = agentgate("runs", "--store", world.path, "--prune", 0)
    assert (code, "Deleted 2 runs" in told, "--delete bad" in told) == (0, True, True)
    assert agentgate("runs", "--store", world.path, "--delete", "bad") == (0, "", "Deleted 1 run.\n")
    assert b"Invoices" not in on_disk(world)


def test_a_check_that_was_cut_short_is_pruned_unless_it_is_at_work(world):
    store = Store(world.path)
    gate = World(world.folder, outage).gate(store=store)
    assert gate.check_sync(TRUE, run_id="check").status == gate.run_sync(TRUE, run_id="run").status == "error"
    with store.hold("check"):
        assert store.prune(timedelta(0)) == []
        with pytest.raises(RunConflict):
            store.delete("check")
    assert store.prune(timedelta(0)) == ["check"]


def test_a_deleted_run_does_not_come_back(world):
    gate, store = world.gate(), Store(world.path)
    waiting = gate.run_sync(FALSE, run_id="run")
    store.delete("run")
    with pytest.raises(UsageError, match="no run run"):
        gate.resume_sync(waiting, [Decision.reject(by="editor")])
    with pytest.raises(RunConflict, match="was deleted"):
        store.append("run", 5, Resumed())


def test_a_wrong_id_deletes_and_creates_nothing(world, agentgate):
    with pytest.raises(UsageError, match="no run nope"):
        Store(world.path).delete("nope")
    assert (Store(world.path).prune(timedelta(0)), on_disk(world)) == ([], b"")
    world.gate().run_sync(TRUE, run_id="run")
    assert agentgate("runs", "--store", world.path, "--delete", "run", "--delete", "nope")[0] == 2
    assert Store(world.path).run_ids() == ["run"]


@pytest.mark.stores("sqlite")
def test_a_wipe_that_a_reader_holds_up_says_so_and_the_next_one_finishes_it(world, monkeypatch):
    monkeypatch.setattr("agentgate.store.sqlite._BUSY_SECONDS", 0.05)
    store = Store(world.path)
    world.gate(store=store).run_sync(SECRET)
    with closing(sqlite3.connect(world.path, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM runs").fetchall()
        with pytest.raises(StoreError, match="still on the disk"):
            store.prune(timedelta(0))
    store.prune(timedelta(0))
    assert b"Invoices" not in on_disk(world)
