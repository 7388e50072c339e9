from functools import partial

import numpy as np

import varshare as vs
from tests.invariants.entry import Entry, share_and_interval

LABELS = ["a", "b", "t", "id", "site"]


def draw(rng, repeats=1, kept=1.0):
    subject, t = np.divmod(np.flatnonzero(rng.random(180 * repeats) < kept) // repeats, 3)
    a, b, site = (rng.permutation(np.arange(60) % k)[subject] for k in (2, 3, 4))
    lasting, z = rng.normal(size=(2, 60))[:, subject]
    noise = rng.normal(size=len(t)) * (1 + a)
    codes = zip(LABELS, (a, b, t, subject, site), strict=True)
    return {name: np.char.add(name, each.astype(str)) for name, each in codes} | {
        "y": a + t * b / 2 + z + lasting + noise,
        "z": z,
    }


def figures(result):
    found = [*share_and_interval(result), result.raw]
    for part in (*result.parts.values(), *result.covariates.values()):
        found += [*share_and_interval(part), part.raw, part.f, part.p_value, part.omega_squared]
        found += [*part.partial_eta_squared_interval, *part.eta_squared_interval]
    return found


def entry(name, x, draw=draw, tolerance=1e-9, **options):
    call = partial(vs.anova, y="y", x=x, **options)
    return Entry(name, draw, call, ["y"], ["z"], LABELS, figures, tolerance)


with_gaps = partial(draw, repeats=2, kept=0.7)
ENTRIES = [
    entry("anova", ["a", "b", "t"]),
    entry("anova given", ["a", "b"], given=["z", "site"], ss_type=2),
    entry("anova mixed", ["b", "t"], with_gaps, 1e-8, subject="id", given="z"),
]
