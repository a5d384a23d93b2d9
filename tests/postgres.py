"""A throwaway PostgreSQL server on loopback."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg

PASSWORD = "a-password-for-the-tests"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Postgres:
    def __init__(self, folder):
        found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
        assert found, "These tests need PostgreSQL's server programs; `make test` installs them."
        self._programs, self._data, self.port = Path(found).parent, folder / "data", free_port()
        # The server refuses to run as root.
        self._user = {"user": "nobody", "cwd": "/"} if os.geteuid() == 0 else {}
        if self._user:
            shutil.chown(folder, "nobody")
        self._run("initdb", "--auth=trust", "--username=loopbot", "--encoding=UTF8", "--no-locale", "--no-sync")

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "--log", self._data / "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=fast")

    def new_database(self):
        name, server = f"test_{uuid.uuid4().hex}", f"postgresql://loopbot:{PASSWORD}@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments, "-D", self._data]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._user)


@contextlib.contextmanager
def running_postgres():
    with tempfile.TemporaryDirectory(prefix="loopbot-postgres-") as folder:
        server = Postgres(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()
