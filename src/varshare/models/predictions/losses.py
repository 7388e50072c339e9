"""SSE/SST for given predictions, and its sampling variance by the delta method."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Batch
from varshare.inference.design import SamplingDesign, effective_n
from varshare.inference.ratio import LossRatio, UnseenRows
from varshare.inference.tails import unseen_signal, unseen_square, yes_no_jump
from varshare.inference.variance import MeanEstimates, estimate_means
from varshare.summaries.error_moments import ErrorMoments, Fourths
from varshare.summaries.influence_sums import InfluenceSums
from varshare.summaries.prediction_errors import PairedErrors, baselines
from varshare.summaries.totals import Fold, total

# It keeps a row's own ratio finite, where the outcome has no part in its error.
LEAST_IN_OUTCOME = 1e-6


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
    fold: Fold,
    design: SamplingDesign,
    moments: Sequence[ErrorMoments],
    role: str,
    baseline: float | None,
) -> list[LossRatio]:
    """For each output, under any design. Only independent rows need no second pass."""
    ratios = list(map(loss_ratio, moments))
    if design.independent_rows:
        return ratios
    means = _mean_losses(fold, moments, baseline, role, None)
    return list(map(LossRatio.with_tails_of, map(LossRatio.from_means, means), ratios))


def gain_ratio(
    fold: Fold, design: SamplingDesign, errors: PairedErrors, baseline: float | None
) -> LossRatio:
    """(b's SSE − a's) / SST, with the paired difference in place of e²."""
    a, b, squared_gains = errors
    better = loss_ratio(a if a.error <= b.error else b)
    if not design.independent_rows:
        gain = LossRatio.from_means(_mean_losses(fold, [a], baseline, "b", "a")[0])
        return gain._replace(jump=better.jump, unseen=better.unseen)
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


def _mean_losses(
    fold: Fold, moments: Sequence[ErrorMoments], baseline: float | None, role: str, less: str | None
) -> list[MeanEstimates]:
    return list(map(estimate_means, total(fold, partial(_losses, moments, baseline, role, less))))


def _losses(
    moments: Sequence[ErrorMoments],
    baseline: float | None,
    role: str,
    less: str | None,
    batch: Batch,
) -> list[InfluenceSums]:
    """For each output: the loss under `role` less that under `less`, and the reference loss."""
    signals, errors = signals_and_errors(moments, baseline, [role, *filter(None, [less])], batch)
    losses = []
    for place, summary in enumerate(moments):
        both = np.array([errors[place], signals[place]])
        both[1] += both[0]
        both *= both
        if less is not None:
            both[0] -= errors[-1] ** 2
        both *= summary.squares.weight / summary.total
        losses.append(InfluenceSums.of(both, batch))
    return losses
