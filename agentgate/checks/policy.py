"""Which checks a gate runs, given its stakes, checks, settings and waivers, and what it masks in its records."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast, get_args

from agentgate.checks import citation_checks, critic, dates, numbers, redaction, structure
from agentgate.checks.base import (
    CRITIQUE,
    DETERMINISTIC,
    HUMAN,
    TOOLS,
    AsksModel,
    Check,
    CheckContext,
    CheckFunction,
    Remark,
    SignOff,
    as_strings,
    check,
    make_check,
)
from agentgate.checks.redaction import Redaction
from agentgate.checks.runner import CheckRunner, capped
from agentgate.core.errors import UsageError
from agentgate.core.records import CheckResult, Claim, Kept, Problem, Stakes, Waiver
from agentgate.core.review import SIGN_OFF, may_sign
from agentgate.text.outline import Outline
from agentgate.text.secrets import Secret, has_mask, masked

_DEFAULTS = ("closed_markup", "secrets", "weekdays", "table_totals", "citations", "not_superseded", "citation_support")
_MAX_UNVERIFIABLE = "max_unverifiable"
_NOTES = ("actual", "tried", "why", "next_step", "suspicion", "dismissed")


class Policy:
    """The VERIFY step's interface to the checks: `redact`, `mask`, `admit` and `run_checks`."""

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
            others.append(_limit_unverifiable(self.max_unverifiable))
        self.signers = next((each.signers for each in others if isinstance(each, SignOff)), ())
        if stakes == "high" and not any(map(_is_a_review, others)):
            others.append(sign_off())
        self._checks = sorted(others, key=lambda c: (c.layer, isinstance(c, AsksModel), isinstance(c, SignOff)))
        self.check_names = (*(each.name for each in self._redactions), *(each.name for each in self._checks))
        self._waived, self._waived_checks = self._read_waivers(waivers)

    def _read_waivers(self, waivers: Iterable[Waiver]) -> tuple[dict[str, Kept], dict[str, Kept]]:
        by_quote, by_check = {}, {}
        keepable = sorted({_MAX_UNVERIFIABLE, *(each.name for each in self._checks)} - {SIGN_OFF})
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
        results = tuple(_redaction_result(each, finds, text) for each, finds in found)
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
        self, draft: CheckContext, record: Callable[[tuple[CheckResult, ...]], None], *, before_model: bool
    ) -> None:
        """Hands `record` the results that are new, even if a check then raises."""
        runner = CheckRunner(draft, self.demands, self._waived_checks, self.mask)
        current = draft.drafts[-1]
        if before_model:
            found = {each.name for each in current.redactions}
            runner.results = {each.name: _redaction_result(each) for each in self._redactions if each.name not in found}
        try:
            await (runner.run_before_model if before_model else runner.run_after_model)(self._checks)
        finally:
            if new := tuple(each for name, each in runner.results.items() if current.results.get(name) != each):
                record(new)


def _is_a_review(given: Check) -> bool:
    return isinstance(given, SignOff) or (given.layer == CRITIQUE and given.severity != "warning")


def _at_stakes(default: Check | Redaction, stakes: Stakes) -> Check | Redaction:
    """Low stakes leave out the more expensive defaults. The report still lists them."""
    if stakes != "low" or not isinstance(default, Check) or default.layer <= DETERMINISTIC:
        return default
    return replace(default, function=lambda draft: Remark("It is no default at low stakes.", is_skip=True))


def _with_defaults(given: Iterable[Any]) -> tuple[list[Check | Redaction], dict[str, Check | Redaction]]:
    """The defaults, and the given checks by name. A built-in replaces its default; other repeats are numbered."""
    if not isinstance(given, Iterable) or isinstance(given, str):
        raise UsageError('`checks` is a list, as in checks=[my_check, checks.required_sections(["Summary"])].')
    defaults = [_BUILT_INS[name]() for name in _DEFAULTS]
    replaceable = {each.name: each for each in defaults}
    chosen: dict[str, Check | Redaction] = {}
    for each in map(_as_check, given):
        if each.name in (SIGN_OFF, _MAX_UNVERIFIABLE) and (not isinstance(each, SignOff) or each.name in chosen):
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


def _redaction_result(redaction: Redaction, finds: Sequence[Secret] = (), text: str = "") -> CheckResult:
    lines = Outline(text, (), ())

    def problem(find: Secret) -> Problem:
        line, column = lines.position(find.start)
        return Problem(message=f"The draft holds {find.kind}, which has been masked.", line=line, column=column)

    return CheckResult(
        name=redaction.name,
        layer=DETERMINISTIC,
        severity="stop_ship",
        status="failed" if finds else "passed",
        details=capped(map(problem, finds), len(finds)),
        owner=redaction.owner,
        keepable=False,
    )


def sign_off(signers: str | Iterable[str] | None = None, *, owner: str | None = None) -> Check:
    """A person approves this exact draft, with `Decision.sign_off`, once nothing else blocks it.

    With `signers`, that is any one of them and nobody else. `owner` is who is asked for it.
    """
    names = () if signers is None else as_strings(signers, "the signers")

    def run(draft: CheckContext) -> Remark | str:
        current = draft.drafts[-1]
        if current.signed_off_by and may_sign(current.signed_off_by, names):
            return Remark(f"{current.signed_off_by} signed off on draft {current.draft_hash[:12]}.")
        return f"Draft {current.draft_hash[:12]} needs a sign-off."

    return SignOff(cast(CheckFunction, run), SIGN_OFF, HUMAN, "stop_ship", owner, names)


def _limit_unverifiable(limit: int) -> Check:
    def run(draft: CheckContext) -> list[Problem]:
        claims = [claim for claim in draft.claims if claim.verdict == "UNVERIFIABLE" and not claim.failed]
        message = (
            f"This is UNVERIFIABLE, and at most {limit} such claims may ship. State it as a source does, or delete it."
        )
        return [draft.problem(message, claim.quote, at=claim.start) for claim in claims if len(claims) > limit]

    return make_check(run, _MAX_UNVERIFIABLE, TOOLS, {})


_BUILT_INS: dict[str, Callable[..., Check | Redaction]] = {
    name: make
    for module in (structure, dates, numbers, redaction, citation_checks, critic)
    for name, make in inspect.getmembers(module, inspect.isfunction)
    if make.__module__ == module.__name__ and make.__annotations__.get("return") in (Check, Redaction)
} | {SIGN_OFF: sign_off}
"""All that a settings table can name, so that no setting can name code to run."""


def from_settings(table: Mapping[str, Any]) -> list[Check | Redaction]:
    """Each key names a built-in. Its value is `true`, its first argument, or one or more tables of arguments."""
    checks = []
    for key, value in table.items():
        make = _BUILT_INS.get(key.replace("-", "_"))
        if make is None:
            raise UsageError(f"There is no built-in check named {key}. Choose from: {', '.join(sorted(_BUILT_INS))}.")
        is_several = isinstance(value, list) and value and all(isinstance(each, Mapping) for each in value)
        checks += [_from_setting(make, each) for each in (value if is_several else [value])]
    return checks


def _from_setting(make: Callable[..., Check | Redaction], value: object) -> Check | Redaction:
    name = make.__name__
    if value is False:
        raise UsageError(f'The check {name} cannot be false. Leave it out, or give it severity = "warning".')
    keywords = {key.replace("-", "_"): each for key, each in value.items()} if isinstance(value, Mapping) else {}
    arguments = () if value is True or isinstance(value, Mapping) else (value,)
    try:
        inspect.signature(make).bind(*arguments, **keywords)
        return make(*arguments, **keywords)
    except (TypeError, ValueError, UsageError) as error:
        raise UsageError(f"The settings of the check {name} are wrong: {error}") from error
