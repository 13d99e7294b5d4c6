"""A real Temporal dev server on loopback."""

import asyncio
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

INSTALLED = Path.home() / ".cache" / "agentgate" / "temporal" / "bin"


def program():
    named = os.environ.get("AGENTGATE_TEMPORAL")
    return shutil.which(named or "temporal") or (None if named else shutil.which("temporal", path=INSTALLED))


@contextmanager
def dev_server():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [program(), "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(port)]
    command += ["--disable-config-file", "--dynamic-config-value", "frontend.enableServerVersionCheck=false"]
    command += ["--dynamic-config-value", "limit.historyCount.suggestContinueAsNew=100"]  # in place of thousands
    quiet = {"TEMPORAL_VERSION_CHECK_DISABLED": "1", "OTEL_TRACES_EXPORTER": "none"}
    with subprocess.Popen(
        [*command, "--log-level", "never"], env=os.environ | quiet, stdout=subprocess.DEVNULL
    ) as server:
        try:
            asyncio.run(answers(f"127.0.0.1:{port}", server))
            yield f"127.0.0.1:{port}"
        finally:
            server.kill()


async def answers(address, server):
    from temporalio.client import Client

    deadline = time.monotonic() + 60
    while True:
        try:
            return await (await Client.connect(address)).count_workflows()
        except Exception:
            if server.poll() is not None or time.monotonic() > deadline:
                raise
            await asyncio.sleep(0.2)
