"""Judges a candidate block: how much of it to take, under which prior, and what it is worth."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from varshare.arrays import Floats
from varshare.estimators.explain.learning.ridge import MOST_SIGNAL, Fit
from varshare.estimators.explain.learning.rows import Block

# The signal-to-noise ratios tried for a block's leading columns. Tuning refines the winner.
SIGNAL_RATIOS = (0.15, 0.6, 3.0, 20.0, 300.0, 2e4)
# Parts of the normal-theory tilt at which a tail probability is bounded.
TILTS = np.array([0.06, 0.2, 0.5, 1.0])
# Of two lengths within this much evidence the longer is taken: lost signal biases the share,
# while a few idle columns only add a little scatter.
GENEROSITY = 0.7


class Offer(NamedTuple):
    gain: float
    """The rise in evidence, if the noise were normal and even."""
    length: int
    shape: Floats
    variance: float
    coefficients: Floats
    explained: float
    fee: float
    """For its length, and already taken from the gain."""


def best_offer(
    fit: Fit,
    columns: Floats,
    pitch: Floats,
    slopes: tuple[float, ...],
    length_fees: tuple[float, float],
) -> Offer:
    """Try priors that fall as pitch^−slope. One factorisation scores every leading part.

    `length_fees` are for each e-fold of columns, under a flat prior and under a falling one.
    """
    leftover = fit.leftover(columns)
    gram, scores = np.asfortranarray(leftover[:-1, :-1]), leftover[-1, :-1]
    ends = np.flatnonzero(np.append(np.diff(pitch) > 0, True))
    leading = np.sort(gram.diagonal()[: ends[0] + 1])
    typical = leading.mean() if slopes else leading[len(leading) // 2]
    information = max(typical, fit.rows.size / MOST_SIGNAL * SIGNAL_RATIOS[-1])
    best_value, best = -np.inf, None
    for slope in slopes if len(ends) > 1 else (0.0,):
        shape, before = (pitch / pitch[0]) ** -slope, -np.inf
        for ratio in SIGNAL_RATIOS:
            prior = shape * (ratio / information)
            precision = gram.copy(order="F")
            precision.flat[:: len(gram) + 1] += 1 / prior
            factor, failed = lapack.dpotrf(precision, lower=True, overwrite_a=True, clean=False)
            if failed:
                break
            whitened = blas.dtrsv(factor, scores, lower=True)
            explained = (whitened * whitened).cumsum()[ends]
            cost = np.log(factor.diagonal() ** 2 * prior).cumsum()[ends] / 2
            fees = length_fees[slope > 0] * np.log(ends + 1)
            gains = fit.fitted_gain(explained) - cost - fees
            top = gains.max()
            if top > best_value:
                end = np.flatnonzero(gains >= top - GENEROSITY)[-1]
                best_value = top
                best = ends[end] + 1, shape, ratio, factor, whitened, explained[end], fees[end]
            # A long, ordered sequence that loses at the start is given up. A fixed block can have
            # columns of very unequal size, so that the right ratio for most of them comes late.
            if top < before - 0.5 and (before > 0 or (slopes and (top < -6 or len(gram) > 16))):
                break
            before = top
    if best is None:
        return Offer(-np.inf, 0, pitch, 0.0, pitch, 0.0, 0.0)
    count, shape, ratio, factor, whitened, squares, fee = best
    coefficients = blas.dtrsv(factor[:count, :count], whitened[:count], lower=True, trans=True)
    return Offer(best_value, count, shape[:count], ratio / information, coefficients, squares, fee)


def robust_gain(fit: Fit, columns: Floats, offer: Offer, per_row: float = np.inf) -> float:
    """The gain, less what long tails or uneven noise could have produced by chance.

    No row that carries the gain is credited with more than `per_row`.
    """
    residual, rows = fit.residual, fit.rows
    change = fit.residual_of(offer.coefficients @ columns)
    signal = offer.variance * offer.shape
    influence = signal / (1 + signal * np.einsum("ki,ki->k", columns, columns))
    leverage = np.einsum("k,ki,ki->i", influence, columns, columns)
    if rows.is_yes_no:  # The mean fixes the noise.
        low, high, mean = rows.y.min(), rows.y.max(), rows.y - residual / rows.root
        noise = rows.weight * np.maximum((mean - low) * (high - mean), fit.noise / 4)
    else:
        noise = fit.tamed(residual - change) ** 2 / np.maximum(1 - leverage, 0.3)
    noise /= max(noise.mean(), 1e-300)
    leverage /= max(leverage.sum(), 1e-300)
    chance = (
        0.0 if rows.is_yes_no else 0.7 * np.sqrt(max(leverage @ leverage - 1 / len(noise), 0.0))
    )
    doubt = _tail_discount(residual, change) / max(leverage @ noise - chance, 1.0)
    agreements, fitted = change * residual, float(fit.fitted_gain(offer.explained))
    carriers = agreements.sum() ** 2 / max(agreements @ agreements, 1e-300)
    return offer.gain - fitted + min(doubt * fitted, per_row * (carriers + 1e-9))


def _tail_discount(residual: Floats, change: Floats) -> float:
    """How surprising `change · residual` is among shuffled residuals, relative to normal ones.

    The surprise is Chernoff's exponent, from the residuals' own cumulant generating function.
    """
    if not change.any():
        return 0.0
    residual, change = (
        v / np.sqrt(v @ v / len(v))
        for v in (residual - residual.mean(), change - change.mean() + 1e-300)
    )
    agreement = residual @ change
    tilts = TILTS[:, None] * (agreement / len(change))
    if tilts[-1, 0] * np.abs(change).max() * np.abs(residual).max() < 1:
        return 1.0
    grid = np.linspace(-1, 1, 17)
    grid *= np.abs(grid) * tilts[-1, 0] * np.abs(change).max()
    exponents = grid[:, None] * residual
    top = exponents.max(axis=1)
    generating = top + np.log(np.exp(exponents - top[:, None]).mean(axis=1))
    # The function is near t²/2, so its ratio to t² is what interpolates well.
    ratios = np.where(grid == 0, 0.5, generating / np.maximum(grid * grid, 1e-300))
    surprise = tilts[:, 0] * agreement - tilts[:, 0] ** 2 * (
        np.interp(tilts * change, grid, ratios) @ change**2
    )
    return float(np.clip(surprise.max() / (agreement**2 / len(change) / 2), 0.0, 1.0))


def with_fixed_block(fit: Fit, block: Block, per_row: float) -> Fit:
    """The fit with the whole of a block that was shaped to the residuals, if that pays its fee."""
    columns = block.columns * np.sqrt(block.shape)[:, None]
    offer = best_offer(fit, columns, np.ones(len(columns)), (), (0.0, 0.0))
    if offer.gain <= block.fee or robust_gain(fit, columns, offer, per_row) <= block.fee:
        return fit
    return fit.adding(block, offer.variance)
