"""The leave-out estimate for dependent rows: only rows of different clusters are compared."""

from dataclasses import dataclass

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Groups
from varshare.inference.design import effective_n
from varshare.inference.share import ShareVariance
from varshare.inference.variance import means_of_units
from varshare.models.groups.leave_out import GroupsEstimate, variance_of
from varshare.models.groups.pooling import SIZE_CLASSES, Pooled, borrowing
from varshare.summaries.cell_moments import CellMoments


@dataclass
class _Sets:
    """Sets of rows, each with its weight, mean and squared deviations."""

    weight: Floats
    mean: Floats
    squares: Floats

    def joined(self, owner: Codes) -> "_Sets":
        weight = np.bincount(owner, self.weight)
        mean = np.bincount(owner, self.weight * self.mean) / weight
        return _Sets(weight, mean, np.bincount(owner, self.about(mean[owner])))  # type: ignore[arg-type]

    def about(self, centre: Floats) -> Floats:
        return self.squares + self.weight * (self.mean - centre) ** 2

    def variance_across(self, owner: Codes, whole: "_Sets") -> tuple[Floats, Floats]:
        """For each owner: half the mean squared gap between rows of different sets, and the part
        of all its pairs that those are. `whole` is the sets, `joined`."""
        across = 1 - np.bincount(owner, self.weight**2) / whole.weight**2
        gaps = whole.weight * whole.squares - np.bincount(owner, self.weight * self.squares)
        across[across < 1e-9] = 0.0
        return np.divide(gaps, across * whole.weight**2, out=0 * gaps, where=across > 0), across


def _renumbered(codes: Codes) -> Codes:
    return Groups(codes, int(codes.max()) + 1).compact()[0].codes


def leave_clusters_out(
    summary: CellMoments, parents: Codes, pooled: Pooled
) -> tuple[GroupsEstimate, ShareVariance] | None:
    """None where no group has rows in two clusters. `parents` are the cells' groups and
    clusters, and `pooled` is of the whole groups."""
    counts, *moments = summary.cells.per_group()
    used = np.flatnonzero(counts)
    cells = _Sets(*(values[used] for values in moments))
    group, cluster = (_renumbered(codes[used]) for codes in parents)
    groups, clusters, weight = cells.joined(group), cells.joined(cluster), cells.weight.sum()
    variances, across = cells.variance_across(group, groups)
    if not across.any():
        return None
    alike = np.zeros(len(clusters.weight), np.int64)
    total = float(clusters.variance_across(alike, clusters.joined(alike))[0][0])

    spans = np.where(across > 0, np.bincount(group), 1)
    size = np.ceil(np.log2(spans)).astype(np.int64)
    class_weight, degrees = (
        np.bincount(size, values, SIZE_CLASSES).astype(float)
        for values in (groups.weight, np.maximum(spans - 1, 1))
    )
    donors, extra = borrowing(class_weight, degrees)
    standing = 1 + extra * ((size > 0) & (size <= donors))
    remaining = float((standing * groups.weight) @ variances / weight)
    n = float(effective_n(weight, clusters.weight @ clusters.weight))
    fitted = float(groups.weight @ (1 - across) / weight)
    variance = ShareVariance.normal(n, max((fitted * n - 1) / (n - 1), 1 / n**2), pooled.jump)
    if remaining > 0:
        inflation = np.sqrt(np.divide(standing, across, out=0 * across, where=across > 0))[group]
        signal = (groups.mean - groups.weight @ groups.mean / weight)[group]
        residual = inflation * cells.weight * (cells.mean - groups.mean[group])
        noise = inflation**2 * cells.about(groups.mean[group])
        per_cell = (cells.weight, cells.weight * signal**2, signal * residual, noise)
        totals = np.array([np.bincount(cluster, values) for values in per_cell], np.float64)
        # What the groups' means would scatter by with no effect, less what moves them all together.
        scatter = np.bincount(group, residual**2) / (groups.weight * weight)
        together = np.sum((np.bincount(cluster, residual) / weight) ** 2)
        null_mean = float(scatter.sum() - together) / remaining
        directions = max(float(scatter.sum() ** 2 / (scatter @ scatter or 1.0)) - 1, 1.0)
        null_variance = 2 * null_mean**2 / (directions * (1 - variance.null_mean))
        means = means_of_units(totals, pooled.squared_weight, strata=summary.strata)
        variance = ShareVariance.from_means(means, null_mean, null_variance, pooled.jump)
        variance = variance.with_tails_of(variance_of(pooled))
    return GroupsEstimate(remaining, total, degrees[0]), variance
