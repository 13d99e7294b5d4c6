"""`agentgate worker`: serve a gate's runs from a Temporal task queue."""

import argparse
import asyncio
import contextlib
import logging
import signal

from agentgate import StepFailed, UsageError
from agentgate.cli.build_gate import gate_from
from agentgate.cli.options import Commands, add_gate_options, add_store_options
from agentgate.cli.output import Exit, complain
from agentgate.cli.progress import ProgressLine


def register(commands: Commands) -> None:
    parser = commands.add_parser("worker", help="serve a gate's runs from a Temporal task queue")
    add = parser.add_argument_group("Temporal").add_argument
    add("--address", metavar="HOST:PORT", help="(default: $TEMPORAL_ADDRESS, or localhost:7233)")
    add("--namespace", metavar="NAME", help="(default: $TEMPORAL_NAMESPACE, or default)")
    add("--task-queue", default="agentgate", metavar="NAME", help="one for each gate (default: agentgate)")
    add("--concurrency", type=int, default=16, metavar="N", help="steps under way at once (default: 16)")
    parser.add_argument("--drafter", metavar="MODEL", help="(default: the corrector, which has no model)")
    add_gate_options(parser)
    add_store_options(parser)
    parser.set_defaults(handler=lambda options: asyncio.run(_serve(options)))


async def _serve(options: argparse.Namespace) -> int:
    from agentgate.integrations.temporal import TemporalGate
    from agentgate.integrations.temporal.remote import connect

    if options.concurrency < 1:
        raise UsageError(f"--concurrency takes 1 or more, not {options.concurrency}.")
    gate = gate_from(options)
    # One progress line cannot follow many runs. The log names the run in each entry.
    gate = gate.replace(on_progress=[each for each in gate.on_progress if not isinstance(each, ProgressLine)])
    client = await connect(options.address, options.namespace)
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("agentgate").setLevel(logging.INFO)
    worker = TemporalGate(gate, client, task_queue=options.task_queue).worker(
        max_concurrent_activities=options.concurrency
    )
    stops: list[asyncio.Task[None]] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        with contextlib.suppress(NotImplementedError):  # Windows
            asyncio.get_running_loop().add_signal_handler(
                number, lambda: stops.append(asyncio.create_task(worker.shutdown()))
            )
    complain(f"Serving the task queue {options.task_queue}, with {gate.store}.")
    try:
        await worker.run()
    except RuntimeError as error:
        raise StepFailed("temporal_failed", f"The worker stopped: {error}. Check the namespace and keys.") from error
    return Exit.CLEAR
