"""The steps from a table to its R², with the user's numbers."""

import math
from collections.abc import Mapping
from functools import partial

import numpy as np

from varshare.arrays import Floats
from varshare.data.table import Table
from varshare.models.linear.basis import Basis
from varshare.present import words
from varshare.present.answer import Grid
from varshare.present.steps import figure, numbered
from varshare.present.text import Verbatim
from varshare.results.fit.equation import Equation
from varshare.results.r_squared import closing_line, correlation_step, factor
from varshare.summaries.first_rows import FirstRows

# A homework table is written out whole. Of a longer one, a few rows show the pattern.
MOST_ROWS, ABRIDGED_ROWS = 20, 6
MOST_TERMS = 8
Step = list[str | Grid]


def working(fit: Equation, source: Table) -> Verbatim:
    head, y = source.summarise(partial(FirstRows.of, most=MOST_ROWS)), fit.y
    products = source.fold(Basis().add) if fit.r is not None else None
    rows, weight = head.rows if head.whole else head.rows.take(np.arange(ABRIDGED_ROWS)), fit.weight
    spread = math.sqrt(fit.ss_total / weight)
    outcome, predicted = rows.column("y"), fit.curve.at(rows)
    gaps, residuals = outcome - fit.mean, -fit.curve.at(rows, less=outcome)
    weighed = (
        "" if rows.case_weights is None else " Each row counts by its weight, in every total too."
    )

    def table(columns: Mapping[str, Floats], totals: Mapping[str, float]) -> Grid:
        columns = (
            {**columns} if rows.case_weights is None else {"weight": rows.case_weights, **columns}
        )
        cells = [[figure(v, np.ptp(values)) for v in values] for values in columns.values()]
        lines = [[str(i), *line] for i, line in enumerate(zip(*cells, strict=True), 1)]
        if not head.whole:
            lines.append(["…"] * len(lines[0]))
        lines.append(["total", *(figure(totals[n]) if n in totals else "" for n in columns)])
        return Grid(["row", *columns], lines)

    total, residual = figure(fit.ss_total), figure(fit.ss_residual)
    steps: list[Step] = [
        [
            f"{_mean_of(y, 'y')} ȳ = {figure(fit.mean * weight, spread)} / {figure(weight)} = "
            f"{figure(fit.mean, spread)}.{weighed}"
        ],
        [
            "The gaps to the mean, squared and added up, are the total variation.",
            table({"y": outcome, "y − ȳ": gaps, "(y − ȳ)²": gaps**2}, {"(y − ȳ)²": fit.ss_total}),
            f"Syy = {total}",
        ],
    ]
    shown = {"x": rows.column_at("x", 0)} if fit.is_simple else {}
    if products is not None:
        gram, (x_unit, y_unit) = products.gram(), products.scale.unit.tolist()
        x_mean = float(products.scale.origin[0] + gram.means[0, 0] * x_unit)
        sxx, sxy = float(gram.xx[0, 0]) * x_unit * x_unit, float(gram.xy[0, 0]) * x_unit * y_unit
        across, x_text = shown["x"] - x_mean, figure(x_mean, math.sqrt(sxx / weight))
        intercept, slope = (value or 0.0 for value in fit.terms.values.values())
        sxy, slope = (sxy, slope) if fit.r else (0.0, 0.0)  # What is left of them is rounding.
        columns = {"x − x̄": across, "(x − x̄)²": across**2, "(x − x̄)(y − ȳ)": across * gaps}
        steps.append(
            [
                f"{_mean_of(fit.x[0], 'x')} x̄ = {x_text}. Find the line.",
                table(shown | columns, {"(x − x̄)²": sxx, "(x − x̄)(y − ȳ)": sxy}),
                f"Sxx = {figure(sxx)} and Sxy = {figure(sxy)}",
                f"slope = Sxy / Sxx = {figure(sxy)} / {figure(sxx)} = {figure(slope)}",
                f"intercept = ȳ − slope × x̄ = {figure(fit.mean, spread)} − "
                f"{factor(figure(slope))} × {factor(x_text)} = {figure(intercept, spread)}",
                str(fit),
            ]
        )
    else:
        steps.append([f"Least squares finds the {fit.shape} with the smallest squared misses."])
        if len(fit.terms.values) <= MOST_TERMS and not fit.given:
            steps[-1].append(str(fit))
    columns = {"y": outcome, "prediction": predicted, "residual": residuals}
    columns["residual"] = np.where(abs(residuals) < 1e-12 * spread, 0.0, residuals)
    columns["residual²"] = columns["residual"] ** 2
    explained = figure(fit.ss_explained)
    conclusion: Step = [
        "The rest is explained, and R² is its share of the total.",
        f"explained = {total} − {residual} = {explained}",
        f"R² = {explained} / {total} = {figure(fit.share)}",
        closing_line(fit.share, fit.unexplained),
    ]
    if fit.given is not None:
        left, within = figure(fit.given.ss_residual), fit.ss_explained / fit.given.ss_residual
        conclusion = [
            f"A fit on {words.listing(fit.given.names)} alone leaves {left}. The drop from that is "
            f"what {words.explains(fit.x, fit.leading)}.",
            f"explained = {left} − {residual} = {explained}",
            f"share of the total = {explained} / {total} = {figure(fit.share)}",
            f"within R² = {explained} / {left} = {figure(within)}",
        ]
    steps += [
        [
            "The residuals, y − prediction, squared and added up, are the variation that is left.",
            table(shown | columns, {"residual²": fit.ss_residual}),
            f"unexplained = {residual}",
        ],
        conclusion,
    ]
    if fit.r is not None:
        steps.append([*correlation_step(fit.r, sxx, fit.ss_total, sxy)])
    return numbered(steps)


def _mean_of(name: str, letter: str) -> str:
    return f"The mean of {name} is" if name == letter else f"Call {name} {letter}. Its mean is"
