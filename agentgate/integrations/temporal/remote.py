"""Reaches a run's workflow from a process that has the store, and need not have the gate."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from temporalio.client import Client, WorkflowUpdateFailedError
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.envconfig import ClientConfig
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from agentgate.core.decisions import Decision
from agentgate.core.errors import DecisionRefused, RunConflict, StepFailed, UsageError
from agentgate.core.result import Result
from agentgate.core.review import check_approvals, check_decisions, is_repeat
from agentgate.core.state import State
from agentgate.core.transitions import STEPS
from agentgate.integrations.temporal.messages import REFUSED, WORKFLOW, DecisionInput, WorkflowInput, workflow_id
from agentgate.integrations.temporal.workflow import FINAL
from agentgate.run import bound
from agentgate.store.journal import EventLog, Journal

# Temporal warns of a payload past 512 KiB, and JSON can take twelve bytes for a character.
_MAX_RULING_CHARS = 40_000


async def connect(address: str | None = None, namespace: str | None = None) -> Client:
    """What is not given, and TLS and keys, come from Temporal's own variables and profile."""
    config: dict[str, Any] = {"target_host": "localhost:7233"}
    try:
        config |= ClientConfig.load_client_connect_config()
        config |= {key: value for key, value in (("target_host", address), ("namespace", namespace)) if value}
        return await Client.connect(**config)
    except (RuntimeError, ValueError) as error:
        raise StepFailed(
            "temporal_unreachable",
            f"Cannot reach Temporal at {config['target_host']}. Start it, or check the address. ({error})",
        ) from error


@dataclass(frozen=True)
class Remote:
    client: Client
    store: EventLog
    mask: Callable[[str], str]

    async def open(self, state: State, *, is_new: bool = False) -> None:
        """Start the run's workflow, unless it is running."""
        run_id, where = state.start.run_id, state.start.setup.get("temporal")
        if not isinstance(where, dict):
            raise UsageError(f"Run {run_id} was not started through Temporal. Resume it with its gate.")
        with _explained(run_id):
            await self.client.start_workflow(
                WORKFLOW,
                WorkflowInput(run_id, float(str(where["heartbeat_seconds"]))),
                id=workflow_id(run_id),
                task_queue=str(where["task_queue"]),
                id_conflict_policy=WorkflowIDConflictPolicy.FAIL if is_new else WorkflowIDConflictPolicy.USE_EXISTING,
            )

    async def resume(self, run_id: str, decisions: Sequence[Decision] = (), shown: State | None = None) -> Result:
        journal = Journal.load(run_id, self.store)
        state = journal.state
        if any(text and self.mask(text) != text for each in decisions for text in (each.text, each.reason)):
            raise DecisionRefused("A decision holds confidential content, which Temporal would keep. Take it out.")
        if decisions and not _is_new(state, bound(decisions, shown) if shown else decisions):
            return Result(state)
        if state.phase in FINAL:
            return Result(state)
        await self.open(state)
        if decisions:
            ruling = DecisionInput([each.model_dump() for each in bound(decisions, state)], journal.length)
            if not await self._update(run_id, "decide", ruling):
                raise DecisionRefused("This run ended a moment ago, so your decision was not taken. See its report.")
        else:
            await self._update(run_id, "resume")
        return await self.wait(run_id)

    async def wait(self, run_id: str) -> Result:
        answer = await self._update(run_id, "wait")
        state = Journal.load(run_id, self.store).state
        if state.phase in STEPS and answer != [None]:
            cause = answer[0] if answer else "its workflow is not running"
            raise StepFailed("stalled", f"Run {run_id} has stalled: {cause.rstrip('.')}. Then resume it.")
        return Result(state)

    async def _update(self, run_id: str, name: str, *arguments: DecisionInput) -> list[Any]:
        """The update's answer in a list, which is empty if the workflow has ended."""
        with _explained(run_id):
            try:
                return [await self.client.get_workflow_handle(workflow_id(run_id)).execute_update(name, args=arguments)]
            except RPCError as error:
                if error.status != RPCStatusCode.NOT_FOUND:
                    raise
        return []


def _is_new(state: State, decisions: Sequence[Decision]) -> bool:
    """Asked of the store first, because a workflow that has ended can answer nobody."""
    if sum(len(each.model_dump_json()) for each in decisions) > _MAX_RULING_CHARS:
        raise DecisionRefused("These decisions are too long for one message. Send fewer, or give a new draft.")
    check_approvals(state, decisions)
    try:
        check_decisions(state, state.current.draft_hash if state.drafts else "", decisions)
    except DecisionRefused:
        if is_repeat(state, decisions):
            return False
        raise
    return True


@contextmanager
def _explained(run_id: str) -> Iterator[None]:
    try:
        yield
    except WorkflowAlreadyStartedError as error:
        raise RunConflict(f"Temporal already has a run {run_id}, from another store. Use another id.") from error
    except WorkflowUpdateFailedError as error:
        message, kind = getattr(error.cause, "message", str(error)), getattr(error.cause, "type", None)
        if kind == REFUSED:
            raise DecisionRefused(message) from None
        raise StepFailed("temporal_failed", f"The workflow of run {run_id} could not do that: {message}") from error
    except RPCError as error:
        raise StepFailed(
            "temporal_failed", f"Temporal answered: {error.message}. Run {run_id} is stored; resume it."
        ) from error
