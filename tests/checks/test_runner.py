"""Order, stakes, severities and memory, through the gate."""

import itertools

import pytest

from agentgate import Decision, DecisionRefused, Documents, Drafter, Gate, UsageError, Verifier, Waiver, checks
from agentgate.testing import ScriptedModel, call, honest_verifier

SOURCE = Documents({"policy.md": "Refunds are accepted within 30 days.\nParcels ship from Leeds.\n"})
TRUE, FALSE, UNKNOWN = (
    "Parcels ship from Leeds. Thanks!",
    "Parcels ship from York.",
    "The warranty lasts for a long time, says `TERMS`.",
)
SIGNED = {"by": "release-manager", "reason": "Agreed with the customer."}


def gate_for(*drafts, model=None, **options):
    drafter = Drafter.from_function(lambda brief: drafts[min(brief.round, len(drafts)) - 1])
    return Gate(drafter=drafter, verifier=Verifier(model or honest_verifier(), sources=[SOURCE]), **options)


def by_name(report):
    return {check.name: check for check in report.checks}


def finding(met, criterion=1):
    return call(
        "submit_critique", findings=[{"criterion": criterion, "met": met, "why": "It is curt.", "quote": "Thanks!"}]
    )


def yields(draft):
    yield "one"
    yield checks.Problem(message="two", quote="Leeds")


async def awaits(draft):
    return "late"


async def streams(draft):
    yield "streamed"


def is_false(draft):
    """The draft greets the reader."""
    return False


@pytest.mark.parametrize(
    ("function", "messages"),
    [
        (lambda draft: None, []),
        (lambda draft: True, []),
        (lambda draft: [], []),
        (is_false, ["This does not hold: The draft greets the reader."]),
        (yields, ["one", "two"]),
        (awaits, ["late"]),
        (streams, ["streamed"]),
    ],
)
def test_a_check_is_a_plain_function(function, messages):
    report = gate_for(checks=[function]).check_sync(TRUE)
    assert [each.message for each in by_name(report)[function.__name__.strip("<>")].details] == messages
    assert report.decision == ("revise" if messages else "deliver")


@pytest.mark.parametrize("broken", [lambda draft: 1 / 0, lambda draft: 0, lambda draft: (False, "why")])
def test_a_check_that_raises_or_answers_nonsense_is_an_error(broken):
    result = gate_for(TRUE, checks=[checks.check(broken, name="broken", layer=3, severity="warning")]).run_sync()
    assert (result.status, result.report.error.code, result.report.rounds) == ("error", "check_raised", 0)
    assert (by_name(result.report)["weekdays"].status, by_name(result.report)["broken"].status) == ("passed", "error")


def test_a_run_resumes_once_its_check_works():
    divisors = iter([0, 1])
    gate = gate_for(TRUE, checks=[lambda draft: 1 / next(divisors) == 1])
    assert gate.resume_sync(gate.run_sync()).body == TRUE


@pytest.mark.parametrize(
    ("severity", "status", "rounds"),
    [("warning", "emitted", 1), ("recoverable", "emitted", 2), ("stop_ship", "needs_human", 1)],
)
def test_severity_decides_what_follows(severity, status, rounds):
    check = checks.check(lambda draft: "Thanks" not in draft.text, severity=severity, owner="editor")
    report = gate_for(TRUE, "Parcels ship from Leeds.", checks=[check]).run_sync().report
    assert (report.status, report.rounds) == (status, rounds)
    assert ("editor" in report.next_action) == (severity == "stop_ship")
    assert ("Warnings" in (report.footer or "")) == (severity == "warning")


@pytest.mark.parametrize("check", [checks.parses("json"), checks.check(is_false, severity="stop_ship")])
def test_no_token_goes_to_a_draft_that_does_not_parse_or_is_stopped(check):
    model = ScriptedModel()
    report = gate_for(model=model, checks=[check]).check_sync(TRUE)
    assert (report.status, model.requests) == ("blocked", [])
    later = by_name(report)["table_totals"]
    assert later.status == "skipped" and check.name in later.details[0].message


def test_the_drafter_gets_layers_two_to_four_and_the_claims_at_once():
    layered = [checks.check(is_false, layer=layer) for layer in (2, 3, 4)]
    report = gate_for(checks=layered).check_sync(FALSE)
    assert [each.name for each in report.checks if each.blocks] == ["is_false", "is_false_2", "is_false_3"]
    assert report.counts["FAIL"] == 1


def test_a_kept_structure_fault_does_not_let_claims_go_unjudged():
    gate = gate_for(FALSE, checks=[checks.required_sections("Summary")], max_rounds=1)
    result = gate.resume_sync(gate.run_sync(), [Decision.keep("required_sections", **SIGNED)])
    assert (result.status, result.report.counts["FAIL"]) == ("needs_human", 1)


@pytest.mark.parametrize("stakes", ["low", "medium", "high"])
@pytest.mark.parametrize("layer", range(1, 7))
def test_a_check_that_was_asked_for_runs_at_any_stakes(stakes, layer):
    report = gate_for(stakes=stakes, checks=[checks.check(is_false, layer=layer)]).check_sync(TRUE)
    assert by_name(report)["is_false"].blocks


def test_stakes_choose_the_defaults():
    table = "| Item | Cost |\n|---|---|\n| Tea | $2 |\n| Cake | $3 |\n| Total | $9 |\n"
    options = [{"stakes": "low"}, {}, {"stakes": "low", "checks": [checks.table_totals()]}]
    found = [by_name(Gate(verifier=Verifier(), **each).check_sync(table))["table_totals"] for each in options]
    assert [each.status for each in found] == ["skipped", "failed", "failed"]


def test_a_gate_that_would_skip_what_was_asked_for_cannot_resume():
    waiting = gate_for(FALSE, stakes="low", checks=[checks.table_totals()]).run_sync()
    with pytest.raises(UsageError, match="the check table_totals"):
        gate_for(FALSE, stakes="low").resume_sync(waiting, draft=TRUE)


def test_a_check_that_was_asked_for_and_cannot_run_is_an_error():
    cited, verifier = "Parcels ship from Leeds [source: policy.md].", Verifier(sources=[SOURCE])
    assert Gate(verifier=verifier).check_sync(cited).status == "passed"
    report = Gate(verifier=verifier, checks=[checks.citation_support()]).check_sync(cited)
    assert (report.status, report.error.code) == ("error", "check_not_run")


@pytest.mark.parametrize(
    ("options", "blocks"),
    [
        ({}, False),
        ({"stakes": "high"}, True),
        ({"stakes": "low", "max_unverifiable": 0}, True),
        ({"stakes": "high", "max_unverifiable": 2}, False),
    ],
)
def test_how_much_may_ship_unverified(options, blocks):
    report = gate_for(**options).check_sync(UNKNOWN)
    assert ("max_unverifiable" in [each.name for each in report.checks if each.blocks]) == blocks


def test_sign_off_comes_last_and_is_bound_to_the_draft():
    gate = gate_for(FALSE, TRUE, stakes="high")
    waiting = gate.run_sync()
    assert (waiting.status, waiting.report.rounds) == ("needs_human", 2)
    assert not waiting.report.history[0].failed_checks
    for decision in (Decision.keep("sign_off", **SIGNED), Decision.sign_off(by="editor", draft_hash="0" * 64)):
        with pytest.raises(DecisionRefused):
            gate.resume_sync(waiting, [decision])
    edited = gate.resume_sync(waiting, draft="Parcels ship from Leeds.")
    assert edited.status == "needs_human"
    assert "Signed off by editor" in gate.resume_sync(edited, [Decision.sign_off(by="editor")]).footer


def test_a_critic_reads_only_a_clear_draft_once_and_in_its_own_context():
    critic = ScriptedModel(finding(True))
    gate = gate_for(FALSE, TRUE, stakes="high", checks=[checks.critique(critic, ["It is polite."]), checks.sign_off()])
    result = gate.resume_sync(gate.run_sync("A task to keep from the critic"), [Decision.sign_off(by="editor")])
    assert (result.status, result.report.usage["critic"].model_calls) == ("emitted", 1)
    seen = critic.requests[0].model_dump_json()
    assert TRUE in seen and "It is polite." in seen and "York" not in seen and "A task" not in seen


def test_a_failed_critique_is_not_asked_again_for_the_same_words():
    critic = ScriptedModel(finding(False), finding(True))
    gate = gate_for(
        TRUE, TRUE.replace(" T", "\n\nT"), TRUE, stakes="high", checks=[checks.critique(critic, "It is polite.")]
    )
    result = gate.run_sync()
    assert (result.status, len(critic.requests)) == ("needs_human", 1)
    assert [each.failed_checks[0].details[0].line for each in result.report.history] == [1, 3]
    assert "critique failed. Kept by" in gate.resume_sync(result, [Decision.keep("critique", **SIGNED)]).footer


def test_a_critique_without_findings_is_an_error_and_what_it_did_find_stands():
    critic = ScriptedModel(finding(False), finding(True), "Fine.", finding(True), finding(True, 2))
    gate = gate_for(TRUE, stakes="high", max_rounds=1, checks=[checks.critique(critic, ["Polite.", "Short."])])
    result = gate.run_sync()
    assert result.report.error.code == "no_critique"
    assert by_name(gate.resume_sync(result).report)["critique"].blocks


@pytest.mark.parametrize(("layer", "status"), [(2, "needs_human"), (4, "emitted")])
def test_a_failed_check_stays_failed_unless_it_looks_at_sources(layer, status):
    calls = itertools.count()
    wavering = checks.check(lambda draft: next(calls) > 0, layer=layer)
    assert gate_for(TRUE, TRUE + "\n", checks=[wavering]).run_sync().status == status


def test_white_space_can_mend_structure():
    assert (
        gate_for("#Intro\nThanks!", "# Intro\nThanks!", checks=[checks.required_sections("Intro")]).run_sync().status
        == "emitted"
    )
    assert (
        gate_for("Intro ---\nThanks!", "Intro\n---\nThanks!", checks=[checks.required_sections("Intro")])
        .run_sync()
        .status
        == "emitted"
    )


def test_a_keep_covers_only_the_problems_that_were_shown():
    answers = iter(["first", "second", "second"])
    gate = gate_for(TRUE, max_rounds=1, checks=[checks.check(lambda draft: next(answers), name="live", layer=4)])
    again = gate.resume_sync(gate.run_sync(), [Decision.keep("live", **SIGNED)])
    assert again.status == "needs_human"
    assert gate.resume_sync(again, [Decision.keep("live", by="editor", reason="Seen.")]).status == "emitted"


def test_a_waiver_is_a_standing_keep():
    result = gate_for(TRUE, checks=[is_false], waivers=[Waiver(check="is_false", **SIGNED)]).run_sync()
    assert "The check is_false failed. Waived by release-manager" in result.footer


def test_a_built_in_replaces_its_default_and_a_namesake_does_not():
    text = "Tuesday, 3 March 2025"
    assert gate_for(checks=[checks.weekdays(severity="warning")]).check_sync(text).status == "passed"
    assert gate_for(checks=[checks.check(lambda draft: True, name="weekdays")]).check_sync(text).status == "blocked"


def test_many_problems_are_counted_not_listed():
    details = by_name(gate_for(checks=[lambda draft: ["wrong"] * 500]).check_sync(TRUE))["lambda"].details
    assert (len(details), details[-1].message) == (101, "And 400 more.")


@pytest.mark.parametrize(
    "options",
    [
        {"stakes": "extreme"},
        {"max_unverifiable": -1},
        {"checks": is_false},
        {"checks": ["weekdays"]},
        {"checks": [checks.no_placeholders]},
        {"checks": [checks.check(is_false, name="sign_off")]},
        {"waivers": [Waiver(check="weekdys", **SIGNED)]},
        {"stakes": "high", "waivers": [Waiver(check="sign_off", **SIGNED)]},
    ],
)
def test_a_wrong_policy_is_refused_at_construction(options):
    with pytest.raises(UsageError):
        gate_for(**options)


def test_keeps_and_a_paid_critique_survive_the_store(tmp_path):
    critic = ScriptedModel(finding(True))
    live = checks.check(lambda draft: draft.problem("Not this town.", "Leeds"), name="live", layer=4)

    def new_gate():
        given = [live, checks.critique(critic, "It is polite."), checks.sign_off()]
        return gate_for(TRUE, stakes="high", max_rounds=1, checks=given, store=tmp_path / "runs.db")

    run_id = new_gate().run_sync().run_id
    assert new_gate().resume_sync(run_id, [Decision.keep("live", **SIGNED)]).status == "needs_human"
    assert "live failed. Kept by" in new_gate().resume_sync(run_id, [Decision.sign_off(by="editor")]).footer
    critic.assert_finished()
