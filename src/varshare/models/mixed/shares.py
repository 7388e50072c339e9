"""From estimated variances to shares and their limits, whatever the likelihood."""

from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.inference.mean_squares import MeanSquares, Tails, ratio_limits
from varshare.models.mixed.covariances import principal_axes
from varshare.models.mixed.fixed_parts import Coefficients, FixedTerms
from varshare.models.mixed.layout import Layout
from varshare.models.mixed.outcomes import RemlStatus

# In a tiny table, negative variances can cancel the total. A share of less than this part of their
# absolute sum means nothing.
LEAST_TOTAL = 0.1


class VarianceRatios(NamedTuple):
    """Shares to find: a row of weights for each, on the factors and then the residual."""

    numerators: Floats
    denominators: Floats

    @staticmethod
    def usual(factors: int) -> "VarianceRatios":
        """Each factor's share, then the residual's, then that of all the factors together."""
        each = np.eye(factors + 1)
        return VarianceRatios(np.vstack([each, 1 - each[-1]]), np.ones((factors + 2, factors + 1)))

    @staticmethod
    def with_fixed(terms: int, factors: int) -> "VarianceRatios":
        """Each fixed term's share, each factor's, the residual's, the marginal and the conditional.

        The weights go on to cover the `FixedVariances`.
        """
        random, each = np.eye(factors + 1, factors + 2 + 2 * terms), np.eye(factors + 2 + 2 * terms)
        own, rest, fixed = each[factors + 1 : -1 - terms], each[-1 - terms : -1], each[-1]
        total = random.sum(axis=0)
        return VarianceRatios(
            np.vstack([own, random, fixed, total - random[-1] + fixed]),
            np.vstack([total + own + rest, *[total + fixed] * (factors + 3)]),
        )

    def of(self, variances: Floats) -> Floats:
        return (variances @ self.numerators.T) / (variances @ self.denominators.T)


class Wanted(NamedTuple):
    confidence_level: float | None
    ratios: VarianceRatios | None = None
    """By default the `usual` ones, or those `with_fixed`."""
    fixed: FixedTerms | None = None


class Estimate(NamedTuple):
    """One row per outcome. The variances run from the residual's through those of the chart."""

    status: Codes
    unit: Floats
    """Of all the variances here."""
    covariances: Floats
    """As `Covariances` lays them out."""
    variances: Floats
    unbounded: Floats
    """After one more step, which may take a variance below 0."""
    squares: MeanSquares | None
    tails: Tails | None
    coefficients: Coefficients | None
    residual_weight: float = 1.0
    """The residual's part of the total, for each unit of its entry in `variances`."""


class MixedFits(NamedTuple):
    """One row per outcome, which is NaN unless its status is `FITTED`."""

    status: Codes
    variances: Floats
    """Any fixed terms', the factors' in the order given, and then the residual's."""
    covariances: Floats
    shares: Floats
    raws: Floats
    """The shares without the bound at 0, and without what chance adds to the fixed terms."""
    limits: Floats
    """Outcomes by shares by (low, high). NaN without a confidence level."""
    effects: Floats
    """The fixed terms' coefficients, their standard errors and their margins of error."""
    p_values: Floats
    """Of the F test that nothing is explained, where it was asked for."""


def shares_of(layout: Layout, estimate: Estimate, wanted: Wanted) -> MixedFits:
    level, factors, covariances = wanted.confidence_level, len(layout.levels), layout.covariances
    owners = np.append(factors, layout.order[covariances.terms[covariances.is_variance]])
    summed = np.eye(factors + 1)[owners]
    summed[0] *= estimate.residual_weight
    values = variances = estimate.variances @ summed
    at_bound = (estimate.variances[:, 1:] == 0).any(axis=1, keepdims=True)
    unbounded = np.where(at_bound, estimate.unbounded @ summed, values)
    ratios, further, weights = wanted.ratios or VarianceRatios.usual(factors), None, summed.T
    effects = np.zeros((len(values), 3, 0))
    if wanted.fixed is not None and estimate.coefficients is not None:
        effects = wanted.fixed.effects(estimate.coefficients, level)
        effects *= np.sqrt(estimate.unit)[:, None, None]
        fixed = wanted.fixed.variances(estimate.coefficients, level)
        terms, further = len(wanted.fixed.forms), fixed.limits
        ratios = VarianceRatios.with_fixed(terms, factors)
        variances = np.hstack([fixed.values[:, :terms], values])
        values, unbounded = (
            np.hstack([values, fixed.values]),
            np.hstack([unbounded, fixed.unbiased]),
        )
        # Where the coefficients move with the variances, so does what they explain.
        drift = np.zeros((2 * terms + 1, len(owners)))
        if fixed.drift is not None:
            drift[:, 0], drift[:, 1:] = -fixed.drift @ estimate.variances[0, 1:], fixed.drift
        weights = np.block(
            [[weights, np.zeros((len(weights), len(drift)))], [drift, np.eye(len(drift))]]
        )

    shares, below = ratios.of(values), ratios.denominators.T
    sound = unbounded @ below > LEAST_TOTAL * (abs(unbounded) @ below)
    raws = np.where(sound, ratios.of(unbounded), shares)
    limits, finite = np.full((*shares.shape, 2), np.nan), np.isfinite(values).all(axis=1)
    if level is not None and estimate.squares is not None and estimate.tails is not None:
        above, whole = (each @ weights for each in ratios)
        limits = ratio_limits(estimate.squares, estimate.tails, above, whole, level, further)
        limits[..., 0] = np.minimum(limits[..., 0], shares)
        limits[..., 1] = np.maximum(limits[..., 1], shares)
        finite &= (np.isfinite(limits).all(axis=2) | np.isnan(shares)).all(axis=1)
    stuck = (estimate.status == RemlStatus.FITTED) & ~finite
    status, unit = (
        np.where(stuck, RemlStatus.NOT_CONVERGED, estimate.status),
        estimate.unit[:, None],
    )
    figures = variances * unit, estimate.covariances * unit, shares, raws, limits, effects
    for figure in figures:
        figure[status != RemlStatus.FITTED] = np.nan
    return MixedFits(status, *figures, np.full(len(status), np.nan))


def level_scores(
    layout: Layout, ratios: Floats, *homes: tuple[Floats, Floats]
) -> list[tuple[Floats, Floats]]:
    """For each variance of the chart: its levels' scores, and their variances.

    `homes` has both for the absorbed factor, and then for the slots and any border, whose
    variances are the entries that their patterns select.
    """
    found, cells = list(homes[: layout.absorbs]), iter(layout.covariances.cells[layout.absorbs :])
    everywhere = ((1, layout.slot_places), (1 + len(layout.patterns), layout.border_places))
    for (scores, entries), (first, terms) in zip(homes[1:], everywhere, strict=False):
        for places, own in zip(terms, cells, strict=False):
            pattern = np.minimum(own - first, entries.shape[1] - 1)
            if len(own) == 1:
                found.append((scores[:, places[:, 0]], entries[:, pattern[0, 0], places[:, 0]]))
                continue
            matrices = entries[0, pattern, places[:, :, None]].reshape(len(places), -1)
            for axis in principal_axes(ratios[0, own])[1].T:
                found.append((scores[:, places] @ axis, matrices[None] @ np.kron(axis, axis)))
    return found
