"""The fixed effects: an intercept, the columns that are given, and the fixed terms."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Batch, Groups
from varshare.data.levels import in_label_order, read_only, row_codes
from varshare.errors import VarshareError
from varshare.models.linear.orthonormal import orthonormal_columns
from varshare.models.margins import subsets
from varshare.models.mixed.fixed_parts import orthonormal_rows
from varshare.summaries.scale import from_first, row_units

MOST_FIXED_COLUMNS = 1_000
MOST_FIXED_CELLS = 100_000_000


def fixed_basis(batch: Batch, role: str = "given") -> Floats:
    """One row per independent fixed column, uncorrelated and with a mean square of 1."""
    levels = sum(column.compact()[0].size - 1 for column in batch.groups.get(role, ()))
    width, ones = len(batch.columns(role)) + levels, np.ones((1, batch.rows))
    _require_room(width, batch.rows)
    if not width:
        return ones
    return np.vstack([ones, orthonormal_columns(batch, role) * math.sqrt(batch.n)])


class Variable(NamedTuple):
    """One column of a term."""

    name: str
    values: Floats | Groups
    """A polynomial has a row for each power."""
    labels: Sequence[str] = ()


class FixedPart(NamedTuple):
    basis: Floats
    """As `fixed_basis`, with the terms' columns last."""
    width: int
    """Of the terms."""
    spans: list[Floats]
    """Each term's orthonormal rows of coordinates in those columns."""
    empty_cells: list[int]


def fixed_part(batch: Batch, terms: Sequence[Sequence[Variable]]) -> FixedPart:
    """What the terms add to the given columns. An interaction has what its margins lack."""
    given, cells = fixed_basis(batch), [_cells(term) for term in terms]
    _require_room(len(given) - 1 + sum(1 if met is None else met.size for met in cells), batch.rows)
    names = [{variable.name for variable in term} for term in terms]
    blocks = [
        _columns(_near_zero(term, names), met, batch.counts)
        for term, met in zip(terms, cells, strict=True)
    ]
    numbers = {role: batch.numbers[role] for role in batch.numbers.keys() & {"counts"}}
    numbers["fixed"] = [read_only(np.vstack([given[1:], *blocks]).T)]
    columns = orthonormal_columns(Batch(batch.rows, numbers, {}, {}, {"fixed": 1.0}), "fixed")
    own = columns[len(given) - 1 :]
    weights = np.ones(batch.rows) if batch.counts is None else batch.counts
    coordinates, spans = [block @ (own * weights).T for block in blocks], []
    for its, rows, block in zip(names, coordinates, blocks, strict=True):
        if margins := [each for k, each in enumerate(coordinates) if names[k] < its]:
            taken = orthonormal_rows(np.vstack(margins))
            rows = rows - rows @ taken.T @ taken
        spans.append(orthonormal_rows(rows, block**2 @ weights))
    empty = [
        0 if met is None else math.prod(_seen(each) for each in _categories(term)) - met.size
        for term, met in zip(terms, cells, strict=True)
    ]
    return FixedPart(np.vstack([given, own * math.sqrt(batch.n)]), len(own), spans, empty)


def slope_columns(term: Sequence[Variable], whole: bool) -> dict[str, Floats]:
    """A category has a column for each level but, unless `whole`, the first label."""
    columns: dict[str, Any] = {"": 1.0}
    for name, values, labels in term:
        if isinstance(values, Groups):
            levels = in_label_order(values.compact()[1].tolist(), labels)
            _require_room(len(levels) * len(columns), len(values.codes))
            levels = levels[not whole :] or levels
            own = {f"{name}[{labels[k]}]": 1.0 * (values.codes == k) for k in levels}
        elif values.ndim == 2:
            own = {f"{name}[{power}]": row for power, row in enumerate(values, 1)}
        else:
            own = {name: values}
        columns = {f"{a}:{b}": u * v for a, u in columns.items() for b, v in own.items()}
    return {name[1:]: column for name, column in columns.items()}


def _categories(term: Sequence[Variable]) -> list[Groups]:
    return [each.values for each in term if isinstance(each.values, Groups)]


def _seen(category: Groups) -> int:
    return category.compact()[0].size


def _cells(term: Sequence[Variable]) -> Groups | None:
    if not (categories := _categories(term)):
        return None
    codes = row_codes([category.codes for category in categories])
    return Groups(codes, int(codes.max()) + 1)


def _near_zero(term: Sequence[Variable], others: Sequence[set[str]]) -> Sequence[Variable]:
    """With its numbers measured from the first row's, if the other terms take up the change."""
    numbers = {each.name: each.values for each in term if not isinstance(each.values, Groups)}
    own = {each.name for each in term}
    margins = map(own.difference, subsets(list(numbers))[1:])
    if len(term) == 1 or not all(margin in [set(), *others] for margin in margins):
        return term
    centred = {name: from_first(np.atleast_2d(values)) for name, values in numbers.items()}
    return [each._replace(values=centred.get(each.name, each.values)) for each in term]


def _columns(term: Sequence[Variable], cells: Groups | None, counts: Floats | None) -> Floats:
    """The product of the term's numbers within each cell of its categories, centred."""
    columns = np.ones((1, 1)) if cells is None else np.eye(cells.size)[:, cells.codes]
    for variable in term:
        if not isinstance(variable.values, Groups):
            values = np.atleast_2d(variable.values)
            products = columns[:, None] * (values / row_units(values)[:, None])
            columns = products.reshape(-1, values.shape[1])
    columns = columns - columns[:, :1]
    centred: Floats = columns - np.average(columns, axis=1, weights=counts, keepdims=True)
    return centred


def _require_room(width: int, rows: int) -> None:
    if width > (most := min(MOST_FIXED_COLUMNS, MOST_FIXED_CELLS // rows)):
        raise VarshareError(
            f"The given and fixed columns make {width:,} effects, counting each level of a "
            f"category, and the limit for this table is {most:,}. Give fewer, or merge rare levels."
        )
