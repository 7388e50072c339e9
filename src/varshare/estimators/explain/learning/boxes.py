"""Finds thresholds and rules: boxes in which the mean is shifted, and grids of such boxes."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.estimators.explain.learning.offers import with_fixed_block
from varshare.estimators.explain.learning.points import Points
from varshare.estimators.explain.learning.ridge import Fit
from varshare.estimators.explain.learning.rows import Block, Rows
from varshare.estimators.explain.learning.terms import Term
from varshare.summaries.shape_kernels import climb_box

MOST_BINS = 1024
MOST_BOXES = 28
# Boxes are cheap to add to a fit of fewer columns than this, whatever effort is left.
NARROW = 60
# The search for a box starts from this many coarse cells, and from this many earlier boxes.
SEEDS, PARENTS = 3, 5
# The fee for a cut, beyond the log of the number of axes, stands for the choice of its place.
# A cut that another box has made already costs the last of these in all.
BOX_FEE, CUT_FEE, KNOWN_CUT_FEE = 2.5, 3.5, 1.5
# The degrees of freedom that placing a cut uses up.
CUT_FREEDOM = 1.0
FEWEST_ROWS = 3.0
# A box can single out a few wild rows, so no one row may bring more evidence than this.
GAIN_PER_ROW = 2.5
# (parts, axes at a time, axes in all) of the coarse grids whose cells seed the search for a box.
SEED_GRIDS = ((6, 1, 6), (2, 2, 5), (4, 2, 4), (2, 3, 4))
MOST_GRID_CELLS, ROWS_PER_CELL = 256, 6
# About the evidence that one more cell of a grid costs.
CELL_COST = 1.5
# The box nearest to a bell is this many of its standard deviations wide. A bell is kept though
# its further columns cost it this much, since they leave less bias.
BELL_WIDTHS, BELL_PREFERENCE = 2.8, 3.0
FIRST_CUTS = (0.37, 0.79, 0.14, 0.58)


@dataclass(frozen=True, eq=False)
class Box:
    axes: tuple[int, ...]
    low: Floats
    high: Floats

    def columns(self, points: Points) -> Floats:
        lines = points.lines[list(self.axes)]
        inside = (lines >= self.low[:, None]) & (lines < self.high[:, None])
        return inside.all(axis=0, keepdims=True).astype(float)

    def combine(self, points: Points, coefficients: Floats) -> Floats:
        return coefficients @ self.columns(points)


@dataclass(frozen=True, eq=False)
class Bump:
    """A bell in place of a closed box, with its derivatives in each centre and width."""

    box: Box

    @property
    def axes(self) -> tuple[int, ...]:
        return self.box.axes

    def columns(self, points: Points) -> Floats:
        low, high = self.box.low[:, None], self.box.high[:, None]
        away = (points.lines[list(self.axes)] - (low + high) / 2) * (BELL_WIDTHS / (high - low))
        squares = np.minimum(away * away, 200)
        bell = np.exp(-squares.sum(axis=0) / 2)
        return np.vstack([bell, bell * away, bell * (squares - 0.5)])

    def combine(self, points: Points, coefficients: Floats) -> Floats:
        return coefficients @ self.columns(points)


@dataclass(frozen=True, eq=False)
class Grid:
    axes: tuple[int, ...]
    cuts: list[Floats]

    def columns(self, points: Points) -> Floats:
        count = np.prod([len(cuts) + 1 for cuts in self.cuts])
        return (_cell(self.cuts, points.lines[list(self.axes)]) == np.arange(count)[:, None]) * 1.0  # type: ignore[no-any-return]

    def combine(self, points: Points, coefficients: Floats) -> Floats:
        return coefficients[_cell(self.cuts, points.lines[list(self.axes)])]


def _cell(cuts: list[np.ndarray], values: np.ndarray) -> Codes:
    cell = np.zeros(values.shape[1], np.int64)
    for edges, row in zip(cuts, values, strict=True):
        cell = cell * (len(edges) + 1) + edges.searchsorted(row, "right")
    return cell


class BoxFinder:
    """Works on each axis's ranks, in bins. `choices` is how many axes these were picked from."""

    def __init__(self, rows: Rows, axes: list[int], choices: int) -> None:
        self.rows, self.axes, self.cut_fee = rows, np.array(axes), CUT_FEE + np.log(choices)
        lines = rows.points.lines[axes]
        count, self.size = lines.shape[1], min(lines.shape[1], MOST_BINS)
        order = np.argsort(lines, axis=1)
        ordered = np.take_along_axis(lines, order, axis=1)
        starts = np.arange(1, self.size) * count // self.size
        # A cut lies midway between two different values, so that rounding cannot move a row.
        below = np.array([row[np.maximum(row.searchsorted(row[starts]) - 1, 0)] for row in ordered])
        inner = np.where(below < ordered[:, starts], (below + ordered[:, starts]) / 2, -np.inf)
        self.cuts = np.pad(inner, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
        self.bins = np.empty((count, len(axes)), np.int16)
        for place in range(len(axes)):
            self.bins[order[place], place] = inner[place].searchsorted(ordered[place], "right")
        self.tallies = np.empty((len(axes), self.size, 2))
        self.limits: dict[Block, Codes] = {}

    def grow(self, fit: Fit, needed: float = 0.0) -> Fit:
        """Add boxes while they pay, and while they could still raise the score by `needed`."""
        start = fit
        for count in range(1, MOST_BOXES + 1):
            target = self._target(fit, fit.residual)
            parents = [self.limits[block].copy() for block in fit.blocks if block in self.limits]
            climbs = [
                self._climb(target, each) for each in self._starts(target) + parents[-PARENTS:]
            ]
            values = [value + 2 * self._saving(fit, limits) for value, limits in climbs]
            value, limits = max(values), climbs[int(np.argmax(values))][1]
            before, fit = fit, self._with_box(fit, limits) if value > -self.cut_fee else fit
            if fit is before or fit.is_exact:
                break
            fit = self._refined(fit) if count in (2, 4, 8, 16) else fit
            hope = fit.score + (fit.score - before.score) * min(MOST_BOXES - count, 12)
            if hope < start.score + 0.7 * needed or (
                fit.rows.effort.is_spent and fit.width > NARROW
            ):
                break
        return fit if fit is start else self._rounded(self._refined(fit)).pruned()

    def _refined(self, fit: Fit) -> Fit:
        """Move the sides of each box in the light of the later ones."""
        for block in [block for block in fit.blocks if block in self.limits]:
            target = self._target(fit, fit.residual + fit.part(block))
            limits = self._climb(target, self.limits[block].copy())[1]
            if not np.array_equal(limits, self.limits[block]):
                moved = self._with_box(fit.without([block]), limits)
                fit = moved if moved.score > fit.score else fit
        return fit

    def _rounded(self, fit: Fit) -> Fit:
        """A closed box may be standing in for a peak, whose flanks it would lose."""
        for block in fit.blocks:
            if isinstance(box := block.basis, Box) and np.isfinite([box.low, box.high]).all():
                columns = self.rows.weighted(Bump(box).columns(self.rows.points))
                bump = Block(block.term, Bump(box), columns, np.ones(len(columns)), block.fee)
                rounded = with_fixed_block(fit.without([block]), bump, GAIN_PER_ROW).tuned()
                if bump in rounded.blocks and rounded.score > fit.score - BELL_PREFERENCE:
                    fit = rounded
        return fit

    def _target(self, fit: Fit, residual: Floats) -> Floats:
        weighted = self.rows.root * residual / np.sqrt(fit.noise)
        return weighted - self.rows.weight * (weighted.sum() / self.rows.size)  # type: ignore[no-any-return]

    @cached_property
    def _seed_grids(self) -> list[tuple[int, tuple[int, ...], Codes, np.ndarray]]:
        grids = []
        for parts, order, most in SEED_GRIDS:
            coarse = self.bins[:, :most].T.astype(np.int64) * parts // self.size
            for places in combinations(range(len(coarse)), order):
                cell = np.ravel_multi_index(tuple(coarse[list(places)]), [parts] * order)
                grids.append((parts, places, cell, np.bincount(cell, self.rows.weight) + 1.0))
        return grids

    def _starts(self, target: Floats) -> list[Codes]:
        """Everything, and the cells of coarse grids in which the residuals lean most."""
        leaning = []
        for parts, places, cell, mass in self._seed_grids:
            lean = np.bincount(cell, target) ** 2 / mass
            leaning.append((lean[most := lean.argmax()], int(most), parts, places))
        starts = [np.tile([0, self.size], (len(self.axes), 1))]
        for _, number, parts, places in sorted(leaning, reverse=True)[:SEEDS]:
            low = np.array(np.unravel_index(number, [parts] * len(places)))
            starts.append(starts[0].copy())
            starts[-1][list(places)] = -(-np.column_stack([low, low + 1]) * self.size // parts)
        return starts

    def _climb(self, target: Floats, limits: Codes) -> tuple[float, Codes]:
        weight, cost = self.rows.weight, 2 * self.cut_fee
        return climb_box(self.bins, target, weight, cost, limits, FEWEST_ROWS, self.tallies), limits

    def _with_box(self, fit: Fit, limits: Codes) -> Fit:
        low, high = np.take_along_axis(self.cuts, limits, axis=1).T
        used = np.isfinite(low) | np.isfinite(high)
        box = Box(tuple(self.axes[used].tolist()), low[used], high[used])
        block = self._block(box, int(np.isfinite([low, high]).sum()))
        block = replace(block, fee=block.fee - self._saving(fit, limits))
        self.limits[block] = limits
        return with_fixed_block(fit, block, GAIN_PER_ROW) if used.any() else fit

    def _saving(self, fit: Fit, limits: Codes) -> float:
        """The branches of a tree share its upper cuts, which need be paid for only once."""
        is_known = np.zeros(limits.shape, bool)
        for other in (self.limits[block] for block in fit.blocks if block in self.limits):
            is_known |= (limits[:, :, None] == other[:, None]).any(axis=2)
        known = np.count_nonzero(is_known & (limits > 0) & (limits < self.size))
        return float(known * (self.cut_fee - KNOWN_CUT_FEE))

    def _block(self, basis: Box | Grid, cuts: int) -> Block:
        columns = self.rows.weighted(basis.columns(self.rows.points))
        fee, hidden = BOX_FEE + cuts * self.cut_fee, cuts * CUT_FREEDOM
        return Block(Term("box"), basis, columns, np.ones(len(columns)), fee, hidden)

    def with_grid(self, fit: Fit, axes: tuple[int, ...]) -> Fit:
        """Cut the axes into a grid, one cut at a time, and place every cut again now and then."""
        places = [int(np.flatnonzero(self.axes == axis)[0]) for axis in axes]
        bins, target = self.bins[:, places].T, self._target(fit, fit.residual)
        # In a checkerboard no first cut gains anything, but any cut at all reveals the others.
        cuts = [
            (self.size * np.array(FIRST_CUTS[: 12 // len(places) ** 2 + 1])).astype(int)
            for _ in places
        ]
        cuts = [np.sort(edges) for edges in cuts]
        most_cells = min(MOST_GRID_CELLS, self.rows.size / ROWS_PER_CELL)

        def add_cut(side: int) -> bool:
            gain, edge = self._best_cut(_cell(cuts, bins), bins[side], target)
            cells = np.prod([len(edges) + 1 + (s == side) for s, edges in enumerate(cuts)])
            if is_added := gain > self.cut_fee and cells <= most_cells:
                cuts[side] = np.sort(np.append(cuts[side], edge))
            return bool(is_added)

        for _ in range(8):
            added = [add_cut(side) for side in range(len(places))]
            for side in range(len(places)):
                for edge in cuts[side]:
                    cuts[side] = cuts[side][cuts[side] != edge]
                    add_cut(side)
            if not any(added):
                break
        grid = Grid(axes, [self.cuts[p, edges] for p, edges in zip(places, cuts, strict=True)])
        return with_fixed_block(fit, self._block(grid, sum(map(len, cuts))), GAIN_PER_ROW)

    def _best_cut(self, cell: Codes, bins: Codes, target: Floats) -> tuple[float, int]:
        """The evidence for one more cut across all cells, and its place."""
        # Rows in order of the cut, and within that each cell's running sums.
        order = np.argsort(cell * self.size + bins)
        cell, bins = cell[order], bins[order]
        sums, masses = np.bincount(cell, target[order]), np.bincount(cell, self.rows.weight[order])
        left = target[order].cumsum() - (sums.cumsum() - sums)[cell]
        mass = self.rows.weight[order].cumsum() - (masses.cumsum() - masses)[cell]
        spread = mass * (1 - mass / masses[cell])
        lean = (left - mass * sums[cell] / masses[cell]) ** 2 / np.maximum(spread, 1e-6) / 2
        gain = np.where(spread > 1e-6, lean - CELL_COST, 0.0)
        gains = np.bincount(bins, np.diff(gain, prepend=0), self.size).cumsum()[:-1]
        return float(gains.max()), int(gains.argmax()) + 1
