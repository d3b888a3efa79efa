"""Whole jobs at a usual size and at ten times that: each sampler, MAP, and wide and long jobs."""

import json
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from common import Daemon, Json, Settings, start_daemon
from growth import Timing, add_pairs, find_peer, growth_report, measure
from report import Report

# Every parameter is positive, so that every proposal applies.
FAULTS = """
functions {
  vector move_rng(vector from) { return to_vector(lognormal_rng(log(from), 0.05)); }
  real move_lpdf(vector to, vector from) { return lognormal_lpdf(to | log(from), 0.05); }
}
data { int D; vector[D] hours; array[D] int faults; }
parameters { vector<lower=0>[D] rate; }
model {
  rate ~ gamma(2, 2);
  tail(rate, D - 1) - head(rate, D - 1) ~ normal(0, 0.5);
  faults ~ poisson(rate .* hours);
}
"""

PROPOSALS: list[Json] = [
    {"type": "adaptive"},
    {"type": "uniform", "half_width": 0.05},
    {"type": "normal", "scale": 0.05},
    {"type": "lognormal", "sigma": 0.05},
    {"type": "independent", "distribution": "gamma", "arguments": [6, 6]},
    {"type": "custom", "draw": "move_rng", "density": "move_lpdf"},
]
SAMPLERS: dict[str, Json] = {
    **{f"NUTS, `{m}`": {"metric": m} for m in ("auto", "unit", "diagonal", "low_rank", "dense")},
    **{
        f"HMC, mass `{tuning}`": {"method": "hmc", "mass_tuning": tuning}
        for tuning in ("auto", "none", "hessian", "iterative")
    },
    **{
        f"HMC, step `{rule}`": {"method": "hmc", "step_adaptation": rule, "step_size": 0.1}
        for rule in ("ema", "none")
    },
    **{f"MH, `{p['type']}`": {"method": "mh", "proposal": p} for p in PROPOSALS},
    "Slice": {"method": "slice"},
    "Slice, with `width`": {"method": "slice", "width": 1},
}
DIMENSION, DRAWS = 20, 1000
EVALUATIONS = 200  # that NumPy makes in one turn


@dataclass(frozen=True)
class Faults:
    """The posterior of FAULTS in NumPy, without the Jacobian, over the logarithms of the rates."""

    hours: Any
    faults: Any

    @classmethod
    def simulate(cls, dimension: int) -> "Faults":
        rng = np.random.default_rng(dimension)
        hours = rng.uniform(1, 9, dimension).round(2)
        return cls(hours, rng.poisson(hours * rng.gamma(8, 1 / 8, dimension)))

    def job(self, **keys: Any) -> Json:
        data = {"hours": self.hours.tolist(), "faults": self.faults.tolist()}
        return {"model": {"stan": FAULTS}, "data": data, "seed": 1} | keys

    def loss(self, x: Any) -> Any:
        rate = np.exp(x)
        steps = rate[1:] - rate[:-1]
        return rate @ (2 + self.hours) - (1 + self.faults) @ x + 2 * steps @ steps

    def loss_and_gradient(self, x: Any) -> tuple[Any, Any]:
        rate = np.exp(x)
        steps, slope = rate[1:] - rate[:-1], 2 + self.hours
        loss = rate @ slope - (1 + self.faults) @ x + 2 * steps @ steps
        slope[1:] += 4 * steps
        slope[:-1] -= 4 * steps
        return loss, slope * rate - 1 - self.faults

    def seconds_for(self, function: Callable[[Any], object], count: int) -> float:
        x = np.zeros(len(self.hours))
        turn = measure(lambda: [function(x) for _ in range(EVALUATIONS)], turns=3)
        return turn.seconds * count / EVALUATIONS


def time_job(daemon: Daemon, job: Json) -> tuple[Timing, str]:
    """From the POST to the last byte of the summary. Also the path of the last such job."""
    body, replies = json.dumps(job).encode(), []
    timing = measure(lambda: replies.append(daemon.fetch("/v1/jobs?wait=300", body)), daemon, 3)
    return timing, ended_path(replies[-1])


def ended_path(reply: bytes) -> str:
    job = json.loads(reply)
    if job["state"] != "done":
        raise RuntimeError(f"a job is {job['state']}: {job['error']}")
    return f"/v1/jobs/{job['id']}"


def read_chains(daemon: Daemon, path: str) -> list[Json]:
    chains: list[Json] = daemon.call(f"{path}/diagnostics?variables=lp__&lags=1")["chains"]
    return chains


def time_sampler(
    daemon: Daemon, sampler: Json, dimension: int, draws: int
) -> tuple[Timing, Timing]:
    """Ours, and NumPy's for nothing but as many densities and gradients."""
    model = Faults.simulate(dimension)
    ours, path = time_job(daemon, model.job(sampler=sampler, draws=draws))
    chains = read_chains(daemon, path)
    kinds = {"densities": model.loss, "gradients": model.loss_and_gradient}
    seconds = [model.seconds_for(f, sum(c[kind] for c in chains)) for kind, f in kinds.items()]
    return ours, Timing(sum(seconds))


def time_map(
    daemon: Daemon, optimize: Any, dimension: int, chains: int
) -> tuple[Timing, Timing | None]:
    model = Faults.simulate(dimension)
    job = model.job(init="map", chains=chains, warmup=0, draws=1, sampler={"max_depth": 1})
    ours, path = time_job(daemon, job)
    if not optimize:
        return ours, None
    starts = np.random.default_rng(1).uniform(-2, 2, (chains, dimension))
    climb = partial(
        optimize.minimize, model.loss_and_gradient, jac=True, method="L-BFGS-B", tol=1e-12
    )
    estimate = read_chains(daemon, path)[0]["map"]["values"].values()
    if not np.allclose(list(estimate), np.exp(climb(starts[0]).x), atol=0.01):
        raise RuntimeError("the MAP estimate is not SciPy's")
    return ours, measure(lambda: [climb(start) for start in starts], turns=3)


def time_extension(daemon: Daemon, draws: int) -> tuple[Timing, Timing]:
    """Doubling a job, and a new job of that length."""
    job = Faults.simulate(DIMENSION).job
    paths = [f"/v1/jobs/{daemon.fit(job(draws=draws))[0]['id']}" for _ in range(3)]

    def extend() -> None:
        ended_path(daemon.fetch(f"{paths.pop()}/extend?wait=300", {"draws": draws}))

    return measure(extend, daemon, len(paths)), time_job(daemon, job(draws=2 * draws))[0]


def samplers(settings: Settings) -> Report:
    report = growth_report("Job")
    for name, sampler in SAMPLERS.items():
        with start_daemon(settings) as daemon:
            usual = time_sampler(daemon, sampler, DIMENSION, DRAWS)
            for grown, sizes in (("draws", (1, 10)), ("dimension", (10, 1))):
                tenfold = time_sampler(daemon, sampler, DIMENSION * sizes[0], DRAWS * sizes[1])
                add_pairs(report, f"{name}: {grown}", "NumPy's evaluations", usual, tenfold)
    optimize = find_peer("scipy.optimize")
    with start_daemon(settings) as daemon:
        for chains in (1, 4):
            pairs = [time_map(daemon, optimize, size, chains) for size in (1000, 10_000)]
            add_pairs(
                report, f"MAP, `chains: {chains}`: 1,000 parameters", "SciPy's L-BFGS-B", *pairs
            )
        pairs = [time_extension(daemon, draws) for draws in (DRAWS, 10 * DRAWS)]
        add_pairs(report, "Extending 1,000 draws by as many", "A new job of both", *pairs)
    return report


def time_storage(settings: Settings, job: Json, values: int) -> tuple[Timing, Timing]:
    """Ours, and NumPy's time to draw as many independent normals and write them to disk."""
    with start_daemon(settings) as daemon:
        ours, _ = time_job(daemon, job | {"seed": 1})
    rng, block = np.random.default_rng(1), 1 << 20

    def draw_and_write() -> None:
        with tempfile.TemporaryFile(dir=settings.build) as file:
            for start in range(0, values, block):
                file.write(rng.standard_normal(min(block, values - start)).data)
            file.flush()
            os.fdatasync(file)

    return ours, measure(draw_and_write, turns=3)


def large_jobs(settings: Settings) -> Report:
    report, peer = growth_report("Job"), "NumPy draws and writes"
    replicate = """data { int N; } parameters { real mu; } model { mu ~ std_normal(); }
        generated quantities { array[N] real y = normal_rng(rep_vector(mu, N), 1); }"""
    wide: dict[str, Callable[[int], Json]] = {
        "generated quantities": lambda n: {"model": {"stan": replicate}, "data": {"N": n}},
        "parameters": lambda n: Faults.simulate(n).job(warmup=100),
    }
    for name, job in wide.items():
        pairs = [time_storage(settings, job(n) | {"draws": 100}, 400 * n) for n in (5000, 50_000)]
        add_pairs(report, f"400 draws of 5,000 {name}", peer, *pairs)
    for method, columns in (("nuts", 8), ("mh", 3)):
        long: Json = {"model": {"name": "gamma"}, "sampler": {"method": method}}
        pairs = [
            time_storage(settings, long | {"draws": n // 4}, columns * n)
            for n in (1_000_000, 10_000_000)
        ]
        add_pairs(report, f"A million draws by `{method}`", peer, *pairs)
    return report
