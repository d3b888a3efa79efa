"""Rows that time one feature at a usual size and at ten times that, beside a peer or a baseline."""

import importlib
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import Daemon, status_megabytes
from report import Report, figure, times

MOST_TURNS = 9
ENOUGH_SECONDS = 0.3


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float | None = None  # the daemon's peak resident memory meanwhile


@dataclass(frozen=True)
class Peer:
    """Another program or a stated baseline. A size at which it was not timed is None."""

    name: str
    usual: Timing | None = None
    tenfold: Timing | None = None


def find_peer(module: str) -> Any:
    """The module, or None. It is untyped, so that mypy passes where it is not installed."""
    try:
        return importlib.import_module(module)
    except ImportError:
        print(f"Skipped {module}: the Python that PYTHON names lacks it.", flush=True)
        return None


def measure(
    action: Callable[[], object], daemon: Daemon | None = None, turns: int = MOST_TURNS
) -> Timing:
    """The median of up to `turns` calls, fewer if they are slow, and the daemon's peak memory."""
    if daemon:
        Path(f"/proc/{daemon.pid}/clear_refs").write_text("5")  # resets VmHWM: see proc(5)
    seconds: list[float] = []
    while len(seconds) < turns and sum(seconds) < ENOUGH_SECONDS:
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    peak = status_megabytes(daemon.pid, "VmHWM") if daemon else None
    return Timing(statistics.median(seconds), peak)


def growth_report(subject: str, sizes: tuple[str, str] = ("Usual", "Tenfold")) -> Report:
    """An empty table for add_growth."""
    ours = [*(f"{size}, ms" for size in sizes), "Growth", "Peak, MB"]
    return Report([subject, *ours, "Beside", "Its times, ms", "Its time over ours"])


def add_growth(report: Report, what: str, usual: Timing, tenfold: Timing, peer: Peer) -> None:
    """The cells of memory and of the peer hold both sizes, as in "12 / 95"."""
    ours, theirs = (usual, tenfold), (peer.usual, peer.tenfold)

    def both(cells: list[str]) -> str:
        return " / ".join(cell or "–" for cell in cells) if any(cells) else ""

    ratios = [times(b.seconds / a.seconds) if b else "" for a, b in zip(ours, theirs, strict=True)]
    report.add(
        what,
        *(figure(timing.seconds * 1e3) for timing in ours),
        times(tenfold.seconds / usual.seconds),
        both([figure(timing.megabytes) if timing.megabytes else "" for timing in ours]),
        peer.name if any(theirs) else f"{peer.name} (skipped)",
        both([figure(timing.seconds * 1e3) if timing else "" for timing in theirs]),
        both(ratios),
    )


Pair = tuple[Timing, Timing | None]  # ours and the peer's, at one size


def add_pairs(report: Report, what: str, peer: str, usual: Pair, tenfold: Pair) -> None:
    add_growth(report, what, usual[0], tenfold[0], Peer(peer, usual[1], tenfold[1]))
