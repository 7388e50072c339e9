"""The chart of `explain`: the conditional mean and spread, and the leading predictors' shapes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from varshare.data.batch import Batch
from varshare.data.table import Table
from varshare.models.smoother.means import ConditionalMeans
from varshare.models.smoother.observations import FOLDS
from varshare.models.smoother.profile import Profile
from varshare.models.smoother.sample.columns import ROLES, numbers_of
from varshare.models.smoother.traces import Trace, partial_dependence
from varshare.present import words
from varshare.present.charts import shapes, spread
from varshare.present.charts.axes import is_rate, outcome_axis, predictor_axis
from varshare.present.charts.description import Axis, Chart, Panel, column_axis

# Fitted values cost far more than drawing does.
MOST_FITTED_ROWS, MOST_SHAPES = 100_000, 4
SHAPES = (
    "Each panel headed “By” shows the fitted {} as one predictor varies and the others stay as "
    "they are. The dashed line is the overall mean."
)
GAP = "(missing)"
CYCLE_AXES = {
    "week": Axis("day of the week", categories=("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")),
    "day": Axis("hour of the day", "whole"),
    "month": Axis("day of the month", "whole"),
    "year": Axis("month of the year", "whole"),
}


@dataclass(frozen=True)
class Drawing:
    """What the chart needs beside the rows. A pickle has no rows, so it leaves this behind too."""

    means: ConditionalMeans
    names: Sequence[str]
    leading: Sequence[int]
    """The columns that matter, the most first."""
    error_of_mean: float
    traces: Sequence[Trace] | None = None
    """Their shapes, where the call has found those already."""

    def __reduce__(self) -> Any:
        return type(None), ()

    def __deepcopy__(self, memo: Any) -> "Drawing":
        return self


def explain_chart(
    title: str, table: Table, batch: Batch, drawing: Drawing, profile: Profile, at: Any
) -> Chart:
    names, read_as = drawing.names, table.read_as()
    y = _outcome_axis(table, batch)
    if len(names) == 1 and batch.groups.get("x"):
        codes, labels = batch.groups["x"][0].codes, table.labels("x")
        codes, labels = np.where(codes < 0, len(labels), codes), [*labels, GAP]
        values, weights = batch.column("y"), batch.case_weights
        return spread.groups_chart(title, names[0], y, codes, labels, values, weights, at)
    curve = spread.Profile(*map(np.array, (profile.x, profile.mean, profile.sd)))
    if profile.along is None:
        return _against_fitted(title, table, batch, drawing, curve, y, at)

    values = numbers_of(batch)[names.index(profile.along)]
    gaps, x = np.isnan(values), _axis(profile.along, values, read_as)
    known, rest = (batch.take(np.flatnonzero(marked)) for marked in (~gaps, gaps))
    rows = spread.Scatter(values[~gaps], known.column("y"), known.case_weights)
    chart = spread.curve_chart(title, x, y, rows, curve, at)
    if not gaps.any():
        return chart
    main, *side = chart.panels
    main = replace(main, layers=[*main.layers, shapes.gap_rule(_mean(rest))])
    caption = f"Of the rows that lack {profile.along}, only the mean is drawn."
    return replace(chart, panels=[main, *side], caption=caption)


def _against_fitted(
    title: str,
    table: Table,
    batch: Batch,
    drawing: Drawing,
    curve: spread.Profile,
    y: Axis,
    at: Any,
) -> Chart:
    means, remarks = drawing.means, []
    if batch.rows > MOST_FITTED_ROWS:
        remarks.append(f"Drawn from {MOST_FITTED_ROWS:,} rows chosen at random.")
    batch = _shuffled(batch)
    outcome, panels = batch.column("y"), []
    along = replace(y, label="fitted rate" if is_rate(y) else f"fitted {y.label}")
    if len(curve.x) == 1:
        fitted = np.full(batch.rows, curve.x[0])
        along = replace(along, limits=(outcome.min(), outcome.max()))
        remarks.append("No pattern was found, so every row has the same fitted value.")
    else:
        fitted = means.encoder.encoding.outcome.restored(means.full(means.predictors(batch), FOLDS))
        if drawing.leading:
            leading = shapes_chart(table, batch, drawing)
            panels = list(leading.panels)
            remarks.append(leading.caption)
        elif means.model:
            remarks.append("With a model of your own, the predictors' shapes are not drawn.")
    if 0 < len(panels) < (predictors := len(table.names("x"))):
        remarks.append(f"Of the {predictors:,} predictors, the fit relies most on what is shown.")
    if is_rate(y):
        fitted, curve = np.clip(fitted, 0, 1), curve._replace(x=np.clip(curve.x, 0, 1))
    rows = spread.Scatter(fitted, outcome, batch.case_weights)
    chart = spread.curve_chart(title, along, y, rows, curve, at, panels)
    return replace(chart, caption=" ".join(remarks))


def shapes_chart(table: Table, batch: Batch, drawing: Drawing) -> Chart:
    """A panel for each of the first few leading columns, on one vertical scale."""
    batch, y, means = _shuffled(batch), _outcome_axis(table, batch), drawing.means
    columns = means.encoder.reader(means.sketch(batch) if means.sketch else batch)
    weights = np.ones(batch.rows) if batch.case_weights is None else batch.case_weights
    traces = drawing.traces or [
        partial_dependence(means, columns, column, weights, drawing.error_of_mean)
        for column in drawing.leading[:MOST_SHAPES]
    ]
    owners = [(role, j) for role in ROLES for j in range(len(batch.groups.get(role, ())))]
    mean, panels = _mean(batch), list[Panel]()
    for trace in traces:
        name, heights = drawing.names[trace.column], mean + trace.heights
        if (category := trace.column - len(columns.numbers)) < 0:
            x = _axis(name, columns.numbers[trace.column], table.read_as())
            x = CYCLE_AXES[trace.cycle] if trace.cycle else x
            at_gap = None if trace.at_gap is None else mean + trace.at_gap
            panel = shapes.curve_panel(x, y, trace.values, heights, mean, at_gap)
        else:
            labels = [GAP, *table.labels(*owners[category])]
            shown = [labels[round(code)] for code in trace.values]
            levels = len(np.unique(columns.codes[category]))
            panel = shapes.levels_panel(name, y, shown, heights, mean, levels)
        panels.append(replace(panel, title=f"By {name}", same_y=bool(panels)))
    names = words.listing([drawing.names[trace.column] for trace in traces])
    caption = SHAPES.format("rate" if is_rate(y) else y.label)
    return Chart(f"{y.label} by {names}", panels, "A curve or bars for each predictor.", caption)


def _shuffled(batch: Batch) -> Batch:
    return batch.take(np.random.default_rng(0).permutation(batch.rows)[:MOST_FITTED_ROWS])


def _outcome_axis(table: Table, batch: Batch) -> Axis:
    read_as = table.read_as()[name := table.names("y")[0]]
    return outcome_axis(column_axis(name, read_as), read_as, batch.column("y"))


def _axis(name: str, values: Any, read_as: Mapping[str, str]) -> Axis:
    return predictor_axis(column_axis(name, read_as[name]), values)


def _mean(batch: Batch) -> float:
    return float(np.average(batch.column("y"), weights=batch.case_weights))
