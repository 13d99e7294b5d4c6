"""A pull-request review from real pytest, ruff and mypy output, with `record_finding` as a plain function.

It needs no key, only those three tools: `pip install pytest ruff mypy`, then `python examples/pr_review.py`.
`review` stands in for an agent in any framework. The sample project is written to a temporary folder.
"""

import importlib.util
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from agentgate.findings import Ledger, Recorder, repo_relative

PROJECT = {
    "pyproject.toml": '[tool.ruff.lint]\nselect = ["F401", "S307", "E722"]\n\n[tool.mypy]\n',
    "shop/__init__.py": "",
    "shop/cart.py": """\
def total(prices: list[int], coupon: str) -> int:
    return sum(prices) - coupon
""",
    "shop/rules.py": """\
def discount(formula: str) -> float:
    return float(eval(formula))
""",
    "shop/stock.py": """\
import json


def on_hand(text: str) -> int:
    try:
        return int(text)
    except:
        return 0
""",
    "test_cart.py": """\
from shop.cart import total


def test_a_coupon_is_taken_off():
    assert total([30, 20], "5") == 45
""",
}


def run(project: Path, *command: str) -> str:
    plain = {**os.environ, "NO_COLOR": "1", "FORCE_COLOR": "", "PYTEST_ADDOPTS": ""}
    done = subprocess.run([sys.executable, "-m", *command], cwd=project, env=plain, capture_output=True, text=True)
    if done.returncode > 1:  # each of the three exits with 1 when it finds something
        raise RuntimeError(f"{command[0]} could not run: {done.stderr or done.stdout}")
    return done.stdout


def line_with(text: str, output: str) -> str:
    return next(line for line in output.splitlines() if text in line)


def place(line: str) -> str:
    """The file and position that a line of output starts with. Each tool spells them its own way."""
    return line.partition(": ")[0]


def review(project: Path) -> Ledger:
    ledger = Ledger(gating={"failing_tests": lambda count: count > 0}, normalisers=[repo_relative(project)])
    recorder = Recorder(ledger)
    record_finding = recorder.record_finding

    @recorder.watch
    def pytest() -> str:
        return run(project, "pytest", "-q", "--tb=line")

    @recorder.watch
    def ruff() -> str:
        return run(project, "ruff", "check", "--output-format=concise", "shop")

    @recorder.watch
    def mypy() -> str:
        return run(project, "mypy", "shop")

    tests, lint, types = pytest(), ruff(), mypy()

    tally = re.search(r"(\d+) failed", tests)
    evidence = {"failing_tests": int(tally[1])}
    print(record_finding(place(line_with("cart.py:2", tests)), "A coupon crashes it.", "critical", tally[0], evidence))

    line = line_with("[operator]", types)
    print(record_finding(place(line), "A string is subtracted from a number.", "high", line))

    line = line_with("S307", lint)
    print(record_finding(place(line), "A formula goes to eval.", "critical", line))  # refused: no test fails on it
    why = "Whoever can edit a discount formula can run code on the server, and no test covers this module."
    print(record_finding(place(line), "A formula goes to eval.", "high", line, justification=why))

    line = line_with("E722", lint)
    print(record_finding(place(line), "Every error becomes zero stock.", "high", line, justification="Looks bad."))

    line = line_with("F401", lint)
    print(record_finding(place(line), "An import is not used.", "low", line))
    return ledger


def main() -> Ledger:
    if missing := [name for name in ("pytest", "ruff", "mypy") if importlib.util.find_spec(name) is None]:
        sys.exit(f"This example runs real tools. Install them with: pip install {' '.join(missing)}")
    with tempfile.TemporaryDirectory() as folder:
        for name, text in PROJECT.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_text(text)
        return review(Path(folder))


if __name__ == "__main__":
    print("\n" + main().render(), end="")
