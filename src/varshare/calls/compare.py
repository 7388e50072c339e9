"""`compare`: is one set of predictions better than another?"""

from functools import partial
from typing import Any, Unpack

from varshare.calls.common.dependence import Analysis, under_design
from varshare.calls.common.opener import design_options
from varshare.calls.common.predictions import (
    checked_ratios,
    constant_baseline,
    open_predictions,
)
from varshare.calls.common.segments.decorator import segmented
from varshare.data.source import Reading
from varshare.data.table import Table
from varshare.errors import VarshareError
from varshare.inference.ratio import difference_interval
from varshare.models.predictions.losses import gain_ratio, signals_and_errors
from varshare.results.base import provenance
from varshare.results.score.predictions import Predictions
from varshare.results.score.result import CompareResult, score_result
from varshare.summaries.cell_sums import CellSums
from varshare.summaries.prediction_errors import PairedErrors

METHOD = (
    "The difference between two scores (1 − SSE/SST) on the same rows, with a delta-method "
    "interval from the paired squared errors."
)


@segmented
def compare(
    data: Any = None,
    y: Any = None,
    a: Any = None,
    b: Any = None,
    *,
    baseline: Any = None,
    weights: Any = None,
    counts: Any = None,
    cluster: Any = None,
    strata: Any = None,
    time: Any = None,
    confidence_level: float | None = 0.95,
    **reading: Unpack[Reading],
) -> CompareResult:
    """How much more of the variance in `y` do the predictions `a` explain than `b`?

    The share is a's score minus b's, so it is negative where b is better. Its interval is paired:
    it can exclude 0 while the two scores' own intervals overlap. The options are those of `score`.

    >>> import varshare as vs
    >>> result = vs.compare(y=[3, 3, 6, 5, 8], a=[2.6, 3.8, 5, 6.2, 7.4], b=[4, 4, 5, 6, 6])
    >>> round(result.share, 3), round(result.b.share, 3)
    (0.244, 0.556)
    """
    design = design_options(weights, counts, cluster, strata, time)
    level, constant = confidence_level, constant_baseline(baseline)
    table = open_predictions(data, y, {"a": a, "b": b}, baseline, reading, level, **design)
    if len(table.names("y")) > 1:
        raise VarshareError("y has several columns, but compare takes one. Compare each in turn.")
    return under_design(table, partial(_analyse, constant, level), level)


def _analyse(
    constant: float | None,
    level: float | None,
    table: Table,
    blocks: CellSums | None = None,
    errors: PairedErrors | None = None,
) -> Analysis[CompareResult]:
    errors = errors or table.summarise(partial(PairedErrors.of, baseline=constant))
    known = provenance("compare", table, [], level, baseline=constant)
    fitted = partial(signals_and_errors, [errors.a], constant, "ab")
    ratios, gains = checked_ratios(table, errors[:2], fitted, level, blocks)
    first, second = (
        score_result(Predictions.of(table, role, constant), [moments], [ratio], **known)
        for role, moments, ratio in zip("ab", errors[:2], ratios, strict=True)
    )
    interval = None if level is None else difference_interval(gain_ratio(errors, gains), level)
    known["notes"] = tuple(dict.fromkeys(first.notes + second.notes))
    result = CompareResult(
        share=second.unexplained - first.unexplained,
        unexplained=first.unexplained,
        interval=interval,
        a=first,
        b=second,
        method=METHOD,
        **known,
    )
    again = partial(_analyse, constant, level, errors=errors)
    return Analysis(result, fitted, again=again)
