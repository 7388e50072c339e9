"""Judges a candidate block: how much of it to take, under which prior, and what it is worth."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from varshare.arrays import Floats
from varshare.estimators.explain.learning.ridge import MOST_SIGNAL, Fit

# The signal-to-noise ratios tried for a block's leading columns. Tuning refines the winner.
SIGNAL_RATIOS = (0.15, 0.6, 3.0, 20.0, 300.0, 2e4)
# Residuals are capped at this many standard deviations to check that a gain is not a few rows'.
TAME = 3.0
# Of two lengths within this much evidence the longer is taken: lost signal biases the share,
# while a few idle columns only add a little scatter.
GENEROSITY = 0.7


class Offer(NamedTuple):
    gain: float
    """The rise in evidence, if the noise were normal and even."""
    count: int
    shape: Floats
    variance: float
    coefficients: Floats
    explained: float


def best_offer(fit: Fit, columns: Floats, pitch: Floats, slopes: tuple[float, ...]) -> Offer:
    """Try priors that fall as pitch^−slope. One factorisation scores every leading part."""
    leftover = fit.leftover(columns)
    gram, scores = np.asfortranarray(leftover[:-1, :-1]), leftover[-1, :-1]
    ends = np.flatnonzero(np.append(np.diff(pitch) > 0, True))
    information = max(gram.diagonal()[: ends[0] + 1].mean(), fit.rows.size / MOST_SIGNAL * 1e4)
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
            gains = _fitted(fit, explained) - cost
            top = gains.max()
            if top > best_value:
                end = np.flatnonzero(gains >= top - GENEROSITY)[-1]
                best_value = top
                best = ends[end] + 1, shape, ratio, factor, whitened, explained[end]
            if top < before - 1 and (top < -6 or before > 0):
                break
            before = top
    if best is None:
        return Offer(-np.inf, 0, pitch, 0.0, pitch, 0.0)
    count, shape, ratio, factor, whitened, squares = best
    coefficients = blas.dtrsv(factor[:count, :count], whitened[:count], lower=True, trans=True)
    return Offer(best_value, count, shape[:count], ratio / information, coefficients, squares)


def robust_gain(fit: Fit, columns: Floats, offer: Offer) -> float:
    """The gain, less what outlying residuals or uneven noise could have produced by chance."""
    residual = fit.residual
    limit = TAME * np.sqrt(fit.noise) * fit.rows.root
    change = fit.residual_of(offer.coefficients @ columns)
    tamed = 1 - change @ (residual - np.clip(residual, -limit, limit)) / offer.explained
    signal = offer.variance * offer.shape
    influence = signal / (1 + signal * np.einsum("ki,ki->k", columns, columns))
    leverage = np.einsum("k,ki,ki->i", influence, columns, columns)
    after = np.clip(residual - change, -limit, limit) ** 2 / np.maximum(1 - leverage, 0.3)
    unevenness = (leverage @ after) / max(leverage.sum() * after.mean(), 1e-300)
    doubt = min(max(tamed, 0.0), 1.0) ** 2 / max(unevenness, 1.0)
    return offer.gain - (1 - doubt) * float(_fitted(fit, np.array(offer.explained)))


def _fitted(fit: Fit, explained: Floats) -> Floats:
    return -fit.degrees / 2 * np.log(np.maximum(1 - explained / fit.squares, 1e-12))
