"""The parts of `apportion` where one term is an interaction."""

from functools import partial
from itertools import product

import numpy as np

import varshare as vs
from benchmarks.coverage.drivers import each_figure, noise, parts, shapley

NOISES = ("unequal variances", "t(6)")
# Of a, b and their product, which are uncorrelated unless a and b are.
EFFECTS = {"strong": (1.0, 0.0, 1.0), "weak": (1.0, 0.5, 0.3), "none": (1.0, 0.5, 0.0)}


def columns(rng, design, rows):
    """The table's two columns, and the three terms with a mean of 0 and a variance of 1."""
    a, b = rng.normal(size=(2, rows))
    if design == "correlated numbers":
        b = 0.6 * a + 0.8 * b
        return {"a": a + 5, "b": b - 2}, [a, b, (a * b - 0.6) / np.sqrt(1.36)]
    if design == "two by two, balanced":
        a = np.resize([-1.0, 1.0], rows)
    b = np.resize([-1.0, -1.0, 1.0, 1.0], rows) if "balanced" in design else np.sign(b)
    return {"a": a > 0 if "balanced" in design else a + 5, "b": b > 0}, [a, b, a * b]


def intervals(rng, design, coefficients, share, rows, kind):
    table, terms = columns(rng, design, rows)
    table["y"] = coefficients @ terms + np.sqrt(1 - share) * noise(rng, kind, terms[0])
    return [part.interval for part in vs.apportion(table, "y ~ a*b", time=False).parts.values()]


def settings():
    designs = ("correlated numbers", "a number and a category", "two by two, balanced")
    for design, (effect, sizes), share in product(designs, EFFECTS.items(), (0.3, 0.9)):
        correlations, sizes = np.eye(3), np.array(sizes)
        correlations[0, 1] = correlations[1, 0] = 0.6 * (design == "correlated numbers")
        coefficients = sizes * np.sqrt(share / (sizes @ correlations @ sizes))
        truths = parts(shapley(correlations, coefficients), ["a", "b", "a:b"])
        for rows, kind in zip((60, 600), NOISES if share < 0.5 else NOISES[::-1], strict=True):
            draw = partial(
                intervals,
                design=design,
                coefficients=coefficients,
                share=share,
                rows=rows,
                kind=kind,
            )
            title = f"{design}, {effect} interaction, share {share}, {rows} rows, {kind}"
            yield from each_figure("apportion(a*b)", title, truths, draw)
