"""`agentgate worker`: serve a gate's runs from a Temporal task queue."""

import asyncio
import contextlib
import logging
import signal
from argparse import Namespace

from agentgate import StepFailed, UsageError
from agentgate.cli.build_gate import gate_from
from agentgate.cli.output import Exit, complain
from agentgate.integrations.temporal import TemporalGate
from agentgate.integrations.temporal.remote import connect


def main(options: Namespace) -> int:
    return asyncio.run(_serve(options))


async def _serve(options: Namespace) -> int:
    if options.concurrency < 1:
        raise UsageError(f"--concurrency takes 1 or more, not {options.concurrency}.")
    gate = gate_from(options)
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
