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


def grid_edges(side: int) -> Any:
    """Two rows: the ends of each edge between the squares of a grid, which count from 1."""
    area = np.arange(1, side * side + 1).reshape(side, side)
    return np.array([np.append(area[:-1], area[:, :-1]), np.append(area[1:], area[:, 1:])])


def plasma(hours: Any, kinetics: tuple[float, ...]) -> Any:
    """The concentration after a unit oral dose in a two-compartment model."""
    ka, cl, q, v1, v2 = kinetics
    system = np.array([[-ka, 0, 0], [ka, -(cl + q) / v1, q / v2], [0, q / v1, -q / v2]])
    rates, modes = (part.real for part in np.linalg.eig(system))
    weights = modes[1] * np.linalg.solve(modes, np.array([1, 0, 0]))
    return np.exp(np.multiply.outer(hours, rates)) @ weights / v1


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
    n, (first, second) = side * side, grid_edges(side)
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
    dose, hours = 1200, np.array([0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8, 10, 12, 16, 20, 24])
    concentration = rng.lognormal(np.log(dose * plasma(hours, (1.8, 9, 16, 33, 110))), 0.12)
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


@generator
def survival_competing_risks(rng: Generator) -> Data:
    n, k, h, cuts = 800, 4, 20, np.array([0, 0.25, 0.5, 1, 1.5, 2, 3, 4, 6])
    x, centre, entry = rng.normal(size=(n, k)), rng.integers(h, size=n), rng.uniform(0, 0.2, n)
    eta = x @ rng.normal(0, 0.4, (k, 2)) + rng.normal(0, 0.35, (h, 2))[centre] - [1.4, 2.2]
    events = rng.weibull([0.8, 1.3], (n, 2)) * np.exp(-eta)
    waits = np.column_stack([rng.uniform(1, 5.5, n), events])
    outcome = {"entry": entry, "exit": entry + 0.01 + waits.min(axis=1), "cause": waits.argmin(1)}
    sizes = {"N": n, "K": k, "J": len(cuts) - 1, "H": h}
    return sizes | {"X": x, "centre": centre + 1, "cuts": cuts} | outcome


@generator
def survival_cure(rng: Generator) -> Data:
    n, k = 700, 3
    x = rng.normal(size=(n, k))
    income = rng.normal(x @ [0.5, 0, -0.3], 0.8)
    time = rng.lognormal(1.6 + x @ [0.3, -0.2, 0] + 0.25 * income, 0.7)
    cured, followed = rng.random(n) < inv_logit(0.6 * income - 0.5), rng.uniform(12, 36, n)
    kind = np.where(cured | (time > followed), 3, 1 + ((rng.random(n) < 0.5) & (time > 1)))
    start, missing = np.choose(kind - 1, [time, np.floor(time), followed]), rng.random(n) < 0.08
    gaps = {"N_missing": missing.sum(), "missing": np.flatnonzero(missing) + 1}
    outcome = {"from": start, "to": start + 1, "kind": kind}
    return {"N": n, "K": k, "X": x, "income": income * ~missing} | gaps | outcome


@generator
def state_space_factors(rng: Generator) -> Data:
    t, loading = 120, np.array([[1, 0], [0.3, 0.9], [0.8, -0.5], [-0.4, 0.7], [0.6, 0.6]])
    factors = np.column_stack([recurrence(rng.normal(size=t), phi) for phi in (0.85, 0.5)])
    seen = 1 * (rng.random((t, 5)) > 0.12)
    seen[np.arange(t) % 3 != 2, 4] = 0
    y = rng.normal(factors @ loading.T, 0.6) * seen
    return {"T": t, "D": 5, "M": 2, "horizon": 6, "y": y, "seen": seen}


@generator
def state_space_switching(rng: Generator) -> Data:
    t, regime = 400, 0
    spread, y = recurrence(rng.normal(0, 0.4, t), 0.9), np.zeros(t)
    for i in range(1, t):
        if rng.random() > inv_logit((3, 2.2)[regime] + (0.6, -0.5)[regime] * spread[i - 1]):
            regime = 1 - regime
        y[i] = (0.5, -0.4)[regime] + 0.3 * y[i - 1] + (0.5, 1.5)[regime] * rng.standard_t(7)
    return {"T": t, "horizon": 8, "y": y, "spread": spread}


@generator
def spatial_bym2(rng: Generator) -> Data:
    side, years = 12, 5
    a, edges = side * side, grid_edges(side)
    incidence = np.eye(a)[edges[0] - 1] - np.eye(a)[edges[1] - 1]
    root = np.linalg.pinv(incidence)
    scaling = np.exp(np.log((root**2).sum(axis=1)).mean())
    field = root @ rng.normal(size=len(incidence)) / np.sqrt(scaling)
    x, population = rng.normal(size=(a, 2)), np.outer(rng.lognormal(8.6, 0.6, a), np.ones(years))
    area = x @ [0.2, -0.1] + 0.4 * field + rng.normal(0, 0.2, a)
    mean = population * np.exp(np.add.outer(area, np.cumsum(rng.normal(0, 0.1, years))) - 6)
    cases = rng.negative_binomial(15, 15 / (15 + mean))
    cases[(cases > 0) & (cases < 5)] = -1
    graph = {"A": a, "E": len(incidence), "edges": edges, "scaling": scaling}
    return graph | {"Y": years, "K": 2, "X": x, "population": population, "cases": cases}


@generator
def spatial_nearest_neighbour(rng: Generator) -> Data:
    n, m, new = 300, 6, 20
    site = np.column_stack([np.sort(rng.random(n)), rng.random(n)])
    d = np.linalg.norm(site[:, None] - site, axis=2)
    neighbour = np.zeros((n, m), dtype=int)
    for i in range(1, n):
        neighbour[i, : min(i, m)] = 1 + np.argsort(d[i, :i])[:m]
    x = np.column_stack([np.ones(n + new), rng.normal(size=(n + new, 2))])
    factor = np.linalg.cholesky(1.5 * np.exp(-d / 0.15) + 0.25 * np.eye(n))
    height = x[:n] @ [4, 1, -0.5] + factor @ rng.normal(size=n)
    plots = {"site": site, "neighbour": neighbour, "X": x[:n], "height": height}
    unseen = {"N_new": new, "site_new": rng.random((new, 2)), "X_new": x[n:]}
    return {"N": n, "M": m, "K": 3} | plots | unseen


@generator
def item_graded_response(rng: Generator) -> Data:
    people, categories = 200, np.array([5, 5, 4, 7, 3, 5, 5, 4, 7, 3, 5, 4])
    trait = np.arange(len(categories)) % 2
    theta = rng.normal(size=(people, 2)) @ np.array([[1, 0.5], [0, np.sqrt(0.75)]])
    latent = rng.normal(theta[:, trait] * rng.lognormal(0, 0.25, len(trait)))
    cuts = [np.linspace(-1.4, 1.4, k - 1) + rng.normal(0, 0.3) for k in categories]
    answer = 1 + np.column_stack(list(map(np.digitize, latent.T, cuts)))
    answer[rng.random(answer.shape) < 0.07] = 0
    items = {"I": len(trait), "categories": categories, "trait": trait + 1}
    return {"P": people, "D": 2, "answer": answer} | items


@generator
def mixture_inflated_beta(rng: Generator) -> Data:
    n, k, g = 1000, 4, 25
    x, lender = np.column_stack([np.ones(n), rng.normal(size=(n, k - 1))]), rng.integers(g, size=n)
    mu = inv_logit(x @ [0.2, 0.5, -0.3, 0] + rng.normal(0, 0.3, g)[lender])
    phi = np.exp(x @ [2, 0.3, 0, -0.2])
    kind = rng.gumbel(x @ np.array([[-1.6, -2, 0], [-0.6, 0.7, 0], [0.3, 0, 0], [0, 0.2, 0]]))
    between = rng.beta(mu * phi, (1 - mu) * phi).clip(1e-4, 1 - 1e-4)
    recovered = np.where(kind.argmax(axis=1) == 2, between, kind.argmax(axis=1))
    return {"N": n, "K": k, "G": g, "X": x, "lender": lender + 1, "recovered": recovered}


@generator
def pharmacokinetic_population(rng: Generator) -> Data:
    patients, limit = 12, 0.6
    weight, records = rng.normal(72, 12, patients), []
    for ratio in weight / 70:
        cl, v1 = rng.lognormal(np.log([10 * ratio**0.75, 35 * ratio]), 0.25)
        dosed = 12.0 * np.arange(rng.integers(2, 5))
        drawn = np.append([0.5, 1, 2, 4, 8], dosed[-1] + np.array([1, 3, 11, 24]))
        drawn = drawn[rng.random(len(drawn)) < 0.9]
        since = np.subtract.outer(drawn, dosed).clip(0)
        level = 400 * plasma(since, (1.5, cl, 15 * ratio**0.75, v1, 100 * ratio)).sum(axis=1)
        samples = zip(drawn, 0 * drawn, rng.lognormal(np.log(level), 0.15), strict=True)
        records.append(sorted([*samples, *((hour, 400, 0) for hour in dosed)]))
    time, dose, measured = np.concatenate(records).T
    last, sampled = np.cumsum([len(record) for record in records]), np.flatnonzero(dose == 0)
    people = {"P": patients, "weight": weight, "first": np.append(0, last[:-1]) + 1, "last": last}
    assay = {"N": len(sampled), "sampled": sampled + 1, "measured": measured[sampled]}
    return people | assay | {"E": len(time), "time": time, "dose": dose, "limit": limit}


@generator
def media_mix_regions(rng: Generator) -> Data:
    r, t, c, lags, horizon = 5, 104, 3, 8, 8
    shape = (r, lags - 1 + t + horizon, c)
    spend = 0.02 + rng.gamma(2, 0.9, shape) * (rng.random(shape) < 0.55)
    season = 0.3 * np.sin(2 * np.pi * np.arange(1, t + 1) / 52)
    sales = rng.normal(3, 0.5, (r, 1)) + season + 0.15 * rng.standard_t(6, (r, t))
    for channel, (retention, delay) in enumerate(((0.4, 0.3), (0.6, 1), (0.7, 2))):
        w = retention ** ((np.arange(lags) - delay) ** 2)
        for region in range(r):
            stock = np.convolve(spend[region, :, channel], w / w.sum(), "valid")[:t]
            sales[region] += rng.lognormal(0.1, 0.2) / (1 + stock**-1.7)
    return {
        "R": r,
        "T": t,
        "C": c,
        "lags": lags,
        "horizon": horizon,
        "spend": spend,
        "sales": sales,
    }


def to_json(data: Data, decimals: int = 6) -> str:
    rounded = {name: np.round(value, decimals).tolist() for name, value in data.items()}
    return json.dumps(rounded, separators=(",", ":"))


def to_csv(headings: list[str], row_format: str, cells: Any) -> bytes:
    rows = f"{row_format}\n" * len(cells) % tuple(cells.ravel().tolist())
    return f"{','.join(headings)}\n{rows}".encode()


def write_folder(folder: Path) -> Path:
    """Writes NAME.stan and NAME.json for each program."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, generate in GENERATORS.items():
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        (folder / f"{name}.json").write_text(to_json(generate(rng)))
        (folder / f"{name}.stan").write_bytes((PROGRAMS / f"{name}.stan").read_bytes())
    return folder
