"""Polynomials of rising degree, and which of their terms are real."""

from functools import partial
from typing import Any, Unpack

from varshare.calls.common.dependence import Analysis, under_design
from varshare.calls.common.opener import design_options, open_call
from varshare.calls.common.polynomials import (
    check_degree,
    checked_regressions,
    checked_solution,
    polynomial_basis,
)
from varshare.calls.common.segments.decorator import segmented
from varshare.data.source import Reading, Role
from varshare.data.table import Table
from varshare.models.linear.best_degree import best_degree
from varshare.models.linear.fitted_rows import signal_and_residual
from varshare.models.linear.least_squares import Solution
from varshare.models.linear.regression import Wanted
from varshare.results.base import provenance
from varshare.results.fit.result import fit_result
from varshare.results.ladder import LadderResult
from varshare.summaries.cell_sums import CellSums

DEFAULT_DEGREE = 5
METHOD = (
    "Least-squares polynomials of rising degree. The best is the lowest degree that no higher one "
    "beats both in leave-one-out R² and in an F test at the 5% level, divided among the higher "
    "degrees. The interval is that degree's own, and does not allow for its having been chosen."
)


@segmented
def ladder(
    data: Any = None,
    y: Any = None,
    x: Any = None,
    *,
    max_degree: int | None = None,
    weights: Any = None,
    counts: Any = None,
    cluster: Any = None,
    strata: Any = None,
    time: Any = None,
    confidence_level: float | None = 0.95,
    **reading: Unpack[Reading],
) -> LadderResult:
    """Are the extra terms of a polynomial real?

    R² never falls as terms are added, and reaches 1 with as many coefficients as rows. This fits
    each degree up to `max_degree`, and picks the lowest that no higher one beats both on left-out
    rows and in an F test. By default it goes up to 5, or as far as the values of `x` allow.

    The other arguments are those of `fit`. In R, `anova()` on `lm(y ~ poly(x, d))` for each d.

    >>> import varshare as vs
    >>> result = vs.ladder(y=[3, 3, 6, 5, 8], x=[1, 3, 5, 7, 9])
    >>> [round(fit.share, 3) for fit in result.fits], result.best_degree
    ([0.8, 0.816, 0.821, 1.0], 1)
    """
    asked = None if max_degree is None else check_degree(max_degree, "max_degree")
    roles = {"y": Role(y, "number"), "x": Role(x, "either", many=True)}
    design = design_options(weights, counts, cluster, strata, time)
    table = open_call(data, roles, reading, confidence_level, **design)
    return under_design(table, partial(_analyse, asked, confidence_level), confidence_level)


def _analyse(
    asked: int | None, confidence_level: float | None, table: Table
) -> Analysis[LadderResult]:
    basis = polynomial_basis(table, asked or 1, asked or DEFAULT_DEGREE, intercept=True)
    return _of_solution(checked_solution(table, basis), asked, confidence_level, table)


def _of_solution(
    solution: Solution,
    asked: int | None,
    confidence_level: float | None,
    table: Table,
    *_: CellSums,
) -> Analysis[LadderResult]:
    wanted = Wanted(range(1, solution.basis.degree + 1), confidence_level, leave_out=True)
    found = checked_regressions(table, solution, wanted)
    fits = tuple(fit_result(table, each, True, confidence_level) for each in found)
    best = fits[best_degree(found, table.n, table.has("block")) - 1]
    known = provenance("ladder", table, [], confidence_level, max_degree=asked)
    notes = list(best.notes)
    if best.adjusted is not None and any(fit.leave_one_out is None for fit in fits):
        notes.append(
            "A leave-one-out value is undefined where the fit needs every row, or cluster, to set "
            "its coefficients."
        )
    known["notes"] = tuple(notes)
    result = LadderResult(
        share=best.share,
        unexplained=best.unexplained,
        interval=best.interval,
        best_degree=best.degree,
        fits=fits,
        method=METHOD,
        _saturated=found[-1].solution.rank >= table.n,
        **known,
    )
    fitted = partial(signal_and_residual, found[best.degree - 1].solution)
    return Analysis(result, fitted, again=partial(_of_solution, solution, asked, confidence_level))
