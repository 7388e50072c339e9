"""Simulated populations whose Shapley effects are known exactly."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import comb

import numpy as np


def shapley_values(value, players):
    """By the definition, from a function of each set of players."""
    sets = [each for size in range(players + 1) for each in combinations(range(players), size)]
    values = {each: value(each) for each in sets}
    return np.array(
        [
            sum(
                (values[tuple(sorted((*each, player)))] - values[each])
                / comb(players - 1, len(each))
                for each in sets
                if player not in each
            )
            / players
            for player in range(players)
        ]
    )


@dataclass(frozen=True)
class Grid:
    """Predictors on an even grid from −2 to 2, with the joint weights of a normal density."""

    name: str
    mean: object
    correlations: np.ndarray
    points: int
    share: float
    rows: int
    labelled: tuple = ()
    """The predictors that are passed as categories."""

    @cached_property
    def census(self):
        axes = [np.linspace(-2, 2, self.points)] * len(self.correlations)
        x = np.array(np.meshgrid(*axes, indexing="ij"))
        weight = np.exp(-np.einsum("i...,ij,j...->...", x, np.linalg.inv(self.correlations), x) / 2)
        weight, mean = weight / weight.sum(), self.mean(*x)
        mean = mean - np.sum(weight * mean)
        return x, weight, mean * np.sqrt(self.share / np.sum(weight * mean**2))

    @cached_property
    def truth(self):
        x, weight, mean = self.census

        def value(known):
            others = tuple(set(range(len(x))) - set(known))
            return np.sum((weight * mean).sum(others) ** 2 / (weight.sum(others) + 1e-300))

        return shapley_values(value, len(x))

    def sample(self, rng):
        x, weight, mean = self.census
        cells = rng.choice(weight.size, self.rows, p=weight.ravel())
        columns = {f"x{k}": values.ravel()[cells] for k, values in enumerate(x)}
        for k in self.labelled:
            columns[f"x{k}"] = np.char.add("level ", columns[f"x{k}"].astype(str))
        return columns, mean.ravel()[cells] + np.sqrt(1 - self.share) * rng.normal(size=self.rows)


@dataclass(frozen=True)
class Ishigami:
    """Ishigami and Homma's function, with a = 7 and b = 0.1."""

    name: str
    share: float
    rows: int
    FIRST, SECOND, JOINT = (1 + np.pi**4 / 50) ** 2 / 2, 49 / 8, 8 * np.pi**8 / 22_500

    @property
    def truth(self):
        parts = np.array([self.FIRST + self.JOINT / 2, self.SECOND, self.JOINT / 2])
        return self.share * parts / parts.sum()

    def sample(self, rng):
        a, b, c = rng.uniform(-np.pi, np.pi, (3, self.rows))
        noise = np.sqrt((self.FIRST + self.SECOND + self.JOINT) * (1 / self.share - 1))
        y = np.sin(a) * (1 + c**4 / 10) + 7 * np.sin(b) ** 2 + noise * rng.normal(size=self.rows)
        return {"x0": a, "x1": b, "x2": c}, y


def chain(players, correlation):
    return correlation ** np.abs(np.subtract.outer(*[np.arange(players)] * 2))


def with_twin(players, correlation):
    """Independent predictors, but for the last, which resembles the first."""
    matrix = np.eye(players)
    matrix[0, -1] = matrix[-1, 0] = correlation
    return matrix


def random_table(seed, points):
    def mean(*x):
        table = np.random.default_rng(seed).normal(size=(points,) * 3)
        return table[tuple(np.rint((each + 2) / 4 * (points - 1)).astype(int) for each in x[:3])]

    return mean


TUNING = [
    Ishigami("Ishigami without noise", 1.0, 1000),
    Ishigami("Ishigami", 0.7, 500),
    Grid("lines in a chain", lambda a, b, c, d: a + b / 2 - d, chain(4, 0.6), 13, 0.5, 200),
    Grid("a stand-in", lambda a, b, c, d: a**2 + b, with_twin(4, 0.9), 15, 0.6, 600),
    Grid(
        "a product and a stand-in",
        lambda a, b, c, d: a * b + c / 2,
        with_twin(4, 0.8),
        13,
        0.6,
        1000,
    ),
    Grid("three-way product", lambda a, b, c, d, e: a * b * c + d, chain(5, 0.4), 9, 0.7, 2000),
    Grid(
        "rules", lambda a, b, c, d, e: (a > 0) * (b > 0) + (c > 1) / 1, chain(5, 0.5), 9, 0.5, 1500
    ),
    Grid("random table", random_table(0, 4), chain(4, 0.5), 4, 0.6, 3000, (0, 1, 2)),
    Grid(
        "six weak curves",
        lambda *x: sum(np.sin(k * v) for k, v in enumerate(x)),
        chain(6, 0.3),
        7,
        0.3,
        800,
    ),
    Ishigami("Ishigami, few rows", 0.8, 200),
    Grid(
        "largest of three",
        lambda a, b, c, d: np.maximum(a, np.maximum(b, c)),
        chain(4, 0.5),
        13,
        0.6,
        700,
    ),
    Grid(
        "oblique wave", lambda a, b, c: np.sin(1.5 * (a + b)) + c / 3, chain(3, 0.3), 25, 0.6, 1000
    ),
    Grid(
        "slopes by group",
        lambda a, b, c, d: np.sign(a) * b + a / 2,
        with_twin(4, 0.7),
        7,
        0.5,
        400,
        (0,),
    ),
    Grid(
        "ring and a stand-in",
        lambda a, b, c: np.cos(2 * np.hypot(a, b)),
        with_twin(3, 0.85),
        25,
        0.7,
        3000,
    ),
    Grid("random table of numbers", random_table(1, 5), chain(4, 0.4), 5, 0.7, 2500),
    Grid(
        "six lines, opposed", lambda a, b, c, d, e, f: a - b + c - d / 2, chain(6, 0.7), 7, 0.4, 300
    ),
    Grid("a threshold", lambda a, b, c, d, e: (a + b - c > 0.5) * 1.0, chain(5, 0.2), 9, 0.5, 1200),
    Grid("a fine wave", lambda a, b, c: np.sin(4 * a) + b / 1.5, chain(3, 0.5), 41, 0.7, 250),
    Grid("a step", lambda a, b, c: (a > 0.3) + abs(b) / 1.5, chain(3, 0.4), 41, 0.8, 200),
    Grid("random table of six", random_table(2, 6), chain(4, 0.6), 6, 0.45, 3000, (1,)),
]

HELD_BACK = [
    Grid("a bump", lambda a, b, c: np.exp(-4 * a**2) + b / 3, chain(3, 0.6), 31, 0.7, 200),
    Grid("a ratio", lambda a, b, c, d: a / (3 + b) + c / 6, with_twin(4, 0.6), 15, 0.5, 300),
    Grid("a sawtooth", lambda a, b, c: a % 1.4 + b * c / 3, chain(3, 0.3), 41, 0.75, 450),
    Grid(
        "curves by group",
        lambda a, b, c, d: np.sin(b + a) + abs(c) / 2,
        chain(4, 0.4),
        6,
        0.55,
        700,
        (0,),
    ),
    Grid("a distance", lambda a, b, c, d: abs(a - b) + d / 2, chain(4, 0.7), 15, 0.65, 1000),
    Grid(
        "two saturations",
        lambda a, b, c, d, e: np.tanh(2 * a + b) + np.minimum(c, d),
        with_twin(5, 0.9),
        9,
        0.35,
        1600,
    ),
    Grid("a chequerboard", lambda a, b, c: np.sign(a * b) + c**3 / 4, chain(3, 0.5), 20, 0.6, 2200),
    Grid("a table and a stand-in", random_table(3, 4), with_twin(5, 0.8), 4, 0.45, 3000, (1, 2)),
]
