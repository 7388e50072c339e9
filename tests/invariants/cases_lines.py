from functools import partial

import numpy as np

import varshare as vs
from tests.invariants.entry import Entry, share_and_interval


def draw(rng):
    rows = 150
    a, b, g = rng.normal(size=rows), rng.exponential(size=rows), rng.integers(6, size=rows)
    return {
        "y": a + 0.4 * a**2 + np.sin(g) + rng.normal(size=rows) * (1 + b / 2),
        "a": a,
        "b": b,
        "g": np.char.add("g", g.astype(str)),
        "h": np.char.add("h", rng.integers(3, size=rows).astype(str)),
        "school": np.char.add("s", rng.integers(25, size=rows).astype(str)),
        "w": rng.uniform(0.2, 3, rows),
    }


def fit_figures(fit):
    p_values = [fit.checks[name].p_value for name in ("curvature", "unequal_spread")]
    return [*share_and_interval(fit), fit.adjusted, fit.leave_one_out, *p_values]


def given_figures(fit):
    within = [fit.given_share, fit.within_share, fit.within_adjusted, *fit.within_interval]
    t_ratio = fit.coefficients["a"] / fit.standard_errors["a"]
    return [*share_and_interval(fit), fit.adjusted, *within, abs(t_ratio)]


def ladder_figures(ladder):
    return [ladder.best_degree, *(figure for fit in ladder.fits for figure in fit_figures(fit))]


def entry(name, call, figures, **options):
    call, labels = partial(call, y="y", **options), ["g", "h", "school"]
    return Entry(name, draw, call, ["y"], ["a", "b"], labels, figures, tolerance=1e-9)


ENTRIES = [
    entry("fit", vs.fit, fit_figures, x=["a", "b"]),
    entry("fit weighted", vs.fit, fit_figures, x=["h", "a", "g"], weights="w"),
    entry("fit clustered", vs.fit, fit_figures, x=["a", "g"], degree=2, cluster="school"),
    entry("fit given", vs.fit, given_figures, x=["a", "h"], given=["school", "g", "b"]),
    entry(
        "fit given weighted", vs.fit, given_figures, x="a", given="g", weights="w", cluster="school"
    ),
    entry("ladder", vs.ladder, ladder_figures, x="a", max_degree=3),
]
