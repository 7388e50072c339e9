"""The coordinates in which shapes are learned. None of them depends on a predictor's units."""

from dataclasses import dataclass, replace

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.estimators.explain.learning.labels import further_categories
from varshare.estimators.explain.learning.points import Cells, Points

# Waves run this far past each end of the data, so that a curve may end on any slope.
MARGIN = 0.1
# An axis may be eased by asinh((z − centre) / scale), which spreads crowded values smoothly.
EASING_SCALES = np.array([50.0, 1.0, 0.4, 0.1, 0.01])
QUANTILES = np.linspace(0, 1, 33)
# A category with no more levels than this also gets a 0/1 axis per level, for rules and indices.
MOST_SWITCHES = 12
# With more predictors than this, their leading principal components become axes too.
MANY_PREDICTORS = 24
MOST_LEADING = 8
# Only this many components of a wider matrix enter the straight-line block.
MOST_LINES = 800


@dataclass(frozen=True)
class Easing:
    """Maps standardised values to cos θ."""

    centre: Floats
    scale: Floats
    low: Floats
    high: Floats
    ranked: dict[int, tuple[Floats, Floats]]

    @staticmethod
    def fit(ordered: Floats) -> "Easing":
        """Choose for each axis, given its sorted values, the easing nearest to their ranks."""
        marks = ordered[:, np.round(QUANTILES * (ordered.shape[1] - 1)).astype(int)]
        ranks = (np.sign(marks[:, :, None] - marks[:, None, :]).mean(axis=2) + 1) / 2
        width = marks[:, 28] - marks[:, 4]
        width = np.where(width > 0, width, 1.0)
        centres = np.repeat(marks[:, [16, 0, -1]], len(EASING_SCALES), axis=1)
        scales = np.tile(width[:, None] * EASING_SCALES, 3)
        eased = np.arcsinh((marks[:, None, :] - centres[..., None]) / scales[..., None])
        span = eased[..., -1:] - eased[..., :1]
        unevenness = np.std(
            (eased - eased[..., :1]) / np.where(span > 0, span, 1) - ranks[:, None], 2
        )
        # A gentler easing wins a near tie: it distorts a smooth curve less.
        best = np.argmin(unevenness + 0.008 * np.tile(np.arange(len(EASING_SCALES)), 3), axis=1)
        chosen = np.arange(len(best)), best
        ranked = {}
        for axis in np.flatnonzero(unevenness[chosen] > 0.09):
            knots, first = np.unique(marks[axis], return_index=True)
            if len(knots) > 2:
                heights = ranks[axis, first]
                ranked[int(axis)] = knots, (heights - heights[0]) / np.ptp(heights)
        low = eased[chosen][:, :1]
        high = low + np.where(span[chosen] > 0, span[chosen], 1)
        return Easing(centres[chosen][:, None], scales[chosen][:, None], low, high, ranked)

    def __call__(self, lines: Floats) -> Floats:
        # Single precision is several times faster, and only shapes the basis.
        eased = np.arcsinh(np.clip((lines - self.centre) / self.scale, -1e30, 1e30).astype("f4"))
        position = (eased - self.low.astype("f4")) / (self.high - self.low).astype("f4")
        np.clip(position, 0, 1, out=position)
        for axis, (knots, heights) in self.ranked.items():
            position[axis] = (position[axis] + 3 * np.interp(lines[axis], knots, heights)) / 4
        return np.cos(np.float32(np.pi) * (MARGIN + (1 - 2 * MARGIN) * position)).astype(float)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Axes:
    """The numeric predictors come first, then their principal components, then 0/1 switches."""

    numeric: int
    rotation: Floats
    leading: int
    """How many of the components stand out from the rest."""
    switches: Codes
    """A row of (category, level) for each 0/1 axis."""
    centre: Floats
    scale: Floats
    easing: Easing
    distinct: Codes
    """The number of different values on each axis."""
    level_counts: tuple[int, ...]
    line_sets: tuple[tuple[int, ...], ...]
    """The sets of axes whose straight lines share a penalty."""
    searched: list[int]
    """The axes that may take part in a curve or an interaction."""
    categories: list[int]
    further: list[Cells]
    """The groupings behind the last categories, which were found and not given."""

    @property
    def curved(self) -> list[int]:
        """The axes along which a curve is looked for."""
        return [axis for axis in self.searched if self.distinct[axis] > 2]

    def is_component(self, axis: int) -> bool:
        return self.numeric <= axis < self.numeric + len(self.rotation)

    def has_switches(self, category: int) -> bool:
        return self.level_counts[category] <= MOST_SWITCHES

    def only(self, numeric: list[int], categories: list[int]) -> "Axes":
        first = len(self.level_counts) - len(self.further)
        categories = categories + [
            first + place
            for place, cells in enumerate(self.further)
            if set(cells.tied) <= set(numeric) and set(cells.categories) <= set(categories)
        ]
        searched = [a for a in self.searched if a in numeric or self.category_of(a) in categories]
        return replace(self, line_sets=(tuple(numeric),), searched=searched, categories=categories)

    def category_of(self, axis: int) -> int | None:
        place = axis - self.numeric - len(self.rotation)
        return int(self.switches[place, 0]) if place >= 0 else None

    @staticmethod
    def fit(numbers: Floats, levels: Codes, y: Floats) -> tuple["Axes", Points]:
        """From standardised `numbers` and level numbers, a row per predictor."""
        counts = tuple(int(row.max()) + 1 for row in levels)
        pairs = [
            (category, level)
            for category, count in enumerate(counts)
            if count <= MOST_SWITCHES
            for level in range(count if count > 2 else count - 1)
        ]
        switches = np.array(pairs, np.int64).reshape(-1, 2)
        rotation, leading = _components(numbers)
        lines = _stack(numbers, rotation, levels, switches)
        centre, scale = lines.mean(axis=1, keepdims=True), lines.std(axis=1, keepdims=True)
        # The components keep their sizes, so that one penalty treats all directions alike.
        scale[len(numbers) + leading : len(numbers) + len(rotation)] = 1
        lines = (lines - centre) / np.where(scale > 0, scale, 1)
        ordered = np.sort(lines, axis=1)
        distinct = 1 + np.count_nonzero(np.diff(ordered, axis=1), axis=1)
        easing = Easing.fit(ordered)
        points = Points(lines, easing(lines), levels, lines[:0])
        further = list(further_categories(points, y, distinct[: len(numbers)]))
        counts += tuple(len(cells.keys) for cells in further)
        numeric, rotated = len(numbers), len(numbers) + len(rotation)
        others = range(numeric + leading, rotated) or range(numeric)
        line_sets = tuple(range(numeric, numeric + leading)), tuple(others)
        searched = [*range(numeric + leading), *range(rotated, len(lines))]
        axes = Axes(
            numeric, rotation, leading, switches, centre, scale, easing, distinct, counts,
            line_sets, searched, list(range(len(counts))), further,
        )  # fmt: skip
        return axes, _with_levels(points, further)

    def place(self, numbers: Floats, levels: Codes) -> Points:
        lines = _stack(numbers, self.rotation, levels, self.switches)
        lines -= self.centre
        lines /= np.where(self.scale > 0, self.scale, 1)
        return _with_levels(Points(lines, self.easing(lines), levels, lines[:0]), self.further)


def _with_levels(points: Points, further: list[Cells]) -> Points:
    return points._replace(levels=np.vstack([points.levels, *(c.codes(points) for c in further)]))


def _stack(numbers: Floats, rotation: Floats, levels: Codes, switches: Codes) -> Floats:
    switched = levels[switches[:, 0]] == switches[:, 1:]
    return np.ascontiguousarray(np.concatenate([numbers, rotation @ numbers, switched]))


def _components(numbers: Floats) -> tuple[Floats, int]:
    """The principal directions that become axes, and how many rise above chance."""
    width, rows = numbers.shape
    if width <= MANY_PREDICTORS:
        return np.empty((0, width)), 0
    if width <= rows:
        sizes, vectors = np.linalg.eigh(numbers @ numbers.T)
    else:
        sizes, vectors = np.linalg.eigh(numbers.T @ numbers)
        vectors = numbers @ vectors / np.sqrt(np.maximum(sizes, sizes[-1] * 1e-12))
    sizes, vectors = sizes[::-1], vectors[:, ::-1].T
    chance = 1.5 * (np.sqrt(rows) + np.sqrt(width)) ** 2  # Past the Marchenko-Pastur edge.
    leading = min(int(np.sum(sizes > chance)), MOST_LEADING)
    rank = min(int(np.sum(sizes > sizes[0] * 1e-10)), MOST_LINES)
    kept = vectors[: rank if width > min(rows, MOST_LINES) else leading]
    return kept * np.where(kept @ numbers[:, :1] < 0, -1, 1), leading
