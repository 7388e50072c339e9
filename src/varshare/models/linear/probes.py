"""The columns that the diagnostics try on a fit's residuals, and their sums. One outcome."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.models.linear.fitted_rows import FittedRows
from varshare.models.linear.least_squares import Solution
from varshare.runtime.compiled import kernel
from varshare.summaries.extreme_row import ExtremeRow
from varshare.summaries.influence_sums import InfluenceSums
from varshare.summaries.row_products import row_products
from varshare.summaries.totals import LevelTotals

# With one predictor, u is that predictor and LAST its highest orthogonal polynomial. With several,
# both are the fitted value. NEXT is u·LAST, AFTER is u²·LAST, and e is the residual.
ONE, LAST, NEXT, AFTER, E2, E = range(6)
TESTED = slice(NEXT, E)
# The tolerance for absorbed effects, where only the squares that they explain are wanted.
ROUGHLY = 1e-5


class ProbeSums(NamedTuple):
    products: Floats
    """Σ w·p p′ over the probes p."""
    along: Floats
    """Σ w·q·p for the orthonormal columns q and the tested probes."""
    levels: list[LevelTotals]
    """Σ w·p for the tested probes, within each absorbed level."""
    scores: InfluenceSums
    """Of e / √(1 − h) times the first four probes. Then, under a design, of e²·LAST and LAST."""
    lever: ExtremeRow
    """By its own leverage, beside the most that it could have had."""

    @staticmethod
    def of(rows: FittedRows) -> "ProbeSums":
        batch = rows.batch
        probes = np.empty((E + 1, batch.rows))
        scores = np.empty((1 + E2 + 2 * (not rows.design.is_simple), batch.rows))
        _fill(*_directions(rows), rows.residual[0], rows.inflation, probes, scores)
        if not rows.design.is_simple:
            scores[-2], scores[-1] = probes[E2] * probes[LAST], probes[LAST]
        weighed = probes if batch.case_weights is None else probes * batch.case_weights
        levels = zip(rows.levels, rows.solution.gram.effects, strict=False)
        own = rows.own_leverage[lever := int(rows.own_leverage.argmax())]
        units = batch if rows.design.clustered else replace(batch, groups={})  # Strata add little.
        return ProbeSums(
            row_products(weighed, probes),
            row_products(rows.orthonormal, weighed[TESTED]),
            [LevelTotals(codes, len(table), weighed[TESTED]) for codes, table in levels],
            InfluenceSums.in_place(scores, units),
            ExtremeRow.of(batch, lever, own, 1 - rows.leverage[lever] + own),
        )

    def fitted(self, solution: Solution) -> Floats:
        """What the fit's own columns account for, of each product of two tested probes."""
        totals = [each.table for each in self.levels] or [self.products[:1, TESTED]]
        if solution.absorption is None:
            weights = solution.gram.weights
            effects = [totals[0] / np.where(weights, weights, np.inf)[:, None]]
        else:
            effects = solution.absorption.effects(totals, self.products.diagonal()[TESTED], ROUGHLY)
        by_levels = sum(np.dot(a.T, b) for a, b in zip(totals, effects, strict=True))
        fitted: Floats = np.dot(self.along.T, self.along) + by_levels
        return fitted


def furthest_row(rows: FittedRows) -> ExtremeRow:
    """By e² / (1 − h), beside the row's weight."""
    squares, weights = rows.residual[0] ** 2 * rows.inflation, rows.batch.weights
    far = int(squares.argmax())
    return ExtremeRow.of(rows.batch, far, squares[far], 1.0 if weights is None else weights[far])


def _directions(rows: FittedRows) -> tuple[Floats, Floats, float]:
    """u and LAST, and the factor that gives them a mean square of 1."""
    solution, root = rows.solution, math.sqrt(rows.solution.weight)
    if rows.level is None and len(rows.orthonormal) == solution.basis.degree:
        last = np.flatnonzero(solution.whitening.diagonal())[-1]
        return rows.orthonormal[0], rows.orthonormal[last], root
    size = math.sqrt(max(solution.explained[0], 0.0)) or math.inf
    return rows.signal[0], rows.signal[0], root / size


@kernel
def _fill(
    u: Floats,
    last: Floats,
    factor: float,
    e: Floats,
    inflation: Floats,
    probes: Floats,
    scores: Floats,
) -> None:
    # A loop that writes to fewer rows vectorises.
    for i in range(len(e)):
        probes[ONE, i], probes[E2, i], probes[E, i] = 1.0, e[i] * e[i], e[i]
    for i in range(len(e)):
        probes[LAST, i] = probe = last[i] * factor
        probes[NEXT, i] = probe = probe * (u[i] * factor)
        probes[AFTER, i] = probe * (u[i] * factor)
    for i in range(len(e)):
        scores[0, i], scores[1 + ONE, i] = 1.0, e[i] * math.sqrt(inflation[i])
    for k in range(LAST, E2):
        for i in range(len(e)):
            scores[1 + k, i] = scores[1 + ONE, i] * probes[k, i]
