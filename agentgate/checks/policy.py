"""What a gate demands of a draft beyond its claims."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, get_args

from agentgate.checks.contract import CRITIQUE, DETERMINISTIC, Check, Remark, check
from agentgate.checks.currency import not_superseded
from agentgate.checks.dating import weekdays
from agentgate.checks.redaction import Redaction, secrets
from agentgate.checks.release import MAX_UNVERIFIABLE, SignOff, few_unverifiable, sign_off
from agentgate.checks.sourcing import citation_support, citations
from agentgate.checks.stack import Stack, in_running_order, shortened
from agentgate.checks.structure import closed_markup
from agentgate.checks.subject import Subject
from agentgate.checks.totals import table_totals
from agentgate.core.errors import UsageError
from agentgate.core.records import CheckResult, Claim, Kept, Problem, Stakes, Waiver
from agentgate.core.review import SIGN_OFF
from agentgate.text.outline import LINE_BREAK
from agentgate.text.secrets import Secret, has_mask, masked

_DEFAULTS = (closed_markup, secrets, weekdays, table_totals, citations, not_superseded, citation_support)
_NOTES = ("actual", "tried", "why", "next_step", "suspicion", "dismissed")


class Policy:
    def __init__(
        self,
        *,
        stakes: Stakes = "medium",
        checks: Iterable[Any] = (),
        max_unverifiable: int | None = None,
        waivers: Iterable[Waiver] = (),
    ) -> None:
        if stakes not in get_args(Stakes):
            raise UsageError(f'The stakes are "low", "medium" or "high", not {stakes!r}.')
        if max_unverifiable is not None and (not isinstance(max_unverifiable, int) or max_unverifiable < 0):
            raise UsageError(f"max_unverifiable is a count of claims, not {max_unverifiable!r}.")
        self.stakes: Stakes = stakes
        self.max_unverifiable = 0 if max_unverifiable is None and stakes == "high" else max_unverifiable
        defaults, asked = _with_defaults(checks)
        chosen = list(({each.name: _at_stakes(each, stakes) for each in defaults} | asked).values())
        self.demands = tuple(
            name for name, each in asked.items() if isinstance(each, Check) and each.severity != "warning"
        )
        """The checks that were asked for and can block. No draft goes out without their answer."""
        self._redactions = [each for each in chosen if isinstance(each, Redaction)]
        others = [each for each in chosen if isinstance(each, Check)]
        if self.max_unverifiable is not None:
            others.append(few_unverifiable(self.max_unverifiable))
        self.signers = next((each.signers for each in others if isinstance(each, SignOff)), ())
        is_reviewed = any(isinstance(each, SignOff) or _is_a_critique(each) for each in others)
        self._checks = in_running_order(others if stakes != "high" or is_reviewed else [*others, sign_off()])
        self.check_names = (*(each.name for each in self._redactions), *(each.name for each in self._checks))
        self._waived, self._waived_checks = self._read_waivers(waivers)

    def _read_waivers(self, waivers: Iterable[Waiver]) -> tuple[dict[str, Kept], dict[str, Kept]]:
        by_quote, by_check = {}, {}
        keepable = sorted({MAX_UNVERIFIABLE, *(each.name for each in self._checks)} - {SIGN_OFF})
        for waiver in waivers:
            if not isinstance(waiver, Waiver):
                raise UsageError(f"`waivers` is a list of Waiver objects, not of {type(waiver).__name__}.")
            if waiver.check and waiver.check not in keepable:
                raise UsageError(f"No waiver can name the check {waiver.check}. Choose from: {', '.join(keepable)}.")
            kept = Kept(by=waiver.by, reason=self.mask(waiver.reason), waiver=True)
            if waiver.check:
                by_check[waiver.check] = kept
            elif waiver.quote:
                by_quote[waiver.quote] = kept
        return by_quote, by_check

    def redact(self, text: str) -> tuple[str, tuple[CheckResult, ...]]:
        """The draft with what must not be seen masked, at the same length, and the checks that found it."""
        found = [(each, finds) for each in self._redactions if (finds := each.stops(text))]
        if not found:
            return text, ()
        line_starts = [0, *(match.end() for match in LINE_BREAK.finditer(text))]
        results = tuple(_redacted(each, finds, line_starts) for each, finds in found)
        return masked(text, (find for _, finds in found for find in finds)), results

    def mask(self, text: str) -> str:
        finds = [find for each in self._redactions for find in each.finds(text)] if text else ()
        return masked(text, finds) if finds else text

    def admit(self, claim: Claim) -> Claim:
        """A claim as it may be recorded: waived if a waiver names it, and with its evidence masked."""
        changes: dict[str, object] = {}
        if claim.failed and (claim.kept is None or claim.kept.waiver):
            changes["kept"] = self._waived.get(claim.quote)
        for name in _NOTES:
            if (note := getattr(claim, name)) and (hidden := self.mask(note)) != note:
                changes[name] = hidden
        if "actual" in changes or has_mask(claim.actual):
            changes["actual"] = None  # a corrector would write the mask into the draft
        if any(self.mask(text) != text for each in claim.evidence for text in (each.quote, each.locator)):
            changes["evidence"] = tuple(
                each.but(quote=self.mask(each.quote), locator=self.mask(each.locator)) for each in claim.evidence
            )
        if claim.steps:
            changes["steps"] = tuple(
                step.but(**{name: self.mask(text) for name, text in step if isinstance(text, str)})
                for step in claim.steps
            )
        return claim.but(**changes) if changes else claim

    async def run_checks(
        self, draft: Subject, record: Callable[[tuple[CheckResult, ...]], None], *, before_model: bool
    ) -> None:
        """Hands `record` the results that are new, even if a check then raises."""
        stack = Stack(draft, self.demands, self._waived_checks, self.mask)
        current = draft._setting.drafts[-1]
        if before_model:
            found = {each.name for each in current.redactions}
            stack.results |= {each.name: _redacted(each, (), ()) for each in self._redactions if each.name not in found}
        try:
            await (stack.run_early if before_model else stack.run_late)(self._checks)
        finally:
            if new := tuple(each for name, each in stack.results.items() if current.results.get(name) != each):
                record(new)


def _is_a_critique(given: Check) -> bool:
    return given.layer == CRITIQUE and given.severity != "warning"


def _at_stakes(default: Check | Redaction, stakes: Stakes) -> Check | Redaction:
    """Low stakes leave out the dearer defaults. The report still lists them."""
    if stakes != "low" or not isinstance(default, Check) or default.layer <= DETERMINISTIC:
        return default
    return replace(default, function=lambda draft: Remark("It is no default at low stakes.", is_skip=True))


def _with_defaults(given: Iterable[Any]) -> tuple[list[Check | Redaction], dict[str, Check | Redaction]]:
    """The defaults, and what was given by name. A built-in keeps its default's name; another namesake is numbered."""
    if not isinstance(given, Iterable) or isinstance(given, str):
        raise UsageError('`checks` is a list, as in checks=[my_check, checks.required_sections(["Summary"])].')
    defaults = [make() for make in _DEFAULTS]
    replaceable = {each.name: each for each in defaults}
    chosen: dict[str, Check | Redaction] = {}
    for each in map(_as_check, given):
        if each.name in (SIGN_OFF, MAX_UNVERIFIABLE) and (not isinstance(each, SignOff) or each.name in chosen):
            raise UsageError(f"The name {each.name} is taken. Give the check another, with @check(name=...).")
        name, number = each.name, 1
        default = replaceable.get(name)
        if default is not None and _function_of(default) == _function_of(each):
            del replaceable[name]
        else:
            while name in chosen or name in replaceable:
                number += 1
                name = f"{each.name}_{number}"
        chosen[name] = replace(each, name=name)
    return defaults, chosen


def _function_of(given: Check | Redaction) -> object:
    return getattr(given.find if isinstance(given, Redaction) else given.function, "__code__", None)


def _as_check(given: Any) -> Check | Redaction:
    if isinstance(given, Check | Redaction):
        return given
    if hasattr(given, "as_check"):  # an evaluator
        return _as_check(given.as_check())
    if re.match(r"agentgate\.(?:checks|evals)\.", getattr(given, "__module__", None) or ""):
        name = getattr(given, "__name__", "it")
        raise UsageError(f"{name} makes a check, and is not one itself. Call it: {name}(...).")
    return check(given)


def _redacted(redaction: Redaction, finds: Sequence[Secret], line_starts: Sequence[int]) -> CheckResult:
    def problem(find: Secret) -> Problem:
        line = bisect_right(line_starts, find.start)
        message = f"The draft holds {find.kind}, which has been masked."
        return Problem(message=message, line=line, column=find.start - line_starts[line - 1] + 1)

    return CheckResult(
        name=redaction.name,
        layer=DETERMINISTIC,
        severity="stop_ship",
        status="failed" if finds else "passed",
        details=shortened(map(problem, finds), len(finds)),
        owner=redaction.owner,
        keepable=False,
    )
