"""Whole fits: effective draws beside CmdStan's, and Metropolis-Hastings beside a NumPy loop."""

import json
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cmdstan import CHAINS, DRAWS, CmdStan, Compiled, read_rows
from common import Daemon, Json, Settings, stan_job, start_daemon
from report import Report, describe_ratios, figure, times

EIGHT_SCHOOLS = Path(__file__).resolve().parents[2] / "docs/examples/eight_schools.json"
MIXED_RHAT = 1.05


@dataclass(frozen=True)
class Fit:
    seconds: float
    gradients: float
    ess: float

    def cells(self) -> list[str]:
        return [figure(self.seconds), figure(self.ess) if self.ess else "did not mix"]


def worst_ess(diagnostics: Any) -> float:
    """From rows of bulk ESS, tail ESS and R-hat. It is 0 unless the chains agree."""
    rows = np.array(diagnostics, dtype=float).reshape(-1, 3)
    rows = rows[~np.isnan(rows[:, 2])]  # constants, such as the zeros of a Cholesky factor
    if len(rows) == 0 or rows[:, 2].max() > MIXED_RHAT:
        return 0
    return float(np.nan_to_num(rows[:, :2]).min())


def our_fit(daemon: Daemon, program: Path, limit: float) -> tuple[Fit, int]:
    """Also the number of parameters."""
    job, seconds = daemon.fit(stan_job(program, seed=1, timeout_s=limit))
    rows = [row for row in job["summary"]["variables"] if row["kind"] == "parameter"]
    ess = worst_ess([[row["ess_bulk"], row["ess_tail"], row["rhat"]] for row in rows])
    if any(warning["code"] == "stuck" for warning in job["summary"]["warnings"]):
        ess = 0
    chains = daemon.call(f"/v1/jobs/{job['id']}/progress")["chains"]
    return Fit(seconds, sum(chain["gradients"] for chain in chains), ess), len(rows)


def diagnose(settings: Settings, draws: Any) -> Any:
    """Rows for worst_ess, by the daemon's own code, from draws shaped (column, chain, draw)."""
    command = [str(settings.driver("ess")), str(CHAINS), str(DRAWS)]
    words = subprocess.check_output(command, input=draws.tobytes()).split()
    return np.array([float(word) for word in words]).reshape(-1, 3)


def read_peer_draws(settings: Settings, files: list[Path], parameters: int) -> tuple[float, float]:
    """The gradients spent after warm-up, and the ESS."""
    chains = []
    for names, rows in map(read_rows, files):
        first = names.index("energy__") + 1
        columns = [names.index("n_leapfrog__"), *range(first, first + parameters)]
        chains.append(np.loadtxt(rows, delimiter=",", usecols=columns))
    draws = np.transpose(chains, (2, 0, 1))
    return float(draws[0].sum()), worst_ess(diagnose(settings, draws[1:]))


def fit_both(
    settings: Settings, daemon: Daemon, program: Path, peer: Compiled, limit: float
) -> tuple[Fit, Fit]:
    data = program.with_suffix(".json")
    with tempfile.TemporaryDirectory(dir=settings.build) as folder:
        files, seconds = peer.sample(data, Path(folder), limit)
        ours, parameters = our_fit(daemon, program, limit)
        gradients, ess = read_peer_draws(settings, files, parameters)
    return ours, Fit(seconds, gradients + peer.warmup_gradients(data), ess)


def sampling(settings: Settings) -> Report:
    sides = [f"{side}, {what}" for side in ("mcmcd", "CmdStan") for what in ("s", "ESS")]
    report = Report(["Program", *sides, "ESS per gradient", "ESS per second"])
    report.chart_title = "Effective draws a second, as a multiple of CmdStan's"
    per_gradient: dict[str, float] = {}
    programs = CmdStan(settings).compile_all()
    deadline = time.monotonic() + settings.budget
    with start_daemon(settings) as daemon:
        for index, (program, peer) in enumerate(programs):
            name, left = program.stem, max(deadline - time.monotonic(), 1)
            limit = left * min(1, 4 / (len(programs) - index))  # most need far less than a share
            try:
                ours, theirs = fit_both(settings, daemon, program, peer, limit)
            except subprocess.TimeoutExpired:
                report.add(name, "", "", f"over {figure(limit)}")
                continue
            except subprocess.CalledProcessError as error:
                report.add(name, "", "", f"exit status {error.returncode}")
                continue
            except RuntimeError as error:
                per_gradient[name] = report.ratios[name] = 0
                report.add(name, f"failed: {str(error)[:200]}")
                continue
            ratios = []
            if theirs.ess:
                per_gradient[name] = ours.ess / theirs.ess * theirs.gradients / ours.gradients
                report.ratios[name] = ours.ess / theirs.ess * theirs.seconds / ours.seconds
                ratios = [times(per_gradient[name]), times(report.ratios[name])]
            report.add(name, *ours.cells(), *theirs.cells(), *ratios)
    report.sort_worst_first()
    report.findings.append(describe_ratios("ESS per second", report.ratios))
    report.findings.append(describe_ratios("ESS per gradient", per_gradient))
    if left_out := len(programs) - len(report.ratios):
        report.findings.append(f"Left out, because CmdStan did not finish or mix: {left_out}.")
    return report


def first_fit(settings: Settings) -> Report:
    job = json.loads(EIGHT_SCHOOLS.read_text())
    cmdstan = CmdStan(settings)
    cmdstan.prepare()
    with tempfile.TemporaryDirectory(dir=settings.build) as scratch:
        folder = Path(scratch).resolve()
        program, data = folder / "schools.stan", folder / "schools.json"
        program.write_text(job["model"]["stan"])
        data.write_text(json.dumps(job["data"]))
        start = time.perf_counter()
        files, _ = cmdstan.compile_sampler(program, folder).sample(data, folder, None)
        subprocess.run([cmdstan.home / "bin/stansummary", *files], capture_output=True, check=True)
        theirs = time.perf_counter() - start
    fits = []
    for _ in range(5):
        with start_daemon(settings) as daemon:
            fits.append(daemon.fit(job)[1])
    ours = statistics.median(fits)
    report = Report(["From source to summary", "mcmcd, s", "CmdStan, s", "Speed-up"])
    report.add("Eight schools", figure(ours), figure(theirs), times(theirs / ours))
    return report


def numpy_steps_per_second(steps: int) -> float:
    rng, draws = np.random.default_rng(1), np.empty(steps)
    x = log_pdf = 0.0
    start = time.perf_counter()
    for step in range(steps):
        proposed = x + rng.uniform(-4, 4)
        proposed_log_pdf = -0.5 * proposed * proposed
        if np.log(rng.random()) < proposed_log_pdf - log_pdf:
            x, log_pdf = proposed, proposed_log_pdf
        draws[step] = x
    return steps / (time.perf_counter() - start)


def metropolis(settings: Settings) -> Report:
    sampler = {"method": "mh", "proposal": {"type": "uniform", "half_width": 4}}
    job: Json = {"model": {"name": "normal"}, "sampler": sampler, "chains": 1, "warmup": 0}
    shapes = {"one in 1,000": (10_000, 1000), "every one": (1_000_000, 1)}
    turns: list[list[float]] = []
    deadline = time.monotonic() + settings.budget
    with start_daemon(settings) as daemon:
        while not turns or time.monotonic() < deadline:
            rates = [
                draws * thin / daemon.fit(job | {"draws": draws, "thin": thin})[1]
                for draws, thin in shapes.values()
            ]
            turns.append([*rates, numpy_steps_per_second(200_000)])
    *ours, theirs = np.median(turns, axis=0)
    report = Report(["Steps kept", "mcmcd, steps/s", "NumPy, steps/s", "Speed-up"])
    for kept, rate in zip(shapes, ours, strict=True):
        report.add(kept, figure(rate), figure(theirs), times(rate / theirs))
    return report
