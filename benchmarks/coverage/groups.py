"""`groups`, from a few large groups to many small ones."""

from functools import partial
from itertools import product

import numpy as np

import varshare as vs
from benchmarks.coverage import Setting
from benchmarks.coverage._populations import NOISES, SHARES, outcome

# Rows, groups, and how fast the groups' sizes fall.
DESIGNS = [
    (30, 2, 0),
    (30, 3, 1),
    (30, 8, 0),
    (100, 5, 1),
    (100, 40, 0),
    (500, 100, 1),
    (5000, 10, 0),
]


def interval(rng, rows, chances, draw, weighted=False):
    group = rng.choice(len(chances), rows, p=chances)
    weights = rng.lognormal(sigma=0.7, size=rows) if weighted else None
    try:
        return vs.groups(y=draw(rng, group), x=group, weights=weights).interval
    except vs.VarshareError:  # A yes/no sample can be constant.
        return None


def clustered(rng, clusters, share, within):
    cluster = np.repeat(np.arange(clusters), 8)
    group = (
        rng.integers(4, size=len(cluster)) if within else rng.integers(4, size=clusters)[cluster]
    )
    noise = (rng.normal(size=clusters)[cluster] + rng.normal(size=len(cluster))) / np.sqrt(2)
    y = np.sqrt(share) * (group - 1.5) / np.sqrt(1.25) + np.sqrt(1 - share) * noise
    return vs.groups(y=y, x=group, cluster=cluster).interval


def settings():
    for (rows, groups, fall), share, noise in product(DESIGNS, SHARES, NOISES):
        chances = np.arange(1.0, groups + 1) ** -fall
        chances /= chances.sum()
        _, draw = outcome(np.random.default_rng(groups).normal(size=groups), chances, share, noise)
        name = f"{rows} rows, {groups} groups, share {share}, {noise}"
        sample = partial(interval, rows=rows, chances=chances, draw=draw)
        yield Setting("groups", name, share, sample)
        if rows == 100:
            yield Setting("groups(weights=)", name, share, partial(sample, weighted=True))
    for clusters, share, within in product((15, 60), SHARES, (False, True)):
        name = (
            f"{clusters} clusters, share {share}, x varies {'within' if within else 'between'} them"
        )
        sample = partial(clustered, clusters=clusters, share=share, within=within)
        yield Setting("groups(cluster=)", name, share, sample, 500)
