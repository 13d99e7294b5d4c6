"""`runs`, `report` and `resume`, on runs that the command line began."""

import json
from datetime import timedelta

import pytest

from agentgate.store import Store
from tests.store.world import FALSE, TRUE, TWICE_FALSE, World

GATE = "tests.store.world:gate"


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "project" / "src").mkdir(parents=True)
    (tmp_path / "project" / "src" / "users.py").write_text("def fetch_user(user_id):\n    return user_id\n")
    (tmp_path / "project" / "plan.md").write_text("Call `fetch_user` first. It uses `purge_every_invoice()`.\n")
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


def test_a_run_is_reviewed_from_another_folder_with_no_flags(project, agentgate, monkeypatch):
    code, out, _ = agentgate("run", "--draft", "plan.md", "--source", "src", "--format", "json")
    report = json.loads(out)
    assert (code, report["status"]) == (1, "needs_human")
    monkeypatch.chdir(project.parent)
    assert agentgate("report", report["run_id"], "--format", "json")[:2] == (1, out)
    assert report["run_id"] in agentgate("runs", "--status", "needs_human")[1]
    (claim,) = (each["id"] for each in report["claims"] if each["blocks"])
    assert agentgate("review", report["run_id"], "--by", "editor", "--delete", claim, "--output", "out.md")[0] == 0
    assert (project.parent / "out.md").read_text().startswith("Call `fetch_user` first.\n")


@pytest.mark.parametrize(
    ("flags", "variable", "kept"),
    [([], "", []), (["--store", "a.db"], "", ["a.db"]), ([], "b.db", ["b.db"]), (["--no-store"], "b.db", [])],
)
def test_a_check_is_stored_only_where_a_store_is_given(project, agentgate, monkeypatch, flags, variable, kept):
    default = Store().path
    monkeypatch.setenv("AGENTGATE_STORE", variable)
    assert agentgate("check", "plan.md", "--source", "src", "--suspicions", "block", *flags)[0] == 1
    assert ([path.name for path in project.glob("*.db")], default.parent.exists()) == (kept, False)


def test_a_stored_check_cannot_be_reviewed_or_written_out(project, agentgate, monkeypatch):
    monkeypatch.setenv("AGENTGATE_STORE", "runs.db")
    run_id = json.loads(agentgate("check", "plan.md", "--source", "src", "--format", "json")[1])["run_id"]
    assert "plan.md" in agentgate("runs")[1]
    for command in (["review", run_id, "--by", "editor", "--reject"], ["resume", run_id, "--output", "out.md"]):
        code, _, told = agentgate(*command)
        assert code == 2
        assert "agentgate run --draft FILE" in told


def test_reading_commands_create_no_store(agentgate):
    assert agentgate("runs")[:2] == agentgate("runs", "--format", "json")[:2] == (0, "")
    for command in ("report", "resume", "review"):
        code, _, told = agentgate(command, "nope")
        assert code == 2
        assert "no run nope" in told
    assert not Store().path.parent.exists()


def test_resume_goes_on_after_an_error_and_then_does_nothing(world, agentgate):
    def outage(moment):
        if moment == "judging" and len(world.noted("asked")) == 2:
            raise ConnectionError

    assert World(world.folder, outage).gate().run_sync(TRUE, run_id="run").status == "error"
    assert agentgate("report", "run", "--gate", GATE)[0] == 3
    for _ in range(2):
        code, out, _ = agentgate("resume", "run", "--gate", GATE)
        assert code == 0
        assert out.startswith(TRUE)
    assert world.noted("asked") == [["c1"], ["c2"], ["c2"]]
    assert len(world.noted("drafted")) == len(world.noted("sent")) == 1


def test_runs_lists_limits_and_counts_failures(world, agentgate):
    for run_id, task in (("one", TRUE), ("two", FALSE), ("three", TWICE_FALSE)):
        world.gate().run_sync(task, run_id=run_id)
    _, out, told = agentgate("runs", "--gate", GATE, "--limit", 2)
    assert [line.split()[:2] for line in out.splitlines()[1:]] == [["three", "needs_human"], ["two", "needs_human"]]
    assert "--limit 0" in told
    out = agentgate("runs", "--store", world.path, "--format", "json")[1]
    assert [json.loads(line)["run_id"] for line in out.splitlines()] == ["three", "two", "one"]
    out = agentgate("runs", "--store", world.path, "--failures", "--format", "json")[1]
    assert json.loads(out) == {"name": "other", "kind": "verifier", "runs": 2, "failures": 3}
    assert agentgate("runs", "--store", world.path, "--failures")[1].split()[-2:] == ["2", "3"]


def test_one_damaged_run_does_not_hide_the_others(world, agentgate):
    for run_id in ("good", "bad"):
        world.gate().run_sync(TRUE, run_id=run_id)
    world.edit("DELETE FROM events WHERE run_id = 'bad' AND position = 2")
    code, out, told = agentgate("runs", "--store", world.path)
    assert code == 3
    assert "good" in out
    assert "event 2 of run bad" in told


@pytest.mark.stores("sqlite")
def test_pruning_wipes_ended_runs_and_no_others(world, agentgate):
    with Store(world.path) as store:
        world.gate(store=store).run_sync("Invoices go to finance.", run_id="ended")
        world.gate(store=store).run_sync(FALSE, run_id="waiting")
        assert store.prune(timedelta(days=1)) == []
    assert b"Invoices" in world.path.read_bytes()
    assert agentgate("runs", "--store", world.path, "--prune", 0, "--status", "passed")[0] == 2
    assert agentgate("runs", "--store", world.path, "--prune", 0) == (0, "", "Deleted 1 run.\n")
    assert [each.run_id for each in Store(world.path).runs()] == ["waiting"]
    assert b"Invoices" not in world.path.read_bytes()
