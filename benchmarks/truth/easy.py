"""Twenty everyday populations: lines, curves, groups and two-way interactions."""

import numpy as np
from scipy.special import expit

from benchmarks.truth.population import (
    Population,
    drawn,
    effects,
    normal,
    nothing,
    spread,
    student,
    together,
    uniform,
    whole_numbers,
    yes_or_no,
)


def friedman_1(*x):
    return 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]


def ishigami(a, b, c):
    return (1 + c**4 / 10) * np.sin(a) + 7 * np.sin(b) ** 2


def own_slope(group, a, b, _):
    return (0.6 * group - 1.5) * a + group % 2 + b / 2


EASY = [
    Population("line", 100, 0.5, normal(1), lambda x: x),
    Population("weak line", 1000, 0.03, normal(1), lambda x: x),
    Population("nothing", 200, 0.0, normal(1), nothing),
    Population("cube", 200, 0.98, uniform(1, 0, 10), lambda x: x**3),
    Population("U shape", 300, 0.6, uniform(1, -1, 1), lambda x: x**2),
    Population("fast wave", 500, 0.7, uniform(1), lambda x: np.sin(40 * x)),
    Population("step", 300, 0.5, uniform(1), lambda x: np.heaviside(x - 0.37, 0)),
    Population("fan", 1000, 0.4, uniform(1), lambda x: x, spread(lambda x: 0.1 + x)),
    Population("heavy tails", 1000, 0.3, normal(1), np.tanh, student(6)),
    Population("skewed x", 500, 0.5, drawn(1, "lognormal", 0, 1.2), np.log),
    Population("yes or no", 1000, None, normal(2), lambda a, b: expit(2 * a - b), yes_or_no),
    Population("5 groups", 100, 0.25, whole_numbers(1, 5), effects(5).take, categories=1),
    Population(
        "400 small groups", 1000, 0.4, whole_numbers(1, 400), effects(400).take, categories=1
    ),
    Population("10 correlated", 200, 0.5, normal(10, 0.5), lambda *x: sum(x[:4])),
    Population("50 linear", 200, 0.4, normal(50), lambda *x: sum(x[::2]) - sum(x[1::2])),
    Population("nothing in 10", 500, 0.0, normal(10), nothing),
    Population("Friedman", 1000, 0.8, uniform(10), friedman_1),
    Population("product", 1000, 0.6, normal(5), lambda *x: x[0] * x[1]),
    Population("Ishigami", 1000, 0.9, uniform(3, -np.pi, np.pi), ishigami),
    Population(
        "slopes by group",
        1000,
        0.6,
        together(whole_numbers(1, 6), normal(3)),
        own_slope,
        categories=1,
    ),
]
