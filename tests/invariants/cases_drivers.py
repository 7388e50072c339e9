from functools import partial

import numpy as np

import varshare as vs
from tests.invariants.entry import Entry, share_and_interval

ROWS = 90


def draw(rng):
    a, b, c, e, f, noise = rng.normal(size=(6, ROWS))
    group, site, school = (rng.integers(levels, size=ROWS) for levels in (5, 4, 20))
    return {
        "y": a + b / 2 + np.sin(group) + np.cos(site) + noise,
        "gapped": np.where(rng.random(ROWS) < 0.1, np.nan, e + group + np.cos(site)),
        "a": a,
        "b": a + b,
        "c": c,
        "f": f,
        "g": np.char.add("g", group.astype(str)),
        "site": np.char.add("site", site.astype(str)),
        "school": np.char.add("s", school.astype(str)),
        "w": rng.uniform(0.2, 3, ROWS),
    }


def parts(result):
    each = [
        [*share_and_interval(part), part.raw, part.lmg, part.alone, part.unique]
        for part in result.parts.values()
    ]
    return [*share_and_interval(result), *np.ravel(each)]


def outcomes(result):
    return [
        figure for part in (result, *result.parts.values()) for figure in share_and_interval(part)
    ]


def apportion(name, x, **options):
    call = partial(vs.apportion, y="y", x=x, **options)
    # The orders behind the intervals are factorised with a ridge of 1e-10.
    return Entry(name, draw, call, ["y"], list("abcf"), ["g", "school"], parts, tolerance=1e-7)


def screen(design, x, tolerance=1e-10):
    call = partial(vs.screen, y=["y", "gapped"], x=x, design=design)
    own = ["gapped", "a"]
    return Entry(f"screen {design}", draw, call, ["y"], own, ["g", "site"], outcomes, tolerance)


ENTRIES = [
    apportion("apportion", ["a", "b", "c", "g"]),
    apportion("apportion weighted", {"ab": ["a", "b"], "g": "g"}, given="f", weights="w"),
    apportion("apportion clustered", ["a", "b", "g"], cluster="school"),
    screen("groups", ["g", "site"]),
    screen("linear", ["g", "a"]),
    screen("components", ["g", "site"], tolerance=1e-6),
]
