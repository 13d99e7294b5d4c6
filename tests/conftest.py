import ipaddress
import os
import socket

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def own_cache_folder(tmp_path_factory):
    """`agentgate check` keeps an index on disk; no test may write to the user's own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AGENTGATE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def own_data_folder(tmp_path_factory, monkeypatch):
    """`agentgate run` stores by default; no test may write to the user's own store."""
    monkeypatch.delenv("AGENTGATE_STORE", raising=False)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.getbasetemp() / f"data-{os.urandom(4).hex()}"))


@pytest.fixture(autouse=True)
def loopback_only(request, monkeypatch):
    if request.path.parent.name == "live":
        return
    resolve = socket.getaddrinfo

    def guarded(host, *arguments, **keywords):
        name = host.decode() if isinstance(host, bytes) else host
        try:
            is_local = name in (None, "", "localhost") or bool(ipaddress.ip_address(name))  # a literal needs no DNS
        except ValueError:
            is_local = False
        if not is_local:
            pytest.fail(f"A test tried to look up {name}.")
        return resolve(host, *arguments, **keywords)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
