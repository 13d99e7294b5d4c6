"""Counts which rules and checks fail most often across stored runs."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from agentgate.core.report import Report

Kind = Literal["rule", "verifier", "check"]


@dataclass(frozen=True, slots=True)
class Tally:
    name: str
    """A claim's category, such as R1, or a check's name."""
    kind: Kind
    runs: int
    failures: int


def tally(reports: Iterable[Report]) -> list[Tally]:
    """Most runs first. What failed in any draft of a run counts, and counts once however many rounds it stood."""
    runs: Counter[tuple[str, Kind]] = Counter()
    failures: Counter[tuple[str, Kind]] = Counter()
    for report in reports:
        claims = [*(each for old in report.history for each in old.blocking), *report.claims]
        checks = [*(each for old in report.history for each in old.failed_checks), *report.checks]
        failed = {each.id: each for each in claims if each.failed}
        found: Counter[tuple[str, Kind]] = Counter(
            (each.category, each.judged_by or "rule") for each in failed.values()
        )
        found.update({(each.name, "check"): 1 for each in checks if each.status == "failed"})
        runs.update(found.keys())
        failures.update(found)
    counts = [Tally(name, kind, runs[name, kind], times) for (name, kind), times in failures.items()]
    return sorted(counts, key=lambda each: (-each.runs, -each.failures, each.name))
