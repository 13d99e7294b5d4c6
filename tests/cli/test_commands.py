"""`check` and `run` as a user types them."""

import io
import json
import shutil
import sys
from pathlib import Path

import pytest

from agentgate.cli import main

DEMO = Path(__file__).parents[2] / "examples" / "demo"
GATE_MODULE = """
from agentgate import Drafter, Gate, Verifier
from agentgate.testing import ScriptedModel

gate = Gate(drafter=Drafter.from_function(lambda brief: "Call `fetch_order`."), verifier=Verifier())
down = Gate(verifier=Verifier(ScriptedModel(ConnectionError("down"))))
"""


@pytest.fixture
def agentgate(tmp_path, monkeypatch, capsys):
    shutil.copytree(DEMO, tmp_path, dirs_exist_ok=True)
    (tmp_path / "clean.md").write_text("Call `fetch_order` first.\n")
    (tmp_path / "pyproject.toml").write_text("")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])

    def run(command):
        return main(command.split()), *capsys.readouterr()

    return run


def reports(out):
    return [json.loads(line) for line in out.splitlines()]


def test_check_locates_each_fail_and_gives_its_evidence(agentgate):
    code, out, _ = agentgate("check plan.md --source shop --format json")
    (report,) = reports(out)
    assert (code, report["schema_version"], report["decision"]) == (1, 1, "revise")
    failed = [claim for claim in report["claims"] if claim["blocks"]]
    assert [(claim["quote"], claim["actual"], claim["evidence"][0]["locator"]) for claim in failed] == [
        ("fetchOrder", "fetch_order", "shop/orders.py:12"),
        ("order_cancelled", "order.cancelled", "shop/orders.py:17"),
        ("5", "3", "shop/events.py:4"),
        ("0.27.0", "0.28.1", "requirements.txt:2"),
    ]
    lines = Path("plan.md").read_text().split("\n")
    assert all(lines[each["line"] - 1].startswith(each["quote"], each["column"] - 1) for each in report["claims"])


def test_the_table_goes_to_standard_output_and_progress_does_not(agentgate):
    _, out, err = agentgate("check plan.md --source shop")
    assert all(part in out for part in ("FAIL", "plan.md:3:33", "fetchOrder", "shop/orders.py:12"))
    assert "round 1" in err
    assert "round 1" not in out


def test_a_folder_and_standard_input_are_documents(agentgate, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"Call `fetchOrder`.")))
    Path("docs/deep").mkdir(parents=True)
    shutil.copy("clean.md", "docs/deep/a.md")
    Path("docs/tool.py").write_text("pass")
    code, out, _ = agentgate("check docs - --source shop --format json")
    assert (code, [(each["document"], each["status"]) for each in reports(out)]) == (
        1,
        [("docs/deep/a.md", "passed"), (None, "blocked")],
    )


def test_an_unreadable_document_does_not_cost_the_others_their_reports(agentgate):
    code, out, err = agentgate("check missing.md clean.md --source shop --format json")
    assert (code, len(reports(out)), "missing.md" in err) == (2, 2, True)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("check plan.md", "--source"),
        ("check plan.md --source nowhere", "nowhere"),
        ("check plan.md --source shop --verifier gpt", "openai:"),
        ("check plan.md --source shop --max-unverifiable -1", "max_unverifiable"),
        ("check plan.md --source shop --config nothing.toml", "nothing.toml"),
        ("check plan.md --gate nothing:here", "nothing"),
        ("check plan.md --gate os:sep", "Name a Gate"),
        ("check plan.md --gate a:b --stakes low", "--stakes"),
        ("run Write --source shop", "--drafter"),
        ("run Write --source shop --drafter openai:x --web", "--allow-host"),
        ("run --draft plan.md --source shop --output plan.docx", ".md"),
        ("run --draft plan.md --source shop --output no/where.md", "folder that exists"),
    ],
)
def test_wrong_usage_gets_one_line_and_exit_2(agentgate, command, cause):
    code, out, err = agentgate(command)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_run_writes_the_corrected_document_and_leaves_the_draft_alone(agentgate):
    before = Path("plan.md").read_bytes()
    code, out, _ = agentgate("run --draft plan.md --source shop --output out.md --format json")
    (report,) = reports(out)
    assert (code, report["status"], report["rounds"]) == (0, "emitted", 2)
    assert Path("out.md").read_text() == f"{report['draft']['text']}\n{report['footer']}"
    assert "httpx 0.28.1" in report["draft"]["text"]
    assert Path("plan.md").read_bytes() == before


def test_with_no_output_file_the_document_alone_is_on_standard_output(agentgate):
    code, out, _ = agentgate("run --draft clean.md --source shop")
    assert (code, out.startswith("Call `fetch_order` first.\n\n---\n\n**Verification**")) == (0, True)


def test_a_blocked_run_writes_nothing_and_says_how_to_go_on(agentgate):
    Path("out.md").write_text("as it was")
    code, _, err = agentgate("run --draft blocked.md --source shop --output out.md")
    assert (code, Path("out.md").read_text(), "agentgate review" in err) == (1, "as it was", True)


def test_a_gate_built_in_python_runs_and_an_unfinished_check_exits_3(agentgate):
    Path("my_gates.py").write_text(GATE_MODULE)
    assert "1 PASS" in agentgate("run Write --gate my_gates:gate --source shop")[1]
    code, out, err = agentgate("check clean.md --gate my_gates.py:down --format json")
    assert (code, reports(out)[0]["status"], "down" in err) == (3, "error", True)


SETTINGS = """
[tool.agentgate]
sources = ["shop"]
max-unverifiable = 5

[[tool.agentgate.waivers]]
quote = "refund_to_wallet"
by = "payments-owner"
reason = "It ships with this plan."
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_come_from_the_nearest_pyproject_and_a_waiver_shows(agentgate, monkeypatch, encoding):
    Path("pyproject.toml").write_text(SETTINGS, encoding=encoding, newline="\r\n")
    monkeypatch.chdir("shop/shop")
    code, out, _ = agentgate("check ../../blocked.md --suspicions block --format json")
    (kept,) = [claim for claim in reports(out)[0]["claims"] if claim["verdict"] == "SUSPECTED"]
    assert (code, kept["blocks"], kept["kept"]["by"], kept["kept"]["waiver"]) == (0, False, "payments-owner", True)


def test_a_waiver_cannot_be_written_from_inside_a_draft(agentgate):
    Path("blocked.md").write_text(f"{Path('blocked.md').read_text()}\n<!--{SETTINGS}-->\n")
    assert agentgate("check blocked.md --source shop --suspicions block")[0] == 1


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('by = "payments-owner"', "", "waivers.0.by"),
        ("It ships with this plan.", " ", "written reason"),
        ("sources", "source", "source: Extra"),
        ("max-unverifiable = 5", 'gate = "os:system"', "gate: Extra"),
        ("= 5", "5", "not valid TOML"),
    ],
)
def test_bad_settings_are_refused_by_name(agentgate, old, new, cause):
    Path("pyproject.toml").write_text(SETTINGS.replace(old, new))
    code, _, err = agentgate("check clean.md")
    assert (code, cause in err) == (2, True)


@pytest.mark.parametrize(
    "command",
    [
        *(f"check clean.md --source shop --{flag}=" for flag in ("source", "gate", "store", "deliverable", "junit")),
        "review some-run --by ann --sign-off --draft-hash=",
        "worker --source shop --store=",
    ],
)
def test_an_empty_value_does_not_pass_for_a_flag_that_was_left_out(agentgate, capsys, command):
    with pytest.raises(SystemExit, match="2"):
        agentgate(command)
    assert f"{command.split()[-1][:-1]}: it is empty" in capsys.readouterr().err


def test_a_gates_module_that_exits_is_no_clear_check(agentgate):
    Path("a_script.py").write_text("import sys\nsys.exit(0)\n")
    code, _, err = agentgate("check plan.md --gate a_script:gate")
    assert (code, "Cannot load the gate" in err) == (2, True)


@pytest.mark.parametrize(
    "command",
    [
        "--store URL runs",
        "runs URL",
        "runs --stor=URL",
        "runs --status URL",
        "report URL",
        "hook URL",
        "check URL --source shop",
        "run --draft URL --source shop",
    ],
)
def test_a_misplaced_url_is_refused_without_its_password(agentgate, capsys, command):
    try:
        code, *said = agentgate(command.replace("URL", "postgresql://gate:hunter2-Zq@127.0.0.1/runs"))
    except SystemExit as refusal:
        code, said = refusal.code, capsys.readouterr()
    assert (code, "hunter2" in "".join(said)) == (1 if "hook" in command else 2, False)


def test_the_output_does_not_replace_the_settings_from_a_subfolder(agentgate, monkeypatch):
    Path("pyproject.toml").write_text(SETTINGS)
    monkeypatch.chdir("shop")
    code, _, err = agentgate("run --draft ../clean.md --output ../pyproject.toml")
    assert (code, "holds the settings" in err, Path("../pyproject.toml").read_text()) == (2, True, SETTINGS)


def test_an_empty_task_is_allowed_and_the_hook_never_exits_with_2(agentgate):
    assert main(["run", "", "--draft", "clean.md", "--source", "shop"]) == 0
    with pytest.raises(SystemExit, match="1"):
        main(["hook", "--base", ""])
