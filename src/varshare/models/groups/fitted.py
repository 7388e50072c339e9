"""The groups' means applied to rows."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Batch
from varshare.inference.variance import MeanEstimates, estimate_means
from varshare.summaries.group_moments import ANCHOR, COUNT, M0, M1, Q0, Q1, GroupMoments
from varshare.summaries.influence_sums import InfluenceSums
from varshare.summaries.totals import Fold, total


@dataclass
class GroupMeans:
    moments: GroupMoments
    mean: float
    """Of all rows, in the moments' unit."""

    def at(self, batch: Batch) -> tuple[Floats, Floats]:
        """The signal and the residual, as `Fitted` has them."""
        signal, anchor, step = (each.take(batch.groups["group"][0].codes) for each in self.by_code)
        residual = batch.column("y") / self.moments.unit
        residual -= anchor
        residual -= step
        return signal[None], residual[None]

    @cached_property
    def by_code(self) -> tuple[Floats, Floats, Floats]:
        """The signal, and the group's mean in two parts so that an offset costs no digits."""
        sums = self.moments.sums.T
        weight, first = (M0, M1) if len(sums) > Q0 else (COUNT, Q1)
        step = sums[first] / np.where(sums[weight], sums[weight], np.inf)
        return sums[ANCHOR] - self.mean + step, sums[ANCHOR].copy(), step

    def means_of_squares(self, fold: Fold) -> MeanEstimates:
        """Of (s², s·r, r²) under the design, for residuals r with their group's unbiased spread."""
        return estimate_means(total(fold, partial(_squares, self)))


def _squares(means: GroupMeans, batch: Batch) -> InfluenceSums:
    (s, e), rows = means.at(batch), means.moments.sums[batch.groups["group"][0].codes, COUNT]
    r = e * np.sqrt(rows / np.maximum(rows - 1, 1))
    return InfluenceSums.of([s * s, s * r, r * r], batch)
