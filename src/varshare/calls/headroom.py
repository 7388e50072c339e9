"""How much a better model could gain from the same columns, and where."""

from functools import partial
from typing import Any, Unpack

import numpy as np

from varshare.calls.common.opener import Incomplete, design_options, open_call
from varshare.calls.common.predictions import require_scorable
from varshare.calls.common.segments.decorator import segmented
from varshare.calls.common.true_share import Learner, TrueShare
from varshare.data.source import Reading, Role
from varshare.data.table import Table
from varshare.inference.interval import Interval, clip
from varshare.models.drivers.gap import are_too_good, beyond, gap_effects, gap_interval
from varshare.models.drivers.players import Players
from varshare.models.predictions.losses import loss_ratio
from varshare.models.predictions.scores import output_score
from varshare.results.base import provenance
from varshare.results.drivers.headroom import METHOD, HeadroomResult, gap_parts, on_the_other_label
from varshare.results.explain.result import explain_result
from varshare.runtime.seeds import seeded
from varshare.summaries.prediction_errors import OutputErrors

# Past this many columns, the gap is not divided among them.
MOST_DIVIDED = 500


@segmented
def headroom(
    data: Any = None,
    y: Any = None,
    x: Any = None,
    prediction: Any = None,
    *,
    incomplete: Incomplete = "keep",
    weights: Any = None,
    counts: Any = None,
    cluster: Any = None,
    strata: Any = None,
    time: Any = None,
    confidence_level: float | None = 0.95,
    rng: int | np.random.Generator | None = 0,
    **reading: Unpack[Reading],
) -> HeadroomResult:
    """How much more of the variance in `y` could a better model of `x` explain than `prediction`?

    The share is the gap between the true share, `ceiling`, and the predictions' score, `model`, on
    the same rows. It is never below 0, and can pass 1 if the predictions are worse than the mean.
    `parts` says in which predictors the gap lies, and at which of their values.

    The predictions must be held out: made by a model that had not seen the row. For a yes/no
    outcome they are probabilities. Without `x`, every other column is taken, as in `drivers`. The
    other options are those of `explain`.

    >>> import numpy as np, varshare as vs
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 4000))
    >>> result = vs.headroom(y=x + x**2 + 1.4 * noise, x=x, prediction=1 + x)
    >>> round(result.model, 1), round(result.share, 1), list(result.parts)
    (0.2, 0.4, ['x'])
    """
    takes_all = x is None and data is not None
    roles = {
        "y": Role(y, "number"),
        "x": Role("*" if takes_all else x, "either", many=True),
        "prediction": Role(prediction, "number", missing="refuse"),
    }
    design = design_options(weights, counts, cluster, strata, time)
    table = open_call(data, roles, reading, confidence_level, **design, incomplete=incomplete)
    result = partial(_result, confidence_level, {"incomplete": incomplete, "rng": rng})
    return Learner(seeded(rng), takes_all=takes_all).answer(table, result, confidence_level)


def _result(
    level: float | None, arguments: dict[str, Any], table: Table, found: TrueShare
) -> HeadroomResult:
    (moments,) = table.summarise(partial(OutputErrors.of, role="prediction", baseline=None))
    require_scorable(moments, table.names("y"), table.n)
    score = output_score(moments[0], loss_ratio(moments[0]), None)
    sample = found.sample
    whole = explain_result(table, *found, level, arguments, ranks=False)
    predictions = sample.encoder.encoding.y(sample.batch.column("prediction"))
    gap = beyond(found.estimate, sample.batch, predictions, score.unexplained)
    raw, too_good = whole.share - (1 - score.unexplained), are_too_good(gap)
    share, interval, parts = max(raw, 0.0), None, {}
    if level is not None and whole.interval is not None:
        interval = Interval(0.0, whole.interval.high) if too_good else gap_interval(gap, level)
        if found.estimate.full.is_empty:  # With no fit to pair errors with, any ceiling may hold.
            interval = Interval(interval.low, max(interval.high, raw + whole.interval.high))
    is_clear = interval.low > 0 if interval else share > 0
    if is_clear and len(table.names("x")) <= MOST_DIVIDED:
        players = Players.of(sample, [[column] for column in range(len(sample.columns.names))])
        effects = gap_effects(gap, sample.batch, players, predictions)
        divided = max(share - score.loss.offset, 0)
        parts = gap_parts(table, sample, players, effects, divided, level, interval)
    caveats = on_the_other_label(table, sample)
    notes = [*caveats, *(note for note in whole.notes if note not in table.notes())]
    return HeadroomResult(
        share=share,
        unexplained=clip(1 - whole.share),
        interval=interval,
        raw=raw,
        ceiling=whole.share,
        ceiling_interval=whole.interval,
        model=1 - score.unexplained,
        offset=min(score.loss.offset, share),
        too_good=too_good,
        parts=parts,
        method=METHOD + whole.method,
        _predictors=whole.predictors,
        _caveats=tuple(caveats),
        **provenance("headroom", table, notes, level, **arguments),
    )
