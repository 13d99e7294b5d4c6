import asyncio

import pytest

from agentgate import Documents, Drafter, Folder, Gate, ToolError, UsageError, Verifier, tool
from agentgate.findings import Ledger, Recorder, record_finding_tool
from agentgate.testing import FunctionModel, ScriptedModel, call
from agentgate.testing.models import results_in

GATING = {"error_rate": lambda rate: rate > 0.01}
DONE = call("submit_draft", text="Done.", claims=[])


@tool(effect="read")
def metrics(service: str) -> str:
    if service == "unknown":
        raise ToolError("the error rate is 0.9 or so")
    return f"{service} has an error rate of 0.07"


def finding(quote, severity="high", **more):
    return call("record_finding", subject="checkout", observation="It fails.", severity=severity, quote=quote, **more)


def investigate(ledger, *turns, sources=(), tools=(metrics,)):
    """What the agent was told in answer to each call."""
    model = ScriptedModel(*turns, DONE)
    Drafter(model, sources=sources, tools=[*tools, record_finding_tool(ledger)]).draft_sync("Investigate.")
    return results_in(model.requests[-1])


def quoting(*quotes, tool="grep", **arguments):
    """A Verifier that makes one call, and then passes everything on the strength of `quotes`."""

    class Quoting(Verifier):
        async def judge(self, draft, claims, tools):
            await tools.call(tool, **arguments)
            return [{"claim_id": each.id, "verdict": "PASS", "quotes": quotes} for each in claims]

    return Quoting


def test_a_refusal_is_the_tool_result_and_the_agent_can_try_again():
    ledger = Ledger(GATING)
    quote = "error rate of 0.07"
    answers = investigate(
        ledger,
        call("metrics", service="checkout"),
        finding(quote, "critical"),
        finding(quote, "critical", evidence={"error_rate": 0.07}, source="logs"),
        finding(quote, "critical", evidence={"error_rate": 0.07}),
    )
    assert "needs one of these in `evidence`" in answers[1]
    assert "source: Extra inputs" in answers[2]
    assert answers[3] == "Recorded F1: critical on checkout, from metrics."
    assert ledger.findings[0].receipt.arguments == {"service": "checkout"}


def test_the_model_is_told_the_gating_fields_and_no_verifier_gets_the_tool():
    made = record_finding_tool(Ledger(GATING))
    assert "error_rate" in made.parameters.description
    with pytest.raises(UsageError, match="record_finding"):
        Verifier(tools=[made])
    with pytest.raises(UsageError, match="Recorder"):
        made("checkout", "It fails.", "low", "a quote")


def test_errors_inventions_and_the_agents_own_writing_cannot_be_cited():
    notes = []

    def write_note(text: str) -> str:
        notes.append(text)
        return "saved to the notebook"

    @tool(effect="read")
    def read_notes() -> str:
        return "\n".join(notes)

    ledger = Ledger(GATING)
    investigate(
        ledger,
        [call("metrics", service="unknown"), call("write_note", text="the pool is exhausted"), call("read_notes")],
        [
            finding(quote)
            for quote in ("error rate is 0.9", "made up", "saved to the notebook", "pool is exhausted", "")
        ],
        tools=[metrics, write_note, read_notes],
    )
    assert ledger.findings == ()
    assert [each.code for each in ledger.report().refusals] == ["no_receipt"] * 5


@pytest.fixture
def repo(tmp_path):
    (tmp_path / "repo/api").mkdir(parents=True)
    (tmp_path / "repo/api/a.py").write_text("POOL = 5\nTIMEOUT = 1\n")
    (tmp_path / "repo/b.py").write_text("POOL = 5\nRETRIES = 0\n")
    (tmp_path / "repo/link.py").symlink_to("api/a.py")
    return tmp_path / "repo"


@pytest.mark.parametrize(
    ("path", "quote", "standing"),
    [
        ("repo/api/a.py", "TIMEOUT = 1", "downgraded"),
        ("repo/link.py", "TIMEOUT = 1", "downgraded"),
        ("api/a.py", "TIMEOUT = 1", "downgraded"),
        ("repo/b.py", "RETRIES = 0", "corroborated"),
    ],
)
def test_grep_and_read_file_on_one_file_are_one_source(repo, path, quote, standing):
    ledger = Ledger()
    investigate(
        ledger,
        [call("grep", pattern="POOL"), call("read_file", path=path)],
        [finding("repo/api/a.py:1: POOL = 5"), finding(quote)],
        sources=[Folder(repo), Folder(repo / "api")],
    )
    assert [each.standing for each in ledger.grade()] == [standing] * 2
    assert ledger.findings[0].receipt.locator == "repo/api/a.py:1"
    assert str(repo) not in ledger.to_json()


def test_a_quote_must_come_from_one_files_own_text():
    ledger = Ledger()
    answers = investigate(
        ledger,
        [call("grep", pattern="POOL"), call("grep", pattern="absent")],
        [finding("5\nb.py:1: POOL"), finding("No match."), finding("b.py:1:"), finding("POOL = 5")],
        sources=[Documents({"a.py": "POOL = 5", "b.py": "POOL = 5"})],
    )
    assert "several sources" in answers[2]
    assert "several sources" in answers[5]
    assert ledger.findings == ()


def test_a_tool_can_share_an_upstream_with_files():
    ledger = Ledger(upstreams={"prometheus": ["metrics", "dumps/*.txt"]})
    investigate(
        ledger,
        [call("metrics", service="checkout"), call("read_file", path="monday.txt")],
        [finding("error rate of 0.07"), finding("many errors")],
        sources=[Documents({"monday.txt": "many errors"}, name="dumps")],
    )
    assert [each.standing for each in ledger.grade()] == ["downgraded"] * 2


def test_a_finding_cannot_corroborate_itself_through_the_ledgers_copy():
    ledger = Ledger()
    investigate(ledger, call("metrics", service="checkout"), finding("error rate of 0.07"))
    answers = investigate(ledger, call("read_file", path="F1.txt"), finding("error rate of 0.07"), sources=[ledger])
    assert "ledger's copy" in answers[1]
    assert [each.standing for each in ledger.grade()] == ["downgraded"]


async def test_concurrent_runs_on_one_gate_share_neither_receipts_nor_findings():
    both = asyncio.Barrier(2)

    async def agent(request):
        mine = "cart" if "cart" in request.messages[0].text else "mail"
        await both.wait()
        turns = [
            call("metrics", service=mine),
            [finding(f"{service} has an error rate") for service in ("cart", "mail")],
            call("submit_draft", text="It has an error rate of 0.07.", claims=[]),
        ]
        return turns[sum(message.role == "assistant" for message in request.messages)]

    drafter = Drafter(FunctionModel(agent), tools=[metrics, record_finding_tool()])
    gate = Gate(drafter=drafter, verifier=quoting("has an error rate of 0.07", pattern="error rate")())
    ledgers = {"cart": Ledger(), "mail": Ledger()}
    results = await asyncio.gather(*(gate.run(name, sources=[ledger]) for name, ledger in ledgers.items()))
    for (name, ledger), result in zip(ledgers.items(), results, strict=True):
        assert [each.receipt.arguments for each in ledger.findings] == [{"service": name}]
        assert len(ledger.report().refusals) == 1
        assert result.status == "emitted"
        assert {each.locator for claim in result.report.claims for each in claim.evidence} == {"F1.txt:1"}


def test_a_run_without_a_ledger_says_how_to_give_one():
    assert "sources=[ledger]" in investigate(None, finding("anything"))[0]


def test_quoting_a_result_does_not_make_it_the_drafters_own_writing():
    text = "checkout has an error rate of 0.07"
    model = ScriptedModel(call("metrics", service="checkout"), finding(text), call("submit_draft", text=f"So {text}."))
    gate = Gate(
        drafter=Drafter(model, tools=[metrics, record_finding_tool(Ledger())]),
        verifier=quoting(text, tool="metrics", service="checkout")(tools=[metrics]),
    )
    assert gate.run_sync("Investigate.").status == "emitted"


def test_only_receipts_are_evidence_for_a_verifier():
    ledger, lie = Ledger(), "checkout lost 9000 orders"
    recorder = Recorder(ledger)
    recorder.note("search", {"query": lie}, f"You sent {lie}\nthe pool holds 50 connections")
    recorder.note("find", {"key": "meltdown"}, "Results for meltdown:\nthe queue is long")
    recorder.note("lookup", {}, "No results: 9000 orders")
    for quote, observation in (("pool holds 50", lie), ("queue is long", lie), ("No results", "No results.")):
        assert recorder.record_finding(lie, observation, "high", quote, {"note": lie}, lie).startswith("Recorded")
    ledger.record(source="metrics", subject="checkout", observation=lie, severity="low")

    offered = " ".join(ledger.read(path) for path in ledger.listing().files)
    assert "9000" not in offered
    assert "for meltdown" not in offered

    def verdicts(verifier, draft):
        return {each.verdict for each in verifier(sources=[ledger]).check_sync(draft).claims}

    assert verdicts(quoting("pool holds 50 connections", pattern="pool"), "The pool holds 50 connections.") == {"PASS"}
    assert "PASS" not in verdicts(quoting(lie, pattern="checkout"), f"The {lie}.")
    assert "PASS" not in verdicts(quoting(lie, tool="list_findings"), f"The {lie}.")


def test_list_findings_gives_the_grades_a_page_at_a_time():
    ledger = Ledger()
    for number in range(101):
        ledger.record(source="logs", subject=f"s{number}", observation="MARKER", severity="high")
    (list_findings,) = ledger.tools()
    assert list_findings().text.startswith("F1: medium (downgraded, claimed high) on s0; no receipt")
    assert "start=101" in list_findings().text
    assert list_findings(start=101).text.startswith("F101")
    assert "MARKER" not in list_findings().text
