"""Subjects with missing cells, kept by restricted maximum likelihood (REML) and the EM algorithm.

The cells' means are free, and so is their covariance matrix, as in the mixed model for repeated
measures. Filling each gap with its conditional mean makes least squares give that model's
estimates. What the filled values lack in noise, and what the gaps cost, is returned beside them.
"""

from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.levels import row_codes
from varshare.models.anova.contrasts import Strata
from varshare.models.linear.rank import whitening
from varshare.summaries.capacity import MOST_CELLS

TOLERANCE, MOST_STEPS = 1e-11, 2_000
# EM crawls on a flat likelihood. Its fit stands if as many steps again would move the covariances
# by under this part of a standard error.
HARMLESS = 0.01
# Each step inverts a matrix of this order: the cells within subjects times the columns between.
MOST_COEFFICIENTS = 1_000


class TooSparse(Exception):
    """The cells that were seen do not determine the means, or their covariances."""


class TooLarge(Exception):
    """The model has too many coefficients, or the gaps too many patterns."""


class Completion(NamedTuple):
    means: Floats
    """Subjects by cells, with the gaps filled."""
    errors: Floats
    """The Σ e e′ of the contrasts that the whole table would be expected to have."""
    variance: Floats
    """Columns by columns by contrasts by contrasts: the covariance of the coefficients."""
    covariance: Floats
    """That of the contrasts, which each column's coefficients would have without gaps."""

    def cost(self, tested: Floats, strata: Strata) -> tuple[Floats, Floats]:
        """The factors by which the gaps change the trace of a hypothesis's covariance matrix, and
        its sphericity, in each stratum."""
        own = tested @ np.moveaxis(self.variance, (0, 1), (2, 3)) @ tested.T
        trace, whole = np.einsum("kkjj->k", own), len(tested) * self.covariance.diagonal()
        cost = (strata.members @ trace) / (strata.members @ whole)
        squares, even = (
            strata.members @ strata.own_blocks(each).sum(axis=1)
            for each in (np.sum(own**2, axis=(2, 3)), len(tested) * self.covariance**2)
        )
        return cost, cost**2 * even / squares


class _Patterns(NamedTuple):
    """Sums over the subjects that have the same cells, of their columns q and their means y."""

    seen: Floats
    qq: Floats
    qy: Floats
    yy: Floats

    @staticmethod
    def of(members: list[Codes], columns: Floats, means: Floats) -> "_Patterns":
        seen = ~np.isnan(means[[rows[0] for rows in members]])
        both, r = np.hstack([columns.T, np.nan_to_num(means)]), len(columns)
        sums = np.array([both[rows].T @ both[rows] for rows in members])
        return _Patterns(seen * 1.0, sums[:, :r, :r].copy(), sums[:, :r, r:], sums[:, r:, r:])

    def fit(self, covariance: Floats) -> tuple[Floats, Floats, Floats]:
        """Generalised least squares: each pattern's weights, the coefficients, their covariance."""
        (patterns, r, k), pairs = self.qy.shape, self.seen[:, :, None] * self.seen[:, None, :]
        padding = np.eye(k) * (1 - self.seen[:, None, :]) * covariance.trace()
        weights = np.linalg.inv(covariance * pairs + padding) * pairs
        information = self.qq.reshape(patterns, -1).T @ weights.reshape(patterns, -1)
        information = information.reshape(r, r, k, k).swapaxes(1, 2).reshape(r * k, -1)
        if len(forms := whitening(information)) < r * k:
            raise TooSparse
        variance = forms.T @ forms
        coefficients = variance @ (self.qy @ weights).sum(axis=0).ravel()
        return weights, coefficients.reshape(r, k), variance.reshape(r, k, r, k).swapaxes(1, 2)


def prior_subjects(cells: int, degrees: int) -> float:
    """How many spherical subjects are added to the covariance matrix that fills the gaps.

    A free matrix needs many more subjects than cells, so this is as many as the cells until then,
    and fades after. `python -m benchmarks.coverage anova` shows what it buys.
    """
    return cells * min(cells / degrees, 1.0)


def complete(means: Floats, columns: Floats, strata: Strata) -> Completion:
    """`means` are subjects by cells, with NaN in the gaps. `columns` are orthonormal rows."""
    (n, k), r, gaps = means.shape, len(columns), np.isnan(means)
    pattern = row_codes(np.packbits(gaps, axis=1).T)
    sizes = np.bincount(pattern)
    if r * k > MOST_COEFFICIENTS or len(sizes) * (r + k) ** 2 > MOST_CELLS / 4:
        raise TooLarge
    if np.count_nonzero(~gaps) <= n + r * (k - 1):
        raise TooSparse
    members = np.split(np.argsort(pattern, kind="stable"), np.cumsum(sizes)[:-1])
    # Sums of the residuals of a first fit keep their digits, however close the fit is.
    start = columns.T @ _Patterns.of(members, columns, means).fit(np.eye(k))[1]
    residuals = means - start
    patterns = _Patterns.of(members, columns, residuals)
    covariance = np.eye(k) * np.nanmean(residuals**2)
    turn, prior = strata.contrasts, prior_subjects(k, n - r)
    for _ in range(MOST_STEPS):
        if len(whitening(covariance)) < k:
            raise TooSparse
        weights, coefficients, variance = patterns.fit(covariance)
        errors = _expected_errors(patterns, sizes, covariance, weights, coefficients, variance)
        by_stratum = strata.members @ np.vecdot(turn @ errors, turn) / strata.dimensions
        spherical = turn.T * (by_stratum @ strata.members) @ turn / (n - r)
        following = (errors + prior * spherical) / (n - r + prior)
        if (change := abs(following - covariance).max() / covariance.max()) <= TOLERANCE:
            break
        covariance = following
    if change * MOST_STEPS > HARMLESS / np.sqrt(n):
        raise TooSparse
    fitted = columns.T @ coefficients
    deviations = np.nan_to_num(residuals - fitted)
    for rows, regression in zip(members, weights @ covariance, strict=True):
        deviations[rows] = deviations[rows] @ regression
    filled = np.where(gaps, start + fitted + deviations, means)
    return Completion(filled, *(turn @ each @ turn.T for each in (errors, variance, covariance)))


def _expected_errors(
    patterns: _Patterns,
    sizes: Codes,
    covariance: Floats,
    weights: Floats,
    coefficients: Floats,
    variance: Floats,
) -> Floats:
    """The E step. REML counts the coefficients as missing too."""
    r, k = coefficients.shape
    across = coefficients.T @ patterns.qy
    seen = patterns.yy - across - across.mT + coefficients.T @ patterns.qq @ coefficients
    seen += (patterns.qq.reshape(-1, r * r) @ variance.reshape(r * r, -1)).reshape(-1, k, k)
    regression = covariance @ weights
    explained = np.tensordot(sizes, regression, 1) @ covariance
    errors = (regression @ seen @ regression.mT).sum(axis=0) - explained
    expected: Floats = (errors + errors.T) / 2 + (sizes.sum() - r) * covariance
    return expected
