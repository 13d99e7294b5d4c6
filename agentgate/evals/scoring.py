"""Reads a golden set of claims, each with a source and a label, and scores a Verifier on it through a real Gate."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError, computed_field

from agentgate.agents.verifier import Verifier
from agentgate.core.errors import InputError, UsageError
from agentgate.core.limits import Limits
from agentgate.core.records import Draft, LoggedClaim, Record, Usage
from agentgate.formats import decode
from agentgate.gate import Gate
from agentgate.sources.documents import Documents
from agentgate.text.outline import LINE_BREAK
from agentgate.tools.threads import all_of, run_blocking
from agentgate.tools.tool import explain

_ERRORS_IN_A_ROW = 10


class GoldenRow(Record):
    id: str | int = ""
    dataset: str = ""
    source: str = Field(pattern=r"\S")
    claim: str = Field(pattern=r"\S")
    supported: bool


def read_golden_set(path: str | os.PathLike[str]) -> list[GoldenRow]:
    """The rows of a JSON Lines file. A row with no `id` goes by its line."""
    try:
        text = decode(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    rows = []
    # Not `splitlines`, which would also cut at a U+2028 inside a string.
    for number, line in enumerate(LINE_BREAK.split(text), 1):
        if not line.strip():
            continue
        try:
            row = GoldenRow.model_validate_json(line)
        except ValidationError as error:
            raise InputError(
                f"{path}, line {number}: {explain(error)}. "
                'Each line is one JSON object with "source", "claim" and "supported".'
            ) from error
        rows.append(row if row.id != "" else row.but(id=f"line {number}"))
    if not rows:
        raise InputError(f"{path} has no rows. Write one JSON object a line.")
    return rows


class Outcome(Record):
    id: str | int
    dataset: str
    supported: bool
    result: Literal["passed", "stopped", "error"]
    reason: str | None = Field(default=None, description="The verdict that stopped the row, or the error.")


class Scorecard(Record):
    """How one Verifier did. A row that ended in `error` has no verdict, and counts towards no rate."""

    schema_version: Literal[1] = 1
    verifier: str
    usage: Usage
    seconds: float
    outcomes: tuple[Outcome, ...]

    def _count(self, supported: bool, result: str) -> int:
        return sum(each.supported == supported and each.result == result for each in self.outcomes)

    def _rate(self, supported: bool, result: str) -> float | None:
        judged = self._count(supported, "passed") + self._count(supported, "stopped")
        return self._count(supported, result) / judged if judged else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def rows(self) -> int:
        return len(self.outcomes)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def errors(self) -> int:
        return sum(each.result == "error" for each in self.outcomes)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def false_passes(self) -> int:
        """Unsupported claims that got PASS."""
        return self._count(False, "passed")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def false_fails(self) -> int:
        """Supported claims that got any other verdict."""
        return self._count(True, "stopped")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def false_pass_rate(self) -> float | None:
        return self._rate(False, "passed")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def false_fail_rate(self) -> float | None:
        return self._rate(True, "stopped")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def balanced_accuracy(self) -> float | None:
        """None unless both supported and unsupported rows were judged."""
        passes, fails = self.false_pass_rate, self.false_fail_rate
        return None if passes is None or fails is None else 1 - (passes + fails) / 2


async def score_verifier(
    verifier: Verifier,
    rows: Iterable[GoldenRow],
    *,
    name: str = "verifier",
    concurrency: int = 4,
    limits: Limits | None = None,
    on_row: Callable[[Outcome], object] | None = None,
) -> Scorecard:
    """Check each row's claim against its source. A row passes only if every claim in it earns PASS."""
    if not isinstance(verifier, Verifier):
        raise UsageError(f"Give a Verifier, as in Verifier(model), not {type(verifier).__name__}.")
    if concurrency < 1:
        raise UsageError(f"The concurrency must be 1 or more, not {concurrency}.")
    gate, began = Gate(verifier=verifier, stakes="low", limits=limits), time.perf_counter()
    waiting: Iterator[tuple[int, GoldenRow]] = enumerate(rows)
    outcomes: dict[int, Outcome] = {}
    usage, streak = Usage(), 0

    async def work() -> None:
        nonlocal usage, streak
        for number, row in waiting:
            if streak >= _ERRORS_IN_A_ROW:  # a wrong key or an outage would otherwise be met once for each row
                outcomes[number] = _outcome(row, "error", f"Not run, after {_ERRORS_IN_A_ROW} errors in a row.")
                continue
            outcomes[number], spent = await _judge(gate, row)
            usage += spent
            streak = streak + 1 if outcomes[number].result == "error" else 0
            if on_row:
                on_row(outcomes[number])

    await all_of(work() for _ in range(concurrency))
    in_order = tuple(outcomes[number] for number in sorted(outcomes))
    return Scorecard(verifier=name, usage=usage, seconds=time.perf_counter() - began, outcomes=in_order)


def score_verifier_sync(
    verifier: Verifier,
    rows: Iterable[GoldenRow],
    *,
    name: str = "verifier",
    concurrency: int = 4,
    limits: Limits | None = None,
    on_row: Callable[[Outcome], object] | None = None,
) -> Scorecard:
    return run_blocking(
        score_verifier(verifier, rows, name=name, concurrency=concurrency, limits=limits, on_row=on_row)
    )


async def _judge(gate: Gate, row: GoldenRow) -> tuple[Outcome, Usage]:
    # The claim is logged, so the Verifier cannot answer NO_FACT.
    draft = Draft(text=row.claim, claims=(LoggedClaim(text=row.claim, quote=row.claim),))
    # A source that is the claim word for word would be taken for a copy of the draft.
    source = f"Source:\n{row.source}" if row.source.split() == row.claim.split() else row.source
    try:
        report = await gate.check(draft, sources=[Documents({"source.txt": source})])
    except InputError as error:
        return _outcome(row, "error", str(error)), Usage()
    usage = sum(report.usage.values(), Usage())
    if report.error:
        return _outcome(row, "error", report.error.message), usage
    verdicts = {claim.verdict for claim in report.claims if claim.verdict not in ("PASS", "NO_FACT")}
    reasons = [*(check.name for check in report.checks if check.blocks), *sorted(verdicts)]
    if reasons or not report.counts.get("PASS"):
        return _outcome(row, "stopped", ", ".join(reasons) or "no claim"), usage
    return _outcome(row, "passed"), usage


def _outcome(row: GoldenRow, result: Literal["passed", "stopped", "error"], reason: str | None = None) -> Outcome:
    return Outcome(id=row.id, dataset=row.dataset, supported=row.supported, result=result, reason=reason)
