"""A run's log and the state that it adds up to. Nothing changes a run but `Journal.append`.

A store may keep a caller waiting, so all that a journal asks of it is done on a thread, in order. `append` moves
`state` on at once and queues the write. `stored` follows once the store holds the event, and is all that a caller is
shown. Whoever is about to act outside the process, or to begin paid work, first awaits `flush`. If a write fails, none
after it is tried, and `state` goes back to `stored`.
"""

import asyncio
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager, nullcontext, suppress
from datetime import UTC, datetime
from functools import partial, reduce
from typing import Protocol, Self

from agentgate.core import machine
from agentgate.core.events import Event, Started
from agentgate.core.state import State
from agentgate.store.backend import held_elsewhere

# How long a cancelled caller still waits for the store. What is left then goes on without it.
_GRACE_SECONDS = 1


class EventLog(Protocol):
    """Where runs are kept. `Store` is one. Its methods may block, and are called from various threads."""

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
        self.state = self.stored = state
        self._length = length
        self._log = log
        self._lock = threading.RLock()
        self._busy = threading.Lock()
        self._jobs: deque[tuple[Callable[[], object], Future[None]]] = deque()
        self._failure: BaseException | None = None

    @classmethod
    def begin(cls, start: Started, log: EventLog | None, *first: Event) -> Self:
        """`first` is stored together with the start, so that no crash leaves a run without the draft it was given."""
        journal = cls(machine.replay([start, *first]), 0, log)
        if log is not None:
            journal._queue(partial(journal._write, log, (start, *first), journal.state))
        return journal

    @classmethod
    def load(cls, run_id: str, log: EventLog) -> Self:
        events = log.events(run_id)
        return cls(machine.replay(events), len(events), log)

    def append(self, *events: Event) -> None:
        """Raises if the machine refuses the events, or an earlier write has failed."""
        with self._lock:
            self._raise_failure()
            self.state = reduce(machine.apply, events, self.state)
            if self._log is None:
                self.stored = self.state
            else:
                self._queue(partial(self._write, self._log, events, self.state))

    async def flush(self) -> None:
        """Returns once the store holds every event so far."""
        if self._jobs:
            await asyncio.wrap_future(self._queue(lambda: None))
        self._raise_failure()

    def flush_sync(self) -> None:
        if self._jobs:
            self._queue(lambda: None).result()
        self._raise_failure()

    async def catch_up(self) -> None:
        """Take in what other processes have added. Call it inside `writing`."""
        await self._wait_for(self._read, defers_cancel=True)

    def catch_up_sync(self) -> None:
        if self._log is not None:
            self._queue(self._read).result()

    @asynccontextmanager
    async def writing(self, *, hold: bool = True) -> AsyncIterator[None]:
        """Be the only one at work on the run; with `hold`, in any process. It ends with all stored, or raises."""
        held, run_id = ExitStack(), self.state.start.run_id

        def enter() -> None:
            self._raise_failure()
            if hold and self._log is not None:
                held.enter_context(self._log.hold(run_id))

        def leave() -> None:
            with held, self._lock:
                if (failure := self._failure) is not None:
                    self._failure, self.state = None, self.stored
                    raise failure

        if not self._busy.acquire(blocking=False):
            raise held_elsewhere(run_id)
        try:
            await self._wait_for(enter, defers_cancel=True)
            yield
        except GeneratorExit:  # its loop has gone, so nothing can be awaited
            held.close()
            raise
        except BaseException as error:
            with suppress(Exception):
                await self._wait_for(leave, _GRACE_SECONDS if isinstance(error, asyncio.CancelledError) else None)
            raise
        else:
            await self._wait_for(leave)
        finally:
            self._busy.release()

    async def _wait_for(
        self, job: Callable[[], object], seconds: float | None = None, *, defers_cancel: bool = False
    ) -> None:
        """`defers_cancel` puts a cancellation off until the next wait, so that the run can record it."""
        if self._log is None:
            return
        done, task = asyncio.wrap_future(self._queue(job)), asyncio.current_task()
        try:
            await asyncio.wait([done], timeout=seconds)
        except asyncio.CancelledError:
            await asyncio.wait([done], timeout=_GRACE_SECONDS)
            if not done.done() or done.exception() or not (defers_cancel and task):
                raise
            task.uncancel()
            task.cancel()
        finally:
            done.cancel()  # the job still runs, but nobody is left to hear of it
        if not done.cancelled():
            done.result()

    def _queue(self, job: Callable[[], object]) -> Future[None]:
        future: Future[None] = Future()
        future.set_running_or_notify_cancel()  # so it cannot be cancelled
        with self._lock:
            self._jobs.append((job, future))
            if len(self._jobs) == 1:
                threading.Thread(target=self._work, daemon=True, name="agentgate-store").start()
        return future

    def _work(self) -> None:
        has_more = True
        while has_more:
            job, future = self._jobs[0]
            try:
                job()
                settle = partial(future.set_result, None)
            except BaseException as error:
                settle = partial(future.set_exception, error)
            with self._lock:
                self._jobs.popleft()
                has_more = bool(self._jobs)
            settle()

    def _write(self, log: EventLog, events: Sequence[Event], after: State) -> None:
        if self._failure is None:
            try:
                log.append(after.start.run_id, self._length, *events)
                self.stored, self._length = after, self._length + len(events)
            except BaseException as error:
                self._failure = error

    def _read(self) -> None:
        added = self._log.events(self.state.start.run_id)[self._length :] if self._log is not None else ()
        with self._lock:
            if self.state is self.stored:  # or else a write is on its way, and will meet the conflict
                self.state = self.stored = reduce(machine.apply, added, self.stored)
                self._length += len(added)

    def _raise_failure(self) -> None:
        if self._failure is not None:
            raise self._failure

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), (self.stored, self._length, self._log)

    def __deepcopy__(self, memo: object) -> Self:
        return self  # a copy would be a second chance to emit
