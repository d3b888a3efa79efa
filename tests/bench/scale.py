"""Daemons on one PostgreSQL database: what a second one gains, and what the database pays."""

import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack

from common import ENDLESS_JOB, SMALL_JOB, Daemon, Json, Settings, start_daemon
from postgres import start_postgres
from report import Report, figure, times

DIMENSION = 100
LONG_JOB: Json = {"model": {"name": "correlated_normal"}, "draws": 1000, "seed": 1}
BULKY_JOB: Json = {"model": {"name": "correlated_normal"}, "data": {"dimension": DIMENSION}}
LONG_JOBS, RUNNING_JOBS = 4, 16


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
            return (metric(first, "draws_total") - before) * DIMENSION / 1e6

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
            first.call("/v1/jobs", ENDLESS_JOB | {"seed": 1})
        time.sleep(0.5)  # for their first commits
        per_commit = cost("a commit of a long job", keep_running)
    report.findings += [
        f"Two one-worker daemons finish long jobs **{times(one / two)}** as fast as one.",
        f"The database spends {figure(per_job * 1e3)} ms of CPU time on a small job, and "
        f"{figure(per_commit * 1e3)} ms on a commit of a long one.",
    ]
    return report
