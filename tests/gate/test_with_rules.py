"""FAIL memory together with the built-in rules."""

import pytest

from agentgate import Decision, Documents, Drafter, Gate, Verifier
from tests.gate.kit import blocking, writes

CODE = Documents(
    {"users.py": "class Users:\n    def load(self): ...\n\n\nclass Orders:\n    def fetch_all(self): ...\n"}
)
LIST = "Steps:\n- Back up the data\n- Deploy\n"


@pytest.mark.parametrize("revision", ["We will add `fetchAll()`.", "We propose `Users.FetchAll`."])
def test_a_failed_name_cannot_come_back_as_a_proposal(revision):
    gate = Gate(drafter=writes("Call `Users.fetch_all()`.", revision), verifier=Verifier(sources=[CODE]))
    assert gate.run_sync().status == "needs_human"


def test_the_corrector_mends_a_list():
    gate = Gate(drafter=Drafter.corrector(), verifier=Verifier(sources=[CODE], deliverable="docx"))
    assert gate.run_sync(draft=LIST).body == LIST.replace(":", ":\n")


def test_a_person_can_keep_a_list_as_it_is():
    gate = Gate(drafter=writes(LIST), verifier=Verifier(sources=[CODE], deliverable="docx"))
    result = gate.run_sync()
    keeps = [Decision.keep(claim.id, by="editor", reason="It is meant so.") for claim in blocking(result)]
    assert gate.resume_sync(result, keeps).body == LIST
