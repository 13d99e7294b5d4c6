"""Ways in which agents go wrong that once lost a FAIL, a delivery or a part of the draft."""

import asyncio
import json

import pytest

from agentgate import Documents, Drafter, Finalizer, Gate, Verifier, tool
from agentgate.testing import FunctionModel, ScriptedModel, call
from tests.gate.kit import FALSE, TRUE, Judge, fails, gate, logged, passes, policy, unverifiable, verdicts, verifier

FAIL = {"claim_id": "c1", "verdict": "FAIL"}
SHRUG = {"claim_id": "c1", "verdict": "UNVERIFIABLE", "tried": "Grep.", "why": "Silent.", "next_step": "Ask."}


@pytest.mark.parametrize("misshapen", [FAIL, json.dumps([FAIL]), json.dumps(FAIL)])
def test_a_fail_in_a_misshapen_submission_stands(misshapen):
    model = ScriptedModel(call("submit_verdicts", verdicts=misshapen), call("submit_verdicts", verdicts=[SHRUG]))
    assert verdicts(verifier(model).check_sync(FALSE))[FALSE] == "FAIL"


@pytest.mark.parametrize("misshapen", [SHRUG, json.dumps([SHRUG]), "[" * 5000, None])
def test_nothing_else_in_one_does(misshapen):
    model = FunctionModel(lambda request: call("submit_verdicts", verdicts=misshapen))
    assert verifier(model).check_sync(FALSE).error.code == "no_verdict"


def test_a_fail_that_a_judge_gave_before_it_raised_stands():
    class Stumbling(Verifier):
        def judge(self, draft, claims, tools):
            yield from (fails(claims[0]), unverifiable(claims[1]))
            raise OSError

    report = Stumbling(sources=[policy()]).check_sync("Ash is red. Oak is tall.")
    assert (report.status, list(verdicts(report).values())) == ("error", ["FAIL", "UNCHECKED"])


def test_a_cancellation_that_nobody_asked_of_the_run_is_an_error_like_any_other():
    stopped = gate([TRUE], ScriptedModel(asyncio.CancelledError())).run_sync()
    assert (stopped.status, gate([TRUE]).resume_sync(stopped).body) == ("error", TRUE)


def test_a_delivery_that_failed_before_a_resume_does_not_count_as_one():
    def send(document):
        raise ConnectionRefusedError

    model = ScriptedModel(call("send"), *[call("submit_delivery")] * 4)
    the_gate = gate([TRUE], finalizer=Finalizer(model, tools=[tool(send, effect="emit")]))
    first = the_gate.run_sync()
    assert (first.report.error.code, the_gate.resume_sync(first).report.error.code) == ("emit_failed", "not_delivered")


@pytest.mark.parametrize(
    ("draft", "quote", "source", "actual", "corrected"),
    [
        ("Pay in 60 days.", "60 days.", "Pay in 30 days, please.", "30 days", "Pay in 30 days."),
        ("Pay in 60 days.", "60", "Pay in 30 days, please.", "in 30 days", "Pay in 30 days."),
        ("Pay in 60 dayshifts.", "60", "Pay in 30 days, please.", "30 days", "Pay in 30 days dayshifts."),
        ("Pay in `60`.", "`60`", "Pay in 30 days, please.", "30", "Pay in `30`."),
        ("退款需要60天。", "60", "注意：退款需要30天。", "30天", "退款需要30天。"),
        ("退款需要60天。", "退款需要60天。", "时间：30天。", "30天", "退款需要60天。"),
    ],
)
def test_the_corrector_neither_doubles_nor_wipes_out_words(draft, quote, source, actual, corrected):
    model = Judge(lambda claim: fails(claim, source, actual=actual) if "60" in claim.quote else passes(claim, source))
    the_gate = Gate(drafter=Drafter.corrector(), verifier=verifier(model, Documents({"policy.md": source})))
    assert the_gate.run_sync(draft=logged(draft, quote)).report.draft.text == corrected
