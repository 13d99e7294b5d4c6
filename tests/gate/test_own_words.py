"""What a run or an earlier run wrote proves nothing, and a source's own words do even when a draft copies them."""

import pytest

from agentgate import Document, Documents, Drafter, Folder, Gate, Verifier, tool
from agentgate.findings import Ledger
from agentgate.render import render
from agentgate.testing import call
from tests.gate.kit import FALSE, POLICY, TRUE, Judge, fails, no_fact, passes, verdicts, writes

DRAFT = "Call `refund_to_wallet`, or write to refunds@example.org."


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "orders.py").write_text("def cancel_order(order_id): ...\n")
    return tmp_path


@pytest.mark.parametrize("name", ["report.json", "report.sarif", "report.markdown", "report.html", "ledger.json"])
def test_saved_output_is_no_evidence(shop, name):
    verifier = Verifier(sources=[Folder(shop)])
    before, ledger = verifier.check_sync(DRAFT), Ledger()
    ledger.record(source="me", subject="refund_to_wallet", observation=DRAFT, severity="low")
    saved = ledger.to_json() if name == "ledger.json" else render(before, name.partition(".")[2])
    (shop / name).write_text(saved, encoding="utf-8")
    assert "refund" in saved
    assert verdicts(verifier.check_sync(DRAFT)) == verdicts(before)
    assert "PASS" not in verdicts(before).values()


def test_a_one_line_document_bears_out_an_answer_that_repeats_it():
    verifier = Verifier(sources=[Documents({"policy.md": TRUE})])
    assert verdicts(verifier.check_sync(TRUE)) == {"30 days": "UNVERIFIABLE"}
    assert verdicts(Gate(drafter=writes(TRUE), verifier=verifier).run_sync("x").report) == {"30 days": "PASS"}


def test_a_tools_answer_stays_evidence_when_the_revision_copies_it():
    @tool(effect="read")
    def lookup() -> str:
        return TRUE

    judge = Judge(lambda claim: (fails if "60" in claim.quote else passes)(claim, TRUE), looks=[call("lookup")])
    verifier = Verifier(judge, tools=[lookup])
    assert Gate(drafter=writes(FALSE, TRUE), verifier=verifier).run_sync("x").body == TRUE
    assert Gate(drafter=writes(TRUE), verifier=verifier).run_sync("x").status == "needs_human"


def test_a_quote_of_the_draft_in_a_fail_does_not_turn_into_a_source():
    drafts, seen = [f"{FALSE} {TRUE}", TRUE], []

    @tool(effect="read")
    def read_draft() -> str:
        return seen[-1]

    def write(brief):
        seen.append(drafts[brief.round > 1])
        return seen[-1]

    judge = Judge(lambda claim: (fails if "60" in claim.quote else passes)(claim, TRUE), looks=[call("read_draft")])
    result = Gate(drafter=Drafter.from_function(write), verifier=Verifier(judge, tools=[read_draft])).run_sync("x")
    assert result.status == "needs_human"


def test_a_document_that_goes_through_again_gets_one_footer(shop):
    corrector = Gate(drafter=Drafter.corrector(), verifier=Verifier(sources=[Folder(shop)]))
    first = corrector.run_sync(draft="Call `cancel_order`. It answers within 200 ms.\n")
    assert corrector.run_sync(draft=first.text).text == first.text
    assert corrector.run_sync(draft=f"{first.text}\nA later note.\n").body.endswith("A later note.\n")


@pytest.mark.parametrize(("days", "verdict"), [(60, "SUSPECTED"), (30, "PASS")])
def test_a_citation_is_no_claim_and_hides_none(days, verdict):
    verifier = Verifier(sources=[Documents({"docs/policy.md": POLICY})])
    report = verifier.check_sync(f"Refunds are paid within {days} days [source: docs/policy.md].")
    assert verdicts(report) == {f"{days} days": verdict}


@pytest.mark.parametrize(
    "draft",
    ["Under POL-7, refunds are paid within 30 days.", f"{TRUE[:-1]} [1].\n\n## References\n\n1. POL-7"],
)
def test_evidence_from_a_document_bears_out_its_id_and_its_number(draft):
    judge = Judge(lambda claim: passes(claim, TRUE) if "30" in claim.quote else no_fact(claim))
    source = Documents({"policy.md": Document(POLICY, id="POL-7")})
    assert Gate(verifier=Verifier(judge, sources=[source])).check_sync(draft).status == "passed"
    assert Gate(verifier=Verifier(judge, sources=[source])).check_sync(draft.replace("-7", "-8")).status == "blocked"


def test_the_corrector_does_not_drop_a_unit():
    judge = Judge(lambda claim: fails(claim, TRUE, actual="30") if "60" in claim.quote else passes(claim))
    corrector = Gate(drafter=Drafter.corrector(), verifier=Verifier(judge, sources=[Documents({"policy.md": POLICY})]))
    assert corrector.run_sync(draft="We offer a 60-day trial.").report.draft.text == "We offer a 60-day trial."


def test_an_empty_source_is_said(tmp_path):
    report = Verifier(sources=[Folder(tmp_path, name="backend")]).check_sync("Hello.")
    assert report.notes == ("The source backend has no files.",)
