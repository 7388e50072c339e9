"""From a table to least-squares fits, with a refusal in place of one that cannot be made."""

from dataclasses import replace
from functools import partial
from numbers import Integral

from varshare.calls.common import refusals
from varshare.data.table import Table
from varshare.errors import VarshareError, option
from varshare.inference.design import SamplingDesign
from varshare.models.linear.basis import Basis, Given
from varshare.models.linear.layout import Layout, slopes_first
from varshare.models.linear.least_squares import Solution, least_squares
from varshare.models.linear.matched_sets import MatchedSets
from varshare.models.linear.rank import REDUNDANT
from varshare.models.linear.regression import Regression, Wanted, regressions
from varshare.models.linear.within import Base
from varshare.present import words
from varshare.summaries.capacity import require_capacity
from varshare.summaries.cross_products import CrossProducts
from varshare.summaries.extents import Extents

# Far above any degree that means something, and low enough for the basis to keep its digits.
MOST_DEGREE = 30


def check_degree(degree: int, name: str) -> int:
    whole = isinstance(degree, int | Integral) and not isinstance(degree, bool)
    if not whole or not 1 <= degree <= MOST_DEGREE:
        raise VarshareError(
            f"{option(name)} is {degree!r}, but it must be a whole number from 1 to {MOST_DEGREE}. "
            "For a relation of any shape, use explain."
        )
    return int(degree)


def polynomial_basis(table: Table, least: int, most: int, intercept: bool) -> Basis:
    """Of the highest degree up to `most` that the distinct values of x allow."""
    if not table.names("x", "number"):
        raise VarshareError(
            "Powers need a numeric predictor, and only groups were given: "
            f"{words.quoted(table.names('x'))}. Use groups, or fit with a degree of 1."
        )
    for term, columns in table.terms("x"):
        if columns != [term] or (":" in term and term not in table.read_as()):
            raise VarshareError(
                f"{option('degree')} would raise {term} to powers too. Leave it out, and write "
                "each curve in a formula: 'y ~ poly(x, 2) * g'."
            )
    extents = table.summarise(partial(Extents.of, enough=most + 1))
    highest = min(extents.highest_degree(intercept), most)
    if highest < 1:
        raise _constant_predictors(table)
    if highest < least:
        raise VarshareError(
            f"There are too few distinct values of {words.quoted(table.names('x', 'number'))} for "
            f"a polynomial of degree {least}: one of degree {highest} can already reach any height "
            f"at each of them. Use a degree of {highest} or less."
        )
    return Basis(intercept=intercept, degree=highest, spans=extents.spans())


def checked_solution(table: Table, basis: Basis) -> Solution:
    given = Given(len(table.names("given", "number")), len(table.names("given", "group")))
    if any(given):
        basis = replace(basis, x=("given", "x"), given=given)
    columns = given.numbers + len(table.names("x", "number")) * basis.degree
    require_capacity(columns)
    table.narrow_batches(columns)
    solution = least_squares(table.fold, basis, partial(_layout, table, given))
    refusals.require_rows(table, 2)
    if not solution.total[0] > 0:
        raise refusals.constant_outcome(table.names("y")[0], solution.mean, table.n)
    return solution


def checked_regressions(table: Table, solution: Solution, wanted: Wanted) -> list[Regression]:
    wanted = wanted._replace(base=_base(table, solution), fills_clusters=_fills_clusters(table))
    # Blocks that nobody asked for are often too few to test on.
    wanted = wanted._replace(checks=not table.has("block") or bool(table.names("time")))
    if solution.rank <= solution.basis.intercept:
        raise _constant_predictors(table)
    table.narrow_batches(len(solution.whitening) + 2)
    fits = regressions(table.fold, solution, SamplingDesign.of(table), table.n, wanted)
    refusals.require_clusters(table, fits[0].effective_clusters)
    return fits


def _layout(table: Table, given: Given, products: CrossProducts) -> Layout:
    return slopes_first(products, given, table.n)


def _base(table: Table, whole: Solution) -> Base | None:
    """The given columns, or else the categories of many levels if there is more to the fit."""
    given, layout = whole.basis.given, whole.layout
    if not any(given):
        base = Base.of(whole, table.n) if layout.base and whole.is_own.any() else None
        return _with_sets(table, whole, base) if base and _leaves_some(base) else None
    alone = None
    if not set(layout.base).issuperset(layout.absorbed):
        basis = Basis(("given",), given=given)
        alone = least_squares(table.fold, basis, partial(_layout, table, given))
    base = Base.of(whole, table.n, alone)
    if not _leaves_some(base):
        raise refusals.all_given(table)
    if whole.rank <= base.solution.rank:
        raise VarshareError(
            f"Nothing is left of {words.quoted(table.names('x'))} beyond "
            f"{words.quoted(table.names('given'))}, so its effect cannot be told from theirs. "
            "Choose a predictor that varies within their levels, or give fewer columns."
        )
    return _with_sets(table, whole, base)


def _with_sets(table: Table, whole: Solution, base: Base) -> Base:
    levels = [each[:, 0] * (j in whole.layout.base) for j, each in enumerate(whole.products.levels)]
    return base._replace(sets=MatchedSets.of(table.fold, levels, SamplingDesign.of(table)))


def _fills_clusters(table: Table) -> bool:
    """Whether the clusters are, by name, a category in x."""
    if not table.has("cluster") or any(map(table.has, ("given", "strata", "block"))):
        return False
    clusters = table.names("cluster")
    are_named = {"x", "cluster"} <= table.named.keys()
    return are_named and len(clusters) == 1 and clusters[0] in table.names("x", "group")


def _leaves_some(base: Base) -> bool:
    return bool(base.solution.residual[0] > REDUNDANT * base.solution.products.squares[0])


def _constant_predictors(table: Table) -> VarshareError:
    refusals.require_rows(table, 2)
    return VarshareError(
        f"All {words.count(table.n, 'row')} have the same {words.quoted(table.names('x'))}, so no "
        "line can be fitted. Choose a predictor that varies."
    )
