"""What an investigation meets: errors in logs, clean logs, and a summary that names services."""

import pytest

from agentgate import Verifier
from agentgate.findings import Ledger, Recorder


def verdict(ledger, draft, *lines):
    class Pointing(Verifier):
        async def judge(self, draft, claims, tools):
            for path in {each.partition(":")[0] for each in lines}:
                await tools.call("read_file", path=path)
            return [{"claim_id": each.id, "verdict": "PASS", "lines": lines} for each in claims]

    (claim,) = Pointing(sources=[ledger]).check_sync(draft).claims
    return claim.verdict


def recorded(result, quote=None, subject="checkout", **more):
    ledger = Ledger()
    recorder = Recorder(ledger)
    recorder.note("probe", {"service": "prod/checkout"}, result)
    recorder.record_finding(subject, "Seen.", "low", quote or result, **more)
    return ledger


@pytest.mark.parametrize(
    "log",
    [
        "ERROR: the pool lost 50 connections",
        "Traceback (most recent call last):\nOSError: No such file, so the pool lost 50 connections",
        "ERROR prod/checkout: user not found\nException: the pool lost 50 connections",
    ],
)
def test_an_error_in_a_log_backs_a_finding_and_a_summary(log):
    assert verdict(recorded(log, "pool lost 50"), "The pool lost 50 connections.", "F1.txt:1-2") == "PASS"


@pytest.mark.parametrize(
    ("draft", "lines", "expected"),
    [
        ("The error rate of `prod/checkout` is 12.4%.", "F1.txt:1-3", "PASS"),
        ("The error rate of `prod/search` is 12.4%.", "F1.txt:1-3", "UNSUPPORTED"),
        ("The service `prod/checkout` has a probe.", "F1.txt:2-3", "UNSUPPORTED"),
    ],
)
def test_the_call_says_what_a_result_is_about_and_proves_nothing_alone(draft, lines, expected):
    assert verdict(recorded("error_rate: 0.124"), draft, lines) == expected


def test_of_calls_with_one_result_a_finding_cites_that_on_its_subject():
    ledger = Ledger()
    recorder = Recorder(ledger)
    for service in ("cart", "mail"):
        recorder.note("status", {"service": service}, "state: down")
    recorder.record_finding("Cart", "Down.", "low", "state: down")
    assert ledger.findings[0].receipt.arguments == {"service": "cart"}


@pytest.mark.parametrize("quote", ["Pool **7** is full", "pool 7", "7 is", "l <b>7</"])
def test_a_quote_is_found_among_many_calls(quote):
    recorder = Recorder(Ledger())
    recorder.note("logs", {}, "pool <b>7</b> is full")
    for number in range(100):
        recorder.note("traces", {}, f"span k{number}x ended")
    assert recorder.record_finding("a", "Full.", "low", quote).endswith("from logs.")
    assert "several sources" not in recorder.record_finding("a", "Ended.", "low", "x ended")
    recorder.note("alerts", {}, "pool <b>7</b> is full")
    assert "several sources" in recorder.record_finding("a", "Full.", "low", quote)


def test_only_a_finding_that_rules_out_cites_a_miss():
    assert not recorded("No entries for prod/checkout").findings
    ledger = recorded("No entries for prod/checkout", rules_out=True)
    assert ledger.read("F1.txt").startswith("No entries for …\n")


@pytest.mark.parametrize("severity", ["low", "high"])
def test_a_finding_that_rules_out_is_shown_beside_its_subject_and_corroborates_nothing(severity):
    ledger = Ledger()
    ledger.record(source="logs", subject="Search", observation="All clean.", severity=severity, rules_out=True)
    ledger.record(source="metrics", subject="search", observation="Slow.", severity="high")
    graded = {each.id: each for each in Ledger.from_json(ledger.to_json()).grade()}
    assert [(each.corroborations, each.ruled_out_by) for each in (graded["F1"], graded["F2"])] == [
        (0, ()),
        (0, ("F1",)),
    ]
    assert [ledger.render(each).count("All clean") for each in ("table", "markdown", "html")] == [2] * 3
    ledger.record(source="traces", subject="search", observation="Slow.", severity="low")
    assert ledger.grade()[0].corroborated_by == ("F3",)
