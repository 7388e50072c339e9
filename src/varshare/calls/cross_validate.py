"""`cross_validate`: how good is a model on rows that it has not seen?"""

from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np
from sklearn.linear_model import LinearRegression

from varshare.arrays import Codes, Floats
from varshare.calls.common import refusals
from varshare.calls.common.dependence import Analysis, under_design
from varshare.calls.common.opener import Incomplete, design_options, open_call
from varshare.calls.common.predictions import (
    checked_ratios,
    open_predictions,
)
from varshare.calls.common.segments.decorator import segmented
from varshare.calls.common.splits import is_splitter, own_folds, splitter_notes, users_splits
from varshare.data.batch import Batch
from varshare.data.source import Reading, Role
from varshare.data.table import Table
from varshare.inference.ratio import with_shared_training
from varshare.models.predictions.coding import InputCoding
from varshare.models.predictions.folds import OutOfFold, out_of_fold, over_splits
from varshare.models.predictions.losses import signals_and_errors
from varshare.models.predictions.user_model import UserModel
from varshare.results.base import provenance
from varshare.results.score.predictions import Predictions
from varshare.results.score.result import ScoreResult, score_result
from varshare.runtime.seeds import seeded
from varshare.summaries.cell_sums import Fitted
from varshare.summaries.prediction_errors import OutputErrors

METHOD = (
    "One minus the ratio of the squared out-of-fold errors, pooled over {splits}, to the "
    "outcome's total sum of squares. The delta-method interval on the log of that ratio "
    "is widened for the folds' shared training rows."
)
BY_PROBABILITIES = " The classifier predicted the outcome's mean under its probabilities."


@segmented
def cross_validate(
    data: Any = None,
    y: Any = None,
    x: Any = None,
    *,
    model: Any = None,
    folds: Any = 5,
    incomplete: Incomplete = "keep",
    weights: Any = None,
    counts: Any = None,
    cluster: Any = None,
    strata: Any = None,
    time: Any = None,
    confidence_level: float | None = 0.95,
    rng: Any = 0,
    **reading: Unpack[Reading],
) -> ScoreResult:
    """How much of the variance in `y` does a scikit-learn `model` explain on new rows?

    The share is at most 1, and negative where the model does worse than the mean. It is this
    model's R², which falls short of what `x` explains (see `explain`) by the cost of learning. A
    classifier is scored by its probabilities, which for a yes/no outcome is the Brier skill score.

    Each row is predicted by a copy of `model` that was fitted without its fold, and the errors are
    pooled: 1 − Σ(y − prediction)² / Σ(y − ȳ)². An average of the folds' own scores would be
    biased, and undefined for folds of one row. A cluster's rows share a fold, and with `time` the
    folds are stretches of time. `folds` is their number, or a scikit-learn splitter such as
    `TimeSeriesSplit()`. The default model is a straight line. The other options are as in `groups`.

    Rows with a gap in `x` are kept, unless `incomplete="drop"`. A model that accepts NaN or imputes
    gets NaN, and any other the training rows' mean with a 0/1 column for the gap.

    >>> import varshare as vs
    >>> round(vs.cross_validate(y=[3, 3, 6, 5, 8], x=[1, 3, 5, 7, 9]).share, 3)
    0.497
    """
    generator = seeded(rng)
    learner = UserModel(
        LinearRegression() if model is None else model, int(generator.integers(2**31))
    )
    arguments = {"model": model, "folds": folds, "incomplete": incomplete, "rng": rng}
    validation = _Validation(learner, folds, generator, confidence_level, arguments)
    design = design_options(weights, counts, cluster, strata, time)
    predictors = Role(x, "any" if learner.builds_features else "either", many=True)
    roles = {"y": Role(y, "number"), "x": predictors}
    table = open_call(data, roles, reading, confidence_level, **design, incomplete=incomplete)
    return under_design(table, validation.analyse, confidence_level, validation.pilot)


class _Validation:
    """It keeps its last predictions, since other blocks of time leave the folds as they were."""

    def __init__(
        self,
        learner: UserModel,
        folds: Any,
        rng: np.random.Generator,
        level: float | None,
        arguments: dict[str, Any],
    ) -> None:
        self.learner, self.folds, self.rng, self.level = learner, folds, rng, level
        self.arguments, self.has_splitter = arguments, is_splitter(folds)
        self.fold: Codes | None = None
        self.held_out: tuple[OutOfFold, float] | None = None

    def pilot(self, table: Table) -> Fitted:
        return self.analyse(table).fitted

    def analyse(self, table: Table) -> Analysis[ScoreResult]:
        batch, level, name = table.collect(), self.level, self.learner.name
        _require_outcome(table, batch)
        fold, splits = None, f"the splits of {type(self.folds).__name__}"
        if not self.has_splitter:
            fold, splits = own_folds(batch, self.folds, self.rng)
        if self.held_out is None or not np.array_equal(fold, self.fold):  # type: ignore[arg-type]
            self.fold, self.held_out = fold, self._predict(table, batch, fold)
        held_out, optimism = self.held_out

        scored = _with_predictions(table, batch, held_out)
        (moments,) = scored.summarise(partial(OutputErrors.of, role="prediction", baseline=None))
        fitted = partial(signals_and_errors, moments, None, ["prediction"])
        (ratio,), _ = checked_ratios(scored, moments, fitted, level)
        subject = f"On rows that it has not seen, {name}"
        predictions = Predictions.of(scored, "prediction", None)._replace(subject=subject)
        notes = (
            splitter_notes(batch, held_out) if self.has_splitter and not table.has("block") else []
        )
        known = provenance("cross_validate", table, notes, level, **self.arguments)
        result = score_result(
            predictions, moments, [with_shared_training(ratio, optimism)], **known
        )
        if batch.weights is not None and not self.learner.takes_weights:
            note = f"{name} takes no weights, so they count in its score but not its fit."
            result = replace(result, notes=(*result.notes, note))

        by_row = batch.column("y").copy()  # A row that is never tested has no error.
        by_row[held_out.tested] = held_out.predictions
        method = METHOD.format(splits=splits) + BY_PROBABILITIES * self.learner.classifies
        result = replace(result, method=method)
        return Analysis(result, partial(_by_row, fitted, by_row))

    def _predict(self, table: Table, batch: Batch, fold: Codes | None) -> tuple[OutOfFold, float]:
        inputs = InputCoding(self.learner, table.fields, table.labels, batch).inputs(batch)
        rows = self.learner, inputs, batch.column("y"), batch.case_weights
        if fold is None:
            held_out = over_splits(*rows, users_splits(batch, self.folds), batch.counts)
        else:
            held_out = out_of_fold(*rows, fold, batch.counts)
        if self.level is None:
            return held_out, 0.0
        return held_out, held_out.optimism(inputs, batch.column("y"), batch.units["y"])


def _by_row(fitted: Fitted, predictions: Floats, batch: Batch) -> tuple[Floats, Floats]:
    return fitted(
        batch.with_column("prediction", predictions[batch.column("row").astype(np.int64)])
    )


def _require_outcome(table: Table, batch: Batch) -> None:
    refusals.require_variance(table, batch.column("y"), table.n)
    if batch.cluster is not None:
        refusals.require_clusters(table, batch.cluster.compact()[0].size)


def _with_predictions(table: Table, batch: Batch, held_out: OutOfFold) -> Table:
    """The outcome and the design of the rows tested, as `score` would read them."""
    tested, units = held_out.tested, None if batch.cluster is None else batch.cluster.codes
    repeats = not np.diff(tested).all()
    rows = tested if repeats or len(tested) < batch.rows else slice(None)
    if units is None and repeats:  # The tests of one row are not independent.
        units = np.arange(batch.rows)
    strata = None if batch.strata is None else batch.strata.codes
    design = {"weights": batch.weights, "counts": batch.counts, "cluster": units, "strata": strata}
    return open_predictions(
        None,
        {table.names("y")[0]: batch.column("y")[rows]},
        {"prediction": held_out.predictions},
        None,
        {},
        None,
        **{name: column[rows] for name, column in design.items() if column is not None},
    )
