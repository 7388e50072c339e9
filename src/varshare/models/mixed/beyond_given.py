"""The covariance that the fixed terms' columns have beyond the given columns, in the population.

Given columns fit part of any column by chance, and most of all a trait of the levels that they
hold. So each column is taken for an outcome of the sampled factors, whose variances say how much.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Batch, Groups
from varshare.models.linear.balance import counted_between
from varshare.models.mixed.design import product
from varshare.models.mixed.fixed import FixedPart
from varshare.summaries.dummy_coding import indicators


def covariance_beyond_given(part: FixedPart, batch: Batch, factors: Sequence[Groups]) -> Floats:
    """In the basis of the terms, where the rows themselves have the identity."""
    if len(part.basis) == 1 + part.width:
        return np.eye(part.width)
    weights = np.ones(batch.rows) if batch.counts is None else batch.counts
    chance = _fitted_by_chance(part, weights, factors)
    # A balanced design leaves chance nothing, so a term gets back no more than it lost.
    kept = []
    for span in part.spans:
        lost, expected = (np.trace(span @ each @ span.T) for each in (part.in_given, chance))
        if len(span) == 1 and (categories := batch.groups.get("given")):
            lost *= _counted(span[0] @ part.basis[-part.width :], lost, weights, categories)
        kept.append(span * np.sqrt(1.0 if expected <= lost else lost / expected))
    shrink = np.linalg.lstsq(np.vstack(part.spans), np.vstack(kept))[0]
    found: Floats = np.eye(part.width) + shrink @ chance @ shrink.T
    return found


def _fitted_by_chance(part: FixedPart, weights: Floats, factors: Sequence[Groups]) -> Floats:
    """Σₖ Cₖ·tr GG′Vₖ over the rows and the factors, where G has the given columns but no intercept.

    With M = I − GG′, the covariances Cₖ solve X′MVⱼMX = Σₖ Cₖ·tr MVⱼMVₖ (Rao's MINQUE at 0).
    """
    n, given = weights.sum(), len(part.basis) - part.width
    compact = [factor.compact()[0] for factor in factors]
    members = [indicators([codes], size, len(codes)) for codes, size in compact]
    weighted = [each * weights[:, None] for each in members]
    totals = [np.split(product(part.basis, each) / np.sqrt(n), [given]) for each in weighted]
    grams = [of_given @ of_given.T for of_given, _ in totals]

    def trace(j: int, k: int) -> Any:
        shared = members[j].T @ weighted[k]
        crossed = np.vdot(product(totals[j][0], shared), totals[k][0])
        return shared.power(2).sum() - 2 * crossed + np.vdot(grams[j], grams[k])

    with_rows = [n - given, *(n - np.trace(gram) for gram in grams)]
    traces = np.empty((len(with_rows), len(with_rows)))
    traces[0] = traces[:, 0] = with_rows
    for j, k in combinations_with_replacement(range(len(factors)), 2):
        traces[1 + j, 1 + k] = traces[1 + k, 1 + j] = trace(j, k)
    fitted = [given - 1, *(np.trace(gram[1:, 1:]) for gram in grams)]
    squares = np.array([np.eye(part.width), *(own @ own.T for _, own in totals)])
    sizes, axes = np.linalg.eigh(np.tensordot(np.linalg.lstsq(traces, fitted)[0], squares, 1))
    found: Floats = axes * sizes.clip(0) @ axes.T
    return found


def _counted(values: Floats, lost: float, weights: Floats, categories: Sequence[Groups]) -> float:
    """The part of a column's loss that counts, if it takes the same steps in each given level."""
    codes, levels = max((each.compact()[0] for each in categories), key=lambda each: each.size)
    squares, sizes = np.bincount(codes, weights * values**2), np.bincount(codes, weights)
    n = sizes.sum()
    scatter = np.square(squares - sizes).sum() / (sizes @ sizes)
    explained, null = np.array(lost / (1 + lost)), min((levels - 1) / (n - 1), 0.99)
    return float(counted_between(explained, scatter, null, sizes @ sizes / n))
