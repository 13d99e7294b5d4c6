"""Guarantee 9: which decisions apply, and what they do to the text."""

from dataclasses import replace

import pytest

from agentgate import Decision, DecisionRefused
from agentgate.core import events, machine
from agentgate.core.edits import edited
from agentgate.core.review import check_decisions, is_repeat
from agentgate.text.spans import with_edits
from tests.core.kit import (
    FAILED,
    HASH,
    VERIFIED,
    after,
    check,
    claim,
    claim_on,
    decided,
    delivery,
    drafted,
    outline,
    planned,
    round_of,
    waiting,
)


def keep(target, **fields):
    return Decision.keep(target, by="counsel", reason="Agreed.", **fields)


DELETE, SIGN, REJECT = Decision.delete("c1", by="editor"), Decision.sign_off(by="owner"), Decision.reject(by="owner")
SENT = Decision.delivered("send", by="operator")
BLOCKED = waiting(
    claim("FAIL"),
    claim("PASS", id="c2"),
    checks=[check("tone"), check("sign_off", keepable=False), check("style", "passed")],
)
IN_DOUBT = after(
    *round_of(), delivery("started", "log"), delivery("done", "log"), delivery("started"), events.Doubted()
)
MASKED = after(drafted(redactions=(check(severity="stop_ship"),)), planned(claim("FAIL")), VERIFIED)


@pytest.mark.parametrize(
    ("state", "decisions", "refusal"),
    [
        (BLOCKED, [DELETE, keep("tone", draft_hash=HASH)], None),
        (BLOCKED, [keep("c1"), keep("tone"), SIGN], None),
        (BLOCKED, [REJECT], None),
        (BLOCKED, [], "one decision for each"),
        (BLOCKED, [DELETE, keep("c1")], "one decision for each"),
        (BLOCKED, [DELETE, REJECT], "rejection alone"),
        (BLOCKED, [DELETE, keep("tone", draft_hash="older")], "older draft"),
        (BLOCKED, [keep("c2")], r"Choose from: c1, tone\.$"),
        (BLOCKED, [keep("sign_off")], "nothing to keep"),
        (BLOCKED, [keep("style")], "nothing to keep"),
        (BLOCKED, [DELETE.but(target="tone")], r"Choose from: c1\.$"),
        (BLOCKED, [SIGN], r"First settle: c1, tone\."),
        (BLOCKED, [DELETE, keep("tone"), SIGN], r"First settle: c1\."),
        (BLOCKED, [SENT], "in doubt are: none"),
        (IN_DOUBT, [SENT], None),
        (IN_DOUBT, [SENT.but(target="log")], r"in doubt are: send\."),
        (IN_DOUBT, [keep("send")], "in doubt"),
        (IN_DOUBT, [SIGN], "in doubt"),
        (MASKED, [keep("c1")], "masked"),
        (MASKED, [REJECT], None),
        (after(drafted(), planned(claim("FAIL")), FAILED), [keep("c1")], "not waiting"),
        (after(*round_of(claim("FAIL"))), [REJECT], "not waiting"),
        (machine.apply(BLOCKED, decided(REJECT)), [DELETE], "owner decided last"),
        (waiting(*(claim("FAIL", id=f"c{n}") for n in range(2, 99))), [DELETE], r"c21, …\.$"),
    ],
)
def test_which_decisions_apply(state, decisions, refusal):
    if refusal is None:
        assert machine.apply(state, decided(*decisions)).decided[-1].decisions == tuple(decisions)
    else:
        with pytest.raises(DecisionRefused, match=refusal):
            check_decisions(state, HASH, decisions)


def test_a_run_that_never_had_a_draft_can_be_rejected():
    assert machine.apply(after(FAILED), decided(REJECT, draft_hash="")).phase == "rejected"


def test_a_decision_takes_a_name_and_what_its_action_needs():
    for make in (
        lambda: Decision.delete("c1", by=" "),
        lambda: Decision.keep("c1", by="counsel", reason=" "),
        lambda: Decision(action="keep", target="c1", by="counsel"),
        lambda: Decision(action="replace", target="c1", by="editor"),
    ):
        with pytest.raises(DecisionRefused):
            make()


def test_only_the_very_same_decisions_are_a_repeat():
    state = machine.apply(BLOCKED, decided(keep("c1", draft_hash=HASH), keep("tone")))
    assert is_repeat(state, [keep("c1"), keep("tone", draft_hash=HASH)])
    for other in ([], [keep("c1", draft_hash="other")], [keep("c1"), DELETE], [keep("c1").but(by="another")]):
        assert not is_repeat(state, other)


def after_edits(text, deleted, replaced=()):
    claims = [claim_on(text, quote, "FAIL", id=quote) for quote in (*deleted, *dict(replaced))]
    decisions = [Decision.delete(quote, by="editor") for quote in deleted]
    decisions += [Decision.replace(quote, new, by="editor") for quote, new in dict(replaced).items()]
    return edited(replace(BLOCKED.current, claims=tuple(claims)), outline(text), decisions)


@pytest.mark.parametrize(
    ("text", "deleted", "left"),
    [
        ("Ash. It is 60 now.  Oak.", ["60"], "Ash. Oak."),
        ("Ash. It is 60. \nOak.", ["60"], "Ash. \nOak."),
        ("It is 60 or 70. Oak.", ["60", "70"], "Oak."),
        ("It is 60. Oak. It is 70.", ["60", "70"], "Oak."),
        ("- Ash\n- It is 60. Or 70.\n- Oak", ["60", "70"], "- Ash\n- Oak"),
        ("- Ash\r\n  1. [x] 60  \r\n- Oak", ["60"], "- Ash\r\n- Oak"),
        ("- Ash\r- 60\r- Oak", ["60"], "- Ash\r- Oak"),
        ("\ufeff- 60\n- Oak", ["60"], "\ufeff- Oak"),
        ("> 60\n\nOak", ["60"], "\nOak"),
        ("| a |\n|---|\n| 60 |\n| b |\n", ["60"], "| a |\n|---|\n| b |\n"),
        ("```\na = 60\n  b = 1\n```", ["60"], "```\n  b = 1\n```"),
        ("Plan 60\n=======\nOak", ["60"], "Oak"),
        ("# Plan 60\n---\nOak", ["60"], "---\nOak"),
        ("退款要60天。可以延期。", ["60"], "可以延期。"),
        ("Ash. It is 60. So 70 too. Oak.", ["60. So", "It is"], "Ash. Oak."),
        ("Ash 60.\n\nOak.", ["60.\n"], "Oak."),
        ("**Ash 60. Oak.**", ["60"], "**Oak.**"),
        ("**Oak. Ash 60.** Elm.", ["60"], "**Oak.** Elm."),
        ("**Ash 60. So 70.** Elm.", ["60", "70"], "Elm."),
        ("1. Ash\n3. Oak\n", ["3."], "1. Ash\n"),
    ],
)
def test_a_deletion_takes_whole_sentences_and_leaves_no_stump(text, deleted, left):
    assert after_edits(text, deleted) == left


def test_a_replacement_changes_its_quote_alone():
    assert after_edits("Ash 60. Oak 7080 now.", ["60"], {"70": "1", "80": "2\n"}) == "Oak 12\n now."


@pytest.mark.parametrize(("deleted", "replaced"), [(["60"], {"70": "1"}), ([], {"60 or": "1", "or 70": "2"})])
def test_two_edits_of_the_same_text_are_refused(deleted, replaced):
    with pytest.raises(DecisionRefused, match="same text"):
        after_edits("Ash 50. It is 60 or 70.", deleted, {"50": "5", **replaced})


def test_of_overlapping_corrections_the_first_is_made():
    assert with_edits("abcde", [(1, 3, "X"), (0, 2, "Y"), (2, 3, "Z")]) == "YZde"
