"""An incident investigation whose findings are graded by code. It needs no key: the agent's model is a script.

Metrics, logs and traces each have their own name for the checkout service. Run it with `python examples/incident.py`.
"""

from agentgate import Drafter, ToolError, tool
from agentgate.findings import Ledger, namespace_prefix, pod_suffix, record_finding_tool, worker_suffix
from agentgate.testing import ScriptedModel, call

METRICS = {
    "prod/checkout": "error_rate: 0.07\np99_ms: 4200",
    "prod/search": "error_rate: 0.002\np99_ms: 910",
}
LOGS = """\
14:02:11 checkout-7d9f8b6c5d-x2x4q connection pool exhausted, 50 of 50 in use
14:02:13 checkout-7d9f8b6c5d-x2x4q gave up on the database after 4000 ms
14:03:40 billing-5c7b9d8f64-k8m2p charged order 88213 twice after a retry"""
TRACES = "checkout-worker: acquire_connection took 3900 ms of a 4100 ms request"


@tool(effect="read")
def query_metrics(service: str) -> str:
    """The last five minutes of one service."""
    if service not in METRICS:
        raise ToolError(f"The services are: {', '.join(METRICS)}.")
    return METRICS[service]


@tool(effect="read")
def list_alerts() -> str:
    """The alerts that are firing. They are computed from the metrics."""
    return "SlowRequests is firing for prod/search"


@tool(effect="read")
def read_logs() -> str:
    """Recent warnings from every pod."""
    return LOGS


@tool(effect="read")
def slowest_trace() -> str:
    """The slowest recent request."""
    return TRACES


def finding(subject, severity, observation, quote, **more):
    return call("record_finding", subject=subject, severity=severity, observation=observation, quote=quote, **more)


def scripted_agent() -> ScriptedModel:
    """In real use, this is a name such as "anthropic:claude-sonnet-5-6"."""
    failing = ("prod/checkout", "critical", "Many requests fail.", "error_rate: 0.07")
    return ScriptedModel(
        [
            call("query_metrics", service="prod/checkout"),
            call("query_metrics", service="prod/search"),
            call("list_alerts"),
            call("read_logs"),
            call("slowest_trace"),
        ],
        finding(*failing),  # refused: no gating field
        finding(*failing, evidence={"error_rate": 0.7}),  # refused: the receipt says 0.07
        finding(*failing, evidence={"error_rate": 0.07}),
        [
            finding("checkout-7d9f8b6c5d-x2x4q", "high", "The pool has run out.", "connection pool exhausted"),
            finding("checkout-worker", "medium", "Requests wait for a connection.", "acquire_connection took 3900 ms"),
            finding(
                "billing-5c7b9d8f64-k8m2p",
                "high",
                "A customer was charged twice.",
                "charged order 88213 twice",
                justification="Billing exports no metrics or traces, and its own log is the record of each charge.",
            ),
            # The alert only repeats the metric, so it does not corroborate it.
            finding("prod/search", "high", "Search is slow.", "p99_ms: 910"),
            finding("prod/search", "low", "An alert is firing.", "SlowRequests is firing"),
        ],
        call("submit_draft", text="The findings are in the ledger.", claims=[]),
    )


def investigate() -> Ledger:
    ledger = Ledger(
        gating={"error_rate": lambda rate: rate > 0.01, "orders_lost": lambda count: count > 0},
        normalisers=[namespace_prefix("prod"), pod_suffix(), worker_suffix()],
        upstreams={"prometheus": ["query_metrics", "list_alerts"]},
    )
    tools = [query_metrics, list_alerts, read_logs, slowest_trace, record_finding_tool(ledger)]
    Drafter(scripted_agent(), tools=tools).draft_sync("Find out why orders are failing.")
    return ledger


if __name__ == "__main__":
    ledger = investigate()
    for refusal in ledger.report().refusals:
        print(f"Refused: {refusal.message}\n")
    print(ledger.render(), end="")
