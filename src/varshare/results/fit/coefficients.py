"""A fit's coefficients under the user's names, with their standard errors."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.levels import in_label_order
from varshare.data.table import Table
from varshare.models.linear.curve import Curve
from varshare.models.linear.layout import FEW_LEVELS
from varshare.models.linear.regression import Regression


class Terms(NamedTuple):
    """The slopes, one category's levels, or the intercept."""

    predictors: list[str]
    names: list[str]
    values: list[float | None]
    errors: Sequence[float | None]
    """Empty for a category of many levels."""


class Coefficients(NamedTuple):
    values: dict[str, float | None]
    """The intercept first, then the lowest power first."""
    errors: dict[str, float | None]
    """Of the slopes, then of the small categories' levels, then of the intercept."""
    predictors: dict[str, str]
    """Whose each of those is."""
    unlisted: dict[str, int]
    """The categories of many levels, and the number of those."""
    redundant: list[str]
    """The terms that added nothing."""


def coefficients_of(
    table: Table, fit: Regression, labels: Sequence[list[str]], intercept: bool
) -> Coefficients:
    """`labels` are those of the categories in x. Given columns get no coefficients.

    A level is measured from its category's first label. Without an intercept, the first category
    keeps all its levels in the intercept's place.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        reader = _Reader(fit, labels)
        slopes = reader.slopes(table.names("x", "number"))
        levels = list(reader.levels(table.names("x", "group"), intercept)) if labels else []
        constant = [reader.intercept()] if intercept and not table.has("given") else []
    # The levels stand where their category does among the numbers, and the higher powers last.
    pieces, start, later = [(each, slice(None)) for each in constant], 0, iter(levels)
    for field in (field for field in table.fields if field.role == "x" and levels):
        if field.kind == "group":
            pieces.append((next(later), slice(None)))
        else:
            pieces.append((slopes, slice(start, start := start + len(field.names))))
    values: dict[str, float | None] = {}
    for terms, part in (*pieces, (slopes, slice(start, None))):
        names = terms.names[part]
        if not values.keys().isdisjoint(names) or len(set(names)) < len(names):
            terms.names[part] = names = list(_primed(names, set(values)))
        values.update(zip(names, terms.values[part], strict=True))
    errors, predictors = dict[str, float | None](), dict[str, str]()
    for terms in (slopes, *levels, *constant):
        errors.update(zip(terms.names, terms.errors, strict=False))
        predictors.update(zip(terms.names, terms.predictors, strict=False))
    counts = zip(table.names("x", "group"), map(len, reader.codes), strict=True)
    lost = [name for name, value in zip(slopes.names, slopes.values, strict=True) if value is None]
    unlisted = {name: count for name, count in counts if count > FEW_LEVELS}
    return Coefficients(values, errors, predictors, unlisted, lost + reader.redundant)


def _primed(names: Iterable[str], taken: set[str]) -> Iterator[str]:
    for name in names:
        while name in taken:
            name += "'"
        taken.add(name)
        yield name


class _Reader:
    """Reads each coefficient off the fitted curve, and the same off its errors' directions."""

    def __init__(self, fit: Regression, labels: Sequence[list[str]]) -> None:
        self.fit, self.labels, self.given = fit, labels, fit.curve.basis.given
        self.kept, self.redundant = fit.solution.whitening.diagonal() != 0, list[str]()
        effects = fit.curve.effects[self.given.categories :]
        self.codes = list(map(_in_label_order, effects, labels))
        curves = [fit.curve, *([fit.errors.directions] if fit.errors else [])]
        self.curves = [(curve, *curve.in_powers()) for curve in curves]

    def slopes(self, names: list[str]) -> Terms:
        if not names:
            return Terms([], [], [], [])
        powers = range(2, self.fit.degree + 1)
        terms = names + [f"{name}^{power}" for power in powers for name in names]
        powers_asked = (each[..., : self.fit.degree, :] for *_, each in self.curves)
        flat = [each.reshape(*each.shape[:-2], len(terms)) for each in powers_asked]
        kept = self.kept[self.fit.solution.gram.coding.width + self.given.numbers :][: len(terms)]
        return Terms(names * self.fit.degree, terms, *self._figures(flat, kept, kept))

    def levels(self, names: Sequence[str], intercept: bool) -> Iterator[Terms]:
        solution = self.fit.solution
        for place, (name, codes) in enumerate(zip(names, self.codes, strict=True)):
            j, is_whole = self.given.categories + place, not (intercept or place)
            kept = self.kept[solution.gram.coding.blocks[j]]
            is_fixed = kept.all() and not self._is_tied(j)
            if len(codes) == 1 or not is_fixed:
                is_lost = len(codes) == 1 or (any(self.given) and len(kept) and not kept.any())
                self.redundant.append(name if is_lost else f"some levels of {name}")
            shown, is_listed = codes[not is_whole :], len(codes) <= FEW_LEVELS
            forms = [
                curve.effects[j][..., shown]
                - curve.effects[j][..., codes[:1]]
                + (self._constant(curve, constant) if is_whole else 0.0)
                for curve, constant, _ in self.curves[: 1 + is_listed]
            ]
            lone = self._lone(j)
            noisy = ~lone[shown] & is_fixed & (self._has_mean() if is_whole else not lone[codes[0]])
            known = np.full(len(shown), name not in self.redundant)
            values, errors = self._figures(forms, known, noisy)
            labels = self.labels[place]
            terms = [f"{name}[{labels[code]}]" for code in shown.tolist()]
            yield Terms([name] * is_listed * len(terms), terms, values, errors if is_listed else ())

    def intercept(self) -> Terms:
        forms = [self._constant(curve, constant) for curve, constant, _ in self.curves]
        noisy = not any(self._lone(j)[codes[0]] for j, codes in enumerate(self.codes))
        values, errors = self._figures(forms, np.True_, np.bool_(noisy))
        return Terms([""], ["intercept"], values, errors if self._has_mean() else ())

    def _has_mean(self) -> bool:
        """Whether the errors' directions reach the curve's height."""
        return not self.fit.solution.layout.base

    def _is_tied(self, category: int) -> bool:
        """Whether an absorbed category, other than the first, may repeat the others."""
        absorption = self.fit.solution.absorption
        if absorption is None or category not in absorption.categories[not any(self.given) :]:
            return False
        return absorption.rank <= sum(int(np.count_nonzero(w)) - 1 for w in absorption.weights)

    def _lone(self, category: int) -> Any:
        lone = self.fit.errors.lone_levels[category] if self.fit.errors else None
        return np.zeros(len(self.fit.curve.effects[category]), bool) if lone is None else lone

    def _constant(self, curve: Curve, constant: Any) -> Any:
        firsts = (
            each[..., codes[0]] for each, codes in zip(curve.effects, self.codes, strict=True)
        )
        return np.asarray(sum(firsts, constant))[..., None]

    def _figures(
        self, forms: Sequence[Floats], known: Any, noisy: Any
    ) -> tuple[list[float | None], list[float | None]]:
        values, errors = forms[0].astype(np.float64), [None] * len(forms[0])
        if self.fit.errors is not None and len(forms) > 1:
            errors = _or_none(self.fit.errors.of(forms[1]), noisy)
        return _or_none(values, known), list(errors)


def _or_none(values: Floats, defined: Any) -> Any:
    return (values if defined.all() else np.where(defined, values, None)).tolist()  # type: ignore[call-overload]


def _in_label_order(effects: Floats, labels: list[str]) -> Codes:
    """The codes of the levels that have rows."""
    return np.array(in_label_order(np.flatnonzero(~np.isnan(effects)).tolist(), labels))
