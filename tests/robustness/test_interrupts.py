"""Cancelling and Ctrl-C leave no stray task, and a run that can be resumed."""

import asyncio
import itertools
import os
import signal
import subprocess
import sys
from collections.abc import Coroutine
from pathlib import Path

import pytest

from agentgate import Decision, Drafter, Finalizer, Gate, Limits, Store, tool
from agentgate.testing import FunctionModel, call
from tests.gate.kit import FALSE, TRUE, Judge, verifier

DESK = "The desk opens on weekdays."


class Watched(Coroutine):
    """A coroutine that reports each time it is suspended."""

    def __init__(self, inner, on_suspend):
        self.inner, self.on_suspend = inner, on_suspend

    def send(self, value):
        awaited = self.inner.send(value)
        self.on_suspend()
        return awaited

    def throw(self, *error):
        return self.inner.throw(*error)

    def __await__(self):
        raise NotImplementedError("only a task drives it")


def slow_gate(store, sent):
    judge = Judge()

    async def respond(request):
        await asyncio.sleep(0)
        if request.tools[-1].name == "submit_verdicts":
            return judge._turn(request)
        text = TRUE if "previous draft" in request.messages[0].text else FALSE
        return call("submit_draft", text=f"{text} {DESK}", claims=[])

    async def send(document):
        await asyncio.sleep(0)
        sent.append(document)
        await asyncio.sleep(0)

    return Gate(
        drafter=Drafter(FunctionModel(respond)),
        verifier=verifier(FunctionModel(respond)),
        finalizer=Finalizer(tools=[tool(send, effect="emit")]),
        limits=Limits(batch_size=1),
        store=store,
    )


async def cancelled_at(point, coroutine):
    """Whether the coroutine, or a task of its own, got as far as suspension number `point`."""
    loop, passed = asyncio.get_running_loop(), itertools.count(1)

    def on_suspend():
        if next(passed) == point:
            loop.call_soon(task.cancel)

    loop.set_task_factory(lambda loop, inner, **more: asyncio.Task(Watched(inner, on_suspend), loop=loop, **more))
    task = asyncio.create_task(coroutine)
    await asyncio.wait([task])
    loop.set_task_factory(None)
    assert task.cancelled() or task.result().status == "emitted"
    return next(passed) > point


async def test_cancelling_at_every_await(tmp_path):
    stopped_in = set()
    with Store(tmp_path / "runs.db") as store:
        for point in itertools.count(1):
            sent, name = [], f"run{point}"
            if not await cancelled_at(point, slow_gate(store, sent).run("Answer.", run_id=name)):
                break
            assert len(asyncio.all_tasks()) == 1
            stopped = store.result(name)
            assert stopped.status == "emitted" or stopped.report.error.code == "cancelled"
            stopped_in.add(stopped.state.interrupted)
            result = await slow_gate(store, sent).resume(name)
            if result.status == "needs_human":
                answer = Decision.delivered if sent else Decision.deliver_again
                result = await slow_gate(store, sent).resume(name, [answer("send", by="operator")])
            assert (result.body, result.report.rounds, sent) == (f"{TRUE} {DESK}", 2, [result.text])
    print(f"{point - 1} points")
    assert stopped_in >= {"draft", "verify", "finalize"}


APP = f"""
import asyncio, sys, time
from agentgate import Gate, tool
from agentgate.testing import call
from tests.gate.kit import Judge, verifier, writes

@tool(effect="read")
def wait():
    print("waiting", file=sys.stderr, flush=True)
    time.sleep(50)

gate = Gate(drafter=writes({TRUE!r}), verifier=verifier(Judge(looks=[call("wait")]), tools=[wait]), store="runs.db")

async def under_a_loop():
    gate.run_sync("Answer.")
"""


@pytest.mark.parametrize(
    ("arguments", "exit_code"),
    [
        (["-m", "agentgate", "run", "Answer.", "--gate", "app:gate"], 130),
        (["-c", "from app import *; gate.run_sync('Answer.')"], -signal.SIGINT),
        (["-c", "from app import *; asyncio.new_event_loop().run_until_complete(under_a_loop())"], -signal.SIGINT),
        (["-c", "from app import *; asyncio.run(under_a_loop())"], -signal.SIGINT),
    ],
    ids=["command line", "run_sync", "run_sync under a loop", "run_sync under asyncio.run"],
)
@pytest.mark.skipif(os.name != "posix", reason="needs SIGINT")
def test_ctrl_c_ends_the_process_at_once_and_the_stored_run_resumes(tmp_path, arguments, exit_code):
    (tmp_path / "app.py").write_text(APP)
    with subprocess.Popen(
        [sys.executable, "-W", "always::ResourceWarning", *arguments],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    ) as process:
        try:
            assert "waiting\n" in iter(process.stderr.readline, "")
            process.send_signal(signal.SIGINT)
            complaints = process.communicate(timeout=20)[1]
        finally:
            process.kill()
    assert process.returncode == exit_code
    assert not any(sign in complaints for sign in ("Task was destroyed", "never awaited")), complaints
    with Store(tmp_path / "runs.db") as store:
        (report,) = store.runs()
        assert (report.status, report.error.code) == ("error", "cancelled")
        assert Gate(verifier=verifier(Judge()), store=store).resume_sync(report.run_id).body == TRUE


TO_A_TOOLS_THREAD = """
import signal, threading, time
from agentgate.tools.threads import in_thread, run_blocking

def work():
    time.sleep(0.05)
    signal.pthread_kill(threading.get_ident(), signal.SIGINT)
    time.sleep(30)
    print("the tool ran to its end")

signal.signal(signal.SIGINT, signal.default_int_handler)
run_blocking(in_thread(work))
"""


@pytest.mark.skipif(os.name != "posix", reason="needs SIGINT")
def test_ctrl_c_is_seen_whichever_thread_the_system_hands_it_to():
    command = [sys.executable, "-c", TO_A_TOOLS_THREAD]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (-signal.SIGINT, "")
