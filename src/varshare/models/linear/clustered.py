"""The leave-out estimate of a linear share where the sampling units are clusters. One outcome."""

from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.inference.design import effective_n
from varshare.inference.share import ShareVariance
from varshare.inference.variance import means_of_units
from varshare.models.linear.fitted_rows import FittedRows
from varshare.models.linear.least_squares import Solution
from varshare.models.linear.leave_out import inflation
from varshare.summaries.by_cluster import cell_totals, require_cluster_room
from varshare.summaries.influence_sums import InfluenceSums
from varshare.summaries.totals import SparseTotals


class _Scores(NamedTuple):
    """For rows, or totalled within clusters. s: signal. e: residual. m: leave-out multiplier."""

    e: Floats
    m: Floats
    s: Floats
    ss: Floats
    se: Floats
    ee: Floats
    q: Floats
    """The orthonormal columns. This and the next two have a row for each."""
    qe: Floats
    qm: Floats


class ClusterScores(NamedTuple):
    sums: InfluenceSums
    """Of the `_Scores`."""
    cells: list[SparseTotals]
    """Of (1, e, m) within each cluster and level, for each absorbed category."""

    @staticmethod
    def of(rows: FittedRows) -> "ClusterScores":
        (s,), (e,), (m,), q = rows.signal, rows.residual, rows.multiplier, rows.orthonormal
        require_cluster_room(rows.batch, len(q))
        sums = InfluenceSums.of(_Scores(e, m, s, s * s, s * e, e * e, q, q * e, q * m), rows.batch)
        levels = zip(rows.levels, rows.solution.gram.effects, strict=False)
        values = np.array([rows.values[0], e, m])
        cells = [cell_totals(values, codes, len(table), rows.batch) for codes, table in levels]
        return ClusterScores(sums, cells)

    @property
    def totals(self) -> Floats:
        assert self.sums.clusters is not None
        return self.sums.clusters.table

    @property
    def effective_n(self) -> float:
        weights = self.totals[:, 0]
        return float(effective_n(weights.sum(), weights @ weights))


class ClusterLeaveOut(NamedTuple):
    remaining: float
    """The residual squares, with the noise that went into the fit put back."""
    total: float
    variance: ShareVariance


def leave_clusters_out(solution: Solution, scores: ClusterScores) -> ClusterLeaveOut | None:
    """None where the fit passes through the mean of every cluster."""
    used, whole, n = np.flatnonzero(scores.totals[:, 0]), solution.weight, scores.effective_n
    weight, *singly = (totals := scores.totals[used].T)[:7]
    t = _Scores(*singly, *np.split(totals[7:], 3))
    per_level = 1 / np.where(solution.gram.weights, solution.gram.weights, np.inf)
    cell_weight, cell_e, cell_m = weight[:, None], t.e[:, None], t.m[:, None]
    if scores.cells:
        cell_weight, cell_e, cell_m = (scores.cells[0].table[used][:, j::3] for j in range(3))
    # A cluster's leverage on its own mean stands for its leverage on the rest too.
    leverage = cell_weight**2 @ per_level + np.vecdot(t.q.T, t.q.T)
    if solution.absorption is not None:
        from scipy.sparse import hstack

        # Each further category takes its part of what is left. Its levels' totals of m would hold
        # the first one's effects, so those of e stand in.
        further = [each.table[used] for each in scores.cells[1:]]
        for table, sizes in zip(further, solution.absorption.weights[1:], strict=True):
            own = table[:, ::3] ** 2 @ (1 / np.where(sizes, sizes, np.inf))
            leverage += (weight - leverage) * own / weight
        errors = [table[:, 1::3] for table in further]
        cell_e, cell_m = hstack([cell_e, *errors], "csr"), hstack([cell_m, *errors], "csr")
        per_level = np.concatenate([per_level, *solution.absorption.inverse_diagonals])
    factor = inflation(leverage / weight)
    if not factor.any():
        return None
    # Clusters that the fit passes through borrow the noise of the others.
    factor *= leverage.sum() / leverage[factor > 0].sum() if leverage[factor > 0].any() else 1.0
    fitted_noise = (cell_e * cell_m) @ per_level + np.vecdot(t.qe.T, t.qm.T)
    remaining = float(t.ee.sum() + max(factor @ fitted_noise, 0.0))
    total = float(solution.total[0] + inflation(weight / whole) @ (t.s + t.e) ** 2 / whole)

    # On pure noise the fit finds a sum of chi-squares, one for each direction that it has.
    own, by_level = np.vecdot(t.qe.T, t.qe.T), (factor @ cell_e**2) * per_level
    found = float(factor @ own + max(by_level.sum() - factor @ t.e**2 / whole, 0.0))
    squares = float(np.sum(((t.qe * factor) @ t.qe.T) ** 2))
    squares += float(by_level @ by_level) * (1 - 1 / max(int(np.count_nonzero(per_level)), 1))
    model_df = max(solution.rank - 1, 1)
    directions = min(max(found**2 / squares, 1.0), model_df) if squares else model_df
    fitted = min(max((leverage.sum() / whole * n - 1) / (n - 1), 0.0), 1 - 1 / n)
    noise = t.ee + factor * (own + cell_e**2 @ per_level)
    null_mean = found / noise.sum() if noise.any() else model_df / n
    null_variance = 2 * null_mean**2 / (directions * (1 - fitted))
    influences = np.array([weight, t.ss, np.sqrt(factor) * t.se, noise])
    means = means_of_units(
        influences, scores.sums.squared_weight, strata=scores.sums.cluster_strata
    )
    return ClusterLeaveOut(
        remaining, total, ShareVariance.from_means(means, null_mean, null_variance)
    )
