"""The fixed effects: an intercept, the columns that are given, and the fixed terms."""

import math
from collections.abc import Container, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats, Mask
from varshare.data.batch import Batch, Groups
from varshare.data.levels import in_label_order, read_only, row_codes
from varshare.errors import VarshareError
from varshare.models.linear.orthonormal import orthonormal_columns
from varshare.models.linear.rank import orthogonalise, whitening
from varshare.models.margins import subsets
from varshare.summaries.scale import from_first, row_units

MOST_FIXED_COLUMNS = 1_000
MOST_FIXED_CELLS = 100_000_000
# Columns of size 1 that must be magnified this much leave a coefficient about three digits.
MOST_MAGNIFIED = 1e13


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


class Column(NamedTuple):
    values: Floats
    unit: float
    """What the values were divided by, so that no product overflows."""


class FixedPart(NamedTuple):
    basis: Floats
    """As `fixed_basis`, with the terms' columns last."""
    width: int
    """Of the terms."""
    spans: list[Floats]
    """Each term's orthonormal rows of coordinates in those columns."""
    in_given: Floats
    """The covariance that those columns had in the given ones, before it was taken out."""
    names: list[str]
    """Of the terms' own columns."""
    to_coefficients: Floats
    """From those of the basis to those of the named columns. NaN for one that repeats others."""


def fixed_part(batch: Batch, terms: Sequence[Sequence[Variable]]) -> FixedPart:
    """What the terms add to the given columns. An interaction has what its margins lack."""
    given, names = fixed_basis(batch), [{variable.name for variable in term} for term in terms]
    weights = np.ones(batch.rows) if batch.counts is None else batch.counts
    named: list[tuple[str, Column]] = []
    blocks = []
    for term, its in zip(terms, names, strict=True):
        # As in R, a category loses its first level if the model has the term without it.
        whole = {name for name in its if its - {name} not in [set(), *names]}
        # Cells that cover every row are measured from the first.
        first = int(whole == its and all(isinstance(each.values, Groups) for each in term))
        raw = list(term_columns(term, whole, len(given) - 1 + len(named)).items())
        named += (raw := raw[first:] or raw)
        if (near := _near_zero(term, names)) is not term:
            raw = list(term_columns(near, whole).items())
        blocks.append(_centred(raw, weights))
    numbers = {role: batch.numbers[role] for role in batch.numbers.keys() & {"counts"}}
    numbers["fixed"] = [read_only(np.vstack([given[1:], *blocks]).T)]
    columns = orthonormal_columns(Batch(batch.rows, numbers, {}, {}, {"fixed": 1.0}), "fixed")
    own = columns[len(given) - 1 :]
    coordinates, spans = [block @ (own * weights).T for block in blocks], []
    for its, rows, block in zip(names, coordinates, blocks, strict=True):
        if margins := [each for k, each in enumerate(coordinates) if names[k] < its]:
            taken = orthonormal_rows(np.vstack(margins))
            rows = rows - rows @ taken.T @ taken
        spans.append(orthonormal_rows(rows, block**2 @ weights))

    # Which columns repeat others is judged near 0, where rounding has not made them alike.
    near_places, root = np.vstack(coordinates), math.sqrt(batch.n)
    sizes = np.concatenate([block**2 @ weights for block in blocks])
    kept = orthogonalise(near_places @ near_places.T, sizes, 0 * sizes).kept > 0
    places = _centred(named, weights) @ (own * weights).T / root
    units = np.array([column.unit for _, column in named])
    to_coefficients = _inverse(places, kept) / units[:, None]
    basis = np.vstack([given, own * root])
    on_given = np.vstack([block @ (given[1:] * weights).T for block in blocks]) / root
    lost: Floats = np.linalg.lstsq(near_places[kept], on_given[kept])[0].astype(np.float64)
    labels = [name for name, _ in named]
    return FixedPart(basis, len(own), spans, lost @ lost.T, labels, to_coefficients)


def _inverse(places: Floats, kept: Mask) -> Floats:
    """Of the kept rows' transpose. The rest is NaN, as is all of it if rounding would decide."""
    found = np.full(places.shape, np.nan)
    with suppress(np.linalg.LinAlgError):
        if abs(inverse := np.linalg.inv(places[kept].T)).max(initial=0) < MOST_MAGNIFIED:
            found[kept] = inverse
    return found


def term_columns(
    term: Sequence[Variable], whole: Container[str], others: int = 0
) -> dict[str, Column]:
    """The product of its numbers, in each cell of its categories that has rows.

    A category keeps its first label only if it is `whole`. `others` columns take up room too.
    """
    first = term[0].values
    rows = len(first.codes) if isinstance(first, Groups) else first.shape[-1]
    # Each has its name, the rows of its cell, and the product so far.
    found = [("", np.ones(rows, bool), Column(np.ones(rows), 1.0))]
    for name, values, labels in term:
        if isinstance(values, Groups):
            levels = in_label_order(values.compact()[1].tolist(), labels)[name not in whole :]
            met = [np.bincount(values.codes, cell) > 0 for _, cell, _ in found]
            _require_room(others + sum(int(each[levels].sum()) for each in met), rows)
            found = [
                (f"{label}:{name}[{labels[k]}]", cell & (values.codes == k), product)
                for (label, cell, product), has in zip(found, met, strict=True)
                for k in levels
                if has[k]
            ]
        else:
            powers = np.atleast_2d(values)
            names = [name] if values.ndim == 1 else [f"{name}[{k + 1}]" for k in range(len(powers))]
            found = [
                (f"{label}:{own}", cell, Column(product * (power / size), unit * size))
                for label, cell, (product, unit) in found
                for own, power, size in zip(names, powers, row_units(powers).tolist(), strict=True)
            ]
    columns = {label[1:]: Column(cell * product, unit) for label, cell, (product, unit) in found}
    return columns or {":".join(each.name for each in term): Column(np.zeros(rows), 1.0)}


def empty_cells(term: Sequence[Variable]) -> int:
    categories = [each.values for each in term if isinstance(each.values, Groups)]
    if len(categories) < 2:
        return 0
    met = row_codes([each.codes for each in categories]).max() + 1
    return math.prod(each.compact()[0].size for each in categories) - int(met)


def _near_zero(term: Sequence[Variable], others: Sequence[set[str]]) -> Sequence[Variable]:
    """With its numbers measured from the first row's, if the other terms take up the change."""
    numbers = {each.name: each.values for each in term if not isinstance(each.values, Groups)}
    own = {each.name for each in term}
    margins = map(own.difference, subsets(list(numbers))[1:])
    if len(term) == 1 or not numbers or not all(margin in [set(), *others] for margin in margins):
        return term
    centred = {name: from_first(np.atleast_2d(values)) for name, values in numbers.items()}
    return [each._replace(values=centred.get(each.name, each.values)) for each in term]


def orthonormal_rows(rows: Floats, sizes: Floats | None = None) -> Floats:
    """With the same span. `sizes` are their squares from before anything was taken out."""
    return whitening(rows @ rows.T, sizes) @ rows


def _centred(named: Sequence[tuple[str, Column]], weights: Floats) -> Floats:
    columns = np.array([column.values for _, column in named])
    columns -= columns[:, :1].copy()
    columns -= np.average(columns, axis=1, weights=weights, keepdims=True)
    return columns


def _require_room(width: int, rows: int) -> None:
    if width > (most := min(MOST_FIXED_COLUMNS, MOST_FIXED_CELLS // rows)):
        raise VarshareError(
            f"The given and fixed columns make {width:,} effects, counting each level of a "
            f"category, and the limit for this table is {most:,}. Give fewer, or merge rare levels."
        )
