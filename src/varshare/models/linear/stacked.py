"""The figures of many small fits at once, where their sums of products leave no doubt."""

from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.models.linear.least_squares import SOUND
from varshare.models.linear.regression import CORRELATED, NO_SHARE
from varshare.summaries.scale import beyond_rounding

# A fit that comes within this factor of a limit is left to `least_squares`, which applies it.
MARGIN = 2


class PlainFits(NamedTuple):
    """A row for each fit, under the names that a single fit's figures have."""

    share: Floats
    unexplained: Floats
    adjusted: Floats
    ss_total: Floats
    ss_explained: Floats
    ss_residual: Floats
    uncentered: Floats
    coefficients: Floats
    """The intercept, and then the slopes."""


@np.errstate(all="ignore")
def plain_fits(sums: Floats, means: Floats) -> PlainFits:
    """From a stack of Σ v v′, where v is 1, the centred predictors and the centred outcome.

    The share is NaN for a fit that may be refused or need another pass: one with a constant column,
    nearly collinear predictors, or hardly any residual.
    """
    rows, totals = sums[:, 0, 0], sums[:, 0, 1:]
    products = sums[:, 1:, 1:] - totals[:, :, None] * (totals / rows.clip(1)[:, None])[:, None]
    squares, k = products.diagonal(0, 1, 2), products.shape[1] - 1
    plain = (squares > sums.diagonal(0, 1, 2)[:, 1:] / MARGIN).all(axis=1)
    plain &= beyond_rounding(squares[:, k] / MARGIN, rows, means[:, k]) > 0
    sizes = np.sqrt(np.where(plain[:, None], squares, 1.0))
    correlations = products / sizes[:, :, None] / sizes[:, None]
    among, with_outcome = correlations[:, :k, :k], correlations[:, :k, k]
    # No predictor's variance is inflated by more than 1 / the least eigenvalue.
    values, vectors = np.linalg.eigh(among)
    plain &= values[:, 0] > MARGIN / CORRELATED
    along = np.einsum("sj,sjk->sk", with_outcome, vectors)
    r_squared, total = (along**2 / values).sum(axis=1), squares[:, k]
    share = np.where(plain & (1 - r_squared > MARGIN * SOUND), r_squared, np.nan)
    share[share < NO_SHARE] = 0.0
    slopes = np.einsum("sjk,sk->sj", vectors, along / values) * sizes[:, k:] / sizes[:, :k]
    left = 1 - share
    return PlainFits(
        share=share,
        unexplained=left,
        adjusted=1 - left * (rows - 1) / (rows - 1 - k),
        ss_total=total,
        ss_explained=share * total,
        ss_residual=left * total,
        uncentered=1 - left * total / (total + rows * means[:, k] ** 2),
        coefficients=np.column_stack([means[:, k] - np.vecdot(slopes, means[:, :k]), slopes]),
    )
