"""A PostgreSQL server of the tests' own, which listens only on a private Unix socket."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

_INITDB = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
IS_INSTALLED = _INITDB is not None


class Postgres:
    def __init__(self, folder):
        self._folder = folder
        self._user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        if self._user:
            shutil.chown(folder, self._user)
        self._run(
            "initdb", "--username=betimes", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"
        )

    def url(self, database="postgres"):
        return f"postgresql+psycopg://betimes@/{database}?host={self._folder}"

    def start(self):
        self._run("pg_ctl", "start", "--log=log", f"--options=-c listen_addresses='' -k {self._folder}")

    def crash(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    @property
    def is_running(self):
        return Path(self._folder, "data", "postmaster.pid").exists()

    def _run(self, program, *arguments):
        command = [Path(_INITDB).resolve().with_name(program), "--pgdata=data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, stdout=subprocess.DEVNULL, check=True)


@contextmanager
def running_postgres():
    with TemporaryDirectory() as folder:
        server = Postgres(folder)
        server.start()
        try:
            yield server
        finally:
            if server.is_running:
                server.crash()
