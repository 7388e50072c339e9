"""A pass over the units' residuals: the errors, each hypothesis's own noise, and fourth moments."""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Batch
from varshare.data.merging import merged
from varshare.models.anova.contrasts import Strata
from varshare.models.anova.design import BASIS, Design
from varshare.models.linear.coding import LinearForms
from varshare.models.linear.leave_out import inflation
from varshare.summaries.row_products import own_thread, row_products
from varshare.summaries.totals import Fold, total

# Rows are taken in pieces of about this many values, which stay in cache.
PIECE_CELLS, FEWEST_PIECE_ROWS = 1 << 17, 512


class Coefficients(NamedTuple):
    """Of the orthonormal columns, by contrast, in one unit for all."""

    values: Floats
    unit: float

    @staticmethod
    def of(design: Design) -> "Coefficients":
        gram, scale = design.gram, design.products.scale
        first = len(scale.unit) - len(gram.yy)
        origins, units = scale.origin[first:], scale.unit[first:]
        means = origins + gram.means[0, len(gram.xx) :] * units
        means[0] = 0.0  # The grand mean is no part of the variance.
        unit = float(max(units.max(), abs(means).max())) or 1.0
        values = np.vstack([means * design.units**0.5, design.forms @ gram.xy * units])
        return Coefficients(values / unit, unit)


class ResidualSums(NamedTuple):
    """A unit has the leverage h, of which b is a hypothesis's. In a stratum, v = e²/(1 − h)."""

    errors: Floats
    """Σ e e′ over the contrasts."""
    noise: Floats
    """Hypotheses by strata: Σ b·v, which the sum of squares would average without an effect."""
    unseen: Floats
    """Σ b over the units that are fitted exactly, and so show no noise."""
    concentration: Floats
    """Σ b² / (1 − h)."""
    spread: list[Floats]
    """For each hypothesis and stratum, Σ v·q q′ over its orthonormal columns q."""
    own_spread: Floats
    """Σ b²v², the part of the squares of `spread` that pairs a unit with itself."""
    scatter: float
    influences: Floats | None
    """Σ f f′. f holds 1, each v, the scatter, then d² and then d·e for each hypothesis and stratum,
    where d is what the hypothesis fits."""


def residual_sums(
    fold: Fold, design: Design, strata: Strata, coefficients: Coefficients, intervals: bool
) -> ResidualSums:
    return total(fold, partial(_of_batch, design, strata, coefficients, intervals))


def _of_batch(
    design: Design, strata: Strata, coefficients: Coefficients, intervals: bool, batch: Batch
) -> ResidualSums:
    values, forms = design.values(batch), design.linear_forms()
    contrasts = len(strata.contrasts)
    outcomes = values[-contrasts:]
    outcomes -= design.gram.means[0, -contrasts:, None]
    outcomes *= design.products.scale.unit[-contrasts:, None] / coefficients.unit
    width = design.rank + contrasts + 2 * len(design.hypotheses) * len(strata.terms)
    step = max(PIECE_CELLS // width, FEWEST_PIECE_ROWS)
    of_piece = partial(_of_piece, design, strata, coefficients, intervals, batch, forms, values)
    with own_thread(values):
        pieces = (of_piece(slice(start, start + step)) for start in range(0, batch.rows, step))
        return reduce(merged, pieces)


def _of_piece(
    design: Design,
    strata: Strata,
    coefficients: Coefficients,
    intervals: bool,
    batch: Batch,
    forms: LinearForms,
    values: Floats,
    rows: slice,
) -> ResidualSums:
    columns, members = forms.at(values, BASIS.categories(batch), rows), strata.members
    residuals = values[-members.shape[1] :, rows] - np.dot(coefficients.values[1:].T, columns[1:])
    counts = batch.weighing[0][rows]
    inflated = inflation(np.einsum("ij,ij->j", columns, columns))
    studentised = residuals * np.sqrt(inflated)
    variances = np.dot(members, studentised * studentised)
    counted = variances * counts

    shape = (len(design.hypotheses), len(members), len(counts))
    features = np.zeros((2 + len(members) + 2 * shape[0] * shape[1] * intervals, len(counts)))
    features[0], features[1 : 1 + len(members)] = 1.0, variances
    if batch.has("scatter"):
        features[1 + len(members)] = batch.column("scatter")[rows] / coefficients.unit**2
    squares, products = features[2 + len(members) :].reshape(2, shape[0] * intervals, *shape[1:])
    leverages, spread, chance = np.zeros(shape[::2]), [], design.imbalance**0.5
    for k, (tested, ignored) in enumerate(design.hypotheses):
        if not len(tested):
            spread.append(np.zeros((len(members), 0, 0)))
            continue
        own = np.dot(tested, columns)
        leverages[k] = np.einsum("ij,ij->j", own, own)
        spread.append(np.array([np.dot(own * each, own.T) for each in counted]))
        if intervals:
            fitted, others = np.dot((tested @ coefficients.values).T, own), studentised
            if chance and len(ignored):
                others = others + np.dot(
                    chance * (ignored @ coefficients.values).T @ ignored, columns
                )
            np.dot(members, fitted * fitted, out=squares[k])
            np.dot(members, fitted * others, out=products[k])
    weighed = features if batch.counts is None else features * counts
    return ResidualSums(
        errors=np.dot(residuals * counts, residuals.T),
        noise=np.dot(leverages, counted.T),
        unseen=leverages @ (counts * (inflated == 0)),
        concentration=leverages**2 @ (counts * inflated),
        spread=spread,
        own_spread=np.dot(leverages**2, (counted * variances).T),
        scatter=float(weighed[1 + len(members)].sum()),
        influences=row_products(weighed, features) if intervals else None,
    )
