"""Runs the checks on one draft, cheapest first, and remembers what they found."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice
from typing import Literal

from agentgate.checks.answers import answer_of
from agentgate.checks.contract import (
    CRITIQUE,
    MAX_QUOTE_CHARS,
    STRUCTURE,
    TOOLS,
    AsksModel,
    Check,
    Early,
    EarlyAndLate,
    Remark,
)
from agentgate.checks.release import SignOff
from agentgate.checks.subject import Subject
from agentgate.core.errors import StepFailed, StoreError
from agentgate.core.records import CheckResult, Kept, Problem
from agentgate.core.state import DraftState
from agentgate.text.words import one_line

Status = Literal["passed", "failed", "skipped", "error"]

_MAX_PROBLEMS = 100
_MAX_MESSAGE_CHARS = 1000
_SETTLED = ("passed", "failed")


def halts(results: Iterable[CheckResult]) -> CheckResult | None:
    """A result after which nothing more is spent on the draft: a stop, or a fault in its structure."""
    return next((each for each in results if each.stops or (each.blocks and each.layer == STRUCTURE)), None)


def in_running_order(checks: Iterable[Check]) -> list[Check]:
    return sorted(checks, key=lambda check: (check.layer, isinstance(check, AsksModel), isinstance(check, SignOff)))


@dataclass
class Stack:
    """One go through the checks, either before the Verifier's model is asked or after."""

    draft: Subject
    demands: Collection[str]
    waivers: Mapping[str, Kept]
    mask: Callable[[str], str]
    results: dict[str, CheckResult] = field(default_factory=dict)
    """Complete as far as it goes, even if a check raises."""

    @property
    def _current(self) -> DraftState:
        return self.draft._setting.drafts[-1]

    async def run_early(self, checks: Sequence[Check]) -> None:
        early = []
        for check in checks:
            if check.layer < TOOLS or isinstance(check, Early):
                early.append(check)
            elif isinstance(check, SignOff):  # or the wait for it would count as a stop, and keep the model away
                self._set(check, "skipped", Problem(message="It comes last."))
        for _, layer in groupby(early, key=lambda check: check.layer):
            halt = halts([*self._current.redactions, *self.results.values()])
            for check in layer:
                await self._perform(check, halt)

    async def run_late(self, checks: Sequence[Check]) -> None:
        halt = halts(self._current.checks)
        late = (each for each in checks if each.layer >= TOOLS and type(each) is not Early)
        for _, layer in groupby(late, key=lambda check: (check.layer, isinstance(check, SignOff))):
            blocker = None
            for number, check in enumerate(layer):
                if check.layer >= CRITIQUE:
                    blocker = self._blocker(check) if number == 0 else blocker
                    await self._perform(check, blocker)
                elif not (halt and isinstance(check, EarlyAndLate)):
                    new_halt = halts(self.results.values()) if isinstance(check, AsksModel) else None
                    await self._perform(check, halt or new_halt)

    def _blocker(self, check: Check) -> CheckResult | str | None:
        standing = {**{each.name: each for each in self._current.checks}, **self.results}.values()
        is_below = (each for each in standing if each.layer < check.layer or isinstance(check, SignOff))
        blocking = next((each for each in is_below if each.blocks), None)
        return blocking or ("A claim blocks the draft." if self._current.blocking_claims else None)

    async def _perform(self, check: Check, blocker: CheckResult | str | None) -> None:
        earlier = self._current.results.get(check.name)
        if blocker:
            why = blocker if isinstance(blocker, str) else f"The check {blocker.name} blocks the draft."
            if earlier is None or earlier.status not in _SETTLED:
                self._set(check, "skipped", Problem(message=why))
        elif remembered := self._remembered(check):
            self._set(check, remembered.status, *remembered.details)
        else:
            await self._run(check)

    def _remembered(self, check: Check) -> CheckResult | None:
        """An earlier result on this text. The checks of layer 4 look at sources, which may have changed since."""
        if isinstance(check, SignOff) or (check.layer == TOOLS and not isinstance(check, AsksModel)):
            return None
        text = self.draft.text
        for inspection, result in self.draft._setting.results_of(check.name):
            if inspection is not self._current and check.layer == TOOLS:
                break
            is_same = inspection.draft.text == text
            if result.status == "passed" and is_same and (inspection is self._current or check.layer == CRITIQUE):
                return result
            if result.status == "failed" and is_same:
                return result
            # In layer 1 white space is structure: it can mend YAML, or make a heading.
            if result.status == "failed" and check.layer != STRUCTURE and inspection.draft.text.split() == text.split():
                return result.but(
                    details=tuple(self.draft.problem(each.message, each.quote) for each in result.details)
                )
        return None

    async def _run(self, check: Check) -> None:
        self.draft._unfinished = []
        try:
            answer = await answer_of(check, self.draft)
            if isinstance(answer, Remark) and answer.is_skip and check.name in self.demands:
                advice = "Give it what it needs and resume, or start again without it."
                raise StepFailed("check_not_run", f"The check {check.name} cannot run. {answer.message} {advice}")
        except StoreError:
            raise
        except BaseException as error:
            message = f"The check {check.name} raised {error!r}. Fix it, then resume."
            failure = error if isinstance(error, StepFailed) else StepFailed("check_raised", message)
            self._set(check, "error", Problem(message=failure.message), *self.draft._unfinished)
            if failure is error or not isinstance(error, Exception):
                raise
            raise failure from error
        if isinstance(answer, Remark):
            self._set(check, "skipped" if answer.is_skip else "passed", Problem(message=answer.message))
        else:
            self._set(check, "failed" if answer else "passed", *answer)

    def _set(self, check: Check, status: Status, *problems: Problem) -> None:
        details = shortened(map(self._recordable, problems), len(problems))
        self.results[check.name] = CheckResult(
            name=check.name,
            layer=check.layer,
            severity=check.severity,
            owner=check.owner,
            signers=check.signers if isinstance(check, SignOff) else (),
            status=status,
            details=details,
            kept=self._keep(check, details) if status == "failed" else None,
            keepable=not isinstance(check, SignOff),
        )

    def _keep(self, check: Check, details: Sequence[Problem]) -> Kept | None:
        """A person kept the problems that they were shown, and no others."""
        earlier = self._current.results.get(check.name)
        if earlier and earlier.kept and not earlier.kept.waiver:
            gist = (lambda each: each.message) if isinstance(check, EarlyAndLate) else (lambda each: each)
            if set(map(gist, details)) <= set(map(gist, earlier.details)):
                return earlier.kept
        return self.waivers.get(check.name)

    def _recordable(self, problem: Problem) -> Problem:
        def clean(text: str) -> str:
            return self.mask(text).encode("utf-8", "replace").decode()

        quote = problem.quote and clean(problem.quote)
        if quote and len(quote) > MAX_QUOTE_CHARS:
            quote = one_line(quote, MAX_QUOTE_CHARS)
        return problem.but(message=one_line(clean(problem.message), _MAX_MESSAGE_CHARS), quote=quote)


def shortened(problems: Iterable[Problem], count: int) -> tuple[Problem, ...]:
    """The first of `count` problems, and how many more there are."""
    if count <= _MAX_PROBLEMS + 1:
        return tuple(problems)
    return (*islice(problems, _MAX_PROBLEMS), Problem(message=f"And {count - _MAX_PROBLEMS:,} more."))
