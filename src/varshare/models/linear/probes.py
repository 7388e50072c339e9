"""The columns that the diagnostics try on a fit's residuals, and their sums. One outcome."""

import math
from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.models.linear.fitted_rows import FittedRows
from varshare.models.linear.least_squares import Solution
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
    """Of r times each of the first four probes, e²·LAST and LAST, where r = e / √(1 − h)."""
    lever: ExtremeRow
    """By its own leverage, beside the most that it could have had."""

    @staticmethod
    def of(rows: FittedRows) -> "ProbeSums":
        batch, e = rows.batch, rows.residual[0]
        probes, scores = np.empty((2, 6, batch.rows))
        probes[ONE], probes[E] = 1.0, e
        u, probes[LAST] = _directions(rows)
        np.multiply(probes[LAST], u, out=probes[NEXT])
        np.multiply(probes[NEXT], u, out=probes[AFTER])
        np.multiply(e, e, out=probes[E2])
        np.multiply(probes[:E2], e * np.sqrt(rows.inflation), out=scores[:E2])
        scores[-2], scores[-1] = probes[E2] * probes[LAST], probes[LAST]
        weighed = probes if batch.case_weights is None else probes * batch.case_weights
        levels = zip(rows.levels, rows.solution.gram.effects, strict=False)
        own = rows.own_leverage[lever := int(rows.own_leverage.argmax())]
        return ProbeSums(
            row_products(weighed, probes),
            row_products(rows.orthonormal, weighed[TESTED]),
            [LevelTotals(codes, len(table), weighed[TESTED]) for codes, table in levels],
            InfluenceSums.of(scores, batch),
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


def _directions(rows: FittedRows) -> tuple[Floats, Floats]:
    solution, root = rows.solution, math.sqrt(rows.solution.weight)
    if rows.level is None and len(rows.orthonormal) == solution.basis.degree:
        last = np.flatnonzero(solution.whitening.diagonal())[-1]
        return rows.orthonormal[0] * root, rows.orthonormal[last] * root
    fitted = rows.signal[0] * (root / (math.sqrt(max(solution.explained[0], 0.0)) or math.inf))
    return fitted, fitted
