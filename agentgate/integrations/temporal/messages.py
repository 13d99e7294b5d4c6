"""What passes through Temporal. Drafts, verdicts and evidence stay in the store, and go by the run's id."""

from dataclasses import dataclass, field

from agentgate import Decision
from agentgate.machine import Signal

WORKFLOW = "agentgate.run"
REFUSED = "DecisionRefused"
"""The type of the failure with which an update turns a decision down."""


def workflow_id(run_id: str) -> str:
    return f"agentgate-{run_id}"


@dataclass(frozen=True)
class WorkflowInput:
    """The workflow's argument."""

    run_id: str
    heartbeat_seconds: float


@dataclass(frozen=True)
class DecisionInput:
    """A person's decisions, each with the fields of `Decision`."""

    decisions: list[dict[str, str | None]]
    position: int = 0
    """How much of the run's log the sender had read."""

    def parsed(self) -> list[Decision]:
        return [Decision.model_validate(each) for each in self.decisions]


@dataclass(frozen=True)
class ActivityInput:
    """An activity's argument."""

    run_id: str
    position: int
    """How much of the run's log the workflow has followed."""
    ruling: DecisionInput | None = None
    """A person's decisions. Workflow histories hold this name."""


@dataclass(frozen=True)
class ActivityResult:
    """An activity's result: the moves that the run has made since the input's position, whoever made them."""

    position: int
    draft_hash: str
    moves: list[Signal] = field(default_factory=list)
