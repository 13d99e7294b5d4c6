"""A real Temporal dev server on loopback, started once for these tests."""

import asyncio
import os
import shutil
import socket
import subprocess
import time
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.store.world import World

INSTALLED = Path.home() / ".cache" / "agentgate" / "temporal" / "bin"


def absent(why):
    (pytest.fail if os.environ.get("AGENTGATE_TEMPORAL") else pytest.skip)(why)


@pytest.fixture(scope="session")
def address():
    """With AGENTGATE_TEMPORAL set to the program's path, as in CI, these tests cannot be skipped."""
    named = os.environ.get("AGENTGATE_TEMPORAL")
    program = shutil.which(named or "temporal") or (None if named else shutil.which("temporal", path=INSTALLED))
    if program is None:
        absent("No Temporal dev server: put `temporal` on PATH, or its path in AGENTGATE_TEMPORAL.")
    if find_spec("temporalio") is None:
        absent("The extra agentgate-verify[temporal] is not installed.")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(port)]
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


@pytest.fixture
async def client(address, monkeypatch, tmp_path):
    from temporalio.client import Client

    for name in [name for name in os.environ if name.startswith("TEMPORAL_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TEMPORAL_CONFIG_FILE", str(tmp_path / "no-profile.toml"))
    return await Client.connect(address)


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.setenv("WORLD", str(tmp_path))
    return World(tmp_path)


@pytest.fixture
def served(client, tmp_path):
    """Wraps a gate, on a task queue of this test's own."""
    from agentgate.integrations.temporal import TemporalGate

    return lambda gate: TemporalGate(gate, client, task_queue=tmp_path.name, heartbeat_seconds=4)
