"""The one place where a model call is tried again. The SDKs' own retries are switched off."""

import time
from asyncio import sleep
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import TypeVar

from agentgate.core.errors import StepFailed

T = TypeVar("T")


class Transient(StepFailed):
    """A failure that may pass. `wait` is the seconds that the server asked for, or 0."""

    def __init__(self, code: str, message: str, wait: float = 0) -> None:
        super().__init__(code, message)
        self.wait = wait


def asked_wait(headers: Mapping[str, str]) -> float:
    from email.utils import parsedate_to_datetime

    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError, OverflowError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return 0


async def with_retries(call: Callable[[], Awaitable[T]], max_attempts: int, max_wait: float) -> T:
    import tenacity

    backoff = tenacity.wait_exponential(multiplier=0.5, max=max_wait) + tenacity.wait_random(0, 0.25)

    def wait(state: tenacity.RetryCallState) -> float:
        failure = state.outcome.exception() if state.outcome else None
        asked = failure.wait if isinstance(failure, Transient) else 0
        return min(asked if asked > 0 else backoff(state), max_wait)

    attempts = tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception_type(Transient),
        stop=tenacity.stop_after_attempt(max_attempts),
        wait=wait,
        sleep=sleep,
        reraise=True,
    )
    try:
        return await attempts(call)
    except Transient as failure:
        tried = f" Gave up after {max_attempts} attempts." if max_attempts > 1 else ""
        raise StepFailed(failure.code, failure.message + tried) from None
