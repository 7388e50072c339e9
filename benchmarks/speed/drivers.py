"""`apportion` against pingouin, ls-spa and plain NumPy; `screen` against scikit-learn and lme4."""

from functools import partial
from math import comb

import numpy as np
import pandas as pd
import pingouin
from ls_spa import ls_spa
from sklearn.feature_selection import f_classif

import varshare as vs
from benchmarks.speed import Race, Seconds, best_time
from benchmarks.speed.repeats import has_r, in_r

OUTCOMES, OUTCOMES_IN_R = 20_000, 100


def regression(rng, rows, predictors):
    x = rng.normal(size=(rows, predictors)) + 0.7 * rng.normal(size=(rows, 1))
    signal = x @ rng.normal(size=predictors)
    return signal + signal.std() * rng.normal(size=rows), x


def all_subsets(y, x):
    """LMG from the Schur complements of every subset, one predictor at a time."""
    stack, sizes, players = np.corrcoef(x.T, y)[:, :, None], np.zeros(1, np.int8), x.shape[1]
    for _ in range(players):
        rest, row = stack[1:, 1:], stack[0, 1:]
        stack = np.concatenate([rest, rest - row[:, None] * (row / stack[0, 0])], axis=2)
        sizes = np.concatenate([sizes, sizes + 1])
    weights = np.array([1 / (players * comb(players - 1, size)) for size in range(players)] + [0])
    left, weight, values = stack[0, 0], weights[sizes], []
    for j in range(players):
        pairs = left.reshape(-1, 2, 1 << j)
        values.append(np.sum(weight.reshape(-1, 2, 1 << j)[:, 0] * (pairs[:, 0] - pairs[:, 1])))
    return values


def apportioning(rng):
    def bare(y, x):
        return partial(vs.apportion, y=y, x=x, confidence_level=None)

    for rows, predictors, target in ((1000, 10, 20), (100, 3, 1), (1_000_000, 10, 1)):
        y, x = regression(rng, rows, predictors)
        peer = partial(pingouin.linear_regression, pd.DataFrame(x).add_prefix("x"), y, relimp=True)
        work = f"`apportion`, {rows:,} rows, {predictors} predictors, no interval"
        yield Race(work, bare(y, x), "pingouin", peer, target)
    y, x = regression(rng, 1000, 20)
    centred, outcome = x - x.mean(axis=0), y - y.mean()
    peer = partial(ls_spa, centred, centred, outcome, outcome)
    yield Race("`apportion`, 20 predictors, exact", bare(y, x), "ls-spa's approximation", peer, 3)
    y, x = regression(rng, 1000, 25)
    peer = partial(all_subsets, y, x)
    yield Race("`apportion`, 25 predictors, exact", bare(y, x), "NumPy over all subsets", peer, 5)
    y, x = regression(rng, 1000, 15)
    yield Race(
        "`apportion` with intervals, 1,000 rows, 15 predictors",
        partial(vs.apportion, y=y, x=x),
        "1,000 calls without them",
        lambda: Seconds(1000 * best_time(bare(y, x), 0.1)),
        5,
    )


def screening(rng):
    a, b = rng.integers(25, size=500), rng.integers(8, size=500)
    y = rng.normal(size=(500, OUTCOMES))
    for codes in (a, b):
        y += (rng.normal(size=(codes.max() + 1, OUTCOMES)) * rng.uniform(size=OUTCOMES))[codes]
    work = f"`screen`, {OUTCOMES:,} outcomes of 500 rows"
    for factor in (b % 2, b):
        for level, which, target in ((None, "no interval", 2), (0.95, "with intervals", 1)):
            yield Race(
                f"{work}, {factor.max() + 1} groups, {which}",
                partial(vs.screen, y=y, x=factor, design="groups", confidence_level=level),
                "`f_classif`",
                partial(f_classif, y, factor),
                target,
            )
    if has_r("lme4"):
        rows = pd.DataFrame({"a": a, "b": b}).join(pd.DataFrame(y[:, :OUTCOMES_IN_R]))
        yield Race(
            f"{work}, two crossed sampled factors, with intervals",
            partial(vs.screen, y=y, x={"a": a, "b": b}, design="components"),
            f"lme4's `refit` (timed on {OUTCOMES_IN_R})",
            in_r("drivers_lme4.R", rows, OUTCOMES),
            30,
        )


def races():
    rng = np.random.default_rng(0)
    yield from apportioning(rng)
    yield from screening(rng)
