"""`Fallback`, `second_opinion`, and which model a report names."""

import json

import httpx
import httpx2
import pytest

from agentgate import Drafter, Finalizer, Gate, StepFailed, UsageError, Verifier, tool
from agentgate.cli import main
from agentgate.integrations.otel import with_content
from agentgate.models import Fallback, Reply
from agentgate.render import render
from agentgate.testing import FunctionModel, ScriptedModel, call, claims_in
from tests.models.apis import CHAT, HELLO, MESSAGES
from tests.models.test_whole_gate import FALSE, POLICY, TRUE, drafting, gate_of, one_server_for_both

DOWN = StepFailed("model_unavailable", "It is down.")
BROKE_OFF = Reply(stop="malformed", detail="error")


def named(name, *turns):
    model = ScriptedModel(*turns)
    model.name = name
    return model


def says(verdict, only=slice(None), **fields):
    def turn(request):
        claims = claims_in(request)[only]
        return call("submit_verdicts", verdicts=[{"claim_id": c.id, "verdict": verdict, **fields} for c in claims])

    return turn


PASS = says("PASS", lines=["policy.md:3"])


@pytest.mark.parametrize(
    "outage",
    [
        httpx.Response(503),
        httpx.Response(429, headers={"retry-after": "60"}),
        httpx.Response(429, json={"error": {"code": "insufficient_quota"}}),
        httpx.Response(403, json={"error": {"message": "Key limit exceeded (total limit)."}}),
        httpx.Response(200, text="<html>Down for maintenance</html>"),
        httpx.Response(200, text=" "),
        httpx2.ConnectError("refused"),
    ],
)
async def test_a_run_outlives_an_outage_and_names_who_wrote_and_judged(serve, waits, outage):
    serve(MESSAGES, drafting(MESSAGES, FALSE), outage)
    serve(CHAT, one_server_for_both(CHAT))
    model = Fallback("anthropic:a", "openai-chat:b")
    report = (await gate_of(model, model).run("Answer.")).report
    assert (report.status, report.history[0].draft.model, report.draft.model) == (
        "emitted",
        "anthropic:a",
        "openai-chat:b",
    )
    assert {claim.model for claim in (*report.claims, *report.history[0].blocking)} == {"openai-chat:b"}
    assert max(waits, default=0) < 20
    for format in ("table", "markdown", "html"):
        assert "Judged by openai-chat" in render(report, format, width=200)


@pytest.mark.parametrize("wrap", [lambda model: model, with_content, Fallback], ids=["bare", "wrapped", "nested"])
@pytest.mark.parametrize("outage", [DOWN, ConnectionResetError(), TimeoutError(), BROKE_OFF])
async def test_the_next_model_starts_afresh_with_all_its_re_asks(wrap, outage):
    first = named("first", call("grep", pattern="Refunds"), "Hm.", "Hm.", outage)
    second = named("second", "Hm.", "Hm.", PASS)
    report = await Verifier(wrap(Fallback(first, second)), sources=[POLICY]).check(TRUE)
    assert [(claim.verdict, claim.model) for claim in report.claims] == [("PASS", "second")]
    assert second.requests[0] == first.requests[0]


async def test_a_fail_given_before_the_outage_stands():
    first, second = named("first", says("FAIL", only=slice(1)), DOWN), named("second", PASS)
    report = await Verifier(Fallback(first, second), sources=[POLICY]).check(
        "Refunds go by cheque. Returns cost nothing, free."
    )
    assert [(claim.verdict, claim.model) for claim in report.claims] == [("FAIL", "first"), ("PASS", "second")]


@pytest.mark.parametrize(
    ("turn", "code"),
    [
        (says("FAIL"), None),
        (Reply(stop="refusal"), "refusal"),
        (Reply(stop="cut_off"), "cut_off"),
        (Reply(stop="malformed", detail="safety"), "malformed"),
        (StepFailed("access_denied", "Check the key."), "access_denied"),
        (KeyError("a bug"), "model_raised"),
    ],
)
async def test_nothing_but_an_outage_moves_it_on(turn, code):
    second = ScriptedModel(PASS)
    report = await Verifier(Fallback(ScriptedModel(turn), second), sources=[POLICY]).check(TRUE)
    assert (report.error and report.error.code, second.requests) == (code, [])
    assert report.status != "passed"


async def test_when_all_are_down_the_error_names_each_and_the_last_was_waited_for(serve, waits):
    serve(MESSAGES, httpx.Response(402))
    serve(CHAT, httpx.Response(429, headers={"retry-after": "60"}))
    with pytest.raises(StepFailed, match=r"openai-chat:b is rate limited.*anthropic:a failed with out_of_credit"):
        await Fallback("anthropic:a", "openai-chat:b").respond(HELLO)
    assert waits == [60] * 3


async def test_a_document_is_not_delivered_twice():
    sent = []

    @tool(effect="emit")
    def send(document: str) -> None:
        """Send it."""
        sent.append(document)

    second = ScriptedModel(call("send"), call("submit_delivery"))
    finalizer = Finalizer(Fallback(ScriptedModel(call("send"), DOWN), second), tools=[send])
    result = await Gate(drafter=Drafter.corrector(), verifier=Verifier(), finalizer=finalizer).run(draft=TRUE)
    assert (result.status, len(sent)) == ("emitted", 1)
    assert "called: send" in second.requests[0].messages[-1].text


@pytest.mark.parametrize("models", [(), ([ScriptedModel()],), ("nobody:m",)])
def test_a_fallback_of_no_models_is_refused(models):
    with pytest.raises(UsageError):
        Fallback(*models)


REWORDED = (
    "Refunds are paid on paper.",
    says("PASS", lines=["policy.md:3"], steps=[{"draft": "on paper", "means": "by cheque"}]),
)
EXPLAINED = ("Thanks for writing to us, Maria.", says("NO_FACT", why="It greets the reader."))


@pytest.mark.parametrize(("draft", "turn"), [REWORDED, EXPLAINED])
async def test_another_model_reads_what_rests_on_the_first_ones_word(draft, turn):
    async def checked(**second):
        (claim,) = (await Verifier(named("first", turn), sources=[POLICY], **second).check(draft)).claims
        return claim.blocks, claim.model, claim.second_model

    unsure = says("UNVERIFIABLE", tried="Read it.", why="Unclear.", next_step="Ask.")
    assert await checked() == (False, "first", None)
    assert await checked(second_opinion=named("other", turn)) == (False, "first", "other")
    assert await checked(second_opinion=named("other", unsure)) == (True, "first", "other")
    assert await checked(second_opinion=named("other", says("FAIL"))) == (True, "other", None)


async def test_what_code_has_proved_costs_no_second_opinion():
    other = ScriptedModel()
    report = await Verifier(ScriptedModel(PASS), sources=[POLICY], second_opinion=other).check(TRUE)
    assert (report.status, other.requests) == ("passed", [])


async def test_a_judge_of_your_own_gets_a_second_opinion_too():
    class Hasty(Verifier):
        async def judge(self, draft, claims, tools):
            return [{"claim_id": claim.id, "verdict": "NO_FACT", "why": "A greeting."} for claim in claims]

    report = await Hasty(sources=[POLICY], second_opinion=named("other", says("FAIL"))).check(EXPLAINED[0])
    assert [(claim.verdict, claim.model) for claim in report.claims] == [("FAIL", "other")]


async def test_an_outage_of_the_second_model_passes_nothing_and_a_resume_cannot_drop_it(tmp_path):
    draft, turn = REWORDED

    def gate(**second):
        verifier = Verifier(FunctionModel(turn), sources=[POLICY], **second)
        return Gate(drafter=Drafter.corrector(), verifier=verifier, store=tmp_path / "runs.db")

    stopped = await gate(second_opinion=ScriptedModel(DOWN)).run(draft=draft, run_id="r")
    assert (stopped.status, stopped.report.claims[0].verdict) == ("error", "UNCHECKED")
    with pytest.raises(UsageError, match="a second opinion"):
        await gate().resume("r")
    assert (await gate(second_opinion=named("other", turn)).resume("r")).report.claims[0].second_model == "other"


def test_a_second_opinion_needs_a_first():
    with pytest.raises(UsageError, match="needs a first"):
        Verifier(second_opinion=ScriptedModel())


@pytest.mark.parametrize("by_flag", [True, False], ids=["flag", "setting"])
def test_the_command_line_takes_both_and_a_resume_keeps_them(serve, tmp_path, monkeypatch, capsys, by_flag):
    def passes_over(api):
        def answer(body):
            claims = json.loads(api.user_texts(body)[-1].splitlines()[-1])["claims"]
            verdicts = [{"claim_id": each["id"], "verdict": "NO_FACT", "why": "A greeting."} for each in claims]
            return api.reply(calls=[("1", "submit_verdicts", {"verdicts": verdicts})])

        return answer

    monkeypatch.chdir(tmp_path)
    (tmp_path / "policy.md").write_text(TRUE)
    (tmp_path / "draft.md").write_text(EXPLAINED[0])
    (tmp_path / "pyproject.toml").write_text("[tool.agentgate]\n" + 'second-opinion = "anthropic:c"' * (not by_flag))
    serve(CHAT, lambda body: httpx.Response(503) if body["model"] == "a" else passes_over(CHAT)(body))
    serve(MESSAGES, httpx.Response(503))
    common = ["--store", "runs.db", "--format", "json"]
    models = ["--verifier", "openai-chat:a, openai-chat:b", *["--second-opinion", "anthropic:c"] * by_flag]
    main(["check", "draft.md", "--source", "policy.md", *models, *common])
    stopped = json.loads(capsys.readouterr().out)
    assert stopped["error"]["code"] == "model_unavailable"
    (tmp_path / "pyproject.toml").unlink()
    serve(MESSAGES, passes_over(MESSAGES))
    main(["resume", stopped["run_id"], *common])
    (claim,) = json.loads(capsys.readouterr().out)["claims"]
    assert (claim["model"], claim["second_model"]) == ("openai-chat:b", "anthropic:c")
