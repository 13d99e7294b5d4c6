"""A run's log and the state that it adds up to. Nothing changes a run but `Journal.append`."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
from functools import reduce
from typing import Protocol, Self

from agentgate.core import machine
from agentgate.core.events import Event, Started
from agentgate.core.state import State


class EventLog(Protocol):
    """Where runs are kept. `Store` is one."""

    def append(self, run_id: str, position: int, *events: Event) -> None:
        """Durably add all of the events from `position` on, or none. Raises `RunConflict` if that is taken."""

    def events(self, run_id: str) -> Sequence[Event]: ...

    def hold(self, run_id: str) -> AbstractContextManager[None]:
        """Be the only one at work on a run, or raise `RunConflict`. It saves paid work; safety is in `append`."""
        return nullcontext()


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Journal:
    def __init__(self, state: State, length: int, log: EventLog | None) -> None:
        self.state = state
        self.length = length
        self._log = log

    @classmethod
    def begin(cls, start: Started, log: EventLog | None, *first: Event) -> Self:
        """`first` is stored together with the start, so that no crash leaves a run without the draft it was given."""
        state = machine.replay([start, *first])
        if log is not None:
            log.append(start.run_id, 0, start, *first)
        return cls(state, 1 + len(first), log)

    @classmethod
    def load(cls, run_id: str, log: EventLog) -> Self:
        events = log.events(run_id)
        return cls(machine.replay(events), len(events), log)

    def append(self, *events: Event) -> None:
        """An event takes effect only once the machine has accepted it and the store holds it."""
        after = reduce(machine.apply, events, self.state)
        if self._log is not None:
            self._log.append(after.start.run_id, self.length, *events)
        self.state, self.length = after, self.length + len(events)

    def catch_up(self) -> None:
        """Take in what other processes have added."""
        if self._log is not None:
            added = self._log.events(self.state.start.run_id)[self.length :]
            self.state, self.length = reduce(machine.apply, added, self.state), self.length + len(added)

    def hold(self) -> AbstractContextManager[None]:
        return nullcontext() if self._log is None else self._log.hold(self.state.start.run_id)

    def __deepcopy__(self, memo: object) -> Self:
        return self  # a copy would be a second chance to emit
