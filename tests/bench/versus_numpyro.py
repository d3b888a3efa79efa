"""Effective draws a second beside NumPyro's NUTS, which numpyro_fits.py runs."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import simulate
from common import Daemon, Json, Settings, start_daemon
from growth import measure
from report import Report, describe_ratios, figure, times
from sampling import EIGHT_SCHOOLS, Fit, diagnose, worst_ess

# XLA's runtime dispatches each operation of a loop by itself, unless the loop is tiny. This has it
# compile whole loops, which makes NumPyro several times faster on cheap densities.
WHOLE_LOOPS = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=100000000"
MOST_STANDARD_ERRORS = 5


def our_jobs(folder: Path) -> dict[str, Json]:
    normal = {"dimension": 100, "correlation": 0.9}
    jobs = {
        "correlated_normal": {"model": {"name": "correlated_normal"}, "data": normal},
        "eight_schools": json.loads(EIGHT_SCHOOLS.read_text()),
    }
    simulate.write_folder(folder)
    for name in ("item_response", "stochastic_volatility", "discrete_choice"):
        jobs[name] = {
            "model": {"stan": (folder / f"{name}.stan").read_text()},
            "data": json.loads((folder / f"{name}.json").read_text()),
        }
    return jobs


def run_numpyro(name: str, folder: Path, flags: str, *methods: str) -> tuple[str, float]:
    """The fastest chain method, and its seconds. The draws are left in the folder."""
    script = Path(__file__).with_name("numpyro_fits.py")
    command = [sys.executable, str(script), name, f"{folder}/data.json", f"{folder}/draws.npz"]
    environment = os.environ | {"XLA_FLAGS": flags, "JAX_PLATFORMS": "cpu"}
    run = subprocess.run([*command, *methods], env=environment, capture_output=True, text=True)
    if run.returncode:
        raise RuntimeError(f"NumPyro failed on {name}: {run.stderr[-300:]}")
    method, seconds = run.stdout.split()
    return method, float(seconds)


def read_draws(folder: Path, parameters: list[Json]) -> Any:
    """Shaped (column, chain, draw), in the order of our summary."""
    names = dict.fromkeys(row["name"].split("[")[0] for row in parameters)
    with np.load(folder / "draws.npz") as saved:
        return np.moveaxis(np.dstack([saved[name] for name in names]), 2, 0)


def check_means(name: str, parameters: list[Json], draws: Any, diagnostics: Any) -> None:
    ours, our_errors = np.array([[row["mean"], row["mcse_mean"]] for row in parameters]).T
    their_errors = draws.std(axis=(1, 2)) / np.sqrt(diagnostics[:, 0])
    gaps = np.abs(ours - draws.mean(axis=(1, 2))) / np.hypot(our_errors, their_errors)
    if not gaps.max() < MOST_STANDARD_ERRORS:
        worst = parameters[gaps.argmax()]["name"]
        raise RuntimeError(f"{name}: the means of {worst} are {gaps.max():.1f} errors apart")


def our_fit(daemon: Daemon, job: Json) -> tuple[Fit, list[Json]]:
    """Also the summary's rows of parameters."""
    body = json.dumps(job | {"seed": 1}).encode()
    rows = [
        row for row in daemon.fit(body)[0]["summary"]["variables"] if row["kind"] == "parameter"
    ]
    ess = worst_ess([[row["ess_bulk"], row["ess_tail"], row["rhat"]] for row in rows])
    return Fit(measure(lambda: daemon.fetch("/v1/jobs?wait=300", body)).seconds, 0, ess), rows


def versus_numpyro(settings: Settings) -> Report:
    theirs = ["NumPyro, s", "With whole loops, s", "NumPyro, ESS", "Its chains"]
    report = Report(
        ["Model", "mcmcd, s", "mcmcd, ESS", *theirs, "ESS per second", "Beside whole loops"]
    )
    plain_ratios, tuned_ratios = {}, {}
    with tempfile.TemporaryDirectory() as scratch, start_daemon(settings) as daemon:
        folder = Path(scratch)
        for name, job in our_jobs(folder).items():
            (folder / "data.json").write_text(json.dumps(job["data"]))
            ours, parameters = our_fit(daemon, job)
            method, plain = run_numpyro(name, folder, "")
            draws = read_draws(folder, parameters)
            diagnostics = diagnose(settings, draws)
            check_means(name, parameters, draws, diagnostics)
            # Whole loops do nothing for vectorized chains.
            _, tuned = run_numpyro(name, folder, WHOLE_LOOPS, "parallel", "sequential")
            ess = worst_ess(diagnostics)
            tuned_ess = worst_ess(diagnose(settings, read_draws(folder, parameters)))
            if not ess or not tuned_ess:
                raise RuntimeError(f"NumPyro did not mix on {name}")
            plain_ratios[name] = ours.ess / ours.seconds / (ess / plain)
            tuned_ratios[name] = ours.ess / ours.seconds / (tuned_ess / tuned)
            peer = [figure(plain), figure(tuned), f"{figure(ess)} / {figure(tuned_ess)}", method]
            report.add(
                name, *ours.cells(), *peer, times(plain_ratios[name]), times(tuned_ratios[name])
            )
    report.findings.append(describe_ratios("ESS per second", plain_ratios, "NumPyro"))
    report.findings.append(describe_ratios("With whole loops", tuned_ratios, "NumPyro"))
    return report
