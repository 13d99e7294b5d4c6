"""The whole gate over the real SDKs."""

import asyncio
import json

import httpx
import pytest

from agentgate import Documents, Drafter, Gate, GateBlocked, Limits, Verifier
from agentgate.models import Price
from tests.models.apis import CHAT, MESSAGES, RESPONSES

TRUE, FALSE = "Refunds are paid by cheque.", "Refunds are paid in vouchers."
POLICY = Documents({"policy.md": f"# Policy\n\n{TRUE} Returns are free.\n"})


def drafting(api, text):
    return api.reply(calls=[(None, "submit_draft", {"text": text, "claims": [{"text": text, "quote": text}]})])


def verifying(api):
    """A server whose model searches the source, then judges each claim by what it found."""

    def answer(body):
        if not api.results(body):
            return api.reply(calls=[("1", "grep", {"pattern": "Refunds"})])
        assert TRUE in api.results(body)[0][1]
        verdicts = [
            {"claim_id": claim["id"], "quotes": [TRUE]}
            | ({"verdict": "PASS"} if claim["quote"] in TRUE else {"verdict": "FAIL", "actual": "by cheque"})
            for claim in json.loads(api.user_texts(body)[-1].splitlines()[-1])["claims"]
        ]
        return api.reply(calls=[("1", "submit_verdicts", {"verdicts": verdicts})])

    return answer


def one_server_for_both(api, text=TRUE):
    return lambda body: drafting(api, text) if "submit_draft" in api.schemas(body) else verifying(api)(body)


def gate_of(drafter, verifier, **settings):
    return Gate(drafter=Drafter(drafter), verifier=Verifier(verifier, sources=[POLICY]), **settings)


@pytest.mark.parametrize(
    ("writes", "judges"), [(MESSAGES, RESPONSES), (RESPONSES, MESSAGES), (MESSAGES, CHAT), (CHAT, MESSAGES)]
)
async def test_one_vendor_drafts_and_the_other_verifies(serve, writes, judges):
    drafter = serve(writes, drafting(writes, FALSE), drafting(writes, TRUE))
    verifier = serve(judges, verifying(judges))
    result = await gate_of(f"{writes.prefix}:d", f"{judges.prefix}:v").run("Answer ticket 4711.")
    assert (result.status, result.body, result.report.rounds) == ("emitted", TRUE, 2)
    assert "by cheque" in json.dumps(drafter.bodies[1])
    assert "ticket 4711" not in json.dumps(verifier.bodies)
    spent = {role: (usage.model_calls, usage.input_tokens) for role, usage in result.report.usage.items()}
    assert spent == {"drafter": (2, 20), "verifier": (4, 40)}


@pytest.mark.parametrize("draft", [None, TRUE], ids=["drafter", "verifier"])
async def test_a_429_on_every_call_uses_no_round_and_can_be_resumed(api, serve, draft):
    serve(api, httpx.Response(429))
    gate = gate_of(f"{api.prefix}:d", f"{api.prefix}:v")
    stopped = await gate.run("Answer.", draft=draft)
    assert (stopped.status, stopped.report.error.code, stopped.report.rounds) == ("error", "rate_limited", 0)
    assert not {claim.verdict for claim in stopped.report.claims} & {"PASS", "FAIL", "UNVERIFIABLE"}
    serve(api, one_server_for_both(api))
    resumed = await gate.resume(stopped)
    assert (resumed.body, resumed.report.rounds) == (TRUE, 1)


async def test_a_cut_off_draft_is_not_used_although_its_json_parses(api, serve):
    serve(api, api.ended("cut_off", calls=[("1", "submit_draft", {"text": TRUE, "claims": []})]))
    result = await gate_of(f"{api.prefix}:d", f"{api.prefix}:v").run("Answer.")
    assert (result.status, result.report.draft, result.report.claims) == ("error", None, ())
    assert "max_output_tokens" in result.report.error.message


@pytest.mark.parametrize("ending", ["refusal", "something_new"])
async def test_a_verifier_that_does_not_finish_gives_no_verdict(api, serve, ending):
    serve(api, api.ended(ending))
    result = await gate_of(f"{api.prefix}:d", f"{api.prefix}:v").run(draft=TRUE)
    assert result.report.error.code == ("refusal" if ending == "refusal" else "malformed")
    with pytest.raises(GateBlocked):
        _ = result.body


async def test_a_paused_turn_is_sent_back_to_go_on(serve):
    server = serve(MESSAGES, MESSAGES.ended("pause_turn", text="So far."), drafting(MESSAGES, TRUE))
    assert (await Drafter("anthropic:d").draft("Answer.")).text == TRUE
    assert server.bodies[1]["messages"][-1] == {"role": "assistant", "content": [{"type": "text", "text": "So far."}]}


async def test_the_sync_call_works_inside_async_def_and_twice_in_a_row(api, serve):
    serve(api, one_server_for_both(api))
    gate = gate_of(f"{api.prefix}:d", api.adapter("v", client=api.async_client()))
    assert [gate.run_sync("Answer.").body for _ in range(2)] == [TRUE, TRUE]
    assert [result.body for result in await asyncio.gather(gate.run("One."), gate.run("Two."))] == [TRUE, TRUE]


async def test_a_bare_envelope_ships_with_its_usage_unknown(api, serve):
    serve(api, lambda body: {**one_server_for_both(api)(body), "id": None, "usage": None})
    result = await gate_of(f"{api.prefix}:d", f"{api.prefix}:v").run("Answer.")
    assert result.body == TRUE
    assert [(usage.input_tokens, usage.cost) for usage in result.report.usage.values()] == [(None, None)] * 2


async def test_a_missing_key_ends_the_run_and_setting_it_lets_it_go_on(api, serve, monkeypatch):
    serve(api, one_server_for_both(api))
    gate = gate_of(f"{api.prefix}:d", f"{api.prefix}:v")
    with monkeypatch.context() as patch:
        patch.delenv(api.key_variable)
        patch.delenv(api.url_variable)
        stopped = await gate.run("Answer.")
    assert api.key_variable in stopped.report.error.message
    assert (await gate.resume(stopped)).body == TRUE


@pytest.mark.parametrize(("price", "code"), [(Price(input=100_000, output=0), "cost_limit"), (None, "cost_unknown")])
async def test_a_budget_in_money_stops_the_run(api, serve, price, code):
    server = serve(api, one_server_for_both(api))
    model = api.adapter("unlisted", price=price)
    result = await gate_of(model, model, limits=Limits(max_cost=0.5)).run("Answer.")
    assert (result.report.error.code, len(server.bodies)) == (code, 1)
    assert result.report.usage["drafter"].cost == (1 if price else None)
