"""A gate whose runs are performed by Temporal workers."""

from collections.abc import Iterable
from datetime import timedelta
from functools import partial
from typing import Any

from temporalio.client import Client
from temporalio.worker import Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from agentgate import Decision, Gate, GivenDraft, Result, Source, UsageError
from agentgate.integrations.temporal.activities import activities_of
from agentgate.integrations.temporal.remote import Remote
from agentgate.integrations.temporal.workflow import RunWorkflow
from agentgate.tools.threads import in_thread


class TemporalGate:
    """Starts, resumes and serves the runs of `gate`. Its store must be the one that every worker has.

    A step goes to another worker once its own has been silent for `heartbeat_seconds`.
    """

    def __init__(
        self, gate: Gate, client: Client, *, task_queue: str = "agentgate", heartbeat_seconds: float = 20
    ) -> None:
        self._remote = Remote(client, gate)
        gate.require_drafter(has_draft=True)
        if heartbeat_seconds < 1:
            raise UsageError(f"heartbeat_seconds must be 1 or more, not {heartbeat_seconds!r}.")
        self._gate = gate
        self._task_queue = task_queue
        self._heartbeat_seconds = heartbeat_seconds

    async def start(
        self,
        task: str = "",
        *,
        draft: GivenDraft | None = None,
        context: object = None,
        sources: Iterable[Source] = (),
        run_id: str | None = None,
    ) -> str:
        """Store a run, hand it to the workers, and return its id at once.

        `context` must be JSON, and `sources` must be `Documents`. They reach the workers through the store.
        """
        self._gate.require_drafter(has_draft=draft is not None)
        client = self._remote.client
        where = {
            "address": client.service_client.config.target_host,
            "namespace": client.namespace,
            "task_queue": self._task_queue,
            "heartbeat_seconds": self._heartbeat_seconds,
        }
        gate = self._gate.replace(metadata={**self._gate.metadata, "temporal": where})
        create = partial(gate.create, task, draft=draft, context=context, sources=sources, run_id=run_id)
        run = (await in_thread(lambda: create(store_inputs=True))).result
        await self._remote.open(run, is_new=True)
        return run.run_id

    async def wait(self, run_id: str) -> Result:
        """Wait until the run is emitted or rejected, needs a person, or is in `error`."""
        return await self._remote.wait(run_id)

    async def run(
        self,
        task: str = "",
        *,
        draft: GivenDraft | None = None,
        context: object = None,
        sources: Iterable[Source] = (),
        run_id: str | None = None,
    ) -> Result:
        return await self.wait(await self.start(task, draft=draft, context=context, sources=sources, run_id=run_id))

    async def resume(
        self, run: Result | str, decisions: Iterable[Decision] = (), *, draft: GivenDraft | None = None
    ) -> Result:
        """As `Gate.resume`, with the work done by the workers."""
        return await self._remote.resume(run, decisions, draft)

    def worker(self, **options: Any) -> Worker:
        """A worker for this gate's task queue. `options` go to `temporalio.worker.Worker`."""
        # The workflow uses only the pure core, so nothing is gained by importing the package anew for each run.
        restrictions = SandboxRestrictions.default.with_passthrough_modules("agentgate")
        defaults: dict[str, Any] = {
            "workflow_runner": SandboxedWorkflowRunner(restrictions=restrictions),
            "max_concurrent_activities": 16,
            "graceful_shutdown_timeout": timedelta(seconds=20),
            "sticky_queue_schedule_to_start_timeout": timedelta(seconds=2),
            "max_heartbeat_throttle_interval": timedelta(seconds=1),
        }
        return Worker(
            self._remote.client,
            task_queue=self._task_queue,
            workflows=[RunWorkflow],
            activities=activities_of(self._gate, self._remote.store),
            **defaults | options,
        )
