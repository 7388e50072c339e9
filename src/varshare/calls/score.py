"""`score`: 1 − SSE/SST for given predictions, with an interval."""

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
from varshare.models.predictions.losses import signals_and_errors
from varshare.results.base import provenance
from varshare.results.score.predictions import Predictions
from varshare.results.score.result import ScoreResult, score_result
from varshare.summaries.cell_sums import CellSums
from varshare.summaries.prediction_errors import OutputErrors


@segmented
def score(
    data: Any = None,
    y: Any = None,
    prediction: Any = None,
    *,
    baseline: Any = None,
    multioutput: Any = "uniform_average",
    weights: Any = None,
    counts: Any = None,
    cluster: Any = None,
    strata: Any = None,
    time: Any = None,
    confidence_level: float | None = 0.95,
    **reading: Unpack[Reading],
) -> ScoreResult:
    """How much of the variance in `y` do these predictions explain?

    The share is at most 1, and negative where the predictions are worse than the mean. A row
    without an outcome is left out, but a missing prediction for a known outcome is refused.

    share = 1 − Σ(y − prediction)² / Σ(y − b)², where b is the mean of `y`, or else `baseline`: a
    number, such as the training mean, or a column of rival predictions. Several columns in `y`
    and `prediction` are several outputs, averaged as `multioutput` says (see `r2_score`).
    In R, `yardstick::rsq_trad` gives the same share. The other options are those of `groups`.

    >>> import varshare as vs
    >>> result = vs.score(y=[3, 3, 6, 5, 8], prediction=[3.6, 4.8, 6, 7.2, 8.4])
    >>> round(result.share, 3), round(result.loss.offset, 3)
    (0.522, 0.278)
    """
    design = design_options(weights, counts, cluster, strata, time)
    level, constant = confidence_level, constant_baseline(baseline)
    table = open_predictions(
        data, y, {"prediction": prediction}, baseline, reading, level, **design
    )
    return under_design(table, partial(_analyse, constant, multioutput, level), level)


def _analyse(
    constant: float | None,
    multioutput: Any,
    level: float | None,
    table: Table,
    blocks: CellSums | None = None,
    errors: OutputErrors | None = None,
) -> Analysis[ScoreResult]:
    role = "prediction"
    (moments,) = errors = errors or table.summarise(
        partial(OutputErrors.of, role=role, baseline=constant)
    )
    fitted = partial(signals_and_errors, moments, constant, [role])
    ratios, _ = checked_ratios(table, moments, fitted, level, blocks)
    averaging = multioutput if len(moments) > 1 else None
    known = provenance("score", table, [], level, baseline=constant, multioutput=averaging)
    predictions = Predictions.of(table, role, constant)
    result = score_result(predictions, moments, ratios, multioutput, **known)
    again = partial(_analyse, constant, multioutput, level, errors=errors)
    return Analysis(result, fitted, again=again)
