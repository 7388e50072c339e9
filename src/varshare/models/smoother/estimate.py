"""From the fitted means to the variances whose ratio is the share."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Batch
from varshare.inference.variance import MeanEstimates, estimate_means
from varshare.models.smoother.learning import Learned
from varshare.models.smoother.means import ConditionalMeans
from varshare.models.smoother.predictors import Predictors
from varshare.summaries.influence_sums import InfluenceSums
from varshare.summaries.totals import Fold, total

# The quantities whose means are taken: s is what X adds to the mean, e what is left, r = s + e
# what `given` alone leaves, and d the centred outcome.
SS, SE, EE, RR, DD, D = range(6)


@dataclass(frozen=True)
class Estimate:
    """Variances are in the outcome's standardised unit."""

    full: Learned
    base: Learned | None
    moments: MeanEstimates
    total: float
    before: float
    """The variance that `given` leaves, or the total."""
    after: float
    is_blind: bool = False
    """Whether all of X was left out, though it varies."""

    @property
    def raw(self) -> float:
        return (self.before - self.after) / self.total

    @property
    def is_open(self) -> bool:
        """Whether signal of any size may have been passed over."""
        is_searched = self.full.first.is_complete and not self.is_blind
        return not is_searched or bool(np.isfinite(self.full.neighbours))

    def with_floors(self, linear: float | None, given_linear: float | None) -> "Estimate":
        """No relation explains less than its best straight line does."""
        before, after = self.before, self.after
        if given_linear is not None and self.base and not self.base.is_empty:
            before = min(before, (1 - given_linear) * self.total)
        if linear is not None:
            after = min(after, (1 - linear) * self.total)
        return replace(self, before=before, after=before if self.full.is_empty else after)


def quantities(outcome: Floats, signal: Floats, left: Floats, before: Floats) -> Floats:
    return np.array([signal**2, signal * left, left**2, before**2, outcome**2, outcome])


def in_sample(full: Learned, base: Learned | None, batch: Batch, repeats: float) -> Estimate:
    """From the rows that were learned from. Each is stated to have occurred `repeats` times."""
    outcome = full.data.y - full.data.mean(full.data.y)
    residual, noise = (base.residuals[0], base.noise) if base else (outcome, outcome)
    values = quantities(outcome, residual - full.residuals[0], full.noise, noise)
    moments = estimate_means(InfluenceSums.of(values, batch))
    found = _estimate(full, base, moments, 0.0, 0.0)
    if batch.cluster is not None:
        return found
    covariance, n = moments.covariance / repeats, moments.effective_n * repeats
    return replace(found, moments=moments._replace(covariance=covariance, effective_n=n))


def on_every_row(
    full: Learned,
    base: Learned | None,
    means: ConditionalMeans,
    fold: Fold,
    sample: Batch,
    part: float,
) -> Estimate:
    """The sample's estimate, moved by as much as the other rows are easier or harder to predict.

    They meet a model that lacked one fold, as the sample's own held-out rows did.
    """
    data = full.data
    predictors = means.predictors(sample) if means.model else data.predictors
    measure = partial(_influence_sums, means)
    # First, so that its large arrays are gone before the pass takes its buffers.
    seen = estimate_means(measure(sample, predictors))
    moments = estimate_means(total(fold, measure))

    def shift(learned: Learned | None, place: int) -> float:
        unseen = data.mean(data.residuals(learned.cross_fit)[1] ** 2) if learned else 0.0
        return float(moments.means[place] - part * seen.means[place] - (1 - part) * unseen)

    return _estimate(full, base, moments, shift(full, EE), shift(base, RR))


def _influence_sums(
    means: ConditionalMeans, batch: Batch, predictors: Predictors | None = None
) -> InfluenceSums:
    y, full, base = means.held_out(batch, predictors)
    return InfluenceSums.of(quantities(y, full - base, y - full, y - base), batch)


def _estimate(
    full: Learned, base: Learned | None, moments: MeanEstimates, shift: float, base_shift: float
) -> Estimate:
    n = moments.effective_n
    variance = moments.means[DD] - moments.means[D] ** 2
    variance = float(variance + moments.covariance[D, D] * n / max(n - 1, 1e-9))
    before = variance if base is None or base.is_empty else max(base.remaining + base_shift, 0.0)
    after = before if full.is_empty else max(full.remaining + shift, 0.0)
    return Estimate(full, base, moments, variance, before, after)
