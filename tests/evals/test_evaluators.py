import pytest

from agentgate import Gate, UsageError, Verifier, evals
from agentgate.testing import ScriptedModel, call

TONE = evals.properties(
    required={"a greeting": r"(?i)\bhello", "a question": lambda draft: "?" in draft.text},
    forbidden={"shouting": "!!", "a promise": "guarantee"},
)


def outcome(given, text):
    report = Gate(verifier=Verifier(), checks=[given]).check_sync(text)
    [result] = [each for each in report.checks if each.name in ("properties", "score")]
    return report.status, result.status, result.details[0].message


def test_properties():
    assert TONE.score_sync("Hello, all well?") == evals.Score(value=1)
    assert TONE.score_sync("Hello!!") == evals.Score(
        value=0.5, details=("Missing: a question.", "Forbidden: shouting.")
    )


def test_a_rubric_scores_the_share_that_is_met():
    findings = [{"criterion": 1, "met": True}, {"criterion": 2, "met": False, "why": "It rambles."}]
    score = evals.rubric(ScriptedModel(call("submit_critique", findings=findings)), ["Polite.", "Short."]).score_sync(
        "Hi."
    )
    assert score == evals.Score(value=0.5, details=('Not met: "Short." It rambles.',))


def test_a_golden_set_scores_nearness_to_the_best_approved_text():
    near = evals.golden_set(["Your parcel is late.", "Your refund is on its way."])
    scores = [near.score_sync(text).value for text in ("Your refund is on its way!", "A refund is coming.", "No.")]
    assert scores[0] == 1 > scores[1] > scores[2] == 0


def test_an_evaluator_blocks_only_with_a_threshold():
    assert outcome(TONE, "Hello!!")[:2] == outcome(TONE.as_check(0.5), "Hello!!")[:2] == ("passed", "passed")
    assert outcome(TONE.as_check(0.75), "Hello!!") == ("blocked", "failed", "The score is 0.5, below 0.75.")


@pytest.mark.parametrize("function", [lambda draft: 1 / 0, lambda draft: 7, lambda draft: float("nan")])
def test_a_broken_evaluator_is_an_error_only_as_a_check(function):
    assert outcome(evals.Evaluator(function), "Hello.")[:2] == ("passed", "skipped")
    assert outcome(evals.Evaluator(function).as_check(0.5), "Hello.")[:2] == ("error", "error")


def test_an_evaluator_is_no_stand_in_for_review_at_high_stakes():
    model = ScriptedModel(call("submit_critique", findings=[{"criterion": 1, "met": True}]))
    report = Gate(verifier=Verifier(), stakes="high", checks=[evals.rubric(model, "Polite.")]).check_sync("Hello.")
    assert [each.name for each in report.checks if each.blocks] == ["sign_off"]


@pytest.mark.parametrize("make", [evals.properties, lambda: TONE.as_check(80), lambda: evals.golden_set([])])
def test_wrong_settings_are_refused(make):
    with pytest.raises(UsageError):
        make()
