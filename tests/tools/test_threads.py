"""Blocking code beside the loop: nothing hangs, and nothing strays."""

import asyncio
import contextvars
import threading

import pytest

from agentgate.tools.threads import all_of, call_either, in_thread, run_blocking


async def where():
    return threading.current_thread()


async def test_sync_code_runs_in_a_daemon_thread_with_the_callers_context():
    variable = contextvars.ContextVar("variable")
    variable.set(7)
    assert (await call_either(variable.get), (await call_either(threading.current_thread)).daemon) == (7, True)
    assert await call_either(where) is await call_either(lambda: where()) is threading.current_thread()


@pytest.mark.parametrize(("raised", "seen"), [(KeyError, KeyError), (StopIteration, RuntimeError)])
async def test_what_a_thread_raises_reaches_the_caller(raised, seen):
    def fail():
        raise raised

    with pytest.raises(seen):
        await asyncio.wait_for(in_thread(fail), 2)


async def test_the_other_jobs_finish_before_a_failure_is_raised():
    finished = []

    async def job(turns):
        for _ in range(turns):
            await asyncio.sleep(0)
        finished.append(1 / turns)
        return turns

    with pytest.raises(ZeroDivisionError):
        await all_of([job(0), job(10)])
    assert finished == [0.1]
    assert await all_of([job(2), job(1)]) == [2, 1]


def test_blocking_works_with_and_without_a_running_loop():
    async def nested():
        return run_blocking(where())

    assert run_blocking(where()) is threading.current_thread()
    assert run_blocking(nested()).name == "agentgate"


async def test_ctrl_c_under_a_running_loop_cancels_the_work_and_waits_for_it(monkeypatch):
    begun, ended = threading.Event(), []

    async def work():
        begun.set()
        try:
            await asyncio.sleep(3)
        except asyncio.CancelledError:
            await asyncio.sleep(0.02)
            ended.append("cancelled")
            raise

    def interrupted(*arguments, **keywords):
        monkeypatch.undo()
        begun.wait()
        raise KeyboardInterrupt

    monkeypatch.setattr(asyncio, "current_task", interrupted)  # the first thing that the waiting side calls
    with pytest.raises(KeyboardInterrupt):
        run_blocking(work())
    assert ended == ["cancelled"]
