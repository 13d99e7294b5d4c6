"""Guarantees 8 and 9: FAIL sticks, and after three rounds a person decides."""

import re

import pytest

from agentgate import Decision, DecisionRefused, Evidence, Finalizer, Folder, Gate, UsageError, Waiver, tool
from agentgate.rules import Ruling
from agentgate.testing import ScriptedModel, call
from tests.gate.kit import (
    FALSE,
    POLICY,
    TRUE,
    Judge,
    blocking,
    fails,
    gate,
    honestly,
    id_of,
    logged,
    no_fact,
    of_sentences,
    passes,
    unverifiable,
    verdicts,
    verifier,
    writes,
)

DESK = "The desk opens on weekdays."


def at_first(first, later):
    """A model that decides by `first` in its first conversation, and by `later` from then on."""
    model = Judge(lambda claim: (first if len(model.asked) == 1 else later)(claim))
    return model


@pytest.mark.parametrize(
    "again",
    [DESK, "The  desk\nopens on weekdays!", f"1. {DESK}", logged(DESK, "desk opens"), logged(DESK, DESK)],
)
def test_an_unchanged_fail_is_not_asked_again(again):
    model = at_first(fails, passes)
    result = gate([DESK, again], model).run_sync()
    assert (result.status, result.report.rounds, len(model.asked)) == ("needs_human", 3, 1)
    assert [(claim.id, claim.verdict) for claim in blocking(result)] == [("c1", "FAIL")]


def test_a_fail_restored_after_another_wording_is_still_that_fail():
    model = at_first(fails, lambda claim: passes(claim) if claim.quote == DESK else unverifiable(claim))
    result = gate([DESK, "Our desk is there for you.", DESK], model).run_sync()
    assert verdicts(result.report) == {DESK: "FAIL"}


def test_of_two_twins_the_failed_one_is_taken_to_remain():
    model = at_first(lambda claim: fails(claim) if claim.id == "c2" else passes(claim), passes)
    assert gate([f"{DESK} {DESK}", DESK], model).run_sync().status == "needs_human"


def test_a_deleted_statement_clears_its_fail():
    assert gate([f"{FALSE} {DESK}", DESK]).run_sync().body == DESK


def test_a_later_round_checks_only_what_changed_and_the_sentence_after_it():
    model = Judge()
    assert gate([f"{each} {DESK} The client retries." for each in (FALSE, TRUE)], model).run_sync().status == "emitted"
    assert model.asked[1] == [TRUE, DESK]


def test_two_failed_quotes_in_one_sentence_are_remembered_apart():
    text = "Refunds take 60 days, and the client retries 60 times."
    model = Judge()
    drafts = [logged(text, "60 days", "60 times"), text.replace("60 days", "30 days")]
    result = gate(drafts, model).run_sync()
    assert (verdicts(result.report)["30 days"], verdicts(result.report)["60 times"]) == ("PASS", "FAIL")
    assert "60 times" not in model.asked[1]


@pytest.mark.parametrize(
    "revision",
    [
        "Refunds are paid within two months.",
        "Customers get their money back in about nine weeks.",
        f"{TRUE} Everyone is delighted with it.",
        logged("Refunds are paid within a while.", "Refunds are paid"),
    ],
)
def test_after_a_fail_nothing_unverifiable_comes_in(revision):
    briefs = []
    drafts = [logged(FALSE, "60 days"), revision]
    drafter = writes().from_function(lambda brief: briefs.append(brief) or drafts[min(brief.round, 2) - 1])
    result = Gate(drafter=drafter, verifier=verifier(Judge())).run_sync()
    assert result.status == "needs_human"
    assert {claim.reason for claim in blocking(result)} <= {"refused_downgrade", "restates_a_fail"}
    assert re.search("Restore it or delete it|It may restate", briefs[2].prompt)


def test_a_sentence_moved_under_another_heading_is_checked_again():
    def decide(claim):
        return honestly(claim) if claim.section != "Other" else unverifiable(claim)

    result = gate([f"# Terms\n\n{FALSE}", f"# Other\n\n{FALSE}"], Judge(decide)).run_sync()
    assert next((claim.quote, claim.reason) for claim in blocking(result)) == (FALSE, "restates_a_fail")


def test_what_was_unverifiable_before_and_is_unchanged_may_ship():
    first = logged("# within 60 days\n\nCustomers love it.", "60 days")
    result = gate([first, "# within 30 days\n\nCustomers love it."]).run_sync()
    assert (result.status, verdicts(result.report)["Customers love it."]) == ("emitted", "UNVERIFIABLE")


def test_no_fact_cannot_launder_a_fail():
    model = at_first(honestly, no_fact)
    result = gate([FALSE, "Think of 60 as our spirit."], model).run_sync()
    assert [claim.verdict for claim in blocking(result)] == ["FAIL"]
    assert gate([FALSE, "Thank you for reading."], at_first(honestly, no_fact)).run_sync().status == "emitted"


@pytest.mark.parametrize(
    ("revision", "status"),
    [("The desk truly opens daily.", "needs_human"), (DESK, "emitted")],
)
def test_a_mere_rewording_cannot_pass_on_the_source_that_refuted_it(revision, status):
    model = at_first(lambda claim: fails(claim, DESK), lambda claim: passes(claim, DESK))
    assert gate(["The desk opens daily.", revision], model).run_sync().status == status


def submit(*given):
    return call("submit_verdicts", verdicts=list(given))


FAIL_1 = {"claim_id": "c1", "verdict": "FAIL"}
PASS_1, PASS_2 = ({"claim_id": name, "verdict": "PASS", "quotes": [POLICY]} for name in ("c1", "c2"))


@pytest.mark.parametrize(
    "submissions",
    [
        [submit(FAIL_1), submit(PASS_1, PASS_2)],
        [submit(PASS_1, FAIL_1, PASS_2)],
        [submit(PASS_1), submit(FAIL_1, PASS_2)],
        [submit({**FAIL_1, "quotes": 7}, {"claim_id": "c2"}), submit(PASS_1, PASS_2)],
    ],
)
def test_a_fail_stands_from_the_moment_it_is_submitted(submissions):
    model = ScriptedModel(call("read_file", path="policy.md"), *submissions)
    assert of_sentences(verifier(model).check_sync(f"{DESK} {TRUE}")) == {DESK: "FAIL", TRUE: "PASS"}


def test_a_fail_survives_an_error_and_a_resume():
    result = gate([f"{DESK} {TRUE}"], ScriptedModel(submit(FAIL_1), ConnectionError())).run_sync()
    assert result.status == "error"
    resumed = gate([f"{DESK} {TRUE}"], Judge(unverifiable)).resume_sync(result)
    assert of_sentences(resumed.report) == {DESK: "FAIL", TRUE: "UNVERIFIABLE"}


@pytest.mark.parametrize(("later", "verdict"), [(lambda claim: passes(claim, FALSE), "PASS"), (unverifiable, "FAIL")])
def test_a_fail_whose_evidence_changed_is_asked_again_and_must_pass(tmp_path, later, verdict):
    (tmp_path / "policy.md").write_text(POLICY)
    the_gate = Gate(drafter=writes(f"{FALSE} So 60."), verifier=verifier(at_first(honestly, later), Folder(tmp_path)))
    result = the_gate.run_sync()
    (tmp_path / "policy.md").write_text(f"New terms. {FALSE}")
    resumed = the_gate.resume_sync(result, [Decision.delete(id_of(result, "So 60."), by="editor")])
    assert of_sentences(resumed.report) == {FALSE: verdict}


def test_a_pass_whose_evidence_changed_is_asked_again(tmp_path):
    (tmp_path / "policy.md").write_text(POLICY)
    the_gate = Gate(drafter=writes(f"{DESK} {FALSE}"), verifier=verifier(Judge(), Folder(tmp_path)))
    result = the_gate.run_sync()
    (tmp_path / "policy.md").write_text("The desk has closed.")
    assert the_gate.resume_sync(result, [Decision.delete("c2", by="editor")]).status == "needs_human"


def names(case):
    """A rule that knows one function, and sees a name only in backticks."""
    for match in re.finditer(r"`(\w+)`", case.text):
        evidence = (Evidence(locator="api.py:1", quote="def fetch():"),)
        verdict = "PASS" if match[1] == "fetch" or "Legacy." in case.text else "FAIL"
        yield Ruling(start=match.start(1), end=match.end(1), verdict=verdict, category="R4", evidence=evidence)


def ruled(drafts, model=None, **options):
    return Gate(drafter=writes(*drafts), verifier=verifier(model, rules=[names]), **options)


@pytest.mark.parametrize("model", [None, Judge(no_fact), Judge(unverifiable)])
@pytest.mark.parametrize(
    "revision",
    [
        "2. Call `getUserById` now.",
        "Call getUserById now.",
        "You might like getUserById.",
        "Just use get user by id.",
        "We will add GetUserById soon.",
        "We will add users.get_user_by_id soon.",
        "Call `some other thing` now.",
        "Legacy.\n\nCall `getUserById` now.",
    ],
)
def test_a_rules_fail_survives_rewording(model, revision):
    assert ruled([logged("Call `getUserById` now.", "getUserById"), revision], model).run_sync().status != "emitted"


@pytest.mark.parametrize("revision", ["Call `fetch` now.", "To load a user, call `fetch`.", "Ask the team."])
def test_a_rules_fail_clears_with_no_model(revision):
    assert ruled(["Call `getUserById` now.", revision]).run_sync().body == revision


def test_a_rule_cannot_pass_without_evidence():
    bare = verifier(None, rules=[lambda case: [Ruling(start=0, end=2, verdict="PASS")]])
    assert bare.check_sync(TRUE).error.code == "rule_raised"


def test_keeping_takes_a_name_and_a_reason_and_the_footer_shows_both():
    the_gate = gate([FALSE])
    result = the_gate.run_sync()
    for by, reason in (("", "agreed"), ("counsel", " ")):
        with pytest.raises(DecisionRefused):
            Decision.keep("c1", by=by, reason=reason)
    kept = the_gate.resume_sync(
        result, [Decision.keep(each.id, by="counsel", reason="New terms start in May.") for each in blocking(result)]
    )
    assert kept.body == FALSE
    assert 'failed verification. The source says "30 days". Kept by counsel: New terms start in May.' in kept.footer


def test_decisions_can_come_one_at_a_time_and_use_no_round():
    the_gate = gate([f"- {FALSE}\n- The fee is 60 cents. {DESK}\n- Sixty is 60.\n"], max_rounds=2)
    result = the_gate.run_sync()
    for decision in (
        Decision.keep(id_of(result, "Sixty is 60."), by="counsel", reason="It is."),
        Decision.replace("c1", TRUE, by="editor"),
        Decision.delete(id_of(result, "The fee is 60 cents."), by="editor"),
    ):
        assert (result.status, result.report.rounds) == ("needs_human", 2)
        result = the_gate.resume_sync(result, [decision])
    assert (result.body, result.report.rounds) == (f"- {TRUE}\n- {DESK}\n- Sixty is 60.\n", 2)


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (f"- {DESK}\n- {FALSE}\n- {TRUE}\n", f"- {DESK}\n- {TRUE}\n"),
        (f"{DESK} {FALSE}\r\n", f"{DESK}\r\n"),
        (f"1. {FALSE} So 60.\n2. {DESK}", f"2. {DESK}"),
    ],
)
def test_deleting_leaves_no_stump(text, left):
    the_gate = gate([text])
    result = the_gate.run_sync()
    assert (
        the_gate.resume_sync(result, [Decision.delete(each.id, by="editor") for each in blocking(result)]).body == left
    )


def test_a_repeated_decision_changes_nothing_and_a_stale_one_is_refused():
    sent, model = [], Judge()
    send = tool(lambda document: sent.append(document), effect="emit", name="send")
    the_gate = gate([f"{FALSE} So 60."], model, finalizer=Finalizer(tools=[send]))
    first = the_gate.run_sync()
    second = the_gate.resume_sync(first, [Decision.replace("c1", TRUE, by="editor")])
    with pytest.raises(DecisionRefused, match="older draft"):
        the_gate.resume_sync(first, [Decision.keep("c3", by="counsel", reason="Fine.")])
    texts = [the_gate.resume_sync(second, [Decision.delete("c3", by="editor")]).text for _ in range(2)]
    assert (texts, len(model.asked)) == (sent * 2, 2)


@pytest.mark.parametrize(
    "decisions",
    [
        [Decision.delete("c9", by="editor")],
        [Decision.delete("c3", by="editor")],
        [Decision.sign_off(by="editor")],
        [Decision.delivered("send", by="editor")],
        [Decision.delete("c1", by="editor"), Decision.keep("c1", by="editor", reason="Both.")],
    ],
)
def test_a_decision_that_does_not_apply_is_refused(decisions):
    the_gate = gate([f"{FALSE} {DESK}"])
    result = the_gate.run_sync()
    with pytest.raises(DecisionRefused):
        the_gate.resume_sync(result, decisions)
    assert the_gate.resume_sync(result).report == result.report


def test_a_rejected_run_stays_rejected():
    the_gate = gate([FALSE])
    rejected = the_gate.resume_sync(the_gate.run_sync(), [Decision.reject(by="counsel")])
    assert the_gate.resume_sync(rejected).status == "rejected"
    with pytest.raises(DecisionRefused):
        the_gate.resume_sync(rejected, [Decision.keep("c1", by="editor", reason="Late.")])


def test_a_laxer_gate_cannot_resume_a_run():
    with pytest.raises(UsageError, match="a verifier model"):
        ruled([]).resume_sync(gate([FALSE]).run_sync(), [Decision.replace("c1", "Anything.", by="editor")])


def test_a_waiver_is_a_standing_keep():
    waiver = Waiver(quote="getUserById", by="api-owner", reason="Ships on Friday.")
    result = ruled(["Call `getUserById` now."], waivers=[waiver]).run_sync()
    assert (result.report.rounds, verdicts(result.report)) == (1, {"getUserById": "FAIL"})
    assert "Waived by api-owner: Ships on Friday." in result.footer
