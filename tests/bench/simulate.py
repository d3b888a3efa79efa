"""Seeded data for the programs in programs/. Each generator is named after its program."""

import json
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

PROGRAMS = Path(__file__).resolve().with_name("programs")

Data = dict[str, Any]
GENERATORS: dict[str, Callable[[Generator], Data]] = {}


def generator(function: Callable[[Generator], Data]) -> Callable[[Generator], Data]:
    GENERATORS[function.__name__] = function
    return function


def inv_logit(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def recurrence(inputs: Any, retention: float) -> Any:
    """out[t] = inputs[t] + retention * out[t - 1]"""
    return np.convolve(inputs, retention ** np.arange(len(inputs)))[: len(inputs)]


@generator
def survival_weibull(rng: Generator) -> Data:
    n, k, h = 400, 5, 15
    x, hospital = rng.normal(size=(n, k)), rng.integers(h, size=n)
    eta = -1 + x @ rng.normal(0, 0.4, k) + rng.normal(0, 0.4, h)[hospital]
    death, exit_time = rng.weibull(1.4, n) * np.exp(-eta / 1.4), rng.uniform(0.5, 5, n)
    outcome = {"time": np.minimum(death, exit_time), "died": 1 * (death < exit_time)}
    return {"N": n, "K": k, "H": h, "X": x, "hospital": hospital + 1} | outcome


@generator
def state_space_kalman(rng: Generator) -> Data:
    t = 150
    level = np.cumsum(np.cumsum(rng.normal(0, 0.05, t)) + rng.normal(0, 0.7, t))
    return {"T": t, "y": rng.normal(level, 1), "observed": 1 * (rng.random(t) > 0.1)}


@generator
def stochastic_volatility(rng: Generator) -> Data:
    t = 300
    h = recurrence(rng.normal(0, 0.35, t), 0.9) - 1
    return {"T": t, "r": rng.standard_t(8, t) * np.exp(h / 2)}


@generator
def spatial_icar(rng: Generator) -> Data:
    side = 14
    n, area = side * side, np.arange(1, side * side + 1).reshape(side, side)
    first, second = np.append(area[:-1], area[:, :-1]), np.append(area[1:], area[:, 1:])
    wave = np.sin(np.arange(side) / 2.5)
    field = 0.3 * np.add.outer(wave, wave[::-1]).ravel() + rng.normal(0, 0.1, n)
    expected, deprivation = rng.gamma(4, 3, n), rng.normal(size=n)
    cases = rng.poisson(expected * np.exp(0.25 * deprivation + field))
    graph = {"N": n, "E": len(first), "from": first, "to": second}
    return graph | {"cases": cases, "expected": expected, "deprivation": deprivation}


@generator
def item_response(rng: Generator) -> Data:
    people, items = 120, 15
    person, item = np.nonzero(rng.random((people, items)) < 0.85)
    gap = rng.normal(size=people)[person] - rng.normal(size=items)[item]
    correct = rng.binomial(1, 0.2 + 0.8 * inv_logit(rng.lognormal(0.2, 0.3, items)[item] * gap))
    answers = {"person": person + 1, "item": item + 1, "correct": correct}
    return {"N": len(person), "P": people, "I": items} | answers


@generator
def mixture_lognormal(rng: Generator) -> Data:
    n = 500
    kind = rng.choice(3, n, p=[0.3, 0.45, 0.25])
    amount = rng.lognormal(np.array([-2, 0, 2.2])[kind], np.array([0.4, 0.5, 0.45])[kind])
    return {"N": n, "K": 3, "amount": amount}


@generator
def pharmacokinetic_ode(rng: Generator) -> Data:
    ka, cl, q, v1, v2, dose = 1.8, 9, 16, 33, 110, 1200
    hours = np.array([0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8, 10, 12, 16, 20, 24])
    system = np.array([[-ka, 0, 0], [ka, -(cl + q) / v1, q / v2], [0, q / v1, -q / v2]])
    rates, modes = (part.real for part in np.linalg.eig(system))
    weights = modes[1] * np.linalg.solve(modes, np.array([dose, 0, 0]))
    concentration = rng.lognormal(np.log(np.exp(np.outer(hours, rates)) @ weights / v1), 0.12)
    return {"N": len(hours), "dose": dose, "hours": hours, "concentration": concentration}


@generator
def media_mix(rng: Generator) -> Data:
    t, c = 156, 4
    spend = rng.gamma(2, 0.8, (t, c)) * (rng.random((t, c)) < 0.6)
    sales = rng.normal(2 + 0.3 * np.sin(2 * np.pi * np.arange(1, t + 1) / 52), 0.15)
    for channel, retention in zip(spend.T, (0.2, 0.4, 0.5, 0.7), strict=True):
        stock = recurrence(channel, retention) * (1 - retention)
        sales += rng.uniform(0.8, 2) * stock / (stock + 1)
    return {"T": t, "C": c, "spend": spend, "sales": sales}


@generator
def ordinal_survey(rng: Generator) -> Data:
    n, k, r = 500, 4, 20
    x, price, region = rng.normal(size=(n, k)), rng.normal(size=n), rng.integers(r, size=n)
    u = rng.normal(0, 0.6, (r, 2))[region]
    liking = rng.logistic(x @ rng.normal(0, 0.5, k) + u[:, 0] + (u[:, 1] - 0.7) * price)
    rating = 1 + np.digitize(liking, [-2, -0.6, 0.5, 1.9])
    sizes = {"N": n, "K": k, "R": r, "levels": 5}
    return sizes | {"X": x, "price": price, "region": region + 1, "rating": rating}


@generator
def gaussian_process(rng: Generator) -> Data:
    n = 60
    site = rng.uniform(0, 8, (n, 2))
    d = np.sqrt(3) * np.linalg.norm(site[:, None] - site, axis=2) / 2
    factor = np.linalg.cholesky((1 + d) * np.exp(-d) + 0.3**2 * np.eye(n))
    return {"N": n, "site": site, "reading": 1 + factor @ rng.normal(size=n)}


@generator
def zero_inflated_counts(rng: Generator) -> Data:
    n = 600
    x = np.column_stack([np.ones(n), rng.normal(size=(n, 4))])
    z = np.column_stack([np.ones(n), rng.normal(size=(n, 2))])
    exposure = rng.uniform(0.3, 2, n)
    rate = exposure * np.exp(x @ [1, 0.4, -0.3, 0.2, 0]) * rng.gamma(3, 1 / 3, n)
    claims = rng.poisson(rate) * (rng.random(n) > inv_logit(z @ [-0.8, 0.9, -0.5]))
    return {"N": n, "K": 5, "M": 3, "X": x, "Z": z, "exposure": exposure, "claims": claims}


@generator
def discrete_choice(rng: Generator) -> Data:
    t, a, k = 400, 4, 6
    attributes = rng.normal(size=(t, a, k))
    utility = rng.gumbel(attributes @ np.append(-1.2, rng.normal(0, 0.6, k - 1)))
    return {"T": t, "A": a, "K": k, "attributes": attributes, "chosen": 1 + utility.argmax(axis=1)}


def to_json(data: Data, decimals: int = 6) -> str:
    rounded = {name: np.round(value, decimals).tolist() for name, value in data.items()}
    return json.dumps(rounded, separators=(",", ":"))


def write_folder(folder: Path) -> Path:
    """Writes NAME.stan and NAME.json for each program."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, generate in GENERATORS.items():
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        (folder / f"{name}.json").write_text(to_json(generate(rng)))
        (folder / f"{name}.stan").write_bytes((PROGRAMS / f"{name}.stan").read_bytes())
    return folder
