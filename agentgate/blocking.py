"""The sync twins of async methods."""

import asyncio
import warnings
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

from agentgate.tools.threads import run_blocking

P = ParamSpec("P")
T = TypeVar("T")


def sync_twin(
    method: Callable[P, Coroutine[Any, Any, T]], finish: Callable[[Any], Any] = run_blocking
) -> Callable[P, T]:
    """A method with the same parameters that waits for `method`, or for a subclass's own."""

    @wraps(method)
    def twin(self: object, /, *arguments: Any, **keywords: Any) -> Any:
        return finish(getattr(self, method.__name__)(*arguments, **keywords))

    twin.__name__, twin.__qualname__ = f"{method.__name__}_sync", f"{method.__qualname__}_sync"
    return cast(Callable[P, T], twin)


def run_on_lasting_loop(coroutine: Coroutine[Any, Any, T]) -> T:
    """Like `run_blocking`, but on the thread's own event loop, which stays open, as in the frameworks' sync calls.

    Their clients keep connections from one call to the next, and a connection dies with the loop that opened it.
    """
    loop = _loop_of_this_thread()
    if loop.is_running():
        return run_blocking(coroutine)
    task = loop.create_task(coroutine)
    try:
        return loop.run_until_complete(task)
    finally:
        if task.cancel():  # after Ctrl-C, let the run record that it was cancelled
            with suppress(asyncio.CancelledError):
                loop.run_until_complete(task)


def _loop_of_this_thread() -> asyncio.AbstractEventLoop:
    with suppress(RuntimeError), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        if not (loop := asyncio.get_event_loop()).is_closed():
            return loop
    asyncio.set_event_loop(loop := asyncio.new_event_loop())
    return loop
