from functools import partial

import numpy as np

import varshare as vs
from tests.invariants.entry import Entry, share_and_interval


def draw(rng):
    group, half, school = (
        rng.zipf(1.7, 150) % 40,
        rng.integers(2, size=150),
        rng.integers(25, size=150),
    )
    return {
        "y": np.sin(group) + half + rng.normal(size=150) * (1 + half),
        "g": np.char.add("g", group.astype(str)),
        "h": np.char.add("h", half.astype(str)),
        "school": np.char.add("s", school.astype(str)),
        "w": rng.uniform(0.2, 3, 150),
    }


def figures(result):
    return [*share_and_interval(result), result.raw, result.eta_squared, result.omega_squared]


def entry(name, x, **options):
    call = partial(vs.groups, y="y", x=x, **options)
    return Entry(name, draw, call, labels=["g", "h", "school"], figures=figures)


ENTRIES = [
    entry("groups", "g"),
    entry("groups weighted", ["g", "h"], weights="w"),
    entry("groups clustered", "g", cluster="school"),
]
