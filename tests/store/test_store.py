import multiprocessing
import os
import pickle
import random
import sqlite3
import stat
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest

from agentgate import Drafter, Folder, Gate, RunConflict, StoreError, UsageError, Verifier
from agentgate.core.events import Drafted, Resumed, Started
from agentgate.core.records import Draft
from agentgate.store import Store
from agentgate.store.runs import chained, default_store_path
from tests.store.world import FALSE, TRUE, World

START = Started(run_id="run", at="2026-01-01T00:00:00+00:00")


def sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def files(folder):
    return {path.name: path.read_bytes() for path in folder.glob("runs.db*")}


@pytest.fixture
def stored(world):
    with Store(world.path) as store:
        return world.gate(store=store).run_sync(FALSE, run_id="run")


def test_a_stored_run_replays_to_the_same_report(world, stored):
    assert Store(world.path).report("run") == stored.report


@pytest.mark.stores("sqlite")
def test_a_path_will_do_for_a_store(world):
    result = world.gate(store=str(world.folder / "a b?#%.db")).run_sync(TRUE)
    assert Store(world.folder / "a b?#%.db").result(result.run_id).text == result.text


def test_runs_come_newest_first_and_by_status(world):
    gate = world.gate()
    for run_id, task in (("b", TRUE), ("a", FALSE), ("c", TRUE)):
        gate.run_sync(task, run_id=run_id)
    store = pickle.loads(pickle.dumps(Store(world.path)))
    assert [each.run_id for each in store.runs()] == ["c", "a", "b"]
    assert [each.run_id for each in store.runs(status="emitted", limit=1)] == ["c"]
    assert [each.run_id for each in store.runs(status="needs_human")] == store.run_ids(status="needs_human") == ["a"]
    assert store.run_ids(status="passed") == []
    with pytest.raises(UsageError, match="needs_human"):
        store.runs(status="waiting")


def test_reading_creates_nothing(tmp_path):
    store = Store(tmp_path / "data" / "runs.db")
    assert store.runs() == []
    with pytest.raises(UsageError, match="no run nope"):
        store.report("nope")
    assert not list(tmp_path.iterdir())


@pytest.mark.stores("sqlite")
def test_reading_changes_nothing(world, stored):
    before = files(world.folder)
    Store(world.path).runs()
    assert files(world.folder) == before


def test_an_id_used_twice_is_refused_before_any_work(world, stored):
    drafts = world.noted("drafted")
    with pytest.raises(RunConflict, match="already a run run"):
        world.gate().run_sync(TRUE, run_id="run")
    assert world.noted("drafted") == drafts
    assert Store(world.path).report("run") == stored.report


def test_a_position_is_taken_once(world):
    first, second = Store(world.path), Store(world.path)
    first.append("run", 0, START)
    first.append("run", 1, Resumed())
    with pytest.raises(RunConflict, match="Someone else"):
        second.append("run", 1, Resumed(), Resumed())
    assert second.events("run") == [START, Resumed()]


@pytest.mark.parametrize(
    "text", ["a\0b", "half \ud83d a character", "'; DROP TABLE runs; --", "\\x41 %s ?", "字" * 5000]
)
def test_any_text_comes_back_as_it_went_in(world, text):
    store, start = Store(world.path), START.but(task=text)
    store.append("run", 0, start)
    assert store.events("run") == [start]


def test_a_long_draft_is_compressed(tmp_path):
    text = "".join(f"Service {number} keeps its backups for {number % 90} days.\n" for number in range(20_000))
    with Store(tmp_path / "runs.db") as store:
        store.append("run", 0, START, Drafted(draft=Draft(text=text)))
    assert store.path.stat().st_size < len(text) / 4
    assert store.events("run")[1].draft.text == text


def test_the_wal_is_copied_back_only_while_nobody_can_commit(tmp_path, monkeypatch):
    """Or SQLite's WAL-reset bug could lose a commit."""
    path, connect, could_write, opened = tmp_path / "runs.db", sqlite3.connect, [], []

    def seen(statement):
        if "wal_checkpoint" in statement:
            with closing(connect(path, timeout=0, isolation_level=None)) as rival:
                try:
                    could_write.append(bool(rival.execute("BEGIN IMMEDIATE")))
                except sqlite3.OperationalError:
                    could_write.append(False)

    def traced(*arguments, **keywords):
        opened.append(connect(*arguments, **keywords))
        opened[-1].set_trace_callback(seen)
        return opened[-1]

    monkeypatch.setattr(sqlite3, "connect", traced)
    with Store(path) as store:
        store.append("run", 0, START)
        settings = [opened[-1].execute(f"PRAGMA {name}").fetchone()[0] for name in ("wal_autocheckpoint", "fullfsync")]
        for number in range(12):
            store.append(str(number), 0, START.but(task=random.Random(number).randbytes(1_000_000).hex()))
            assert os.path.getsize(f"{path}-wal") < 6_000_000
    assert (settings, set(could_write)) == ([0, 1], {False})


@pytest.mark.skipif(os.name != "posix", reason="file modes")
def test_only_the_owner_can_read_it(tmp_path):
    mask = os.umask(0)
    try:
        store = Store(tmp_path / "agentgate" / "runs.db")
        store.append("run", 0, START)
        with store.hold("run"):
            modes = {path.name[-4:]: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")}
    finally:
        os.umask(mask)
    assert modes == {"gate": 0o700, "s.db": 0o600, "-wal": 0o600, "-shm": 0o600, "lock": 0o600}


def test_the_default_path(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    assert default_store_path() == Store().path == tmp_path / "agentgate" / "runs.db"
    monkeypatch.setenv("AGENTGATE_STORE", str(tmp_path / "other.db"))
    assert default_store_path() == tmp_path / "other.db"


def test_importing_does_not_load_sqlite():
    code = "import sys, agentgate.store; agentgate.store.Store('x.db'); sys.exit('sqlite3' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def overwrite(path, at, data):
    with path.open("r+b") as file:
        file.seek(at)
        file.write(data)


def foreign(path):
    path.unlink()
    sql(path, "PRAGMA journal_mode = WAL; CREATE TABLE orders (id)")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("Dear diary,\n" * 100), "not an agentgate store"),
        (lambda path: path.write_text("\n"), "not an agentgate store"),
        (lambda path: os.truncate(path, 6000), "damaged"),
        (lambda path: overwrite(path, 4096, b"\xff" * 12288), "damaged"),
        (lambda path: sql(path, "PRAGMA user_version = 2"), "format 2, from a newer agentgate"),
        (lambda path: sql(path, "DROP TABLE events"), "damaged"),
        (foreign, "another program's database"),
    ],
)
@pytest.mark.stores("sqlite")
def test_a_bad_file_is_named_and_left_untouched(world, stored, spoil, message):
    spoil(world.path)
    before, drafts = files(world.folder), world.noted("drafted")
    store = Store(world.path)
    for attempt in (store.runs, lambda: store.report("run"), lambda: world.gate(store=store).run_sync(TRUE)):
        with pytest.raises(StoreError, match=message):
            attempt()
    store.close()
    assert files(world.folder) == before
    assert world.noted("drafted") == drafts


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE events SET body = (SELECT body FROM events WHERE kind = 'started') WHERE kind = 'judged'",
        "DELETE FROM events WHERE kind = 'judged'",
        "DELETE FROM events WHERE position = (SELECT max(position) FROM events)",
        "UPDATE events SET position = position + 100 WHERE position = 3",
        "UPDATE events SET body = '7' WHERE position = 3",
        "DELETE FROM events",
        "DELETE FROM runs",
    ],
)
def test_an_edited_or_missing_event_shows(world, stored, edit):
    world.edit(edit)
    before = files(world.folder)
    with pytest.raises(StoreError, match="was changed or is missing"):
        world.gate().resume_sync("run")
    assert files(world.folder) == before


def test_an_event_of_a_newer_release_is_not_passed_over(tmp_path):
    with Store(tmp_path / "runs.db") as store:
        store.append("run", 0, START)
    body = '{"kind": "novel"}'
    link = chained("run", "novel", body)
    sql(store.path, f"UPDATE events SET kind='novel', body='{body}', digest='{link}'; UPDATE runs SET head='{link}'")
    with pytest.raises(StoreError, match="Upgrade agentgate"):
        store.report("run")


def test_threads_share_one_store(world):
    gate = world.gate()
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda _: gate.run_sync(TRUE), range(12)))
    assert {each.run_id for each in Store(world.path).runs(status="emitted")} == {each.run_id for each in results}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("is_open", [False, True], ids=["creating it at once", "forked from one that had it open"])
def test_processes_share_one_store(world, is_open):
    forks, store = multiprocessing.get_context("fork"), Store(world.path)
    gate, together = World(world.folder).gate(store=store), forks.Barrier(5)
    if is_open:
        gate.run_sync(TRUE)

    def work():
        together.wait(30)
        for _ in range(3):
            gate.run_sync(TRUE)

    children = [forks.Process(target=work) for _ in range(4)]
    for child in children:
        child.start()
    together.wait(30)
    store.close()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0] * 4
    assert len(store.runs(status="emitted")) == 12 + is_open


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("use", ["dropping the store", "reading"])
def test_a_fork_waits_for_a_thread_that_is_inside_sqlite(tmp_path, monkeypatch, use):
    """The child would inherit SQLite's mutex, locked, and hang at its first connection."""
    is_inside, closed, opener = threading.Event(), [], threading.current_thread()

    class SlowToClose(sqlite3.Connection):
        def close(self):
            if threading.current_thread() is not opener:
                is_inside.set()
                time.sleep(0.2)
                closed.append(self)
            super().close()

    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=SlowToClose))
    stores = [Store(tmp_path / "runs.db")]
    stores[0].append("run", 0, START)
    thread = threading.Thread(target=stores.clear if use == "dropping the store" else stores[0].run_ids)
    thread.start()
    assert is_inside.wait(30)
    child = multiprocessing.get_context("fork").Process(target=lambda: os._exit(0 if closed else 1))
    child.start()
    child.join()
    thread.join()
    assert child.exitcode == 0


def test_a_store_inside_a_source_folder_is_not_read_as_a_source(tmp_path):
    """Closing a file drops this process's locks on it, and another process would then remove the live WAL."""
    (tmp_path / "users.py").write_text("def fetch_user(): ...")
    store = Store(tmp_path / "runs.store")
    gate = Gate(drafter=Drafter.corrector(), verifier=Verifier(sources=[Folder(tmp_path)]), store=store)
    gate.run_sync(draft="Call `fetch_user` first.", run_id="first")

    def count_in_another_process():
        code = "import sqlite3, sys; print(len(sqlite3.connect(sys.argv[1]).execute('SELECT id FROM runs').fetchall()))"
        return int(subprocess.check_output([sys.executable, "-c", code, store.path]))

    assert count_in_another_process() == 1
    gate.run_sync(draft="Call `fetch_user` first.", run_id="second")
    assert count_in_another_process() == 2
    with store.hold("first"):
        assert list(Folder(tmp_path).listing().files) == ["users.py"]
