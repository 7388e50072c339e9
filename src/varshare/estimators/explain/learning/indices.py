"""Finds curves of an index, g(w · features): oblique waves and edges, links, rings and peaks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from varshare.arrays import Floats
from varshare.estimators.explain.learning.axes import Points
from varshare.estimators.explain.learning.bases import Products
from varshare.estimators.explain.learning.offers import best_offer, robust_gain
from varshare.estimators.explain.learning.ridge import Block, Fit

MOST_INDICES = 5
MOST_STEPS = 12
# The pieces of the spline g that are tried once the direction has been found.
PIECES = (3, 6, 12, 24)
INDEX_FEE = 5.0
# The degrees of freedom that placing a knot uses up.
KNOT_FREEDOM = 0.3
TRIAL_WAVES = 600
TRIAL_ROWS = 1500


@dataclass(frozen=True, eq=False)
class Bend:
    """A quadratic spline of the index, and its derivatives with respect to the direction.

    Those last columns fit nothing at the best direction, but give the rows their true leverage.
    """

    features: Products
    centre: Floats
    direction: Floats
    knots: Floats
    curve: tuple[Floats, Floats]
    """Points on g′, scaled by g's standard deviation."""

    @property
    def axes(self) -> tuple[int, ...]:
        return self.features.axes

    def columns(self, points: Points) -> Floats:
        return self.columns_from(self.features.columns(points) - self.centre)

    def columns_from(self, features: Floats) -> Floats:
        index = self.direction @ features
        turning = np.interp(index, *self.curve, left=0, right=0) * features
        return np.vstack([splines(index, self.knots), turning])

    def combine(self, points: Points, coefficients: Floats) -> Floats:
        return coefficients @ self.columns(points)


def splines(index: Floats, knots: Floats) -> Floats:
    """Quadratic B-splines, a row each, which stay level beyond the end knots."""
    padded = np.concatenate([knots[:1], knots, knots[-1:]])
    at = np.clip(index, knots[0], knots[-1])
    piece = np.minimum(knots.searchsorted(at, "right") - 1, len(knots) - 2)
    widths = np.diff(knots)
    falling = (knots[1:][piece] - at) ** 2 / (widths * (padded[2:-1] - padded[:-3]))[piece]
    rising = (at - knots[piece]) ** 2 / (widths * (padded[3:] - padded[1:-2]))[piece]
    out, places = np.zeros((len(knots) + 1) * len(at)), piece * len(at) + np.arange(len(at))
    out[places], out[places + len(at)], out[places + 2 * len(at)] = (
        falling,
        1 - falling - rising,
        rising,
    )
    return out.reshape(-1, len(at))


def slopes(knots: Floats, heights: Floats) -> Floats:
    """The derivative at the knots of the spline with these coefficients."""
    padded = np.concatenate([knots[:1], knots, knots[-1:]])
    return 2 * np.diff(heights) / (padded[2:] - padded[:-2])


class Pursuit:
    """Gauss-Newton steps on one index and its curve, net of what `fit` already holds."""

    def __init__(self, fit: Fit, features: Products) -> None:
        self.fit, self.features = fit, features
        values = features.columns(fit.rows.points)
        self.centre = values.mean(axis=1, keepdims=True)
        self.values = values - self.centre

    def start(
        self, direction: Floats, pieces: int, curve: tuple[Floats, Floats] | None = None
    ) -> tuple[float, Bend]:
        """The best curve along `direction`, with its evidence. Knots crowd where `curve` is steep."""
        index = direction @ self.values
        size = max(index.std(), 1e-300)
        direction, index = direction / size, index / size
        marks = np.sort(index)[
            np.linspace(0, len(index) - 1, min(len(index) // 2, 400)).astype(int)
        ]
        steps = np.diff(marks)
        length = (steps > 0) / len(steps) + 0.5 * steps / max(marks[-1] - marks[0], 1e-300)
        if curve is not None:
            rise = np.abs(np.interp((marks[1:] + marks[:-1]) * size / 2, *curve)) * steps
            length += 1.5 * rise / max(rise.sum(), 1e-300)
        along = np.append(0, length.cumsum())
        knots = np.unique(np.interp(np.linspace(0, along[-1], pieces + 1), along, marks))
        if len(knots) < 3:
            return -np.inf, Bend(self.features, self.centre, direction, knots, (knots, knots))
        basis = splines(index, knots)
        gain, heights = self._solve(self.fit.leftover(self.fit.rows.weighted(basis)), 0.0)
        curve = knots, slopes(knots, heights) / max((heights @ basis).std(), 1e-300)
        self.size = (heights @ basis).std()
        return gain - 2.0 * len(knots), Bend(self.features, self.centre, direction, knots, curve)

    def _solve(self, leftover: Floats, damping: Floats | float) -> tuple[float, Floats]:
        gram, scores = leftover[:-1, :-1], leftover[-1, :-1]
        ridge = self.fit.noise * 0.02 + 1e-9 + damping * gram.diagonal()
        _, solution, failed = lapack.dposv(
            gram + np.diag(np.broadcast_to(ridge, len(gram))), scores
        )
        if failed:
            return -np.inf, np.zeros(len(gram))
        left = max(1 - scores @ solution / self.fit.squares, 1e-12)
        return -self.fit.degrees / 2 * np.log(left), solution

    def climb(self, gain: float, bend: Bend, steps: int) -> tuple[float, Bend]:
        for _ in range(steps if gain > -np.inf else 0):
            leftover = self.fit.leftover(self.fit.rows.weighted(bend.columns_from(self.values)))
            count = len(bend.knots) + 1
            _, solution = self._solve(
                leftover, np.r_[np.zeros(count), np.full(len(self.values), 1e-3)]
            )
            size = (solution[:count] @ splines(bend.direction @ self.values, bend.knots)).std()
            turn = solution[count:] / max(size, 1e-300)
            turn -= bend.direction * np.mean((turn @ self.values) * (bend.direction @ self.values))
            for stride in (1.0, 0.4):
                new_gain, new = self.start(bend.direction + stride * turn, count - 2, bend.curve)
                if new_gain > gain:
                    break
            else:
                break
            gain, bend, before = new_gain, new, gain
            if gain < before + 0.5:
                break
        return gain, bend

    def polish(self, gain: float, bend: Bend) -> tuple[float, Bend]:
        """Climb to the top, with the number of pieces that serves best."""
        for _ in range(2):
            gain, bend = self.climb(gain, bend, MOST_STEPS)
            allowed = [count for count in PIECES if count <= max(self.fit.rows.size / 12, 3)]
            trials = [self.start(bend.direction, count, bend.curve) for count in allowed]
            new_gain, new = max(trials, key=lambda trial: trial[0])
            if new_gain < gain + 0.5:
                break
            gain, bend = new_gain, new
        return gain, bend

    def offer(self, bend: Bend) -> Fit:
        fit, count = self.fit, len(bend.knots) + 1
        if count < 4:
            return fit
        columns = fit.rows.weighted(bend.columns_from(self.values))
        # A direction is as uncertain beforehand as its own weights are large.
        shape = np.r_[np.ones(count), np.full(len(self.values), np.mean(bend.direction**2))]
        offer = best_offer(fit, columns * np.sqrt(shape)[:, None], np.ones(len(shape)), ())
        fee = INDEX_FEE + len(self.values) / 2
        if offer.gain <= fee or robust_gain(fit, columns * np.sqrt(shape)[:, None], offer) <= fee:
            return fit
        return fit.adding(
            Block("index", bend, columns, shape, fee, KNOT_FREEDOM * count), offer.variance
        )


def pursue(fit: Fit, features: Products, starts: list[Floats], needed: float = 0.0) -> Fit:
    """The fit with a curve along the best of `starts`, if that pays."""
    pursuit = Pursuit(fit, features)
    pieces = 10 if fit.rows.size >= 200 else 4
    trials = sorted((pursuit.start(s, pieces) for s in starts), key=lambda trial: -trial[0])
    if not trials or trials[0][0] < -pieces + needed / 4:
        return fit
    gain, bend = max((pursuit.climb(*trial, 3) for trial in trials[:2]), key=lambda trial: trial[0])
    if gain < len(pursuit.values) / 2 + needed / 2:
        return fit
    return pursuit.offer(pursuit.polish(gain, bend)[1])


def realigned(fit: Fit) -> Fit:
    """Turn each index in the light of the other blocks."""
    for block in fit.blocks:
        if isinstance(bend := block.basis, Bend):
            pursuit = Pursuit(fit.without([block]), bend.features)
            start = pursuit.start(bend.direction, len(bend.knots) - 1, bend.curve)
            turned = pursuit.offer(pursuit.polish(*start)[1])
            turned = turned.tuned()
            fit = turned if turned.score > fit.score else fit
    return fit


def directions(fit: Fit, features: Floats) -> Iterator[Floats]:
    """Directions in which the residuals slope, bend or oscillate."""
    residual = fit.rows.root * fit.residual
    sizes, vectors = np.linalg.eigh(features @ features.T / features.shape[1])
    kept = sizes > 1e-6 * sizes[-1]
    whitener = (vectors[:, kept] / np.sqrt(sizes[kept])) @ vectors[:, kept].T
    white = np.clip(whitener @ features, -4, 4)
    yield white @ residual @ whitener
    yield (white * np.square(white).sum(axis=0) - (len(white) + 2) * white) @ residual @ whitener
    curvatures, bends = np.linalg.eigh((white * residual) @ white.T)
    yield from bends.T[np.argsort(-np.abs(curvatures))[:2]] @ whitener
    yield from _loudest_waves(white[:, :TRIAL_ROWS], residual[:TRIAL_ROWS]) @ whitener


def _loudest_waves(white: Floats, residual: Floats) -> Floats:
    """Peaks of the residuals' Fourier transform, climbed to from the best of many random ones."""
    rng, width = np.random.default_rng(0), len(white)
    count = min(TRIAL_WAVES, 40 * width * width)
    trials = rng.standard_normal((count, width)) * (rng.random((count, width)) < 3 / width + 0.2)
    trials *= rng.uniform(1.5, 4 + 24 / width**1.5, (count, 1)) / (
        np.linalg.norm(trials, axis=1, keepdims=True) + 1e-9
    )
    points, values = white.astype(np.float32), residual.astype(np.float32)
    for kept in (24, 24, 24, 8, 8, 8, 2):
        phases = trials.astype(np.float32) @ points
        cosines, sines = np.cos(phases), np.sin(phases)
        real, imaginary = cosines @ values, sines @ values
        power = real**2 + imaginary**2 + 1e-30
        best = np.argsort(-power, kind="stable")[:kept]
        pull = (imaginary[best, None] * cosines[best] - real[best, None] * sines[best]) * values
        trials = trials[best] + 0.8 * (pull @ points.T) / power[best, None]
    return trials
