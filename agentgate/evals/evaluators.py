"""Scores of a draft, from 0 to 1."""

import re
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Unpack, cast

from pydantic import Field

from agentgate.checks.base import (
    CRITIQUE,
    DETERMINISTIC,
    Check,
    CheckContext,
    Options,
    Remark,
    Subject,
    as_patterns,
    as_strings,
    make_check,
)
from agentgate.checks.critic import Critic
from agentgate.core.errors import StoreError, UsageError
from agentgate.core.records import Record
from agentgate.models.protocol import Model
from agentgate.sources.library import Library
from agentgate.text.blocks import outline
from agentgate.text.words import words
from agentgate.tools.meter import Meter
from agentgate.tools.threads import call_either, run_blocking

Property = str | re.Pattern[str] | Callable[[Subject], object]


class Score(Record):
    value: float = Field(ge=0, le=1)
    details: tuple[str, ...] = Field(default=(), description="What cost points.")


@dataclass(frozen=True)
class Evaluator:
    """`function`, sync or async, takes a `Subject` and gives a number from 0 to 1, or a `Score`.

    Among a gate's checks it only records its score. `as_check(threshold)` makes it one that can block.
    """

    function: Callable[[Subject], float | Score | Awaitable[float | Score]]
    name: str = "score"
    layer: int = DETERMINISTIC

    async def score(self, text: str) -> Score:
        return await self._score(CheckContext(outline(text), Library(()), Meter()))

    def score_sync(self, text: str) -> Score:
        return run_blocking(self.score(text))

    async def _score(self, draft: Subject) -> Score:
        given = await call_either(self.function, draft)
        if isinstance(given, Score):
            return given
        if not isinstance(given, int | float) or not 0 <= given <= 1:
            raise UsageError(f"The evaluator {self.name} must give a number from 0 to 1, or a Score.")
        return Score(value=given)

    def as_check(self, threshold: float | None = None, **options: Unpack[Options]) -> Check:
        """A check that fails below `threshold`. With none it cannot block, even if scoring fails."""
        if threshold is not None and not 0 < threshold <= 1:
            raise UsageError(f"A threshold is above 0 and at most 1, not {threshold!r}.")

        async def run(draft: Subject) -> Remark | list[str]:
            try:
                score = await self._score(draft)
            except Exception as error:
                if threshold is not None or isinstance(error, StoreError):
                    raise
                return Remark(f"There is no score: {error!r}.", is_skip=True)
            if threshold is not None and score.value < threshold:
                return [f"The score is {score.value:.3g}, below {threshold:g}.", *score.details]
            return Remark(" ".join([f"The score is {score.value:.3g}.", *score.details]))

        settings: Options = {**options, "severity": "warning"} if threshold is None else options
        return make_check(run, self.name, self.layer, settings, Check)


def rubric(
    model: str | Model, criteria: str | Iterable[str], *, instructions: str = "", name: str = "rubric"
) -> Evaluator:
    """The share of `criteria` that `model` finds met. In a gate it is in layer 5, and so waits for a clear draft."""
    critic = Critic(model, criteria, instructions)

    async def score(draft: Subject) -> Score:
        unmet, count = await critic.unmet(cast(CheckContext, draft)), len(critic.criteria)
        return Score(value=(count - len(unmet)) / count, details=tuple(each.message for each in unmet))

    return Evaluator(score, name, CRITIQUE)


def properties(
    *,
    required: Mapping[str, Property] | None = None,
    forbidden: Mapping[str, Property] | None = None,
    name: str = "properties",
) -> Evaluator:
    """The share of properties that are as they should be. Each is a regular expression or a function, by its name."""
    if not (required or forbidden) or not all(isinstance(each, Mapping) for each in (required or {}, forbidden or {})):
        raise UsageError('Give `required` or `forbidden` properties by name, as in required={"a date": r"\\d{4}"}.')
    tests = [
        (f"{complaint}: {title}.", is_wanted, _test(each))
        for complaint, is_wanted, listed in (("Missing", True, required), ("Forbidden", False, forbidden))
        for title, each in (listed or {}).items()
    ]

    async def score(draft: Subject) -> Score:
        wrong = [fault for fault, is_wanted, test in tests if bool(await call_either(test, draft)) != is_wanted]
        return Score(value=(len(tests) - len(wrong)) / len(tests), details=tuple(wrong))

    return Evaluator(score, name)


def _test(given: Property) -> Callable[[Subject], object]:
    if callable(given):
        return given
    [pattern] = as_patterns(given)
    return lambda draft: pattern.search(draft.text)


def golden_set(approved: str | Iterable[str], *, name: str = "golden_set") -> Evaluator:
    """How near a draft's wording is to the nearest of some approved texts: the F1 of their words and word pairs."""
    references = [_grams(text) for text in as_strings(approved, "the approved texts")]

    def score(draft: Subject) -> Score:
        own = _grams(draft.text)
        overlaps = [2 * (own & each).total() / max(own.total() + each.total(), 1) for each in references]
        best = max(overlaps)
        return Score(value=best, details=(f"The nearest is approved text {overlaps.index(best) + 1}.",))

    return Evaluator(score, name)


def _grams(text: str) -> Counter[object]:
    found = words(text)
    return Counter([*found, *pairwise(found)])
