import os
import ssl

import httpx2
import pytest

from tests.models.apis import APIS, URL, Server


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path):
    """Every client goes to loopback with a made-up key, whatever the developer's shell holds."""
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "OPENAI_", "AZURE_", "AWS_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ANTHROPIC_CONFIG_DIR", str(tmp_path / "no-profiles"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    for api in APIS:
        monkeypatch.setenv(api.key_variable, "sk-test-key")
        monkeypatch.setenv(api.url_variable, URL + api.base)


@pytest.fixture(autouse=True)
def tls_contexts(monkeypatch):
    """The TLS contexts that adapters made. Nothing here speaks TLS, and loading certificates is slow."""
    made = []

    def create():
        made.append(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        return made[-1]

    monkeypatch.setattr(httpx2, "create_ssl_context", create)
    return made


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that each retry would have slept."""
    asked = []

    async def sleep(seconds):
        asked.append(seconds)

    monkeypatch.setattr("agentgate.models.connection.sleep", sleep)
    return asked


@pytest.fixture(params=APIS, ids=lambda api: api.prefix)
def api(request):
    return request.param


@pytest.fixture
def serve(httpx2_mock):
    """`serve(api, *answers)`. An outage test would also pass on a mistyped URL, so each route must be called."""
    servers = {}

    def start(api, *answers):
        if api not in servers:
            servers[api] = Server(httpx2_mock.post(URL + api.path))
        return servers[api].answer(*answers)

    yield start
    assert all(server.route.called for server in servers.values())
