"""Compiles Stan programs with an installed CmdStan's own makefile, and runs them."""

import hashlib
import os
import subprocess
import tempfile
import time
from array import array
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from common import Settings

GRADIENT_MAIN = Path(__file__).resolve().with_name("cmdstan_gradient.cpp")
CHAINS, DRAWS = 4, 1000
POINTS = 4
POINT_SEARCH_CPU_S = 3


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


def read_rows(path: Path) -> tuple[list[str], list[str]]:
    """The column names and the complete rows of one of CmdStan's CSV files."""
    lines = [line for line in path.read_text().split("\n")[:-1] if line and line[0] != "#"]
    return (lines[0].split(","), lines[1:]) if lines else ([], [])


@dataclass(frozen=True)
class Compiled:
    """One object file, linked once as the usual sampler and once as a gradient timer."""

    folder: Path

    @property
    def sampler(self) -> Path:
        return self.folder / "model"

    @property
    def gradient_timer(self) -> Path:
        return self.folder / "gradient"

    def sample(
        self, data: Path, folder: Path, limit: float | None, *settings: str
    ) -> tuple[list[Path], float]:
        """Runs all chains at once. Gives their files, and the seconds until the last one ended."""
        files = [folder / f"chain{chain}.csv" for chain in range(1, CHAINS + 1)]

        def run_chain(chain: int) -> float:
            command = [
                str(self.sampler),
                "sample",
                *settings,
                f"id={chain + 1}",
                "random",
                "seed=1",
            ]
            command += ["data", f"file={data}", "output", f"file={files[chain]}", "refresh=0"]
            # With a pipe to watch, run() sees the end at once, and does not poll for it.
            subprocess.run(command, capture_output=True, timeout=limit, check=True)
            return time.perf_counter()

        start = time.perf_counter()
        with ThreadPoolExecutor(CHAINS) as pool:
            return files, max(pool.map(run_chain, range(CHAINS))) - start

    def warmup_gradients(self, data: Path) -> int:
        """Counted in a run of its own, because saving the warm-up would slow a timed run."""
        path = self.folder / f"{digest(data)}.warmup"
        if not path.exists():
            with tempfile.TemporaryDirectory() as scratch:
                files, _ = self.sample(data, Path(scratch), None, "save_warmup=1", "num_samples=0")
                count = 0
                for names, rows in map(read_rows, files):
                    at = names.index("n_leapfrog__")
                    count += sum(int(row.split(",", at + 1)[at]) for row in rows)
            path.write_text(str(count))
        return int(path.read_text())

    def typical_points(self, data: Path) -> Path:
        """A file of unconstrained points: where a short run of CmdStan's NUTS ends up."""
        path = self.folder / f"{digest(data)}.points"
        if not path.exists():
            names, rows = self._short_run(data)
            first = names.index("energy__") + 1
            dim = (len(names) - first) // 3  # positions, momenta, gradients
            cells = (cell for row in rows[-POINTS:] for cell in row.split(",")[first : first + dim])
            path.write_bytes(array("d", map(float, cells)).tobytes())
        return path

    def _short_run(self, data: Path) -> tuple[list[str], list[str]]:
        settings = "num_warmup=200 num_samples=10 save_warmup=1 algorithm=hmc engine=nuts"
        with tempfile.TemporaryDirectory() as scratch:
            trace = Path(scratch, "trace.csv")
            command = [str(self.sampler), "sample", *settings.split(), "max_depth=6"]
            command += ["random", "seed=1", "data", f"file={data}", "output", "sig_figs=17"]
            command += [f"file={scratch}/draws.csv", f"diagnostic_file={trace}"]
            limit = ["prlimit", f"--cpu={POINT_SEARCH_CPU_S}"]
            subprocess.run([*limit, *command], capture_output=True, check=False)
            names, rows = read_rows(trace) if trace.exists() else ([], [])
        if not rows:
            raise RuntimeError("CmdStan drew no point")
        return names, rows


class CmdStan:
    def __init__(self, settings: Settings) -> None:
        assert settings.cmdstan
        self.home, self.programs = settings.cmdstan.resolve(), settings.programs
        stanc = subprocess.check_output([self.home / "bin/stanc", "--version"], text=True)
        self.version = stanc.split()[1].lstrip("v")
        self.cache = settings.cache.resolve() / self.version

    def compile_all(self) -> list[tuple[Path, Compiled]]:
        return [(program, self.compile(program)) for program in self.programs]

    def compile(self, program: Path) -> Compiled:
        compiled = Compiled(self.cache / digest(program))
        if compiled.gradient_timer.exists():
            return compiled
        print(f"CmdStan compiles {program.name}", flush=True)
        self.prepare()
        self.compile_sampler(program, compiled.folder)
        timer_object = compiled.sampler.with_suffix(".o").rename(compiled.folder / "gradient.o")
        self._make(compiled.gradient_timer, "gradient_main.o", f"CMDSTAN_MAIN={GRADIENT_MAIN}")
        timer_object.unlink()
        return compiled

    def prepare(self) -> None:
        """Makes the precompiled header and the main object that all programs share."""
        for target in (self._header, self.cache / "main.o"):
            self._make(target, "main.o")

    def compile_sampler(self, program: Path, folder: Path) -> Compiled:
        """What a user of CmdStan waits for with each new program."""
        compiled = Compiled(folder)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "model.stan").write_bytes(program.read_bytes())
        self._make(compiled.sampler, "main.o")
        return compiled

    @property
    def _header(self) -> Path:
        return self.cache / "include/stan/model/model_header.hpp.gch"

    def _make(self, target: Path, main_object: str, *variables: str) -> None:
        # Whatever depends on the flags goes to the cache, so the installation is left as it is.
        # The flags replace the environment's, because conda's would put -O2 after -O3.
        flags = {"CXXFLAGS": f"-march=native -I {self.cache}/include", "CPPFLAGS": "-DNDEBUG"}
        command = ["make", "-C", str(self.home), str(target), "O=3", "STANCFLAGS=--O1"]
        command += ["KEEP_OBJECT=true", "STAN_TARGETS=", f"PRECOMPILED_MODEL_HEADER={self._header}"]
        command += [f"CMDSTAN_MAIN_O={self.cache / main_object}", *variables]
        command += [f"--assume-old={GRADIENT_MAIN}"]
        environment = os.environ | flags | {"MAKEFLAGS": ""}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(f"CmdStan could not make {target.name}: {done.stderr[-600:]}")
