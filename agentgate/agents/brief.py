"""What a Drafter is told."""

import json
from dataclasses import dataclass
from typing import Any

from agentgate.core.records import CheckResult, Claim
from agentgate.core.state import State
from agentgate.loop import as_data

_ADVICE = {
    "FAIL": "Put the source's value in its place, or delete the statement.",
    "SUSPECTED": "It looks wrong, for the reason given. State it as the source does, or delete it.",
    "UNSUPPORTED": "No evidence was found for it. State it as the source does, or delete it.",
    "UNVERIFIABLE": "This is new or changed since a FAIL, and cannot be verified. Restore it or delete it.",
}


@dataclass(frozen=True, kw_only=True)
class Brief:
    """The task and, from round 2, the previous draft with what blocked it."""

    task: str
    context: Any = None
    round: int = 1
    previous: str | None = None
    blocking: tuple[Claim, ...] = ()
    failed_checks: tuple[CheckResult, ...] = ()

    @property
    def feedback(self) -> str:
        """What blocked the previous draft, for a model that still has that draft in its own messages."""
        if self.previous is None:
            return ""
        problems = [*map(_about_claim, self.blocking), *map(_about_check, self.failed_checks)]
        return (
            "The draft is blocked by the problems below. Give the whole document again with each one put right, "
            "and leave every other sentence exactly as it is.\n\n"
            + as_data("problems", "\n".join(json.dumps(each, ensure_ascii=False) for each in problems))
        )

    @property
    def prompt(self) -> str:
        """All of the brief, as text for a model."""
        parts = [self.task]
        if self.context is not None:
            parts.append(as_data("context", str(self.context)))
        if self.previous is not None:
            parts += ["Your previous draft:", as_data("draft", self.previous), self.feedback]
        return "\n\n".join(filter(None, parts))


def brief_for(state: State, task: str, context: object) -> Brief:
    if not state.drafts:
        return Brief(task=task, context=context)
    current = state.current
    return Brief(
        task=task,
        context=context,
        round=state.round,
        previous=current.draft.text,
        blocking=current.blocking_claims,
        failed_checks=current.blocking_checks,
    )


def _about_claim(claim: Claim) -> dict[str, object]:
    about = {
        "line": claim.line,
        "quote": claim.quote,
        "verdict": claim.verdict,
        "why": claim.why,
        "actual": claim.actual,
        "evidence": [f"{each.locator}: {each.quote}" for each in claim.evidence],
        "do": _ADVICE[claim.verdict],
    }
    return {key: value for key, value in about.items() if value}


def _about_check(check: CheckResult) -> dict[str, object]:
    return {"check": check.name, "found": [problem.model_dump(exclude_none=True) for problem in check.details]}
