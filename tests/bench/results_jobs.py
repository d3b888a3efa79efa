"""The finished jobs whose results are read, and their draws in the forms that peers take."""

import io
import json
import random
import time
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from common import Daemon, Json, exchange
from growth import Timing, find_peer, measure

CHAINS = 4
PROGRAM = """
data {
  int N;
  vector[N] dose;
  vector[N] response;
}
parameters {
  real base;
  real slope;
  real<lower=0> spread;
}
model {
  base ~ normal(10, 2);
  slope ~ normal(0, 1);
  spread ~ gamma(8, 8);
  response ~ student_t(5, base + slope * dose, spread);
}
generated quantities {
  vector[N] log_lik;
  for (n in 1:N) {
    log_lik[n] = student_t_lpdf(response[n] | 5, base + slope * dose[n], spread);
  }
}
"""
PARAMETERS = ["base", "slope", "spread"]
ACTIVE = ("queued", "running")
SINK = bytearray(1 << 20)


class Lazy:
    """A peer's module, imported when it is first used. It is false if it is missing."""

    def __init__(self, name: str) -> None:
        self._name = name

    @cached_property
    def _module(self) -> Any:
        return find_peer(self._name)

    def __bool__(self) -> bool:
        return self._module is not None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module, name)


np = Lazy("numpy")


@dataclass(frozen=True)
class Shape:
    observations: int
    draws: int  # in each chain
    method: str = "nuts"

    def job(self) -> bytes:
        rng = random.Random(self.observations)
        dose = [rng.uniform(-2, 2) for _ in range(self.observations)]
        response = [10 + 0.3 * x + rng.gauss(0, 1) * rng.lognormvariate(0, 0.3) for x in dose]
        data = {"N": self.observations, "dose": dose, "response": response}
        job: Json = {"model": {"stan": PROGRAM}, "data": data, "sampler": {"method": self.method}}
        return json.dumps(job | {"chains": CHAINS, "draws": self.draws, "seed": 1}).encode()


class Fit:
    """Runs a job to its end, and notes how long that took."""

    def __init__(self, daemon: Daemon, shape: Shape, folder: Path) -> None:
        self.daemon, self.shape, self.folder = daemon, shape, folder
        self.id = ""
        self.finishing = 0.0  # seconds from the last draw to done, or a poll more
        self.prediction: str | None = None
        job = shape.job()
        self.whole: Timing = measure(lambda: self._follow(job), daemon, turns=1)

    def _follow(self, job: bytes) -> None:
        start = sampling = time.perf_counter()
        self.id, query = self.daemon.call("/v1/jobs", job)["id"], ""
        with closing(self.daemon.connect()) as connection:
            while True:
                asked = time.perf_counter()
                progress = json.loads(exchange(connection, self.path(f"progress{query}"), None))
                drawn = sum(chain["draws"] for chain in progress["chains"])
                if drawn == CHAINS * self.shape.draws or progress["state"] not in ACTIVE:
                    break
                sampling, query = asked, f"?after={progress['cursor']}"
                time.sleep((asked - start) / 200)
        wait_until_done(self.daemon, self.id)
        self.finishing = time.perf_counter() - sampling

    def path(self, route: str) -> str:
        return f"/v1/jobs/{self.id}/{route}"

    def call(self, route: str) -> Json:
        return self.daemon.call(self.path(route))

    def download(self, route: str) -> None:
        """Reads a reply to its end, and keeps none of it."""
        with closing(self.daemon.connect()) as connection:
            connection.request("GET", self.path(route))
            reply = connection.getresponse()
            if reply.status != 200:
                raise RuntimeError(f"{route}: {reply.status}: {reply.read().decode()}")
            while reply.readinto(SINK):
                pass

    def predict(self) -> None:
        self.prediction = self.daemon.call(self.path("predict"), {"data": {}})["id"]
        wait_until_done(self.daemon, str(self.prediction))

    @cached_property
    def names(self) -> list[str]:
        names: list[str] = self.call("draws.json?limit=0")["variables"]
        return names

    @property
    def values(self) -> int:
        return CHAINS * self.shape.draws * len(self.names)

    def array(self, query: str) -> Any:
        """By chain, draw and column."""
        return np.load(io.BytesIO(self.daemon.fetch(self.path(f"draws.npy?{query}"))))

    @cached_property
    def draws(self) -> Any:
        """With the sampler's columns."""
        return self.array("")

    @cached_property
    def outputs(self) -> Any:
        return np.ascontiguousarray(self.draws[:, :, self.names.index(PARAMETERS[0]) :])

    @cached_property
    def parameters(self) -> Any:
        return self.array(f"variables={','.join(PARAMETERS)}")

    @cached_property
    def summary(self) -> list[Json]:
        rows: list[Json] = self.call("summary")["variables"]
        return rows


def wait_until_done(daemon: Daemon, job: str) -> None:
    """Asks for no summary rows but one, so that writing them out is not timed."""
    daemon.fetch(f"/v1/jobs/{job}/summary?variables={PARAMETERS[0]}&wait=300")
    state = daemon.call(f"/v1/jobs/{job}/progress")["state"]
    if state != "done":
        raise RuntimeError(f"a job is {state}")
