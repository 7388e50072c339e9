"""`fit` beyond given columns and within categories. Samples draw their levels afresh."""

from functools import lru_cache, partial
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.stats import t as student

import varshare as vs
from benchmarks.coverage import Setting
from benchmarks.coverage.lines import noise_of
from varshare.inference.interval import Interval

WITHIN_SHARES = (0.0, 0.1, 0.6)
NOISES = ("t(6)", "unequal variances")
REPEATS = 300


class Design(NamedTuple):
    workers: int
    rows_each: int
    """0 for 1 to 6, at random."""
    firms: int = 0
    moves: float = 1.0
    """The chance of a new firm in each row."""
    numbers: int = 1
    is_trend: bool = False
    own_slopes: bool = False
    """Whether half of the noise is a slope for each worker."""
    options: tuple[str, ...] = ("cluster",)


DESIGNS = {
    "60 workers by 2": Design(60, 2),
    "20 workers by 10, a slope for each": Design(20, 10, own_slopes=True),
    "60 workers by 2, before and after": Design(60, 2, is_trend=True, options=()),
    "100 workers of 1 to 6 rows, 8 numbers": Design(100, 0, numbers=8, options=()),
    "the same, weighted": Design(100, 0, numbers=3, options=("cluster", "weights")),
    "150 workers by 4 at 40 firms": Design(150, 4, 40, numbers=2),
    "the same, clustered by firm": Design(150, 4, 40, options=("firm",)),
    "300 workers by 12, clustered by firm": Design(300, 12, 20, options=("firm",)),
    "1,500 workers who seldom move between 600 firms": Design(1500, 0, 600, 0.2, own_slopes=True),
}


def jobs(rng, design):
    sizes = design.rows_each or rng.integers(1, 7, design.workers)
    worker = np.repeat(np.arange(design.workers), sizes)
    moves = (np.diff(worker, prepend=-1) > 0) | (rng.random(len(worker)) < design.moves)
    return worker, rng.integers(design.firms or 1, size=len(worker))[moves.cumsum() - 1]


@lru_cache(REPEATS * 10)
def beyond_levels(seed, design, share, noise):
    """The levels have half of the variance, and are correlated with the predictors."""
    rng = np.random.default_rng(seed)
    worker, firm = jobs(rng, design)
    effects = rng.normal(size=design.workers)[worker]
    if design.firms:
        effects = (effects + rng.normal(size=design.firms)[firm]) / np.sqrt(2)
    own = rng.normal(size=(design.numbers, len(worker)))
    errors = noise_of(rng, noise, own[0])
    if design.is_trend:
        own[0] = np.arange(len(worker)) % 2 * 2 - 1
    if design.own_slopes:
        errors = (errors + rng.normal(size=design.workers)[worker] * own[0]) / np.sqrt(2)
    slope = np.sqrt(share / design.numbers)
    x = own + effects * (not design.is_trend)
    rows = {"worker": worker, "firm": firm, "w": rng.lognormal(sigma=0.7, size=len(worker))}
    rows["y"] = effects + slope * own.sum(axis=0) + np.sqrt(1 - share) * errors
    rows |= {f"x{j}": column for j, column in enumerate(x)}
    given = ["worker", "firm"][: 1 + bool(design.firms)]
    cluster = "worker" if "cluster" in design.options else None
    fit = vs.fit(
        rows,
        "y",
        [f"x{j}" for j in range(design.numbers)],
        given=given,
        categorical=given,
        cluster="firm" if "firm" in design.options else cluster,
        weights="w" if "weights" in design.options else None,
    )
    reach = student.ppf(0.975, fit.standard_error_df) * fit.standard_errors["x0"]
    error = fit.coefficients["x0"] - slope
    return fit.interval, fit.within_interval, Interval(error - reach, error + reach)


@lru_cache(REPEATS * 10)
def beyond_numbers(seed, rows, share, noise):
    z, other, own = (rng := np.random.default_rng(seed)).normal(size=(3, rows))
    y = z + np.sqrt(share) * own + np.sqrt(1 - share) * noise_of(rng, noise, own)
    fit = vs.fit(y=y, x=own + z, given={"z": z, "other": other})
    return fit.interval, fit.within_interval


def standardised(rng, codes):
    effects = rng.normal(size=codes.max() + 1)
    return (effects - effects.mean()) / effects.std()


def of_firms(rng, share, noise):
    """What 500 firms add to the workers."""
    worker, firm = jobs(rng, Design(1200, 4, 500))
    own = standardised(rng, firm)[firm]
    y = rng.normal(size=1200)[worker] + np.sqrt(share) * own
    y += np.sqrt(1 - share) * noise_of(rng, noise, own)
    return vs.fit(y=y, x=firm, given=worker, categorical=["x", "given"]).interval


def all_in_x(rng, share, noise):
    """The whole fit, for these levels. Unequal variances are three times as large for movers."""
    worker, firm = jobs(rng, Design(4000, 4, 2000, 0.2))
    a, moved = rng.normal(size=len(worker)), np.ptp(firm.reshape(-1, 4), axis=1)[worker] > 0
    signal = standardised(rng, worker)[worker] + standardised(rng, firm)[firm] + a
    errors = noise_of(rng, noise, a)
    if noise == "unequal variances":
        errors *= np.sqrt((1 + 2 * moved) / np.mean(1 + 2 * moved))
    y = np.sqrt(share) * signal / signal.std() + np.sqrt(1 - share) * errors
    x = {"a": a, "worker": worker, "firm": firm}
    return vs.fit(y=y, x=x, categorical=["worker", "firm"], time=False).interval


def figure(place, sample, rng):
    """Settings of one name get the same seeds, and so share their fits."""
    return sample(int(rng.integers(2**32)))[place]


def settings():
    calls = "fit(given=)", "fit(given=), the within share", "fit(given=), a slope ± t·SE"
    for share, noise in product(WITHIN_SHARES, NOISES):
        state = {"share": share, "noise": noise}
        samples = {n: partial(beyond_levels, design=d, **state) for n, d in DESIGNS.items()}
        samples |= {f"{n} rows": partial(beyond_numbers, rows=n, **state) for n in (30, 300)}
        for label, sample in samples.items():
            name, truths = f"{label}, within share {share}, {noise}", [share / 2, share, 0.0]
            if label in DESIGNS and DESIGNS[label].is_trend:
                truths[1] = 2 * share / (1 + share)  # The workers' means hold none of the trend.
            for place in range(3 if label in DESIGNS else 2):
                interval = partial(figure, place, sample)
                yield Setting(calls[place], name, truths[place], interval, REPEATS)
        name = f"500 firms beyond 1,200 workers, within share {share}, {noise}"
        yield Setting(calls[0], name, share / 2, partial(of_firms, **state), REPEATS // 2)
        name = f"4,000 workers and 2,000 firms, share {share}, {noise}"
        yield Setting("fit, two large categories", name, share, partial(all_in_x, **state), 100)
