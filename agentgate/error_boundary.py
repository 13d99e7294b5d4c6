"""Makes work on a run end in a defined state, whatever goes wrong in it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agentgate.core import footer
from agentgate.core.errors import IllegalMove, InputError, StepFailed, StoreError, UsageError
from agentgate.core.events import Failed
from agentgate.core.records import Failure
from agentgate.core.report import status_of
from agentgate.core.transitions import STEPS
from agentgate.models.connection import retrying_for
from agentgate.store.journal import Journal
from agentgate.text.words import one_line
from agentgate.tools.meter import Meter


@asynccontextmanager
async def error_boundary(journal: Journal, meter: Meter) -> AsyncIterator[None]:
    """Turns what goes wrong inside into the state `error`. Only cancellation and a failing store get out."""
    with meter.span("run") as span:
        try:
            async with asyncio.timeout(meter.limits.max_seconds) as clock:
                with retrying_for(meter.limits.max_seconds):
                    yield
        except (StoreError, IllegalMove):
            raise
        except Exception as error:
            _fail(journal, meter, *_explained(error, meter.limits.max_seconds if clock.expired() else None))
        except BaseException as error:
            _fail(journal, meter, "cancelled", "The run was cancelled. Resume it to go on.")
            # A tool or a model may await something that was cancelled. The caller, who was not, is owed a result.
            task = asyncio.current_task()
            if not isinstance(error, asyncio.CancelledError) or task is None or task.cancelling():
                raise
        meter.flush()
        await journal.flush()
        state = journal.state
        span.status, span.error = status_of(state), state.failure.code if state.failure else None
        span.counts = footer.counts(state.current) if state.drafts else {}


def _explained(error: Exception, seconds_spent: float | None) -> tuple[str, str]:
    if seconds_spent is not None:
        return "time_limit", f"The run did not finish in {seconds_spent:g} s. Resume, or raise max_seconds."
    if isinstance(error, StepFailed):
        return error.code, error.message
    if isinstance(error, UsageError):
        return "bad_input" if isinstance(error, InputError) else "usage", str(error)
    return "unexpected", f"The run could not go on: {error!r}."


def _fail(journal: Journal, meter: Meter, code: str, message: str) -> None:
    if journal.state.phase in STEPS:
        message = one_line(meter.mask(message), 1000).encode("utf-8", "replace").decode()
        journal.append(Failed(failure=Failure(code=code, message=message)))
