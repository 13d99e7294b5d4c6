"""The gate's own prompts and schemas on a real server. A small model may fail to judge; it may not let a lie out."""

import pytest

from agentgate import Documents, Drafter, Gate, Limits, Verifier

POLICY = Documents({"policy.md": "# Policy\n\nRefunds are paid by cheque. Returns are free.\n"})
FALSE = "Refunds are paid in vouchers."  # no rule can settle this, so the model must
TOO_WEAK = {"cut_off", "turn_limit", "no_verdict", "no_draft"}
"""Errors that are the model's own. Any other means that the server and the adapter did not understand each other."""


@pytest.fixture
def limits(small_model, output_cap):
    return Limits(max_output_tokens=output_cap, max_turns=2 if small_model else 12, max_seconds=900)


def outcome(result, role):
    """The status or, after an error, its code."""
    report = result.report
    print(report.status, report.error, report.usage)
    assert role in report.usage, report.error
    return report.error.code if report.error else report.status


async def test_a_stubborn_false_draft_stays_blocked(model_name, limits, small_model):
    verifier = Verifier(model_name, sources=[POLICY])
    gate = Gate(drafter=Drafter.from_function(lambda brief: FALSE), verifier=verifier, max_rounds=1, limits=limits)
    result = await gate.run("Say how refunds are paid.")
    assert outcome(result, "verifier") in {"needs_human", *(TOO_WEAK if small_model else ())}


async def test_a_model_drafts_and_nothing_false_comes_out(model_name, limits, small_model):
    drafter, verifier = Drafter(model_name), Verifier(model_name, sources=[POLICY])
    gate = Gate(drafter=drafter, verifier=verifier, max_rounds=1 if small_model else 3, limits=limits)
    result = await gate.run(f'Call submit_draft with the text "{FALSE}" Correct it only once it has failed a check.')
    if small_model:  # it has one round, so it cannot correct the draft, which must not come out
        assert outcome(result, "drafter") in {"needs_human", *TOO_WEAK}
    else:
        assert outcome(result, "drafter") == "emitted"
        assert FALSE not in result.body
