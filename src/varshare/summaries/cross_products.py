"""The sums of products that least squares needs, for numeric columns and for categories."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Groups
from varshare.summaries.centring import add_by_level, deviations, table_sum
from varshare.summaries.row_products import row_products


class Columns(NamedTuple):
    """What one batch adds. Blocks are read-only columns or matrices, as a batch holds them."""

    numbers: Sequence[Floats]
    categories: Sequence[Groups]
    outcomes: Sequence[Floats]
    mass: Floats | None = None


class Gram(NamedTuple):
    """Sums of products about the means, in the summary's units.

    The columns are each category's levels, less its heaviest and its empty ones, then the numbers.
    """

    xx: Floats
    xy: Floats
    """Columns by outcomes."""
    yy: Floats
    """One for each outcome."""
    levels: list[Codes]
    """For each category, the codes that have a column."""
    mass: Floats
    """Of each set of rows that has its own means: all rows, or each absorbed level."""
    means: Floats
    """Sets by columns and outcomes, as distances from the summary's origin."""
    sizes: Floats
    """Each column's squares before centring, to which its rounding errors are proportional."""

    def blocks(self) -> list[range]:
        """The columns of each category, then those of each numeric predictor."""
        ends = np.cumsum([0, *map(len, self.levels)]).tolist()
        ends += range(ends[-1] + 1, len(self.xx) + 1)
        return list(map(range, ends[:-1], ends[1:]))


@dataclass
class CrossProducts:
    """Sums over v = (1, numbers, outcomes), where each column is (value − origin) / unit."""

    origin: Floats
    unit: Floats
    """A power of two for each column, or 0 for a column that never leaves its origin."""
    sums: Floats
    """Σ mass·v v′, without the rows of the outcomes."""
    squares: Floats
    """Σ mass·outcome²."""
    levels: list[Floats]
    """For each category, Σ mass·v within each level."""
    pairs: Any = None
    """The mass in each pair of levels, sparse. Level l of category j of c is at l·c + j."""

    @staticmethod
    def add(
        summary: "CrossProducts | None", columns: Columns, origin: Floats | None = None
    ) -> "CrossProducts":
        """Add a batch. Without an `origin`, the first batch chooses one."""
        numbers, categories, outcomes, mass = columns
        if summary is None:
            first, k = 1 + _width(numbers), _width([*numbers, *outcomes])
            origin = np.full(k, np.nan) if origin is None else origin.copy()
            levels = [np.zeros((size, 1 + k)) for _, size in categories]
            summary = CrossProducts(
                origin, np.zeros(k), np.zeros((first, 1 + k)), np.zeros(1 + k - first), levels
            )
        first, unit = len(summary.sums), summary.unit.copy()
        values = deviations([*numbers, *outcomes], len(outcomes[0]), summary.origin, unit)
        if summary.mass and (unit != summary.unit).any():
            summary = summary.about(summary.origin, unit)
        summary.unit = unit
        weighed = values if mass is None else values * mass
        # A matrix times itself takes half the work, which pays for one needless row.
        whole = mass is None and len(summary.squares) == 1
        summary.sums += row_products(values if whole else weighed[:first], values)[:first]
        summary.squares += np.einsum("or,or->o", weighed[first:], values[first:])
        for j, (codes, size) in enumerate(categories):
            summary.levels[j] = add_by_level(summary.levels[j], codes, size, weighed)
        if len(categories) > 1:
            summary.pairs = sparse_sum(summary.pairs, _pairs(categories, weighed[0]))
        return summary

    def merge(self, other: "CrossProducts") -> "CrossProducts":
        origin = self.origin + (other.origin - self.origin) * (
            other.mass / (self.mass + other.mass)
        )
        unit = np.maximum(self._unit_about(origin), other._unit_about(origin))
        total, other = self.about(origin, unit), other.about(origin, unit)
        total.sums += other.sums
        total.squares += other.squares
        total.levels = list(map(table_sum, total.levels, other.levels))
        total.pairs = sparse_sum(total.pairs, other.pairs)
        return total

    def _unit_about(self, origin: Floats) -> Floats:
        gap = self.origin - origin
        steps = np.clip((np.frexp(gap)[1] + 32) >> 6, -15, 15)
        unit: Floats = np.maximum(self.unit, np.ldexp(gap != 0, 64 * steps, dtype=np.float64))
        return unit

    def about(self, origin: Floats, unit: Floats | None = None) -> "CrossProducts":
        """The same sums, from another origin and in units that are no smaller."""
        unit = self._unit_about(origin) if unit is None else unit
        divisor, first = np.where(unit, unit, 1.0), len(self.sums)
        factor = np.concatenate([[1.0], self.unit / divisor])
        step = np.concatenate([[0.0], (self.origin - origin) / divisor])

        def moved(table: Floats) -> Floats:
            width = table.shape[1]
            shifted: Floats = table * factor[:width] + table[:, :1] * step[:width]
            return shifted

        sums = moved(moved(self.sums).T).T.copy()
        totals = self.sums[0, first:] * factor[first:] + sums[0, first:]
        squares = self.squares * factor[first:] ** 2 + step[first:] * totals
        return CrossProducts(origin, unit, sums, squares, list(map(moved, self.levels)), self.pairs)

    @property
    def mass(self) -> float:
        return float(self.sums[0, 0])

    def gram(self, absorb: int | None = None, centred: bool = True) -> Gram:
        """The category `absorb` gets no columns: each of its levels is centred on its own means."""
        first = len(self.sums)
        products, totals, mass = self.sums[1:, 1:], self.sums[:1, 1:], self.sums[:1, 0]
        if absorb is not None:
            totals, mass = self.levels[absorb][:, 1:], self.levels[absorb][:, 0]
        levels = [_with_columns(table[:, 0], j == absorb) for j, table in enumerate(self.levels)]
        if any(map(len, levels)):
            sums = np.vstack([table[used] for table, used in zip(self.levels, levels, strict=True)])
            among, beside = np.diag(sums[:, 0]), sums[None, :, 0]
            if len(levels) > 1:
                places = np.concatenate([used * len(levels) + j for j, used in enumerate(levels)])
                pairs = self.pairs[:, places]
                among = pairs[places].toarray()
                if absorb is not None:
                    beside = np.zeros((len(mass), len(places)))
                    pairs = pairs[absorb :: len(levels)][: len(mass)]
                    beside[: pairs.shape[0]] = pairs.toarray()
            products = np.block([[among, sums[:, 1:]], [sums[:, 1:first].T, products]])
            totals = np.hstack([beside, totals])
        if not centred:
            mass = np.array([np.inf])
        means = totals / (mass if absorb is None else np.where(mass, mass, 1.0))[:, None]
        k = len(products)
        within = products - np.dot(totals[:, :k].T, means)
        yy = self.squares - np.vecdot(totals[:, k:].T, means[:, k:].T)
        return Gram(within[:, :k], within[:, k:], yy, levels, mass, means, products.diagonal())


def _width(blocks: Sequence[Floats]) -> int:
    return sum(1 if block.ndim == 1 else block.shape[1] for block in blocks)


def _with_columns(mass: Floats, absorbed: bool) -> Codes:
    used = np.flatnonzero(mass[:0] if absorbed else mass)
    return used if absorbed else used[used != mass.argmax()]


def _pairs(categories: Sequence[Groups], mass: Floats) -> Any:
    from scipy.sparse import csr_array

    count = len(categories)
    places = np.column_stack([codes * count + j for j, (codes, _) in enumerate(categories)]).ravel()
    starts = np.arange(0, len(places) + 1, count)
    shape = (len(mass), count * max(size for _, size in categories))
    marks = csr_array((np.ones(len(places)), places, starts), shape)
    return marks.T.tocsr() @ csr_array((np.repeat(mass, count), places, starts), shape)


def sparse_sum(first: Any, second: Any) -> Any:
    """The sum of two sparse tables by level, of any shapes. The first may be None."""
    if first is None:
        return second
    shape = tuple(map(max, first.shape, second.shape))
    first.resize(shape)
    second.resize(shape)
    return first + second
