"""How grading time grows with the ledger. Run it with `python benchmarks/ledger.py`."""

import gc
import platform
import statistics
import sys
import time
from collections.abc import Callable

from agentgate.findings import Ledger

SMALL, LARGE = 10_000, 100_000
BOUND = 15
"""Grading the large ledger may take this many times as long as the small one."""

SHAPES: dict[str, Callable[[int], tuple[str, str]]] = {
    "three findings a subject": lambda n: (f"service-{n // 3}", f"tool-{n % 5}"),
    "one subject, five sources": lambda n: ("checkout", f"tool-{n % 5}"),
    "one subject, a source each": lambda n: ("checkout", f"file-{n}"),
    "a subject each": lambda n: (f"service-{n}", "metrics"),
}


def filled(size: int, shape: Callable[[int], tuple[str, str]]) -> Ledger:
    ledger = Ledger(gating={"error_rate": lambda rate: rate > 0.01})
    for n in range(size):
        subject, source = shape(n)
        ledger.record(
            source=source,
            subject=subject,
            observation=f"Observation {n}.",
            severity=("low", "medium", "high", "critical")[n % 4],
            evidence={"error_rate": 0.07},
            justification="Only the metrics cover this service, and they agree over an hour." if n % 3 else None,
        )
    return ledger


def seconds_to_grade(ledger: Ledger) -> float:
    """CPU time, with the garbage collector on."""
    gc.collect()
    start = time.process_time()
    graded = ledger.grade()
    seconds = time.process_time() - start
    del graded  # only now, as freeing the result is no part of grading
    return seconds


def measure(small: int = SMALL, large: int = LARGE, repeats: int = 3) -> dict[str, dict[str, float]]:
    """For each shape of ledger: the median seconds at each size, and their ratio."""
    figures = {}
    for name, shape in SHAPES.items():
        ledgers = filled(small, shape), filled(large, shape)
        # The sizes take turns, so that a change in the machine's load meets both.
        turns = [[seconds_to_grade(ledger) for ledger in ledgers] for _ in range(repeats)]
        few, many = map(statistics.median, zip(*turns, strict=True))
        figures[name] = {"small_seconds": few, "large_seconds": many, "ratio": many / few}
    return figures


if __name__ == "__main__":
    figures = measure()
    print(f"CPU seconds to grade, Python {platform.python_version()} on {platform.machine()}")
    print(f"{'':28}{SMALL:>9,}{LARGE:>9,}  ratio (at most {BOUND})")
    for name, row in figures.items():
        print(f"{name:28}{row['small_seconds']:9.3f}{row['large_seconds']:9.3f}{row['ratio']:7.1f}")
    sys.exit(any(row["ratio"] > BOUND for row in figures.values()))
