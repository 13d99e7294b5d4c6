"""`agentgate check` on a real package: beside ripgrep, and at ten times the size."""

import json
import shutil
import statistics
import tempfile
from pathlib import Path

from benchmarks.processes import CORPUS, PLAN, package, timed, timed_check

REPEATS = 5
PAGE_WORDS = 500


def _literals():
    return [json.loads(row)["literal"] for row in (CORPUS / "labels" / "prefect.jsonl").read_text().splitlines()]


def beside_ripgrep():
    if not shutil.which("rg"):
        raise SystemExit("This benchmark compares with ripgrep. Install it, so that `rg` is on PATH.")
    source, literals = package(), _literals()
    samples = []
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as cache:
            ours = [timed_check(PLAN, source, cache)[0] for _ in range(2)]
        samples.append([*ours, sum(timed(["rg", "-n", "-F", "-e", literal, source])[0] for literal in literals)])
    first, second, ripgrep = map(statistics.median, zip(*samples, strict=True))
    return {
        "ripgrep": {"literals": len(literals), "seconds": ripgrep},
        "first run": {"seconds": first, "ratio": first / ripgrep},
        "second run": {"seconds": second, "ratio": second / ripgrep},
    }


def _long_draft(path, pages):
    """Copies of the plan, each under its own heading, so that no two sentences are the same claim."""
    plan = PLAN.read_text(encoding="utf-8")
    copies = round(pages * PAGE_WORDS / len(plan.split()))
    path.write_text("\n".join(plan.replace("# ", f"# Part {n}: ", 1) for n in range(copies)), encoding="utf-8")
    return path


def _growth(small, large):
    pairs = [(timed_check(*small), timed_check(*large)) for _ in range(3)]
    once, tenfold = (statistics.median(pair[side][0] for pair in pairs) for side in (0, 1))
    return {
        "once_s": once,
        "tenfold_s": tenfold,
        "ratio": tenfold / once,
        "peak_mib": max(pair[1][1] for pair in pairs),
    }


def scaling():
    source, plan = package(), PLAN
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for copy in range(10):
            shutil.copytree(source, scratch / "source" / f"service{copy}")
        megabytes = sum(file.stat().st_size for file in (scratch / "source").rglob("*") if file.is_file()) / 1e6
        short, long = _long_draft(scratch / "25.md", 25), _long_draft(scratch / "250.md", 250)
        return {
            "draft, 25 to 250 pages": _growth((short, source), (long, source)),
            f"source, {megabytes / 10:.0f} to {megabytes:.0f} MB": _growth((plan, source), (plan, scratch / "source")),
        }
