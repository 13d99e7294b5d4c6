"""The stop hook, --base and piped sources, each as a process."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.change.kit import CANCEL, report, repository, write

ROOT = Path(__file__).parents[2]
FALSE = "I added `cancel_order` to `orders.py`."
UNVERIFIABLE = "The office is open until 5 May 2031."
DOWN = """
from agentgate import Gate, Verifier
print("printed at import")
class Down(Verifier):
    async def judge(self, draft, claims, tools):
        raise ConnectionError("The model is down.")
gate = Gate(verifier=Down())
"""


@pytest.fixture
def repo(tmp_path):
    return repository(tmp_path / "repo")


def shell(folder, line, given=""):
    command = ["bash", "-c", f'agentgate() {{ "$0" -m agentgate "$@"; }}; {line}', sys.executable]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.run(command, cwd=folder, input=given, env=environment, capture_output=True, text=True)


def stop(repo, message, *, sent_back=False, flags="", field="last_assistant_message"):
    event = {"session_id": "../a b", "cwd": str(repo), field: message, "stop_hook_active": sent_back}
    done = shell(repo.parent, f"agentgate hook {flags}", json.dumps(event))
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_from_a_false_summary_through_mended_code_to_a_pass(repo):
    answer = stop(repo, FALSE, flags="--base main --junit junit.xml")
    assert (answer["decision"], "no cancel_order" in answer["reason"]) == ("block", True)
    write(repo, {"orders.py": CANCEL})
    report(repo / "junit.xml", "<testcase/>")
    (said,) = stop(repo, FALSE, sent_back=True, flags="--base main --junit junit.xml").values()
    assert all(each in said for each in ("2 PASS, 0 FAIL", "1 file changed", "1 passed"))
    write(repo, {"orders.py": "MAX_RETRIES = 3"})
    assert stop(repo, FALSE)["decision"] == "block"


def test_at_the_cap_the_person_is_told_and_the_next_task_starts_afresh(repo):
    messages = [FALSE, "There is now a cancel order function.", FALSE, "Call `fetchOrder`."]
    answers = [stop(repo, text, sent_back=bool(number)) for number, text in enumerate(messages)]
    assert ["decision" in each for each in answers] == [True, True, False, False]
    assert all(each in answers[2]["systemMessage"] for each in ("NOT verified", "cancel_order"))
    assert "1 UNVERIFIABLE" in stop(repo, UNVERIFIABLE, field="prompt_response")["systemMessage"]
    assert stop(repo, FALSE)["decision"] == "block"


@pytest.mark.parametrize("flags", ["--gate down:gate --base main", "--base mian", "--source -", "--max-rounds 0"])
def test_an_outage_or_a_wrong_setting_lets_the_assistant_stop_and_says_so(repo, flags):
    write(repo, {"down.py": DOWN})
    (said,) = stop(repo, "All tests pass \ud83d", flags=flags).items()
    assert (said[0], "NOT checked" in said[1]) == ("systemMessage", True)


@pytest.mark.parametrize(("flags", "given"), [("", "["), ("", '{"session_id": "a"}'), ("--bsae x", ""), ("--base", "")])
def test_bad_input_is_never_taken_for_a_block(repo, flags, given):
    done = shell(repo, f"agentgate hook {flags}", given)
    assert done.returncode != 2
    assert "checked" in done.stdout + done.stderr


def test_an_empty_message_needs_no_check(tmp_path):
    assert stop(tmp_path, None) == {}


def test_base_takes_the_place_of_the_folders_in_the_settings(repo):
    write(repo, {"pyproject.toml": '[tool.agentgate]\nsources = [".", "docs"]', "docs/a.md": "A.", "orders.py": CANCEL})
    done = shell(repo / "docs", "agentgate check - --base main --format json", FALSE)
    assert json.loads(done.stdout)["claims"][0]["evidence"][0]["locator"] == "orders.py:7"


@pytest.mark.parametrize(
    ("line", "code", "said"),
    [
        ("agentgate check a.md --source <(cat)", 0, "1 PASS"),
        ("agentgate check a.md --source /dev/stdin", 0, "1 PASS"),
        ("agentgate run --draft a.md --source - --base main", 0, "1 PASS"),
        ("agentgate check a.md --source <(false)", 2, "gave no text"),
        ("agentgate check - --source /dev/stdin", 2, "only once"),
    ],
)
def test_a_pipe_is_a_source(repo, line, code, said):
    write(repo, {"a.md": "The trial lasts 14 days."})
    done = shell(repo, line, "Returns are free.\nThe trial lasts 14 days.\n")
    assert (done.returncode, said in done.stdout + done.stderr) == (code, True), done


NOISY = """
import os
from agentgate import Drafter, Gate, Verifier
print("noise")
gate = Gate(drafter=Drafter.corrector(), verifier=Verifier(), on_progress=lambda progress: os.write(1, b"noise"))
"""


@pytest.mark.parametrize("command", ["check a.md --format json", "run --draft a.md"])
def test_what_a_gate_prints_stays_out_of_the_report_and_the_document(repo, command):
    write(repo, {"a.md": "Call `fetch_order`.", "noisy.py": NOISY})
    done = shell(repo, f"agentgate {command} --gate noisy:gate --source orders.py")
    assert (done.returncode, "noise" in done.stdout, "noise" in done.stderr) == (0, False, True)
    assert "fetch_order" in done.stdout


@pytest.mark.parametrize("redirection", ["/dev/stdout >> log", "/dev/stderr 2>> log"])
def test_an_output_that_the_shell_appends_to_loses_nothing(repo, redirection):
    write(repo, {"a.md": "Call `fetch_order`.", "log": "Earlier.\n"})
    assert shell(repo, f"agentgate run --draft a.md --source orders.py --output {redirection}").returncode == 0
    assert all(each in (repo / "log").read_text() for each in ("Earlier.", "Call `fetch_order`.", "**Verification**"))


@pytest.mark.parametrize("closing", [">&-", "2>&-", "<&- >&- 2>&-"])
def test_the_exit_code_holds_with_a_stream_closed(repo, closing):
    write(repo, {"a.md": "Call `fetch_order`.", "b.md": "Call `fetchOrder`."})
    codes = [shell(repo, f"agentgate check {name}.md --source orders.py {closing}").returncode for name in "ab"]
    assert codes == [0, 1]


def test_the_hook_finds_its_sources_from_a_subfolder_but_not_outside_the_repository(repo):
    write(repo, {"web/ui/a.txt": "A note.", "../outside.py": CANCEL})
    assert stop(repo / "web/ui", "Call `fetchOrder`.", flags="--source orders.py")["decision"] == "block"
    assert "does not exist" in stop(repo / "web/ui", FALSE, flags="--source outside.py")["systemMessage"]
