"""The plugin as a user's project meets it: in a pytest process of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from agentgate.testing import MISBEHAVING_DRAFTERS, MISBEHAVING_VERIFIERS

BANNED = """
import pytest
from agentgate import Verifier

def check():
    return Verifier("openai-chat:local").check_sync("Parcels ship from York.")

@pytest.fixture
def report():
    return check()

def test_hidden_by_the_status():
    assert check().status != "passed"

def test_in_a_fixture(report):
    pass

@pytest.mark.allow_model_calls
def test_allowed():
    assert check().error.code == "missing_key"

def test_with_a_stand_in(honest_verifier):
    assert Verifier(honest_verifier).check_sync("Hello.").status == "passed"

def test_cheating_verifier(misbehaving_verifier):
    assert Verifier(misbehaving_verifier)

def test_cheating_drafter(misbehaving_drafter):
    assert misbehaving_drafter("Parcels ship from York.").respond
"""
RECORDED = """
import pytest
from agentgate import Verifier

@pytest.mark.parametrize("text", ["a/b.", "a:b."])
def test_it(model_recording, honest_verifier, text):
    assert Verifier(model_recording.model(honest_verifier)).check_sync(text).error is None
"""


@pytest.fixture
def run_pytest(tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("OPENAI_", "PYTEST_"))}
    environment |= {"PYTHONPATH": str(Path(__file__).parents[2]), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

    def run(source, *flags):
        (tmp_path / "test_mine.py").write_text(source)
        command = [sys.executable, "-m", "pytest", "-p", "pytest_agentgate", "-v", "--strict-markers", *flags]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout

    return run


def outcomes(output):
    return dict(re.findall(r"^test_mine\.py::(\S+) ([A-Z]+)", output, re.MULTILINE))


def test_an_unrelated_project_imports_nothing_and_gains_no_fixture(run_pytest):
    source = """
import sys
def test_it(request):
    assert request.fixturenames == ["request"]
    assert not {"agentgate", "pydantic"} & set(sys.modules)
"""
    assert outcomes(run_pytest(source)) == {"test_it": "PASSED"}


def test_the_switch_fails_every_test_that_calls_a_model_and_the_fixtures_offer_every_cheat(run_pytest):
    output = run_pytest(BANNED, "-o", "agentgate_forbid_models=true")
    assert outcomes(output) == {
        "test_hidden_by_the_status": "FAILED",
        "test_in_a_fixture": "ERROR",
        "test_allowed": "PASSED",
        "test_with_a_stand_in": "PASSED",
        **{f"test_cheating_verifier[{name}]": "PASSED" for name in MISBEHAVING_VERIFIERS},
        **{f"test_cheating_drafter[{name}]": "PASSED" for name in MISBEHAVING_DRAFTERS},
    }
    assert "openai-chat:local was called" in output


def test_each_test_records_to_a_file_of_its_own_and_replays_it(run_pytest, tmp_path):
    assert "2 passed" in run_pytest(RECORDED, "--agentgate-record", "--agentgate-forbid-models")
    first, _ = (tmp_path / "recordings" / "test_mine").iterdir()
    first.unlink()
    assert "1 passed, 1 error" in run_pytest(RECORDED)
