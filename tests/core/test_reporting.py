"""Guarantees 1, 7, 9 and 10 in the footer and the report."""

from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from agentgate import Decision, Result
from agentgate.core import events, machine
from agentgate.core.footer import footer, is_empty, joined, summary, without_footer
from agentgate.core.records import Coverage, Draft, Kept, Problem
from agentgate.core.report import next_action, report_of
from tests.core.kit import (
    EMITTED,
    FAILED,
    HASH,
    TEXT,
    VERIFIED,
    after,
    check,
    claim,
    decided,
    delivery,
    drafted,
    evidence,
    planned,
    round_of,
    waiting,
)

KEPT = Kept(by="counsel", reason="Agreed.")
NOTES = {"tried": "Grep.", "why": "Silent", "next_step": "Ask."}
CLEAR, BLOCKED = round_of(claim("PASS")), round_of(claim("FAIL"), claim("PASS", id="c2"))


def inspection(*claims, checks=(), **fields):
    numbered = [each.but(id=f"c{number}") for number, each in enumerate(claims)]
    return replace(after(*round_of(*numbered, checks=checks)[:3]).current, **fields)


def test_the_footer_lists_all_that_did_not_simply_pass():
    problem = (Problem(message="Too long."),)
    everything = inspection(
        claim("PASS", evidence=evidence("x", locator="https://example.org", accessed="2026-01-02") + evidence("y")),
        claim("NO_FACT"),
        claim("FAIL", kept=KEPT, actual="30 days"),
        claim("UNVERIFIABLE", "take", must_pass=True, kept=KEPT.but(waiver=True), **NOTES),
        claim("UNVERIFIABLE", "Refunds", location="page 2", kept=KEPT, **NOTES),
        checks=[
            check(kept=KEPT, details=problem),
            check("length", severity="warning", details=problem),
            check("style", "passed", "warning", kept=KEPT, details=problem),
        ],
        notes=("A file was skipped.",),
        signed_off_by="owner",
    )
    assert footer(everything).split("\n\n") == [
        "---",
        f"**Verification** of draft {HASH[:12]}. 4 claims: 1 PASS, 1 FAIL, 2 UNVERIFIABLE. "
        "PASS by grade: 1 quoted, 0 computed, 0 reworded. 1 sentence stated no fact.",
        "Failed verification, and kept:",
        '- "60 days" (line 1) failed verification. The source says "30 days". Kept by counsel: Agreed.\n'
        '- "take" (line 1) failed verification. Waived by counsel: Agreed.\n'
        "- The check tone failed. Kept by counsel: Agreed.",
        "Could not be verified:",
        '- "Refunds" (page 2). Tried: Grep. Why: Silent. Next step: Ask.',
        "Warnings:",
        "- Check length: Too long.\n- Note: A file was skipped.",
        "Web pages read:",
        "- https://example.org, on 2026-01-02",
        "Signed off by owner.\n",
    ]


def test_the_footer_says_what_was_not_checked():
    assert footer(inspection()).endswith(f"{HASH[:12]}. No claims were found, so nothing was checked.\n")
    assert summary(inspection(claim("PASS"), coverage=Coverage(sentences=3, unchecked_sentences=2))) == (
        "1 claim: 1 PASS, 0 FAIL, 0 UNVERIFIABLE. PASS by grade: 1 quoted, 0 computed, 0 reworded. "
        "No model read the prose, so it went unchecked in 2 of 3 sentences."
    )


def test_a_models_words_stay_text_in_the_footer():
    notes = {**NOTES, "why": "a\n# b <i> [c](d) \\ \x1b[0m \u202e"}
    assert r"Why: a # b \<i> \[c](d) \\  \[0m  ." in footer(inspection(claim("UNVERIFIABLE", **notes)))


@pytest.mark.parametrize("body", ["Hi", "Hi\n", "Hi\n\n<!-- a -->\n<!-- open", "<!-- a -->\n\nHi"])
def test_no_ending_of_the_body_hides_the_footer(body):
    text = joined(body, footer(inspection()))
    page = MarkdownIt().render(text)
    assert text.startswith(body)
    assert "<hr />\n<p><strong>Verification</strong>" in page.rpartition("-->")[2]
    assert ("<!-- -->" in text, "\n\n\n" in text) == (body.endswith("open"), False)


STOP = check(severity="stop_ship", owner="legal")


@pytest.mark.parametrize(
    ("state", "status", "decision", "retries", "action"),
    [
        (after(), "running", "revise", 2, "Wait"),
        (after(*BLOCKED * 2), "running", "revise", 1, "Wait"),
        (after(*CLEAR), "running", "stop", 2, "Wait"),
        (after(*CLEAR, EMITTED), "emitted", "deliver", 0, "Deliver"),
        (after(*CLEAR, check_only=True), "passed", "deliver", 0, "Deliver"),
        (after(*BLOCKED, check_only=True), "blocked", "revise", 0, "check again"),
        (after(*round_of(checks=[STOP]), check_only=True), "blocked", "stop", 0, "tone failed. Take it to legal"),
        (after(*BLOCKED, FAILED), "error", "stop", 2, "resume"),
        (waiting(claim("FAIL"), checks=[check("sign_off")]), "needs_human", "stop", 0, "delete, replace or keep"),
        (waiting(checks=[check()]), "needs_human", "stop", 0, "delete, replace or keep"),
        (waiting(checks=[check("sign_off")]), "needs_human", "stop", 0, "a person sign off"),
        (after(drafted(redactions=(STOP,)), planned(), VERIFIED), "needs_human", "stop", 0, "confidential"),
        (after(*CLEAR, delivery("started"), events.Doubted()), "needs_human", "stop", 0, "whether send ran"),
        (after(*round_of(checks=[STOP]), drafted(by_person=True)), "running", "stop", 0, "Wait"),
        (
            machine.apply(waiting(claim("FAIL")), decided(Decision.reject(by="owner"))),
            "rejected",
            "stop",
            0,
            "rejected",
        ),
    ],
)
def test_a_draft_is_marked_verified_only_when_it_may_be_delivered(state, status, decision, retries, action):
    report = report_of(state)
    assert (report.status, report.decision, report.retries_left) == (status, decision, retries)
    assert bool(report.draft and report.draft.verified) == (decision == "deliver")
    assert not any(old.draft.verified for old in report.history)
    assert action in report.next_action
    assert "60" not in next_action(state) + repr(Result(state))


def test_the_report_keeps_the_history_and_each_decision_with_its_draft():
    report = report_of(
        after(*BLOCKED * 3, decided(Decision.delete("c1", by="editor"), edit=drafted("", by_person=True)))
    )
    assert [(old.round, old.draft.text, old.blocking) for old in report.history] == [
        (number, TEXT, (claim("FAIL"),)) for number in (1, 2, 3)
    ]
    assert (report.decisions[0].decision.draft_hash, report.summary) == (HASH, "The draft has not been checked yet.")
    other = report_of(after(*BLOCKED))
    assert other.counts == {"PASS": 1, "FAIL": 1, "UNVERIFIABLE": 0, "blocking": 1}
    assert other.summary.startswith("2 claims")
    assert other == report_of(after(*BLOCKED)) != report != "report"


def test_only_the_footer_is_taken_off():
    emitted = joined("Ash.\n", footer(inspection(claim("UNVERIFIABLE", **NOTES))))
    assert without_footer(emitted) == "Ash.\n"
    assert without_footer(f"{emitted}Oak.\n") == "Ash.\n\nOak.\n"
    for text in ("Ash.\n", f"```\n{emitted}```\n", " of draft 0123456789ab. Ash.\n"):
        assert without_footer(text) == text


@pytest.mark.parametrize("verdict", ["PASS", "UNVERIFIABLE"])
@pytest.mark.parametrize(
    "added",
    [
        "- Check the oak.",
        "- Note: oak.",
        '- "Soon" (we hope) oak.',
        "- Source code: oak",
        "- Oak, on 3 May",
        "\nWarnings:\n\n- Check the oak first.",
    ],
)
def test_what_a_person_adds_below_a_footer_stays_although_it_looks_like_one(verdict, added):
    emitted = joined("Ash.\n", footer(inspection(claim(verdict, **NOTES))))
    assert without_footer(f"{emitted}{added}\n") == f"Ash.\n\n{added.lstrip()}\n"


def test_what_a_person_adds_to_the_footers_line_stays():
    emitted = joined("Ash.\n", footer(inspection(claim("PASS"))))
    assert without_footer(f"{emitted.rstrip()} Oak.\n") == "Ash.\n\nOak.\n"


def test_a_draft_that_shows_nothing_is_empty():
    assert all(map(is_empty, ["&nbsp;\n", "<p></p><br/>", "\u2060\xad", "\0"]))
    assert not any(map(is_empty, ["<img src=a.png>", "\N{THUMBS UP SIGN}", "<p>0</p>"]))


def test_a_text_that_a_source_was_quoted_as_saying_is_not_the_runs_own():
    def own(*texts, quoted):
        first = inspection(claim("FAIL", evidence=evidence(quoted)))
        return replace(after(), drafts=tuple(replace(first, draft=Draft(text=each)) for each in texts)).own_drafts

    assert own("Ash.", "Oak.", quoted="Elm.") == ["Ash.", "Oak."]
    assert own("Ash.", "Oak.", quoted="Oak.") == ["Ash."]
    assert own("Oak.", quoted="Oak.") == ["Oak."]
    assert own("Ash. Oak.", "Elm.", "Oak.", quoted="Oak.") == ["Ash. Oak.", "Elm.", "Oak."]
