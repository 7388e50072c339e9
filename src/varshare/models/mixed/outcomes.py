"""Outcomes, brought to one scale and reduced to the sums that the likelihood needs."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats, Mask
from varshare.inference.tails import is_two_valued
from varshare.models.mixed.blocks import ReducedColumns
from varshare.models.mixed.design import LevelSums, MixedDesign, bordered
from varshare.models.mixed.layout import Layout
from varshare.models.mixed.sweep import sweep
from varshare.summaries.scale import beyond_rounding, from_first, row_units

# Outcomes are fitted in chunks whose arrays stay in cache, yet dwarf the Python work around them.
CHUNK_CELLS = 1 << 18
NOTHING_LEFT = 1e-24


class RemlStatus(IntEnum):
    FITTED = 0
    CONSTANT = 1
    ALL_GIVEN = 2
    """The fixed columns explain the whole outcome."""
    NOT_CONVERGED = 3
    DESIGN_CHANGED = 4
    """The outcome's gaps take away so much that it needs a design of its own."""


class ScaledOutcomes(NamedTuple):
    """Less their fixed effects by least squares, and with a variance of 1."""

    status: Codes
    variance: Floats
    """Before scaling."""
    coefficients: Floats
    """Those of least squares, scaled alike."""
    sums: LevelSums
    columns: ReducedColumns
    two_valued: Mask


def chunks(layout: Layout, outcomes: Floats, more_cells: int = 0) -> list[Floats]:
    """Runs of outcomes, each with an outcome in a row."""
    columns, dense = layout.border.members.shape[1], len(layout.columns) + 1
    slots = layout.slots * max(layout.width, columns * len(layout.patterns))
    cells = max(layout.rows, slots, max(layout.levels) * dense, columns**2, more_cells)
    width = max(CHUNK_CELLS // cells, 1)
    return [outcomes.T[start : start + width] for start in range(0, outcomes.shape[1], width)]


def prepare(design: MixedDesign, outcomes: Floats) -> ScaledOutcomes:
    outcomes, fixed = np.ascontiguousarray(outcomes), design.layout.fixed
    values, n = from_first(outcomes)[:, None], design.n

    def mean_square() -> Floats:
        squares: Floats = np.vecdot(design.counted(values), values)[:, 0] / n
        return squares

    whole, unit = mean_square(), row_units(outcomes)
    mean = design.counted(values).sum(axis=(1, 2)) / n
    coefficients = (design.counted(values)[:, 0] @ fixed.T)[:, None] @ -fixed_products(design)[0]
    values -= coefficients @ fixed
    left = mean_square()
    status = np.where(left <= NOTHING_LEFT * whole, RemlStatus.ALL_GIVEN, RemlStatus.FITTED)
    status[beyond_rounding(whole - mean**2, 1.0, outcomes[:, 0] / unit) == 0] = RemlStatus.CONSTANT
    size = np.sqrt(np.where(status == RemlStatus.FITTED, left, np.inf))[:, None]
    values /= size[:, None]
    sums = design.sums(values)
    columns, two_valued = _beside_columns(design, sums), is_two_valued(outcomes)
    return ScaledOutcomes(
        status, left * unit**2, coefficients[:, 0] / size, sums, columns, two_valued
    )


def fixed_products(design: MixedDesign) -> tuple[Floats, Floats]:
    """The fixed columns' cross-products, swept, and their pivots."""
    sums, first = design.column_sums, -len(design.layout.fixed)
    means = sums.means[:, first:]
    products = design.column_within[:, first:, first:] + (means * design.sizes[:, None]) @ means.mT
    return sweep(products, np.ones(1, bool))


def _beside_columns(design: MixedDesign, own: LevelSums) -> ReducedColumns:
    shared = design.column_sums

    def beside(first: Floats, last: Floats) -> Floats:
        both = np.empty((len(last), first.shape[1] + 1, last.shape[2]))
        both[:, :-1], both[:, -1:] = first, last
        return both

    squares = np.vecdot(design.counted(own.deviations), own.deviations) + design.ridge[:, None]
    last = np.concatenate([design.within_products(own.deviations), squares[..., None]], axis=2)
    means, totals = beside(shared.means, own.means), beside(shared.totals, own.totals)
    return ReducedColumns(means, totals, bordered(design.column_within, last))
