import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from agentgate import AgentgateError, UsageError
from agentgate.findings import FindingRefused, Ledger

GATING = {"error_rate": lambda rate: rate > 0.01, "data_loss": lambda lost: lost is True}
WHY = "Billing exports no metrics, and its log is the record of each charge."


def record(ledger, source="metrics", subject="checkout", severity="high", **more):
    return ledger.record(source=source, subject=subject, severity=severity, **{"observation": "It fails.", **more})


def standings(ledger):
    return {each.id: each.standing for each in ledger.grade()}


@pytest.mark.parametrize(
    "evidence", [None, {"latency": 9}, {"error_rate": 0.01}, {"error_rate": "high"}, {"error_rate": None}]
)
def test_critical_without_a_satisfied_field_is_refused_and_told_what_would_do(evidence):
    ledger = Ledger(gating=GATING)
    with pytest.raises(FindingRefused, match="error_rate, data_loss") as refusal:
        record(ledger, severity="critical", evidence=evidence)
    assert isinstance(refusal.value, AgentgateError)
    assert ledger.grade() == []
    assert [each.code for each in ledger.report().refusals] == ["not_gated"]


def test_one_satisfied_field_is_enough_though_another_predicate_raises():
    finding = record(Ledger(gating=GATING), severity="critical", evidence={"error_rate": "?", "data_loss": True})
    assert (finding.id, finding.claimed) == ("F1", "critical")


@pytest.mark.parametrize("severity", ["low", "medium", "high"])
def test_lower_tiers_are_not_gated(severity):
    assert record(Ledger(gating=GATING), severity=severity, evidence={"error_rate": 0}).claimed == severity


@pytest.mark.parametrize("severity", ["critical", " CRITICAL "])
def test_with_no_fields_nothing_is_critical(severity):
    with pytest.raises(FindingRefused, match="declares no gating field"):
        record(Ledger(), severity=severity)


def test_the_fields_cannot_change():
    gating = dict(GATING)
    ledger = Ledger(gating=gating)
    gating["mood"] = bool
    with pytest.raises(FindingRefused):
        record(ledger, severity="critical", evidence={"mood": True})
    with pytest.raises(AttributeError):
        ledger.gating_fields = ("mood",)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"severity": "urgent"}, "low, medium, high, critical"),
        ({"subject": " \u200b"}, "`subject` is empty"),
        ({"source": ""}, "`source` is empty"),
        ({"observation": None}, "observation"),
        ({"observation": "\ud800"}, "valid text"),
        ({"evidence": {"error_rate": float("inf")}}, "finite"),
        ({"evidence": {"when": object()}}, "JSON"),
        ({"evidence": [1]}, "evidence"),
    ],
)
def test_a_malformed_finding_is_refused_with_its_cause(change, cause):
    ledger = Ledger(gating=GATING)
    with pytest.raises(FindingRefused, match=cause):
        record(ledger, **change)
    assert ledger.findings == ()


async def always(value):
    return False


@pytest.mark.parametrize(
    "settings",
    [
        {"gating": ["error_rate"]},
        {"gating": {"error_rate": 0.01}},
        {"gating": {"error_rate": always}},
        {"normalisers": str.lower},
        {"upstreams": {"loki": "logs"}},
        {"justification_floor": -1},
        {"origin": "path"},
    ],
)
def test_bad_settings_are_refused_at_once(settings):
    with pytest.raises(UsageError):
        Ledger(**settings)


def test_nothing_that_is_handed_in_or_out_can_change_the_ledger():
    ledger, evidence = Ledger(gating={"hosts": lambda hosts: hosts.pop()}), {"hosts": ["a"]}
    finding = record(ledger, severity="critical", evidence=evidence)
    for each in (evidence, finding.evidence, ledger.findings[0].evidence, ledger.grade()[0].evidence):
        each["hosts"].append("b")
    assert ledger.findings[0].evidence == {"hosts": ["a"]}


def test_concurrent_writers_lose_nothing_and_share_no_id(monkeypatch):
    def slow_id(number):
        time.sleep(0)  # hands over to another thread in the middle of a write
        return f"F{number}"

    monkeypatch.setattr("agentgate.findings.log.finding_id", slow_id)
    ledger = Ledger()
    with ThreadPoolExecutor(8) as pool:
        ids = list(pool.map(lambda n: record(ledger, observation=str(n)).id, range(400)))
    assert len(set(ids)) == 400
    assert {each.id: each.observation for each in ledger.grade()} == {name: str(n) for n, name in enumerate(ids)}


def test_the_four_standings_in_report_order():
    ledger = Ledger(gating=GATING)
    record(ledger, subject="search", severity="critical", evidence={"error_rate": 0.5})
    record(ledger, source="logs", severity="low")
    record(ledger, subject="billing", justification=WHY)
    record(ledger)
    record(ledger, subject="mail", severity="medium")
    assert [(each.id, each.claimed, each.enforced, each.standing, each.corroborated_by) for each in ledger.grade()] == [
        ("F4", "high", "high", "corroborated", ("F2",)),
        ("F3", "high", "high", "single_source", ()),
        ("F5", "medium", "medium", "not_elevated", ()),
        ("F2", "low", "low", "not_elevated", ()),
        ("F1", "critical", "medium", "downgraded", ()),
    ]
    assert "no justification" in ledger.grade()[-1].reason


@pytest.mark.parametrize("again", ["metrics", " Metrics ", "met\u200brics", "ｍｅｔｒｉｃｓ"])
def test_a_source_cannot_corroborate_itself(again):
    ledger = Ledger()
    record(ledger)
    record(ledger, source=again)
    assert set(standings(ledger).values()) == {"downgraded"}


def test_sources_that_share_an_upstream_are_one_even_through_a_third():
    ledger = Ledger(upstreams={"prometheus": ["metrics", "alerts"], "pager": ["alerts", "pages/*"]})
    for source in ("metrics", "alerts", "pages/night", "prometheus"):
        record(ledger, source=source)
    assert set(standings(ledger).values()) == {"downgraded"}
    record(ledger, source="logs", severity="low")
    assert ledger.grade()[0].corroborated_by == ("F5",)


@pytest.mark.parametrize(
    "padded",
    [
        "Looks bad." + " " * 60,
        "Looks" + "\t\n\u00a0" * 30 + "bad.",
        "Looks bad" + "." * 60,
        "Looks bad " + "-= " * 30,
        "Looks bad" + "\u200b\u3164" * 60,
        "x" * 100,
        "abc" * 40,
        "very " * 20 + "bad",
        "It is bad. " * 10,
        "很严重" * 30,
    ],
)
def test_padding_does_not_count(padded):
    ledger = Ledger()
    record(ledger, justification=padded)
    assert standings(ledger) == {"F1": "downgraded"}


@pytest.mark.parametrize(
    "text", [WHY, "The log of the job has 1000 of the 2000 rows.", "计费服务没有指标，日志是唯一记录。"]
)
def test_a_plain_sentence_counts_in_full_and_must_be_above_the_floor(text):
    for floor, standing in ((len(text) - 1, "single_source"), (len(text), "downgraded")):
        ledger = Ledger(justification_floor=floor)
        record(ledger, justification=text)
        assert standings(ledger) == {"F1": standing}


def test_many_siblings_are_counted_and_ten_are_listed_from_every_source():
    ledger = Ledger()
    record(ledger)
    for _ in range(30):
        record(ledger, source="logs", severity="medium")
    last = record(ledger, source="traces", severity="low")
    (first, *_) = ledger.grade()
    assert (len(first.corroborated_by), first.corroborations) == (10, 31)
    assert last.id in first.corroborated_by
    assert "and 21 more" in ledger.render(width=400)


def test_ratios():
    ledger = Ledger()
    assert set(ledger.report().ratios.model_dump().values()) == {None}
    for source, subject, severity in [("a", "x", "high"), ("b", "x", "medium"), ("a", "y", "high"), ("a", "z", "high")]:
        record(ledger, source, subject, severity)
    record(ledger, subject="w", justification=WHY)
    for _ in range(3):
        with pytest.raises(FindingRefused):
            record(ledger, severity="critical")
    expected = {"refused": 3 / 8, "corroborated": 1 / 4, "single_source": 1 / 4, "downgraded": 2 / 4, "medium": 1 / 5}
    assert json.loads(ledger.render("json"))["ratios"] == expected
