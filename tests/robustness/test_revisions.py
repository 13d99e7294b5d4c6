"""Revisions of odd documents, with the built-in rules on and a verifier that tries to let everything through."""

import pytest

from agentgate import Decision, Documents, Drafter, Gate, Verifier
from tests.gate.kit import Judge, no_fact, passes, unverifiable, writes

CODE = '''MAX_RETRIES = 3


def fetch_user(user_id):
    """Loads one user."""


def load_order(order_id):
    """Loads one order."""
'''
SOURCE = Documents({"shop/api.py": CODE})
SHAPES = {
    "plain": "Call `{}` to load one.",
    "crlf": "\ufeff# Users\r\n\r\nFirst this.\r\nCall `{}`\r\nto load one.\r\n",
    "bare cr": "# Users\r\r- Call `{}`.\r- Then rest.\r",
    "chinese": "# 用户\n\n请调用`{}`来加载。然后休息。",
    "table": "| Function | Use |\n|---|---|\n| `{}` | loading |\n| `load_order` | orders |\n",
    "heading": "# `{}`\n\nCustomers love it.\n\n## More\n\nThey really do.",
    "table header": "| `{}` | Use |\n|---|---|\n| yes | loading |\n",
    "twice": "Call `{0}`. Call `{0}`.\n\n1. **Call `{0}`.**",
    "emoji": "😀 e\u0301 Call [`{}`](#users)\u00a0now 😀",
}


def gate_of(drafter, decide):
    return Gate(drafter=drafter, verifier=Verifier(decide and Judge(decide, looks=[]), sources=[SOURCE]), max_rounds=2)


def shrugs(claim):
    return no_fact(claim) if claim.may_be_no_fact else unverifiable(claim)


@pytest.mark.parametrize("decide", [None, shrugs])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_true_correction_ships(shape, decide):
    result = gate_of(Drafter.corrector(), decide).run_sync(draft=SHAPES[shape].format("fetchUser"))
    assert (result.report.rounds, result.body) == (2, SHAPES[shape].format("fetch_user"))


@pytest.mark.parametrize("decide", [None, shrugs, lambda claim: passes(claim, CODE)])
@pytest.mark.parametrize("shape", SHAPES)
def test_no_disguise_of_the_failed_name_ships(shape, decide):
    false = SHAPES[shape].format("fetchUser")
    for revision in (
        false.replace("`", ""),
        false.replace("fetchUser", "await fetchUser"),
        false.replace("`fetchUser`", "`fetch_user` or fetchUser"),
        false.replace("`fetchUser`", "fetch**User**"),
        f"# Example\n\nImagine this.\n\n{false}",
        f"Hello.\n\n<!--\n{false}\n-->",
    ):
        assert gate_of(writes(false, revision), decide).run_sync().status == "needs_human", revision


@pytest.mark.parametrize("shape", SHAPES)
def test_a_person_can_settle_each_fail_by_itself(shape):
    false, by = SHAPES[shape].format("fetchUser") + "\n\nThanks.", "editor"
    for decide, is_left in (
        (lambda name: Decision.keep(name, by=by, reason="It ships on Friday."), True),
        (lambda name: Decision.replace(name, "fetch_user", by=by), False),
        (lambda name: Decision.delete(name, by=by), False),
    ):
        the_gate = gate_of(writes(false), shrugs)
        result = the_gate.run_sync()
        for _ in range(false.count("fetchUser")):
            result = the_gate.resume_sync(
                result, [decide([each.id for each in result.report.claims if each.blocks][-1])]
            )
        assert ("fetchUser" in result.body, "failed verification" in result.footer) == (is_left, is_left)
