"""What high stakes add besides critique: a limit on what ships unverified, and a person's sign-off."""

from collections.abc import Iterable
from dataclasses import dataclass

from agentgate.checks.contract import HUMAN, TOOLS, BuiltIn, Check, Remark, texts
from agentgate.checks.subject import Subject
from agentgate.core.records import Problem
from agentgate.core.review import SIGN_OFF, may_sign

MAX_UNVERIFIABLE = "max_unverifiable"


@dataclass(frozen=True)
class SignOff(BuiltIn):
    """Runs last, and only a person's sign-off satisfies it."""

    signers: tuple[str, ...] = ()


def sign_off(signers: str | Iterable[str] | None = None, *, owner: str | None = None) -> Check:
    """A person approves this exact draft, with `Decision.sign_off`, once nothing else blocks it.

    With `signers`, that is any one of them and nobody else. `owner` is who is asked for it.
    """
    names = () if signers is None else texts(signers, "the signers")

    def run(draft: Subject) -> Remark | str:
        current = draft._setting.drafts[-1]
        if current.signed_off_by and may_sign(current.signed_off_by, names):
            return Remark(f"{current.signed_off_by} signed off on draft {current.draft_hash[:12]}.")
        return f"Draft {current.draft_hash[:12]} needs a sign-off."

    return SignOff(run, SIGN_OFF, HUMAN, "stop_ship", owner, names)


def few_unverifiable(limit: int) -> Check:
    def run(draft: Subject) -> list[Problem]:
        claims = [claim for claim in draft.claims if claim.verdict == "UNVERIFIABLE" and not claim.failed]
        message = (
            f"This is UNVERIFIABLE, and at most {limit} such claims may ship. State it as a source does, or delete it."
        )
        return [draft.problem(message, claim.quote, at=claim.start) for claim in claims if len(claims) > limit]

    return BuiltIn(run, MAX_UNVERIFIABLE, TOOLS)
