"""What every adapter promises, against each real framework with its own fake model."""

import asyncio

import pytest

from agentgate import Decision, Documents, GateBlocked, UsageError
from agentgate.testing import MISBEHAVING_VERIFIERS
from tests.integrations.shop import FALSE, MARKER, QUESTION, TRUE, down_once, make_gate
from tests.integrations.speakers import FRAMEWORKS, saying

pytestmark = pytest.mark.parametrize("gated", FRAMEWORKS.values(), ids=FRAMEWORKS)


async def test_a_false_fact_is_corrected_in_the_same_conversation(gated):
    speak = saying(FALSE, TRUE)
    result = await gated(speak, make_gate()).run(QUESTION)
    assert (result.body, result.report.rounds) == (TRUE, 2)
    question, draft, feedback = speak.heard[1]
    assert (question, draft) == (QUESTION, FALSE)
    assert '"actual": "Leeds"' in feedback


async def test_a_stubborn_one_is_blocked_until_a_person_decides(gated):
    agent = gated(speak := saying(FALSE), make_gate())
    result = await agent.run(QUESTION)
    assert (result.status, len(speak.heard)) == ("needs_human", 3)
    with pytest.raises(GateBlocked) as blocked:
        _ = result.text
    assert MARKER not in f"{result!r} {blocked.value}"
    [claim] = result.report.claims
    assert (await agent.resume(result, [Decision.replace(claim.id, TRUE, by="support-lead")])).body == TRUE
    assert len(speak.heard) == 3


async def test_a_fail_is_remembered_through_rewording_and_a_downgrade(gated):
    gate = make_gate(MISBEHAVING_VERIFIERS["downgrades"]())
    result = await gated(saying(FALSE, "Our parcels ship from Mombasa."), gate).run(QUESTION)
    assert result.status == "needs_human"
    assert [claim.reason for claim in result.report.claims] == ["restates_a_fail"]


async def test_concurrent_runs_of_one_agent_share_nothing(gated):
    async def speak(heard):
        await asyncio.sleep(0)
        town = heard[0]
        return f"Order ships from {town}." if len(heard) > 1 or town == "Bath" else "Order ships from Nowhere."

    agent, towns = gated(speak, make_gate()), ["Bath", "Derby", "Exeter", "Hull"]
    orders = [Documents({"order.md": f"Order ships from {town}.\nIt is paid."}, name="order") for town in towns]
    results = await asyncio.gather(*(agent.run(town, sources=[each]) for town, each in zip(towns, orders, strict=True)))
    assert [each.body for each in results] == [f"Order ships from {town}." for town in towns]
    assert [each.report.rounds for each in results] == [1, 2, 2, 2]


def test_an_outage_is_resumed_without_drafting_again(gated):
    agent = gated(speak := saying(FALSE, TRUE), make_gate(down_once()))
    result = agent.run_sync(QUESTION)
    assert result.status == "error"
    assert agent.resume_sync(result).body == TRUE
    assert [len(heard) for heard in speak.heard] == [1, 3]


async def test_a_stored_run_goes_on_with_another_agent(gated, tmp_path):
    first = await gated(saying(FALSE, RuntimeError("down")), make_gate(store=tmp_path / "runs.db")).run(QUESTION)
    assert first.report.error.code == "drafter_raised"
    result = await gated(speak := saying(TRUE), make_gate(store=tmp_path / "runs.db")).resume(first.run_id)
    assert (result.body, result.report.rounds) == (TRUE, 2)
    [[prompt]] = speak.heard
    assert QUESTION in prompt
    assert FALSE in prompt


def test_sync_calls_share_a_loop_so_that_a_clients_connections_live_on(gated):
    loops = []

    async def speak(heard):
        loops.append(asyncio.get_running_loop())
        return TRUE

    assert [gated(speak, make_gate()).run_sync(QUESTION).body for _ in range(2)] == [TRUE, TRUE]
    assert loops[0] is loops[1]
    assert not loops[0].is_closed()


async def test_the_sync_call_works_under_a_running_loop(gated):
    assert gated(saying(TRUE), make_gate()).run_sync(QUESTION).body == TRUE


async def test_progress_is_all_that_streams_and_it_holds_no_draft(gated):
    events = []
    result = await gated(saying(FALSE, TRUE), make_gate(on_progress=events.append)).run(QUESTION)
    assert (result.body, result.report.rounds) == (TRUE, 2)
    assert events
    assert MARKER not in repr(events)


def test_the_callers_gate_is_left_as_it_was(gated):
    gated(saying(TRUE), gate := make_gate())
    with pytest.raises(UsageError, match="no drafter"):
        gate.run_sync(QUESTION)


def test_wrong_arguments_are_named(gated):
    kind = type(gated(saying(TRUE), make_gate()))
    with pytest.raises(UsageError, match="The agent comes first"):
        kind(make_gate(), object())
    with pytest.raises(UsageError, match="`agent` must be"):
        kind("a model's name", make_gate())
