"""Effect sizes: the textbook's estimates, and intervals for the figures that they estimate.

Each such figure is S / (S + R) for two sums of pieces of the variance. The pieces are each
stratum's noise, the scatter within a subject's cells, and each hypothesis's signal in each.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.inference.mean_squares import cautious_inflation
from varshare.inference.share import ShareVariance, share_limits
from varshare.inference.tails import few_rows_carry, unseen_square
from varshare.models.anova.design import FACTORS, GIVEN, MEAN
from varshare.models.anova.squares import Squares

SHARE, ETA, PARTIAL, GENERALIZED, PARTIAL_OMEGA = range(5)


class Effects(NamedTuple):
    """Arrays have an entry for each term. NaN marks an undefined figure."""

    raw: Floats
    eta_squared: Floats
    partial_eta_squared: Floats
    generalized_eta_squared: Floats
    omega_squared: Floats
    partial_omega_squared: Floats
    limits: Floats | None
    """Terms by the five figures that are named above by (low, high)."""
    whole: float
    """The share of all the factors' terms together, before clipping."""
    whole_limits: Floats | None
    given: float
    few_carry: bool
    """Whether the noise rests on a few units. Found only along with limits."""


def effects(
    table: Squares, terms: Sequence[tuple[int, int]], confidence_level: float | None
) -> Effects:
    """`terms` are the hypothesis and the stratum of every row of the analysis of variance."""
    at = tuple(np.transpose(terms))
    stratum, strata = at[1], len(table.error)
    squares, error, mean_square = table.squares[at], table.error[stratum], table.mean_square
    listed, excess = squares.sum() + table.error.sum(), squares - table.classical_null[at]
    # As in R's effectsize. Within subjects, partial ω² keeps their differences in its denominator.
    rest = (table.design.units - table.df[at]) * mean_square[0]
    if strata > 1:
        rest = error * (stratum > 0) + table.error[0] + mean_square[0]

    signals = np.zeros((len(terms) + 2, *table.squares.shape))
    signals[(np.arange(len(terms)), *at)] = 1.0
    signals[-2, FACTORS], signals[-2, MEAN], signals[-1, GIVEN] = 1.0, table.is_within, 1.0
    signals = signals.reshape(len(signals), -1)
    corrected = signals @ (table.squares - table.null).ravel()
    raw = corrected / (corrected[-2:].sum() + table.noise.sum() + table.sums.scatter)
    limits, few_carry = None, False
    if confidence_level is not None:
        limits, few_carry = _limits(table, *_ratios(signals, stratum, strata), confidence_level)
    return Effects(
        raw=raw[:-2],
        eta_squared=_ratio(squares, listed),
        partial_eta_squared=_ratio(squares, squares + error),
        generalized_eta_squared=_ratio(squares, squares + table.error.sum()),
        omega_squared=np.maximum(_ratio(excess, listed + mean_square[0]), 0.0),
        partial_omega_squared=np.maximum(_ratio(excess, squares + rest), 0.0),
        limits=None if limits is None else limits[:-1].reshape(len(terms), -1, 2),
        whole=float(raw[-2]),
        whole_limits=None if limits is None else limits[-1],
        given=float(raw[-1]),
        few_carry=few_carry,
    )


def _ratio(above: Floats, below: Floats) -> Floats:
    return above / np.where(below, below, np.nan)


def _ratios(signals: Floats, stratum: Floats, strata: int) -> tuple[Floats, Floats, Floats]:
    """For every figure, as weights: the signals in S, the signals in R, and the noises in R."""
    terms, model = signals[:-2], signals[-2] + signals[-1]
    others = np.zeros((len(terms), PARTIAL_OMEGA + 1, terms.shape[1]))
    others[:, SHARE], others[:, ETA] = model - terms, terms.sum(axis=0) - terms
    noises = np.zeros((*others.shape[:2], strata + 1))
    noises[:, SHARE] = noises[:, ETA, :-1] = noises[:, GENERALIZED, :-1] = 1.0
    noises[:, PARTIAL] = noises[:, PARTIAL_OMEGA] = np.arange(strata + 1) == stratum[:, None]
    noises[:, PARTIAL_OMEGA, 0] = 1.0
    return (
        np.vstack([np.repeat(terms, others.shape[1], axis=0), signals[-2]]),
        np.vstack([others.reshape(-1, terms.shape[1]), signals[-1]]),
        np.vstack([noises.reshape(-1, strata + 1), np.ones(strata + 1)]),
    )


def _limits(
    table: Squares, own: Floats, others: Floats, noises: Floats, confidence_level: float
) -> tuple[Floats, bool]:
    """`share_limits`, with the term as the signal and all of R as the noise."""
    covariance, kurtosis = _influence_covariance(table)
    corrected, units = (table.squares - table.null).ravel(), table.design.units
    noise = np.append(table.noise, table.sums.scatter)
    null, fitted = own @ table.null.ravel(), own @ table.squares.ravel()
    # Without noise of its own, nothing shows how a term would vary.
    rest = np.where(null > 0, noises @ noise + np.maximum(others @ corrected, 0.0), np.nan)
    signal = np.where(fitted > 0, fitted, np.inf)

    chance = table.design.imbalance**0.5
    of_signal = np.hstack([0 * noises, chance * own, 0 * own]) / signal[:, None]
    of_rest = np.hstack([noises, chance * others, 2 * others]) / rest[:, None]
    of_product = np.hstack([0 * noises, 0 * own, own]) / np.sqrt(signal * rest)[:, None]
    of_squares = of_signal - of_rest
    along = own @ (table.along * table.cost).ravel() / signal
    normal = np.where(along > 0, along, null / np.maximum(own @ table.df.ravel(), 1.0)) / rest

    noise_df = np.where(own > 0, np.where(table.df, table.noise_df, np.inf).ravel(), np.inf).min(1)
    null_variance = 2 * table.null**2 * (1 / table.null_df + 1 / table.error_df)
    variance = ShareVariance(
        effective_n=noise_df + 1,
        squares=np.maximum(np.vecdot(of_squares @ covariance, of_squares), 0.0),
        product=np.maximum(np.vecdot(of_product @ covariance, of_product), 0.0),
        covariance=np.vecdot(of_squares @ covariance, of_product),
        null_mean=null / rest,
        null_variance=own @ null_variance.ravel() / rest**2,
        # So many rows would give the product its variance under normal noise.
        cluster_size=1 / (normal * (noise_df + 1)),
        unseen_noise=noises[:, :-1] @ (unseen_square(kurtosis, units) * table.noise) / rest,
    )
    odds, defined = np.maximum(own @ corrected, 0.0) / rest, ~np.isnan(rest)
    variance = ShareVariance._make(np.broadcast_to(each, len(own))[defined] for each in variance)
    limits = np.full((len(own), 2), np.nan)
    limits[defined] = share_limits((odds / (1 + odds))[defined], variance, confidence_level)
    return limits, bool(few_rows_carry(units, units * kurtosis, units).any())


def _influence_covariance(table: Squares) -> tuple[Floats, Floats]:
    """Of the sums in `ResidualSums.influences`, and the kurtosis of each stratum's noise."""
    sums, strata = table.sums.influences, len(table.error)
    assert sums is not None
    n, totals = table.design.units, sums[0, 1:]
    covariance = (sums[1:, 1:] - np.outer(totals, totals) / n) * n / (n - 1)
    seen = np.where(table.error, totals[:strata], np.inf)
    shown = n * (1 - table.sums.unseen[MEAN])
    kurtosis = shown * sums.diagonal()[1 : 1 + strata] / seen**2
    # Filled gaps hide part of the noise, and leave fewer subjects to show the rest.
    factors = np.concatenate(
        [
            table.restored * np.sqrt(table.cost[MEAN]),
            np.ones(1 + table.cost.size),
            np.sqrt(table.restored * table.cost).ravel(),
        ]
    )
    covariance *= np.outer(factors, factors)
    degrees = (table.error_df * table.epsilon)[MEAN]
    normal, own = 2 * table.noise**2 / degrees, np.arange(strata)
    measured = covariance[own, own] / np.where(normal, normal, np.inf)
    inflation = cautious_inflation(measured, np.full(strata, n), np.ones(strata))
    covariance[own, own] = normal * inflation
    return covariance, kurtosis
