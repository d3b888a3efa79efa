"""A database at a usual size and at ten times that: starting on it, listing, and deleting."""

import json
import os
import shutil
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

from common import Daemon, Json, Settings, exchange, start_daemon
from growth import Pair, Timing, add_pairs, growth_report, measure
from growth_submission import batch_of
from report import Report

TINY: Json = {"model": {"name": "normal"}, "chains": 1, "draws": 20}
REAL_JOBS = 100


def fill(settings: Settings, path: Path, jobs: int) -> None:
    """Runs some jobs and copies their rows. Only the oldest is labelled `first`, and failed."""
    failing = {"model": {"stan": 'transformed data { reject("no"); }'}, "label": "first"}
    with start_daemon(settings, "--db", str(path)) as daemon:
        daemon.fetch("/v1/jobs?wait=30", failing)
        for number in range(REAL_JOBS):
            daemon.fit(TINY | {"label": "nightly" if number % 2 else None})
    shifts = f"(WITH RECURSIVE s(n) AS (SELECT {REAL_JOBS} UNION ALL SELECT n + {REAL_JOBS} FROM s "
    shifts += f"WHERE n + {REAL_JOBS} < {jobs}) SELECT n FROM s)"
    changes = {"seq": "seq + n", "job": "job + n", "id": "lower(hex(randomblob(10)))"}
    with closing(sqlite3.connect(path)) as database, database:
        for table in ("jobs", "parts", "chains", "history", "tiles"):
            names = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            values = ", ".join(changes.get(name, name) for name in names)
            real = f"{names[0]} BETWEEN 2 AND {REAL_JOBS + 1}"
            database.execute(
                f"INSERT INTO {table} SELECT {values} FROM {shifts} CROSS JOIN {table} WHERE {real}"
            )


def time_start(settings: Settings, *options: str) -> Timing:
    """From starting the process to its first list of jobs."""
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        with start_daemon(settings, *options) as daemon:
            daemon.fetch("/v1/jobs")
            seconds.append(time.perf_counter() - start)
    return Timing(statistics.median(seconds))


def time_listing(daemon: Daemon, path: Path, query: dict[str, str | int]) -> Pair:
    """The peer is the same query in Python, with no HTTP."""
    tests = {"state": "state = :state", "label": "label = :label", "after": "seq < :after"}
    where = " AND ".join(["batch IS NULL", *(tests[key] for key in query if key in tests)])
    select = "SELECT id, state, label, verdict, created_ms, started_ms, finished_ms, "
    select += "(SELECT CAST(content AS TEXT) FROM parts WHERE job = seq AND name = 'spec') "
    select += f"FROM jobs WHERE {where} ORDER BY seq DESC LIMIT :limit"
    with closing(daemon.connect()) as connection, closing(sqlite3.connect(path)) as database:
        ours = partial(exchange, connection, f"/v1/jobs?{urlencode(query)}", None)

        def theirs() -> str:
            return json.dumps(database.execute(select, {"limit": 50} | query).fetchall())

        if [job["id"] for job in json.loads(ours())["jobs"]] != [
            j[0] for j in json.loads(theirs())
        ]:
            raise RuntimeError(f"the lists differ for {query}")
        return measure(ours, daemon), measure(theirs)


LISTS: dict[str, dict[str, str | int]] = {
    "the newest": {},
    "1,000 of them": {"limit": 1000},
    "a deep page": {"after": 200},
    "a common state": {"state": "done"},
    "a rare state": {"state": "failed"},
    "a common label": {"label": "nightly"},
    "a rare label": {"label": "first"},
    "a rare label, a common state": {"label": "first", "state": "done"},
    "a common label, a rare state": {"label": "nightly", "state": "failed"},
}


def time_batch_listing(daemon: Daemon, path: Path, items: int) -> Pair:
    """Ten batches hold the items, which fail at once."""
    listed = [{"key": str(number), "data": {"sd": -1}} for number in range(items // 10)]
    for _ in range(10):
        daemon.fetch("/v1/batches", {"model": {"name": "normal"}, "items": listed})
    select = "SELECT batch, state, count(*) FROM jobs WHERE batch IS NOT NULL GROUP BY batch, state"
    with closing(sqlite3.connect(path)) as database:
        theirs = measure(lambda: json.dumps(database.execute(select).fetchall()))
    return measure(lambda: daemon.fetch("/v1/batches"), daemon), theirs


def time_small_jobs(daemon: Daemon) -> list[Timing]:
    """Running one, and deleting it."""
    ids: list[str] = []
    running = measure(lambda: ids.append(daemon.fit(TINY)[0]["id"]))
    return [running, measure(lambda: daemon.delete(f"/v1/jobs/{ids.pop()}"), turns=len(ids))]


def time_database(settings: Settings, jobs: int) -> dict[tuple[str, str], Pair]:
    """By the row's name and its peer's."""
    with start_daemon(settings) as daemon:
        on_empty = [*time_small_jobs(daemon), time_start(settings)]
    with tempfile.TemporaryDirectory(dir=settings.build) as folder:
        path = Path(folder, "db")
        fill(settings, path, jobs)
        starting = time_start(settings, "--db", str(path))
        with start_daemon(settings, "--db", str(path)) as daemon:
            rows = {
                (f"Listing {name}", "`sqlite3`"): time_listing(daemon, path, query)
                for name, query in LISTS.items()
            }
            on_full = [*time_small_jobs(daemon), starting]
            batches = time_batch_listing(daemon, path, jobs)
            rows["Listing ten batches, of as many items in all", "`sqlite3`"] = batches
    names = ("A tiny job", "Deleting it", "Start-up")
    for name, ours, theirs in zip(names, on_full, on_empty, strict=True):
        rows[name, "An empty database"] = ours, theirs
    return rows


def add_rows(report: Report, *sizes: dict[tuple[str, str], Pair]) -> None:
    for row in sizes[0]:
        add_pairs(report, *row, *(size[row] for size in sizes))


def large_database(settings: Settings) -> Report:
    report = growth_report("Request", ("10,000 jobs", "100,000 jobs"))
    add_rows(report, *(time_database(settings, jobs) for jobs in (10_000, 100_000)))
    return report


def make_long_job(daemon: Daemon, factor: int) -> str:
    job = {"model": {"name": "gamma"}, "draws": 250_000 * factor}
    return f"/v1/jobs/{daemon.fit(job)[0]['id']}"


def make_batch(daemon: Daemon, factor: int) -> str:
    batch = batch_of(2000 * factor, chains=1, warmup=20, draws=20, sampler={"max_depth": 3})
    return f"/v1/batches/{daemon.call('/v1/batches?wait=300', batch)['id']}"


def time_deletion(
    settings: Settings, name: str, make: Callable[[Daemon, int], str], factor: int
) -> dict[tuple[str, str], Pair]:
    """Another client runs tiny jobs, one after another, until the file has shrunk."""
    with tempfile.TemporaryDirectory(dir=settings.build) as folder:
        path, copy = Path(folder, "db"), Path(folder, "copy")
        with start_daemon(settings, "--db", str(path)) as daemon:
            target = make(daemon, factor)
        size = path.stat().st_size
        with path.open("rb") as source, copy.open("wb") as file:
            shutil.copyfileobj(source, file)
            os.fsync(file)
        unlinking = measure(copy.unlink, turns=1)
        with start_daemon(settings, "--db", str(path)) as daemon, ThreadPoolExecutor(1) as pool:
            before = [daemon.fit(TINY)[1] for _ in range(50)]
            meanwhile: list[float] = []
            start = time.perf_counter()
            answer = pool.submit(measure, lambda: daemon.delete(target), daemon, 1)
            while not meanwhile or path.stat().st_size > size / 5:
                meanwhile.append(daemon.fit(TINY | {"ttl_s": 0.1})[1])
                if time.perf_counter() - start > 120:
                    raise RuntimeError("the database does not shrink")
                time.sleep(0.01)
            shrunk = Timing(time.perf_counter() - start)
    return {
        (f"{name}: the answer", "Unlinking the file"): (answer.result(), unlinking),
        (f"{name}: until the space is free", "Unlinking the file"): (shrunk, unlinking),
        **{
            (f"{name}: the {which} tiny job meanwhile", "The same before"): (
                Timing(pick(meanwhile)),
                Timing(pick(before)),
            )
            for which, pick in PICKS.items()
        },
    }


PICKS: dict[str, Callable[[list[float]], float]] = {"median": statistics.median, "slowest": max}


def deletion(settings: Settings) -> Report:
    report = growth_report("Deleting")
    for name, make in (("A million draws", make_long_job), ("A batch of 2,000", make_batch)):
        add_rows(report, *(time_deletion(settings, name, make, factor) for factor in (1, 10)))
    return report
