"""Finds thresholds and rules: boxes inside which the mean is shifted."""

from dataclasses import dataclass

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.estimators.explain.learning.axes import Points
from varshare.estimators.explain.learning.offers import best_offer, robust_gain
from varshare.estimators.explain.learning.ridge import Block, Fit, Rows
from varshare.summaries.shape_kernels import climb_box

MOST_BINS = 1024
MOST_BOX_AXES = 12
MOST_BOXES = 16
SEEDS = 3
# The fee for a cut, beyond the log of the number of axes. It stands for the choice of its place.
CUT_FEE = 3.0
# The degrees of freedom that placing a cut uses up.
CUT_FREEDOM = 1.0
FEWEST_ROWS = 3.0


@dataclass(frozen=True, eq=False)
class Box:
    axes: tuple[int, ...]
    low: Floats
    high: Floats

    def columns(self, points: Points) -> Floats:
        lines = points.lines[list(self.axes)]
        inside = (lines >= self.low[:, None]) & (lines < self.high[:, None])
        return inside.all(axis=0, keepdims=True).astype(float)  # type: ignore[no-any-return]

    def combine(self, points: Points, coefficients: Floats) -> Floats:
        return coefficients @ self.columns(points)


class BoxFinder:
    def __init__(self, rows: Rows, axes: list[int], choices: int) -> None:
        self.rows, self.axes = rows, np.array(axes)
        self.cut_fee = CUT_FEE + np.log(choices)
        lines = rows.points.lines[axes]
        count, self.size = lines.shape[1], min(lines.shape[1], MOST_BINS)
        ordered = np.sort(lines, axis=1)
        starts = np.arange(1, self.size) * count // self.size
        # A cut lies midway between two different values, so that rounding cannot move a row.
        below = np.array([row[np.maximum(row.searchsorted(row[starts]) - 1, 0)] for row in ordered])
        inner = np.where(below < ordered[:, starts], (below + ordered[:, starts]) / 2, -np.inf)
        self.cuts = np.pad(inner, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
        bins = [cuts.searchsorted(row, "right") for cuts, row in zip(inner, lines, strict=True)]
        self.bins = np.ascontiguousarray(np.array(bins, np.int16).T)
        self.tallies = np.empty((len(axes), self.size, 2))
        self.limits: dict[Block, Codes] = {}

    def grow(self, fit: Fit) -> Fit:
        """Add boxes while they pay, and move the sides of each in the light of the later ones."""
        for count in range(1, MOST_BOXES + 1):
            target = self._target(fit, fit.residual)
            climbs = [self._climb(target, start) for start in self._starts(fit, target)]
            grown = self._offer(fit, max(climbs, key=lambda climb: climb[0])[1])
            if grown is fit or grown.is_exact:
                fit = grown
                break
            fit = self.refined(grown) if count in (2, 4, 8) else grown
        return self.refined(fit).pruned() if any(b in self.limits for b in fit.blocks) else fit

    def refined(self, fit: Fit) -> Fit:
        for block in [block for block in fit.blocks if block in self.limits]:
            target = self._target(fit, fit.residual + fit.part(block))
            limits = self._climb(target, self.limits[block].copy())[1]
            if not np.array_equal(limits, self.limits[block]):
                moved = self._offer(fit.without([block]), limits)
                fit = moved if moved.score > fit.score else fit
        return fit

    def _target(self, fit: Fit, residual: Floats) -> Floats:
        weighted = self.rows.root * residual / np.sqrt(fit.noise)
        return weighted - self.rows.weight * (weighted.sum() / self.rows.size)

    def _starts(self, fit: Fit, target: Floats) -> list[Codes]:
        """Everything, and the cells of coarse grids in which the residuals lean most."""
        whole = np.tile([0, self.size], (len(self.axes), 1))
        leaning = []
        for parts, order in ((6, 1), (2, 2), (4, 2), (2, 3)):
            for places in _subsets(min(len(self.axes), 6 if order < 3 else 4), order):
                cell = self._cells(parts, places)
                sums = np.bincount(cell, target)
                lean = sums**2 / (np.bincount(cell, self.rows.weight) + 1)
                leaning.append((lean.max(), int(lean.argmax()), parts, places))
        starts = [whole]
        for _, cell_number, parts, places in sorted(leaning, reverse=True)[:SEEDS]:
            start = whole.copy()
            low = np.array(np.unravel_index(cell_number, [parts] * len(places)))
            start[list(places)] = -(-np.column_stack([low, low + 1]) * self.size // parts)
            starts.append(start)
        return starts

    def _cells(self, parts: int, places: tuple[int, ...]) -> Codes:
        known = self.__dict__.setdefault("known", {})
        if (parts, places) not in known:
            coarse = self.bins[:, places].T.astype(np.int64) * parts // self.size
            known[parts, places] = np.ravel_multi_index(tuple(coarse), [parts] * len(places))
        return known[parts, places]

    def _climb(self, target: Floats, limits: Codes) -> tuple[float, Codes]:
        weight, cost = self.rows.weight, 2 * self.cut_fee
        return climb_box(self.bins, target, weight, cost, limits, FEWEST_ROWS, self.tallies), limits

    def _offer(self, fit: Fit, limits: Codes) -> Fit:
        low, high = np.take_along_axis(self.cuts, limits, axis=1).T
        cuts = int(np.isfinite(low).sum() + np.isfinite(high).sum())
        if not cuts:
            return fit
        used = np.isfinite(low) | np.isfinite(high)
        box = Box(tuple(self.axes[used].tolist()), low[used], high[used])
        columns, fee = self.rows.weighted(box.columns(self.rows.points)), 1 + cuts * self.cut_fee
        offer = best_offer(fit, columns, np.ones(1), ())
        if offer.gain <= fee or robust_gain(fit, columns, offer) <= fee:
            return fit
        block = Block("box", box, columns, offer.shape, fee, CUT_FREEDOM * cuts)
        self.limits[block] = limits
        return fit.adding(block, offer.variance)


from itertools import combinations


def _subsets(count, order):
    return combinations(range(count), order)
