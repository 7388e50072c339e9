"""`anova`: every interval of every term, between and within subjects.

The population figures are defined in `truths`, from the cells' true means and covariances. The
settings of one population share its samples.
"""

from functools import partial, reduce
from itertools import count, product
from typing import NamedTuple

import numpy as np
from scipy.linalg import helmert

import varshare as vs
from benchmarks.coverage import Setting

# The factors' share, and whether the first factor alone has an effect.
SIGNALS = ((0.0, False), (0.1, False), (0.4, True), (0.5, False), (0.9, False))
NOISES = ("normal", "t(6) and unequal variances")
INTERVALS = {
    "share": "interval",
    "η² and ω²": "eta_squared_interval",
    "partial η²": "partial_eta_squared_interval",
    "generalised η²": "generalized_eta_squared_interval",
    "partial ω²": "partial_omega_squared_interval",
}


class Design(NamedTuple):
    between: dict
    within: dict
    sizes: tuple
    """Subjects in each cell between them. With unequal variances, the first is the noisiest."""
    drawn: bool = False
    """Whether the sizes are only expected ones."""
    slope: float = 0.0
    """Of a standard normal covariate."""
    ss_type: int = 3
    gaps: str = ""
    repeats: int = 1
    """Rows of each subject in each cell."""


DESIGNS = {
    "between": [
        Design({"a": 2, "b": 3}, {}, (5,) * 6),
        Design({"a": 2, "b": 3}, {}, (4, 6, 8, 10, 14, 18)),
        Design({"a": 2, "b": 2}, {}, (12, 28, 24, 16), drawn=True, slope=0.7),
        Design({"a": 3, "b": 2}, {}, (20, 50, 40, 20, 30, 40), drawn=True, ss_type=2),
        Design({"a": 3, "b": 4}, {}, (100,) * 12),
    ],
    "within": [
        Design({}, {"t": 2}, (10,)),
        Design({}, {"t": 5}, (15,)),
        Design({}, {"t": 3, "u": 2}, (30,), repeats=3),
        Design({}, {"t": 4}, (300,)),
    ],
    "mixed": [
        Design({"a": 2}, {"t": 3}, (12, 12)),
        Design({"a": 3}, {"t": 4}, (8, 14, 24), slope=0.7),
        Design({"a": 2}, {"t": 3}, (100, 200), drawn=True, ss_type=2),
    ],
    "missing cells": [
        Design({"a": 2}, {"t": 5}, (10, 10), gaps="at random"),
        Design({"a": 2}, {"t": 4}, (50, 70), gaps="after low values"),
    ],
}


class Population:
    """A subject has a lasting effect of variance 1, and noise that is AR(1) if it is unequal."""

    def __init__(self, design, share, alone, noise):
        self.design, self.noise = design, noise
        self.chances = np.array(design.sizes) / sum(design.sizes)
        groups, cells = len(design.sizes), int(np.prod([1, *design.within.values()]))
        self.scales, self.mixing = np.ones(groups), np.eye(cells)
        if "unequal" in noise:
            self.scales = np.linspace(3, 1, groups) / 2
            lags = abs(np.subtract.outer(range(cells), range(cells)))
            self.mixing = np.linalg.cholesky(0.6**lags) * np.linspace(0.5, 1.5, cells)[:, None]
        self.row_noise = 1.0 * (design.repeats > 1)
        own = self.mixing @ self.mixing.T + bool(design.within)
        self.covariance = self.chances @ self.scales**2 * own
        self.rest = self.covariance.diagonal().mean() + self.row_noise + design.slope**2
        self.covariance += self.row_noise / design.repeats * np.eye(cells)

        sizes = [*design.between.values(), *design.within.values()]
        shape = [sizes[0]] + [1] * (len(sizes) - 1) if alone else sizes
        means = np.random.default_rng(sum(design.sizes)).normal(size=shape)
        means = np.broadcast_to(means, sizes).reshape(groups, cells)
        means = means - self.chances @ means.mean(axis=1)
        self.signal = share / (1 - share) * self.rest
        self.means = means * np.sqrt(self.signal / (self.chances @ np.mean(means**2, axis=1)))

    def truths(self):
        """By term and figure. A term's variance is its sum of squares, for the true means and the
        cells' true proportions, per measurement. So is a stratum's, for the true covariances."""
        between, within, cells = self.design.between, self.design.within, len(self.covariance)
        variances, errors = {}, {}
        for inner in _terms(within):
            contrasts = _contrasts(within, inner)
            errors[inner] = np.trace(contrasts.T @ self.covariance @ contrasts) / cells
            for outer in _terms(between):
                others = [term for term in _terms(between) if term != outer]
                if self.design.ss_type == 2:
                    others = [term for term in others if not set(outer) <= set(term)]
                left = partial(self._unexplained, self.means @ contrasts)
                variances[outer, inner] = (left(others) - left([*others, outer])) / cells
        del variances[(), ()]
        every_error = sum(errors.values())
        listed = sum(variances.values()) + self.design.slope**2 + every_error
        truths = {("all terms", "share"): self.signal / (self.signal + self.rest)}
        for (outer, inner), own in variances.items():
            wholes = (
                self.signal + self.rest,
                listed,
                own + errors[inner],
                own + every_error,
                own + sum(errors[stratum] for stratum in {(), inner}),
            )
            for figure, whole in zip(INTERVALS, wholes, strict=True):
                truths[":".join(outer + inner), figure] = own / whole
        return truths

    def _unexplained(self, means, terms):
        root = np.sqrt(self.chances)[:, None]
        columns = np.hstack([0 * root, *(_contrasts(self.design.between, t) for t in terms)]) * root
        return np.sum((means * root - columns @ np.linalg.lstsq(columns, means * root)[0]) ** 2)

    def sample(self, rng):
        design, (groups, cells) = self.design, self.means.shape
        n = sum(design.sizes)
        group = np.repeat(np.arange(groups), design.sizes)
        if design.drawn:
            group = rng.choice(groups, n, p=self.chances)

        def draw(*shape):
            if self.noise == "normal":
                return rng.normal(size=shape)
            return rng.standard_t(6, shape) / np.sqrt(1.5)

        z = rng.normal(size=n)
        noise = draw(n, cells) @ self.mixing.T + draw(n, 1) * bool(design.within)
        noise *= self.scales[group, None]
        y = self.means[group] + design.slope * z[:, None] + noise
        seen = np.ones(y.shape, bool)
        if design.gaps == "at random":
            seen = rng.random(y.shape) > 0.15
        elif design.gaps:
            leaves = rng.random((n, cells - 1)) < 0.4 * (noise[:, :-1] < 0)
            seen[:, 1:] = np.cumsum(leaves, axis=1) == 0
        subject, cell = np.repeat(np.nonzero(seen), design.repeats, axis=1)
        table = {"y": y[subject, cell] + self.row_noise * draw(len(cell))}
        table |= {"id": subject, "z": z[subject]}
        for factors, codes in ((design.between, group[subject]), (design.within, cell)):
            if factors:
                table |= zip(factors, np.unravel_index(codes, [*factors.values()]), strict=True)
        return vs.anova(
            table,
            "y",
            [*design.between, *design.within],
            "id" if design.within else None,
            given="z" if design.slope else None,
            ss_type=design.ss_type,
        )


def _terms(factors):
    choices = product((False, True), repeat=len(factors))
    return [tuple(name for name, has in zip(factors, each, strict=True) if has) for each in choices]


def _contrasts(factors, term):
    own = (helmert(k, full=True)[slice(1, k) if f in term else [0]].T for f, k in factors.items())
    return reduce(np.kron, own, np.ones((1, 1)))


def interval(population, results, turns, term, figure, rng):
    if (turn := next(turns)) == len(results):
        results.append(population.sample(rng))
    return getattr(results[turn].parts.get(term, results[turn]), INTERVALS[figure])


def settings():
    for kind, designs in DESIGNS.items():
        for design, (share, alone), noise in product(designs, SIGNALS, NOISES):
            population, results = Population(design, share, alone, noise), []
            levels = " by ".join(map(str, (design.between | design.within).values()))
            for (term, figure), truth in population.truths().items():
                if not design.within and figure in ("generalised η²", "partial ω²"):
                    continue  # Between subjects, these are partial η².
                name = (
                    f"{sum(design.sizes)} subjects, {levels}, share {share}, {noise}: "
                    f"{figure} of {term}"
                )
                draw = partial(interval, population, results, count(), term, figure)
                yield Setting(f"anova, {kind}", name, truth, draw, 500)
