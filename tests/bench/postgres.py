"""A PostgreSQL server of the benchmark's own, and what it has spent."""

import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from shutil import chown


def program(name: str) -> str:
    """Debian keeps the server's programs off the PATH."""
    return str(max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=name))


@dataclass(frozen=True)
class Postgres:
    pid: int
    url: str

    def cpu_seconds(self) -> float:
        """Of the server's processes that are alive, which include the daemons' connections."""
        nanoseconds = 0
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):  # it has ended
                if f"\nPPid:\t{self.pid}\n" in (process / "status").read_text():
                    nanoseconds += int((process / "schedstat").read_text().split()[0])
        return nanoseconds / 1e9

    def log_bytes(self) -> int:
        query = "SELECT pg_current_wal_lsn() - '0/0'"
        return int(subprocess.check_output([program("psql"), "-XAtc", query, self.url]))


@contextmanager
def start_postgres() -> Iterator[Postgres]:
    """With its default settings, and on a real disk. It refuses to run as root."""
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, socket.socket() as holder:
        if user:
            chown(folder, user)
        holder.bind(("127.0.0.1", 0))
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        port, password = holder.getsockname()[1], os.urandom(16).hex()
        Path(folder, "password").write_text(password)
        Path(folder, "password").chmod(0o644)
        quiet = subprocess.DEVNULL
        spawn = partial(subprocess.Popen, cwd=folder, user=user, stdout=quiet, stderr=quiet)
        options = ["-U", "mcmcd", "--pwfile=password", "--auth=md5", "--locale=C", "-E", "UTF8"]
        if spawn([program("initdb"), "-D", "data", *options]).wait():
            raise RuntimeError("initdb failed")
        address = ["-h", "127.0.0.1", "-p", str(port)]
        with spawn([program("postgres"), "-D", "data", "-k", "", *address]) as server:
            try:
                while subprocess.call([program("pg_isready"), "-q", *address]):
                    if server.poll() is not None:
                        raise RuntimeError("PostgreSQL did not start")
                    time.sleep(0.05)
                yield Postgres(server.pid, f"postgres://mcmcd:{password}@127.0.0.1:{port}/postgres")
            finally:
                server.terminate()
