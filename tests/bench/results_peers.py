"""What peers do with a fit's draws, which they already hold in memory. Each function returns the
peer's time, having checked any statistic against ours."""

import csv
import io
import os
import subprocess
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from growth import Timing, measure
from results_jobs import CHAINS, PARAMETERS, Fit, Lazy, np

pandas, arviz, figures = map(Lazy, ("pandas", "arviz", "matplotlib.figure"))
LAGS, BINS, DESCRIBED = 50, 40, 8  # the defaults of /diagnostics
PROBABILITIES = [0.025, 0.975]
QUANTILES = f"quantiles={','.join(map(str, PROBABILITIES))}"


def timed(action: Callable[[], Any]) -> tuple[Timing, Any]:
    results: list[Any] = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return measure(lambda: results.append(action())), results[-1]


def agree(what: str, ours: Any, theirs: Any, tolerance: float = 1e-9) -> None:
    if not np.allclose(ours, theirs, rtol=tolerance, atol=1e-12):
        raise RuntimeError(f"mcmcd and its peer disagree on {what}")


def column(rows: list[Any], key: str) -> list[float]:
    return [float(row[key]) for row in rows]


def agree_on_summary(ours: list[Any], theirs: list[Any], keys: dict[str, str]) -> None:
    """Programs end the sum of autocorrelations a little differently."""
    for key, their_key in keys.items():
        tolerance = {"rhat": 1e-4, "ess_bulk": 0.02}.get(key, 1e-8)
        agree(key, column(ours, key), column(theirs, their_key), tolerance)


def arviz_rows(draws: Any) -> list[Any]:
    data = arviz.from_dict({"posterior": {"x": draws}})
    table, count = arviz.summary(data, round_to="none"), draws.shape[0] * draws.shape[1]
    table["sd"] *= (count / (count - 1)) ** 0.5  # it divides by the count
    rows: list[Any] = table.to_dict("records")
    return rows


ARVIZ_KEYS = {key: key for key in ("mean", "sd", "ess_bulk")} | {"rhat": "r_hat"}


def arviz_summary(fit: Fit) -> Timing:
    draws = fit.outputs
    timing, rows = timed(lambda: arviz_rows(draws))
    agree_on_summary(fit.summary, rows, ARVIZ_KEYS)
    return timing


def stansummary(program: Path, fit: Fit) -> Timing:
    files = [fit.folder / f"chain{chain}.csv" for chain in range(1, CHAINS + 1)]
    for chain, file in enumerate(files, 1):
        file.write_bytes(fit.daemon.fetch(fit.path(f"draws.stan.csv?chain={chain}")))
    table = fit.folder / "summary.csv"

    def run() -> None:
        table.unlink(missing_ok=True)
        options = ["--sig_figs=12", f"--csv_filename={table}"]
        subprocess.run([str(program), *options, *map(str, files)], capture_output=True, check=True)

    timing = measure(run)
    lines = (line for line in table.read_text().splitlines() if not line.startswith("#"))
    rows = [row for row in csv.DictReader(lines) if not row["name"].endswith("__")]
    keys = {"mean": "Mean", "sd": "StdDev", "rhat": "R_hat"}
    agree_on_summary(fit.summary, rows, keys | {"ess_bulk": "ESS_bulk"})
    # In a few columns its tail ESS differs from that of R's posterior, which ours follows.
    ratios = np.divide(column(fit.summary, "ess_tail"), column(rows, "ESS_tail"))
    agree("ess_tail", np.median(ratios), 1, 0.01)
    return timing


def summary_table(write: str, fit: Fit) -> Timing:
    return measure(getattr(pandas.DataFrame(fit.summary), write))


def quantiles(fit: Fit) -> Timing:
    draws = fit.outputs
    timing, theirs = timed(lambda: np.quantile(draws, PROBABILITIES, axis=(0, 1)))
    rows = fit.call(f"summary?{QUANTILES}")["variables"]
    agree("quantiles", [column(rows, "q2.5"), column(rows, "q97.5")], theirs)
    return timing


def diagnostics(fit: Fit) -> Timing:
    draws = np.moveaxis(fit.outputs[:, :, :DESCRIBED], 2, 0).copy()
    pooled = draws.reshape(len(draws), -1)

    def describe() -> tuple[Any, Any, Any]:
        counts = [np.histogram(values, BINS)[0] for values in pooled]
        return autocorrelations(draws).mean(axis=1), counts, np.cov(pooled)

    timing, (correlations, counts, covariance) = timed(describe)
    ours = fit.call("diagnostics")
    agree("autocorrelations", [v["autocorrelation"] for v in ours["variables"]], correlations)
    agree("histograms", [v["histogram"]["counts"] for v in ours["variables"]], counts)
    agree("the covariance", ours["covariance"], covariance)
    return timing


def autocorrelations(draws: Any) -> Any:
    """Along the last axis."""
    points = 1 << (draws.shape[-1] + LAGS).bit_length()
    spectrum = np.fft.rfft(draws - draws.mean(axis=-1, keepdims=True), points)
    sums = np.fft.irfft(np.abs(spectrum) ** 2)[..., : LAGS + 1]
    return sums / sums[..., :1]


def frame_of(draws: Any, fit: Fit) -> Any:
    return pandas.DataFrame(draws.reshape(-1, draws.shape[-1]), columns=fit.names)


def to_csv(fit: Fit) -> Timing:
    head = io.BytesIO(fit.daemon.fetch(fit.path("draws.csv?chain=1&limit=100")))
    ours = pandas.read_csv(head, float_precision="round_trip")[fit.names]
    if not np.array_equal(ours, fit.draws[0, :100]):
        raise RuntimeError("draws.csv and draws.npy differ")
    frame = frame_of(fit.draws, fit)
    return measure(lambda: frame.to_csv(os.devnull))


def chain_to_csv(fit: Fit) -> Timing:
    frame = frame_of(fit.draws[0], fit)
    return measure(lambda: frame.to_csv(os.devnull, index=False))


def to_json(fit: Fit) -> Timing:
    frame = frame_of(fit.draws, fit)
    return measure(lambda: frame.to_json(os.devnull, orient="values", double_precision=15))


def save_npy(fit: Fit) -> Timing:
    draws = fit.draws
    return measure(lambda: np.save(fit.folder / "draws.npy", draws))


def query(route: str, compute: Callable[[Any], Any], fit: Fit) -> Timing:
    draws = fit.outputs
    timing, rows = timed(lambda: arviz_rows(compute(draws)))
    agree_on_summary([fit.call(route)], rows, ARVIZ_KEYS)
    return timing


def loo(models: int, fit: Fit) -> Timing:
    groups = {"x": fit.parameters}, {"y": fit.outputs[:, :, len(PARAMETERS) :].copy()}
    data = arviz.from_dict({"posterior": groups[0], "log_likelihood": groups[1]})
    # The tail has 3 sqrt(S / reff) draws, which ArviZ rounds down, and we and R's loo round up.
    draws = fit.outputs.shape[0] * fit.outputs.shape[1]
    reff = 9 * draws / (np.ceil(3 * np.sqrt(draws)) + 0.5) ** 2
    timing, all_theirs = timed(
        lambda: [arviz.loo(data, pointwise=True, reff=reff) for _ in range(models)]
    )
    agree("LOO", fit.call("loo")["pointwise_elpd"], all_theirs[0].elpd_i.values, 1e-7)
    return timing


def draw_panel(kind: str, axes: Any, draws: Any) -> None:
    """`draws` is by chain."""
    if kind == "trace":
        axes.plot(draws.T, linewidth=0.8)
    elif kind == "histogram":
        axes.hist(draws.ravel(), BINS, density=True)
    elif kind == "acf":
        correlations = autocorrelations(draws)
        axes.bar(range(LAGS + 1), correlations.mean(axis=0))
        axes.plot(correlations.T)
    else:
        for ranks in draws.ravel().argsort().argsort().reshape(draws.shape):
            axes.stairs(*np.histogram(ranks, 20, (0, draws.size)))


def draw_pair(axes: Any, x: Any, y: Any) -> None:
    """Thinned as ours is, for a picture of every draw would be far larger."""
    step = max(x.size // 5000, 1)
    axes.plot(x.T[::step], y.T[::step], ".")


def plot(kind: str, fit: Fit) -> Timing:
    variables = np.moveaxis(fit.parameters, 2, 0).copy()
    count = len(variables)

    def draw() -> None:
        figure = figures.Figure()
        if kind == "scatter":
            draw_pair(figure.subplots(), variables[0], variables[1])
        for row in range(count if kind != "scatter" else 0):
            if kind != "corner":
                draw_panel(kind, figure.add_subplot(count, 1, row + 1), variables[row])
                continue
            for left in range(row + 1):
                axes = figure.add_subplot(count, count, row * count + left + 1)
                if left < row:
                    draw_pair(axes, variables[left], variables[row])
                else:
                    draw_panel("histogram", axes, variables[row])
        figure.savefig(io.BytesIO(), format="svg")

    return measure(draw)
