"""`fit` with large categories and a clustered interval, against pyfixest's clustered fit."""

from functools import partial

import numpy as np
import pandas as pd
import pyfixest

import varshare as vs
from benchmarks.speed import Race

ROWS = 1_000_000


def at_random(rng):
    return rng.integers(10_000, size=ROWS), rng.integers(1_000, size=ROWS)


def panel(rng):
    """Each of 100,000 workers is at a random firm in each of ten years."""
    return np.arange(ROWS) // 10, rng.integers(5_000, size=ROWS)


def few_movers(rng):
    """One worker in twenty moves each year, to one of 10,000 firms of very unequal size."""
    sizes = rng.lognormal(sigma=1.5, size=10_000)
    moves = (rng.random(ROWS) < 0.05) | (np.arange(ROWS) % 10 == 0)
    firms = rng.choice(len(sizes), moves.sum(), p=sizes / sizes.sum())
    return np.arange(ROWS) // 10, firms[moves.cumsum() - 1]


def neighbours(rng):
    """The same, but the firms lie along a road, and nobody moves far."""
    steps = (rng.random((ROWS // 10, 10)) < 0.05) * rng.integers(-50, 51, (ROWS // 10, 10))
    steps[:, 0] = rng.integers(10_000, size=ROWS // 10)
    return np.arange(ROWS) // 10, steps.cumsum(axis=1).ravel() % 10_000


DESIGNS = {
    "10,000 by 1,000 levels at random": at_random,
    "100,000 workers at 5,000 random firms": panel,
    "100,000 workers who seldom move between 10,000 firms": few_movers,
    "100,000 workers who move only between neighbouring firms": neighbours,
}


def table(rng, design):
    worker, firm = design(rng)
    effects = rng.normal(size=worker.max() + 1)[worker] + rng.normal(size=firm.max() + 1)[firm]
    a, b, noise = rng.normal(size=(3, ROWS))
    a += effects / 2
    return pd.DataFrame(
        {"y": a - b + effects + noise, "a": a, "b": b, "worker": worker, "firm": firm}
    )


def peer(rows, demeaner):
    formula = "y ~ a + b | worker + firm"
    return pyfixest.feols(formula, rows, vcov={"CRV1": "worker"}, demeaner=demeaner)


def races():
    rng, both = np.random.default_rng(0), ["worker", "firm"]
    for name, design in DESIGNS.items():
        rows = table(rng, design)
        ours = partial(
            vs.fit, rows, "y", ["a", "b"], given=both, categorical=both, cluster="worker"
        )
        # Each design gets the faster of pyfixest's two methods. Its default stalls on the last two.
        demeaner = pyfixest.MapDemeaner() if design is panel else pyfixest.LsmrDemeaner()
        work = f"`fit(given=)`, {ROWS:,} rows, {name}"
        yield Race(work, ours, "pyfixest", partial(peer, rows, demeaner), 2)
