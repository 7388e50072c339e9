"""SSE/SST for given predictions, and its sampling variance by the delta method."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Batch
from varshare.inference.design import effective_n
from varshare.inference.ratio import LossRatio, UnseenRows
from varshare.inference.tails import unseen_signal, unseen_square, yes_no_jump
from varshare.inference.variance import MeanEstimates, estimate_means, means_of_units
from varshare.summaries.cell_sums import NOISE, ONE, PRODUCT, SIGNAL, CellSums, Fitted
from varshare.summaries.error_moments import ErrorMoments, Fourths
from varshare.summaries.influence_sums import InfluenceSums
from varshare.summaries.prediction_errors import PairedErrors, baselines
from varshare.summaries.totals import Fold, total

# It keeps a row's own ratio finite, where the outcome has no part in its error.
LEAST_IN_OUTCOME = 1e-6
# Beyond this ratio of the losses, the reference is too small a difference of the sums in blocks.
FARTHEST_IN_BLOCKS = 1e6


def loss_ratio(moments: ErrorMoments) -> LossRatio:
    """For independent rows. A row's influence is w·(e² − ratio·d²) / SST."""
    sums, fourths = moments.centred()
    squares, n = moments.total, effective_n(sums.weight, fourths.weight)
    ratio = moments.error / squares
    spread = fourths.eeee - ratio * (2 * fourths.eedd - ratio * fourths.dddd)
    jump = yes_no_jump(*fourths[:5], n * squares / sums.weight)
    unseen = _unseen_rows(moments, fourths, n)
    return LossRatio(ratio, max(spread, 0.0) / squares / squares, n, jump, unseen=unseen)


def _unseen_rows(moments: ErrorMoments, f: Fourths, n: float) -> UnseenRows:
    signal = float(unseen_signal((f.weight, f.q, f.qq, f.qqq, f.qqqq), n))
    if not (moments.error > 0 and f.eeee > 0):
        return UnseenRows(signal=signal)
    error = float(unseen_square(f.eeee / moments.error / moments.error * n, n))
    outcome = min(max(f.eedd / f.eeee, LEAST_IN_OUTCOME), 1.0)
    return UnseenRows(error * moments.error / moments.total, outcome, signal)


def loss_ratios(
    moments: Sequence[ErrorMoments], means: Sequence[MeanEstimates] | None
) -> list[LossRatio]:
    """For each prediction. Only independent rows need no `mean_losses`."""
    ratios = list(map(loss_ratio, moments))
    if means is None:
        return ratios
    return list(map(LossRatio.with_tails_of, map(LossRatio.from_means, means), ratios))


def gain_ratio(errors: PairedErrors, means: MeanEstimates | None) -> LossRatio:
    """(b's SSE − a's) / SST, with the paired difference in place of e²."""
    a, b, squared_gains = errors
    better = loss_ratio(a if a.error <= b.error else b)
    if means is not None:
        return LossRatio.from_means(means)._replace(jump=better.jump, unseen=better.unseen)
    first, second = a.centred()[1], b.centred()[1]
    ratio = (b.error - a.error) / a.total
    spread = squared_gains - ratio * (2 * (second.eedd - first.eedd) - ratio * first.dddd)
    return better._replace(ratio=ratio, variance=max(spread, 0.0) / a.total / a.total)


def signals_and_errors(
    moments: Sequence[ErrorMoments], baseline: float | None, roles: Sequence[str], batch: Batch
) -> tuple[Floats, Floats]:
    """As `Fitted` has them, for the predictions of each output under each role."""
    ys = batch.columns("y")
    signals, errors = np.empty((2, len(roles) * len(ys), batch.rows))
    outputs = list(zip(ys, baselines(batch, baseline, len(ys)), moments, strict=True))
    predictions = (column for role in roles for column in batch.columns(role))
    for s, e, prediction, (y, reference, summary) in zip(
        signals, errors, predictions, cycle(outputs)
    ):
        np.subtract(y, prediction, out=e)
        np.subtract(
            prediction, (summary.y_origin or 0.0) if reference is None else reference, out=s
        )
        if (unit := summary.unit or 1.0) != 1:
            e /= unit
            s /= unit
        if reference is None:
            s -= summary.squares.d / summary.squares.weight
    return signals, errors


def mean_losses(
    fold: Fold,
    fitted: Fitted,
    moments: Sequence[ErrorMoments],
    paired: bool,
    blocks: CellSums | None,
) -> list[MeanEstimates]:
    """The loss and the reference loss under the design: of each prediction that `fitted` has, and
    then of the difference if two are `paired`. The sums in `blocks` of time can spare a pass."""
    factors = np.array([[each.squares.weight / each.total] for each in moments])
    are_near = all(each.error < FARTHEST_IN_BLOCKS * each.total for each in moments)
    if blocks is None or len(blocks.totals) < len(moments) or not are_near:
        return list(map(estimate_means, total(fold, partial(_losses, fitted, factors, paired))))
    t = blocks.totals.transpose(2, 0, 1)
    pairs = _pairs(t[NOISE] * factors, (t[NOISE] + 2 * t[PRODUCT] + t[SIGNAL]) * factors, paired)
    return [means_of_units(np.array([t[ONE, 0], *each]), blocks.squared_weight) for each in pairs]


def _losses(fitted: Fitted, factors: Floats, paired: bool, batch: Batch) -> list[InfluenceSums]:
    signals, errors = fitted(batch)
    pairs = _pairs(errors**2 * factors, (signals + errors) ** 2 * factors, paired)
    return [InfluenceSums.of(each, batch) for each in pairs]


def _pairs(losses: Floats, references: Floats, paired: bool) -> list[tuple[Floats, Floats]]:
    pairs = list(zip(losses, references, strict=True))
    return [*pairs, (losses[1] - losses[0], references[0])] if paired else pairs
