"""Which human decisions apply to a run, and what they do to its text."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from agentgate.core.decisions import Decision
from agentgate.core.errors import DecisionRefused
from agentgate.core.outline import Outline
from agentgate.core.records import Claim
from agentgate.core.state import Inspection, Phase, State

SIGN_OFF = "sign_off"
"""The name of the check that a person's sign-off satisfies."""

Edit = tuple[int, int, str]

_ONLY_MARKERS = re.compile(r"(?:[\s>#*+-]|\d{1,9}[.)]|\[[ xX]\])*")


def check_decisions(state: State, draft_hash: str, decisions: Sequence[Decision]) -> None:
    """Raise `DecisionRefused` unless every decision applies to the run as it is now."""
    actions = [decision.action for decision in decisions]
    if state.phase is not Phase.NEEDS_HUMAN and not (state.phase is Phase.ERROR and actions == ["reject"]):
        raise DecisionRefused(f"This run is not waiting for a decision: it is in {state.phase.value}.{_last(state)}")
    now = state.current.draft_hash if state.inspections else ""
    if any(seen != now for seen in (draft_hash, *(each.draft_hash or now for each in decisions))):
        raise DecisionRefused(f"That decision is about an older draft. Review the current one.{_last(state)}")
    targets = [decision.target for decision in decisions]
    if not decisions or len(set(targets)) < len(targets) or ("reject" in actions and len(actions) > 1):
        raise DecisionRefused("Give one decision for each claim or check, or a rejection alone.")
    for decision in decisions:
        if problem := _problem(state, decision, decisions):
            raise DecisionRefused(problem)


def is_repeat(state: State, decisions: Sequence[Decision]) -> bool:
    """Whether the run has already taken exactly these decisions."""
    taken = [(event.draft_hash, each.but(draft_hash=None)) for event in state.decided for each in event.decisions]
    return bool(decisions) and all(
        any(old == new.but(draft_hash=None) and new.draft_hash in (None, seen) for seen, old in taken)
        for new in decisions
    )


def _last(state: State) -> str:
    return f" {state.decided[-1].decisions[0].by} decided last." if state.decided else ""


def _problem(state: State, decision: Decision, together: Sequence[Decision]) -> str | None:
    if decision.action == "reject":
        return None
    if state.unknown_deliveries or decision.action in ("delivered", "deliver_again"):
        if decision.action in ("delivered", "deliver_again") and decision.target in state.unknown_deliveries:
            return None
        return f"The emit tools whose outcome is in doubt are: {', '.join(state.unknown_deliveries) or 'none'}."
    current = state.current
    if current.redactions:
        return "This draft held confidential content and was masked. Resume with a new draft, or reject the run."
    claims = [claim.id for claim in current.blocking_claims]
    checks = [check.name for check in current.blocking_checks if check.keepable]
    if decision.action == "sign_off":
        kept = {each.target for each in together if each.action == "keep"}
        standing = [*claims, *(check.name for check in current.blocking_checks if check.name != SIGN_OFF)]
        left = [target for target in standing if target not in kept]
        return f"A sign-off clears no FAIL, and an edit voids it. First settle: {', '.join(left)}." if left else None
    choices = claims + checks if decision.action == "keep" else claims
    if decision.target in choices:
        return None
    listed = ", ".join(choices) or "none"
    return f"{decision.target} is nothing to {decision.action} now. Choose from: {listed}.{_last(state)}"


def edited(current: Inspection, outline: Outline, decisions: Sequence[Decision]) -> str:
    """The draft's text after the deletions and replacements."""
    claims = {claim.id: claim for claim in current.claims}
    cuts = sorted({_deletion(outline, claims[str(each.target)]) for each in decisions if each.action == "delete"})
    swaps = [
        (claims[str(each.target)].start, claims[str(each.target)].end, each.text or "")
        for each in decisions
        if each.action == "replace"
    ]
    edits = sorted([*_joined(outline.text, cuts), *swaps])
    if any(first[1] > second[0] for first, second in pairwise(edits)):
        raise DecisionRefused("Two of these decisions change the same text. Send one, then review again.")
    return with_edits(outline.text, edits)


def with_edits(text: str, edits: Iterable[Edit]) -> str:
    """Apply edits from left to right, passing over one that overlaps the one before."""
    pieces, done = [], 0
    for start, end, replacement in sorted(edits):
        if start >= done:
            pieces += [text[done:start], replacement]
            done = end
    return "".join([*pieces, text[done:]])


def _deletion(outline: Outline, claim: Claim) -> tuple[int, int]:
    sentence = outline.sentence_at(claim.start)
    return min(sentence.start, claim.start), max(sentence.end, claim.end)


def _joined(text: str, cuts: Sequence[tuple[int, int]]) -> list[Edit]:
    """Merge neighbouring cuts, and take with each the space, or the emptied line, that it would leave behind."""
    merged: list[tuple[int, int]] = []
    for start, end in cuts:
        if merged and not text[merged[-1][1] : start].strip(" \t"):
            start = merged.pop()[0]
        merged.append((start, end))
    edits: list[Edit] = []
    for start, end in merged:
        line_start, line_end = text.rfind("\n", 0, start) + 1, text.find("\n", end) + 1 or len(text)
        if text[end:line_end].strip():
            end = line_end - len(text[end:line_end].lstrip(" \t"))
        elif _ONLY_MARKERS.fullmatch(text, line_start, start):
            start, end = line_start, line_end
        else:
            start = line_start + len(text[line_start:start].rstrip(" \t"))
        edits.append((start, end, ""))
    return edits
