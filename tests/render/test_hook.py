import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]


def test_the_pre_commit_hook_blocks_a_false_document_and_stores_nothing(tmp_path):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text(encoding="utf-8"))
    command = [sys.executable, "-m", *shlex.split(hook["entry"]), "--source", "shop", "plan.md"]
    home = {"HOME": str(tmp_path), "PYTHONPATH": str(ROOT), "PYTHONUTF8": "1"}
    done = subprocess.run(command, cwd=ROOT / "examples/demo", env=home, capture_output=True, encoding="utf-8")
    assert done.returncode == 1
    assert "fetch_order" in done.stdout
    kept = [each for each in tmp_path.rglob("*") if each.is_file()]
    assert [each.parent.name for each in kept] == ["index"]  # of the source, and nothing of the document


def test_the_hook_installs_the_readers_of_docx_and_pdf():
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text(encoding="utf-8"))
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["optional-dependencies"]
    assert hook["additional_dependencies"] == [".[docx,pdf]"]
    assert {"docx", "pdf"} <= set(extras)
