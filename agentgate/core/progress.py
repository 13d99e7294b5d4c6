"""What a subscriber is told while a run goes on: ids and counts, never draft text."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from agentgate.core.records import Role, Usage

Activity = Literal["run", "round", "agent", "model", "tool"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Progress:
    """The start or the end of one activity. `span` pairs the two, and `parent` nests them."""

    activity: Activity
    stage: Literal["started", "finished"]
    run_id: str
    round: int
    span: int
    parent: int | None = None
    role: Role | None = None
    name: str | None = None
    """A tool's name or a model's."""
    counts: Mapping[str, int] = field(default_factory=dict)
    """When the Verifier, a round or the run finishes: claims by verdict, and `blocking`."""
    usage: Usage | None = None
    status: str | None = None
    """When the run finishes."""
    error: str | None = None
    """A code, never a message."""
