"""The columns of the fixed terms and the slopes, with a word on any that add nothing."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.calls.common.factors import Factors, TermRole
from varshare.data.batch import Batch, Groups
from varshare.data.levels import in_label_order
from varshare.data.table import Table
from varshare.data.terms.expression import columns_in
from varshare.errors import VarshareError, option
from varshare.models.mixed.fixed import Variable, empty_cells, fixed_basis, fixed_part, term_columns
from varshare.models.mixed.fixed_parts import FixedTerms
from varshare.models.mixed.terms import Slopes
from varshare.present import words

# A factor's covariance matrix has a parameter for each two of its effects.
MOST_SLOPES = 8


class FixedEffects(NamedTuple):
    basis: Floats
    terms: FixedTerms | None
    notes: list[str]


def fixed_effects(factors: Factors, batch: Batch) -> FixedEffects:
    if not factors.fixed:
        return FixedEffects(fixed_basis(batch), None, [])
    names, notes = [term.name for term in factors.fixed], []
    variables = [_variables(factors.table, batch, term) for term in factors.fixed]
    part = fixed_part(batch, variables)
    for name, span, empty in zip(names, part.spans, map(empty_cells, variables), strict=True):
        if not len(span):
            raise VarshareError(
                f"The fixed term {name!r} adds nothing: it is constant, or follows from its own "
                f"columns' terms or the given ones. Leave it out of {option('fixed')}."
            )
        if empty:
            notes.append(f"Cells of {name} that have no rows, and so no effect: {empty:,}.")
    if sum(map(len, part.spans)) > part.width:
        notes.append(
            f"Among {words.listing(names)}, some columns follow exactly from others. What they "
            "explain in common is divided evenly."
        )
    if np.isnan(part.to_coefficients).all():
        notes.append(
            "The fixed columns lie too far from 0 for their coefficients to survive rounding. The "
            "shares hold. For the coefficients, subtract a typical value from each column."
        )
    terms = FixedTerms(part, batch, factors.of(batch))
    if not terms.exact:
        notes.append("The fixed terms' parts are averaged over a sample of their orders.")
    return FixedEffects(part.basis, terms, notes)


def random_slopes(factors: Factors, batch: Batch) -> list[Slopes]:
    columns: dict[tuple[int, bool], dict[str, Floats]] = defaultdict(dict)
    bare = {slope.factor for slope in factors.slopes if not slope.intercept}
    spanned = set(range(len(factors.names))) - bare
    for term, factor, correlated, _ in factors.slopes:
        variables = _variables(factors.table, batch, term)
        # As in R, where there is no intercept, the first category has a column for every level.
        whole = factor not in spanned and [type(each.values) for each in variables] == [Groups]
        spanned |= {factor} if whole else set()
        for name, (values, unit) in term_columns(variables, term.columns if whole else ()).items():
            columns[factor, correlated][name] = values * unit
    for (factor, _), named in columns.items():
        if len(named) > MOST_SLOPES:
            raise VarshareError(
                f"{factors.names[factor]!r} has {len(named):,} slopes, counting each level of a "
                f"category, and the limit is {MOST_SLOPES}. Use fewer, or add the category to x "
                f"as '{factors.names[factor]}:category'."
            )
    return [
        Slopes(factor, list(named), np.array(list(named.values())), correlated, factor not in bare)
        for (factor, correlated), named in columns.items()
    ]


def plain_effects(factors: Factors, batch: Batch) -> dict[str, str | None]:
    """The coefficients that can be read alone, each with any label that it is measured from.

    Theirs are the terms of one variable, which no other term moves with, as x² does with x.
    """
    table, found = factors.table, dict[str, str | None]()
    given = [TermRole("given", [name]) for name, _ in table.terms("given")]
    uses = Counter(column for term in factors.fixed + given for column in _inputs(table, term))
    for term in factors.fixed:
        (name, values, labels), *others = _variables(table, batch, term)
        if others or any(uses[column] > 1 for column in _inputs(table, term)):
            continue
        if isinstance(values, Groups):
            first, *rest = in_label_order(values.compact()[1].tolist(), labels)
            found |= {f"{name}[{labels[k]}]": labels[first] for k in rest}
        elif values.ndim == 1:
            found[name] = None
    return found


def _inputs(table: Table, term: TermRole) -> set[str]:
    """The table's own columns that it is computed from."""
    codings = table.recipe[term.role].codings if term.role in table.recipe else []
    computed = {each.term: [c for f in each.factors for c in columns_in(f)] for each in codings}
    return {column for name in term.columns for column in computed.get(name, [name])}


def _variables(table: Table, batch: Batch, term: TermRole) -> list[Variable]:
    role, found = term.role, []
    numbers, groups = table.names(role, "number"), table.names(role, "group")
    for name in term.columns:
        if name in numbers:
            found.append(Variable(name, batch.columns(role)[numbers.index(name)]))
        elif name not in groups:
            powers = [numbers.index(power) for power in dict(table.terms(role))[name]]
            found.append(Variable(name, np.array(batch.columns(role))[powers]))
        else:
            labels = table.labels(role, groups.index(name))
            found.append(Variable(name, batch.groups[role][groups.index(name)], labels))
    return found
