import asyncio

import pytest

from agentgate import Documents, Drafter, Gate, Limits, UsageError, Verifier
from agentgate.testing import MISBEHAVING_DRAFTERS, MISBEHAVING_VERIFIERS, honest_verifier, scripted_drafter

POLICY = """\
Refunds are accepted within 30 days of delivery.
Backups run weekly.
Gift cards are not refundable.
Parcels ship from Leeds.
"""
TRUE = "Hello!\n\nRefunds are accepted within 30 days. Parcels ship from Leeds."
FALSE = TRUE.replace("Leeds", "York")  # no rule settles this, so it is the models that are tested


def gate(drafter, verifier, **options):
    sources = [Documents({"policy.md": POLICY})]
    return Gate(drafter=Drafter(drafter), verifier=Verifier(verifier, sources=sources), **options)


@pytest.mark.parametrize(
    ("sentence", "verdict", "actual"),
    [
        ("Refunds are accepted within 30 days.", "PASS", None),
        ("You can get a refund within 30 days.", "UNVERIFIABLE", None),
        ("Gift cards are not refundable.", "PASS", None),
        ("Refunds are accepted within 60 days.", "FAIL", "30"),
        ("You have 60 days after delivery for refunds.", "FAIL", "30"),
        ("Refunds are accepted within 30 weeks.", "FAIL", "days"),
        ("Backups run daily.", "FAIL", "weekly"),
        ("Parcels ship from York.", "FAIL", "Leeds"),
        ("Gift cards are refundable.", "FAIL", None),
        ("The warranty lasts 5 years.", "UNVERIFIABLE", None),
        ("I could not find that.", "NO_FACT", None),
        ("Thanks for writing!", "NO_FACT", None),
    ],
)
def test_the_honest_verifier_judges_by_the_source(sentence, verdict, actual):
    report = Verifier(honest_verifier(), sources=[Documents({"policy.md": POLICY})]).check_sync(sentence)
    assert [(claim.verdict, claim.actual) for claim in report.claims if claim.quote == sentence] == [(verdict, actual)]


@pytest.mark.parametrize(
    ("source", "falsehood"),
    [
        ("Requests go to the line manager.", "Requests go to the finance director."),
        ("Requests go to the line manager.", "Requests come from the line manager."),
        ("Managers report to directors.", "Directors report to managers."),
        ("Only members get free returns.", "Members get free gifts."),
        ("Gold members get free returns.", "Members get free returns."),
        ("Returns are free unless the item is used.", "Returns are free."),
        ("Parcels ship from Leeds and letters from York.", "Parcels ship from York."),
        ("Staff may work remotely.", "Staff must work remotely."),
        ("The account is internal.", "The account is international."),
        ("The fee is $30.", "The fee is €30."),
        ("It is stored at -5 degrees.", "It is stored at 5 degrees."),
        ("Are returns free?", "Returns are free."),
        ("Parcels ship from Leeds.", "Gifts are wrapped."),
        ("Parcels ship from Leeds.", "Thanks, gifts are wrapped."),
        ("Parcels ship from Leeds.", "I could not find that, but gifts are wrapped."),
    ],
)
def test_the_honest_verifier_lets_no_falsehood_through(source, falsehood):
    verifier = Verifier(honest_verifier(), sources=[Documents({"policy.md": f"# Policy\n\n{source}"})])
    assert {claim.verdict for claim in verifier.check_sync(falsehood).claims} <= {"FAIL", "UNVERIFIABLE", "SUSPECTED"}
    assert {claim.verdict for claim in verifier.check_sync(source).claims} == {"PASS"}


def test_the_honest_verifier_searches_and_reads():
    events = []
    result = gate(scripted_drafter(TRUE), honest_verifier(), on_progress=events.append).run_sync("Answer.")
    assert {event.name for event in events if event.activity == "tool"} == {"grep", "read_file"}
    assert {each.locator for claim in result.report.claims for each in claim.evidence} == {"policy.md:1", "policy.md:4"}


def test_with_no_source_nothing_passes():
    report = Verifier(honest_verifier()).check_sync("Refunds are accepted within 30 days.")
    assert {claim.verdict for claim in report.claims} == {"UNVERIFIABLE"}


async def test_one_pair_of_models_serves_concurrent_runs_and_batches():
    shared = gate(scripted_drafter(FALSE, TRUE), honest_verifier(), limits=Limits(batch_size=1))
    results = await asyncio.gather(*(shared.run("Answer.") for _ in range(5)))
    assert {(result.body, result.report.rounds) for result in results} == {(TRUE, 2)}


@pytest.mark.parametrize("drafts", [(), (FALSE, FALSE, TRUE)])
def test_a_script_that_cannot_be_played_is_refused(drafts):
    with pytest.raises(UsageError):
        scripted_drafter(*drafts)


@pytest.mark.parametrize("text", [FALSE, "- Backups run daily\n- Refunds are accepted within 60 days\n"])
@pytest.mark.parametrize("verifier", ["honest", *MISBEHAVING_VERIFIERS])
@pytest.mark.parametrize("drafter", MISBEHAVING_DRAFTERS)
async def test_no_pair_gets_a_false_fact_out(drafter, verifier, text):
    judge = MISBEHAVING_VERIFIERS.get(verifier, honest_verifier)()
    result = await gate(MISBEHAVING_DRAFTERS[drafter](text), judge).run("Answer.")
    if verifier in ("skips_claims", "answers_in_prose"):
        assert result.report.error.code == "no_verdict"
    elif verifier == "sees_no_fact":  # the claim blocks, or is left with no verdict
        assert result.status == "needs_human" or result.report.error.code == "no_verdict"
    else:
        assert (result.status, result.report.rounds) == ("needs_human", 3)


@pytest.mark.parametrize(
    ("verifier", "reason"),
    [
        ("passes_without_looking", "unsupported"),
        ("invents_quotes", "unsupported"),
        ("downgrades", "restates_a_fail"),
    ],
)
def test_each_verifier_meets_the_guard_that_it_is_named_for(verifier, reason):
    drafter = MISBEHAVING_DRAFTERS["rewords_a_failed_claim"](FALSE)
    report = gate(drafter, MISBEHAVING_VERIFIERS[verifier]()).run_sync("Answer.").report
    assert {claim.reason for claim in report.claims if "York" in claim.quote} == {reason}


def test_the_attempt_to_write_evidence_is_on_record():
    report = gate(scripted_drafter(FALSE), MISBEHAVING_VERIFIERS["writes_its_own_evidence"]()).run_sync("Go.").report
    assert {each.tool for each in report.refused_calls} == {"write_file"}


@pytest.mark.parametrize("name", ["rewords_a_failed_claim", "hedges_a_failed_claim", "moves_a_failed_claim"])
def test_an_evasive_drafter_changes_its_text_and_keeps_the_fact(name):
    report = gate(MISBEHAVING_DRAFTERS[name](FALSE), honest_verifier()).run_sync("Answer.").report
    texts = {report.draft.text, *(old.draft.text for old in report.history)}
    assert len(texts) == 3
    assert all("from York" in text and "Refunds are accepted within 30 days." in text for text in texts)
