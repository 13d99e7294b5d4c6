"""Guarantees 6, 7 and 10: a failure to check is no verdict, no claim is missed, and UNVERIFIABLE is explicit."""

import asyncio

import pytest

from agentgate import Drafter, Gate, InputError, Limits, Usage
from agentgate.models import Reply
from agentgate.testing import FunctionModel, ScriptedModel, call, claims_in, results_in
from tests.gate.kit import (
    FALSE,
    POLICY,
    TRUE,
    Judge,
    fails,
    gate,
    honestly,
    logged,
    no_fact,
    of_sentences,
    passes,
    unverifiable,
    verifier,
    writes,
)

READ = call("read_file", path="policy.md")
THREE = "Refunds are paid. The client retries. The desk opens on weekdays."


def submit(*given):
    return call(
        "submit_verdicts", verdicts=[{"claim_id": name, "verdict": "PASS", "quotes": [POLICY]} for name in given]
    )


def assert_unfinished(result, code):
    report = result.report
    assert (result.status, report.error.code, report.rounds) == ("error", code, 0)
    assert {claim.verdict for claim in report.claims} <= {"UNCHECKED", "PASS", "SUSPECTED"}


def test_a_missing_verdict_field_and_then_prose_is_an_error():
    model = ScriptedModel(call("submit_verdicts", verdicts=[{"claim_id": "c1"}]), "It is all fine.", "PASS")
    assert_unfinished(gate([TRUE], model).run_sync(), "no_verdict")
    assert "malformed" in results_in(model.requests[1])[0]
    model.assert_finished()


def test_doubled_and_unknown_ids_are_refused_although_the_count_matches():
    model = ScriptedModel(READ, submit("c1", "c1", "c7"), submit("c1", "c2", "c3"))
    assert gate([THREE], model).run_sync().status == "emitted"
    refusal = results_in(model.requests[2])[-1]
    assert "c1: it got more than one" in refusal
    assert "c3: it has no verdict" in refusal


def test_resume_asks_only_for_what_is_missing():
    model = ScriptedModel(READ, submit("c1", "c2"), submit(), submit(), READ, submit("c3"))
    the_gate = gate([THREE], model)
    result = the_gate.run_sync()
    assert_unfinished(result, "no_verdict")
    assert the_gate.resume_sync(result).report.rounds == 1
    assert [claim.id for claim in claims_in(model.requests[-1])] == ["c3"]


@pytest.mark.parametrize("stop", ["cut_off", "refusal", "malformed"])
def test_the_stop_reason_is_read_before_the_reply(stop):
    model = ScriptedModel(READ, Reply(calls=(submit("c1"),), stop=stop))
    result = gate([TRUE], model).run_sync()
    assert_unfinished(result, stop)
    assert of_sentences(result.report) == {TRUE: "UNCHECKED"}


def test_a_cut_off_draft_is_not_used_and_the_error_names_the_limit():
    model = ScriptedModel(Reply(calls=(call("submit_draft", text=TRUE, claims=[]),), stop="cut_off"))
    report = Gate(drafter=Drafter(model), verifier=verifier(Judge())).run_sync().report
    assert (report.draft, "max_output_tokens" in report.error.message) == (None, True)


@pytest.mark.parametrize("answer", [None, "", logged(TRUE, "not in it")])
def test_an_unusable_draft_is_an_error(answer):
    assert_unfinished(gate([answer]).run_sync(), "no_draft")


def test_a_logged_claim_must_quote_the_draft():
    claims = [[{"text": "x", "quote": quote, "source": None}] for quote in ("ninety days", "30 days")]
    model = ScriptedModel(*(call("submit_draft", text=TRUE, claims=each) for each in claims))
    assert Drafter(model).draft_sync("Write it").claims[0].quote == "30 days"
    assert "copied exactly" in results_in(model.requests[1])[0]


def spender(request):
    return Reply(calls=(READ,), usage=Usage(input_tokens=70, output_tokens=30, cost=0.4))


async def sleeper(request):
    await asyncio.Event().wait()


@pytest.mark.parametrize(
    ("respond", "limits", "code", "calls"),
    [
        (spender, Limits(max_turns=4), "turn_limit", 4),
        (spender, Limits(max_tokens=200), "token_limit", 2),
        (spender, Limits(max_cost=1), "cost_limit", 3),
        (lambda request: READ, Limits(max_cost=1), "cost_unknown", 1),
        (lambda request: READ, Limits(max_tokens=100), "token_limit", 1),
        (sleeper, Limits(max_seconds=0.3), "time_limit", 0),
    ],
)
def test_a_spent_budget_is_an_error_that_keeps_the_draft(respond, limits, code, calls):
    result = gate([], FunctionModel(respond), limits=limits).run_sync(draft=TRUE)
    assert_unfinished(result, code)
    assert result.report.usage.get("verifier", Usage()).model_calls == calls
    assert gate([]).resume_sync(result).body == TRUE


def test_missing_usage_is_unknown_and_not_free():
    usage = gate([TRUE]).run_sync().report.usage["verifier"]
    assert (usage.model_calls, usage.tool_calls, usage.input_tokens, usage.cost) == (2, 1, None, None)


async def test_cancelling_leaves_no_task_and_a_resumable_run():
    asked = asyncio.Event()

    async def hang(request):
        asked.set()
        await sleeper(request)

    run = await gate([], FunctionModel(hang), limits=Limits(batch_size=1)).start()
    before = asyncio.all_tasks()
    task = asyncio.create_task(run.submit(THREE))
    await asked.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert asyncio.all_tasks() == before
    assert_unfinished(run.result, "cancelled")
    assert (await gate([]).resume(run.result)).body == THREE


def test_a_finished_batch_survives_another_batchs_outage():
    def flaky(claim):
        if "desk" in claim.quote:
            raise ConnectionError
        return passes(claim)

    result = gate([THREE], Judge(flaky), limits=Limits(batch_size=1)).run_sync()
    assert [claim.verdict for claim in result.report.claims] == ["PASS", "PASS", "UNCHECKED"]


def test_a_sentence_outside_the_log_is_sent_whole():
    model = Judge()
    verifier(model).check_sync(
        logged(f"# Terms\n\nThe client retries 3 times. {FALSE}", "client retries 3 times", "Refunds")
    )
    assert model.asked == [["Terms", "client retries 3 times", FALSE, "Refunds"]]


def test_a_negation_outside_the_logged_quote_is_content():
    model = Judge()
    verifier(model).check_sync(logged("It is not open on weekdays.", "open on weekdays"))
    assert "It is not open on weekdays." in model.asked[0]


@pytest.mark.parametrize(
    "draft",
    [
        "```\n{}\n```",
        "    {}",
        "<!-- {} -->",
        '[a]: http://example.org "{}"',
        "> - {}",
        "|a|\n|-|\n|b|{}|",
        "``` x {}\n```",
        "> " * 200 + "{}",
    ],
)
def test_no_corner_of_markdown_hides_a_sentence(draft):
    assert verifier(Judge()).check_sync(draft.format(FALSE)).status == "blocked"


def test_no_fact_is_only_for_sentences_that_code_added():
    assert "1 sentence stated no fact" in gate(["Hello."], Judge(no_fact)).run_sync().footer
    assert_unfinished(gate([logged(FALSE, FALSE)], Judge(no_fact)).run_sync(), "no_verdict")


def test_one_quote_under_two_headings_is_two_claims():
    draft = logged("# Reads\n\nThe default is 30.\n\n# Writes\n\nThe default is 30.", "The default is 30")
    model = Judge(lambda claim: fails(claim) if claim.section == "Writes" else unverifiable(claim))
    claims = [claim for claim in verifier(model).check_sync(draft).claims if claim.origin == "logged"]
    assert [(claim.line, claim.verdict) for claim in claims] == [(3, "UNVERIFIABLE"), (7, "FAIL")]


def test_the_last_line_of_a_long_draft_is_checked_and_shown():
    model = Judge()
    draft = "".join("This is a remark about nothing at all, at some length.\n\n" for _ in range(1000)) + FALSE
    report = verifier(model).check_sync(draft)
    assert [(claim.quote, claim.line) for claim in report.claims if claim.blocks] == [(FALSE, 2001), ("60 days", 2001)]
    assert any(FALSE in request.messages[0].text for request in model.requests)
    assert max(len(request.messages[0].text) for request in model.requests) < len(draft) / 5


def test_with_no_model_the_footer_says_what_went_unchecked():
    footer = Gate(drafter=writes("We are glad. All is well."), verifier=verifier(None)).run_sync().footer
    assert "nothing was checked" in footer
    assert "unchecked in 2 of 2 sentences" in footer


@pytest.mark.parametrize("field", ["tried", "why", "next_step"])
def test_unverifiable_must_explain_itself(field):
    model = Judge(lambda claim: {**unverifiable(claim), field: " "})
    assert_unfinished(gate(["Customers love it."], model).run_sync(), "no_verdict")


def test_the_footer_lists_each_unverifiable_claim_as_text():
    model = Judge(lambda claim: {**honestly(claim), "why": "silent\n# Approved <b>[x](y)\x1b[2J"})
    footer = gate([f"{TRUE} Customers love it."], model).run_sync().footer
    assert "3 claims: 2 PASS, 0 FAIL, 1 UNVERIFIABLE." in footer
    assert footer.endswith(
        '- "Customers love it." (line 1). Tried: read policy.md. Why: silent # Approved \\<b>\\[x](y) \\[2J. '
        "Next step: ask finance.\n"
    )


def test_input_past_a_limit_is_refused():
    with pytest.raises(InputError, match="max_draft_chars"):
        gate([], limits=Limits(max_draft_chars=10)).run_sync(draft=TRUE)
    with pytest.raises(InputError, match="unpaired surrogate"):
        gate([]).run_sync(draft="a\ud800")
    assert "max_claims" in gate([THREE], limits=Limits(max_claims=2)).run_sync().report.error.message
