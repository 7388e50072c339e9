"""The random terms: for each factor an intercept with its correlated slopes, and any others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Groups
from varshare.models.linear.rank import whitening
from varshare.summaries.scale import row_units


class Slopes(NamedTuple):
    """Columns whose coefficients differ between the levels of a factor."""

    factor: int
    names: Sequence[str]
    columns: Floats
    """A row for each name."""
    correlated: bool
    """With each other and with the factor's intercept."""
    intercept: bool = True
    """Whether the factor has one."""


class RedundantSlopes(Exception):
    """Its argument is the slopes, of which one is constant or repeats the others."""


class Term(NamedTuple):
    """Effects that every level of a factor draws from one covariance matrix."""

    factor: int
    groups: Groups
    names: Sequence[str | None]
    """Of the user's columns. None for the intercept."""
    columns: Sequence[Floats | None]
    """None for ones. They are orthonormal, so the term's variance is the trace of its matrix."""
    forms: Floats
    """`columns`, as linear forms in the user's."""

    def turned(self, axes: Floats) -> "Term":
        """The same term, with an effect along each of these orthonormal columns."""
        if len(axes) == 1:
            return self
        columns = [np.ones(len(self.groups.codes)) if z is None else z for z in self.columns]
        return self._replace(columns=list(axes.T @ columns), forms=axes.T @ self.forms)


def random_terms(
    factors: Sequence[Groups], slopes: Sequence[Slopes] = (), counts: Floats | None = None
) -> list[Term]:
    """Those with most levels come first. `factors` may have empty levels."""
    factors, terms = [factor.compact()[0] for factor in factors], []
    replaced = {each.factor for each in slopes if each.correlated or not each.intercept}
    for k, groups in enumerate(factors):
        terms += [Term(k, groups, [None], [None], np.eye(1))] * (k not in replaced)
    for each in slopes:
        units = row_units(each.columns)[:, None]
        columns = each.columns / units
        if not np.ptp(columns, axis=1).all():
            raise RedundantSlopes(each)
        if each.correlated:
            terms.append(_correlated(factors[each.factor], each, columns, units, counts))
            continue
        # Without a correlation the origin is part of the model, so these are not centred.
        sizes = np.sqrt(np.average(columns**2, axis=1, weights=counts))[:, None]
        for name, column, size in zip(each.names, columns / sizes, sizes * units, strict=True):
            terms.append(Term(each.factor, factors[each.factor], [name], [column], 1 / size[None]))
    return sorted(terms, key=lambda term: (-term.groups.size, None not in term.names, term.factor))


def _correlated(
    groups: Groups, slopes: Slopes, columns: Floats, units: Floats, counts: Floats | None
) -> Term:
    means = np.average(columns, axis=1, weights=counts)[:, None] * slopes.intercept
    centred = columns - means
    weighted = centred / centred.shape[1] if counts is None else centred * (counts / counts.sum())
    whitened = whitening(weighted @ centred.T)
    if len(whitened) < len(columns):
        raise RedundantSlopes(slopes)
    forms, kept = np.eye(len(columns) + 1), slice(not slopes.intercept, None)
    forms[1:, :1], forms[1:, 1:] = -whitened @ means, whitened / units.T
    names, effects = [None, *slopes.names], [None, *(whitened @ centred)]
    return Term(slopes.factor, groups, names[kept], effects[kept], forms[kept, kept])
