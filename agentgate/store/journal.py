"""A run's log and the state that it adds up to. Nothing changes a run but `Journal.append`."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Protocol, Self

from agentgate.core import machine
from agentgate.core.events import Event, Started
from agentgate.core.state import State


class EventLog(Protocol):
    def append(self, run_id: str, position: int, event: Event) -> None:
        """Durably add the event at `position`. Raises `RunConflict` if that position is taken."""

    def events(self, run_id: str) -> Sequence[Event]: ...


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Journal:
    def __init__(self, state: State, length: int, log: EventLog | None) -> None:
        self.state = state
        self._length = length
        self._log = log

    @classmethod
    def begin(cls, start: Started, log: EventLog | None) -> Self:
        if log is not None:
            log.append(start.run_id, 0, start)
        return cls(machine.begin(start), 1, log)

    @classmethod
    def load(cls, run_id: str, log: EventLog) -> Self:
        events = log.events(run_id)
        return cls(machine.replay(events), len(events), log)

    def append(self, event: Event) -> None:
        """An event takes effect only once the machine has accepted it and the store holds it."""
        after = machine.apply(self.state, event)
        if self._log is not None:
            self._log.append(after.start.run_id, self._length, event)
        self.state, self._length = after, self._length + 1

    def __deepcopy__(self, memo: object) -> Self:
        return self  # a copy would be a second chance to emit
