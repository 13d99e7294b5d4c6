"""`--source` with tables and databases."""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from agentgate import Store
from agentgate.cli import main
from tests.sources.kit import Credulous

SETUP = "CREATE TABLE sales (region text, amount integer); INSERT INTO sales VALUES ('North', 120), ('North', 300)"
MODEL = "--verifier openai:any"


@pytest.fixture
def agentgate(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PGPASSWORD", raising=False)
    model = Credulous("SELECT sum(amount) AS total FROM sales WHERE region = 'North'")
    monkeypatch.setattr("agentgate.agents.verifier.resolve_model", lambda name: model)
    Path("pyproject.toml").write_text("")
    Path("note.md").write_text("North's total was 420.\n")
    Path("sales.csv").write_text("region,amount\nNorth,120\nNorth,300\n")
    with closing(sqlite3.connect("shop.db")) as connection:
        connection.executescript(SETUP)

    def run(command):
        return main(command.split()), "".join(capsys.readouterr())

    run.model = model
    return run


@pytest.mark.parametrize("source", ["sales.csv", "shop.db", "sqlite:///shop.db"])
def test_a_source_is_queried(source, agentgate, tmp_path, monkeypatch):
    code, shown = agentgate(f"check note.md --source {source} {MODEL} --verbose")
    assert (code, "sum(amount)" in shown) == (0, True)
    Path("pyproject.toml").write_text(f"[tool.agentgate]\nsources = [{json.dumps(source)}]")
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir("inner")
    assert agentgate(f"check ../note.md {MODEL}")[0] == 0


@pytest.mark.parametrize("lack", ["model", "extra", "table"])
def test_a_csv_is_still_a_file(lack, agentgate, monkeypatch):
    if lack == "extra":
        monkeypatch.setitem(sys.modules, "duckdb", None)
    if lack == "table":
        Path("sales.csv").write_text("region,amount\nNorth,120\nNorth,1,300\nSouth,5")
    code, _ = agentgate(f"check note.md --source sales.csv {MODEL * (lack != 'model')}")
    assert code == (0 if lack == "model" else 1)
    for request in agentgate.model.requests:
        assert "North,120" in request.messages[0].text
        assert "sql" not in [each.name for each in request.tools]


def test_review_verifies_a_replacement_against_the_database(agentgate, postgres_url):
    with psycopg.connect(postgres_url) as connection:
        connection.execute(SETUP)
    Path("note.md").write_text("North's total was 999.\n")
    assert agentgate(f"run --draft note.md --source {postgres_url} {MODEL} --store runs.db")[0] == 1
    (run,) = Store("runs.db").runs()
    claim = Store("runs.db").result(run.run_id).report.claims[-1]
    edit = ["--replace", claim.id, "North's total was 420.", "--by", "ana"]
    assert main(["review", run.run_id, "--store", "runs.db", "--source", postgres_url, *edit]) == 0


def test_the_output_does_not_replace_a_database(agentgate):
    code, shown = agentgate(f"run --draft note.md --source sqlite:///shop.db {MODEL} --output shop.db")
    assert (code, Path("shop.db").read_bytes()[:6]) == (2, b"SQLite"), shown


@pytest.mark.parametrize("way", ["flag", "settings", "environment"])
def test_a_run_keeps_no_password_and_still_resumes(way, agentgate, postgres_url, monkeypatch):
    password = postgres_url.split(":")[2].partition("@")[0]
    sources = f"--source {postgres_url} --source pyproject.toml"
    Path("pyproject.toml").write_text("[project]")
    code, shown = agentgate(f"run --draft note.md {sources} {MODEL} --store runs.db")
    assert (code, "has no table" in shown) == (2, True)
    with psycopg.connect(postgres_url) as connection:
        connection.execute(SETUP)
    (run,) = Store("runs.db").runs()
    resume = f"resume {run.run_id} --store runs.db"
    code, refusal = agentgate(resume)
    assert (code, "PGPASSWORD" in refusal) == (3, True)
    if way == "settings":
        Path("pyproject.toml").write_text(f"[tool.agentgate]\nsources = [{json.dumps(postgres_url)}]")
    if way == "environment":
        monkeypatch.setenv("PGPASSWORD", password)
    code, document = agentgate(f"{resume} {f'--source {postgres_url}' * (way == 'flag')}")
    assert (code, "North's total was 420." in document) == (0, True)
    stored = b"".join(path.read_bytes() for path in Path().glob("runs.db*") if path.is_file()).decode("latin-1")
    assert password not in shown + refusal + document + stored + repr(agentgate.model.requests)
