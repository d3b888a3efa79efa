"""HMC's ways of tuning the mass, beside the default sampler. It counts, and times nothing."""

import json
import statistics
from pathlib import Path

from common import Daemon, Json, Settings, start_daemon
from report import Report, figure

EXAMPLE = Path(__file__).resolve().parents[2] / "docs/examples/hmc-correlated.json"
SHOWN = ["x[1]", "x[50]", "x[80]", "x[90]", "x[100]"]
SEEDS = range(1, 6)


def measure(daemon: Daemon, job: Json) -> list[float]:
    """The bulk ESS of those shown, the worst R-hat, the gradients and their yield."""
    fit, _ = daemon.fit(job)
    rows = {row["name"]: row for row in fit["summary"]["variables"]}
    chains = daemon.call(f"/v1/jobs/{fit['id']}/progress")["chains"]
    gradients = sum(chain["gradients"] for chain in chains)
    least = min(min(row["ess_bulk"], row["ess_tail"]) for row in rows.values())
    rhat = max(row["rhat"] for row in rows.values())
    return [*(rows[name]["ess_bulk"] for name in SHOWN), rhat, gradients, 1000 * least / gradients]


def mass_tuning(settings: Settings) -> Report:
    example = json.loads(EXAMPLE.read_text())
    jobs = {
        f"HMC, `{tuning}`": example | {"sampler": example["sampler"] | {"mass_tuning": tuning}}
        for tuning in ("none", "hessian", "iterative")
    } | {"Default NUTS": {"model": example["model"]}}
    totals = ["Worst R-hat", "Gradients", "Worst bulk or tail ESS to 1,000 gradients"]
    report = Report(["Sampler", f"Bulk ESS of {SHOWN[0]}", *SHOWN[1:], *totals])
    with start_daemon(settings) as daemon:
        for name, job in jobs.items():
            runs = [measure(daemon, job | {"seed": seed}) for seed in SEEDS]
            *sizes, rhat, gradients, rate = [
                statistics.median(each) for each in zip(*runs, strict=True)
            ]
            report.add(name, *map(figure, sizes), f"{rhat:.3f}", figure(gradients), figure(rate))
    return report
