"""The steps of a run as activities. Each reads the run from the store, so a second attempt repeats nothing finished."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import accumulate, pairwise

from temporalio import activity
from temporalio.exceptions import ApplicationError

from agentgate import AgentgateError, Gate, StoreError, machine
from agentgate.integrations.temporal.messages import ActivityInput, ActivityResult
from agentgate.machine import STEPS, TRANSITIONS, Phase
from agentgate.store import EventLog
from agentgate.tools.threads import in_thread

Activity = Callable[[ActivityInput], Awaitable[ActivityResult]]

_SIGNALS = {(before, after): signal for (before, signal), after in TRANSITIONS.items()}
_BEATS_PER_TIMEOUT = 4


def activities_of(gate: Gate, store: EventLog) -> list[Activity]:
    def step(phase: Phase) -> Callable[[ActivityInput], Awaitable[None]]:
        async def perform(given: ActivityInput) -> None:
            run = await in_thread(lambda: gate.open(given.run_id))
            # A worker that was shut down leaves `cancelled`. Any other error waits for someone to resume the run.
            failure = run.result.state.failure
            if failure and failure.code == "cancelled" and activity.info().attempt > 1:
                await run.resume(work=False)
            if run.result.phase is phase:
                await run.step()

        return perform

    async def resume(given: ActivityInput) -> None:
        run = await in_thread(lambda: gate.open(given.run_id))
        await run.resume(given.ruling.parsed() if given.ruling else [], work=False)

    async def look(given: ActivityInput) -> None:
        """Only its result is wanted."""

    work = {**{phase.value: step(phase) for phase in STEPS}, "decide": resume, "resume": resume, "look": look}
    return [_as_activity(name, perform, store) for name, perform in work.items()]


def _as_activity(name: str, perform: Callable[[ActivityInput], Awaitable[None]], store: EventLog) -> Activity:
    @activity.defn(name=f"agentgate.{name}")
    async def run(given: ActivityInput) -> ActivityResult:
        heartbeat = asyncio.create_task(_beat())
        try:
            await perform(given)
            return await in_thread(lambda: _progress(store, given))
        except AgentgateError as error:
            is_lasting = not isinstance(error, StoreError)
            raise ApplicationError(str(error), type=type(error).__name__, non_retryable=is_lasting) from None
        finally:
            heartbeat.cancel()

    return run


async def _beat() -> None:
    timeout = activity.info().heartbeat_timeout
    while timeout:
        activity.heartbeat()
        await asyncio.sleep(timeout.total_seconds() / _BEATS_PER_TIMEOUT)


def _progress(store: EventLog, given: ActivityInput) -> ActivityResult:
    events = store.events(given.run_id)
    if len(events) < given.position:
        raise StoreError(f"This worker's store has less of run {given.run_id} than its workflow saw. Share one store.")
    followed = max(given.position, 1)
    states = list(accumulate(events[followed:], machine.apply, initial=machine.replay(events[:followed])))
    moves = [_SIGNALS[old.phase, new.phase] for old, new in pairwise(states) if old.phase is not new.phase]
    return ActivityResult(len(events), states[-1].current.draft_hash if states[-1].drafts else "", moves)
