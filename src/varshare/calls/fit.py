"""Lines and polynomials by least squares."""

from functools import partial
from typing import Any, Unpack

from varshare.calls.common.dependence import Analysis, under_design
from varshare.calls.common.formula.arguments import for_fit
from varshare.calls.common.formula.decorator import with_formula
from varshare.calls.common.given import given_role
from varshare.calls.common.opener import design_options, open_call
from varshare.calls.common.polynomials import (
    check_degree,
    checked_regressions,
    checked_solution,
    polynomial_basis,
)
from varshare.calls.common.segments.decorator import segmented
from varshare.calls.common.segments.lines import fit_segments
from varshare.data.source import Reading, Role
from varshare.data.table import Table
from varshare.errors import VarshareError, option
from varshare.models.linear.basis import Basis
from varshare.models.linear.fitted_rows import signal_and_residual
from varshare.models.linear.least_squares import Solution
from varshare.models.linear.regression import Wanted
from varshare.results.fit.result import FitResult, fit_result
from varshare.summaries.cell_sums import CellSums


@with_formula(for_fit)
@segmented
def fit(
    data: Any = None,
    y: Any = None,
    x: Any = None,
    *,
    given: Any = None,
    degree: int = 1,
    intercept: bool = True,
    weights: Any = None,
    counts: Any = None,
    cluster: Any = None,
    strata: Any = None,
    time: Any = None,
    confidence_level: float | None = 0.95,
    **reading: Unpack[Reading],
) -> FitResult:
    """How much of the variance in `y` does a line or polynomial in `x` explain?

    The share is the textbook R², from 0 to 1. It is always measured against the mean, so with
    `intercept=False` it can be negative. A constant `y`, or a `degree` that the distinct values of
    `x` cannot support, is refused. Collinear predictors give the right R² and a note.

    R² = 1 − Σ(y − ŷ)² / Σ(y − ȳ)², where ŷ is the least-squares fit on the categories in `x` and on
    the powers of each numeric predictor up to `degree`. In R, `summary(lm(y ~ x))$r.squared`.

    `given` columns enter first, and may be categories of any size. `share` is then what `x` adds,
    out of the total variance, and `within_share` is out of what they leave. In R, fixest's `wr2`.

    `data` is a path or a table, and then `y` and `x` name its columns; without it they are arrays.
    A formula can stand in place of both, as in 'log(wage) ~ education*experience | firm'.
    `weights` are survey weights, `counts` say how often each row occurred, `cluster` marks rows
    that belong together, and `strata` are a survey's. `time` orders a series. Without it, an
    interval widens where the residuals are serial, unless `time=False`.
    `confidence_level=None` skips the interval, standard errors, leave-one-out and checks.

    >>> import varshare as vs
    >>> line = vs.fit(y=[3, 3, 6, 5, 8], x=[1, 3, 5, 7, 9])
    >>> round(line.share, 3), round(line.r, 3), round(line.leave_one_out, 3)
    (0.8, 0.894, 0.497)
    >>> line.predict([0, 10]).round(3).tolist()
    [2.0, 8.0]
    """
    degree, intercept = check_degree(degree, "degree"), bool(intercept)
    roles = {"y": Role(y, "number"), "x": Role(x, "either", many=True)}
    roles |= given_role(given, cluster, reading)
    if given is not None and not intercept:
        raise VarshareError(
            f"The mean is accounted for along with the {option('given')} columns, so the fit "
            "cannot go through the origin. Keep the intercept, or move them to x."
        )
    design = design_options(weights, counts, cluster, strata, time)
    table = open_call(data, roles, reading, confidence_level, **design, intercept=intercept)
    analyse = partial(_analyse, degree, intercept, confidence_level)
    if degree == 1 and intercept and confidence_level is None:
        overall = fit_segments(reading, table, lambda summed: analyse(summed).result)
        if overall is not None:
            return overall
    return under_design(table, analyse, confidence_level)


def _analyse(
    degree: int, intercept: bool, confidence_level: float | None, table: Table
) -> Analysis[FitResult]:
    # A category's levels add up to an intercept, whether or not one was asked for.
    centred = intercept or bool(table.names("x", "group"))
    basis = (
        polynomial_basis(table, degree, degree, centred) if degree > 1 else Basis(intercept=centred)
    )
    return _of_solution(checked_solution(table, basis), intercept, confidence_level, table)


def _of_solution(
    solution: Solution, intercept: bool, confidence_level: float | None, table: Table, *_: CellSums
) -> Analysis[FitResult]:
    leave_out = confidence_level is not None and not table.has("given")
    wanted = Wanted([solution.basis.degree], confidence_level, leave_out)
    (found,) = checked_regressions(table, solution, wanted)
    result = fit_result(table, found, intercept, confidence_level)
    again = partial(_of_solution, solution, intercept, confidence_level)
    return Analysis(result, partial(signal_and_residual, found.solution), again=again)
