import json
from pathlib import Path

import pytest

from agentgate import InputError
from agentgate.findings import Ledger

# Written by the first release. Never regenerate it: add a new file for a new version.
VERSION_1 = Path(__file__).with_name("ledger_v1.json").read_text(encoding="utf-8")
GATING = {"error_rate": lambda rate: rate > 0.01, "orders_lost": lambda count: count > 0}


@pytest.mark.parametrize(
    "saved",
    [VERSION_1, "\ufeff" + VERSION_1.replace("\n", "\r\n"), VERSION_1.encode("utf-8-sig"), VERSION_1.encode("utf-16")],
    ids=["plain", "bom-crlf", "bytes", "utf-16"],
)
def test_version_1_opens_and_grades_as_it_did(saved):
    ledger = Ledger.from_json(saved, GATING)
    assert [(each.id, each.enforced, each.standing) for each in ledger.grade()] == [
        ("F1", "critical", "corroborated"),
        ("F2", "high", "corroborated"),
        ("F4", "high", "single_source"),
        ("F3", "medium", "not_elevated"),
        ("F6", "low", "not_elevated"),
        ("F5", "medium", "downgraded"),
    ]
    assert ledger.report().ratios.refused == 0.25
    assert len(ledger.listing().files) == 6
    assert ledger.record(source="s", subject="x", observation="o", severity="low").id == "F7"


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda data: data.update(format_version=2), "version 2.*Upgrade"),
        (lambda data: data.pop("format_version"), "no format version"),
        (lambda data: data.pop("format"), "not a ledger"),
        (lambda data: data.pop("upstreams"), "damaged: upstreams"),
        (lambda data: data["findings"].pop(1), "F2 is missing"),
        (lambda data: data["findings"][0].update(claimed="urgent"), "damaged: findings.0.claimed"),
        (lambda data: data["findings"][1].update(claimed="critical"), "F2 does not pass the record-time gate"),
        (lambda data: data["findings"][0]["evidence"].update(error_rate=0.9), "F1 does not pass.*quote"),
        (lambda data: data["findings"][0]["evidence"].update(error_rate=float("nan")), "F1 does not pass"),
        (lambda data: data["gating_fields"].append("mood"), "cannot change"),
    ],
)
def test_an_edited_or_newer_file_is_refused_with_its_cause(edit, cause):
    data = json.loads(VERSION_1)
    edit(data)
    with pytest.raises(InputError, match=cause):
        Ledger.from_json(json.dumps(data), GATING)


def test_a_grade_written_into_the_file_counts_for_nothing():
    data = json.loads(VERSION_1)
    data["findings"][4].update(enforced="high", standing="corroborated")
    assert Ledger.from_json(json.dumps(data), GATING).grade()[-1].standing == "downgraded"


@pytest.mark.parametrize(
    "text", ["", VERSION_1[:500], "[]", b"\xff\xfe\x00", "[" * 100_000, Path("a.json")], ids=range(6)
)
def test_what_is_no_ledger_is_an_input_error(text):
    with pytest.raises(InputError):
        Ledger.from_json(text, GATING)


def test_loading_needs_the_same_gate():
    with pytest.raises(InputError, match=r"error_rate.*Pass gating="):
        Ledger.from_json(VERSION_1)
    with pytest.raises(InputError, match="F1 does not pass"):
        Ledger.from_json(VERSION_1, {**GATING, "error_rate": lambda rate: rate > 0.5})
