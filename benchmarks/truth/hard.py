"""Populations that defeat a line, an additive model or default boosting. Used for tuning."""

import numpy as np
from scipy.special import expit

from benchmarks.truth.population import (
    Population,
    direction,
    drawn,
    effects,
    embedding,
    normal,
    nothing,
    poisson,
    skewed,
    spread,
    student,
    together,
    uniform,
    whole_numbers,
    yes_or_no,
)


def rules(a, b, c, d, *_):
    return 2.0 * ((a > 0.5) & (b < 0.6)) - 1.5 * ((c > 0.7) & (a <= 0.5)) + (d > 0.3) * (b > 0.4)


def doppler(x):
    return np.sqrt(x * (1 - x)) * np.sin(2.1 * np.pi / (x + 0.05))


def few_among_many(a, b, c, d, *_):
    return np.sin(2 * a) + 0.6 * b**2 + np.abs(c) + 0.5 * d


def level_lines(level, x, _):
    return effects(100)[level] + effects(100, 1)[level] * x


def small_network(*x):
    return sum(np.tanh(2 * direction(x, unit) + unit % 3 - 1) for unit in range(4))


def survey(region, sex, a, b, age, *_):
    return 0.5 * effects(12)[region] + 0.3 * sex * a + 0.4 * (b > 2) + np.sin(age / 15)


HARD = [
    Population("three-way product", 1000, 0.6, uniform(6, -1, 1), lambda *x: x[0] * x[1] * x[2]),
    Population("three-way signs", 1000, 0.5, normal(5), lambda *x: np.sign(x[0] * x[1] * x[2])),
    Population("oblique wave", 1000, 0.6, normal(5), lambda *x: np.sin(1.5 * sum(x[:4]))),
    Population("oblique bend in 12", 600, 0.6, normal(12), lambda *x: np.abs(direction(x))),
    Population("oblique edge", 1000, 0.6, uniform(4, -1, 1), lambda *x: np.sign(sum(x[:3]))),
    Population("small network", 1500, 0.8, normal(8), small_network),
    Population("rules", 1000, 0.7, uniform(8), rules),
    Population("disc", 1000, 0.7, uniform(2, -1, 1), lambda a, b: 1.0 * (a**2 + b**2 < 0.5)),
    Population("checkerboard", 1500, 0.6, uniform(3, 0, 4), lambda a, b, _: (a // 1 + b // 1) % 2),
    Population("narrow peak", 600, 0.5, uniform(1), lambda x: np.exp(-(((x - 0.6) / 0.015) ** 2))),
    Population(
        "peak in two",
        1500,
        0.5,
        uniform(4),
        lambda a, b, *_: np.exp(-((a - 0.3) ** 2 + (b - 0.6) ** 2) / 0.015),
    ),
    Population("Doppler", 1000, 0.8, uniform(1), doppler),
    Population("very fast wave", 1000, 0.6, uniform(2), lambda a, _: np.sin(200 * a)),
    Population("sawtooth", 800, 0.7, uniform(1, 0, 7), lambda x: x % 1),
    Population("ripples", 1500, 0.6, uniform(2, -1, 1), lambda a, b: np.cos(12 * np.hypot(a, b))),
    Population("4 curves among 40", 600, 0.6, normal(40), few_among_many),
    Population("a pair among 30", 800, 0.5, normal(30), lambda *x: x[7] * x[19] + x[2] / 2),
    Population("5 lines among 300", 150, 0.6, normal(300), lambda *x: sum(x[:5])),
    Population("embedding", 400, 0.6, embedding(200, 6, 0.4), lambda *x: np.tanh(direction(x))),
    Population("15 weak curves", 800, 0.5, uniform(15), lambda *x: sum(np.sin(6 * np.array(x)))),
    Population(
        "100 levels, own slopes",
        1500,
        0.6,
        together(whole_numbers(1, 100), normal(2)),
        level_lines,
        categories=1,
    ),
    Population(
        "500 uneven levels",
        1500,
        0.5,
        together(whole_numbers(1, 500, 1.0), uniform(1)),
        lambda level, x: effects(500)[level] + np.sin(6 * x),
        categories=1,
    ),
    Population(
        "crossed categories",
        800,
        0.5,
        whole_numbers(3, 8),
        lambda a, b, _: effects(64)[8 * a + b],
        categories=3,
    ),
    Population(
        "survey",
        1200,
        0.3,
        together(
            whole_numbers(1, 12, 0.7),
            whole_numbers(1, 2),
            whole_numbers(2, 5),
            uniform(1, 18, 90),
            whole_numbers(5, 5),
        ),
        survey,
        categories=2,
    ),
    Population("tied, no order", 500, 0.4, whole_numbers(1, 30), effects(30).take),
    Population("tied grid", 600, 0.5, whole_numbers(4, 4), lambda a, b, c, _: (a + b) % 3 + c / 2),
    Population("counts", 800, None, normal(4), lambda a, b, *_: np.exp(0.6 * a - 0.4 * b), poisson),
    Population(
        "rare events", 3000, None, normal(4), lambda a, b, *_: expit(1.3 * a + b - 4.5), yes_or_no
    ),
    Population("skewed noise", 400, 0.4, uniform(3), lambda a, b, _: a + np.sin(4 * b), skewed(1)),
    Population("outlying x", 400, 0.5, drawn(3, "standard_t", 1.5), lambda a, b, _: np.arctan(a)),
    Population("line in long tails", 400, 0.5, drawn(2, "standard_t", 5), lambda a, b: a + b / 2),
    Population("spread only", 500, 0.0, normal(3), nothing, spread(lambda a, *_: np.exp(0.6 * a))),
    Population("nothing in 40", 120, 0.0, normal(40), nothing, student(6)),
    Population("20 rows, line", 20, 0.5, normal(1), lambda x: x),
    Population("30 rows, arch", 30, 0.6, uniform(2), lambda a, _: np.sin(np.pi * a)),
    Population("50 rows, product", 50, 0.6, normal(3), lambda a, b, c: a * b + c),
    Population("nearly exact", 500, 0.99, uniform(3), lambda a, b, c: np.exp(a * b) / (1 + c)),
]
