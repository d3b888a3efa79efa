"""Getting work in, at a usual size and at ten times that: data, programs, points and batches."""

import io
import itertools
import json
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import simulate
from batches import PROGRAM, simulate_product
from common import Daemon, Form, Json, Settings, start_daemon
from gradients import LOGISTIC_LOOP
from growth import Pair, Timing, add_pairs, find_peer, growth_report, measure
from growth_samplers import Faults
from report import Report

BY_SHOP = """
data { int N, K, S; matrix[N, K] X; array[N] int<lower=1, upper=S> shop; vector[N] y; }
parameters { vector[S] level; vector[K] beta; }
model { y ~ normal(level[shop] + X * beta, 1); }
"""


def time_post(daemon: Daemon, path: str, body: bytes) -> Timing:
    return measure(lambda: daemon.fetch(path, body), daemon, turns=5)


def time_json(daemon: Daemon, rows: int, columns: int, decimals: int = 6) -> Pair:
    rng = np.random.default_rng(1)
    data = {"X": rng.normal(size=(rows, columns)), "y": rng.integers(2, size=rows)}
    head = json.dumps({"model": {"stan": LOGISTIC_LOOP}})
    body = f'{head[:-1]}, "data": {simulate.to_json(data, decimals)}}}'.encode()
    return time_post(daemon, "/v1/jobs", body), measure(lambda: json.loads(body), turns=3)


def time_table(daemon: Daemon, pandas: Any, rows: int, columns: int, levels: int) -> Pair:
    rng, names = np.random.default_rng(1), [f"x{k}" for k in range(columns)]
    cells = np.column_stack([rng.permutation(rows) % levels, rng.normal(size=(rows, columns + 1))])
    table = simulate.to_csv(["shop", "y", *names], "Shop %d" + ",%.5f" * (columns + 1), cells)
    job = json.dumps({"columns": {"X": names}}).encode()
    ours = time_post(daemon, "/v1/jobs", Form.of(model=BY_SHOP.encode(), data=table, job=job))
    if not pandas:
        return ours, None
    return ours, measure(
        lambda: pandas.read_csv(io.BytesIO(table), dtype={"shop": "category"}), turns=3
    )


def time_check(daemon: Daemon, parameters: int) -> Pair:
    """Each program is new to the daemon. The peer compiles the same statements as Python."""
    names = [f"b{i}" for i in range(parameters)]
    terms = [f"normal_lpdf({b} | 0.5 * {a}, exp({a} / 9))" for a, b in itertools.pairwise(names)]
    declarations = "".join(f"real {name};\n" for name in names)
    statements = "".join(f"target += {term};\n" for term in terms)
    program, serial = f"parameters {{{declarations}}} model {{{statements}}}", itertools.count()
    ours = measure(
        lambda: daemon.fetch("/v1/models", {"stan": f"{program} // {next(serial)}"}), daemon
    )
    return ours, measure(lambda: compile(statements, "program", "exec"))


def time_density(daemon: Daemon, points: int, dimension: int) -> Pair:
    model = Faults.simulate(dimension)
    x = np.random.default_rng(1).normal(size=(points, dimension))
    body = json.dumps(model.job(points=x.tolist())).encode()

    def evaluate() -> str:
        replies = []
        for point in np.array(json.loads(body)["points"]):
            loss, gradient = model.loss_and_gradient(point)
            replies.append([loss, gradient.tolist(), np.exp(point).tolist()])
        return json.dumps(replies)

    return time_post(daemon, "/v1/density", body), measure(evaluate, turns=3)


def batch_of(items: int, **keys: Any) -> Json:
    products = [simulate_product(number) for number in range(100)]
    listed = [{"key": str(i), "data": products[i % len(products)]} for i in range(items)]
    return {"model": {"stan": PROGRAM.read_text()}, "seed": 1, "items": listed} | keys


def time_batch_submission(daemon: Daemon, items: int) -> Pair:
    body = json.dumps(batch_of(items)).encode()
    return time_post(daemon, "/v1/batches", body), measure(lambda: json.loads(body), turns=3)


def time_batch(daemon: Daemon, items: int) -> Pair:
    batch = batch_of(items)
    body = json.dumps(batch).encode()

    def fit_all() -> None:
        reply = daemon.call("/v1/batches?wait=300", body)
        if daemon.fetch(f"/v1/batches/{reply['id']}/results").count(b'"done"') != items:
            raise RuntimeError(f"not every item is done: {reply['counts']}")

    job = {"model": batch["model"], "data": batch["items"][0]["data"]}
    one = time_post(daemon, "/v1/jobs?wait=300", json.dumps(job).encode())
    return measure(fit_all, daemon, turns=3), Timing(one.seconds * items)


def submission(settings: Settings) -> Report:
    report, table = growth_report("Request"), partial(time_table, pandas=find_peer("pandas"))
    loads, read_csv, numpy = "`json.loads`", "`pandas.read_csv`", "NumPy and `json`"
    # Each row has its peer, the argument that grows, and the usual arguments.
    rows: list[tuple[str, str, Callable[..., Pair], str, dict[str, int]]] = [
        ("JSON", loads, time_json, "rows", {"rows": 50_000, "columns": 10}),
        (
            "JSON in full precision",
            loads,
            partial(time_json, decimals=17),
            "rows",
            {"rows": 20_000, "columns": 10},
        ),
        ("JSON", loads, time_json, "columns", {"rows": 200, "columns": 1000}),
        ("CSV", read_csv, table, "rows", {"rows": 50_000, "columns": 10, "levels": 20}),
        ("CSV", read_csv, table, "columns", {"rows": 200, "columns": 1000, "levels": 20}),
        ("CSV", read_csv, table, "levels", {"rows": 200_000, "columns": 1, "levels": 10_000}),
        ("A new program", "Python's `compile`", time_check, "parameters", {"parameters": 200}),
        ("Density", numpy, time_density, "points", {"points": 1000, "dimension": 20}),
        ("Density", numpy, time_density, "dimension", {"points": 10, "dimension": 2000}),
        ("Storing a batch", loads, time_batch_submission, "items", {"items": 5000}),
        ("Fitting a batch", "As many single jobs", time_batch, "items", {"items": 100}),
    ]
    for name, peer, run, grown, usual in rows:
        options = [] if run is time_batch else ["--workers", "0"]  # what is stored stays queued
        with start_daemon(settings, *options) as daemon:
            pairs = [run(daemon, **usual | {grown: usual[grown] * factor}) for factor in (1, 10)]
        add_pairs(report, f"{name}: {usual[grown]:,} {grown}", peer, *pairs)
    return report
