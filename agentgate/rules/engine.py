"""Runs the rules over a draft and turns their rulings into claims."""

import inspect
from collections.abc import Awaitable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from agentgate.core.errors import AgentgateError, StepFailed
from agentgate.core.records import WHOLE_SOURCE, Claim, Outcome, suspicion_of
from agentgate.rules.builtin import RULES
from agentgate.rules.links import fetch_linked_pages
from agentgate.rules.rule import Case, Rule, Ruling
from agentgate.text.secrets import has_mask
from agentgate.text.words import one_line
from agentgate.tools.threads import in_thread

_PRECEDENCE = ("FAIL", "SUSPECTED", "PASS", "UNVERIFIABLE", "UNCHECKED")
_Answer = list[Ruling] | Awaitable[Iterable[Ruling]]


async def apply_rules(
    own_rules: Sequence[Rule], case: Case, draft: str | None = None, *, built_in: bool = True
) -> list[Claim]:
    """One claim for each span that a built-in rule, or the user's own, spoke of. Where rules disagree, FAIL wins.

    Quotes are taken from `draft`, where the case's text has parts of it blanked.
    """
    if not case.outline.sentences:
        return []
    draft = draft or case.text

    def built_in_rulings() -> list[Ruling]:
        found = ((ruling, certainty) for rule, certainty in RULES.items() for ruling in rule(case))
        rulings = [certainty.applied_to(ruling, case.outline, draft) for ruling, certainty in found]
        case.library.drop_derived("agentgate.rules", "agentgate.codeindex")  # the run may now wait long for a model
        return rulings

    def own_answers() -> list[_Answer]:
        answers = (rule(case) for rule in own_rules)
        return [each if inspect.isawaitable(each) else list(each) for each in answers]

    try:
        await fetch_linked_pages(case)
        rulings = await case.library.beside_the_loop(built_in_rulings, draft) if built_in else []
        # One thread for all of a user's sync rules: they share what they derive, and may wait for anything.
        for each in await in_thread(own_answers) if own_rules else ():
            rulings += each if isinstance(each, list) else await each
        rulings = [_unless_masked(case, ruling) for ruling in rulings]
    except AgentgateError:
        raise
    except Exception as error:
        raise StepFailed("rule_raised", f"A rule raised {error!r}. Fix the rule, then resume.") from error
    return await case.library.beside_the_loop(partial(_claims, rulings, case, draft), draft) if rulings else []


def _claims(rulings: Sequence[Ruling], case: Case, draft: str) -> list[Claim]:
    by_span: dict[tuple[int, int], Ruling] = {}
    for ruling in sorted(rulings, key=lambda ruling: (_PRECEDENCE.index(_verdict(ruling)), not ruling.evidence)):
        by_span.setdefault((ruling.start, ruling.end), ruling)
    return [_claim(ruling, case, draft) for _, ruling in sorted(by_span.items())]


def _unless_masked(case: Case, ruling: Ruling) -> Ruling:
    """That a value differs from a mask, or is not found, says nothing of the secret behind the mask."""
    is_secret = case.library.has_masked(case.text[ruling.start : ruling.end])
    if ruling.verdict != "FAIL" or not (is_secret or has_mask(ruling.actual) or has_mask(ruling.why)):
        return ruling
    why = "The source's value is masked as a secret, so it cannot be compared."
    return replace(ruling, verdict="OPEN", reason="value_masked", actual=None, why=why)


def _verdict(ruling: Ruling) -> Outcome:
    if ruling.verdict == "OPEN" or (ruling.verdict == "PASS" and not ruling.certain):
        return "UNCHECKED"
    return "SUSPECTED" if ruling.verdict == "FAIL" and not ruling.certain else ruling.verdict


def _claim(ruling: Ruling, case: Case, draft: str) -> Claim:
    if not 0 <= ruling.start < ruling.end <= len(case.text):
        raise StepFailed("rule_raised", f"A rule ({ruling.reason}) spoke of a span outside the draft. Fix the rule.")
    if ruling.verdict == "PASS" and not ruling.evidence:
        raise StepFailed("rule_raised", f"A rule ({ruling.reason}) gave PASS without evidence. Fix the rule.")
    quote, verdict = draft[ruling.start : ruling.end], _verdict(ruling)
    claim = Claim(
        text=one_line(quote),
        quote=quote,
        start=ruling.start,
        category=ruling.category,
        verdict=verdict,
        judged_by=None if verdict == "UNCHECKED" else "rule",
        reason=ruling.reason,
        evidence=ruling.evidence,
        actual=ruling.actual,
        tried=ruling.tried,
        why=ruling.why,
        next_step=ruling.next_step,
        basis={WHOLE_SOURCE: case.library.digest(WHOLE_SOURCE)} if ruling.verdict == "FAIL" else {},
    )
    if ruling.verdict == "PASS" and not ruling.certain:
        why = f"{ruling.evidence[0].locator} seems to agree, but it takes a reader to be sure."
        return claim.but(why=ruling.why or why)
    return claim.but(suspicion=suspicion_of(claim)) if verdict == "SUSPECTED" else claim
