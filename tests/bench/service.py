"""The daemon as a service, on loopback: polling, latency under load, waiting clients, memory."""

import json
import re
import resource
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass

from common import (
    CORES,
    ENDLESS_JOB,
    SMALL_JOB,
    Daemon,
    Settings,
    exchange,
    start_daemon,
    status_megabytes,
)
from postgres import start_postgres
from report import Report, figure, times

HTTP_THREADS = 2  # as many as the daemon has
WAITING_CLIENTS = 2000
MEMORY_JOBS, MEMORY_STAGES, MEMORY_CLIENTS = 50_000, 10, 20


@dataclass(frozen=True)
class Load:
    rate: float
    median_ms: float
    p99_ms: float


def run_wrk(port: int, path: str, connections: int, seconds: float) -> Load:
    options = ["--latency", "-t1", f"-c{connections}", f"-d{max(1, round(seconds))}"]
    text = subprocess.check_output(["wrk", *options, f"http://127.0.0.1:{port}{path}"], text=True)
    if "Non-2xx" in text or "Socket errors" in text:
        raise RuntimeError(f"some requests failed:\n{text}")
    milliseconds = {"us": 1e-3, "ms": 1, "s": 1e3}
    percentiles = re.findall(r"^ +(?:50|99)% +([\d.]+)(\w+)", text, flags=re.MULTILINE)
    median, p99 = (float(value) * milliseconds[unit] for value, unit in percentiles)
    return Load(float(text.split("Requests/sec:")[1].split()[0]), median, p99)


def start_long_job(daemon: Daemon, chains: int) -> str:
    """Its path, once it is sampling."""
    path = f"/v1/jobs/{daemon.call('/v1/jobs', ENDLESS_JOB | {'chains': chains})['id']}"
    while True:
        progress = daemon.call(f"{path}/progress")
        if progress["state"] not in ("queued", "running"):
            raise RuntimeError(f"the long job is {progress['state']}")
        if any(chain["phase"] == "sampling" for chain in progress["chains"]):
            return path
        time.sleep(0.05)


def poll_path(daemon: Daemon, job: str) -> str:
    """What a client that follows a job asks for: its progress, without history that it has seen."""
    return f"{job}/progress?after={daemon.call(f'{job}/progress')['cursor']}"


def polling(settings: Settings) -> Report:
    report = Report(["Polling", "mcmcd, replies/s", "Bare, replies/s", "Ratio"])
    turns, pipe = 3, subprocess.PIPE
    seconds = settings.budget / (12 * turns)

    def compare(what: str, path: str) -> None:
        command = [
            str(settings.driver("bare_http")),
            str(HTTP_THREADS),
            daemon.fetch(path).decode(),
        ]
        with subprocess.Popen(command, stdin=pipe, stdout=pipe) as bare:
            assert bare.stdout
            ports = (daemon.port, int(bare.stdout.readline()))
            rates = [run_wrk(port, path, 64, seconds).rate for port in ports * turns]
        ours, theirs = statistics.median(rates[0::2]), statistics.median(rates[1::2])
        report.add(what, figure(ours), figure(theirs), times(ours / theirs))

    with start_daemon(settings) as daemon:
        finished = f"/v1/jobs/{daemon.fit(SMALL_JOB)[0]['id']}"
        compare("A finished job, with its summary", finished)
        compare("Its progress", poll_path(daemon, finished))
        running = start_long_job(daemon, 1)
        compare("A running job", running)
        compare("Its progress", poll_path(daemon, running))
    with start_postgres() as postgres, start_daemon(settings, "--db", postgres.url) as daemon:
        compare("A finished job, on PostgreSQL", f"/v1/jobs/{daemon.fit(SMALL_JOB)[0]['id']}")
        running = start_long_job(daemon, 1)
        with start_daemon(settings, "--db", postgres.url, "--workers", "0") as daemon:
            compare("The progress of another daemon's job there", poll_path(daemon, running))
    return report


def latency(settings: Settings) -> Report:
    report = Report(["With every worker busy", "Median, ms", "p99, ms"])
    seconds = settings.budget / 3
    with start_daemon(settings) as daemon:
        job, _ = (start_long_job(daemon, CORES) for _ in range(2))
        for what, path in (("Progress", poll_path(daemon, job)), ("The job's state", job)):
            load = run_wrk(daemon.port, path, 16, seconds)
            report.add(what, figure(load.median_ms), figure(load.p99_ms))
        fits: list[float] = []
        while len(fits) < 2 or sum(fits) < seconds * 1e3:
            fits.append(daemon.fit(SMALL_JOB)[1] * 1e3)
    p99 = statistics.quantiles(fits, n=100, method="inclusive")[-1]
    report.add("A small job, from POST to summary", figure(statistics.median(fits)), figure(p99))
    return report


def waiting(settings: Settings) -> Report:
    report = Report([f"{WAITING_CLIENTS:,} clients wait for one job", "Result"])
    with start_daemon(settings) as daemon, ExitStack() as stack:
        most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        job = start_long_job(daemon, 1)
        before = status_megabytes(daemon.pid, "VmRSS")
        clients = [stack.enter_context(closing(daemon.connect())) for _ in range(WAITING_CLIENTS)]
        for client in clients:
            client.request("GET", f"{job}?wait=300")
        load = run_wrk(daemon.port, poll_path(daemon, job), 16, settings.budget)
        grown = status_megabytes(daemon.pid, "VmRSS") - before
        start = time.perf_counter()
        daemon.call(f"{job}/cancel", b"")
        replies = [client.getresponse().read() for client in clients]
        seconds = time.perf_counter() - start
    told = sum(json.loads(reply).get("state") == "cancelled" for reply in replies)
    report.add("Memory for each, kB", figure(grown * 1e3 / WAITING_CLIENTS))
    report.add("p99 of other clients' polls meanwhile, ms", figure(load.p99_ms))
    report.add("Clients told that the job has ended", f"{told:,}")
    report.add("From its end to the last reply, s", figure(seconds))
    return report


def memory(settings: Settings) -> Report:
    report = Report(["Jobs done", "Resident memory, MB", "Jobs/s"])
    job = json.dumps(SMALL_JOB | {"chains": 1, "warmup": 20, "draws": 20}).encode()
    deadline = time.monotonic() + settings.budget

    def submit(count: int) -> int:
        with closing(daemon.connect()) as connection:
            for done in range(count):
                if time.monotonic() > deadline:
                    return done
                reply = json.loads(exchange(connection, "/v1/jobs?wait=300", job))
                if reply["state"] != "done":
                    raise RuntimeError(f"a job is {reply['state']}: {reply['error']}")
        return count

    total, shares = 0, [MEMORY_JOBS // MEMORY_STAGES // MEMORY_CLIENTS] * MEMORY_CLIENTS
    with start_daemon(settings) as daemon, ThreadPoolExecutor(MEMORY_CLIENTS) as clients:
        while total < MEMORY_JOBS and (start := time.monotonic()) < deadline:
            done = sum(clients.map(submit, shares))
            total, rate = total + done, done / (time.monotonic() - start)
            report.add(f"{total:,}", figure(status_megabytes(daemon.pid, "VmRSS")), figure(rate))
    return report
