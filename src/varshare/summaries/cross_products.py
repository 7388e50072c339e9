"""The sums of products that least squares needs, for numeric columns and for categories."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Groups
from varshare.data.merging import merged
from varshare.summaries.dummy_coding import DummyCoding
from varshare.summaries.level_pairs import LevelPairs
from varshare.summaries.row_products import row_products
from varshare.summaries.scale import Scale
from varshare.summaries.totals import add_by_level, table_sum

Effects = Callable[[Sequence[Floats], Floats], list[Floats]]
"""(each absorbed category's Σ w·v by level, each column's Σ w·v²) -> their levels' effects."""


class Gram(NamedTuple):
    """Sums of products about the means, in the summary's units: dummies first, then numbers."""

    xx: Floats
    xy: Floats
    """Columns by outcomes."""
    yy: Floats
    """One for each outcome."""
    coding: DummyCoding
    weights: Floats
    """Of each set of rows that has its own means: all rows, or each first absorbed level."""
    effects: list[Floats]
    """For each absorbed category, or for all rows: sets by columns and outcomes. They add up to a
    distance from the summary's origin."""
    totals: Floats
    """Σ w·v in each set of `weights`, by columns and outcomes."""
    uncentred: Floats
    """`xx` beside `xy`, before any means are taken out."""

    @property
    def sizes(self) -> Floats:
        """Each column's squares before centring, to which its rounding errors are proportional."""
        return self.uncentred.diagonal()

    @property
    def means(self) -> Floats:
        """Of each set of rows, unless several categories are absorbed."""
        return self.effects[0]


@dataclass
class CrossProducts:
    """Sums with the case weights w of v = (1, numbers, outcomes), each column in its `scale`."""

    scale: Scale
    sums: Floats
    """Σ w·v v′, without the rows of the outcomes."""
    squares: Floats
    """Σ w·outcome²."""
    levels: list[Floats]
    """For each category, Σ w·v within each level."""
    pairs: LevelPairs | None = None

    @staticmethod
    def add(
        summary: "CrossProducts | None",
        numbers: Sequence[Floats],
        categories: Sequence[Groups],
        outcomes: Sequence[Floats],
        weights: Floats | None,
        origin: Floats | None = None,
    ) -> "CrossProducts":
        """Add blocks of columns, as a batch holds them. Without an `origin`, the first set one."""
        if summary is None:
            first, k = 1 + _width(numbers), _width([*numbers, *outcomes])
            sums, levels = np.zeros((first, 1 + k)), [np.zeros((0, 1 + k)) for _ in categories]
            summary = CrossProducts(Scale.unknown(k, origin), sums, np.zeros(1 + k - first), levels)
        scale, values = summary.scale.measure([*numbers, *outcomes], len(outcomes[0]))
        if summary.weight and (scale.unit != summary.scale.unit).any():
            summary = summary.in_scale(scale)
        summary.scale, first = scale, len(summary.sums)
        weighed = values if weights is None else values * weights
        # A matrix times itself takes half the work, which pays for one needless row.
        whole = weights is None and len(summary.squares) == 1
        summary.sums += row_products(values if whole else weighed[:first], values)[:first]
        summary.squares += np.einsum("or,or->o", weighed[first:], values[first:])
        for j, (codes, size) in enumerate(categories):
            summary.levels[j] = add_by_level(summary.levels[j], codes, size, weighed)
        if len(categories) > 1:
            summary.pairs = merged(summary.pairs, LevelPairs.of(categories, weighed[0]))
        return summary

    def merge(self, other: "CrossProducts") -> "CrossProducts":
        scale = self.scale.shared(other.scale, other.weight / (self.weight + other.weight))
        both, other = self.in_scale(scale), other.in_scale(scale)
        both.sums += other.sums
        both.squares += other.squares
        both.levels = list(map(table_sum, both.levels, other.levels))
        both.pairs = merged(both.pairs, other.pairs)
        return both

    def in_scale(self, scale: Scale) -> "CrossProducts":
        """The same sums in another scale, whose units are no smaller."""
        factor, step = self.scale.change_to(scale)
        factor, step, first = np.append(1.0, factor), np.append(0.0, step), len(self.sums)

        def moved(table: Floats) -> Floats:
            width = table.shape[1]
            shifted: Floats = table * factor[:width] + table[:, :1] * step[:width]
            return shifted

        sums = moved(moved(self.sums).T).T.copy()
        totals = self.sums[0, first:] * factor[first:] + sums[0, first:]
        squares = self.squares * factor[first:] ** 2 + step[first:] * totals
        return CrossProducts(scale, sums, squares, list(map(moved, self.levels)), self.pairs)

    @property
    def weight(self) -> float:
        return float(self.sums[0, 0])

    def between(self, first: int, second: int) -> Any:
        """The weight in each pair of levels of two categories, as a sparse array."""
        assert self.pairs is not None
        return self.pairs.between(
            first, second, (len(self.levels[first]), len(self.levels[second]))
        )

    def gram(
        self, absorbed: Sequence[int] = (), solve: Effects | None = None, centred: bool = True
    ) -> Gram:
        """The `absorbed` categories get no columns. Several need a way to `solve` for them."""
        first, products = len(self.sums), self.sums[1:, 1:]
        tables = [self.levels[j] for j in absorbed] or [self.sums[:1]]
        totals, weights = [table[:, 1:] for table in tables], tables[0][:, 0]
        coding = DummyCoding.of([table[:, 0] for table in self.levels], absorbed)
        if coding.width:
            coded = [(j, used) for j, used in enumerate(coding.levels) if len(used)]
            sums = np.vstack([self.levels[j][used] for j, used in coded])
            among = np.zeros((coding.width, coding.width))
            if self.pairs is not None and len(coded) > 1:
                among = self.pairs.among(coding.levels)
            np.fill_diagonal(among, sums[:, 0])
            products = np.block([[among, sums[:, 1:]], [sums[:, 1:first].T, products]])
            beside = [
                [self.between(a, j)[:, used].toarray() for j, used in coded] for a in absorbed
            ] or [[sums[None, :, 0]]]
            totals = [np.hstack([*b, own]) for b, own in zip(beside, totals, strict=True)]
        if not centred:
            weights = np.array([np.inf])
        if solve is None:
            effects = [
                totals[0] / (np.where(weights, weights, 1.0) if absorbed else weights)[:, None]
            ]
        else:
            effects = solve(totals, np.append(products.diagonal(), self.squares))
        k, within, yy = len(products), products, self.squares
        for own, effect in zip(totals, effects, strict=True):
            within = within - np.dot(own[:, :k].T, effect)
            yy = yy - np.vecdot(own[:, k:].T, effect[:, k:].T)
        return Gram(within[:, :k], within[:, k:], yy, coding, weights, effects, totals[0], products)


def _width(blocks: Sequence[Floats]) -> int:
    return sum(1 if block.ndim == 1 else block.shape[1] for block in blocks)
