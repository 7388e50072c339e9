"""What `given` leaves, where it holds subjects within whom the design has balanced X.

A subject's other rows then had the other conditions, so leaving a row out overstates its signal.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats, Mask
from varshare.inference.variance import means_of_units
from varshare.models.linear.balance import are_subjects, counted_between, is_balanced, shortfalls
from varshare.models.linear.layout import FEW_LEVELS
from varshare.models.linear.matched_sets import ChanceFit, MatchedSets
from varshare.models.linear.rank import REDUNDANT, whitening
from varshare.models.smoother.estimate import Estimate
from varshare.models.smoother.learning import Learned
from varshare.models.smoother.observations import Observations
from varshare.models.smoother.predictors import Crossing, Factor, Scope

# Outside these null shares the overstatement is negligible, or next to no subject has two rows.
LEAST_NULL, MOST_NULL = 0.002, 0.9
# The mean of a smaller cell is mostly its own row, which would look balanced in any design.
FEWEST_IN_CELL = 4
# Each further column doubles the crossings to try.
MOST_CROSSED = 4


class Subjects(NamedTuple):
    data: Observations
    codes: Codes
    weight: Floats
    """Of each row, adding up to 1."""
    sizes: Floats
    """The weight of each subject."""
    is_category: bool
    are_labels: bool
    """Whether they are a category, or numbers that the fit took for one."""
    sets: MatchedSets | None = None
    """Where they hold whole clusters, whose means then take the place of the rows."""

    @staticmethod
    def among(base: Learned) -> "Subjects | None":
        """The given column with the most levels. Labels come before a number with ties."""
        first, weight = base.first, base.data.weight / base.data.size
        levels, distinct = base.data.predictors.levels, first.regression.axes.distinct
        counts = {Crossing((c,)): levels[c].max() + 1 for c in first.scope.categories}
        counts |= {each: distinct[each.axes[0]] for each in first.discrete if each.axes}
        found, cluster = [], base.data.cluster
        units = base.data.size if cluster is None else cluster.max() + 1
        for crossing in (each for each, n in counts.items() if n > LEAST_NULL * units):
            codes = _cells(crossing, base.data)
            sizes, is_category = np.bincount(codes, weight).astype(float), bool(crossing.categories)
            are_labels = is_category or crossing == first.absorbed
            # No row is predicted from its own cluster, so a level must hold several.
            if not (sets := MatchedSets.among(codes, cluster, weight)) and cluster is not None:
                continue
            each = Subjects(base.data, codes, weight, sizes, is_category, are_labels, sets)
            if len(each.sizes) > 2 and LEAST_NULL < each.null < MOST_NULL:
                found.append(((each.are_labels and each.are_many, each.null, crossing), each))
        return max(found)[1] if found else None

    @property
    def null(self) -> float:
        """The part of a random column that the subjects' means would fit."""
        if self.sets:
            return self.sets.chance.null
        squared = self.weight**2
        own = float(squared.sum())
        return (float(squared @ (1 / self.sizes)[self.codes]) - own) / (1 - own)

    @property
    def are_many(self) -> bool:
        if self.sets:
            return self.sets.are_units
        return are_subjects(len(self.sizes), len(self.codes))

    def balance(self, within: Floats, between: Floats) -> Mask:
        if self.sets:
            return self.sets.chance.balance(within, between)
        return is_balanced(within, between, self.null, len(self.sizes) - 1)

    def of_units(self, values: Floats) -> Floats:
        cluster = self.data.cluster
        return values if cluster is None else self.data.cell_means(cluster, values)

    def within(self, values: Floats) -> Floats:
        return values - self.data.cell_means(self.codes, values)

    def orthonormal(self, columns: Floats) -> Floats:
        """A basis of what the columns vary within subjects."""
        within = np.array([self.within(each) for each in columns]).reshape(-1, len(self.weight))
        gram, sizes = within * self.weight @ within.T, np.square(columns) @ self.weight
        return whitening(gram, sizes) @ within

    def restored(self, within: Floats) -> Floats:
        """With the variance that it had before the subjects' means took some by chance."""
        restored: Floats = within + self.of_units(within) * (1 / np.sqrt(1 - self.null) - 1)
        return restored

    def mean_square(self, values: Floats) -> float:
        return float(self.weight @ values**2)

    def scatter(self, steps: Floats) -> float:
        """The relative variance of the subjects' sums of squares."""
        squares = self.weight * steps**2
        excess = np.bincount(self.codes, squares) / squares.sum() - self.sizes
        return float(excess @ excess / (self.sizes @ self.sizes))


class _Column(NamedTuple):
    within: Floats
    between: Floats


class _BalancedSignal(NamedTuple):
    variance: float = 0.0
    overstated: float = 0.0
    """What leaving rows out adds to it."""


def with_balance(found: Estimate, linear: float | None) -> tuple[Estimate, float | None]:
    """The estimate, and what X adds to straight lines, with balanced signal counted once."""
    full, base, data = found.full, found.base, found.full.data
    if base is None or (subjects := Subjects.among(base)) is None:
        return found, linear
    known, scope = base.first.scope, full.first.scope
    axes = [axis for axis in scope.axes if axis not in known.axes]
    levels = [Crossing((each,)) for each in scope.categories if each not in known.categories]
    curves = _curves(axes, levels, full.first.regression.axes.distinct, data.rows)

    numbers, left = data.predictors.numbers[axes], subjects.within(base.residuals[0])
    signal = _signal(subjects, numbers, left, subjects.within(full.residuals[0]))
    straight = _balanced(subjects, numbers, subjects.are_many)
    straight += _balanced(subjects, _by_cell(levels, data, signal), False)
    curved = _balanced(subjects, _by_cell(curves, data, signal), False)
    covariates = _covariates(subjects, known) if subjects.sets else []
    if covariates and straight + curved:
        taken = _taken_by_chance(subjects, covariates, straight + curved, base)
        left, signal = left + taken, signal + taken
    if linear is not None and subjects.is_category:
        linear -= _balanced_signal(subjects, straight, signal, left).overstated / found.total
    if full.is_empty:
        return found, linear

    least, overstated = _balanced_signal(subjects, straight + curved, signal, left)
    # Numbers within which X is balanced are labels, whatever the fit took them for.
    are_sampled = subjects.are_many and (subjects.are_labels or overstated > 0)

    def variance(within: Floats) -> float:
        return subjects.mean_square(subjects.restored(within)) / (1 - 1 / data.size)

    within = variance(left)
    # The base may have passed over weak subjects, and so have overstated less.
    is_afresh = (base.is_empty and are_sampled) or (subjects.sets and overstated)
    before = within if is_afresh else max(within, found.before)
    before = max(min(before - overstated, found.before), 0.0)
    if subjects.sets and subjects.is_category and are_sampled and not overstated:
        least = max(linear or 0.0, 0.0) * found.total  # The two fits may shrink the sets unequally.
    # X adds at least its balanced signal, and beyond subjects at most what it fits within them.
    after = min(found.after, max(before - least, 0.0)) if least else found.after
    if are_sampled and not found.is_open:
        # Trees may have learned by heart what the base fits within subjects, but no more.
        fitted = variance(subjects.within(data.y)) - within
        most = within - overstated - variance(left - signal)
        most += np.clip(fitted, 0.0, base.tree_cost)
        after = max(after, before - max(most, 0.0))
    found = replace(found, before=before, after=after)
    if subjects.sets and overstated and linear is not None:
        linear = min(linear, found.raw)  # Sets of unequal clusters overstate a line's yet more.
    if are_sampled and found.moments.effective_n <= data.rows + 1:  # No other rows were measured.
        # Covariates can fit a cluster's own noise, which then shows only when it is held out.
        noise = subjects.within(full.noise) if covariates else left - signal
        found = _sampled_by(subjects, found, signal, noise, overstated)
    return found, linear


def _curves(axes: list[int], levels: list[Crossing], distinct: Codes, rows: int) -> list[Crossing]:
    """Cells for what straight lines miss: the numbers with fewest values, and crossings."""
    fewest = sorted(axes, key=lambda axis: distinct[axis])[:MOST_CROSSED]
    tied = [Crossing(axes=(axis,)) for axis in fewest if distinct[axis] * FEWEST_IN_CELL <= rows]
    few = [*levels, *tied][:MOST_CROSSED]
    crossed = (each for k in range(2, len(few) + 1) for each in combinations(few, k))
    return tied + [reduce(Crossing.times, each) for each in crossed]


def _signal(subjects: Subjects, numbers: Floats, before: Floats, after: Floats) -> Floats:
    """What X adds within subjects. The fit's slopes lean toward those between them: undo that."""
    columns = subjects.orthonormal(numbers)
    return before - after + columns @ (subjects.weight * after) @ columns


def _covariates(subjects: Subjects, known: Scope) -> list[Floats]:
    """The given numbers, and the dummies of the other given categories that have few levels."""
    numbers, levels = subjects.data.predictors
    few = (levels[j] for j in known.categories if levels[j].max() < FEW_LEVELS)
    dummies = [1.0 * (codes == level) for codes in few for level in range(codes.max())]
    columns = [*(numbers[axis] for axis in known.axes), *dummies]
    return [each for each in columns if np.ptp(subjects.within(each)) > REDUNDANT]


def _taken_by_chance(
    subjects: Subjects, covariates: list[Floats], balanced: list[_Column], base: Learned
) -> Floats:
    """What the base fitted of the balanced signal, through covariates that tell clusters apart."""
    weight, cluster = subjects.weight, subjects.data.cluster
    assert cluster is not None
    others = subjects.orthonormal(np.array(covariates))
    sizes, *totals = (np.bincount(cluster, each) for each in (weight, *(others * weight)))
    by_cluster = np.reshape(totals, (-1, len(sizes))).T.astype(float)
    chance = ChanceFit().with_columns(sizes.astype(float), by_cluster, subjects.data.size)
    own = subjects.orthonormal(np.array([each.within for each in balanced]))
    overlap, y = own * weight @ others.T, weight * subjects.data.y
    free, turn = np.linalg.eigh(np.eye(len(own)) - overlap @ overlap.T)
    free = np.where(free > REDUNDANT, free, np.inf)
    jointly = turn / np.sqrt(free) @ turn.T @ (own @ y - overlap @ (others @ y))
    jointly /= np.sqrt(1 - min(chance.null / (1 - subjects.null), MOST_NULL))
    # A curve in the covariates may stand in for X. Held-out rows show what that leaves, at most.
    fitted, held_out = (own @ (weight * each) for each in base.residuals)
    most, size = np.linalg.norm([held_out, jointly], axis=1)
    taken: Floats = (jointly * (most / size if most < size else 1.0) - fitted) @ own
    return taken


def _balanced(subjects: Subjects, columns: Iterable[Floats], may_step: bool) -> list[_Column]:
    found, null = [], subjects.null
    rows_each = float(subjects.sizes @ subjects.sizes / (subjects.weight @ subjects.weight))
    for values in columns:
        centred = subjects.of_units(values) - subjects.weight @ values
        within, whole = subjects.within(centred), subjects.mean_square(centred)
        if (left := np.array(subjects.mean_square(within))) <= REDUNDANT * whole:
            continue
        scatter = np.array(subjects.scatter(within) if may_step else np.inf)
        counted = counted_between(1 - left / whole, scatter, null, rows_each)
        if subjects.balance(left, (whole - left) * counted):
            found.append(_Column(within, (centred - within) * np.sqrt(counted)))
    return found


def _balanced_signal(
    subjects: Subjects, columns: list[_Column], signal: Floats, left: Floats
) -> _BalancedSignal:
    """A posterior mean's product with what it was fitted to is unbiased for the signal's square."""
    if not columns:
        return _BalancedSignal()
    within, between = map(np.array, zip(*columns, strict=True))
    weighted, null = within * subjects.weight, subjects.null
    forms, parts = shortfalls(weighted @ within.T, between * subjects.weight @ between.T, null)
    squares = (forms @ (weighted @ signal)) * (forms @ (weighted @ left))
    both = np.maximum([(1 - parts) @ squares, parts @ squares], 0.0) / (1 - null)
    return _BalancedSignal(*both.tolist())


def _by_cell(crossings: list[Crossing], data: Observations, signal: Floats) -> list[Floats]:
    """The signal's mean in each row's cell."""
    cells = (_cells(crossing, data) for crossing in crossings)
    most = (data.rows if data.cluster is None else data.cluster.max() + 1) / FEWEST_IN_CELL
    return [data.cell_means(codes, signal) for codes in cells if codes.max() < most]


def _sampled_by(
    subjects: Subjects, found: Estimate, signal: Floats, noise: Floats, overstated: float
) -> Estimate:
    """The same estimate, with the variances of contrasts within subjects that were sampled."""
    data, signal, noise = found.full.data, subjects.restored(signal), subjects.restored(noise)
    kept = max(1 - overstated / (subjects.mean_square(signal) + 1e-300), 1 - subjects.null)
    noise = noise * np.sqrt(found.after / (subjects.mean_square(noise) + 1e-300))
    ss, se, ee = kept * signal**2, kept * signal * noise, noise**2
    outcome = data.y - data.mean(data.y)
    rows = [np.ones(data.rows), ss, se, ee, ss + 2 * se + ee, outcome**2, outcome]
    totals = np.array([np.bincount(subjects.codes, subjects.weight * each) for each in rows], float)
    return replace(found, moments=means_of_units(totals, float(subjects.weight @ subjects.weight)))


def _cells(crossing: Crossing, data: Observations) -> Codes:
    return Factor.fit(crossing, *data.predictors)[1]
