"""Daemons on one PostgreSQL database: what a second one gains, and what the database pays."""

import os
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from shutil import chown

from common import Daemon, Json, Settings, start_daemon
from report import Report, figure, times

DIMENSION = 100
LONG_JOB: Json = {"model": {"name": "correlated_normal"}, "draws": 1000, "seed": 1}
SMALL_JOB: Json = {"model": {"name": "normal"}}
BULKY_JOB: Json = {"model": {"name": "correlated_normal"}, "data": {"dimension": DIMENSION}}
LONG_JOBS, RUNNING_JOBS = 4, 16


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


def metric(daemon: Daemon, name: str) -> float:
    return float(daemon.fetch("/metrics").decode().split(f"\nmcmcd_{name} ")[1].split()[0])


def time_long_jobs(daemon: Daemon, job: Json) -> float:
    start = time.perf_counter()
    for name in [daemon.call("/v1/jobs", job)["id"] for _ in range(LONG_JOBS)]:
        if (state := daemon.call(f"/v1/jobs/{name}?wait=300")["state"]) != "done":
            raise RuntimeError(f"a long job is {state}")
    return time.perf_counter() - start


def fit_for(daemon: Daemon, job: Json, seconds: float) -> list[float]:
    fits: list[float] = []
    while sum(fits) < seconds:
        fits.append(daemon.fit(job)[1])
    return fits


def scale_out(settings: Settings) -> Report:
    report = Report(["On PostgreSQL", "Result"])
    tenth = settings.budget / 10
    with start_postgres() as postgres, ExitStack() as stack:
        shared = ("--workers", "1", "--db", postgres.url)
        first = stack.enter_context(start_daemon(settings, *shared))

        def cost(unit: str, work: Callable[[], float]) -> float:
            """`work` returns how many units it has done. Returns the CPU seconds of one."""
            written, cpu = postgres.log_bytes(), postgres.cpu_seconds()
            count = work()
            cpu = (postgres.cpu_seconds() - cpu) / count
            kilobytes = (postgres.log_bytes() - written) / count / 1e3
            report.add(f"The database's CPU time for {unit}, ms", figure(cpu * 1e3))
            report.add(f"Its log for {unit}, kB", figure(kilobytes))
            return cpu

        trial = 30
        thin = round(trial * 0.8 * tenth / first.fit(LONG_JOB | {"thin": trial})[1])
        job = LONG_JOB | {"thin": max(thin, 1)}
        one = time_long_jobs(first, job)
        iterations = metric(first, "iterations_total")
        with start_daemon(settings, *shared) as second:
            two = time_long_jobs(first, job)
            taken = metric(second, "iterations_total")
        share = taken / (taken + metric(first, "iterations_total") - iterations)
        report.add(f"{LONG_JOBS} long jobs on one daemon with one worker, s", figure(one))
        report.add("The same on two such daemons, all sent to the first, s", figure(two))
        report.add("The second daemon's share of the iterations", f"{share:.0%}")

        fits: list[float] = []

        def run_small() -> float:
            fits.extend(fit_for(first, SMALL_JOB, tenth))
            return len(fits)

        def keep_running() -> float:
            before = metric(first, "commits_total")
            time.sleep(1.5 * tenth)
            return metric(first, "commits_total") - before

        def store_draws() -> float:
            before = metric(first, "draws_total")
            fit_for(first, BULKY_JOB, tenth / 2)
            dimension: int = DIMENSION
            return (metric(first, "draws_total") - before) * dimension / 1e6

        busy = metric(first, "worker_seconds_total")
        per_job = cost("a small job", run_small)
        worker_per_job = (metric(first, "worker_seconds_total") - busy) / len(fits)
        report.add("A worker's time for that job, ms", figure(worker_per_job * 1e3))
        report.add("That job from POST to summary, ms", figure(statistics.median(fits) * 1e3))
        with start_daemon(settings, "--workers", "1") as alone:
            fits = fit_for(alone, SMALL_JOB, tenth / 3)
        report.add("The same on SQLite, ms", figure(statistics.median(fits) * 1e3))
        cost("a million values of draws", store_draws)
        for _ in range(RUNNING_JOBS):
            first.call("/v1/jobs", LONG_JOB | {"draws": 10_000, "thin": 100_000})
        time.sleep(0.5)  # for their first commits
        per_commit = cost("a commit of a long job", keep_running)
    report.findings += [
        f"Two one-worker daemons finish long jobs **{times(one / two)}** as fast as one.",
        f"The database spends {figure(per_job * 1e3)} ms of CPU time on a small job, and "
        f"{figure(per_commit * 1e3)} ms on a commit of a long one.",
    ]
    return report
