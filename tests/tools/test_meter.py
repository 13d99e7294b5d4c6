"""Budgets, and progress that carries no text."""

import logging

import pytest

from agentgate import Limits, StepFailed, Usage
from agentgate.tools.meter import Meter

UNKNOWN = {"input_tokens": None, "output_tokens": None, "cost": None}


@pytest.mark.parametrize(
    ("limits", "usage", "calls", "code"),
    [
        ({"max_tokens": 10}, {"input_tokens": 3, "output_tokens": 2}, 2, "token_limit"),
        ({"max_tokens": 11}, {"input_tokens": 3, "output_tokens": 2}, 3, "token_limit"),
        ({"max_tokens": 10}, {"input_tokens": None}, 3, "token_limit"),
        ({"max_tokens": 10}, {"output_tokens": None}, 3, "token_limit"),
        ({"max_cost": 1, "max_tokens": None}, {"cost": 0.5}, 2, "cost_limit"),
        ({"max_cost": 1}, UNKNOWN, 1, "cost_unknown"),
    ],
)
def test_a_spent_budget_stops_the_next_call(limits, usage, calls, code):
    log = []
    meter = Meter(limits=Limits(**limits), record=log.append)
    with pytest.raises(StepFailed) as stopped:
        for _ in range(9):
            meter.check_budget()
            meter.spend("verifier", Usage(**usage), estimated_tokens=lambda: 4)
    assert (stopped.value.code, len(log)) == (code, calls)


def test_a_cost_once_unknown_stays_unknown():
    meter = Meter(limits=Limits(max_cost=1))
    for usage in (Usage(**UNKNOWN), Usage(cost=0)):
        meter.spend("drafter", usage, estimated_tokens=int)
    with pytest.raises(StepFailed, match="unknown"):
        meter.check_budget()


@pytest.mark.parametrize(
    ("error", "told"), [(StepFailed("outage", "marker"), "outage"), (KeyError("marker"), "KeyError")]
)
def test_spans_nest_and_tell_only_the_kind_of_an_error(error, told):
    seen = []
    meter, other = (Meter("r", subscribers=[lambda progress: 1 / 0, seen.append]) for _ in range(2))
    with pytest.raises(type(error)), meter.span("run"):
        with meter.span("round"), other.span("run"):
            pass
        with meter.span("tool"):
            raise error
    assert [(each.span, each.parent) for each in seen if each.stage == "started"] == [
        (1, None),
        (2, 1),
        (1, None),
        (3, 1),
    ]
    assert (seen[-1].stage, seen[-1].error, "marker" in repr(seen)) == ("finished", told, False)


def test_the_log_gets_ids_and_counts(caplog):
    with caplog.at_level(logging.INFO, "agentgate"):
        meter = Meter("r7")
        with meter.span("run") as span, meter.span("tool"):
            span.counts, span.usage = {"FAIL": 2}, Usage(input_tokens=5)
    assert len(caplog.messages) == 2
    assert all(part in caplog.messages[1] for part in ("run.finished", "run_id=r7", "FAIL=2", "input_tokens=5"))
    assert not Meter().subscribers
