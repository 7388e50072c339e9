"""Fits curves of an index, g(w · features): oblique waves and edges, links, rings and peaks."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from varshare.arrays import Floats
from varshare.estimators.explain.learning.bases import Products
from varshare.estimators.explain.learning.directions import Start
from varshare.estimators.explain.learning.offers import with_fixed_block
from varshare.estimators.explain.learning.points import Points
from varshare.estimators.explain.learning.ridge import Fit
from varshare.estimators.explain.learning.rows import Block
from varshare.estimators.explain.learning.terms import Term

MOST_STEPS = 10
# The pieces that the spline g may have, and the rows that each needs.
PIECES, ROWS_PER_PIECE = (3, 5, 10, 16, 26, 42, 64), 10
# A first look has this many, or more for a wave of so many radians per standard deviation.
FIRST_PIECES, PIECES_PER_RADIAN = 10, 3.0
# The second is for each feature, where the direction was searched for.
INDEX_FEE, DIRECTION_FEE = 3.5, 0.6
# About the evidence that a knot costs, and the degrees of freedom that placing it uses up.
KNOT_COST, KNOT_FREEDOM = 1.8, 0.25
# Knots are spread evenly over a mix of the rows' ranks, the index's range and the curve's rise.
RANGE_PULL, RISE_PULL = 0.5, 2.5
MARKS = 600
# A direction can single out a few wild rows, so no one row may bring more evidence than this.
GAIN_PER_ROW = 1.2


@dataclass(frozen=True, eq=False)
class Bend:
    """A quadratic spline of the index, and its derivatives with respect to the direction.

    Those last columns fit nothing at the best direction, but give the rows their true leverage.
    """

    features: Products
    centre: Floats
    direction: Floats
    knots: Floats
    slopes: Floats
    """g′ at the knots, for a g of standard deviation 1."""

    @property
    def axes(self) -> tuple[int, ...]:
        return self.features.axes

    def index(self, points: Points) -> Floats:
        return self.direction @ (self.features.columns(points) - self.centre)

    def columns(self, points: Points) -> Floats:
        features = self.features.columns(points) - self.centre
        index = self.direction @ features
        return np.vstack([splines(index, self.knots), self.slope(index) * features])

    def combine(self, points: Points, coefficients: Floats) -> Floats:
        return coefficients @ self.columns(points)

    def slope(self, index: Floats) -> Floats:
        return np.interp(index, self.knots, self.slopes)


def splines(index: Floats, knots: Floats) -> Floats:
    """Quadratic B-splines, a row each, which stay level beyond the end knots."""
    padded = np.concatenate([knots[:1], knots, knots[-1:]])
    widths, spans = knots[1:] - knots[:-1], padded[2:] - padded[:-2]
    at = np.minimum(np.maximum(index, knots[0]), knots[-1])
    piece = knots[1:-1].searchsorted(at)
    falling = (knots[1:][piece] - at) ** 2 / (widths * spans[:-1])[piece]
    rising = (at - knots[piece]) ** 2 / (widths * spans[1:])[piece]
    out, places = np.zeros((len(knots) + 1, len(at))), piece * len(at) + np.arange(len(at))
    for offset, values in enumerate((falling, 1 - falling - rising, rising)):
        out.reshape(-1)[offset * len(at) :][places] = values
    return out


class Trial(NamedTuple):
    gain: float
    bend: Bend
    turn: Floats
    """The Gauss-Newton step from here, if it was asked for."""


class Pursuit:
    """The search for one index and its curve, net of what `fit` already holds."""

    def __init__(self, fit: Fit, features: Products, fee: float = INDEX_FEE) -> None:
        self.fit, self.features, self.fee = fit, features, fee
        self.values = features.columns(fit.rows.points)
        self.centre = self.values.mean(axis=1, keepdims=True)
        self.values -= self.centre
        rows = len(fit.rows.y)
        self.marks = np.linspace(0, rows - 1, min(rows, MARKS)).astype(int)
        self.pieces = [p for p in PIECES if p <= max(fit.rows.size / ROWS_PER_PIECE, PIECES[0])]

    def towards(self, target: Floats) -> Floats:
        """The direction whose index is nearest to `target`."""
        gram = self.values @ self.values.T
        gram += 1e-6 * np.diag(gram.diagonal() + 1)
        return np.asarray(np.linalg.solve(gram, self.values @ target), float)

    def best_of(self, starts: Iterable[Start]) -> list[Trial]:
        trials = []
        for direction, frequency in starts:
            wanted = max(PIECES_PER_RADIAN * frequency, FIRST_PIECES)
            pieces = next((count for count in self.pieces if count >= wanted), self.pieces[-1])
            trials.append(self.along(direction, pieces))
        return sorted((trial for trial in trials if trial), key=lambda trial: -trial.gain)

    def along(self, direction: Floats, pieces: int, last: Bend | None = None) -> Trial | None:
        """The best curve along `direction`. Given the `last` curve, also the step onwards."""
        index = direction @ self.values
        size = np.sqrt(index @ index / len(index))
        if not 0 < size < np.inf:
            return None
        steepness = None if last is None else last.slope(index)
        knots = self._knots(index, pieces, last) / size
        if len(knots) < 3:
            return None
        direction, index, count = direction / size, index / size, len(knots) + 1
        basis = splines(index, knots)
        columns = basis if steepness is None else np.vstack([basis, steepness * self.values])
        leftover = self.fit.leftover(self.fit.rows.weighted(columns))
        explained, heights = self._solve(leftover, count, count)
        curve = heights @ basis
        spread = np.sqrt(max(curve @ curve / len(curve) - curve.mean() ** 2, 1e-300))
        padded = np.concatenate([knots[:1], knots, knots[-1:]])
        slopes = 2 * (heights[1:] - heights[:-1]) / (padded[2:] - padded[:-2]) / spread
        turn = self._solve(leftover, len(columns), count)[1][count:] / (spread * size)
        if last is not None:
            turn -= direction * (turn @ self.values @ index / len(index))
        gain = float(self.fit.fitted_gain(explained)) - KNOT_COST * len(knots)
        return Trial(gain, Bend(self.features, self.centre, direction, knots, slopes), turn)

    def _knots(self, index: Floats, pieces: int, last: Bend | None) -> Floats:
        marks = np.sort(index)[self.marks]
        steps = marks[1:] - marks[:-1]
        length = (steps > 0) / len(steps) + RANGE_PULL * steps / (marks[-1] - marks[0])
        if last is not None:
            rise = np.abs(last.slope(marks[:-1] + steps / 2)) * steps
            length += RISE_PULL * rise / max(rise.sum(), 1e-300)
        along = np.concatenate([[0], length.cumsum()])
        knots = np.interp(np.arange(pieces + 1) * (along[-1] / pieces), along, marks)
        is_apart = np.concatenate([[True], knots[1:] - knots[:-1] > 1e-9 * np.ptp(marks)])
        return np.compress(is_apart, knots)

    def _solve(self, leftover: Floats, count: int, undamped: int) -> tuple[float, Floats]:
        gram, scores = leftover[:count, :count].copy(), leftover[-1, :count]
        diagonal = gram.reshape(-1)[:: count + 1]
        diagonal[undamped:] *= 1.001
        diagonal += self.fit.noise * 0.02 + 1e-9
        _, solution, failed = lapack.dposv(gram, scores)
        return (0.0, np.zeros(count)) if failed else (scores @ solution, solution)

    def climb(self, trial: Trial, steps: int) -> Trial:
        pieces = len(trial.bend.knots) - 1
        if not len(trial.turn):
            trial = self.along(trial.bend.direction, pieces, trial.bend) or trial
        for _ in range(steps if len(trial.turn) else 0):
            for stride in (1.0, 0.35):
                new = self.along(trial.bend.direction + stride * trial.turn, pieces, trial.bend)
                if new and new.gain > trial.gain:
                    break
            else:
                break
            trial, before = new, trial
            if trial.gain < before.gain + 0.7:
                break
        return trial

    def polish(self, trial: Trial) -> Trial:
        """Climb to the top, and then try more and fewer pieces."""
        trial = self.climb(trial, MOST_STEPS)
        pieces = len(trial.bend.knots) - 1
        finer, coarser = (
            [p for p in self.pieces if p > pieces],
            [p for p in self.pieces if p < pieces],
        )
        for counts in (finer, coarser[::-1]):
            start = trial
            for count in counts:
                new = self.along(trial.bend.direction, count, trial.bend)
                if new and new.gain > trial.gain - 6:
                    new = self.climb(new, MOST_STEPS // 2)
                if not new or new.gain <= trial.gain:
                    break
                trial = new
            if trial is not start:
                break
        return trial

    def finish(self, trials: list[Trial], needed: float = 0.0) -> Fit:
        """The fit with the best of the trials, once climbed. Hopeless ones are given up early."""
        climbed = [self.climb(trial, 2) for trial in trials[:2] if trial.gain > needed / 4 - 8]
        best = max(climbed, key=lambda trial: trial.gain, default=None)
        if best is None or best.gain < len(self.values) / 2 + needed / 2 - 5:
            return self.fit
        return self.adding(self.polish(best).bend)

    def adding(self, bend: Bend) -> Fit:
        count, columns = (
            len(bend.knots) + 1,
            self.fit.rows.weighted(bend.columns(self.fit.rows.points)),
        )
        # A direction is as uncertain beforehand as its own weights are large.
        shape = np.r_[np.ones(count), np.full(len(self.values), np.mean(bend.direction**2))]
        block = Block(Term("index"), bend, columns, shape, self.fee, KNOT_FREEDOM * count)
        return with_fixed_block(self.fit, block, GAIN_PER_ROW)


def realigned(fit: Fit) -> Fit:
    """Turn each index in the light of the other blocks."""
    for block in fit.blocks:
        if isinstance(bend := block.basis, Bend) and not fit.rows.effort.is_spent:
            pursuit = Pursuit(fit.without([block]), bend.features, block.fee)
            if trial := pursuit.along(bend.direction, len(bend.knots) - 1, bend):
                turned = pursuit.adding(pursuit.polish(trial).bend).tuned()
                fit = turned if turned.score > fit.score else fit
    return fit
