"""`--output` replaces nothing that would be lost."""

import json
import os
import stat
from pathlib import Path

import pytest

from agentgate import Drafter, Folder, Gate, StepFailed, Verifier
from agentgate.cli import main
from agentgate.cli.commands.mcp import _saver
from agentgate.findings import Ledger
from agentgate.store import Store

TRUE, MISSPELT = "Call `fetch_order`.\n", "Call `fetchOrder`.\n"
BLOCKED = "Call `fetch_order`. Then `purge_every_invoice()` runs.\n"
PAGE = '<!doctype html><html><p>Call <code>fetchOrder</code>.</p><img src="flow.png" alt="flow"></html>'
RUN = "run --source src --store runs.db --draft"


@pytest.fixture
def agentgate(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("src").mkdir()
    files = {"src/orders.py": "def fetch_order(order_id): ...\n", "src/__init__.py": "", "src/.env": "A=1\n"}
    for name, text in {**files, "plan.md": MISSPELT, "blocked.md": BLOCKED, ".git": ""}.items():
        Path(name).write_text(text)
    return lambda command: (main(command.split()), *capsys.readouterr())


@pytest.fixture
def waiting(agentgate):
    """The command that settles a run of blocked.md."""
    report = json.loads(agentgate(f"{RUN} blocked.md --format json")[1])
    (claim,) = (each["id"] for each in report["claims"] if each["blocks"])
    return f"review {report['run_id']} --store runs.db --by editor --delete {claim}"


def link(make, target):
    return lambda: make(target, "link.md") or "link.md"


def append(name, text):
    Path(name).write_text(Path(name).read_text() + text)


@pytest.mark.parametrize("command", ["run", "review", "resume"])
@pytest.mark.parametrize(
    ("name", "why"),
    [
        (lambda: "src/orders.py", "sources"),
        (lambda: "src/../src/__init__.py", "sources"),
        (lambda: "src/.env", "sources"),
        (link(os.symlink, "src/orders.py"), "sources"),
        (link(os.link, "src/orders.py"), "sources"),
        (lambda: "runs.db", "the store"),
        (lambda: "runs.db-wal", "the store"),
        (link(os.symlink, "runs.db"), "the store"),
        (link(os.link, "runs.db"), "the store"),
    ],
)
def test_a_source_or_the_store_is_refused_before_any_work(agentgate, waiting, command, name, why):
    store, run_id = Store("runs.db"), waiting.split()[1]
    before = store.run_ids(), store.events(run_id)
    start = {"run": f"{RUN} plan.md", "review": waiting, "resume": f"resume {run_id} --store runs.db"}[command]
    code, out, err = agentgate(f"{start} --output {name()}")
    assert (code, out, why in err) == (2, "", True)
    assert (store.run_ids(), store.events(run_id)) == before


def test_a_store_that_is_yet_to_be_made_and_another_one_are_refused(agentgate):
    assert agentgate(f"{RUN} plan.md --output runs.db")[0] == 2
    with Store("other.db") as store:
        Gate(verifier=Verifier(), store=store).check_sync("Hello.")
    assert agentgate(f"{RUN} plan.md --output other.db")[0] == 2


def test_a_run_from_python_guards_its_sources_with_no_gate_named(agentgate):
    gate = Gate(drafter=Drafter.corrector(), verifier=Verifier(), store="runs.db")
    gate.run_sync(draft=TRUE, sources=[Folder("src/orders.py")], run_id="run")
    assert agentgate("resume run --store runs.db --output src/orders.py")[0] == 2
    assert agentgate("resume run --store runs.db --output src/__init__.py")[0] == 0  # only the one file is a source


@pytest.mark.parametrize(("draft", "output"), [("a.html", "a.html"), ("a.txt", "a.txt"), ("a.html", "link.md")])
def test_an_html_draft_does_not_become_markdown(agentgate, draft, output):
    Path(draft).write_text(PAGE)
    os.symlink(draft, "link.md")
    code, _, err = agentgate(f"{RUN} {draft} --output {output}")
    assert (code, "not plain text" in err, Path(draft).read_text(), Store("runs.db").run_ids()) == (2, True, PAGE, [])


@pytest.mark.parametrize("text", [MISSPELT, MISSPELT.strip(), MISSPELT.replace("\n", "\r\n"), "\ufeff" + MISSPELT])
@pytest.mark.parametrize("output", ["src/plan.md", "src/out.md", "out.html"])
def test_the_draft_itself_and_an_earlier_output_are_replaced(agentgate, text, output):
    Path("src/plan.md").write_bytes(text.encode())
    for _ in range(2):
        code, out, _ = agentgate(f"{RUN} src/plan.md --output {output} --format json")
        assert code == 0
    assert agentgate(f"resume {json.loads(out)['run_id']} --store runs.db --output {output}")[0] == 0
    assert Path(output).read_text().count("**Verification**") == 1


@pytest.mark.parametrize("edit", [lambda text: "Mine. " + text, lambda text: text + "\nMine.\n"])
def test_an_edited_output_among_the_sources_is_kept(agentgate, edit):
    agentgate(f"{RUN} plan.md --output src/out.md")
    Path("src/out.md").write_text(edit(Path("src/out.md").read_text()))
    assert agentgate(f"{RUN} plan.md --output src/out.md")[0] == 2


def test_edits_to_the_draft_are_kept_until_they_are_checked(agentgate, waiting):
    run_id = waiting.split()[1]
    append("blocked.md", "\nAn afternoon of writing.\n")
    code, _, err = agentgate(f"{waiting} --output blocked.md")
    assert (code, "--draft" in err, Store("runs.db").report(run_id).decisions) == (2, True, ())
    Path("blocked.md").write_text(TRUE + "\nAn afternoon of writing.\n")
    assert agentgate(f"review {run_id} --store runs.db --draft blocked.md --output blocked.md")[0] == 0
    append("blocked.md", "\nAnd an evening.\n")
    assert agentgate(f"resume {run_id} --store runs.db --output blocked.md")[0] == 2
    assert all(word in Path("blocked.md").read_text() for word in ("afternoon", "evening"))


def test_edits_to_a_reviewers_own_draft_are_kept_too(agentgate, waiting):
    run_id = waiting.split()[1]
    agentgate(f"review {run_id} --store runs.db --draft plan.md")
    append("plan.md", "More.\n")
    assert "has been edited" in agentgate(f"review {run_id} --store runs.db --output plan.md")[2]


def test_an_unedited_draft_is_replaced_after_a_review(agentgate, waiting):
    assert agentgate(f"{waiting} --output blocked.md")[0] == 0
    assert Path("blocked.md").read_text().startswith(TRUE)


def test_a_masked_secret_is_no_edit(agentgate):
    Path("leaky.md").write_text(f"The token is ghp_{'a1B2c3D4e5F6' * 3}.\n")
    run_id = json.loads(agentgate(f"{RUN} leaky.md --format json")[1])["run_id"]
    Path("clean.md").write_text(TRUE)
    assert agentgate(f"review {run_id} --store runs.db --draft clean.md --output leaky.md")[0] == 0


@pytest.mark.parametrize("output", ["plan.md", "blocked.md"])
def test_an_edit_during_the_run_is_kept_and_so_is_the_document(agentgate, monkeypatch, output):
    monkeypatch.setattr("agentgate.cli.build_gate.ProgressLine", lambda: lambda event: append(output, "Mine. "))
    code, out, err = agentgate(f"run --source src --no-store --draft plan.md --output {output}")
    assert (code, out.startswith(TRUE), "not overwritten" in err) == (2, True, True)
    assert Path(output).read_text().endswith("Mine. ")
    assert not list(Path().glob("*.partial"))


def test_a_run_that_emits_nothing_says_that_the_output_is_stale(agentgate, waiting):
    run_id = waiting.split()[1]
    commands = [f"{RUN} blocked.md", *(f"{each} {run_id} --store runs.db" for each in ("resume", "review"))]
    assert "stale" not in agentgate(f"{commands[0]} --output out.md")[2]
    Path("out.md").write_text("Yesterday's.")
    for command in commands:
        assert "out.md is stale" in agentgate(f"{command} --output out.md")[2]


def test_saved_findings_are_private_and_no_server_overwrites_anothers(tmp_path):
    path, ledgers = tmp_path / "findings.json", [Ledger(), Ledger()]
    first, second = (_saver(each, path) for each in ledgers)
    for _ in range(2):
        ledgers[0].record(source="logs", subject="cart", observation="Slow.", severity="low")
        first()
    with pytest.raises(StepFailed, match="Another program"):
        second()
    assert len(Ledger.from_json(path.read_bytes()).findings) == 2
    assert os.name != "posix" or stat.S_IMODE(path.stat().st_mode) == 0o600
