"""Asserts that a draft was blocked for the reason that a test means."""

from agentgate.chat import Answer, Stream
from agentgate.core.errors import GateBlocked, UsageError
from agentgate.core.records import Claim
from agentgate.core.report import Report
from agentgate.core.result import Result
from agentgate.text.words import whole_occurrences


def assert_blocked(
    result: Result | Report | Answer | Stream | GateBlocked, *, claim: str | None = None, check: str | None = None
) -> None:
    """Raises `AssertionError` unless a claim blocks the draft. An outage or a wait for a sign-off does not count.

    `claim` is words of the statement that must block, or a field's path. `check` names a check that must block; given
    alone, it asks for no claim.
    """
    __tracebackhide__ = True
    report = _report_of(result)
    claims = [each for each in report.claims if each.blocks]
    checks = [each.name for each in report.checks if each.blocks]
    if (claim is not None or check is None) and not any(claim is None or _is_named(each, claim) for each in claims):
        expected = "a claim" if claim is None else f"the claim {claim!r}"
    elif check is not None and check not in checks:
        expected = f"the check {check}"
    else:
        return
    found = [*(f"{each.verdict} {each.path or each.quote!r}" for each in claims), *(f"the check {n}" for n in checks)]
    status = f"{report.status} ({report.error.message})" if report.error else report.status
    raise AssertionError(
        f"Expected {expected} to block. The run is {status}. Blocking: {', '.join(found) or 'nothing'}."
    )


def _report_of(given: object) -> Report:
    if isinstance(given, Stream):
        if not given.reports:
            cause = f"It ended in {given.error!r}." if given.error else "Read it to its end first."
            raise AssertionError(f"The stream has checked nothing. {cause}")
        return given.reports[-1]
    given = given.result if isinstance(given, Answer) else given
    report = given.report if isinstance(given, Result | GateBlocked) else given
    if not isinstance(report, Report):
        raise UsageError(f"Give a Result, a Report, an Answer, a Stream or a GateBlocked, not {type(report).__name__}.")
    return report


def _is_named(claim: Claim, name: str) -> bool:
    if claim.path is not None:
        return name in (claim.path, claim.quote)
    # A rule's claim is only a literal of the sentence that a test names.
    return any(True for text, part in ((claim.quote, name), (name, claim.quote)) for _ in whole_occurrences(text, part))
