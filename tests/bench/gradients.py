"""The time of one gradient, and of preparing a model."""

import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import simulate
from cmdstan import CmdStan, Compiled
from common import Form, Json, Settings, stan_job, start_daemon, status_megabytes
from report import Report, describe_ratios, figure, times

TURNS = 7
AGREEMENT = 1e-3  # of the largest component; ODE solvers at their default tolerances need this much

LOGISTIC_LOOP = """
data { int N, K; matrix[N, K] X; array[N] int<lower=0, upper=1> y; }
parameters { real alpha; vector[K] beta; }
model {
  alpha ~ normal(0, 2);
  beta ~ normal(0, 1);
  for (n in 1:N) y[n] ~ bernoulli_logit(alpha + X[n] * beta);
}
"""


@dataclass(frozen=True)
class Timer:
    """A running driver; gradient.c has the protocol."""

    process: "subprocess.Popen[bytes]"

    def read(self) -> list[float]:
        assert self.process.stdout and self.process.stderr
        if not (line := self.process.stdout.readline()):
            reason = self.process.stderr.read(200).decode(errors="replace")
            raise RuntimeError(reason or f"exit status {self.process.wait()}")
        return [float(word) for word in line.split()]

    def seconds_per_gradient(self, rounds: int) -> float:
        assert self.process.stdin
        with suppress(BrokenPipeError):  # read() gives the reason
            self.process.stdin.write(b"%d\n" % rounds)
            self.process.stdin.flush()
        return self.read()[0]

    def rounds_that_take(self, seconds: float) -> int:
        rounds = 1
        while True:
            start = time.perf_counter()
            self.seconds_per_gradient(rounds)
            if (took := time.perf_counter() - start) > seconds / 8:
                return max(1, int(rounds * seconds / took))
            rounds *= 4


@contextmanager
def start_timer(*command: Path) -> Iterator[Timer]:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe) as process:
        yield Timer(process)


def race(settings: Settings, program: Path, peer: Compiled, seconds: float) -> list[float]:
    """Seconds for our preparation, our gradient and CmdStan's gradient."""
    data = program.with_suffix(".json")
    points = peer.typical_points(data)
    with start_timer(settings.driver("gradient"), program, data, points) as ours:
        preparation, gradient = ours.read()[0], np.array(ours.read())
        with start_timer(peer.gradient_timer, data, points) as theirs:
            expected = np.array(theirs.read())
            difference = np.abs(gradient - expected).max() / (1 + np.abs(expected).max())
            if not difference < AGREEMENT:
                raise RuntimeError(f"the gradients differ by {difference:.1e}")
            turn = seconds / (2 * (TURNS + 1))
            sides = [(timer, timer.rounds_that_take(turn)) for timer in (ours, theirs)]
            turns = [[timer.seconds_per_gradient(n) for timer, n in sides] for _ in range(TURNS)]
    return [preparation, *np.median(turns, axis=0)]


def gradient(settings: Settings) -> Report:
    report = Report(["Program", "mcmcd, ns", "CmdStan, ns", "Speed-up", "Preparation, ms"])
    report.chart_title = "Gradients a second, as a multiple of CmdStan's"
    preparations = []
    for program, peer in CmdStan(settings).compile_all():
        try:
            share = settings.budget / len(settings.programs)
            preparation, ours, theirs = race(settings, program, peer, share)
        except RuntimeError as error:
            report.ratios[program.stem] = 0
            report.add(program.stem, f"failed: {error}")
            continue
        report.ratios[program.stem] = theirs / ours
        preparations.append(preparation * 1e3)
        cells = [figure(ours * 1e9), figure(theirs * 1e9), times(theirs / ours)]
        report.add(program.stem, *cells, figure(preparations[-1]))
    report.sort_worst_first()
    report.findings.append(describe_ratios("Gradients a second", report.ratios))
    if preparations:
        median, most = figure(statistics.median(preparations)), figure(max(preparations))
        report.findings.append(f"Preparation: a median of **{median} ms**, and at most {most} ms.")
    return report


def million(settings: Settings) -> Report:
    n, k, rng = 1_000_000, 10, np.random.default_rng(1)
    x = rng.normal(size=(n, k))
    y = rng.binomial(1, simulate.inv_logit(x @ rng.normal(0, 0.5, k)))
    report = Report(["A logistic loop, 1,000,000 rows by 10", "Seconds", "Peak memory, MB"])
    with tempfile.TemporaryDirectory() as folder:
        program, data, points = (Path(folder, f"loop.{end}") for end in ("stan", "json", "points"))
        program.write_text(LOGISTIC_LOOP)
        data.write_text(simulate.to_json({"N": n, "K": k, "X": x, "y": y}, decimals=4))
        points.write_bytes(rng.normal(0, 0.3, k + 1).tobytes())
        with start_timer(settings.driver("gradient"), program, data, points) as timer:
            preparation, _ = timer.read()[0], timer.read()
            peak = status_megabytes(timer.process.pid, "VmHWM")
            what = f"Reading {data.stat().st_size / 1e6:.0f} MB of JSON and preparing the model"
            report.add(what, figure(preparation), figure(peak))
            report.add("One gradient", figure(timer.seconds_per_gradient(10)))
        job: Json = {"chains": 1, "warmup": 0, "draws": 1, "sampler": {"max_depth": 1}}
        bodies = {"JSON": stan_job(program, **job)}
    names = [f"x{i}" for i in range(k)]
    table = simulate.to_csv(["y", *names], "%d" + ",%.4f" * k, np.column_stack([y, x]))
    keys = json.dumps(job | {"columns": {"X": names}}).encode()
    bodies["CSV"] = Form.of(model=LOGISTIC_LOOP.encode(), data=table, job=keys)
    for form, body in bodies.items():
        with start_daemon(settings) as daemon:
            _, seconds = daemon.fit(body)
            peak = status_megabytes(daemon.pid, "VmHWM")
        report.add(
            f"A job of one draw, from POST of {form} to summary", figure(seconds), figure(peak)
        )
    return report
