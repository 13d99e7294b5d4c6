import inspect
import json

import pytest

from agentgate import UsageError, tool
from agentgate.findings import Ledger, Recorder


def attempt(result, quote, evidence, arguments=None, observation="It fails."):
    ledger = Ledger(gating=dict.fromkeys(evidence, lambda value: True))
    recorder = Recorder(ledger)
    recorder.note("probe", arguments or {}, result)
    answer = recorder.record_finding("checkout", observation, "critical", quote or result, evidence)
    assert len(ledger.findings) == answer.startswith("Recorded")
    return answer


@pytest.mark.parametrize(
    ("result", "evidence"),
    [
        ("error_rate: 0.070", {"error_rate": 0.07}),
        ('{"errorRate":0.07,"cpu":0.5}', {"error_rate": 0.07}),
        ('error_rate{service="checkout"} 7e-2', {"error_rate": 0.07}),
        ("Error rate: 7%", {"error_rate": 0.07}),
        ("cpu is at 95%", {"cpu_percent": 95}),
        ("p99 took 4.2 s", {"latency_ms": 4200}),
        ("p99:950", {"p99": 950}),
        ("lost 1,200 orders", {"orders_lost": 1200}),
        ("2 failed, 5 passed in 0.31s", {"failing_tests": 2}),
        ("data_loss=True", {"data_loss": True}),
        ("status: fully down", {"status": "fully down"}),
        ("down: web-1, web-2", {"hosts": ["web-1", "web-2"]}),
    ],
)
def test_a_value_that_stands_in_the_receipt_is_accepted(result, evidence):
    assert attempt(result, None, evidence) == "Recorded F1: critical on checkout, from probe."


@pytest.mark.parametrize(
    ("result", "quote", "evidence"),
    [
        ("error_rate: 0.071", "error_rate: 0.07", {"error_rate": 0.07}),
        ("lost 1,200 orders", "200 orders", {"orders_lost": 200}),
        ("12 failed", "2 failed", {"failing_tests": 2}),
        ("change of -5", "5", {"change": 5}),
        ("rate is 0.5%", "rate is 0.5", {"error_rate": 0.5}),
        ("took 950 µs", None, {"latency_ms": 950}),
        ("at 14:02:11 on web-3, cart.py:7", None, {"failures": 2}),
        ("at 14:02:11 on web-3, cart.py:7", None, {"failures": 3}),
        ("at 14:02:11 on web-3, cart.py:7", None, {"failures": 7}),
        ("at 14:02:11 all is well", "14", {"failures": 14}),
        ("error_rate: 0.002\ncpu: 0.07", "0.07", {"error_rate": 0.07}),
        ("error_rate: 0.002\nmax_error_rate: 0.07", None, {"error_rate": 0.07}),
        ("error_rate: null, cpu: 0.07", None, {"error_rate": 0.07}),
        ("healthy: true\ndata_loss: false", None, {"data_loss": True}),
        ("healthy: true", None, {"data_loss": True}),
        ("retries: 1", None, {"data_loss": True}),
        ("status: shutdown", None, {"status": "down"}),
        ("down: web-1", None, {"hosts": ["web-1", "web-2"]}),
    ],
)
def test_a_value_that_does_not_stand_there_whole_is_refused(result, quote, evidence):
    assert attempt(result, quote, evidence).startswith(f"Not recorded. {next(iter(evidence))}=")


@pytest.mark.parametrize(
    ("result", "arguments", "evidence"),
    [
        ("error_rate: 0.07", {"threshold": 0.07}, {"error_rate": 0.07}),
        ("watching for rates over 7%", {"threshold": 0.07}, {"error_rate": 0.07}),
        ("series above 0.07 are drawn red", {"filter": {"query": ["rate > 0.070"]}}, {"error_rate": 0.07}),
        ("hosts that are down: 0", {"status": "DOWN"}, {"status": "down"}),
        ("filter data_loss=true applied", {"data_loss": True}, {"data_loss": True}),
    ],
)
def test_an_echo_of_the_call_is_refused(result, arguments, evidence):
    assert "echo" in attempt(result, None, evidence, arguments)


def test_other_arguments_do_not_get_in_the_way():
    arguments = {"service": "checkout", "minutes": 15, "since": "2026-02-02T14:02:00", "verbose": True}
    answer = attempt("checkout: failures=2 data_loss=true", None, {"failures": 2, "data_loss": True}, arguments)
    assert answer.startswith("Recorded")


@pytest.mark.parametrize("observation", ["It fails.", "Error: no results."])
def test_a_miss_admits_nothing_whatever_the_observation_says(observation):
    assert "no match" in attempt("No results in 30 days", None, {"failures": 30}, observation=observation)


def test_an_invented_gating_value_is_refused_at_any_tier():
    ledger = Ledger(gating={"error_rate": bool})
    recorder = Recorder(ledger)
    recorder.note("probe", {}, "error_rate: 0.002")
    assert "Not recorded" in recorder.record_finding("a", "Bad.", "low", "error_rate", {"error_rate": 0.9})
    assert [each.code for each in ledger.report().refusals] == ["not_in_receipt"]


async def test_watched_functions_keep_their_shape_and_leave_receipts():
    ledger = Ledger()
    recorder = Recorder(ledger)

    def metrics(context, service: str, minutes: int = 5) -> dict:
        """Recent metrics."""
        return {"state": "slow", "up": True}

    async def logs(service: str) -> str:
        return "pool exhausted"

    watched, watched_logs = recorder.watch(metrics), recorder.watch(tool(logs, effect="read", name="read_logs"))
    assert (inspect.signature(watched), watched.__doc__) == (inspect.signature(metrics), "Recent metrics.")
    assert inspect.iscoroutinefunction(watched_logs)
    result = watched(object(), "checkout")
    assert await watched_logs(service="checkout") == "pool exhausted"
    for seen in (str(result), json.dumps(result), json.dumps(result, indent=2), '"state":"slow"', "pool exhausted"):
        assert recorder.record_finding("checkout", "Slow.", "high", seen).startswith("Recorded")
    assert [each.source for each in ledger.findings] == ["metrics"] * 4 + ["read_logs"]
    assert ledger.findings[0].receipt.arguments == {"service": "checkout"}


def test_a_call_that_raises_leaves_nothing_to_cite():
    recorder = Recorder(Ledger())

    @recorder.watch
    def metrics():
        raise ConnectionError("pool exhausted")

    with pytest.raises(ConnectionError):
        metrics()
    assert "none yet" in recorder.record_finding("checkout", "Bad.", "low", "pool exhausted")


def test_a_generator_is_not_used_up():
    assert list(Recorder(Ledger()).watch(lambda: iter("ab"), name="letters")()) == ["a", "b"]


def test_its_own_answers_and_another_conversations_calls_cannot_be_cited():
    ledger = Ledger()
    one, other = Recorder(ledger), Recorder(ledger)
    one.note("logs", {}, "pool exhausted")
    answer = one.watch(one.record_finding)("checkout", "Bad.", "high", "pool exhausted")
    assert one.record_finding("checkout", "Bad.", "high", answer).startswith("Not recorded")
    assert other.record_finding("checkout", "Bad.", "high", "pool exhausted").startswith("Not recorded")


def test_a_quote_that_two_tools_returned_needs_the_tool():
    recorder = Recorder(Ledger())
    for name in ("logs", "logs", "traces"):
        recorder.note(name, {}, "pool exhausted")
    assert "several sources: logs, traces" in recorder.record_finding("checkout", "Bad.", "low", "pool exhausted")
    assert "from logs" in recorder.record_finding("checkout", "Bad.", "low", "pool exhausted", tool="logs")
    assert "Not recorded" in recorder.record_finding("checkout", "Bad.", "low", "pool exhausted", tool="metrics")


@pytest.mark.parametrize(
    ("origin", "second", "standing"),
    [
        (None, "a.py", "downgraded"),
        (lambda call: call.arguments["path"], "a.py", "downgraded"),
        (lambda call: call.arguments["path"], "b.py", "corroborated"),
    ],
)
def test_another_frameworks_file_tools_are_one_source_unless_told_apart(origin, second, standing):
    ledger = Ledger(origin=origin)
    recorder = Recorder(ledger)
    recorder.note("grep", {"path": "a.py"}, "3: eval(text)")
    recorder.note("read_file", {"path": second}, "import os")
    for quote in ("eval(text)", "import os"):
        recorder.record_finding("cart", "Unsafe.", "high", quote)
    assert [each.standing for each in ledger.grade()] == [standing] * 2


def test_misuse_is_named():
    with pytest.raises(UsageError, match="takes a Ledger"):
        Recorder(None)
    with pytest.raises(UsageError, match="takes a function"):
        Recorder(Ledger()).watch(object())


def test_of_a_huge_result_the_part_around_the_quote_is_kept():
    ledger = Ledger(gating={"failures": bool})
    recorder = Recorder(ledger)
    recorder.note("logs", {}, "all is well here\n" * 20_000 + "failures: 12\n" + "all is well here\n" * 20_000)
    assert recorder.record_finding("a", "Bad.", "critical", "failures: 12", {"failures": 12}).startswith("Recorded")
    assert len(ledger.to_json()) < 50_000


@pytest.mark.parametrize("fields", [(), ("error_rate", "data_loss")])
def test_the_function_suits_strict_tool_calling(fields):
    function_tool = pytest.importorskip("agents").function_tool
    schema = function_tool(Recorder(Ledger(dict.fromkeys(fields, bool))).record_finding).params_json_schema
    assert tuple(schema["properties"]["evidence"]["anyOf"][0]["properties"]) == fields


def test_a_null_leaves_a_field_out():
    assert attempt("error_rate: 0.07", None, {"error_rate": 0.07, "data_loss": None}).startswith("Recorded")


def test_a_count_belongs_to_the_name_that_follows_it():
    assert "gives for failed, which is: 0" in attempt("0 failed, 10 passed", None, {"failed": 10})
    assert attempt("2 failed, 10 passed", None, {"failed": 2}).startswith("Recorded")
    assert attempt("errors 5 failed 3", None, {"failed": 3}).startswith("Recorded")
    assert attempt("service,passed,failed\ncheckout,12,420", None, {"failed": 420}).startswith("Recorded")


def test_a_receipt_says_what_its_tool_returns():
    def query_metrics(service):
        """The last five minutes of one service."""
        return "error_rate: 0.124"

    ledger = Ledger()
    recorder = Recorder(ledger)
    recorder.watch(query_metrics)("checkout")
    recorder.record_finding("checkout", "Requests fail.", "low", quote="error_rate: 0.124")
    reopened = Ledger.from_json(ledger.to_json())
    assert reopened.read("F1.txt").endswith("(service='checkout') The last five minutes of one service.")
