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
    """Some coefficients of one predictor, or the intercept."""

    predictor: str
    names: list[str]
    values: list[float | None]
    errors: Sequence[float | None] = ()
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
        slopes = list(reader.slopes(table.names("x", "number")))
        levels = list(reader.levels(table.names("x", "group"), intercept))
        constant = [reader.intercept()] if intercept and not table.has("given") else []
    linear, later = iter(slopes), iter(levels)
    in_order = [
        next(later if field.kind == "group" else linear)
        for field in table.fields
        if field.role == "x"
        for _ in field.names
    ]
    values: dict[str, float | None] = {}
    for terms in (*constant, *in_order, *linear):
        if not values.keys().isdisjoint(terms.names):
            terms.names[:] = _primed(terms.names, values)
        values.update(zip(terms.names, terms.values, strict=True))
    listed = [terms for terms in (*slopes, *levels, *constant) if terms.errors]
    return Coefficients(
        values,
        {n: error for each in listed for n, error in zip(each.names, each.errors, strict=True)},
        {name: each.predictor for each in listed for name in each.names},
        {
            t.predictor: len(c)
            for t, c in zip(levels, reader.codes, strict=True)
            if len(c) > FEW_LEVELS
        },
        [each.names[0] for each in slopes if each.values == [None]] + reader.redundant,
    )


def _primed(names: Iterable[str], taken: dict[str, Any]) -> Iterator[str]:
    for name in list(names):
        while name in taken:
            name += "'"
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

    def slopes(self, names: Sequence[str]) -> Iterator[Terms]:
        count = len(names) * self.fit.degree
        flat = [
            each.reshape(*each.shape[:-2], -1)[..., :count] for *_, each in self.curves if count
        ]
        kept = self.kept[self.fit.solution.gram.coding.width + self.given.numbers :][:count]
        values, errors = self._figures(flat, kept, kept) if count else ([], [])
        for place, (value, error) in enumerate(zip(values, errors, strict=True)):
            power, name = place // len(names) + 1, names[place % len(names)]
            yield Terms(name, [f"{name}^{power}" if power > 1 else name], [value], [error])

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
            yield Terms(name, terms, values, errors if is_listed else ())

    def intercept(self) -> Terms:
        forms = [self._constant(curve, constant) for curve, constant, _ in self.curves]
        noisy = not any(self._lone(j)[codes[0]] for j, codes in enumerate(self.codes))
        values, errors = self._figures(forms, [True], [noisy])
        return Terms("", ["intercept"], values, errors if self._has_mean() else ())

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
    return (values if np.all(defined) else np.where(defined, values, None)).tolist()  # type: ignore[call-overload]


def _in_label_order(effects: Floats, labels: list[str]) -> Codes:
    """The codes of the levels that have rows."""
    return np.array(in_label_order(np.flatnonzero(~np.isnan(effects)).tolist(), labels))
