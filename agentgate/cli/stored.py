"""A stored run that a command goes on with, here or on the workers that began it."""

import asyncio
import os
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from agentgate import Decision, Gate, GivenDraft, Result, UsageError, Verifier
from agentgate.cli.build_gate import gate_for_stored, source_paths
from agentgate.cli.output import complain, output_to_stderr
from agentgate.cli.output_file import OutputFile
from agentgate.cli.sources import is_url
from agentgate.cli.store import store_from


class StoredRun:
    def __init__(self, options: Namespace) -> None:
        self._options, self._store = options, store_from(options)
        self.refresh()

    def refresh(self) -> None:
        self.result: Result = self._store.result(self._options.run)

    def output(self) -> OutputFile | None:
        """Guards the sources with which the run began, and those with which it would go on."""
        options, start = self._options, self.result.state.start
        if options.output is None:
            return None
        settings: Any = start.setup.get("settings", {})  # all that a run of release 0.1.0 says of their paths
        sources = [*start.profile.source_paths, *settings.get("sources", ()), *(options.sources or ())]
        if options.output.exists():
            with suppress(UsageError):  # an emitted run is written out again even if its gate has gone
                sources += source_paths(self._gate())
        return OutputFile(options, [each for each in sources if not is_url(each)], self._store, self.result.state)

    def check_can_go_on(self) -> None:
        """Call before asking a person anything, so that their answers are not lost to a gate that cannot be built."""
        if "temporal" not in self.result.metadata:
            asyncio.run(self._gate().open(self.result).resume(work=False))

    def go_on(
        self, decisions: Sequence[Decision] = (), draft: GivenDraft | None = None, *, was_shown: bool = False
    ) -> None:
        where: Any = self.result.metadata.get("temporal")
        try:
            gate = self._gate()
        except UsageError:
            # Workers have a gate of their own, and a run can be ended although its sources or its code have gone.
            if not (where and draft is None) and [each.action for each in decisions] != ["reject"]:
                raise
            gate = Gate(verifier=Verifier(), store=self._store)
        seen = self.result if was_shown else self.result.run_id

        async def through_temporal() -> Result:
            from agentgate.integrations.temporal.remote import Remote, connect

            client = await connect(os.environ.get("TEMPORAL_ADDRESS") or where["address"], where["namespace"])
            complain(f"Waiting for a worker of the Temporal task queue {where['task_queue']}.")
            return await Remote(client, gate).resume(seen, decisions, draft)

        with output_to_stderr():
            self.result = asyncio.run(through_temporal()) if where else gate.resume_sync(seen, decisions, draft=draft)

    def _gate(self) -> Gate:
        return gate_for_stored(self.result.metadata, self._options).replace(store=self._store)
