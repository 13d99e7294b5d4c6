import asyncio
import socket
import sys
import threading
from datetime import timedelta

import pytest

from agentgate import (
    Decision,
    DecisionRefused,
    Document,
    Documents,
    Drafter,
    Folder,
    Limits,
    RunConflict,
    StepFailed,
    UsageError,
    Verifier,
)
from agentgate.cli.main import main
from agentgate.core.records import Usage
from agentgate.models import Reply
from agentgate.store import Store
from agentgate.testing import FunctionModel, call, honest_verifier
from tests.store.world import FALSE, TRUE, TWICE_FALSE, World, blocking


def handle(client, run_id):
    return client.get_workflow_handle(f"agentgate-{run_id}")


async def activities(client, run_id):
    events = (await handle(client, run_id).fetch_history()).events
    names = (each.activity_task_scheduled_event_attributes.activity_type.name for each in events)
    return [name.removeprefix("agentgate.") for name in names if name]


async def test_each_step_is_an_activity_and_no_text_passes_through_temporal(client, world, served):
    from temporalio.worker import Replayer

    fleet, task = served(world.gate()), TWICE_FALSE.replace("upstairs", "offsite")
    worker = fleet.worker()
    async with worker:
        result = await fleet.run(task)
        assert await handle(client, result.run_id).result() == "emitted"
    assert result.text == world.gate().run_sync(task).text
    assert await activities(client, result.run_id) == ["look", "draft", "verify", "draft", "verify", "finalize"]
    history = await handle(client, result.run_id).fetch_history()
    raw = b"".join(each.SerializeToString() for each in history.events)
    assert result.report.draft.id.encode() in raw
    assert b"Refunds" not in raw
    config = worker.config()
    await Replayer(workflows=config["workflows"], workflow_runner=config["workflow_runner"]).replay_workflow(history)


async def test_a_draft_larger_than_a_payload(world, served):
    fleet, draft = served(world.gate()), TRUE + " " * 2_200_000
    async with fleet.worker():
        assert (await fleet.run(draft=draft)).body == draft


async def test_an_error_is_not_retried_by_temporal_and_can_be_resumed(world, served):
    def outage(moment):
        if moment == "judging" and len(world.noted("asked")) == 2:
            raise ConnectionError

    fleet = served(World(world.folder, outage).gate())
    async with fleet.worker():
        failed = await fleet.run(TRUE)
        assert failed.status == "error"
        assert world.noted("asked") == [["c1"], ["c2"]]
        assert (await fleet.resume(failed)).body == TRUE
    assert world.noted("asked") == [["c1"], ["c2"], ["c2"]]


async def test_two_reviewers_a_repeat_and_a_stale_decision(world, served):
    fleet = served(world.gate())
    async with fleet.worker():
        waiting = await fleet.run(FALSE)
        (claim,) = blocking(waiting)
        both = [Decision.delete(claim, by="editor"), Decision.keep(claim, by="counsel", reason="Agreed.")]
        outcomes = await asyncio.gather(*(fleet.resume(waiting, [each]) for each in both), return_exceptions=True)
        winner = 0 if isinstance(outcomes[1], DecisionRefused) else 1
        assert isinstance(outcomes[1 - winner], DecisionRefused)
        assert (await fleet.resume(waiting, [both[winner]])).text == outcomes[winner].text
        with pytest.raises(DecisionRefused, match="decided last"):
            await fleet.resume(waiting, [both[1 - winner]])
    assert len(world.noted("sent")) == 1


async def test_the_update_is_validated_whoever_sends_it(client, world, served):
    from temporalio.client import WorkflowUpdateFailedError

    fleet = served(world.gate())
    async with fleet.worker():
        waiting = await fleet.run(FALSE)
        before = await activities(client, waiting.run_id)
        keep = {"action": "keep", "target": blocking(waiting)[0], "by": "editor", "reason": "Agreed."}

        async def refusal(**changes):
            with pytest.raises(WorkflowUpdateFailedError) as caught:
                await handle(client, waiting.run_id).execute_update("decide", {"decisions": [keep | changes]})
            assert caught.value.cause.type == "DecisionRefused"
            return caught.value.cause.message

        assert "written reason" in await refusal(reason=None)
        assert "name of the person" in await refusal(by="")
        assert "older draft" in await refusal(draft_hash="0" * 64)
        assert "action" in await refusal(action="emit")
        assert await activities(client, waiting.run_id) == before
        assert "Choose from" in await refusal(target="c999")
        assert Store(world.path).report(waiting.run_id) == waiting.report
        with pytest.raises(DecisionRefused, match="too long"):
            await fleet.resume(waiting, [Decision(**keep | {"reason": "x" * 50_000})])
        assert (await fleet.resume(waiting, [Decision.reject(by="editor")])).status == "rejected"
        assert await handle(client, waiting.run_id).result() == "rejected"


async def test_a_new_draft_and_a_terminated_workflow(client, world, served):
    fleet = served(world.gate())
    async with fleet.worker():
        waiting = await fleet.run(FALSE)
        await handle(client, waiting.run_id).terminate()
        assert (await fleet.resume(waiting, draft=TRUE)).body == TRUE
    assert len(world.noted("drafted")) == 2


async def test_a_long_wait_outlives_its_history_and_notices_a_decision_made_without_it(
    client, world, served, monkeypatch
):
    monkeypatch.setattr("agentgate.integrations.temporal.workflow._LOOK_EVERY", timedelta(milliseconds=10))
    fleet = served(world.gate())
    async with fleet.worker(), asyncio.timeout(60):
        waiting = await fleet.run(FALSE)
        first = (await handle(client, waiting.run_id).describe()).run_id
        while (await handle(client, waiting.run_id).describe()).run_id == first:  # noqa: ASYNC110
            await asyncio.sleep(0.2)
        assert (await fleet.wait(waiting.run_id)).status == "needs_human"
        await world.gate().resume(waiting, [Decision.reject(by="editor")])
        assert await handle(client, waiting.run_id).result() == "rejected"


async def test_a_run_id_that_another_store_is_using_is_refused(world, served):
    run_id = await served(world.gate()).start(TRUE)
    with pytest.raises(RunConflict, match="another store"):
        await served(world.gate(store=world.folder / "other.db")).start(TRUE, run_id=run_id)


async def test_a_worker_that_is_shut_down_hands_its_step_on(world, served):
    is_drafting = asyncio.Event()

    async def slow(brief):
        is_drafting.set()
        await asyncio.sleep(600)

    leaving = served(world.gate(drafter=Drafter.from_function(slow)))
    async with leaving.worker(graceful_shutdown_timeout=timedelta(0)):
        run_id = await leaving.start(TRUE)
        await is_drafting.wait()
    fleet = served(world.gate())
    async with fleet.worker():
        assert (await fleet.wait(run_id)).body == TRUE


@pytest.mark.parametrize(("wrong", "told"), [("store", "There is no run"), ("verifier", "this gate lacks")])
async def test_a_worker_with_the_wrong_gate_stalls_the_run_and_says_why(world, served, wrong, told):
    fleet = served(world.gate())
    change = {"store": Store(world.folder / "other.db"), "verifier": Verifier()}[wrong]
    async with served(world.gate(**{wrong: change})).worker():
        run_id = await fleet.start(TRUE)
        with pytest.raises(StepFailed, match=told):
            await fleet.wait(run_id)
    async with fleet.worker():
        assert (await fleet.resume(run_id)).body == TRUE


async def test_a_gate_without_a_store_or_a_drafter_is_refused(world, served):
    for missing in ("store", "drafter"):
        with pytest.raises(UsageError, match=missing):
            served(world.gate(**{missing: None}))


async def test_the_worker_says_when_there_is_no_server(client, world, capsys):
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unserved.getsockname()[1]}"
        assert await asyncio.to_thread(main, ["worker", "--gate", "tests.store.world:gate", "--address", address]) == 3
    assert f"Cannot reach Temporal at {address}" in capsys.readouterr().err


def test_the_worker_names_the_missing_extra(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "temporalio", None)
    for imported in ("agentgate.integrations.temporal", "agentgate.cli.commands.worker"):
        monkeypatch.delitem(sys.modules, imported, raising=False)
    assert main(["worker"]) == 2
    assert "agentgate-verify[temporal]" in capsys.readouterr().err


async def test_a_sign_off_must_name_a_draft_that_has_changed(world, served):
    fleet = served(world.gate(stakes="high"))
    async with fleet.worker():
        swapped = await fleet.resume(await fleet.run(TRUE), draft="Invoices go to finance.")
        with pytest.raises(DecisionRefused, match="must name the text"):
            await fleet.resume(swapped.run_id, [Decision.sign_off(by="legal")])
        assert (await fleet.resume(swapped, [Decision.sign_off(by="legal")])).status == "emitted"


async def test_a_secret_in_a_decision_does_not_reach_the_history(client, world, served):
    fleet, secret = served(world.gate()), "ghp_" + "a1B2c3D4e5F6" * 3
    async with fleet.worker():
        waiting = await fleet.run(FALSE)
        (claim,) = blocking(waiting)
        for decision in (Decision.replace(claim, secret, by="editor"), Decision.keep(claim, by="ana", reason=secret)):
            with pytest.raises(DecisionRefused, match="confidential"):
                await fleet.resume(waiting, [decision])
    assert "decide" not in await activities(client, waiting.run_id)


async def test_the_steps_share_one_budget_until_the_run_is_resumed(world, served):
    def draft(request):
        usage = Usage(model_calls=1, input_tokens=10_000, output_tokens=0)
        return Reply(calls=[call("submit_draft", text=TRUE, claims=[])], usage=usage)

    fleet = served(world.gate(drafter=Drafter(FunctionModel(draft)), limits=Limits(max_tokens=10_000)))
    async with fleet.worker():
        stopped = await fleet.run("Write it.")
        assert (stopped.report.error.code, world.noted("asked")) == ("token_limit", [])
        assert (await fleet.resume(stopped)).body == TRUE


@pytest.mark.parametrize("method", ["wait", "resume"])
async def test_callers_who_give_up_do_not_use_up_the_workflows_updates(world, served, method):
    is_drafting, may_finish = asyncio.Event(), asyncio.Event()

    async def slow(brief):
        is_drafting.set()
        await may_finish.wait()
        return FALSE

    fleet = served(world.gate(drafter=Drafter.from_function(slow)))
    async with fleet.worker():
        run_id = await fleet.start("Write it.")
        await is_drafting.wait()
        polls = [asyncio.wait_for(getattr(fleet, method)(run_id), 1) for _ in range(15)]
        assert {type(each) for each in await asyncio.gather(*polls, return_exceptions=True)} == {TimeoutError}
        may_finish.set()
        (waiting, *_) = await asyncio.gather(*(fleet.wait(run_id) for _ in range(15)))
        assert (await fleet.resume(waiting, [Decision.reject(by="editor")])).status == "rejected"


async def test_a_runs_context_and_documents_reach_another_worker_through_the_store(client, world, served):
    def gate():
        drafter = Drafter.from_function(lambda brief: f"Parcels ship from {brief.context['order']['city']}.")
        return world.gate(drafter=drafter, verifier=Verifier(honest_verifier()))

    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    order = Document(f"Parcels ship from Leeds.\nToken: {secret}" + " " * 2_200_000, id="O-1", date="2026-01-02")
    own = {"sources": [Documents({"order.md": order}, name="order")]}
    fleet = served(gate())
    async with served(gate()).worker():
        right = await fleet.run("Where from?", context={"order": {"city": "Leeds"}}, **own)
        wrong = await fleet.run("Where from?", context={"order": {"city": "York"}}, **own)
        assert (right.status, wrong.status) == ("emitted", "needs_human")
        assert (await fleet.resume(wrong.run_id, draft=right.body)).report.claims[0].verdict == "PASS"
    history = await handle(client, right.run_id).fetch_history()
    assert b"Leeds" not in b"".join(each.SerializeToString() for each in history.events)
    assert secret not in repr(Store(world.path).events(right.run_id))


@pytest.mark.parametrize(
    ("own", "told"),
    [
        *(({"context": each}, "is JSON") for each in (object(), {1: "a"}, (1, 2), float("nan"))),
        ({"sources": [Folder("tests/temporal")]}, "only Documents"),
        ({"sources": [Documents({"a.md": "A."}, fetch=print)]}, "only Documents"),
        ({"context": "x" * 10_000_001}, "10,000,000"),
    ],
)
async def test_what_would_not_reach_a_worker_as_given_is_refused(world, served, own, told):
    with pytest.raises(UsageError, match=told):
        await served(world.gate()).start(TRUE, **own)
    assert not Store(world.path).run_ids()


async def test_a_worker_and_its_client_never_wait_for_the_store_on_the_loop(world, served):
    """Or a locked store would stop the heartbeats of every step."""
    threads = set()

    class Watched(Store):
        def __getattribute__(self, name):
            if name in ("append", "events", "hold"):
                threads.add(threading.current_thread())
            return super().__getattribute__(name)

    fleet = served(world.gate(store=Watched(world.path)))
    async with fleet.worker():
        waiting = await fleet.run(FALSE)
        assert (await fleet.resume(waiting.run_id, [Decision.delete(*blocking(waiting), by="editor")])).body
    assert threads
    assert threading.current_thread() not in threads
