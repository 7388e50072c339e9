"""What the two kinds of design share: the terms to fit, and the refusals on the way to a model."""

from collections.abc import Sequence
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Codes
from varshare.data.names import Names
from varshare.data.source import as_list
from varshare.data.table import Table
from varshare.data.terms.expression import name_of
from varshare.errors import VarshareError, option
from varshare.models.anova.contrasts import Term, count_columns
from varshare.models.anova.design import FACTORS, Design, Model, fit_design
from varshare.models.margins import subsets
from varshare.present import words
from varshare.results.anova.layout import factor_names, is_wide
from varshare.summaries.cross_products import CrossProducts

# Work grows with the cube of the cells or columns, and with the square of the terms.
MOST_COLUMNS, MOST_FACTORS = 2_000, 8


class Request(NamedTuple):
    table: Table
    terms: list[Term]
    ss_type: int
    confidence_level: float | None

    def factors(self, places: Sequence[int]) -> str:
        return words.quoted([factor_names(self.table)[j] for j in places])


def requested_terms(table: Table, terms: Any) -> list[Term]:
    """By rising order."""
    factors = factor_names(table)
    _require_separate_roles(table)
    if terms is None:
        require_few_factors(len(factors))
        found = set(subsets(range(len(factors)))[1:])
    else:
        found = {_places(factors, term) for term in as_list(terms)}
    if unused := [name for j, name in enumerate(factors) if not any(j in t for t in found)]:
        raise VarshareError(
            f"No term has {words.quoted(unused)}. Add to {option('terms')}, or take from x."
        )
    require_few_factors(max(map(len, found)))
    for name in {":".join(factors[j] for j in t) for t in found if len(t) > 1} & set(factors):
        raise VarshareError(f"{name!r} names both a column and an interaction. Rename the column.")
    return sorted(found, key=lambda term: (len(term), term))


def _require_separate_roles(table: Table) -> None:
    # A group's name may be part of its subjects' names.
    roles = ["x", "given", *["subject"] * (len(table.names("subject")) == 1)]
    role_of: dict[str, str] = {}
    for role in roles:
        for name in table.names(role):
            if name in role_of:
                where = (
                    f"twice in {role}"
                    if role_of[name] == role
                    else f"in {role_of[name]} and {role}"
                )
                raise VarshareError(f"{name!r} is {where}. Pass it once.")
            role_of[name] = role
    for coding in table.recipe["given"].codings if "given" in table.recipe else ():
        if len(coding.factors) > 1 and set(map(name_of, coding.factors)) & set(table.names("x")):
            raise VarshareError(
                f"The covariate {coding.term!r} has a factor in it, but anova gives a covariate "
                "one slope for all groups. For slopes that differ, use fit or apportion."
            )


def _places(factors: list[str], term: Any) -> Term:
    index, places = Names(factors), set[int]()
    pieces = getattr(term, "variables", str(term).split(":"))
    for name in [str(term)] if index.matches(str(term), False) else pieces:
        if not index.matches(name, False):
            raise VarshareError(
                f"The term {term!r} has {name!r}, which is not in x. Write a term as a or a:b, "
                f"from {words.quoted(factors)}."
            )
        places.update(index.find(name, False))
    return tuple(sorted(places))


def require_few_factors(crossed: int) -> None:
    if crossed > MOST_FACTORS:
        raise VarshareError(
            f"{crossed:,} factors are crossed, and the limit is {MOST_FACTORS}. Use fewer, or name "
            f"the terms that you need in {option('terms')}."
        )


def require_two_levels(request: Request, sizes: dict[int, int]) -> None:
    if constant := [j for j, size in sizes.items() if size < 2]:
        raise VarshareError(
            f"All the rows that are used have the same {request.factors(constant)}, so there are "
            "no levels to compare. Choose factors that vary."
        )


def checked_levels(
    request: Request, levels: dict[int, Codes], terms: Sequence[Term], covariates: int
) -> dict[int, Codes]:
    """Each factor's level in each cell, numbered without gaps. `covariates` counts columns."""
    levels = {j: np.unique(codes, return_inverse=True)[1] for j, codes in levels.items()}
    sizes = {j: int(codes.max()) + 1 for j, codes in levels.items()}
    require_two_levels(request, sizes)
    cells = max(map(len, levels.values()), default=1)
    if (columns := max(cells, count_columns(terms, sizes)) + covariates) > MOST_COLUMNS:
        raise too_many_cells(request, sizes, columns)
    return levels


def too_many_cells(request: Request, sizes: dict[int, int], columns: int) -> VarshareError:
    largest = max(sizes, key=sizes.__getitem__, default=None)
    cause = (
        "" if largest is None else f"{request.factors([largest])} has {sizes[largest]:,} levels. "
    )
    return VarshareError(
        f"The design has {columns:,} cells and columns of covariates, and the limit is "
        f"{MOST_COLUMNS:,}. {cause}Every x is a factor, so pass a measurement in "
        f"{option('given')}. For very many groups, use groups or components."
    )


def checked_design(
    request: Request, products: CrossProducts, levels: dict[int, Codes], terms: Sequence[Term]
) -> Design:
    """`levels` has each factor's level in each cell that has rows."""
    given = sum(int(np.count_nonzero(each[:, 0])) - 1 for each in products.levels[1:])
    given += len(products.sums) - 1
    levels = checked_levels(request, levels, terms, given)
    table = request.table
    columns = table.names("given", "group") + table.names("given", "number")
    covariates = [list(map(columns.index, own)) for _, own in table.terms("given")]
    codings = table.recipe["given"].codings if "given" in table.recipe else []
    contained = {
        (j, k)
        for (j, low), (k, high) in permutations(enumerate(codings), 2)
        if ("given", low.term) in high.margins
    }
    design = fit_design(products, Model(levels, terms, covariates, contained, request.ss_type))
    if design.units <= design.rank:
        unit = "subject" if table.has("subject") or is_wide(table) else "row"
        way_out = f"Add {unit}s, or use fewer columns."
        if design.units > 2 and any(codes.max() + 1 == design.units for codes in levels.values()):
            way_out = f"Every x is a factor, so pass a measurement in {option('given')}."
        raise VarshareError(
            f"The design has {words.count(design.rank, 'mean')} or slopes to estimate from "
            f"{words.count(design.units, unit)}, so nothing is left to measure the noise. {way_out}"
        )
    only_between = len(levels) == len(factor_names(table))
    if only_between and not len(design.hypotheses[FACTORS].tested):
        raise VarshareError(
            f"The levels of {request.factors(list(levels))} follow exactly from "
            f"{words.quoted(request.table.names('given'))}, so their effects cannot be told apart. "
            f"Take those columns out of {option('given')}."
        )
    return design
