"""A gating number counts only for the field whose label it has."""

import json

import pytest

from agentgate.findings import Ledger, Recorder
from tests.findings.test_recorder import attempt
from tests.findings.test_stored import GATING, VERSION_1

# Each gives 0.02 for the error rate, and 0.93 for something else.
RESULTS = [
    '{"cpu_load": 0.93, "errorRate": 0.02}',
    "{'cpu': {'rate': 0.93}, 'errors': {'rate': 0.02}}",
    '[{"metric": "error_rate", "unit": "share", "value": 0.02}, {"metric": "cpu", "value": 0.93}]',
    "checkout error_rate 0.02 cpu 0.93",
    "checkout cpu 0.93 error_rate 0.02",
    "0.02 error_rate 0.93 cpu",
    "checkout: 0.93 cpu 0.02 error_rate",
    "cpu=0.93 checkout_error_rate=0.02",
    'http_cpu{job="a"} 0.93\nerror_rate{job="a"} 0.02',
    "error rate (5m): 0.02\ncpu (5m): 0.93",
    "<cpu>0.93</cpu><error_rate>0.02</error_rate>",
    "<tr><td>Error rate</td><td>2%</td></tr>\n<tr><td>CPU</td><td>93%</td></tr>",
    "service,error_rate,cpu\ncheckout,0.02,0.93",
    'service,note,cpu,error_rate\r\ncheckout,"slow, again",0.93,0.02\r\n',
    "service;cpu;error_rate\ncheckout;0.93;0.02",
    "service\tError rate\tCPU\ncheckout\t0.02\t0.93",
    "| Service | Error rate | CPU |\n|---|---|---|\n| checkout | 2% | 93% |",
    "SERVICE    ERROR RATE   CPU\ncheckout   0.02         0.93",
    "service error_rate cpu\ncheckout 0.02 0.93",
    "metric,limit,value\nerror_rate,0.93,0.02",
    "| error_rate | 0.02 |\n| cpu | 0.93 |",
    "Error rate\n2%\nCPU\n93%",
    "The error rate of checkout is 2% and CPU is at 93%.",
    "CPU is at 93%, and the error rate rose from 1% to 2% in 5 minutes.",
    "A 2% error rate with 93% CPU.",
    "The error rate is now about 2%, and CPU is currently at 93%.",
    "error rate (last 5 min): 2%\ncpu (last 5 min): 93%",
    "    service   cpu  error_rate\n0  checkout  0.93        0.02",
    '{"columns": ["cpu", "error_rate"], "rows": [[0.93, 0.02]], "limits": [1, 0.93]}',
    "{'error_rate': [0.01, 0.02], 'cpu': [0.93]}",
    '{"error_rate": {"value": 0.02, "limit": 0.93}}',
    '[{"metric": {"__name__": "error_rate"}, "value": [0.93, "0.02"]}, {"metric": {}, "value": [1, "0.93"]}]',
]


@pytest.mark.parametrize("result", RESULTS)
def test_a_number_counts_for_its_own_field_and_no_other(result):
    assert attempt(result, None, {"error_rate": 0.02}).startswith("Recorded")
    assert attempt(result, None, {"error_rate": 0.93}).startswith("Not recorded")


@pytest.mark.parametrize(
    ("result", "evidence"),
    [
        ('{"cpu_load": 0.93, "errors": 0}', {"error_rate": 0.93}),
        ('{"cpu_load": 0.93, "errors": 0}', {"error_rate": "0.93"}),
        ('{"cpu_load": 0.93, "errors": 0}', {"error_rate": [0.93]}),
        ('{"errors": 3}', {"error_rate": 3}),
        ("error rate < 0.93", {"error_rate": 0.93}),
        ("max_error_rate: 0.93", {"error_rate": 0.93}),
        ("service,error rate (%)\ncheckout,0.5", {"error_rate": 0.5}),
        ("The error rate threshold is 93%.", {"error_rate": 0.93}),
        ("The error rate is normal but CPU is at 93%.", {"error_rate": 0.93}),
        ("cpu 0.93 error_rate is low", {"error_rate": 0.93}),
        ("checkout,0.001,0.93", {"error_rate": 0.93}),
        ("0.93", {"error_rate": 0.93}),
        ("10 passed, 0 failed", {"failing_tests": 10}),
        ("ran 10 tests", {"failing_tests": 10}),
        ("10 failed logins", {"failing_tests": 10}),
        ("shipped 1,200 orders", {"orders_lost": 1200}),
        ("lost 3 orders in 15 minutes", {"orders_lost": 15}),
        ("timeout: 30 s", {"latency_ms": 30000}),
        ("timeout 30 s", {"latency_ms": 30000}),
    ],
)
def test_a_number_with_another_label_or_none_is_refused(result, evidence):
    assert "is not what the quote gives" in attempt(result, None, evidence)


@pytest.mark.parametrize(
    ("result", "evidence", "arguments"),
    [
        ("0.07", {"error_rate": 0.07}, {"metric": "error_rate"}),
        ("checkout lost 3 orders in 15 minutes", {"orders_lost": 3}, {}),
        ("Tests: 2 failed, 5 passed", {"failing_tests": 2}, {}),
        ("checkout logged 12 errors", {"error_count": 12}, {}),
        ("host,latency (ms)\nweb,4200", {"latency_ms": 4200}, {}),
        ("p50: 20, p99: 950", {"latency": {"p99": 950}}, {}),
    ],
)
def test_other_ways_to_name_the_field(result, evidence, arguments):
    assert attempt(result, None, evidence, arguments).startswith("Recorded")


@pytest.mark.parametrize(
    ("result", "quote"),
    [
        ("service,error_rate,cpu\ncheckout,0.001,0.93\nsearch,0.93,0.2", "checkout,0.001,0.93"),
        ('[{"error_rate": 0.001, "cpu": 0.93}, {"error_rate": 0.93}]', '"cpu": 0.93'),
    ],
)
def test_a_row_outside_the_quote_does_not_vouch_for_it(result, quote):
    assert attempt(result, quote, {"error_rate": 0.93}).startswith("Not recorded")


def test_a_finding_that_an_earlier_release_admitted_still_loads():
    data = json.loads(VERSION_1)
    data["findings"][0]["receipt"].update(quote="0.07", text="failures at 0.07")
    assert len(Ledger.from_json(json.dumps(data), GATING).findings) == 6


@pytest.mark.parametrize(
    "result",
    [
        "search error_rate=0.93\ncheckout error_rate=0.02",
        "service,error_rate\ncheckout,0.02\nsearch,0.93",
        '[{"service": "search", "error_rate": 0.93}, {"service": "checkout", "error_rate": 0.02}]',
    ],
)
def test_another_services_number_is_not_the_subjects(result):
    def record(subject, rate):
        recorder = Recorder(Ledger(GATING))
        recorder.note("metrics", {}, result)
        return recorder.record_finding(subject, "It fails.", "critical", result, {"error_rate": rate})

    assert record("checkout", 0.93).startswith("Not recorded")
    assert record("checkout", 0.02).startswith("Recorded") and record("search", 0.93).startswith("Recorded")


def test_an_empty_list_can_rule_a_subject_out():
    recorder = Recorder(Ledger())
    recorder.note("errors", {"service": "search"}, [])
    assert recorder.record_finding("search", "It logs no errors.", "low", "[]").startswith("Not recorded")
    assert recorder.record_finding("search", "It logs no errors.", "low", "[]", rules_out=True).startswith("Recorded")
