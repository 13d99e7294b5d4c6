"""What a Drafter is told."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from agentgate.core.records import CheckResult, Claim, Turn
from agentgate.core.state import State
from agentgate.loop import as_data, as_transcript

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
    history: tuple[Turn, ...] | None = None
    """In `Gate.answer`: the chat before the question, which is the `task`. None in other runs."""
    round: int = 1
    previous: str | None = None
    blocking: tuple[Claim, ...] = ()
    failed_checks: tuple[CheckResult, ...] = ()

    @property
    def feedback(self) -> str:
        """What blocked the previous draft, for a model that still has that draft in its own messages."""
        if self.previous is None:
            return ""
        problems = [*map(_about_claim, _each_once(self.blocking)), *map(_about_check, self.failed_checks)]
        is_typed = any(claim.path is not None for claim in self.blocking)
        whole, part = ("value", "field") if is_typed else ("document" if self.history is None else "answer", "sentence")
        return (
            f"The draft is blocked by the problems below. Give the whole {whole} again with each one put right, "
            f"and leave every other {part} exactly as it is.\n\n"
            + as_data("problems", "\n".join(json.dumps(each, ensure_ascii=False) for each in problems))
        )

    @property
    def prompt(self) -> str:
        """All of the brief, as text for a model."""
        parts = [as_data("chat", as_transcript(self.history)) if self.history else "", self.task]
        if self.context is not None:
            parts.append(as_data("context", str(self.context)))
        if self.previous is not None:
            parts += ["Your previous draft:", as_data("draft", self.previous), self.feedback]
        return "\n\n".join(filter(None, parts))


def brief_for(state: State, task: str, context: object) -> Brief:
    history = None if state.start.chat is None else state.start.chat[:-1]
    if not state.drafts:
        return Brief(task=task, context=context, history=history)
    current = state.current
    return Brief(
        task=task,
        context=context,
        history=history,
        round=state.round,
        previous=current.draft.text,
        blocking=current.blocking_claims,
        failed_checks=current.blocking_checks,
    )


def _each_once(claims: Sequence[Claim]) -> Iterator[Claim]:
    """A sentence and a piece of it may block for one cause. The piece needs another verdict or value."""
    outer: list[Claim] = []
    for claim in sorted(claims, key=lambda claim: (claim.start, -claim.end)):
        outer = [each for each in outer if each.end >= claim.end]
        if not any(each.verdict == claim.verdict and claim.actual in (None, each.actual) for each in outer):
            outer.append(claim)
            yield claim


def _about_claim(claim: Claim) -> dict[str, object]:
    about = {
        **({"line": claim.line} if claim.path is None else {"field": claim.path}),
        "quote": claim.quote,
        "verdict": claim.verdict,
        "why": claim.why,
        "actual": claim.actual,
        "evidence": [f"{each.locator}: {each.quote}" for each in claim.evidence],
        "do": _advice(claim),
    }
    return {key: value for key, value in about.items() if value}


def _advice(claim: Claim) -> str:
    if claim.path is not None:
        return "Give this field the sources' value. If they have none and it may be null, make it null."
    if claim.verdict == "UNVERIFIABLE" and not claim.must_pass:
        return "The sources do not say this. Delete it, or say that you could not find it."
    return _ADVICE[claim.verdict]


def _about_check(check: CheckResult) -> dict[str, object]:
    return {"check": check.name, "found": [problem.model_dump(exclude_none=True) for problem in check.details]}
