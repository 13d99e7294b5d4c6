"""The state machine, for an integration that follows runs or schedules their steps. All of it is pure."""

from agentgate.core.machine import apply, replay
from agentgate.core.state import DraftState, Phase, State
from agentgate.core.transitions import STEPS, TRANSITIONS, Signal, move

__all__ = ["STEPS", "TRANSITIONS", "DraftState", "Phase", "Signal", "State", "apply", "move", "replay"]
