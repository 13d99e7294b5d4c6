"""The steps of a run as activities. Each reads the run from the store, so a second attempt repeats nothing finished."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from itertools import accumulate, pairwise

from temporalio import activity
from temporalio.exceptions import ApplicationError

from agentgate.core import machine
from agentgate.core.errors import AgentgateError, StoreError
from agentgate.core.events import Decided, Drafted, Event, Resumed, Spent
from agentgate.core.records import Usage
from agentgate.core.state import Phase
from agentgate.core.transitions import STEPS, TRANSITIONS
from agentgate.gate import Gate
from agentgate.integrations.temporal.messages import ActivityInput, ActivityResult
from agentgate.store.journal import EventLog

Activity = Callable[[ActivityInput], Awaitable[ActivityResult]]

_SIGNALS = {(before, after): signal for (before, signal), after in TRANSITIONS.items()}
_BEATS_PER_TIMEOUT = 4


def activities_of(gate: Gate, store: EventLog) -> list[Activity]:
    def step(phase: Phase) -> Callable[[ActivityInput], Awaitable[None]]:
        async def perform(errand: ActivityInput) -> None:
            run = gate._reopen(errand.run_id)
            # A worker that was shut down leaves `cancelled`. Any other error waits for someone to resume the run.
            failure = run._journal.state.failure
            if failure is None or (failure.code == "cancelled" and activity.info().attempt > 1):
                run._own.spent = _spent_since_asked(store.events(errand.run_id))
                await run._resume(steps=[phase])

        return perform

    async def decide(errand: ActivityInput) -> None:
        decisions = errand.ruling.parsed() if errand.ruling else []
        await gate._reopen(errand.run_id, decisions)._resume(decisions, steps=[])

    async def resume(errand: ActivityInput) -> None:
        await gate._reopen(errand.run_id)._resume(steps=[])

    async def look(errand: ActivityInput) -> None:
        """Only the news is wanted."""

    work = {**{phase.value: step(phase) for phase in STEPS}, "decide": decide, "resume": resume, "look": look}
    return [_as_activity(name, perform, store) for name, perform in work.items()]


def _spent_since_asked(events: Sequence[Event]) -> Usage:
    """Since the run was started or resumed. As in `Gate.run`, all the steps from there share one budget."""
    spent = Usage()
    for event in events:
        if isinstance(event, Spent):
            spent += event.usage
        elif isinstance(event, Resumed | Decided) or (isinstance(event, Drafted) and event.by_person):
            spent = Usage()
    return spent


def _as_activity(name: str, perform: Callable[[ActivityInput], Awaitable[None]], store: EventLog) -> Activity:
    @activity.defn(name=f"agentgate.{name}")
    async def run(errand: ActivityInput) -> ActivityResult:
        heart = asyncio.create_task(_beat())
        try:
            await perform(errand)
            return _news(store, errand)
        except AgentgateError as error:
            is_lasting = not isinstance(error, StoreError)
            raise ApplicationError(str(error), type=type(error).__name__, non_retryable=is_lasting) from None
        finally:
            heart.cancel()

    return run


async def _beat() -> None:
    timeout = activity.info().heartbeat_timeout
    while timeout:
        activity.heartbeat()
        await asyncio.sleep(timeout.total_seconds() / _BEATS_PER_TIMEOUT)


def _news(store: EventLog, errand: ActivityInput) -> ActivityResult:
    events = store.events(errand.run_id)
    if len(events) < errand.position:
        raise StoreError(f"This worker's store has less of run {errand.run_id} than its workflow saw. Share one store.")
    followed = max(errand.position, 1)
    states = list(accumulate(events[followed:], machine.apply, initial=machine.replay(events[:followed])))
    moves = [_SIGNALS[old.phase, new.phase] for old, new in pairwise(states) if old.phase is not new.phase]
    return ActivityResult(len(events), states[-1].current.draft_hash if states[-1].drafts else "", moves)
