"""Reaches a run's workflow from a process that has the store."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

from temporalio.client import Client, WorkflowExecutionStatus, WorkflowUpdateFailedError
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.envconfig import ClientConfig
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from agentgate import Decision, DecisionRefused, Gate, GivenDraft, Result, RunConflict, StepFailed, UsageError
from agentgate.integrations.temporal.messages import REFUSED, WORKFLOW, DecisionInput, WorkflowInput, workflow_id
from agentgate.integrations.temporal.workflow import FINAL
from agentgate.machine import STEPS
from agentgate.tools.threads import in_thread

# Temporal warns of a payload past 512 KiB, and JSON can take twelve bytes for a character.
_MAX_DECISION_CHARS = 40_000
_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 2.0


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


class Remote:
    def __init__(self, client: Client, gate: Gate) -> None:
        """Of `gate`, its store and its confidential patterns are used, and its demands where a new draft is given."""
        if gate.store is None:
            raise UsageError("Temporal carries only a run's id, so the gate needs a store: Gate(..., store=Store()).")
        self.client, self.store, self._gate = client, gate.store, gate

    async def open(self, run: Result, *, is_new: bool = False) -> None:
        """Start the run's workflow, unless it is running."""
        run_id, where = run.run_id, run.metadata.get("temporal")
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

    async def resume(self, run: Result | str, decisions: Iterable[Decision], draft: GivenDraft | None) -> Result:
        decisions = [decisions] if isinstance(decisions, Decision) else list(decisions)
        run_id, seen = (run.run_id, run) if isinstance(run, Result) else (run, None)
        position, opened = await in_thread(lambda: (len(self.store.events(run_id)), self._gate.open(run_id)))
        if draft is not None:  # it may be larger than a payload, so it goes by the store
            await opened.resume(decisions, draft=draft, seen=seen, work=False)
        self._check_may_be_sent(decisions)
        # Asked of the store first, because a workflow that has ended can answer nobody.
        if (
            decisions and not (decisions := opened.check_decisions(decisions, seen=seen))
        ) or opened.result.phase in FINAL:
            return opened.result
        await self.open(opened.result)
        if decisions:
            sent = DecisionInput([each.model_dump() for each in decisions], position)
            if not await self._update(run_id, "decide", sent):
                raise DecisionRefused("This run ended a moment ago, so your decision was not taken. See its report.")
        elif opened.result.phase not in STEPS or await self._standing(run_id) != "busy":  # or it would stay in flight
            await self._update(run_id, "resume")
        return await self.wait(run_id)

    async def wait(self, run_id: str) -> Result:
        """Polls the server, so a caller who gives up leaves nothing behind in the workflow."""
        pause = _FIRST_PAUSE
        with _explained(run_id):
            while (standing := await self._standing(run_id)) == "busy":
                await asyncio.sleep(pause)
                pause = min(pause * 1.25, _LONGEST_PAUSE)
            result = await in_thread(lambda: self._gate.open(run_id).result)
            if result.phase not in STEPS:
                return result
            handle = self.client.get_workflow_handle(workflow_id(run_id))
            cause = await handle.query("stalled") if standing == "idle" else "its workflow is not running"
        if cause:
            raise StepFailed("stalled", f"Run {run_id} has stalled: {cause.rstrip('.')}. Then resume it.")
        return result

    async def _standing(self, run_id: str) -> Literal["busy", "idle", "ended"]:
        try:
            found = await self.client.get_workflow_handle(workflow_id(run_id)).describe()
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
            return "ended"
        if found.status not in (WorkflowExecutionStatus.RUNNING, WorkflowExecutionStatus.CONTINUED_AS_NEW):
            return "ended"
        raw = found.raw_description
        return "busy" if found.close_time or raw.pending_activities or raw.HasField("pending_workflow_task") else "idle"

    def _check_may_be_sent(self, decisions: Sequence[Decision]) -> None:
        if not all(isinstance(each, Decision) for each in decisions):
            raise UsageError('Give decisions such as [Decision.delete("c1", by=name)].')
        if any(text and self._gate.mask(text) != text for each in decisions for text in (each.text, each.reason)):
            raise DecisionRefused("A decision holds confidential content, which Temporal would keep. Take it out.")
        if sum(len(each.model_dump_json()) for each in decisions) > _MAX_DECISION_CHARS:
            raise DecisionRefused("These decisions are too long for one message. Send fewer, or give a new draft.")

    async def _update(self, run_id: str, name: str, *arguments: DecisionInput) -> bool:
        """False if the workflow has ended."""
        with _explained(run_id):
            try:
                await self.client.get_workflow_handle(workflow_id(run_id)).execute_update(name, args=arguments)
                return True
            except RPCError as error:
                if error.status != RPCStatusCode.NOT_FOUND:
                    raise
        return False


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
