"""Sandwich standard errors of the coefficients, under the sampling design. One outcome.

Each coefficient is a linear form of the fit's orthonormal directions, whose scores Σ w·q·e have a
covariance like that of any total. Terms outside the base need none of the base's directions.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats, Mask
from varshare.inference.tails import TAIL_ROWS
from varshare.inference.variance import estimate_means
from varshare.models.linear.curve import Curve
from varshare.models.linear.fitted_rows import FittedRows
from varshare.models.linear.layout import level_counts
from varshare.models.linear.least_squares import Solution
from varshare.summaries.by_cluster import LevelUnits
from varshare.summaries.influence_sums import InfluenceSums

# Each stratum holds the products of all the scores. Past this many, the strata are left out, which
# can only raise a standard error.
MOST_STRATIFIED = 32


class ScoreSums(NamedTuple):
    scores: InfluenceSums
    units: list[LevelUnits | None]
    """For each category. A large one needs none unless it may lie within the clusters."""

    @staticmethod
    def of(rows: FittedRows) -> "ScoreSums":
        solution, batch = rows.solution, rows.batch
        blocks = [rows.own_columns * rows.residual]
        if len(sets := _sets(solution)):
            marks = 1.0 if rows.level is None else rows.level == sets[:, None]
            blocks.append(marks / np.sqrt(solution.gram.weights[sets, None]) * rows.residual)
        if batch.strata is not None and batch.cluster is None and len(blocks[0]) > MOST_STRATIFIED:
            batch = replace(batch, groups={})
        skipped = () if rows.design.clustered else solution.layout.base
        units = [
            None if j in skipped else LevelUnits.of(levels, batch)
            for j, levels in enumerate(rows.categories)
        ]
        return ScoreSums(InfluenceSums.of(blocks, batch), units)

    def nested(self, solution: Solution) -> list[int]:
        """The categories whose every level lies within one cluster."""
        if self.scores.clusters is None:
            return []
        counts = level_counts(solution.products)
        return [j for j, each in enumerate(self.units) if each and each.lone.sum() == counts[j]]


def nested_rank(solution: Solution, nested: Sequence[int]) -> int:
    """The coefficients of these categories, with the mean. It may count too few of several."""
    if not nested:
        return 1
    counts = level_counts(solution.products)
    together = solution.absorbed_rank * set(nested).issuperset(solution.layout.absorbed)
    return max(together, *(counts[j] for j in nested))


class StandardErrors(NamedTuple):
    directions: Curve
    """Along a first axis, the curve that a score of 1 in each direction would add."""
    covariance: Floats
    """Of the scores."""
    df: int
    lone_levels: list[Mask | None]
    """For each category, the levels that one sampling unit has to itself. They show no noise."""

    def of(self, terms: Any) -> Floats:
        """From directions by terms: what each term's coefficient is in each of `directions`."""
        size = abs(terms).max(axis=0, initial=0.0)
        forms = (terms / np.where(size, size, 1)).astype(np.float64)
        variances = np.einsum("dt,dt->t", forms, self.covariance @ forms)
        errors: Floats = (size * np.sqrt(variances.clip(0.0))).astype(np.float64)
        return errors


def standard_errors(solution: Solution, sums: ScoreSums, n: int) -> StandardErrors | None:
    """HC1 for rows, and CR1 for clusters. None where nothing is left to show the noise."""
    estimates, clusters = estimate_means(sums.scores), sums.scores.clusters
    units = n if clusters is None else int(np.count_nonzero(clusters.table[:, 0]))
    if n <= solution.rank or units < 2:
        return None
    df, factor = n - solution.rank if clusters is None else units - 1, units / (units - 1)
    if sums.scores.strata is not None or sums.scores.cluster_strata is not None:
        df = max(min(df, int(estimates.effective_n) - 1), 1)
        factor = 1 + TAIL_ROWS / estimates.effective_n  # It leaves each stratum's own factor.
    # Effects within the clusters cost them no degrees of freedom.
    factor *= (n - 1) / (n - solution.rank + nested_rank(solution, sums.nested(solution)) - 1)
    factor *= solution.residual[0] > 0  # The residuals of an exact fit are rounding.
    covariance = estimates.covariance * solution.weight * (solution.weight * factor)
    lone = [each.lone if each else None for each in sums.units]
    return StandardErrors(_directions(solution), covariance, df, lone)


def _sets(solution: Solution) -> Codes:
    """The absorbed levels, or all the rows, if their means are among the directions."""
    has_base = solution.layout.base or any(solution.basis.given)
    return np.flatnonzero(solution.gram.weights[: 0 if has_base else None])


def _directions(solution: Solution) -> Curve:
    sets, own = _sets(solution), solution.whitening[solution.is_own]
    coefficients = np.vstack([own, np.zeros((len(sets), own.shape[1]))])
    means = [np.zeros((len(coefficients), len(each))) for each in solution.gram.effects]
    means[0][len(own) + np.arange(len(sets)), sets] = solution.gram.weights[sets] ** -0.5
    return Curve.of_columns(solution, coefficients, means, 0.0)
