"""The variance that the fixed terms explain, Var(Xβ), and its division between them.

A term's part is its Shapley value, as in `apportion`: the mean over orders of what it adds to a
projection of Xβ, which is a quadratic form β′Aβ.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from varshare.arrays import Floats
from varshare.data.batch import Batch, Groups
from varshare.inference.mean_squares import Bounded
from varshare.inference.tails import TAIL_ROWS
from varshare.models.mixed.beyond_given import covariance_beyond_given
from varshare.models.mixed.design import product
from varshare.models.mixed.fixed import FixedPart, orthonormal_rows
from varshare.models.shapley.orders import balanced_orders
from varshare.summaries.dummy_coding import indicators

# Past this many subsets of the terms, or multiplications to project on them, orders are sampled.
MOST_SUBSETS, MOST_WORK = 2**10, 2e10
# A form with a smaller trace is rounding, such as the rest beside a lone term.
NOTHING = 1e-9


class Coefficients(NamedTuple):
    """Of all the fixed columns, with one row per outcome."""

    values: Floats
    covariance: Floats
    covariance_slopes: Floats
    """Its derivative in each parameter of the random part."""
    parameter_covariance: Floats
    drift: Floats | None = None
    """Their own derivative in each variance, for one outcome. `covariance` holds those still."""
    sandwich: Floats | None = None
    """Their covariance as the clusters' scores show it, which allows for unequal variances."""


class FixedVariances(NamedTuple):
    """Outcomes by: each term's part, then the rest beside each term, then the whole."""

    values: Floats
    unbiased: Floats
    limits: Bounded | None
    drift: Floats | None


class FixedTerms:
    def __init__(self, part: FixedPart, batch: Batch, factors: Sequence[Groups]) -> None:
        self.part, self.width, self.counts, self.n = part, part.width, batch.counts, batch.n
        self.basis = part.basis[-part.width :]
        self.whole = covariance_beyond_given(part, batch, factors)
        root = np.linalg.cholesky(self.whole)
        forms, self.exact = _shapley_forms([span @ root for span in part.spans])
        self.forms = root @ forms @ root.T
        compact = (factor.compact()[0] for factor in factors)
        self._by_level = [indicators([codes], size, len(codes)) for codes, size in compact]

    def effects(self, coefficients: Coefficients, level: float | None) -> Floats:
        """Outcomes by (coefficient, standard error, margin of error) by the named columns.

        The margin is as cautious as the limits of `variances`.
        """
        last, values = slice(-self.width, None), coefficients.values
        sizes = abs(self.part.to_coefficients).max(axis=1)  # So that no square overflows.
        forms = self.part.to_coefficients / sizes[:, None]

        def spread(covariance: Floats) -> Floats:
            found: Floats = np.vecdot(forms @ covariance[..., last, last], forms)
            return found

        variance = spread(coefficients.covariance)
        if (drift := coefficients.drift) is not None:
            variance = variance + spread(drift @ coefficients.parameter_covariance @ drift.T)
        cautious = variance
        if coefficients.sandwich is not None:
            cautious = np.maximum(variance, spread(coefficients.sandwich))
        degrees = _satterthwaite(variance, spread(coefficients.covariance_slopes).mT, coefficients)
        margin = np.sqrt(cautious) * (
            np.nan if level is None else stdtrit(degrees, (1 + level) / 2)
        )
        found: Floats = np.stack([values[:, last] @ forms.T, np.sqrt(variance), margin], 1) * sizes
        return found

    def variances(self, coefficients: Coefficients, level: float | None) -> FixedVariances:
        last, whole = slice(-self.width, None), self.whole
        forms = np.vstack([self.forms, whole - self.forms, whole[None]]) * self.n / (self.n - 1)
        forms[np.einsum("taa->t", forms) < NOTHING] = 0.0
        beta, covariance = (
            coefficients.values[:, last],
            coefficients.covariance[:, None, last, last],
        )
        slopes = (beta[:, None, None] @ forms)[:, :, 0]
        values = np.maximum(np.vecdot(slopes, beta[:, None]), 0.0)
        chance = np.einsum("tab,oab->ot", forms, covariance[:, 0])
        drift = None if coefficients.drift is None else 2 * slopes[0] @ coefficients.drift[last]
        if level is None:
            return FixedVariances(values, values - chance, None, drift)

        # β′Aβ is nearly `unit` times a noncentral chi-square, whose root is nearly normal.
        weights = slopes[..., None] * slopes[..., None, :] + forms @ covariance @ forms
        spread = np.einsum("otab,oab->ot", weights, covariance[:, 0])
        unit, excess = spread / (values + chance + (spread == 0)), chance
        change = np.einsum(
            "otab,okab->otk", weights, coefficients.covariance_slopes[..., last, last]
        )
        degrees = _satterthwaite(spread, change, coefficients)
        if coefficients.sandwich is not None:
            measured = np.einsum("otab,oab->ot", weights, coefficients.sandwich[:, last, last])
            inflation = np.maximum(measured / (spread + (spread == 0)), 1.0)
            unit, excess = unit * inflation, chance * inflation
        shift = np.maximum(excess - unit, 0.0) / 2
        root = np.sqrt(np.maximum(values - shift, 0.0))
        variance = unit + 2 * shift**2 / degrees / np.maximum(np.maximum(root**2, shift), 1e-300)
        margin = stdtrit(degrees, (1 + level) / 2) * np.sqrt(variance)
        low = np.maximum(np.maximum(root - margin, 0.0) ** 2 - shift, 0.0)
        centre = np.maximum(values - 2 * shift, low)
        high = np.maximum((np.maximum(root, np.sqrt(shift)) + margin) ** 2 - shift, centre)
        # A sampled X adds the scatter of a variance, which is nearly even on the log scale.
        drawn = self._scatter(beta, slopes, values, level) / np.maximum(values, 1e-300)
        falls = np.hypot(centre - low, -centre * np.expm1(-drawn))
        rises = np.hypot(high - centre, centre * np.expm1(np.minimum(drawn, 10.0)))
        limits = Bounded(centre, np.maximum(centre - falls, 0.0), centre + rises)
        return FixedVariances(values, values - chance, limits, drift)

    def _scatter(self, beta: Floats, slopes: Floats, values: Floats, level: float) -> Floats:
        """The margin due to which rows were drawn, taking each factor's levels as the clusters.

        It is 0 where every level has the same X, as in a designed experiment.
        """
        wanted, fitted = [*range(len(self.forms)), -1], (beta @ self.basis)[:, None]
        sizes = np.vecdot(slopes, slopes) + (values == 0)
        own, scale = slopes[:, wanted] @ self.basis, (values / sizes)[:, wanted, None]
        influence = own * (2 * fitted - scale * own)
        influence -= np.average(influence, axis=2, weights=self.counts, keepdims=True)
        influence *= 1 / self.n if self.counts is None else self.counts / self.n
        variances = []
        for by_level in self._by_level:
            totals, levels = product(influence, by_level), by_level.shape[1]
            parts, whole = totals[:, :-1], totals[:, -1:]
            totals = np.concatenate([parts, whole - parts, whole], axis=1)
            variances.append(np.vecdot(totals, totals) * (levels + TAIL_ROWS) / (levels - 1))
        critical = stdtrit(max(each.shape[1] for each in self._by_level) - 1, (1 + level) / 2)
        # The levels are fewer by as much as the given columns fitted by chance.
        fewer = np.vecdot(slopes @ self.whole, slopes) / sizes
        margin: Floats = critical * np.sqrt(np.max(variances, axis=0) * fewer)
        return margin


def _satterthwaite(variances: Floats, slopes: Floats, coefficients: Coefficients) -> Floats:
    """The degrees of freedom of variances, from their slopes in the random part's parameters."""
    wobble = np.vecdot(slopes @ coefficients.parameter_covariance, slopes)
    degrees: Floats = np.nan_to_num(2 * variances**2 / wobble, nan=1.0, posinf=1e9)
    return np.maximum(degrees, 1.0)


def _shapley_forms(spans: Sequence[Floats]) -> tuple[Floats, bool]:
    """A for each term, and whether every order was counted."""
    terms, width = len(spans), spans[0].shape[1]
    affordable = int(min(MOST_SUBSETS, MOST_WORK / width**3))
    weights: dict[frozenset[int], Floats] = defaultdict(lambda: np.zeros(terms))

    def count(before: Sequence[int], term: int, chance: float) -> None:
        weights[frozenset([*before, term])][term] += chance
        weights[frozenset(before)][term] -= chance

    if exact := 2**terms <= affordable:
        for size in range(terms):
            for before in combinations(range(terms), size):
                for term in set(range(terms)).difference(before):
                    count(before, term, 1 / (terms * math.comb(terms - 1, size)))
    else:
        rng, pairs = np.random.default_rng(0), max(affordable // (2 * terms), 1)
        squares = [balanced_orders(rng, terms, pairs) for _ in range(max(pairs // terms, 1))]
        for order in (orders := np.vstack(squares).tolist()):
            for size, term in enumerate(order):
                count(order[:size], term, 1 / len(orders))
    forms = np.zeros((terms, width, width))
    for subset, weight in weights.items():
        if subset:
            rows = orthonormal_rows(np.vstack([spans[term] for term in subset]))
            forms[weight != 0] += weight[weight != 0, None, None] * (rows.T @ rows)
    return forms, exact
