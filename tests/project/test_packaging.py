"""Installed as a user would install it: no extras, outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
HEAVY = (
    "agents anthropic bs4 duckdb filelock httpx httpx2 jinja2 langgraph markdown_it mcp openai opentelemetry "
    "openpyxl psycopg pydantic_ai re2 rich sqlglot sqlite3 structlog temporalio tenacity tree_sitter urllib3 yaml"
)
LOADED = "import sys; from agentgate import *; print(*sys.modules)"


def test_importing_loads_no_vendor_framework_or_parser():
    loaded = subprocess.check_output([sys.executable, "-c", LOADED], cwd=ROOT, text=True).split()
    assert set(HEAVY.split()).isdisjoint(loaded)


def test_listing_runs_loads_no_agent_source_or_model(tmp_path):
    program = "import sys; from agentgate.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", program, "runs", "--status", "error", "--store", tmp_path / "runs.db"]
    loaded = subprocess.check_output(command, cwd=ROOT, text=True).split()
    assert {"agentgate.agents", "agentgate.sources", "agentgate.models", "agentgate.text.facts"}.isdisjoint(loaded)


def test_a_plain_import_offers_every_name_and_subpackage():
    program = "import agentgate; print(agentgate.models.Fallback.__name__, hasattr(agentgate, 'Gait'), *dir(agentgate))"
    fallback, has_other, *names = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).split()
    assert (fallback, has_other, "Gate" in names) == ("Fallback", "False", True)


@pytest.mark.skipif(not os.environ.get("AGENTGATE_TEST_INSTALL"), reason="it installs packages; .ci/run opts in")
@pytest.mark.parametrize("way", ["wheel", "git"])
def test_check_works_from_an_empty_environment(way, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    programs = tmp_path / "venv" / "bin"
    pip = [programs / "python", "-m", "pip", "-q"]
    target = f"git+{ROOT.as_uri()}"
    if way == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "-w", tmp_path, ROOT], check=True)
        (target,) = tmp_path.glob("*.whl")
    subprocess.run([*pip, "install", target], check=True)
    shutil.copytree(ROOT / "examples" / "demo", tmp_path / "demo")

    def run(*command):
        return subprocess.run(command, cwd=tmp_path / "demo", capture_output=True, text=True)

    check = [programs / "agentgate", "check", "plan.md", "--source", "shop"]
    assert json.loads(run(*check, "--format", "json").stdout)["counts"]["FAIL"] == 4
    assert [run(*check, "--format", name).returncode for name in ("table", "html", "sarif")] == [1, 1, 1]
    assert {"agentgate"} == {"agentgate", *HEAVY.split()} & set(run(programs / "python", "-c", LOADED).stdout.split())
    missing = run(*check, "--verifier", "anthropic:any")
    assert (missing.returncode, missing.stderr.count("\n")) == (2, 1)
    assert "agentgate-verify[anthropic]" in missing.stderr
    (package,) = tmp_path.glob("venv/lib/*/site-packages/agentgate")
    assert (package / "py.typed").exists()
    assert (package / "agents/prompts/verifier.md").exists()
