"""The legal moves. Whatever is not in this table cannot happen."""

from collections.abc import Mapping
from enum import StrEnum

from agentgate.core.errors import IllegalMove
from agentgate.core.state import Phase


class Signal(StrEnum):
    """What an event means for the run."""

    DRAFTED = "drafted"
    CLEAR = "nothing blocks"
    REVISE = "blocked, rounds left"
    ESCALATE = "blocked at the cap, or stop-ship"
    CHECK_CLEAR = "one pass, nothing blocks"
    CHECK_BLOCKED = "one pass, blocked"
    RELEASED = "handed to a Finalizer"
    DECIDED = "a person decided"
    REJECTED = "a person rejected"
    DOUBTED = "unknown whether an emit tool ran"
    ANSWERED = "a person said whether it ran"
    EMITTED = "emitted"
    FAILED = "could not finish"
    RESUME_DRAFT = "resume drafting"
    RESUME_VERIFY = "resume verifying"
    RESUME_FINALIZE = "resume finalizing"


TRANSITIONS: Mapping[tuple[Phase, Signal], Phase] = {
    (Phase.DRAFT, Signal.DRAFTED): Phase.VERIFY,
    (Phase.DRAFT, Signal.FAILED): Phase.ERROR,
    (Phase.VERIFY, Signal.CLEAR): Phase.FINALIZE,
    (Phase.VERIFY, Signal.REVISE): Phase.DRAFT,
    (Phase.VERIFY, Signal.ESCALATE): Phase.NEEDS_HUMAN,
    (Phase.VERIFY, Signal.CHECK_CLEAR): Phase.PASSED,
    (Phase.VERIFY, Signal.CHECK_BLOCKED): Phase.BLOCKED,
    (Phase.VERIFY, Signal.FAILED): Phase.ERROR,
    (Phase.PASSED, Signal.RELEASED): Phase.FINALIZE,
    (Phase.NEEDS_HUMAN, Signal.DECIDED): Phase.VERIFY,
    (Phase.NEEDS_HUMAN, Signal.ANSWERED): Phase.FINALIZE,
    (Phase.NEEDS_HUMAN, Signal.REJECTED): Phase.REJECTED,
    (Phase.FINALIZE, Signal.EMITTED): Phase.EMITTED,
    (Phase.FINALIZE, Signal.DOUBTED): Phase.NEEDS_HUMAN,
    (Phase.FINALIZE, Signal.FAILED): Phase.ERROR,
    (Phase.ERROR, Signal.RESUME_DRAFT): Phase.DRAFT,
    (Phase.ERROR, Signal.RESUME_VERIFY): Phase.VERIFY,
    (Phase.ERROR, Signal.RESUME_FINALIZE): Phase.FINALIZE,
    (Phase.ERROR, Signal.REJECTED): Phase.REJECTED,
}
"""Every legal move."""

STEPS = (Phase.DRAFT, Phase.VERIFY, Phase.FINALIZE)
"""The phases that ask for work. In every other one the run rests."""


def move(phase: Phase, signal: Signal) -> Phase:
    """The next phase. Raises `IllegalMove` if the table has none."""
    try:
        return TRANSITIONS[phase, signal]
    except KeyError:
        raise IllegalMove(f"A run in {phase.value} cannot take the move {signal.name}.") from None
