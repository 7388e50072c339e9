"""Clusters within pairs or blocks, as in a matched trial of schools. All are drawn afresh."""

from functools import partial
from itertools import product

import numpy as np

import varshare as vs
from benchmarks.coverage import Setting

# Sets, the clusters of each, and the mean rows of a cluster.
SIZES = ((15, 2, 40), (25, 4, 12), (150, 2, 8), (60, 6, 4))
PREDICTORS = ("treatment", "trait of clusters", "trait of rows")
# The shares of the set, the predictor, the cluster and the row.
SHARES = ((0.2, 0.25, 0.15, 0.4), (0.3, 0.0, 0.2, 0.5))


def table(rng, size, predictor, shares):
    sets, each, rows = size
    cluster = np.repeat(np.arange(sets * each), rng.integers(rows // 2, rows * 3 // 2, sets * each))
    trait, effects = rng.normal(size=(2, sets * each))[:, cluster]
    own, noise = rng.normal(size=(2, len(cluster)))
    x = dict(zip(PREDICTORS, (cluster % 2 * 2.0 - 1, trait, own), strict=True))[predictor]
    y = np.sqrt(shares) @ [rng.normal(size=sets)[cluster // each], x, effects, noise]
    # One for every ten clusters. They tell of the cluster's effect, and not of x.
    covariates = rng.normal(size=(sets * each // 10, sets * each))[:, cluster] + effects / 4
    return {f"z{j}": values for j, values in enumerate(covariates)} | {
        "y": y,
        "x": x,
        "cluster": cluster,
        "set": np.char.add("s", (cluster // each).astype(str)),
    }


def given(call, rows, **design):
    return call(rows, "y", "x", given="set", cluster="cluster", **design).interval


def with_covariates(call, sets, rows):
    columns = [*sets, *(name for name in rows if name.startswith("z"))]
    return call(rows, "y", "x", given=columns, cluster="cluster").interval


def beside(call, rows):
    return call(rows, "y", ["x", "set"], cluster="cluster").parts["x"].interval


CALLS = {
    "fit(given=set)": (partial(given, vs.fit), 200),
    "apportion(given=set)": (partial(given, vs.apportion), 200),
    "apportion, beside the set": (partial(beside, vs.apportion), 200),
    "fit(given=set, strata=set)": (partial(given, vs.fit, strata="set"), 200),
    "apportion(given=set, strata=set)": (partial(given, vs.apportion, strata="set"), 200),
    "fit(given=covariates)": (partial(with_covariates, vs.fit, []), 200),
    "fit(given=set and covariates)": (partial(with_covariates, vs.fit, ["set"]), 200),
    "apportion(given=set and covariates)": (partial(with_covariates, vs.apportion, ["set"]), 200),
    "explain(given=set and covariates)": (partial(with_covariates, vs.explain, ["set"]), 100),
    "explain(given=set)": (partial(given, vs.explain), 100),
    "drivers, beside the set": (partial(beside, vs.drivers), 100),
}


def interval(call, design, rng):
    return call(table(rng, *design))


def settings():
    for (name, (call, repeats)), design in product(
        CALLS.items(), product(SIZES, PREDICTORS, SHARES)
    ):
        size, predictor, shares = design
        label = f"{size} sets, clusters and rows, {predictor}, share {shares[1]}"
        yield Setting(name, label, shares[1], partial(interval, call, design), repeats)
