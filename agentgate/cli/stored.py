"""What the commands on stored runs share: finding the store, and going on with a run where it belongs."""

import argparse
import asyncio
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from agentgate import Decision, Gate, GivenDraft, Result, Store, UsageError, Verifier
from agentgate.cli.build_gate import gate_for_stored, gate_from, source_paths
from agentgate.cli.output import complain
from agentgate.cli.output_file import OutputFile
from agentgate.cli.sources import is_url


def add_run_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run's id, as `agentgate runs` lists it")


def add_gate_store_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--gate", metavar="MODULE:ATTRIBUTE", help="use the store of this gate built in Python")


def store_from(options: argparse.Namespace) -> Store:
    if options.store or not options.gate:
        return Store(options.store)
    store = gate_from(argparse.Namespace(gate=options.gate, config=None)).store
    if not isinstance(store, Store):
        raise UsageError(f"The gate {options.gate} keeps its runs elsewhere than in a Store. Work on them from Python.")
    return store


def output_of(store: Store, run: Result, options: argparse.Namespace) -> OutputFile | None:
    """Guards the sources with which the run began, and those with which it would go on."""
    if options.output is None:
        return None
    start = run.state.start
    settings: Any = start.setup.get("settings", {})  # all that a run of release 0.1.0 says of their paths
    sources = [*start.profile.source_paths, *settings.get("sources", ()), *(options.sources or ())]
    sources = [each for each in sources if not is_url(each)]
    if options.output.exists():
        with suppress(UsageError):  # an emitted run is written out again even if its gate has gone
            sources += source_paths(_gate_of(store, run, options))
    draft = getattr(options, "draft", None)
    return OutputFile(options.output, sources=sources, store=store, draft=draft, run=run.state)


def go_on(
    store: Store,
    run: Result,
    options: argparse.Namespace,
    decisions: Sequence[Decision] = (),
    draft: GivenDraft | None = None,
    *,
    was_shown: bool = False,
) -> Result:
    """Resume a run here or, if it is a Temporal workflow, on its workers."""
    where: Any = run.metadata.get("temporal")
    try:
        gate = _gate_of(store, run, options)
    except UsageError:
        # Workers have a gate of their own, and a run can be ended although its sources or its code have gone.
        if not (where and draft is None) and [each.action for each in decisions] != ["reject"]:
            raise
        gate = Gate(verifier=Verifier(), store=store)
    seen = run if was_shown else run.run_id
    if not where:
        return gate.resume_sync(seen, decisions, draft=draft)

    async def through_temporal() -> Result:
        from agentgate.integrations.temporal.remote import Remote, connect

        client = await connect(os.environ.get("TEMPORAL_ADDRESS") or where["address"], where["namespace"])
        complain(f"Waiting for a worker of the Temporal task queue {where['task_queue']}.")
        return await Remote(client, gate).resume(seen, decisions, draft)

    return asyncio.run(through_temporal())


def check_can_go_on(store: Store, run: Result, options: argparse.Namespace) -> None:
    """Call before asking a person anything, so that their answers are not lost to a gate that cannot be built."""
    if "temporal" not in run.metadata:
        asyncio.run(_gate_of(store, run, options).open(run).resume(work=False))


def _gate_of(store: Store, run: Result, options: argparse.Namespace) -> Gate:
    return gate_for_stored(run.metadata, options).replace(store=store)
