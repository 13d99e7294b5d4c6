"""In a large source a name does not pass merely because it stands somewhere."""

import textwrap

import pytest

from agentgate import Documents, Verifier

SOURCE = {
    "post/filler.py": "".join(f"def filler_{n}(): pass\n" for n in range(3000)),
    "pyproject.toml": '[project.scripts]\npost = "post.cli:main"\n',
    "post/__init__.py": "",
    "post/courier.py": """
        class Courier:
            def start_round(self, route_id): ...
            def take_break(self): ...
        def hire_courier(wage, **kwargs):
            log("night_shift")
            return kwargs.get("day_shift")
        def is_retry(): ...
        """,
    "post/depot.py": """
        class Depot:
            def lock_doors(self): ...
            def count_stock(self): ...
        def find_depot(): ...
        """,
    "post/config.py": """
        def upgrade(given):
            if "PARCEL_DIR" in given:
                warn("PARCEL_DIR is deprecated")
        """,
    "post/env.py": 'def folder(given):\n    return given.get("PARCEL_PATH")\n',
    "post/cli.py": """
        import argparse
        COMMANDS = {"send": send, "track": track}
        def main():
            print("queues")
        """,
    "post/send.py": "import argparse\n# send\nparser.add_argument('--signed-for')\n",
    "post/scan.py": "import argparse\nparser.add_argument('--high-contrast')\n",
    "web/bell.js": """
        class Bell {
          ring () { this.emit('rung'); this.emit('muted'); this.emit('broken'); log('volume') }
        }
        """,
}


@pytest.fixture(scope="module")
def verifier():
    return Verifier(sources=[Documents({path: textwrap.dedent(text) for path, text in SOURCE.items()})])


@pytest.mark.parametrize(
    ("draft", "quote", "verdict"),
    [
        ("Then `lock_doors` runs.", "lock_doors", "PASS"),
        ("First `count_stock` runs, then `lock_doors`.", "lock_doors", "PASS"),
        ("First `start_round` runs, then `lock_doors`.", "lock_doors", "UNVERIFIABLE"),
        ("First `start_round` runs, then `find_depot`.", "find_depot", "PASS"),
        ("Look at `Depot`. In the end `lock_doors` runs.", "lock_doors", "PASS"),
        ("Open `post.depot` and you see `find_depot`.", "find_depot", "PASS"),
        ("Open `post.courier` and you see `find_depot`.", "find_depot", "UNVERIFIABLE"),
        ("It reads `PARCEL_PATH`.", "PARCEL_PATH", "PASS"),
        ("It reads `PARCEL_DIR`.", "PARCEL_DIR", "UNVERIFIABLE"),
        ("```python\nfrom post.depot import find_depot\n```", "post.depot", "PASS"),
        ("```python\nfrom post.depot import hire_courier\n```", "post.depot", None),
        ("```python\nhire_courier(day_shift=True)\n```", "day_shift", "PASS"),
        ("```python\nhire_courier(night_shift=True)\n```", "night_shift", "UNVERIFIABLE"),
        ("Run `post track`.", "track", "PASS"),
        ("Run `post queues`.", "queues", "UNVERIFIABLE"),
        ("Run `post send --signed-for`.", "--signed-for", "PASS"),
        ("Run `post send --high-contrast`.", "--high-contrast", "UNVERIFIABLE"),
        ("```js\nconst bell = new Bell()\nbell.on('muted', stop)\n```", "muted", "PASS"),
        ("```js\nconst bell = new Bell()\nbell.on('volume', stop)\n```", "volume", "UNVERIFIABLE"),
        ("It is `rung`, `muted` or `broken`.", "broken", "PASS"),
        ("It is `rung`, `muted` or `volume`.", "volume", "UNVERIFIABLE"),
        ("Then `is_retryable` decides.", "is_retryable", "SUSPECTED"),
        ("Then our `is_retryable` decides.", "is_retryable", "UNVERIFIABLE"),
        ("Then `is_retryable`, a check of our own, decides.", "is_retryable", "UNVERIFIABLE"),
    ],
)
def test_a_name_needs_company(verifier, draft, quote, verdict):
    assert {claim.quote: claim.verdict for claim in verifier.check_sync(draft).claims}.get(quote) == verdict


@pytest.mark.parametrize("name", ["POST_LOST_ITEMS", "POST_LATE_ITEMS", "post-tools"])
def test_a_variable_or_a_distribution_is_no_respelling_of_a_string(name):
    files = SOURCE | {"post/tools/__init__.py": 'NAMES = ["post_lost_items", "post.tools"]'}
    files["post/settings.py"] = 'ALIASES = ["post_late_items", "post-dev-tools"]\nif name == "post-tools": ...'
    verifier = Verifier(sources=[Documents({path: textwrap.dedent(text) for path, text in files.items()})])
    assert "FAIL" not in [claim.verdict for claim in verifier.check_sync(f"It reads `{name}`.").claims]


LOOKALIKES = SOURCE | {
    "post/tools.py": """
        from typing import Literal
        _Whose = Literal["own", "other"]
        STATUS_OF = {"server_error": 500}
        def requirements(text): ...
        def search(query, limit=5): ...
        def read_label(path, start_line=1): ...
        class Limits:
            max_label_chars = 5000
        class Parcel:
            name = weight = owner = ""
            def __init__(self, origin): ...
            def compile(self): ...
        class ParcelRecord:
            status = messages = citation = user_version = ""
        """,
    "post/runs.py": "import argparse\nparser.add_argument('--limit', type=int)\nparser.add_subparsers()\n",
    "benchmarks/__main__.py": "print('peers')\n",
    "web/package.json": '{"dependencies": {"postgraph": "1", "post-ai": "1", "post-agents": "1"}}',
}


@pytest.mark.parametrize(
    "draft",
    [
        "```text\nline 7  requirements.txt:2\n```",
        "It is quicker than PostGraph, post-ai or post-agents.",
        "Run `python -m benchmarks peers`.",
        "It gives each parcel's name, weight, status, owner and more.",
        "It is a database whose `user_version` is the format.",
        "`Parcel(origin=lambda citation: citation.url)` tells them apart.",
        "Of a label longer than\n400 characters, only the top is read.",
        "`Parcel` takes a graph over `messages`, and `compile` gives another.",
        "It may be a server error inside a 200.",
        "| Flag | Use |\n|---|---|\n| `--limit` | The table shows 20 by default |",
        "| Tool | Takes | Use |\n|---|---|---|\n| `read_label` | `path`, `start_line` | Shows 500 lines |",
    ],
)
def test_a_chance_likeness_raises_no_alarm(draft):
    verifier = Verifier(sources=[Documents({path: textwrap.dedent(text) for path, text in LOOKALIKES.items()})])
    assert [claim.quote for claim in verifier.check_sync(draft).claims if claim.verdict == "FAIL"] == []
