"""What only a server brings: restarts, lost connections and a password. The other files run on both stores."""

import multiprocessing
import os
import pickle
import select
import signal
import socket
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from agentgate import RunConflict, Store, StoreError, UsageError
from agentgate.core.events import Delivery, Resumed, Started
from tests.store.postgres import PASSWORD, sql
from tests.store.world import FALSE, TRUE, World

pytestmark = pytest.mark.stores("postgres")

START = Started(run_id="run", at="2026-01-01T00:00:00+00:00")


@pytest.mark.parametrize("moment", ["drafting", "judging", "sending"])
def test_a_run_outlives_a_crash_of_the_server(world, restartable, moment):
    starts = []

    def crash(at):
        if at == moment and not starts:
            restartable.stop()
            starts.append(threading.Timer(0.2, restartable.start))
            starts[0].start()

    result = World(world.folder, crash).gate().run_sync(TRUE)
    starts[0].join()
    assert Store(world.path).result(result.run_id).body == TRUE
    assert len(world.noted("sent")) == len(world.noted("drafted")) == 1


def test_after_a_restart_a_run_still_has_one_owner(world, restartable):
    first, second = Store(world.path), Store(world.path)
    for run_id in ("kept", "taken"):
        first.append(run_id, 0, START)
    with first.hold("kept"), first.hold("taken"):
        restartable.stop("fast")
        restartable.start()
        with second.hold("taken"):
            with pytest.raises(RunConflict, match="under way elsewhere"):
                first.append("taken", 1, Resumed())
            second.append("taken", 1, Resumed())
        first.append("kept", 1, Resumed())
        with pytest.raises(RunConflict), second.hold("kept"):
            pass
    with second.hold("kept"), second.hold("taken"):
        pass


@contextmanager
def cut_at_commit(port, armed, *, arrives, meanwhile):
    """A proxy that, once armed, drops the connection at the next COMMIT, before or after the server has it."""

    def relay(client):
        with client, socket.create_connection(("127.0.0.1", port)) as server, suppress(OSError):
            while data := (source := select.select([client, server], [], [])[0][0]).recv(65536):
                if source is client and b"COMMIT" in data and armed.is_set():
                    armed.clear()
                    if arrives:
                        server.sendall(data)
                        server.recv(65536)
                    server.shutdown(socket.SHUT_RDWR)
                    meanwhile()
                    return
                (server if source is client else client).sendall(data)

    def accept():
        with suppress(OSError):
            while True:
                threading.Thread(target=relay, args=[listener.accept()[0]], daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize("arrives", [True, False], ids=["committed", "not committed"])
@pytest.mark.parametrize("has_rival", [False, True], ids=["alone", "with a rival"])
def test_a_commit_with_no_answer_counts_for_exactly_one_writer(world, restartable, arrives, has_rival):
    armed, winners, event = threading.Event(), [], Delivery(tool="send", status="started")

    def deliver(name, store):
        with suppress(RunConflict):
            store.append("run", 1, event)
            winners.append(name)

    def meanwhile():
        if has_rival:
            deliver("rival", Store(world.path))

    with cut_at_commit(restartable.port, armed, arrives=arrives, meanwhile=meanwhile) as port:
        with Store(world.path.replace(f":{restartable.port}/", f":{port}/")) as store:
            store.append("run", 0, START)
            armed.set()
            deliver("first", store)
        assert not armed.is_set()
    assert winners == ["rival" if has_rival and not arrives else "first"]
    assert Store(world.path).events("run") == [START, event]


def test_a_server_that_stays_down_is_an_error_and_the_run_resumes(world, restartable, monkeypatch):
    monkeypatch.setattr("agentgate.store.postgres._RETRY_SECONDS", 0.1)
    gate = World(world.folder, lambda at: len(world.noted("drafted")) == 1 and restartable.stop()).gate()
    try:
        with pytest.raises(StoreError, match="cannot be reached"):
            gate.run_sync(TRUE, run_id="run")
    finally:
        restartable.start()
    assert not world.noted("sent")
    assert gate.resume_sync("run").body == TRUE


def test_a_forked_child_does_not_keep_its_dead_parents_run(world):
    forks, url = multiprocessing.get_context("fork"), world.path
    children = forks.SimpleQueue()

    def own():
        with Store(url).hold("run"):
            if os.fork() == 0:
                children.put(os.getpid())
            signal.pause()

    owner = forks.Process(target=own)
    owner.start()
    child = children.get()
    try:
        with pytest.raises(RunConflict), Store(url).hold("run"):
            pass
        owner.kill()
        world.wait_until_free("run")
    finally:
        owner.kill()
        os.kill(child, signal.SIGKILL)
        owner.join()


def test_many_can_set_it_up_at_once_and_schemas_are_apart(restartable):
    url, other = restartable.new_store(), Store(restartable.new_store())
    assert Store(url).runs() == []
    assert sql(url, "SELECT to_regclass('agentgate_runs')") == [(None,)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: Store(url).append(name, 0, START), "abcdefgh"))
    with Store(url).hold("a"), other.hold("a"):
        assert (len(Store(url).run_ids()), other.run_ids()) == (8, [])


def test_a_newer_format_is_left_alone(world):
    Store(world.path).append("run", 0, START)
    sql(world.path, "UPDATE agentgate_format SET version = 2")
    with pytest.raises(StoreError, match="from a newer agentgate"):
        world.gate().run_sync(TRUE)


@pytest.mark.parametrize("by", ["flag", "query", "variable"])
def test_the_commands_work_and_never_show_the_password(world, agentgate, monkeypatch, by):
    url = world.path.replace(f":{PASSWORD}", "") + f"&password={PASSWORD}" if by == "query" else world.path
    flags = [] if by == "variable" else ["--store", url]
    monkeypatch.setenv("AGENTGATE_STORE", url if by == "variable" else "")
    monkeypatch.chdir(world.folder)
    (world.folder / "users.py").write_text("def fetch_user(): ...")
    (world.folder / "plan.md").write_text("Call `fetch_user` first. It uses `purge_every_invoice()`.\n")
    empty = agentgate("runs", *flags)
    ran = agentgate("run", "--draft", "plan.md", "--source", "users.py", "--output", "out.md", *flags)
    store = pickle.loads(pickle.dumps(Store(url)))
    (run_id,) = store.run_ids()
    assert (ran[0], f"agentgate review {run_id}" in ran[2], store.location in ran[2]) == (1, True, by != "variable")
    shown = [empty, ran, repr(store), store.events(run_id)]
    for code, *command in (
        (1, "report", run_id, "--format", "json"),
        (2, "report", "nope"),
        (1, "review", run_id, "--by", "editor", "--reject"),
        (0, "check", "plan.md", "--source", "users.py"),
        (0, "runs", "--prune", 0),
    ):
        shown.append(agentgate(*command, *flags))
        assert shown[-1][0] == code
    assert shown[-1][2] == "Deleted 2 runs.\n"
    assert PASSWORD not in repr(shown)
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    assert world.gate(store=store.location).run_sync(FALSE).status == "needs_human"


@pytest.mark.parametrize(
    "shape",
    [
        "postgresql://gate:Zq1Zq2@{at}/postgres",
        "postgres://gate:Zq1%40Zq2@{at}/postgres",
        "postgresql://gate:Zq1?Zq2@{at}/postgres",
        "postgresql://gate:Zq1@Zq2@{at}/postgres",
        "postgresql://gate:Zq1/Zq2@{at}/postgres",
        "postgresql://gate:Zq1%Zq2@{at}/postgres",
        "postgresql://gate@{at}/postgres?sslpassword=Zq1&pass%77ord=Zq2",
        "postgresql://{at}?password=Zq1@Zq2",
        "postgresql://gate:Zq1@{at}/postgres?nonsense=1",
        "postgresql+psycopg://gate:Zq1@{at}/postgres",
        "postgresql:/gate:Zq1@{at}/postgres",
        "host=127.0.0.1 password=Zq1",
    ],
)
def test_a_wrong_password_or_url_is_refused_unseen(restartable, shape):
    with pytest.raises((StoreError, UsageError), match=r"URL|postgresql://") as caught:
        Store(shape.format(at=f"127.0.0.1:{restartable.port}")).append("run", 0, START)
    assert "Zq" not in "".join(traceback.format_exception(caught.value))


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "agentgate.store.postgres", raising=False)
    with pytest.raises(UsageError, match=r"agentgate-verify\[postgres\]"):
        Store("postgresql://127.0.0.1:9/runs")


def test_a_server_that_ends_idle_sessions_spares_an_owner(restartable):
    if not sql(restartable.url, "SELECT 1 FROM pg_settings WHERE name = 'idle_session_timeout'"):
        pytest.skip("The setting came with PostgreSQL 14.")
    with Store(f"{restartable.new_store()}%20-cidle_session_timeout%3D60000") as store, store.hold("run"):
        assert store._backend.read(lambda execute: execute("SHOW idle_session_timeout", ())) == [("0",)]


def test_a_url_may_end_in_a_line_break(restartable):
    with Store(f"{restartable.url}\n") as store:
        assert (store.run_ids(), store.location.endswith("/postgres")) == ([], True)
