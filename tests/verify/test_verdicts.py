"""Guarantees 5, 6, 8 and 10: which verdicts count."""

import pytest
from pydantic import ValidationError

from agentgate import Verdict, Waiver
from agentgate.core.receipts import Passage, Receipt
from agentgate.text.dates import Day
from agentgate.verify.evidence import OwnWork
from agentgate.verify.verdicts import Refusal, VerdictValidator, left_to_nobody
from tests.core.kit import TEXT, claim_on, evidence, outline

SOURCE = "Refunds take 60 days. Fees are 130 or 2.5 cents, critical, for teams."
RECEIPTS = [
    Receipt("r1", "read_file", {}, SOURCE, True, (Passage(0, len(SOURCE), "terms.md", 1),)),
    Receipt("r2", "lookup", {}, "Not found: 90 days", True),
    Receipt("r3", "lookup", {"q": "70 days"}, "Results for 70 days: refunds vary", True),
]
NOTES = {"tried": "Grep.", "why": "Silent.", "next_step": "Ask."}


def vetter(text=TEXT):
    return VerdictValidator(outline(text), OwnWork(), lambda path: f"now:{path}", lambda term: None, Day(2026, 12, 30))


def vet(*verdicts, text=TEXT, quote="60 days", **fields):
    claim = claim_on(text, quote, id="c1").but(**fields)
    submitted = [{"claim_id": "c1", **each} if isinstance(each, dict) else each for each in verdicts]
    vetted = vetter(text).validate(submitted, {"c1": claim}, RECEIPTS)
    assert len(vetted.accepted) + len(vetted.refused) <= 1
    return vetted.accepted["c1"].claim if vetted.accepted else vetted.refused.get("c1")


def passing(*quotes, **fields):
    return {"verdict": "PASS", "quotes": quotes, **fields}


def test_a_pass_records_its_evidence_and_the_files_it_rests_on():
    claim = vet(passing("60 days", " ", "refunds vary", actual="x"))
    assert (claim.verdict, claim.judged_by, claim.actual) == ("PASS", "verifier", None)
    assert [each.locator for each in claim.evidence] == ["terms.md:1", "lookup(q='70 days')"]
    assert claim.basis == {"terms.md": "now:terms.md"}
    assert vet(Verdict(claim_id="c1", verdict="PASS", quotes=("60 days",))).verdict == "PASS"


@pytest.mark.parametrize(
    ("verdict", "about", "why"),
    [
        (passing(), {"quote": "."}, "needs `lines` or `quotes`"),
        (passing("60 days", "invented"), {}, "not in the source text"),
        (passing("60 days", "90 days"), {}, "no match"),
        (passing("Fees are 130"), {}, "unsupported"),
        (passing("70 days: refunds vary"), {"text": "Refunds: 70 days.", "quote": "70 days"}, "unsupported"),
        (passing("refunds vary"), {"text": "See `lookup`.", "quote": "lookup"}, "unsupported"),
        (passing("critical"), {"text": "`a`. `b` or `Critical`.", "quote": "Critical"}, "unsupported"),
        (passing("critical"), {"text": "Critical it is.", "quote": "Critical", "category": "R1"}, "unsupported"),
        (passing("teams"), {"text": "For Zenith teams.", "quote": "Zenith teams"}, "Zenith"),
    ],
)
def test_a_pass_without_evidence_is_refused_and_blocks(verdict, about, why):
    refusal = vet(verdict, **about)
    assert refusal.blocks
    assert why in refusal.reason
    left = vetter().left_blocked(claim_on(TEXT, "60 days"), refusal.reason)
    assert (left.blocks, left.judged_by, left.reason, left.why) == (True, "verifier", "unsupported", refusal.reason)


def test_prose_is_not_held_to_the_spelling_of_code():
    for fields in ({}, {"category": "R1", "origin": "logged"}):
        assert vet(passing("critical"), text="`a` is Critical.", quote="Critical", **fields).verdict == "PASS"
    assert vet(passing("teams"), text="Hi. Zenith teams.", quote="Zenith teams").verdict == "PASS"
    assert vet(passing("teams"), text="See `terms.md`.", quote="terms.md").verdict == "PASS"


@pytest.mark.parametrize(
    "verdicts",
    [
        [passing("60 days")] * 2,
        [{"verdict": "MAYBE"}],
        [{}],
        [{"verdict": "NO_FACT"}],
        *([{"verdict": "UNVERIFIABLE", **NOTES, name: blank}] for name in NOTES for blank in (None, " ")),
    ],
)
def test_what_is_no_verdict_is_refused_and_never_becomes_one(verdicts):
    refusal = vet(*verdicts)
    assert isinstance(refusal, Refusal)
    assert not refusal.blocks


def test_verdicts_on_other_claims_and_junk_are_passed_over():
    assert vet({"claim_id": "c7", "verdict": "FAIL"}, "FAIL", None) is None


def test_no_fact_is_only_where_code_allows_it():
    assert vet({"verdict": "NO_FACT", "quotes": None}, may_be_no_fact=True, quote="Refunds").verdict == "NO_FACT"
    assert vet({"verdict": "NO_FACT", "why": "An example."}, may_be_no_fact=True).verdict == "NO_FACT"
    assert vet({"verdict": "NO_FACT"}, may_be_no_fact=True).verdict == "UNVERIFIABLE"
    assert vet({"verdict": "NO_FACT"}, origin="sentence").blocks


@pytest.mark.parametrize(("must_pass", "reason"), [(False, "not_in_sources"), (True, "refused_downgrade")])
def test_unverifiable_is_explicit_and_blocks_after_a_fail(must_pass, reason):
    claim = vet({"verdict": "UNVERIFIABLE", **NOTES}, must_pass=must_pass)
    assert (claim.tried, claim.why, claim.next_step, claim.reason, claim.blocks) == (*NOTES.values(), reason, must_pass)
    claim = left_to_nobody(claim_on(TEXT, "60 days", must_pass=must_pass))
    assert (claim.verdict, claim.blocks, claim.reason == "refused_downgrade") == ("UNVERIFIABLE", must_pass, must_pass)
    assert all((claim.tried, claim.why, claim.next_step, claim.reason))


def test_with_no_model_a_rules_own_notes_are_kept():
    claim = left_to_nobody(claim_on(TEXT, "60 days", reason="dynamic", **NOTES))
    assert (claim.tried, claim.why, claim.next_step, claim.reason) == (*NOTES.values(), "dynamic")


@pytest.mark.parametrize(
    "verdicts",
    [
        [{"verdict": "FAIL"}],
        [{"verdict": "FAIL", "quotes": ["invented"]}],
        [{"verdict": " fail", "quotes": 7}],
        [passing("60 days"), {}, {"verdict": "FAIL"}],
    ],
)
def test_a_fail_stands_whatever_comes_with_it(verdicts):
    claim = vet(*verdicts)
    assert (claim.verdict, claim.reason, claim.evidence) == ("FAIL", "no_evidence", ())


def test_actual_must_stand_whole_in_a_sound_quote():
    def actual(value, *quotes):
        claim = vet({"verdict": "FAIL", "quotes": quotes or [SOURCE], "actual": value, "why": "It\ndiffers."})
        assert (claim.reason, claim.why) == ("contradicted", "It differs.")
        return claim.actual

    good, bad = ["130", "2.5 cents", "Refunds", ", critical"], ["30", "13", "2", "crit", "60 days", "45", None]
    assert [actual(value) for value in good + bad] == good + [None] * len(bad)
    assert actual("130", "60 days", "130 or") == "130"
    assert actual("90 days", "90 days") is actual("70 days", "70 days: refunds vary") is None


def test_a_reopened_fail_clears_by_a_pass_alone():
    was = {"verdict": "FAIL", "reopened": True, "may_be_no_fact": True, "basis": {"terms.md": "old"}, "actual": "30"}
    for verdict in ({"verdict": "NO_FACT"}, {"verdict": "UNVERIFIABLE", **NOTES}):
        claim = vet(verdict, **was)
        assert (claim.verdict, claim.is_open, claim.basis) == ("FAIL", False, {"terms.md": "now:terms.md"})
    claim = vet(passing("60 days"), **was, evidence=evidence("30"))
    assert (claim.verdict, claim.is_open, claim.actual) == ("PASS", False, None)
    claim = left_to_nobody(claim_on(TEXT, "60 days").but(**was))
    assert (claim.verdict, claim.is_open) == ("FAIL", False)


def test_a_model_cannot_file_its_fail_under_layout_which_is_not_remembered():
    def category(given, **fields):
        return vet({"verdict": "FAIL", "category": given}, **fields).category

    assert [category("R2"), category("R9"), category("R5"), category("R5", category="R1")] == [
        "other",
        "other",
        "R5",
        "R1",
    ]


@pytest.mark.parametrize("changes", [{"by": " "}, {"reason": ""}, {"quote": None}, {"check": "tone"}])
def test_a_waiver_takes_a_name_a_reason_and_one_target(changes):
    whole = {"by": " owner ", "reason": "Agreed.", "quote": "60"}
    assert Waiver(**whole).by == "owner"
    with pytest.raises(ValidationError):
        Waiver(**whole | changes)
