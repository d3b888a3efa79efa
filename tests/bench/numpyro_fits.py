"""The other side of the part `numpyro`: five posteriors, compiled ahead of time and then fitted.

This is a script, because JAX takes its devices from the environment and keeps its threads:
    numpyro_fits.py MODEL DATA.json DRAWS.npz [CHAIN_METHOD...]
"""

import importlib
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from cmdstan import CHAINS, DRAWS
from growth import MOST_TURNS, measure

# Imported by name, so that mypy passes where they are not installed.
numpyro: Any = importlib.import_module("numpyro")
jax: Any = importlib.import_module("jax")
dist, jnp, sample = numpyro.distributions, jax.numpy, numpyro.sample

Data = dict[str, Any]


def truncated(name: str, prior: Any, support: Any, shape: tuple[int, ...] = ()) -> Any:
    """A parameter whose declared bounds are narrower than its prior's."""
    value = sample(name, dist.ImproperUniform(support, (), shape))
    numpyro.factor(f"{name}_prior", prior.log_prob(value).sum())
    return value


def correlated_normal(data: Data) -> None:
    n, rho = int(data["dimension"]), float(data["correlation"])
    x = sample("x", dist.ImproperUniform(dist.constraints.real, (), (n,)))
    z = x / np.sqrt(np.linspace(1, 100, n))
    steps = z[1:] - rho * z[:-1]
    numpyro.factor("density", -0.5 * (z[0] ** 2 + steps @ steps / (1 - rho**2)))


def eight_schools(data: Data) -> None:
    mu, tau = sample("mu", dist.Normal(0, 5)), sample("tau", dist.HalfNormal(5))
    z = sample("z", dist.Normal().expand([int(data["J"])]))
    sample("y", dist.Normal(mu + tau * z, data["sigma"]), obs=data["y"])


def item_response(data: Data) -> None:
    items, item = [int(data["I"])], data["item"] - 1
    ability = sample("ability", dist.Normal().expand([int(data["P"])]))
    difficulty = sample("difficulty", dist.Normal(0, 1.5).expand(items))
    discrimination = sample("discrimination", dist.LogNormal(0.2, 0.4).expand(items))
    guess = truncated("guess", dist.Beta(5, 20), dist.constraints.interval(0, 0.5))
    gap = ability[data["person"] - 1] - difficulty[item]
    p = guess + (1 - guess) * jax.nn.sigmoid(discrimination[item] * gap)
    sample("correct", dist.Bernoulli(p), obs=data["correct"])


def stochastic_volatility(data: Data) -> None:
    mu, phi = sample("mu", dist.Normal(0, 2)), sample("phi", dist.Beta(20, 3))
    sigma = sample("sigma", dist.HalfNormal(0.5))
    nu = truncated("nu", dist.Gamma(4, 0.4), dist.constraints.greater_than(2))
    shock = sigma * sample("shock", dist.Normal().expand([int(data["T"])]))
    shock = shock.at[0].divide(jnp.sqrt(1 - phi**2))
    _, h = jax.lax.scan(lambda last, new: (phi * last + new,) * 2, 0.0, shock)
    sample("r", dist.StudentT(nu, 0, jnp.exp((h + mu) / 2)), obs=data["r"])


def discrete_choice(data: Data) -> None:
    worth = sample("worth", dist.Normal(0, 2).expand([int(data["K"])]))
    position = sample("position", dist.Normal(0, 0.5).expand([int(data["A"]) - 1]))
    utility = data["attributes"] @ worth + jnp.append(0, position)
    sample("chosen", dist.Categorical(logits=utility), obs=data["chosen"] - 1)


MODELS = [correlated_normal, eight_schools, item_response, stochastic_volatility, discrete_choice]

# What MCMC's three chain methods do with one chain, in a form that is traced only once.
METHODS: dict[str, Callable[[Any], Any]] = {
    "parallel": jax.pmap,
    "sequential": lambda chain: jax.jit(lambda keys: jax.lax.map(chain, keys)),
    "vectorized": lambda chain: jax.jit(jax.vmap(chain)),
}


def main(name: str, data_file: str, draws_file: str, *methods: str) -> None:
    """Saves the draws of the fastest chain method, and prints its name and seconds."""
    numpyro.set_host_device_count(CHAINS)
    numpyro.enable_x64()
    numpyro.enable_validation(False)
    data = {key: np.array(value) for key, value in json.loads(Path(data_file).read_text()).items()}
    model = next(model for model in MODELS if model.__name__ == name)

    def chain(key: Any) -> Any:
        kernel = numpyro.infer.NUTS(lambda: model(data))
        mcmc = numpyro.infer.MCMC(kernel, num_warmup=DRAWS, num_samples=DRAWS, progress_bar=False)
        mcmc.run(key)
        return mcmc.get_samples()

    keys = jax.random.split(jax.random.PRNGKey(1), CHAINS)

    programs = {way: METHODS[way](chain).lower(keys).compile() for way in methods or METHODS}
    draws = {}

    def seconds(way: str, turns: int) -> float:
        def fit() -> None:
            draws[way] = jax.block_until_ready(programs[way](keys))

        return measure(fit, turns=turns).seconds

    best = min(programs, key=lambda way: seconds(way, 1))  # also loads the code
    print(best, seconds(best, MOST_TURNS))
    np.savez(draws_file, **draws[best])


if __name__ == "__main__":
    main(*sys.argv[1:])
