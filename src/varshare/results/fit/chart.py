"""The chart of `fit`: the gaps to the mean, the shorter gaps to the fit, and the residuals."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Batch
from varshare.data.levels import read_only
from varshare.data.table import Table
from varshare.data.terms.recipe import Recipe
from varshare.data.views import with_inputs
from varshare.present import words
from varshare.present.charts.description import Axis, Chart, Gaps, Layer, Line, Panel, Points, Rule
from varshare.results.fit.equation import CURVE_POINTS, Equation


class Along(NamedTuple):
    """The one column that a fit's terms are made from."""

    name: str
    values: Floats
    curve: Line


def curved_along(table: Table) -> str | None:
    """Its name, where several terms are made from one numeric column, as a polynomial's are."""
    if "x" not in table.recipe or table.has("given") or len(table.names("x")) < 2:
        return None
    places = table.recipe["x"].variables.places
    names = {name for name, _ in places}
    return (
        names.pop()
        if len(names) == 1 and all(p.kind == "number" for p in places.values())
        else None
    )


def curve_chart(
    fit: Equation,
    table: Table,
    name: str,
    sample: Callable[[Table], Batch],
    axis: Callable[[str], Axis],
) -> Chart:
    inputs, places = sample(with_inputs(table)), list(table.recipe["x"].variables.places.values())
    x = inputs.column_at(places[0].role, places[0].position)
    grid = read_only(np.linspace(x.min(), x.max(), CURVE_POINTS))
    points = Batch(len(grid), {place.role: [grid] for place in places}, {}, {}, {})
    curve = Line(grid, fit.curve.at(Recipe(x=table.recipe["x"]).applied(points)[0]))
    return fit_chart(fit, table.recipe.applied(inputs)[0], axis, Along(name, x, curve))


def fit_chart(
    fit: Equation, rows: Batch, axis: Callable[[str], Axis], along: Along | None = None
) -> Chart:
    y, fitted, y_axis = rows.column("y"), fit.curve.at(rows), axis(fit.y)
    residuals, mean, squares, start = -fit.curve.at(rows, less=y), fit.mean, fit.ss_total, "mean"
    if fit.given is not None:
        # What the given columns leave takes the outcome's place, as in an added-variable plot.
        y, mean, squares = -fit.given.curve.at(rows, less=y), 0.0, fit.given.ss_residual
        fitted, start = y - residuals, "given columns' fit"
        y_axis = Axis(f"{fit.y}, beyond {words.listing(fit.given.names)}")
    curve: Layer
    if along is not None:
        x, x_axis, curve = along.values, axis(along.name), along.curve
    elif fit.is_simple:
        x, x_axis = rows.column_at("x", 0), axis(fit.x[0])
        curve = Line(*fit.traced(x.min(), x.max()))
    else:
        x, x_axis = fitted, Axis(f"fitted {y_axis.label if fit.given else fit.y}", y_axis.scale)
        ends = np.array([x.min(), x.max()])
        curve = Line(ends, ends)
    points = Points(x, y, rows.case_weights)
    total, left = words.number(squares, 4), words.number(fit.ss_residual, 4)
    target = "line" if fit.is_line else "fit"
    to_mean = Gaps(x, np.full(len(x), mean), y, colour=1)
    panels = [
        Panel(
            x_axis,
            y_axis,
            [to_mean, Rule(y=mean), points],
            title=f"Gaps to the {start}: squares total {total}",
        ),
        Panel(
            x_axis,
            y_axis,
            [Gaps(x, fitted, y, colour=1), curve, points],
            title=f"Gaps to the {target}: squares total {left}",
            same_y=True,
        ),
        Panel(
            x_axis,
            Axis("residual"),
            [Rule(y=0.0), Points(x, residuals, rows.case_weights)],
            title="Residuals",
        ),
    ]
    alt = (
        f"Three scatter plots against {x_axis.label}. The first joins each value of {fit.y} to the "
        f"{start}, and those gaps' squares total {total}. The second joins each to the {target}, "
        f"and theirs total {left}. The third shows the residuals around zero."
    )
    return Chart(
        fit.finding, panels, alt, f"{'Within ' * bool(fit.given)}R² = 1 − {left} / {total}"
    )
