"""What the commands on stored runs share: finding the store, and going on with a run where it belongs."""

import argparse
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from agentgate.agents.verifier import Verifier
from agentgate.cli.build_gate import gate_for_stored, gate_from, source_paths
from agentgate.cli.output import complain
from agentgate.cli.output_file import OutputFile
from agentgate.core.decisions import Decision
from agentgate.core.errors import UsageError
from agentgate.core.result import Result
from agentgate.core.state import State
from agentgate.gate import Gate
from agentgate.load_draft import GivenDraft
from agentgate.store.sqlite import Store
from agentgate.tools.threads import run_blocking


def add_run_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run's id, as `agentgate runs` lists it")


def add_gate_store_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--gate", metavar="MODULE:ATTRIBUTE", help="use the store of this gate built in Python")


def store_from(options: argparse.Namespace) -> Store:
    if options.store or not options.gate:
        return Store(options.store)
    store = gate_from(argparse.Namespace(gate=options.gate, config=None))._store
    if not isinstance(store, Store):
        raise UsageError(f"The gate {options.gate} keeps its runs elsewhere than in a Store. Work on them from Python.")
    return store


def output_of(store: Store, run: Result, options: argparse.Namespace) -> OutputFile | None:
    """Guards the sources with which the run began, and those with which it would go on."""
    if options.output is None:
        return None
    start = run._state.start
    settings: Any = start.setup.get("settings", {})  # all that a run of release 0.1.0 says of their paths
    sources = [*start.profile.source_paths, *settings.get("sources", ()), *(options.sources or ())]
    if options.output.exists():
        with suppress(UsageError):  # an emitted run is written out again even if its gate has gone
            sources += source_paths(_gate_of(store, run, options))
    draft = getattr(options, "draft", None)
    return OutputFile(options.output, sources=sources, store=store, draft=draft, run=run._state)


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
    shown = run._state if was_shown else None
    if "temporal" in run._state.start.setup:
        return run_blocking(_through_temporal(store, run, options, decisions, draft, shown))
    try:
        gate = _gate_of(store, run, options)
    except UsageError:
        if [each.action for each in decisions] != ["reject"]:
            raise
        gate = Gate(verifier=Verifier(), store=store)  # a run can be ended although its sources or its code have gone
    return gate.resume_sync(run if shown else run.run_id, decisions, draft=draft)


def check_can_go_on(store: Store, run: Result, options: argparse.Namespace) -> None:
    """Call before asking a person anything, so that their answers are not lost to a gate that cannot be built."""
    if "temporal" not in run._state.start.setup:
        _gate_of(store, run, options)._reopen(run)


def _gate_of(store: Store, run: Result, options: argparse.Namespace) -> Gate:
    setup = {name: value for name, value in run._state.start.setup.items() if name != "temporal"}
    gate = gate_for_stored(setup, options)
    gate._store = store
    return gate


async def _through_temporal(
    store: Store,
    run: Result,
    options: argparse.Namespace,
    decisions: Sequence[Decision],
    draft: GivenDraft | None,
    shown: State | None,
) -> Result:
    from agentgate.integrations.temporal.remote import Remote, connect

    where: Any = run._state.start.setup["temporal"]
    client = await connect(os.environ.get("TEMPORAL_ADDRESS") or where["address"], where["namespace"])
    if draft is not None:
        await _gate_of(store, run, options)._reopen(run.run_id)._resume(draft=draft, shown=shown, steps=[])
    complain(f"Waiting for a worker of the Temporal task queue {where['task_queue']}.")
    gate = Gate(verifier=Verifier())  # with no --gate, only the default checks are known here
    with suppress(UsageError):
        gate = _gate_of(store, run, options)
    return await Remote(client, store, gate._crew.policy.mask).resume(run.run_id, decisions, shown)
