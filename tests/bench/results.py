"""Every way of reading a job's results, on a usual, a wide and a long job."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import results_peers as peers
from common import Settings, start_daemon
from growth import Peer, Timing, add_growth, growth_report, measure
from report import Report
from results_jobs import PARAMETERS, Fit, Shape, np

# A peer is timed at ten times the size only if that is quick, and its draws fit in memory.
PEER_SECONDS, PEER_VALUES = 0.5, 100_000_000
ONE = "variables=log_lik[2]"


@dataclass(frozen=True)
class Row:
    what: str
    ours: Callable[[Fit], Timing]
    peer: str
    theirs: Callable[[Fit], Timing]
    is_available: bool = True
    is_ours: bool = False  # the baseline is something else that the daemon does


def get(route: str) -> Callable[[Fit], Timing]:
    return lambda fit: measure(lambda: fit.download(route), fit.daemon)


def finishing(fit: Fit) -> Timing:
    return Timing(fit.finishing, fit.whole.megabytes)


def predict(fit: Fit) -> Timing:
    return measure(fit.predict, fit.daemon, turns=1)


def compare(fit: Fit) -> Timing:
    path = f"/v1/compare?jobs={fit.id},{fit.prediction}"
    return measure(lambda: fit.daemon.fetch(path), fit.daemon)


def list_rows(settings: Settings) -> Iterator[Row]:
    has_arviz, has_pandas, has_numpy = bool(peers.arviz), bool(peers.pandas), bool(np)
    program = (settings.cmdstan or Path()) / "bin/stansummary"
    yield Row("Last draw to done", finishing, "ArviZ summary", peers.arviz_summary, has_arviz)
    stansummary = partial(peers.stansummary, program)
    yield Row("The same", finishing, "stansummary", stansummary, has_numpy and program.exists())
    for route, write in (("", "to_json"), (".csv", "to_csv"), (".txt", "to_string")):
        table = partial(peers.summary_table, write)
        yield Row(f"`summary{route}`", get(f"summary{route}"), f"pandas {write}", table, has_pandas)
    other = get(f"summary?{peers.QUANTILES}")
    yield Row("Other quantiles", other, "NumPy quantile", peers.quantiles, has_numpy)
    yield Row("`diagnostics`", get("diagnostics"), "NumPy", peers.diagnostics, has_numpy)
    yield Row("`draws.csv`", get("draws.csv"), "pandas to_csv", peers.to_csv, has_pandas)
    chain = get("draws.stan.csv?chain=1")
    yield Row("`draws.stan.csv`", chain, "pandas to_csv", peers.chain_to_csv, has_pandas)
    yield Row("`draws.json`", get("draws.json"), "pandas to_json", peers.to_json, has_pandas)
    yield Row("`draws.npy`", get("draws.npy"), "NumPy save", peers.save_npy, has_numpy)
    for expression, compute in (
        ("slope/spread", lambda draws: draws[:, :, 1] / draws[:, :, 2]),
        ("sum(log_lik)", lambda draws: draws[:, :, len(PARAMETERS) :].sum(axis=2)),
    ):
        route = f"query?expr={expression}"
        theirs = partial(peers.query, route, compute)
        yield Row(f"Query `{expression}`", get(route), "NumPy and ArviZ", theirs, has_arviz)
    yield Row("`loo`", get("loo"), "ArviZ loo", partial(peers.loo, 1), has_arviz)
    yield Row("`predict`, to done", predict, "The fit", lambda fit: fit.whole, is_ours=True)
    yield Row("`compare` of two", compare, "ArviZ loo, twice", partial(peers.loo, 2), has_arviz)
    for kind in ("trace", "histogram", "acf", "rank", "scatter", "corner"):
        ours, theirs = get(f"plots/{kind}.svg"), partial(peers.plot, kind)
        yield Row(f"`{kind}.svg`", ours, "Matplotlib", theirs, bool(peers.figures))
    yield Row(
        "`progress.svg`", get("plots/progress.svg"), "`progress`", get("progress"), is_ours=True
    )


def time_peer(row: Row, narrow: Fit, usual: Fit, tenfold: Fit) -> Peer:
    if not row.is_available:
        return Peer(row.peer)
    row.theirs(narrow)  # a first call imports and sets up more
    first = row.theirs(usual)
    is_quick = first.seconds < PEER_SECONDS and tenfold.values < PEER_VALUES
    return Peer(row.peer, first, row.theirs(tenfold) if row.is_ours or is_quick else None)


@contextmanager
def fit_all(settings: Settings, usual: Shape, tenfold: Shape) -> Iterator[list[Fit]]:
    """A narrow job comes first, and warms up the daemon."""
    with (
        start_daemon(settings) as daemon,
        tempfile.TemporaryDirectory(dir=settings.build) as folder,
    ):
        yield [Fit(daemon, shape, Path(folder)) for shape in (Shape(5, 1000), usual, tenfold)]


def add_rows(report: Report, settings: Settings, fits: list[Fit]) -> None:
    for row in list_rows(settings):
        usual, tenfold = map(row.ours, fits[1:])
        add_growth(report, row.what, usual, tenfold, time_peer(row, *fits))


def usual_job(settings: Settings) -> Report:
    report = growth_report("110 columns", ("4,000 draws", "40,000"))
    with fit_all(settings, Shape(100, 1000), Shape(100, 10_000)) as fits:
        add_rows(report, settings, fits)
    return report


def long_job(settings: Settings) -> Report:
    report = growth_report("8 columns", ("1 million draws", "10 million"))
    with fit_all(settings, Shape(3, 250_000, "mh"), Shape(3, 2_500_000, "mh")) as fits:
        add_rows(report, settings, fits)
    return report


def wide_job(settings: Settings) -> Report:
    report = growth_report("4,000 draws", ("5,000 columns", "50,000"))
    with fit_all(settings, Shape(4990, 1000), Shape(49_990, 1000)) as fits:
        for what, route in (
            ("summary", f"summary?{ONE}"),
            ("other quantiles", f"summary?{ONE}&{peers.QUANTILES}"),
            ("diagnostics", f"diagnostics?{ONE}"),
            ("CSV", f"draws.csv?{ONE}"),
            ("query", "query?expr=log_lik[2]"),
            ("trace", f"plots/trace.svg?{ONE}"),
        ):
            baseline, *ours = map(get(route), fits)
            peer = Peer("A job of 15 columns", baseline, baseline)
            add_growth(report, f"One element: {what}", ours[0], ours[1], peer)
        add_rows(report, settings, fits)
    return report
