"""A store that keeps a run waiting holds up nothing else, and nothing takes effect before the store holds it."""

import asyncio
import pickle
import sqlite3
import threading
from contextlib import closing, contextmanager

import pytest

from agentgate import Decision, Finalizer, Limits, Store, StoreError
from tests.store.world import FALSE, TRUE, World, blocking


@contextmanager
def locked(world):
    if isinstance(world.path, str):
        import psycopg

        with psycopg.connect(world.path) as connection:
            yield connection.execute("LOCK agentgate_runs")
    else:
        with closing(sqlite3.connect(world.path, isolation_level=None)) as connection:
            yield connection.execute("BEGIN EXCLUSIVE")


class Slow(Store):
    """Keeps an event of one kind waiting until it is let go."""

    def __init__(self, path, kind, error=None):
        super().__init__(path)
        self.kind, self.error, self.reached, self.go = kind, error, threading.Event(), threading.Event()

    def append(self, run_id, position, *events):
        if events[-1].kind == self.kind and not self.go.is_set():
            self.reached.set()
            assert self.go.wait(60)
            if self.error:
                raise self.error
        super().append(run_id, position, *events)

    async def is_waiting(self):
        assert await asyncio.to_thread(self.reached.wait, 60)
        await asyncio.sleep(0.05)


async def test_the_loop_goes_on_while_another_program_has_the_lock(world):
    gate = world.gate()
    waiting = await gate.run(FALSE)
    with locked(world):  # only this loop can let go, so a call that blocked it would end in a StoreError
        calls = [
            gate.run(TRUE),
            gate.check(TRUE),
            gate.start("Write it."),
            gate.answer(TRUE),
            gate.resume(waiting.run_id, [Decision.reject(by="editor")]),
        ]
        tasks = list(map(asyncio.create_task, calls))
        assert not (await asyncio.wait(tasks, timeout=0.2))[0]
    ran, checked, _, answer, decided = await asyncio.gather(*tasks)
    assert (ran.status, checked.status, answer.verified, decided.status) == ("emitted", "passed", True, "rejected")


async def test_no_call_reaches_the_store_on_the_loops_thread(world):
    threads = set()

    class Watched(Store):
        def __getattribute__(self, name):
            if name in ("append", "events", "hold"):
                threads.add(threading.current_thread())
            return super().__getattribute__(name)

    gate = world.gate(store=Watched(world.path))
    waiting = await (await gate.start("Write it.")).submit(FALSE)
    await gate.resume((await gate.resume(waiting)).run_id, [Decision.reject(by="editor")])
    await Finalizer().finalize(await gate.check(TRUE))
    assert threads
    assert threading.current_thread() not in threads


@pytest.mark.parametrize("kind", ["decided", "delivery", "emitted"])
@pytest.mark.parametrize("error", [None, StoreError("full")], ids=["slow", "failing"])
async def test_an_event_on_its_way_has_no_effect(world, kind, error):
    store, finished = Slow(world.path, kind, error), []
    gate = world.gate(store=store, on_progress=lambda progress: finished.append(progress.status))
    waiting = await gate.run(FALSE)
    run, keep = gate.open(waiting), [Decision.keep(each, by="editor", reason="Agreed.") for each in blocking(waiting)]
    task = asyncio.create_task(run.resume(keep))
    await store.is_waiting()
    assert run.result.report == Store(world.path).report(waiting.run_id)
    assert (task.done(), "emitted" in finished, len(world.noted("sent"))) == (False, False, kind == "emitted")
    store.go.set()
    if error:
        with pytest.raises(StoreError, match="full"):
            await task
        assert (run.result.status != "emitted", len(world.noted("sent"))) == (True, kind == "emitted")
        task = run.resume(keep if kind == "decided" else [])
    assert [(await task).text] == [text for _, text in world.noted("sent")]


async def test_a_caller_can_leave_while_the_store_waits(world, monkeypatch):
    monkeypatch.setattr("agentgate.store.journal._GRACE_SECONDS", 0.01)
    store = Slow(world.path, "delivery")
    task = asyncio.create_task(world.gate(store=store).run(TRUE, run_id="run"))
    await store.is_waiting()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    store.go.set()
    world.wait_until_free("run")
    assert (store.report("run").error.code, world.noted("sent")) == ("cancelled", [])
    assert (await world.gate().resume("run")).body == TRUE


async def test_a_delivery_that_times_out_before_it_began_is_not_taken_for_done(world):
    store = Slow(world.path, "delivery")
    gate = world.gate(
        store=store, limits=Limits(tool_seconds=1), on_progress=lambda each: each.error and store.go.set()
    )
    failed = await gate.run(TRUE)
    assert (failed.report.error.code, world.noted("sent")) == ("emit_failed", [])


def test_a_report_can_still_be_pickled(tmp_path):
    report = World(tmp_path).gate().check_sync(TRUE)
    assert pickle.loads(pickle.dumps(report)) == report
