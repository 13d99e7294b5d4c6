"""The workflow: it follows the transition table, and has an activity perform each step that the table asks for."""

import asyncio
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, is_cancelled_exception

from agentgate import DecisionRefused
from agentgate.integrations.temporal.messages import (
    REFUSED,
    WORKFLOW,
    ActivityInput,
    ActivityResult,
    DecisionInput,
    WorkflowInput,
)
from agentgate.machine import STEPS, TRANSITIONS, Phase, Signal, move

FINAL = frozenset(Phase) - {phase for phase, _ in TRANSITIONS}

# The gate owns retries: when a model or a tool fails, the activity succeeds and the run rests in `error`. These are
# for an activity that never reported, because its worker died or could not reach the store.
_REDISPATCH = RetryPolicy(maximum_interval=timedelta(minutes=1), maximum_attempts=10)
# The gate's own `max_seconds` bounds a step, and heartbeats show a dead worker. Temporal still demands a ceiling.
_LONGEST_STEP = timedelta(days=7)
# A waiting run can also be moved through the store alone, by `Gate.resume`.
_LOOK_EVERY = timedelta(hours=1)


@workflow.defn(name=WORKFLOW)
class RunWorkflow:
    @workflow.init
    def __init__(self, given: WorkflowInput) -> None:
        self._input = given
        self._phase = Phase.DRAFT
        self._known = ActivityResult(position=0, draft_hash="")
        self._stalled: str | None = None
        self._is_deciding = False
        self._one_at_a_time = asyncio.Lock()

    @workflow.run
    async def run(self, given: WorkflowInput) -> str:
        await self._attempt("look")
        while self._phase not in FINAL:
            if not self._rests():
                await self._attempt(self._phase.value)
                continue
            if workflow.info().is_continue_as_new_suggested():
                await workflow.wait_condition(lambda: workflow.all_handlers_finished() or not self._rests())
                if self._rests():
                    workflow.continue_as_new(given)
            try:
                await workflow.wait_condition(lambda: self._phase in FINAL or not self._rests(), timeout=_LOOK_EVERY)
            except TimeoutError:
                await self._attempt("look")
        await workflow.wait_condition(workflow.all_handlers_finished)
        return self._phase.value

    @workflow.update
    async def decide(self, sent: DecisionInput) -> None:
        """Returns once the decisions are in the run's log."""
        self._is_deciding = True
        try:
            await self._update("decide", sent)
        finally:
            self._is_deciding = False

    @decide.validator
    def _check_decisions(self, sent: DecisionInput) -> None:
        """What is refused here leaves no trace in the history. The machine has the last word, in the activity."""
        try:
            decisions = sent.parsed()
        except (DecisionRefused, ValueError) as error:
            raise _refusal(str(error)) from None
        if not decisions:
            raise _refusal("Give at least one decision.")
        if self._is_deciding:
            raise _refusal("Someone else is deciding on this run, so your decision was not taken. See its report.")
        if max(sent.position, 1) > self._known.position:  # the run has made moves that are not yet known here
            return
        if (self._phase, Signal.REJECTED) not in TRANSITIONS:
            raise _refusal(f"This run is not waiting for a decision: it is in {self._phase.value}.")
        if any(each.draft_hash not in (None, self._known.draft_hash) for each in decisions):
            raise _refusal("That decision is about an older draft. Review the current one.")

    @workflow.update
    async def resume(self) -> None:
        """Go on after `error`, or after the activities gave up."""
        await self._update("resume")

    @workflow.update
    async def wait(self) -> str | None:
        """For older clients and histories. Temporal allows ten updates in flight, even of callers who have left."""
        await workflow.wait_condition(lambda: self._rests() and not self._one_at_a_time.locked())
        return self._stalled

    @workflow.query
    def phase(self) -> str:
        return self._phase.value

    @workflow.query
    def stalled(self) -> str | None:
        """Why its activities gave up, if they have."""
        return self._stalled

    def _rests(self) -> bool:
        return self._phase not in STEPS or self._stalled is not None

    async def _attempt(self, activity: str) -> None:
        try:
            await self._perform(activity)
        except ActivityError as error:
            if is_cancelled_exception(error):
                raise
            self._stalled = getattr(error.cause, "message", None) or error.message

    async def _update(self, activity: str, sent: DecisionInput | None = None) -> None:
        try:
            await self._perform(activity, sent)
        except ActivityError as error:
            raise error.cause or error from None

    async def _perform(self, activity: str, sent: DecisionInput | None = None) -> None:
        async with self._one_at_a_time:
            self._known = await workflow.execute_activity(
                f"agentgate.{activity}",
                ActivityInput(self._input.run_id, self._known.position, sent),
                result_type=ActivityResult,
                start_to_close_timeout=_LONGEST_STEP,
                heartbeat_timeout=timedelta(seconds=self._input.heartbeat_seconds),
                retry_policy=_REDISPATCH,
            )
            self._stalled = None
            for signal in self._known.moves:
                self._phase = move(self._phase, signal)


def _refusal(message: str) -> ApplicationError:
    return ApplicationError(message, type=REFUSED, non_retryable=True)
