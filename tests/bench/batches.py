"""Many small fits: one batch, beside a compiled CmdStan executable that is run once a fit."""

import json
import math
import random
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from cmdstan import CHAINS, CmdStan, Compiled, read_rows
from common import CORES, Json, Settings, start_daemon
from report import Report, figure, times

PROGRAM = Path(__file__).resolve().parents[2] / "docs/examples/demand.stan"
WEEKS = 52
OUR_FITS, THEIR_FITS = 50, 2  # for each second of the budget
CHECKED_FITS = 5


@dataclass(frozen=True)
class Run:
    fits: int
    seconds: float
    elasticities: list[float]  # posterior means of the first few

    @property
    def rate(self) -> float:
        return self.fits / self.seconds


def simulate_product(number: int) -> Json:
    rng = random.Random(number)
    level, elasticity, sigma = rng.gauss(5, 1), rng.gauss(-1.5, 0.5), rng.uniform(0.1, 0.4)
    price = [round(rng.uniform(2, 6), 2) for _ in range(WEEKS)]
    units = [round(rng.lognormvariate(level + elasticity * math.log(p), sigma), 3) for p in price]
    return {"N": WEEKS, "price": price, "units": units}


def run_batch(settings: Settings, products: list[Json], keys: Json) -> Run:
    """Timed from the POST to the last byte of the results."""
    items = [{"key": str(number), "data": data} for number, data in enumerate(products)]
    batch = {"model": {"stan": PROGRAM.read_text()}, "seed": 1, "items": items} | keys
    body = json.dumps(batch).encode()
    with start_daemon(settings) as daemon:
        start = time.perf_counter()
        reply = daemon.call("/v1/batches?wait=300", body)
        text = daemon.fetch(f"/v1/batches/{reply['id']}/results")
        seconds = time.perf_counter() - start
    if reply["counts"]["done"] != len(items):
        raise RuntimeError(f"not every item is done: {reply['counts']}")
    summaries = {int(line["key"]): line["summary"] for line in map(json.loads, text.splitlines())}
    means = [summaries[number]["variables"][1]["mean"] for number in range(CHECKED_FITS)]
    return Run(len(summaries), seconds, means)


def mean_elasticity(files: list[Path]) -> float:
    return statistics.fmean(
        float(row.split(",")[names.index("elasticity")])
        for names, rows in map(read_rows, files)
        for row in rows
    )


def run_cmdstan(settings: Settings, compiled: Compiled, products: list[Json]) -> Run:
    """A process for each fit, as many at once as there are cores. It makes no summary."""
    with tempfile.TemporaryDirectory(dir=settings.build) as scratch:
        folder = Path(scratch)
        for number, data in enumerate(products):
            (folder / f"{number}.json").write_text(json.dumps(data))

        def fit(number: int) -> None:
            command = [str(compiled.sampler), "sample", f"num_chains={CHAINS}", "random", "seed=1"]
            command += ["data", f"file={folder}/{number}.json"]
            command += ["output", f"file={folder}/{number}.csv", "refresh=0"]
            subprocess.run(command, capture_output=True, check=True)

        start = time.perf_counter()
        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(fit, range(len(products))))
        seconds = time.perf_counter() - start
        means = [mean_elasticity(list(folder.glob(f"{n}_*.csv"))) for n in range(CHECKED_FITS)]
    return Run(len(products), seconds, means)


def batch(settings: Settings) -> Report:
    compiled = CmdStan(settings).compile(PROGRAM)
    n_ours = max(round(OUR_FITS * settings.budget), CHECKED_FITS)
    n_theirs = max(round(THEIR_FITS * settings.budget), CHECKED_FITS)
    products = [simulate_product(number) for number in range(n_ours)]
    theirs = run_cmdstan(settings, compiled, products[:n_theirs])
    report = Report(["Fitted by", "Fits", "Seconds", "Fits/s", "Ratio"])
    report.add(
        "CmdStan, once a fit", f"{theirs.fits:,}", *map(figure, (theirs.seconds, theirs.rate))
    )
    variants: dict[str, Json] = {"every draw stored": {}, "`save: []`": {"save": []}}
    for name, keys in variants.items():
        ours = run_batch(settings, products, keys)
        if math.dist(ours.elasticities, theirs.elasticities) > 0.05:
            raise RuntimeError(f"the fits disagree: {ours.elasticities}, {theirs.elasticities}")
        ratio = times(ours.rate / theirs.rate)
        report.add(
            f"A batch, {name}", f"{ours.fits:,}", *map(figure, (ours.seconds, ours.rate)), ratio
        )
        report.findings.append(f"With {name}, a batch makes **{ratio}** CmdStan's fits a second.")
    return report
