"""A real Temporal dev server on loopback, started once for these tests."""

import os
from importlib.util import find_spec

import pytest

from tests.store.conftest import restartable  # noqa: F401
from tests.store.world import World
from tests.temporal.server import dev_server, program


def absent(why):
    (pytest.fail if os.environ.get("AGENTGATE_TEMPORAL") else pytest.skip)(why)


@pytest.fixture(scope="session")
def address():
    """With AGENTGATE_TEMPORAL set to the program's path, as in CI, these tests cannot be skipped."""
    if program() is None:
        absent("No Temporal dev server: put `temporal` on PATH, or its path in AGENTGATE_TEMPORAL.")
    if find_spec("temporalio") is None:
        absent("The extra agentgate-verify[temporal] is not installed.")
    with dev_server() as served_at:
        yield served_at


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
