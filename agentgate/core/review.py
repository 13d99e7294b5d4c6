"""Which human decisions apply to a run."""

from collections.abc import Iterable, Iterator, Sequence

from agentgate.core.decisions import Decision
from agentgate.core.errors import DecisionRefused, UsageError
from agentgate.core.state import DraftState, Phase, State

SIGN_OFF = "sign_off"
"""The name of the check that a person's sign-off satisfies."""


ONLY_A_CHECK = (
    "This run is a one-pass check, which takes no decisions and emits nothing. Edit the document and check it again, "
    "or start a run that can be reviewed: `agentgate run --draft FILE`, or `Gate.run(draft=...)`."
)

_MAX_CHOICES_LISTED = 20


def checked_decisions(decisions: Iterable[Decision], draft: object) -> list[Decision]:
    given = [decisions] if isinstance(decisions, Decision) else list(decisions)
    if not all(isinstance(each, Decision) for each in given) or (given and draft is not None):
        raise UsageError('Give either decisions, such as [Decision.delete("c1", by=name)], or a new draft.')
    return given


def bound(decisions: Sequence[Decision], seen: State) -> list[Decision]:
    """The decisions, each tied to the draft that the person saw."""
    return [each.but(draft_hash=each.draft_hash or seen.draft_hash or None) for each in decisions]


def check_decisions(state: State, draft_hash: str, decisions: Sequence[Decision]) -> None:
    """Raise `DecisionRefused` unless every decision applies to the run as it is now."""
    actions = [decision.action for decision in decisions]
    if state.phase is not Phase.NEEDS_HUMAN and not (state.phase is Phase.ERROR and actions == ["reject"]):
        raise DecisionRefused(f"This run is not waiting for a decision: it is in {state.phase.value}.{_last(state)}")
    now = state.draft_hash
    if any(seen != now for seen in (draft_hash, *(each.draft_hash or now for each in decisions))):
        raise DecisionRefused(f"That decision is about an older draft. Review the current one.{_last(state)}")
    targets = [decision.target for decision in decisions]
    if not decisions or len(set(targets)) < len(targets) or ("reject" in actions and len(actions) > 1):
        raise DecisionRefused("Give one decision for each claim or check, or a rejection alone.")
    if actions != ["reject"] and (problem := next(_problems(state, decisions), None)):
        raise DecisionRefused(problem)


def check_approvals(state: State, decisions: Sequence[Decision]) -> None:
    """Raise `DecisionRefused` if one that names no draft could approve a text which its author never saw.

    A claim's id means one statement in all drafts, but a sign-off or a kept check covers whatever text is there.
    This is no part of `check_decisions`, through which the logs of earlier releases must still replay.
    """
    if state.phase is not Phase.NEEDS_HUMAN:
        return
    others = [each for each in state.drafts if each.draft_hash != state.current.draft_hash]
    # Only after a person has acted can the draft differ from the one with which the run first waited.
    has_waited = state.with_person or state.decided
    failed_before = {check.name for each in others if has_waited for check in each.blocking_checks}
    for each in (each for each in decisions if each.draft_hash is None):
        if (each.action == "sign_off" and others) or (each.action == "keep" and each.target in failed_before):
            raise DecisionRefused(
                f"The draft has changed during this run, so a {each.action.replace('_', '-')} must name the text that "
                "it approves. Read the report, then give its `draft.id` as --draft-hash or `draft_hash`."
            )


def lifts_a_stop(current: DraftState, decisions: Sequence[Decision]) -> bool:
    """Whether they keep a stop-ship check, and neither edit the draft nor sign it off."""
    stops = {check.name for check in current.checks if check.stops}
    return all(each.action == "keep" for each in decisions) and any(each.target in stops for each in decisions)


def may_sign(name: str, signers: Sequence[str]) -> bool:
    return not signers or name.casefold().split() in [each.casefold().split() for each in signers]


def is_repeat(state: State, decisions: Sequence[Decision]) -> bool:
    """Whether the run has already taken exactly these decisions."""
    taken = {
        each.but(draft_hash=seen)
        for event in state.decided
        for each in event.decisions
        for seen in (None, event.draft_hash)
    }
    return bool(decisions) and taken.issuperset(decisions)


def _last(state: State) -> str:
    return f" {state.decided[-1].decisions[0].by} decided last." if state.decided else ""


def _listed(names: Iterable[str]) -> str:
    every = list(names)
    return (", ".join(every[:_MAX_CHOICES_LISTED]) or "none") + ", …" * (len(every) > _MAX_CHOICES_LISTED)


def _problems(state: State, decisions: Sequence[Decision]) -> Iterator[str]:
    current, in_doubt = state.current, state.unknown_deliveries
    claims = dict.fromkeys(claim.id for claim in current.blocking_claims)
    keepable = claims | dict.fromkeys(check.name for check in current.blocking_checks if check.keepable)
    for decision in decisions:
        is_an_answer = decision.action in ("delivered", "deliver_again")
        choices = keepable if decision.action == "keep" else claims
        if in_doubt or is_an_answer:
            if not is_an_answer or decision.target not in in_doubt:
                yield f"The emit tools whose outcome is in doubt are: {_listed(in_doubt)}."
        elif current.redactions:
            yield "This draft held confidential content and was masked. Resume with a new draft, or reject the run."
        elif decision.action == "sign_off":
            signers = current.results[SIGN_OFF].signers if SIGN_OFF in current.results else ()
            if not may_sign(decision.by, signers):
                yield f"{decision.by} may not sign off on this draft. Ask one of: {_listed(signers)}."
            kept = {each.target for each in decisions if each.action == "keep"}
            standing = [*claims, *(check.name for check in current.blocking_checks if check.name != SIGN_OFF)]
            if left := [target for target in standing if target not in kept]:
                yield f"A sign-off clears no FAIL, and an edit voids it. First settle: {_listed(left)}."
        elif decision.target not in choices:
            refusal = f"{decision.target} is nothing to {decision.action} now."
            yield f"{refusal} Choose from: {_listed(choices)}.{_last(state)}"
