import json

import pytest

from agentgate.sources.documents import Documents
from agentgate.sources.library import Library
from agentgate.verify.lookups import lookup_tools
from tests.rules.helpers import claims, summary


def lock(**versions):
    return "".join(f'[[package]]\nname = "{name}"\nversion = "{version}"\n\n' for name, version in versions.items())


PROJECT = {
    "uv.lock": lock(httpx="0.28.1", pydantic="2.9.2", redis="5.0.1", requests="2.32.3", jupyter_server="2.21.3")
    + lock(tenacity="9.0.0", psycopg2="2.9.9", stripe="11.2.0", nightly="2.0.0rc1"),
    "pyproject.toml": '[project]\nname = "orders"\nversion = "1.4.0"\ndependencies = ["httpx>=0", "structlog>=24"]\n',
    "web/package-lock.json": json.dumps(
        {
            "packages": {
                "node_modules/react": {"version": "18.3.1"},
                "node_modules/@scope/ui-kit": {"version": "3.1.0"},
                "node_modules/router": {"version": "2.2.0"},
                "node_modules/old/node_modules/react": {"version": "16.14.0"},
            }
        },
        indent=1,
    ),
    "go.mod": "module example.org/orders\n\nrequire example.org/gin-gonic/gin v1.10.0\n",
    "orders/app.py": "import tenacious\n",
}


@pytest.mark.parametrize(
    "template",
    [
        "We pin httpx {}.",
        "We use `httpx` {} for calls.",
        "Built on **httpx** v{}.",
        "`httpx=={}`",
        "Run `pip install 'httpx[http2]=={}'`.",
        "The client is httpx ({}).",
        "The httpx library is pinned to version {}.",
        "httpx is currently at `{}`.",
        "httpx's version is {}",
        "It runs v{} of httpx.",
        "Version {} of the `httpx` library is in use.",
        "[httpx](docs/httpx.md) {}",
        "- httpx: {}",
        "| Package | Version |\n|---|---|\n| httpx | {} |",
        "| Use | Library | Current | Target |\n|-|-|-|-|\n| HTTP | `httpx` | {} | 1.0.0 |",
        "sam: yeah we're still on httpx {} lol",
        "我们使用httpx {}发送请求。",
        "httpx 的版本为 {}。",
        "We use\nhttpx\n{} everywhere.",
        "We use httpx\u00a0{}.",
    ],
)
def test_a_version_is_judged_however_it_is_written(template):
    def versions(version):
        return [each for each in summary(template.format(version), PROJECT).split("; ") if each != "PASS httpx"]

    assert versions("0.28.1") == ["PASS 0.28.1"]
    assert versions("0.27.0") == ["FAIL 0.27.0 -> 0.28.1"]


@pytest.mark.parametrize(
    ("draft", "expected"),
    [
        ("We use pydantic 2.9.", "PASS 2.9"),
        ("We use pydantic 2.x.", "PASS 2.x"),
        ("We use pydantic v2.", "PASS 2"),
        ("We use pydantic v1.", "FAIL 1 -> 2.9.2"),
        ("We use httpx 0.2.", "FAIL 0.2 -> 0.28.1"),
        ("`pydantic==2.9`", "FAIL 2.9 -> 2.9.2"),
        ("`tenacity==9.0`", "PASS 9.0"),
        ("We use React 17 and Vue.", "FAIL 17 -> 18.3.1"),
        ("`@scope/ui-kit@3.0.0`", "FAIL 3.0.0 -> 3.1.0"),
        ("Applies to Jupyter Server 2.20.0.", "FAIL 2.20.0 -> 2.21.3"),
        ("The Stripe Python SDK 10.0.0 signs it.", "SUSPECTED 10.0.0 -> 11.2.0"),
        ("The gateway runs gin v1.9.1.", "FAIL 1.9.1 -> 1.10.0"),
        ("nightly 2.0.0", "FAIL 2.0.0 -> 2.0.0rc1"),
        ("This is orders 1.3.0.", "SUSPECTED 1.3.0 -> 1.4.0"),
        ("The current version is 1.3.0.", "FAIL 1.3.0 -> 1.4.0"),
        ("We are moving to httpx 0.28.1.", "PASS 0.28.1"),
        ("We use the redis client 4.0.0.", "FAIL 4.0.0 -> 5.0.1"),
        ("We're on pydantic 1.10 for now.", "FAIL 1.10 -> 2.9.2"),
        ("Data comes from the bank through httpx 0.27.0.", "FAIL 0.27.0 -> 0.28.1"),
        ("The service requires httpx 0.20.0.", "OPEN 0.20.0"),
        ("We run Redis 7.2.4.", "OPEN 7.2.4"),
        ("We use React Router 6.1.0.", "OPEN 6.1.0"),
        ("We use react 16.14.0.", "OPEN 16.14.0"),
        ("We use structlog 24.0.0.", "OPEN 24.0.0"),
        ("We run PostgreSQL 16.2.", "OPEN 16.2"),
    ],
)
def test_verdicts(draft, expected):
    assert summary(draft, PROJECT).split("; ")[-1] == expected


@pytest.mark.parametrize(
    "draft",
    [
        "It needs `httpx>=0.20.0`.",
        "It works with httpx 0.20.0 or later.",
        "httpx 0.20.0+ is fine.",
        "`react@^17.0.0`",
        "It has been there since httpx 0.20.0.",
        "This was added in httpx 0.20.0.",
        "httpx 0.20.0 introduced it.",
        "The fix in httpx 0.20.0 covers it.",
        "If you're using pydantic v1, read on.",
        "The pydantic v1 API is kept.",
        "Upgrade to httpx 1.0.0 and pydantic 3.0.0.",
        "We will use httpx 1.0.0.",
        "If you use httpx 0.20.0, stop.",
        "Bump httpx from 0.20.0 to 1.0.0.",
        "httpx 0.20.0 → 1.0.0",
        "To upgrade, run:\n\n```\nhttpx==1.0.0\n```",
        "## Changelog\n\nhttpx 0.20.0 is in.",
        "| Name | Minimum |\n|---|---|\n| httpx | 0.20.0 |",
        "计划升级到 httpx 1.0.0。",
        "httpx 0.20.0 及以上均可。",
        "It sends requests 2.5 times as fast.",
        "Retry requests 1.5 seconds apart.",
        "See section 2.1.3, and bind to 10.0.0.1.",
        "## 2.1.3 Roll-out",
        "Call /api/v2.1/orders with `flag_v1.2.3`.",
    ],
)
def test_ranges_history_targets_and_other_numbers_are_no_claims(draft):
    assert summary(draft, PROJECT) == ""


@pytest.mark.parametrize("files", [None, {"notes.md": "We pin httpx 9.9.9, always."}])
def test_a_version_is_a_claim_with_no_lockfile(files):
    (claim,) = claims("We pin httpx 9.9.9.", files)
    assert (claim.quote, claim.verdict, claim.category) == ("9.9.9", "UNCHECKED", "R7")
    assert claim.tried and claim.why and claim.next_step


MONOREPO = {"services/api/uv.lock": lock(httpx="0.28.1"), "services/worker/poetry.lock": lock(httpx="0.27.0")}


def test_lockfiles_that_disagree_are_each_listed():
    (claim,) = claims("We use httpx 0.28.1.", MONOREPO)
    assert claim.verdict == "UNVERIFIABLE"
    assert "services/api/uv.lock:3 has 0.28.1; services/worker/poetry.lock:3 has 0.27.0" in claim.why


@pytest.mark.parametrize(
    ("draft", "expected"),
    [
        ("The worker uses httpx 0.28.1.", "FAIL 0.28.1 -> 0.27.0"),
        ("The api uses httpx 0.28.1 and the worker uses httpx 0.27.0.", "PASS 0.28.1; PASS 0.27.0"),
        ("# Worker\n\nIt uses httpx 0.27.0.", "PASS 0.27.0"),
        ("`poetry.lock` has httpx 0.27.0.", "PASS 0.27.0"),
        (
            "| Package | api | worker |\n|-|-|-|\n| httpx | 0.28.1 | 0.28.1 |",
            "PASS 0.28.1; FAIL 0.28.1 -> 0.27.0",
        ),
    ],
)
def test_a_named_service_picks_its_lockfile(draft, expected):
    assert summary(draft, MONOREPO) == expected


def test_a_damaged_lockfile_prevents_a_verdict_and_is_named():
    (claim,) = claims("We use httpx 0.27.0.", {"a/uv.lock": lock(httpx="0.28.1"), "b/uv.lock": "<<<<<<< httpx"})
    assert claim.verdict == "UNCHECKED"
    assert "b/uv.lock cannot be read" in claim.why


@pytest.mark.parametrize(
    ("draft", "expected"),
    [
        ("It depends on `tenacity` and `pydantc`.", "PASS tenacity; SUSPECTED pydantc -> pydantic"),
        ("Retries come from the tenactiy library.", "SUSPECTED tenactiy -> tenacity"),
        ("```sh\npip install -r base.txt httpx reqeusts\n```", "PASS httpx; SUSPECTED reqeusts -> requests"),
        ("We use pydanctic 2.9.2.", "SUSPECTED pydanctic -> pydantic; OPEN 2.9.2"),
        ("`npm i @scope/uikit`", "SUSPECTED @scope/uikit -> @scope/ui-kit"),
        ("It depends on `jupyter-server`.", "PASS jupyter-server"),
        ("It depends on `psycopg`, `preact` and `tenacious`.", ""),
        ("It depends on request size.", ""),
        ("We will add a new `requestz` package.", ""),
    ],
)
def test_dependency_names(draft, expected):
    assert summary(draft, PROJECT) == expected


MODELS = {
    "app/settings.py": '# was "gpt-4"\nCHEAP = "gpt-4o-mini"\nGOOD = "claude-opus-4-5-20251101"\n',
    "README.md": "We call gpt-4-turbo.",
    "tests/test_models.py": 'MODEL = "gpt-3.5-turbo"\n',
}


@pytest.mark.parametrize(
    ("draft", "expected"),
    [
        ("Triage calls gpt-4o-mini.", "PASS gpt-4o-mini"),
        ("Triage calls `gpt-4o`.", "SUSPECTED gpt-4o -> gpt-4o-mini"),
        ("It calls `claude-opus-4-5`.", "SUSPECTED claude-opus-4-5 -> claude-opus-4-5-20251101"),
        ("It calls gpt-4.", "SUSPECTED gpt-4 -> gpt-4o-mini"),
        ("It calls gpt-4-turbo.", "SUSPECTED gpt-4-turbo -> gpt-4o-mini"),
        ("It calls gpt-3.5-turbo.", "SUSPECTED gpt-3.5-turbo -> gpt-4o-mini"),
        ("We will switch to gpt-5.", "OPEN gpt-5"),
        ("It calls gemini-2.5-pro.", "OPEN gemini-2.5-pro"),
        ("It no longer calls gpt-4, nor claude-code.", ""),
    ],
)
def test_model_ids_are_whole_tokens_of_live_code(draft, expected):
    assert summary(draft, MODELS) == expected


def test_the_look_up_gives_only_lockfile_lines_as_evidence():
    _, look_up = lookup_tools(Library([Documents(PROJECT)]))
    found = look_up(package="HTTPX")
    assert [(each.origin, each.line, found.text[each.start : each.end]) for each in found.passages] == [
        ("uv.lock", 2, 'name = "httpx"'),
        ("uv.lock", 3, 'version = "0.28.1"'),
    ]
    assert look_up(package="structlog").passages == ()
