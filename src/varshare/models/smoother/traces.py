"""Which columns a fit relies on, and how it moves with each."""

from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.models.smoother.learning import Learned
from varshare.models.smoother.means import ConditionalMeans
from varshare.models.smoother.observations import FOLDS
from varshare.models.smoother.sample.columns import Columns
from varshare.models.smoother.sample.drawing import Sample

# A partial dependence is the mean over this many rows, at so many stretches or levels of a column.
ROWS, STRETCHES, MOST_LEVELS = 120, 40, 200
# Shuffling costs a prediction for each row and column, so only this many columns are tried.
MOST_SHUFFLED, SHUFFLED_ROWS, SHUFFLED_CELLS = 30, 200, 60_000
# A column that changes in fewer of those rows, such as a rare flag, is ranked by its terms instead.
FEWEST_CHANGED = 10
# Below this part of the largest mean square, a shape would be a flat line beside the first.
NOTICEABLE = 0.01
# Fewer points cannot tell a curve from their own effects. The updates settle in fewer steps.
FEWEST_SMOOTHED, SMOOTHING_UPDATES = 13, 30
# A rare value stands by itself only if it holds a telling part of the variance between values.
RARE, TELLING = 0.02, 0.1


class Trace(NamedTuple):
    """The mean fitted value as one column varies, less its mean over the column's own values."""

    column: int
    values: Floats
    """Rising numbers, or a category's commonest codes."""
    heights: Floats
    sizes: Floats
    """The part of the weight that each value stands for. The rest is that of the gaps."""
    at_gap: float | None = None
    """The height where a number is missing."""
    cycle: str = ""
    """The part of the calendar that `values` are in, if they are not the column's own."""

    @staticmethod
    def of(column: int, own: Any, curve: Floats, weights: Floats) -> "Trace":
        """From a curve that is known at each row. `own` has the rows' numbers, or their codes."""
        weights, gaps = weights / weights.sum(), np.isnan(own)
        curve = curve - weights @ curve
        at_gap = float(np.average(curve[gaps], weights=weights[gaps])) if gaps.any() else None
        own, curve, weights = own[~gaps], curve[~gaps], weights[~gaps]
        values, place = np.unique(own, return_inverse=True)
        if own.dtype.kind == "f" and len(values) > STRETCHES:
            each = np.bincount(place, weights)
            middles = (each.cumsum() - each / 2) / each.sum()
            place = np.unique((middles * STRETCHES).astype(int), return_inverse=True)[1][place]
            values = np.bincount(place, weights * own) / np.bincount(place, weights)
        sizes = np.bincount(place, weights).astype(float)
        return Trace(column, values, np.bincount(place, weights * curve) / sizes, sizes, at_gap)

    @property
    def mean(self) -> float:
        return float(self.sizes @ self.heights / (self.sizes.sum() or 1.0))

    @property
    def variance(self) -> float:
        return float(self.sizes @ (self.heights - self.mean) ** 2)

    def pooled(self) -> "Trace":
        """With rare numbers joined to their neighbours, since theirs are the extremes by chance."""
        points = np.array([self.values, self.heights, self.sizes])
        mean, telling = self.mean, TELLING * self.variance
        while points.shape[1] > 2:
            _, heights, sizes = points
            is_rare = (sizes < RARE * sizes.sum()) & (sizes * (heights - mean) ** 2 <= telling)
            # A rare value must not drown another that tells.
            may_join = is_rare | (sizes >= RARE * sizes.sum())
            pairs = np.flatnonzero((is_rare[:-1] & may_join[1:]) | (is_rare[1:] & may_join[:-1]))
            if not len(pairs):
                break
            first = pairs[(sizes[pairs] + sizes[pairs + 1]).argmin()]
            pair = points[:, first : first + 2]
            points[:, first] = *np.average(pair[:2], 1, pair[2]), pair[2].sum()
            points = np.delete(points, first + 1, axis=1)
        return self._replace(values=points[0], heights=points[1], sizes=points[2])

    def smoothed(self, error: float) -> "Trace":
        """The curve that neighbouring values share. `error` is that of a mean over all the rows.

            height = line + edges + bends + the value's own effect + sampling error

        Edges are a random walk, and bends its integral. Their variances and that of the own
        effects are set by REML, so a clear step or wave stays as it is. So does a trace that is
        mostly its values' own effects, such as a lone spike.
        """
        if (count := len(self.values)) < FEWEST_SMOOTHED or not (unit := np.ptp(self.heights)):
            return self
        place = self.values / np.abs(self.values).max()
        place -= np.median(place)
        # A long tail is drawn in, or it would have to bend as sharply as the middle does.
        warped = np.arcsinh(place / (np.median(np.abs(place)) or 1.0) / 2)
        contrasts = np.linalg.svd([np.ones(count), place, warped])[2][3:]
        steps = np.abs(np.diff(warped, prepend=warped[0]))
        edges, sampling = np.tri(count) * np.sqrt(steps), (error / unit) ** 2 / self.sizes + 1e-12
        roots = contrasts @ np.array([edges, np.tri(count) * steps @ edges, np.eye(count)])
        kernels = roots @ roots.mT
        seen, known = contrasts @ self.heights / unit, (contrasts * sampling) @ contrasts.T
        variances = (seen @ seen) / np.trace(kernels, axis1=1, axis2=2)
        for _ in range(SMOOTHING_UPDATES):
            precision = np.linalg.inv(known + np.tensordot(variances, kernels, 1))
            scores = precision @ seen
            variances *= kernels @ scores @ scores / (kernels * precision).sum(axis=(1, 2))
        curve = self.heights - unit * (sampling + variances[-1]) * (scores @ contrasts)
        shared, whole = (
            self._replace(heights=each / unit).variance for each in (curve, self.heights)
        )
        return self._replace(heights=curve) if shared > whole / 2 else self


def leading_columns(means: ConditionalMeans, sample: Sample, learned: Learned) -> list[int]:
    """The columns of X whose shuffling moves the fitted values, the furthest first.

    This is Breiman's permutation importance. It ranks the columns, and is no share.
    """
    info, importance = sample.columns, learned.first.importance
    relied_on = np.zeros(len(info.names))
    np.add.at(relied_on, sample.axis_sources, importance.of_axes)
    np.add.at(relied_on, sample.category_sources, importance.of_categories)
    own = np.flatnonzero(sample.suspects.used & ~info.is_given & np.array(info.names, bool))
    tried = own[np.argsort(-relied_on[own], kind="stable")[:MOST_SHUFFLED]].tolist()
    # The sample is in random order already.
    rows = min(SHUFFLED_ROWS, sample.batch.rows, SHUFFLED_CELLS // len(info.names))
    columns = means.encoder.reader(sample.batch.take(np.arange(rows)))
    copies = columns.take(np.tile(np.arange(rows), len(tried) + 1))
    is_rare = np.zeros(len(tried), bool)
    for copy, column in enumerate(tried, 1):
        values = copies.values_of(column)[copy * rows : (copy + 1) * rows]
        is_rare[copy - 1] = np.count_nonzero(values != np.roll(values, 1)) < FEWEST_CHANGED
        values[:] = np.roll(values, 1)
    fitted = means.full(means.encoder(copies), FOLDS).reshape(-1, rows)
    change = np.average((fitted[1:] - fitted[0]) ** 2, 1, sample.data.weight[:rows])
    if rows < sample.batch.rows:  # Shuffling a term would move the fit by twice its variance.
        change = np.where(is_rare, 2 * relied_on[tried], change)
    least = NOTICEABLE * change.max(initial=0)
    return [tried[k] for k in np.argsort(-change, kind="stable") if change[k] > least]


def partial_dependence(
    means: ConditionalMeans, columns: Columns, column: int, weights: Floats, error: float
) -> Trace:
    """The rows of `columns` are in random order. `error` is as in `Trace.smoothed`."""
    own, rows = columns.values_of(column), min(ROWS, len(weights))
    is_category, gaps = column >= len(columns.numbers), np.isnan(own)
    levels, level = np.unique(own[~gaps], return_inverse=True)
    sizes = np.bincount(level, weights[~gaps])
    if is_category or len(levels) <= STRETCHES:
        kept = np.sort(np.argsort(-sizes, kind="stable")[: MOST_LEVELS if is_category else None])
        values, sizes = levels[kept], sizes[kept]
        settings = np.repeat(values[:, None], rows, axis=1)
    else:
        # Each row takes another value within the stretch. Single dates would alias their cycles.
        places = (np.arange(STRETCHES * rows) + 0.5) * (sizes.sum() / STRETCHES / rows)
        settings = levels[sizes.cumsum().searchsorted(places)].reshape(STRETCHES, rows)
        values, sizes = settings.mean(axis=1), np.full(STRETCHES, sizes.sum() / STRETCHES)
    features = means.encoder.features
    has_cycles = column in features.weekly or column in dict(features.cycles)
    everyone = np.arange(rows)

    def mean_fit(chosen: Codes, settings: Floats) -> Floats:
        copies = columns.take(np.broadcast_to(chosen, settings.shape).ravel())
        copies.values_of(column)[:] = settings.ravel()
        fitted = means.encoder.encoding.outcome.restored(means.full(means.encoder(copies), FOLDS))
        return np.average(
            fitted.reshape(-1, rows), 1, np.broadcast_to(weights[chosen], settings.shape)
        )

    if is_category or has_cycles or len(values) < 2:
        heights = mean_fit(everyone, settings)
    else:
        # Accumulated local effects (Apley and Zhu, 2020): each step is taken by rows that lie on
        # it. Moved far from where they lie, rows of related columns would be impossible ones.
        order = np.argsort(own, kind="stable")
        starts, stops = (
            own[order].searchsorted(values[:-1]),
            own[order].searchsorted(values[1:], "right"),
        )
        starts = np.minimum(starts, stops - 1)
        near = order[starts[:, None] + everyone * (stops - starts)[:, None] // rows]
        lower, upper = (
            np.repeat(ends[:, None], rows, axis=1) for ends in (values[:-1], values[1:])
        )
        heights = np.append(0, np.cumsum(mean_fit(near, upper) - mean_fit(near, lower)))
    if gaps.any():
        filled = np.resize(np.flatnonzero(~gaps), rows)
        as_it_is, as_gap = mean_fit(filled, np.array([own[filled], np.full(rows, np.nan)]))
        heights = np.append(heights, np.average(heights, weights=sizes) + as_gap - as_it_is)
        sizes = np.append(sizes, weights[gaps].sum())
    heights -= np.average(heights, weights=sizes)
    at_gap = float(heights[-1]) if gaps.any() else None
    known = slice(len(values))
    trace = Trace(column, values.astype(float), heights[known], sizes[known] / sizes.sum(), at_gap)
    return trace if is_category else trace.pooled().smoothed(error)
