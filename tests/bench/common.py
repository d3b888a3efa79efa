"""What the parts of the benchmark share: their settings, and the daemon that they measure."""

import http.client
import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CORES = len(os.sched_getaffinity(0))

Json = dict[str, Any]

ENDLESS_JOB: Json = {"model": {"name": "correlated_normal"}, "draws": 10_000, "thin": 100_000}
SMALL_JOB: Json = {"model": {"name": "normal"}}


@dataclass(frozen=True)
class Settings:
    build: Path
    programs: list[Path]  # NAME.stan, with NAME.json beside it
    cmdstan: Path | None
    cache: Path
    budget: float  # seconds

    def driver(self, name: str) -> Path:
        return self.build / "tests/bench" / name


def status_megabytes(pid: int, field: str) -> float:
    """VmRSS is a process's resident memory, and VmHWM the most that it has been."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) * 1024 / 1e6


def stan_job(program: Path, **keys: Any) -> bytes:
    head = json.dumps({"model": {"stan": program.read_text()}} | keys).encode()
    return head[:-1] + b', "data": ' + program.with_suffix(".json").read_bytes() + b"}"


class Form(bytes):
    """A multipart body."""

    BOUNDARY = "8f1c5d0e7a2b4c69"

    @classmethod
    def of(cls, **parts: bytes) -> "Form":
        head = f'--{cls.BOUNDARY}\r\nContent-Disposition: form-data; name="%s"\r\n\r\n'
        fields = [(head % name).encode() + content + b"\r\n" for name, content in parts.items()]
        return cls(b"".join([*fields, f"--{cls.BOUNDARY}--\r\n".encode()]))


@dataclass(frozen=True)
class Daemon:
    pid: int
    port: int

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=330)

    def fetch(self, path: str, body: Json | bytes | None = None) -> bytes:
        with closing(self.connect()) as connection:
            return exchange(connection, path, body)

    def call(self, path: str, body: Json | bytes | None = None) -> Json:
        reply: Json = json.loads(self.fetch(path, body))
        return reply

    def delete(self, path: str) -> None:
        with closing(self.connect()) as connection:
            connection.request("DELETE", path)
            read_reply(connection)

    def fit(self, job: Json | bytes) -> tuple[Json, float]:
        """The finished job, and the seconds from its POST to the last byte of its summary."""
        start = time.perf_counter()
        text = self.fetch("/v1/jobs?wait=300", job)
        while True:
            seconds = time.perf_counter() - start
            reply = json.loads(text)
            if reply["state"] == "done":
                return reply, seconds
            if reply["state"] not in ("queued", "running"):
                raise RuntimeError(f"{reply['state']}: {(reply['error'] or {}).get('detail')}")
            text = self.fetch(f"/v1/jobs/{reply['id']}?wait=300")


def exchange(connection: http.client.HTTPConnection, path: str, body: Json | bytes | None) -> bytes:
    """A POST if there is a body, else a GET."""
    payload = json.dumps(body).encode() if isinstance(body, dict) else body
    form = {"Content-Type": f"multipart/form-data; boundary={Form.BOUNDARY}"}
    headers = form if isinstance(body, Form) else {}
    connection.request("GET" if body is None else "POST", path, payload, headers)
    return read_reply(connection)


def read_reply(connection: http.client.HTTPConnection) -> bytes:
    reply = connection.getresponse()
    text = reply.read()
    if reply.status >= 400:
        raise RuntimeError(f"{reply.status}: {json.loads(text)['detail']}")
    return text


@contextmanager
def start_daemon(settings: Settings, *options: str) -> Iterator[Daemon]:
    """A daemon with its default settings, on a new database, unless `options` differ."""
    # The build folder is on a real disk, where commits cost what they should; /tmp may not be.
    with tempfile.TemporaryDirectory(dir=settings.build) as folder:
        log = Path(folder, "log")
        command = [f"{settings.build}/mcmcd", "--listen", "127.0.0.1:0", "--db", f"{folder}/db"]
        environment = {k: v for k, v in os.environ.items() if not k.startswith("MCMCD_")}
        with (
            log.open("w") as file,
            subprocess.Popen([*command, *options], stderr=file, env=environment) as mcmcd,
        ):
            try:
                while not (address := re.search(r"127\.0\.0\.1:(\d+)\D", log.read_text())):
                    if mcmcd.poll() is not None:
                        raise RuntimeError(f"the daemon did not start: {log.read_text()}")
                    time.sleep(0.001)
                yield Daemon(mcmcd.pid, int(address[1]))
            finally:
                mcmcd.terminate()
