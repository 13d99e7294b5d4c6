"""The sync calls of the framework adapters."""

import asyncio
import warnings
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from agentgate.tools.threads import run_blocking

T = TypeVar("T")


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
