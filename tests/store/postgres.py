"""A PostgreSQL server of the tests' own, on loopback, which they can stop and start."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

PASSWORD = "hunter2-Zq"


def programs():
    """The folder that holds `initdb`, or None."""
    if named := os.environ.get("AGENTGATE_POSTGRES"):
        return Path(named)
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


class Postgres:
    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="agentgate-postgres-"))
        (self._folder / "password").write_text(PASSWORD)
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(self._folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"postgresql://gate:{PASSWORD}@127.0.0.1:{self.port}/postgres"
        self._run("initdb", "-U", "gate", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        self._run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {self.port} -c unix_socket_directories=")

    def stop(self, mode="immediate"):
        """`immediate` is a crash: the next start recovers from the log."""
        self._run("pg_ctl", "stop", "-m", mode)

    def new_store(self):
        return schema(self.url, f"s{uuid.uuid4().hex}")

    def _run(self, program, *arguments):
        command = [programs() / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, stdout=subprocess.DEVNULL, check=True)


def schema(url, name):
    """The URL of a store in a schema of that name."""
    sql(url, f"CREATE SCHEMA IF NOT EXISTS {name}")
    return f"{url}?options=-csearch_path%3D{name}"


def sql(url, query):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(query)
        return cursor.fetchall() if cursor.description else None
