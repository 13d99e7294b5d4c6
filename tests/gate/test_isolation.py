"""Guarantees 3 and 4: each agent has its own messages, and only its own tools."""

import asyncio
import json
import time

import pytest

from agentgate import Drafter, Finalizer, Gate, Limits, UsageError, Verifier, tool
from agentgate.models import Reply, ToolCall
from agentgate.testing import ScriptedModel, call, results_in
from tests.gate.kit import FALSE, TRUE, Judge, fails, honestly, verifier


def test_the_verifier_sees_only_its_instructions_the_draft_and_the_claims():
    @tool(effect="read")
    def notes() -> str:
        return "TOOL-OUTPUT"

    drafter = ScriptedModel(
        Reply(text="REASONING", calls=(call("notes"),)),
        call("submit_draft", text=FALSE, claims=[]),
        call("submit_draft", text=TRUE, claims=[]),
    )
    model = Judge(lambda claim: {**honestly(claim), "why": "EARLIER-VERDICT"})
    the_gate = Gate(drafter=Drafter(drafter, tools=[notes]), verifier=verifier(model, instructions="Be exact."))
    assert the_gate.run_sync("THE-TASK", context="THE-CONTEXT").status == "emitted"
    seen = "".join(request.model_dump_json() for request in model.requests)
    assert not [word for word in ("THE-TASK", "THE-CONTEXT", "REASONING", "TOOL-OUTPUT", "EARLIER") if word in seen]
    draft, claims = model.requests[2].messages
    assert TRUE in draft.text
    assert [claim["quote"] for claim in json.loads(claims.text)["claims"]] == [TRUE]
    assert "60" not in claims.text
    assert model.requests[2].system.endswith("Be exact.")


def test_the_drafter_revises_from_the_sources_value():
    drafter = ScriptedModel(*(call("submit_draft", text=text, claims=[]) for text in (FALSE, TRUE)))
    Gate(drafter=Drafter(drafter), verifier=verifier(Judge())).run_sync("Write it", context={"order": 7})
    (brief,) = drafter.requests[1].messages
    for expected in ("Write it", "{'order': 7}", FALSE, '"actual": "30 days"', "policy.md:1"):
        assert expected in brief.text


def erase(path: str) -> None:
    raise AssertionError("it ran")


@pytest.mark.parametrize(
    ("build", "given"),
    [
        (Verifier, erase),
        (Verifier, tool(erase)),
        (Verifier, tool(erase, effect="write")),
        (Verifier, tool(erase, effect="emit")),
        (Drafter, tool(erase, effect="emit")),
        (Finalizer, tool(erase, effect="write")),
    ],
)
def test_a_tool_outside_the_roles_effects_is_refused_by_name(build, given):
    with pytest.raises(UsageError, match="cannot have the tool erase"):
        build(ScriptedModel(), tools=[given])


def test_a_call_outside_the_allowlist_is_refused_and_recorded(tmp_path):
    @tool(effect="write")
    def write_file(path: str, text: str):
        (tmp_path / path).write_text(text)

    model = Judge(looks=[call("write_file", path="a", text="b"), call("read_file", path="policy.md")])
    drafter = Drafter(ScriptedModel(call("submit_draft", text=TRUE, claims=[])), tools=[write_file])
    report = Gate(drafter=drafter, verifier=verifier(model)).run_sync().report
    assert [(each.role, each.tool) for each in report.refused_calls] == [("verifier", "write_file")]
    assert "write_file" not in [spec.name for spec in model.requests[0].tools]
    assert list(tmp_path.iterdir()) == []


def answers_to(calls, *tools, **limits):
    model = Judge(fails, looks=calls)
    report = verifier(model, tools=tools).check_sync(TRUE, limits=Limits(**limits))
    return results_in(model.requests[-1]), report


def test_a_tools_schema_comes_from_its_signature_and_docstring():
    @tool(effect="read")
    async def lookup(policy_id: str, schema: int = 1) -> dict:
        """Find a policy.

        Args:
            policy_id: As printed on it.
        """
        return {"next": schema + 1}

    assert lookup.parameters.description == "Find a policy."
    assert lookup.parameters.schema["required"] == ["policy_id"]
    assert lookup.parameters.schema["properties"]["policy_id"]["description"] == "As printed on it."
    calls = [call("lookup", policy_id="a", schema="4"), call("lookup", other=1), ToolCall(name="lookup", arguments="{")]
    (good, wrong, broken), _ = answers_to(calls, lookup)
    assert good == '{"next":5}'
    assert "policy_id: Field required" in wrong
    assert "not a JSON object" in broken


@pytest.mark.parametrize("make", [lambda: tool(erase, effect="reed"), lambda: tool("read"), lambda: tool(print)])
def test_a_bad_tool_is_refused_when_it_is_made(make):
    with pytest.raises((UsageError, ValueError)):
        make()


def test_tools_that_hang_or_raise_are_errors_and_are_reported():
    @tool(effect="read")
    def stuck():
        time.sleep(30)

    @tool(effect="read")
    async def also_stuck():
        await asyncio.Event().wait()

    @tool(effect="read")
    def empty():
        return next(iter(()))

    results, report = answers_to(
        [call("stuck"), call("also_stuck"), call("empty")], stuck, also_stuck, empty, tool_seconds=0.5
    )
    assert results[:2] == ["Error: no answer within 0.5 s"] * 2
    assert "StopIteration" in results[2]
    assert {each.tool for each in report.tool_errors} == {"stuck", "also_stuck", "empty"}


def test_a_long_result_is_cut_between_tokens_and_says_so():
    (result,), _ = answers_to(
        [call("big")], tool(lambda: "limit is 3000", effect="read", name="big"), tool_output_chars=11
    )
    assert result.startswith("limit is \n[Cut off")
    assert "proves no absence" in result


async def test_one_gate_serves_concurrent_runs():
    async def write(brief):
        await asyncio.sleep(0)
        return brief.context

    the_gate = Gate(drafter=Drafter.from_function(write), verifier=verifier(Judge()))
    results = await asyncio.gather(*(the_gate.run(context=text) for text in [TRUE, FALSE] * 10))
    assert [result.status for result in results] == ["emitted", "needs_human"] * 10


async def test_the_sync_call_works_under_a_running_loop_and_twice():
    the_gate = Gate(drafter=Drafter.from_function(lambda brief: TRUE), verifier=verifier(Judge()))
    assert [the_gate.run_sync().body for _ in range(2)] == [TRUE, TRUE]
