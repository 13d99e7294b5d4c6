"""What the manual shows works: its examples, commands, flags and links. Its generated parts are current."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest

from agentgate.cli import main
from agentgate.cli.options import build_parser
from scripts.generate_docs import regenerated

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
QUIET = {
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "PYDANTIC_AI_NO_BANNER": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
}
DRAFT = {"text": "Thanks for asking.", "claims": []}
VERDICTS = json.dumps({"verdicts": [{"claim_id": "c1", "verdict": "NO_FACT"}]})
REPLIES = {
    "messages": {
        "type": "message",
        "role": "assistant",
        "stop_reason": "tool_use",
        "content": [{"type": "tool_use", "id": "1", "name": "submit_draft", "input": DRAFT}],
    },
    "responses": {
        "status": "completed",
        "output": [{"type": "function_call", "call_id": "1", "name": "submit_verdicts", "arguments": VERDICTS}],
    },
}


class Vendors(BaseHTTPRequestHandler):
    """Drafts as Anthropic and verifies as OpenAI, for the examples that name real models."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(REPLIES[self.path.rpartition("/")[2]]).encode())


@pytest.fixture(scope="module")
def vendors():
    with HTTPServer(("127.0.0.1", 0), Vendors) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield dict.fromkeys(("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"), f"http://127.0.0.1:{server.server_port}")
        server.shutdown()


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def label(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=label)
def test_the_examples_run(page, tmp_path, vendors):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "page.py").write_text("\n\n".join(examples(page)), encoding="utf-8")
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
    environment |= {**QUIET, **vendors, "PYTHONPATH": str(ROOT)}
    done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert page.name != "README.md" or "**Verification**" in done.stdout


def commands(page):
    blocks = re.findall(r"^```(?:sh|console|text|yaml)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)
    lines = "\n".join(blocks).replace("\\\n", " ")
    return re.findall(r"^(?:\$ | *- run: )?agentgate ([^>#\n]*)", lines, re.MULTILINE)


@pytest.mark.parametrize("command", [command for page in PAGES for command in commands(page)])
def test_the_commands_are_understood(command):
    assert build_parser().parse_args(shlex.split(command)).handler


def test_each_flag_that_the_manual_names_exists(capsys):
    manual = (ROOT / "docs/reference/cli.md").read_text(encoding="utf-8")
    for command in set(re.findall(r"`agentgate (\w+)`", manual)):
        with pytest.raises(SystemExit, match="0"):
            main([command, "--help"])
    for page in ("guides/ci.md", "guides/review.md", "reference/store.md"):
        manual += (ROOT / "docs" / page).read_text(encoding="utf-8")
    flag = r"(?<![\w-])--[a-z][a-z-]+"
    assert set(re.findall(flag, manual)) <= set(re.findall(flag, capsys.readouterr().out))


def test_the_rules_reference_has_the_codes_that_the_rules_give():
    code = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "agentgate/rules").rglob("*.py"))
    page = (ROOT / "docs/reference/rules.md").read_text(encoding="utf-8")
    tables = page[page.index("| Rule |") : page.index("## What is certain")]
    assert [reason for reason in re.findall(r"`(\w+)`", tables) if f'"{reason}"' not in code] == []
    assert sorted(set(re.findall(r'\breason="(\w+)"', code)) - set(re.findall(r"`(\w+)`", page))) == []


def test_the_files_that_a_contributor_is_sent_to_exist():
    page = (ROOT / "docs/contributing.md").read_text(encoding="utf-8")
    paths = re.findall(r"`((?:agentgate|tests)/[\w./]*)`", page)
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\((docs/[\w/-]+\.md)\)", (ROOT / "README.md").read_text(encoding="utf-8")))
    assert listed == {page.relative_to(ROOT).as_posix() for page in PAGES[1:]}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=label)
def test_links_lead_somewhere_and_generated_parts_are_current(page):
    text = page.read_text(encoding="utf-8")
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
    assert regenerated(text) == text, "Run `make docs`."


def test_the_demo_corrects_one_plan_and_blocks_another(tmp_path):
    (tmp_path / "agentgate").write_text(f'#!/bin/sh\nexec "{sys.executable}" -m agentgate "$@"\n')
    (tmp_path / "agentgate").chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": str(ROOT)}
    shown = subprocess.check_output(["sh", ROOT / "examples/demo/demo.sh"], env=environment, text=True)
    first, second = shown.split("--draft blocked.md")
    assert re.search(
        r"round 1: .* 4 FAIL.*round 2: .* 0 FAIL.*httpx 0\.28\.1\..*\*\*Verification\*\*", first, re.DOTALL
    )
    assert "refund_to_wallet" in second
    assert "**Verification**" not in second
