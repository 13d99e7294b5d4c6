"""Calls blocking code from async code, and async code from blocking code."""

import asyncio
import contextlib
import contextvars
import inspect
import os
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

_POLL_SECONDS = 0.1


def _job(function: Callable[[], T]) -> "tuple[Future[T], Callable[[], None]]":
    future: Future[T] = Future()
    context = contextvars.copy_context()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(context.run(function))
            except StopIteration as error:  # asyncio cannot raise it into a waiting task, which would then hang
                future.set_exception(RuntimeError(f"the function raised {error!r}"))
            except BaseException as error:
                future.set_exception(error)

    return future, work


def _spawn(work: Callable[[], None]) -> None:
    # A daemon, unlike an executor's thread, cannot keep the program alive when a tool hangs past its limit.
    threading.Thread(target=work, daemon=True, name="agentgate").start()


def _start(function: Callable[[], T]) -> "Future[T]":
    future, work = _job(function)
    _spawn(work)
    return future


async def in_thread(function: Callable[[], T]) -> T:
    return await asyncio.wrap_future(_start(function))


class Worker:
    """Runs jobs one after another in a thread, which ends when none is left. It is for work that never waits.

    With a thread each, a hundred such jobs would end no sooner, and the loop would queue with them for the GIL.
    """

    def __init__(self) -> None:
        self._jobs: deque[Callable[[], None]] = deque()
        self._new_jobs: deque[Callable[[], None]] = deque()
        self._lock = threading.Lock()
        self._running_in: int | None = None  # a process id, since a fork takes no thread along

    async def run(self, function: Callable[[], T], *, is_new: bool = False) -> T:
        """A job that starts something new comes last, so that few things are half done and holding memory."""
        future, work = _job(function)
        with self._lock:
            (self._new_jobs if is_new else self._jobs).append(work)
            if self._running_in != os.getpid():
                _spawn(self._drain)
                self._running_in = os.getpid()
        return await asyncio.wrap_future(future)

    def _drain(self) -> None:
        while True:
            with self._lock:
                if not (jobs := self._jobs or self._new_jobs):
                    self._running_in = None
                    return
                work = jobs.popleft()
            work()


async def call_either(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Call a sync or async function without blocking the loop."""
    if inspect.iscoroutinefunction(function):
        return await function(*arguments, **keywords)
    result = await in_thread(lambda: function(*arguments, **keywords))
    return await result if inspect.isawaitable(result) else result


async def all_of(jobs: Iterable[Awaitable[T]]) -> list[T]:
    """Like `gather`, but all jobs finish before the first failure is raised, so that paid work is kept."""
    results: list[T] = []
    for outcome in await asyncio.gather(*jobs, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
        results.append(outcome)
    return results


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    """Finish a coroutine from sync code, even under a running loop, as in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _run_in_new_loop(coroutine)
    return asyncio.run(_with_polling(coroutine))()


async def _with_polling(coroutine: Coroutine[Any, Any, T]) -> Callable[[], T]:
    """A Ctrl-C that comes just as the loop falls asleep, or to another thread, is seen only when it next wakes."""
    loop = asyncio.get_running_loop()

    def wake() -> None:
        loop.call_later(_POLL_SECONDS, wake)

    wake()
    result = await coroutine
    return lambda: result  # `asyncio.run` takes the repr of its task's result, which for a report is slow


def _run_in_new_loop(coroutine: Coroutine[Any, Any, T]) -> T:
    loop = asyncio.new_event_loop()
    task = loop.create_task(coroutine)

    def drive() -> T:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.get_loop().run_until_complete(task)

    # A bare lock: a Ctrl-C inside `futures.wait` can leave a lock of its own held, and the outcome is then never set.
    outcome, is_running = _start(drive), threading.Lock()
    is_running.acquire()
    outcome.add_done_callback(lambda _: is_running.release())
    try:
        # Under `asyncio.run` the first Ctrl-C raises nothing: it cancels the task that is blocked here.
        caller = asyncio.current_task()
        requests = caller.cancelling() if caller else 0
        while not is_running.acquire(timeout=_POLL_SECONDS):
            if caller and caller.cancelling() > requests:
                raise asyncio.CancelledError
        return outcome.result()
    except (KeyboardInterrupt, asyncio.CancelledError):
        with contextlib.suppress(RuntimeError, asyncio.CancelledError):
            loop.call_soon_threadsafe(task.cancel)
            outcome.result()
        raise
