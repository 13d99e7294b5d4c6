import gc
import ipaddress
import os
import shutil
import socket
import subprocess
import tempfile
from glob import glob
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

# A forked child must not collect what earlier tests left: the finalizer of a native object may wait on a lost thread.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=gc.freeze)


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


@pytest.fixture(scope="session")
def postgres_server():
    """A real PostgreSQL on loopback, as a superuser's URL with a password and no database.

    With AGENTGATE_POSTGRES set to the folder of its programs, as in CI, its tests cannot be skipped.
    """
    named = os.environ.get("AGENTGATE_POSTGRES")
    initdb = shutil.which(
        "initdb", path=named or os.pathsep.join([*os.get_exec_path(), *glob("/usr/lib/postgresql/*/bin")])
    )
    if initdb is None:
        (pytest.fail if named else pytest.skip)(
            "No PostgreSQL: put `initdb` on PATH, or its folder in AGENTGATE_POSTGRES."
        )
    programs, password = Path(initdb).resolve().parent, f"pw-{os.urandom(8).hex()}"
    user = "nobody" if os.name == "posix" and os.geteuid() == 0 else None  # it refuses to run as root
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(password)
        for path in (folder, Path(folder, "password")) if user else ():
            shutil.chown(path, user)
        run(
            "initdb",
            "-U",
            "owner",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
        )
        settings = f"-h 127.0.0.1 -p {port} -c unix_socket_directories= -c fsync=off"
        run("pg_ctl", "-o", settings, "-l", "log", "-w", "start")
        try:
            yield f"postgresql://owner:{password}@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "-m", "immediate", "-w", "stop")


@pytest.fixture
def postgres_url(postgres_server):
    """An empty database of this test's own."""
    import psycopg

    name = f"test_{os.urandom(6).hex()}"
    with psycopg.connect(f"{postgres_server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield f"{postgres_server}/{name}"
        connection.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
