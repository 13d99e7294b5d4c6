"""Runs the checks on one draft, cheapest first.

There are two passes, one on each side of the Verifier's model. The first runs layers 1 to 3, and the checks of layer 4
that need no verdicts. A stop or a fault in layer 1 halts the draft: later layers are skipped, and no model is asked.
The second runs the rest of layer 4, then critiques and the sign-off, each only if nothing before it blocks. A result on
the same text is reused, so that sending a draft again cannot get a second opinion.
"""

import inspect
from collections import Counter
from collections.abc import AsyncIterable, Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice
from operator import attrgetter
from typing import Literal

from pydantic import BaseModel

from agentgate.checks.base import (
    CRITIQUE,
    MAX_QUOTE_CHARS,
    STRUCTURE,
    TOOLS,
    AsksModel,
    BeforeAndAfterModel,
    BeforeModel,
    BuiltIn,
    Check,
    CheckContext,
    Remark,
    SignOff,
)
from agentgate.core.errors import StepFailed, StoreError
from agentgate.core.records import CheckResult, Kept, Problem
from agentgate.core.state import DraftState
from agentgate.text.words import one_line
from agentgate.tools.threads import in_thread

Status = Literal["passed", "failed", "skipped", "error"]

_SMALL_DRAFT_CHARS = 50_000
_MAX_PROBLEMS = 100
_MAX_MESSAGE_CHARS = 1000


def halts(results: Iterable[CheckResult]) -> CheckResult | None:
    """A result after which nothing more is spent on the draft: a stop, or a fault in its structure."""
    return next((each for each in results if each.stops or (each.blocks and each.layer == STRUCTURE)), None)


@dataclass
class CheckRunner:
    """One pass through the checks, either before the Verifier's model is asked or after."""

    draft: CheckContext
    demands: Collection[str]
    waivers: Mapping[str, Kept]
    mask: Callable[[str], str]
    results: dict[str, CheckResult] = field(default_factory=dict)
    """Complete as far as it goes, even if a check raises."""

    @property
    def _current(self) -> DraftState:
        return self.draft.drafts[-1]

    async def run_before_model(self, checks: Sequence[Check]) -> None:
        early = []
        for check in checks:
            if check.layer < TOOLS or isinstance(check, BeforeModel):
                early.append(check)
            elif isinstance(check, SignOff):  # or the wait for it would count as a stop, and keep the model away
                self._set(check, "skipped", Problem(message="It comes last."))
        for _, layer in groupby(early, key=lambda check: check.layer):
            halt = halts([*self._current.redactions, *self.results.values()])
            for check in layer:
                await self._run_unless(check, halt)

    async def run_after_model(self, checks: Sequence[Check]) -> None:
        halt = halts(self._current.checks)
        late = (each for each in checks if each.layer >= TOOLS and type(each) is not BeforeModel)
        for _, layer in groupby(late, key=lambda check: (check.layer, isinstance(check, SignOff))):
            blocker = None
            for number, check in enumerate(layer):
                if check.layer >= CRITIQUE:
                    blocker = self._blocker(check) if number == 0 else blocker
                    await self._run_unless(check, blocker)
                elif not (halt and isinstance(check, BeforeAndAfterModel)):
                    new_halt = halts(self.results.values()) if isinstance(check, AsksModel) else None
                    await self._run_unless(check, halt or new_halt)

    def _blocker(self, check: Check) -> CheckResult | str | None:
        standing = {**{each.name: each for each in self._current.checks}, **self.results}.values()
        is_below = (each for each in standing if each.layer < check.layer or isinstance(check, SignOff))
        blocking = next((each for each in is_below if each.blocks), None)
        return blocking or ("A claim blocks the draft." if self._current.blocking_claims else None)

    async def _run_unless(self, check: Check, blocker: CheckResult | str | None) -> None:
        earlier = self._current.results.get(check.name)
        if blocker:
            why = blocker if isinstance(blocker, str) else f"The check {blocker.name} blocks the draft."
            if earlier is None or earlier.status not in ("passed", "failed"):
                self._set(check, "skipped", Problem(message=why))
        elif reused := self._earlier_result(check):
            self._set(check, reused.status, *reused.details)
        else:
            await self._run(check)

    def _earlier_result(self, check: Check) -> CheckResult | None:
        """An earlier result on this text. The checks of layer 4 look at sources, which may have changed since."""
        if isinstance(check, SignOff) or (check.layer == TOOLS and not isinstance(check, AsksModel)):
            return None
        text = self.draft.text
        for earlier, result in self.draft.results_of(check.name):
            if earlier is not self._current and check.layer == TOOLS:
                break
            is_same = earlier.draft.text == text
            pass_holds = result.status == "passed" and (earlier is self._current or check.layer == CRITIQUE)
            if is_same and (pass_holds or result.status == "failed"):
                return result
            # In layer 1 white space is structure: it can mend YAML, or make a heading.
            if result.status == "failed" and check.layer != STRUCTURE and earlier.draft.text.split() == text.split():
                moved = tuple(self.draft.problem(each.message, each.quote) for each in result.details)
                return result.but(details=moved)
        return None

    async def _run(self, check: Check) -> None:
        self.draft.found_so_far = []
        try:
            answer = await _call(check, self.draft)
            if isinstance(answer, Remark) and answer.is_skip and check.name in self.demands:
                advice = "Give it what it needs and resume, or start again without it."
                raise StepFailed("check_not_run", f"The check {check.name} cannot run. {answer.message} {advice}")
        except StoreError:
            raise
        except BaseException as error:
            message = f"The check {check.name} raised {error!r}. Fix it, then resume."
            failure = error if isinstance(error, StepFailed) else StepFailed("check_raised", message)
            self._set(check, "error", Problem(message=failure.message), *self.draft.found_so_far)
            if failure is error or not isinstance(error, Exception):
                raise
            raise failure from error
        if isinstance(answer, Remark):
            self._set(check, "skipped" if answer.is_skip else "passed", Problem(message=answer.message))
        else:
            self._set(check, "failed" if answer else "passed", *answer)

    def _set(self, check: Check, status: Status, *problems: Problem) -> None:
        details = capped(map(self._recordable, problems), len(problems))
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
        """A person kept the problems that they were shown, and no others. That outlasts the Drafter's revisions."""
        for draft in reversed(self.draft.drafts):
            earlier = draft.results.get(check.name)
            if earlier and earlier.kept and not earlier.kept.waiver:
                # Verdicts can show the same use of a document in an earlier sentence of the same draft.
                may_move = draft is self._current and isinstance(check, BeforeAndAfterModel)
                key = attrgetter("message") if may_move else attrgetter("message", "quote")
                if Counter(map(key, details)) <= Counter(map(key, earlier.details)):
                    return earlier.kept
            if draft.by_person:
                break
        return self.waivers.get(check.name)

    def _recordable(self, problem: Problem) -> Problem:
        def clean(text: str) -> str:
            return self.mask(text).encode("utf-8", "replace").decode()

        quote = problem.quote and clean(problem.quote)
        if quote and len(quote) > MAX_QUOTE_CHARS:
            quote = one_line(quote, MAX_QUOTE_CHARS)
        return problem.but(message=one_line(clean(problem.message), _MAX_MESSAGE_CHARS), quote=quote)


def capped(problems: Iterable[Problem], count: int) -> tuple[Problem, ...]:
    """The first of `count` problems, and how many more there are."""
    if count <= _MAX_PROBLEMS + 1:
        return tuple(problems)
    return (*islice(problems, _MAX_PROBLEMS), Problem(message=f"And {count - _MAX_PROBLEMS:,} more."))


async def _call(check: Check, draft: CheckContext) -> list[Problem] | Remark:
    """Call a check, and turn whichever kind of answer it gives into problems."""

    def call() -> object:
        given = check.function(draft)
        return list(given) if isinstance(given, Iterator) else given

    is_quick = isinstance(check, BuiltIn) and len(draft.text) <= _SMALL_DRAFT_CHARS
    answer = call() if is_quick or inspect.iscoroutinefunction(check.function) else await in_thread(call)
    if inspect.isawaitable(answer):
        answer = await answer
    if isinstance(answer, AsyncIterable):
        answer = [each async for each in answer]
    if isinstance(answer, Remark):
        return answer
    if answer is None or answer is True or answer == "":
        return []
    if answer is False:
        summary = (inspect.getdoc(check.function) or "").partition("\n")[0] if inspect.isroutine(check.function) else ""
        return [Problem(message=f"This does not hold: {summary or check.name}")]
    is_several = isinstance(answer, Iterable) and not isinstance(answer, str | bytes | Mapping | BaseModel)
    return [_problem(each, draft) for each in (answer if is_several and isinstance(answer, Iterable) else [answer])]


def _problem(given: object, draft: CheckContext) -> Problem:
    if isinstance(given, str):
        return Problem(message=given)
    if not isinstance(given, Problem):
        raise TypeError(f"a check gives None, a bool, messages or Problems, not {type(given).__name__}")
    return draft.problem(given.message, given.quote) if given.quote and given.line is None else given
