"""What leaving out a row or a cluster would do to a linear fit, without fitting again."""

from typing import Any

import numpy as np

from varshare.arrays import Floats

# A leverage this near 1 is 1: the fit interpolates the row, and its residual is rounding.
INTERPOLATED = 1e-9


def inflation(leverage: Floats) -> Floats:
    """1 / (1 − h), which turns a residual into its leave-out error. 0 where h is 1."""
    left = 1 - leverage
    left[left < INTERPOLATED] = np.inf
    return 1 / left


def kss_multiplier(signal: Floats, residual: Floats, unexplained: Any) -> Floats:
    """What to multiply a leave-out error by, to estimate the row's own noise variance.

    The outcome makes that unbiased (Kline, Saggio and Sølvsten 2020), but would drown a close
    fit's noise in signal. So its signal is faded, to stay no larger than the residual.
    """
    multiplier: Floats = residual + np.minimum(2 * unexplained, 1.0) * signal
    return multiplier


def cluster_press(products: Floats, cells: Floats, level_weights: Floats) -> float | None:
    """The squared leave-one-cluster-out errors. None where the others cannot predict a cluster.

    A row of `products` is a cluster's Σ w·v v′ for v = (orthonormal columns, residual), and `cells`
    are clusters by levels by Σ w·(1, v). Leaving a cluster out moves the coefficients by
    x = (I − H)⁻¹g, for its scores g and its products H, which adds g·x + x·x to its squares. The
    levels' part of H is diagonal, so they are eliminated first.
    """
    width, used = cells.shape[2] - 1, level_weights > 0
    lower = np.tril(products.reshape(-1, width, width))
    products = lower + np.tril(lower, -1).mT
    if not (factor := inflation(cells[:, used, 0] / level_weights[used])).all():
        return None
    beside = cells[:, used, 1:] / np.sqrt(level_weights[used, None])
    reduced = products + beside.mT @ (beside * factor[:, :, None])
    leverages, directions = np.linalg.eigh(reduced[:, :-1, :-1])
    if not (inflated := inflation(leverages)).all():
        return None
    slopes = np.einsum("ck,ckd,cd->cd", reduced[:, -1, :-1], directions, inflated)
    slopes = np.einsum("ckd,cd->ck", directions, slopes)
    means = factor * (beside[:, :, -1] + np.einsum("clk,ck->cl", beside[:, :, :-1], slopes))
    added = np.sum(slopes * (slopes + products[:, -1, :-1])) + np.sum(
        means * (means + beside[:, :, -1])
    )
    return float(products[:, -1, -1].sum() + added)
