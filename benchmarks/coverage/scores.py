"""`score` and `compare`, for predictions that are right or off, and `cross_validate`."""

from functools import partial
from itertools import product

import numpy as np
from scipy.special import ndtri

import varshare as vs
from benchmarks.coverage import Setting
from benchmarks.coverage._populations import NOISES, SHARES, outcome

LEVELS = ndtri((np.arange(400) + 0.5) / 400)
CHANCES = np.full(400, 1 / 400)


def interval(rng, call, rows, draw, predictions):
    level = rng.integers(len(LEVELS), size=rows)
    return call(None, draw(rng, level), *(each[level] for each in predictions)).interval


def clustered(rng, call, clusters, share):
    cluster = np.repeat(np.arange(clusters), 8)
    signal, noise = rng.normal(size=(2, clusters))[:, cluster]
    noise = (noise + rng.normal(size=len(cluster))) / np.sqrt(2)
    y = np.sqrt(share) * signal + np.sqrt(1 - share) * noise
    predictions = [np.sqrt(share) * signal, 0.5 * signal][: 2 if call is vs.compare else 1]
    return call(None, y, *predictions, cluster=cluster).interval


def cross_validated(rng, rows, width, share):
    x = rng.normal(size=(rows, width))
    y = np.sqrt(share) * x[:, 0] + np.sqrt(1 - share) * rng.normal(size=rows)
    return vs.cross_validate(y=y, x=x).interval


def settings():
    for rows, share, noise in product((30, 100, 5000), SHARES, NOISES):
        means, draw = outcome(LEVELS, CHANCES, share, noise)
        total = 0.25 if noise == "yes/no" else 1.0
        off = means + np.sqrt(total) * (0.2 + 0.3 * np.sin(7 * LEVELS))
        cost = np.mean((off - means) ** 2) / total
        name, sample = (
            f"{rows} rows, share {share}, {noise}",
            partial(interval, rows=rows, draw=draw),
        )
        for kind, prediction, truth in (("right", means, share), ("off", off, share - cost)):
            scored = partial(sample, call=vs.score, predictions=[prediction])
            yield Setting("score", f"{name}, predictions {kind}", truth, scored)
        yield Setting(
            "compare", name, cost, partial(sample, call=vs.compare, predictions=[means, off])
        )
    for clusters, share in product((15, 60), SHARES):
        name = f"{clusters} clusters, share {share}"
        sample = partial(clustered, clusters=clusters, share=share)
        yield Setting("score(cluster=)", name, share, partial(sample, call=vs.score), 500)
        gain = (np.sqrt(share) - 0.5) ** 2
        yield Setting("compare(cluster=)", name, gain, partial(sample, call=vs.compare), 500)
    for rows, width, share in product((40, 200), (1, 10), (0.0, 0.5)):
        # With normal predictors, least squares on m rows has this expected error exactly.
        trained = rows * 4 // 5
        truth = 1 - (1 - share) * (1 + 1 / trained) * (trained - 2) / (trained - width - 2)
        name = f"{rows} rows, {width} predictors, share {share}"
        sample = partial(cross_validated, rows=rows, width=width, share=share)
        yield Setting("cross_validate", name, truth, sample, 400)
