"""Measures mcmcd beside its peers. docs/benchmarks.md has the method."""

import argparse
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import batches
import gradients
import growth_database
import growth_samplers
import growth_submission
import results
import sampling
import scale
import service
import simulate
import tunings
import versus_numpyro
from cmdstan import CmdStan
from common import CORES, Settings
from growth import find_peer
from report import Report, save


@dataclass(frozen=True)
class Part:
    run: Callable[[Settings], Report]
    budget: float  # seconds; 0 for a fixed amount of work
    needs_cmdstan: bool = False
    takes_programs: bool = False
    needs_module: str = ""


PARTS = {
    "gradient": Part(gradients.gradient, 20, needs_cmdstan=True, takes_programs=True),
    "sampling": Part(sampling.sampling, 300, needs_cmdstan=True, takes_programs=True),
    "numpyro": Part(versus_numpyro.versus_numpyro, 0, needs_module="numpyro"),
    "first-fit": Part(sampling.first_fit, 0, needs_cmdstan=True),
    "batch": Part(batches.batch, 40, needs_cmdstan=True),
    "million": Part(gradients.million, 0),
    "metropolis": Part(sampling.metropolis, 5),
    "mass-tuning": Part(tunings.mass_tuning, 0),
    "samplers": Part(growth_samplers.samplers, 0),
    "large-jobs": Part(growth_samplers.large_jobs, 0),
    "submission": Part(growth_submission.submission, 0),
    "large-database": Part(growth_database.large_database, 0),
    "deletion": Part(growth_database.deletion, 0),
    "results": Part(results.usual_job, 0),
    "results-wide": Part(results.wide_job, 0),
    "results-long": Part(results.long_job, 0),
    "polling": Part(service.polling, 36),
    "latency": Part(service.latency, 9),
    "waiting": Part(service.waiting, 2),
    "memory": Part(service.memory, 300),
    "scale-out": Part(scale.scale_out, 40),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; default: all")
    add("--programs", type=Path, help="a folder of NAME.stan and NAME.json; default: our own")
    add("--only", nargs="+", default=[""], metavar="NAME", help="programs whose names start so")
    add("--label", help="ends the names of the results; default: the name of the programs' folder")
    add("--budget", type=float, metavar="SECONDS", help="for each part, compilation aside")
    add("--cmdstan", type=Path, default=os.environ.get("CMDSTAN"), help="default: $CMDSTAN")
    add("--build", type=Path, default=Path("build"), help="where make put mcmcd and the drivers")
    add("--cache", type=Path, help="for what CmdStan compiles; default: BUILD/bench/cmdstan")
    add("--page", type=Path, help="a Markdown page whose tables and charts are to be renewed")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    return arguments


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.split(": ")[1] for line in lines if line.startswith("model name"))
    return f"{CORES} cores of {next(names, os.uname().machine)}"


def main() -> int:
    arguments = parse_arguments()
    output = arguments.build / "bench"
    folder = arguments.programs or simulate.write_folder(output / "own")
    programs = sorted(p for p in folder.glob("*.stan") if p.stem.startswith(tuple(arguments.only)))
    if not programs:
        sys.exit(f"No program in {folder} was chosen.")
    if orphans := [p.name for p in programs if not p.with_suffix(".json").exists()]:
        sys.exit(f"These have no NAME.json beside them: {', '.join(orphans)}")
    cache = arguments.cache or output / "cmdstan"
    failures = 0
    for name in arguments.parts or PARTS:
        part, start = PARTS[name], time.monotonic()
        print(f"== {name}", flush=True)
        if part.needs_cmdstan and not arguments.cmdstan:
            print("Skipped: set CMDSTAN to the folder of an installed CmdStan.")
            failures += bool(arguments.parts)
            continue
        if part.needs_module and not find_peer(part.needs_module):
            failures += bool(arguments.parts)
            continue
        budget = arguments.budget or part.budget
        settings = Settings(arguments.build, programs, arguments.cmdstan, cache, budget)
        try:
            report = part.run(settings)
        except (RuntimeError, OSError) as error:
            print(f"Failed: {error}")
            failures += 1
            continue
        failures += 0 in report.ratios.values()
        if part.takes_programs:
            name = f"{name}-{arguments.label or folder.resolve().name}"
        report.machine = describe_machine()
        if part.needs_cmdstan:
            report.machine += f", beside CmdStan {CmdStan(settings).version}"
        save(report, name, output, arguments.page)
        took = time.monotonic() - start
        print(*report.findings, f"Wrote {output / name}.md after {took:.0f} s.", sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
