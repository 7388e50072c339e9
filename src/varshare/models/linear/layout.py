"""Which categories a fit absorbs, and which terms the others are measured beyond."""

from typing import NamedTuple

import numpy as np

from varshare.arrays import Mask
from varshare.models.linear.basis import Given
from varshare.summaries.capacity import MOST_CELLS, require_capacity
from varshare.summaries.cross_products import CrossProducts, Gram

# Up to a year's months, each level is of interest. More are people or places, to be set aside.
FEW_LEVELS = 12
# Dummy columns give exact leverages, at a cost of rows × columns. Only leave-one-out needs those,
# and a fit with given columns has none.
MOST_WORK, MOST_WORK_IF_GIVEN = MOST_CELLS, 1 << 21
# Each two absorbed categories need a table, so small ones join only up to this number.
MOST_ABSORBED = 4


class Layout(NamedTuple):
    absorbed: tuple[int, ...] = ()
    """The categories that get no columns, the largest first."""
    base: tuple[int, ...] = ()
    """The given categories, or without given columns those of many levels."""

    def base_columns(self, gram: Gram, given_numbers: int) -> Mask:
        marked, width = np.zeros(len(gram.xx), bool), gram.coding.width
        marked[width : width + given_numbers] = True
        for j in self.base:
            marked[gram.coding.blocks[j]] = True
        return marked


def level_counts(products: CrossProducts) -> list[int]:
    return [int(np.count_nonzero(table[:, 0])) for table in products.levels]


def largest_absorbed(products: CrossProducts) -> Layout:
    """Every other category gets dummy columns."""
    counts = level_counts(products)
    return _checked(products, Layout((counts.index(max(counts)),))) if counts else Layout()


def slopes_first(products: CrossProducts, given: Given, rows: int) -> Layout:
    """Absorbs all the categories of many levels, unless their columns would cost little."""
    if not (counts := level_counts(products)):
        return Layout()
    by_size = sorted(range(len(counts)), key=lambda j: -counts[j])
    many = [j for j in by_size if counts[j] > FEW_LEVELS]
    base = [j for j in by_size if j < given.categories] if any(given) else many
    absorbed = base[:1] if any(given) else by_size[:1]
    others = [j for j in many if j not in absorbed]
    columns = sum(counts[j] - 1 for j in others)
    if columns * max(rows, columns**2 // 30) > (MOST_WORK_IF_GIVEN if any(given) else MOST_WORK):
        absorbed += others
        absorbed += [j for j in base if j not in absorbed][: max(MOST_ABSORBED - len(absorbed), 0)]
    return _checked(products, Layout(tuple(j for j in by_size if j in absorbed), tuple(base)))


def _checked(products: CrossProducts, layout: Layout) -> Layout:
    counts = level_counts(products)
    dummies = sum(count - 1 for j, count in enumerate(counts) if j not in layout.absorbed)
    require_capacity(len(products.sums) - 1 + dummies, sum(counts[j] for j in layout.absorbed))
    return layout
