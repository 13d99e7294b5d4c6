import pytest

from agentgate import Decision, Documents, Drafter, Gate, Verifier
from agentgate.core.records import CheckResult, Claim, Evidence, Failure, Kept, Problem, ToolIncident, Usage
from agentgate.core.report import Report, ReportedDraft, Revision, TakenDecision
from agentgate.findings import FindingRefused, Ledger
from agentgate.testing import honest_verifier, scripted_drafter

HOSTILE = (
    "x\n::error file=a::forged\r::stop-commands::t\u2028##[error]forged | cell \\| \x1b[2J\x9b31m\x1b]8;;u\x07 \u202e"
    '</pre></code></title><script>alert(1)</script><img src=x onerror=alert(1)>" onfocus="alert(1) `` ` **bold** '
    "[link](https://example.org) ![i](x) @everyone www.example.org {0} %0A &lt; \x85\x00 end"
)


def claim_in(text, quote, verdict="FAIL", **fields):
    start = text.index(quote)
    line, column = text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start)
    fields = {"id": f"c{start}", **fields}
    return Claim(text=quote, quote=quote, start=start, line=line, column=column, verdict=verdict, **fields)


def report_on(text, *claims, status="blocked", **fields):
    """Each claim is the arguments of `claim_in`: its quote, and a dictionary of fields."""
    defaults = {
        "run_id": "run1",
        "decision": "revise",
        "next_action": "Correct it.",
        "summary": "Some claims.",
        "rounds": 1,
        "retries_left": 0,
        "stakes": "medium",
        "started_at": "2026-01-02T03:04:05+00:00",
        "updated_at": "2026-01-02T03:04:06+00:00",
        "document": "docs/plan.md",
        "draft": ReportedDraft(id="d" * 64, verified=status in ("passed", "emitted"), text=text),
        "claims": [claim_in(text, quote, **more) for quote, more in claims],
    }
    return Report(status=status, **{**defaults, **fields})


@pytest.fixture
def make():
    return report_on


@pytest.fixture
def hostile_text():
    return HOSTILE


@pytest.fixture
def hostile():
    """A report with the same attack in every field that a draft, a source, a model or a person can fill."""
    bad, text = HOSTILE, f"Before {HOSTILE} after.\n"
    words = dict.fromkeys(("id", "category", "actual", "why", "tried", "next_step"), bad)
    words["evidence"] = [Evidence(locator=bad, quote=bad, accessed=bad)]
    kept = Kept(by=bad, reason=bad)
    problem = Problem(message=bad, quote=bad, line=1, column=8)
    check = CheckResult(name=bad, layer=1, severity="stop_ship", status="failed", details=[problem], owner=bad)
    old = Revision(
        round=1,
        by_person=False,
        draft=ReportedDraft(id="d" * 64, verified=False, text=f"{bad} old"),
        summary=bad,
        blocking=[claim_in(text, bad, **words)],
        failed_checks=[check],
    )
    incident = ToolIncident(role="verifier", tool=bad, reason=bad)
    return report_on(
        text,
        (bad, words),
        (bad, {**words, "kept": kept, "location": bad}),
        (bad, {**words, "verdict": "UNVERIFIABLE"}),
        (bad, {**words, "verdict": "PASS"}),
        status="needs_human",
        **dict.fromkeys(("run_id", "document", "summary", "next_action", "footer"), bad),
        checks=[check, check.but(kept=kept)],
        notes=[bad],
        history=[old],
        decisions=[TakenDecision(at=bad, decision=Decision(action="keep", by=bad, target=bad, text=bad, reason=bad))],
        deliveries={bad: bad},
        usage={"verifier": Usage(model_calls=1, cost=None, input_tokens=None)},
        refused_calls=[incident],
        tool_errors=[incident],
        error=Failure(code=bad, message=bad),
    )


@pytest.fixture(scope="session")
def reviewed():
    """The reports of a real run: waiting for a person, then emitted after their decisions."""
    policy = "Refunds are paid within 14 days.\nSupport answers within 4 hours.\nInvoices are kept for 7 years.\n"
    first = (
        "# Terms\n\nRefunds are paid within 30 days. Support answers within 2 hours.\n\n"
        "- Invoices are kept for 9 years.\n- Parcels travel by airship.\n"
    )
    gate = Gate(
        drafter=Drafter(scripted_drafter(first, first.replace("30 days", "14 days"))),
        verifier=Verifier(honest_verifier(), sources=[Documents({"policy.md": policy})]),
    )
    waiting = gate.run_sync("Write the terms")
    decisions = [
        Decision.keep(claim.id, by="release-manager", reason="The new contract says so.")
        if "2 hours" in claim.quote
        else Decision.delete(claim.id, by="release-manager")
        for claim in waiting.report.claims
        if claim.blocks
    ]
    return waiting.report, gate.resume_sync(waiting, decisions).report


@pytest.fixture
def ledger():
    ledger = Ledger(gating={"error_rate": lambda rate: rate > 0.01})
    for source, subject, severity, justification in [
        ("metrics", "checkout", "critical", None),
        ("logs", "checkout", "high", None),
        ("metrics", "search", "high", None),
        ("metrics", "billing", "high", "Only this service measures card declines, and they rose sevenfold at noon."),
        ("logs", "login", "low", None),
    ]:
        ledger.record(
            source=source,
            subject=subject,
            observation=f"7% of requests to {subject} fail.",
            severity=severity,
            evidence={"error_rate": 0.07},
            justification=justification,
        )
    with pytest.raises(FindingRefused):
        ledger.record(
            source="logs", subject="cart", observation="Slow.", severity="critical", evidence={"error_rate": 0}
        )
    return ledger
