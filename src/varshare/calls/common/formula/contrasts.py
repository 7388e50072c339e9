"""Which columns each term gets, as R's `model.matrix` decides with treatment contrasts."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product

import numpy as np

from varshare.calls.common.formula.origins import CATEGORY, Powers, movable, moved, powers_of
from varshare.data.table import Table
from varshare.data.terms.coding import Cells, Coding
from varshare.data.terms.expression import (
    Call,
    Column,
    Expression,
    Term,
    is_call,
    name_of,
    unwrapped,
)
from varshare.data.terms.inputs import as_term
from varshare.data.terms.variables import Variables, settings_of
from varshare.errors import VarshareError
from varshare.models.margins import subsets
from varshare.summaries.capacity import MOST_COLUMNS

PREDICTORS = ("given", "x")
Factors = frozenset[Expression]


class Model:
    """The terms of every role, in the order in which they enter: given ones, then the simplest."""

    def __init__(
        self, table: Table, found: Mapping[str, tuple[Variables, list[Term]]], invariant: bool
    ) -> None:
        """If `invariant`, a term leaves nothing to another that could enter after it."""
        self._invariant = invariant
        self._found, self._entered = found, dict[tuple[str, str], Factors]()
        self._keys: dict[str, dict[Expression, Expression]] = {}
        self.powers: dict[tuple[str, str], list[Powers]] = {}
        for role in (*PREDICTORS, *found.keys() - PREDICTORS):
            if role in found:
                variables, terms = found[role]
                categories = {f for t in terms for f in t.factors if variables.is_category(f)}
            else:
                terms = list(map(as_term, table.names(role)))
                categories = set(map(Column, table.names(role, "group")))
            self._keys[role] = {f: Call(CATEGORY, (unwrapped(f),)) for f in categories}
            for term in sorted(terms, key=lambda t: len(t.factors)) if role in PREDICTORS else ():
                self._entered[role, term] = self._set(role, term.factors)
                self.powers[role, term] = powers_of(
                    [self._keys[role].get(f, f) for f in term.factors]
                )

    def _set(self, role: str, factors: Iterable[Expression]) -> Factors:
        """In which a column of labels is the same variable with factor() as without."""
        return frozenset(self._keys[role].get(factor, factor) for factor in factors)

    def centrable(self, role: str, intercept: bool) -> dict[Term, list[Expression]]:
        """For each product, the numbers whose origin the other terms make irrelevant."""
        variables, terms = self._found[role]
        if not self._invariant:
            entered = (each for (its, _), each in self.powers.items() if its in ("given", role))
            fitted = [Powers()] * intercept + [powers for each in entered for powers in each]
            terms = terms * (role in PREDICTORS)
            return {term: movable(self.powers[role, term][-1], fitted) for term in terms}
        found: dict[Term, list[Expression]] = {}
        for term in (term for term in terms if len(term.factors) > 1):
            chosen = found.setdefault(term, [])
            for number in term.factors:
                if variables.is_category(number) or is_call(number, "poly"):
                    continue
                if all(self._spans(role, term, [number, *each]) for each in subsets(chosen)):
                    chosen.append(number)
        return found

    def codings(
        self,
        role: str,
        cells: Mapping[Term, Cells],
        origins: Mapping[Term, Mapping[Expression, float]],
    ) -> list[Coding]:
        codings, width = [], 0
        for term in self._found[role][1]:
            coding = self._coding(role, term, cells.get(term), origins.get(term, {}))
            if len(term.factors) > 1:
                own = self._set(role, term.factors)
                coding.margins = [(its, str(t)) for (its, t), f in self._entered.items() if f < own]
            codings.append(coding)
            _require_room(term, width := width + len(coding.names))
        return codings

    def _spans(self, role: str, term: Term, without: Sequence[Expression]) -> bool:
        """Whether the terms before this one can fit it `without` some of its variables."""
        whole = self._set(role, term.factors)
        if not (margin := whole - self._set(role, without)):
            return True
        for (its, name), other in self._entered.items() if role in PREDICTORS else ():
            if (its, name) == (role, term):
                break
            counts = margin <= other and (not self._invariant or its == "given" or other < whole)
            if counts and all(is_call(factor, CATEGORY) for factor in other - margin):
                return True
        return False

    def _coding(
        self, role: str, term: Term, cells: Cells | None, origins: Mapping[Expression, float]
    ) -> Coding:
        variables = self._found[role][0]
        categories = list(filter(variables.is_category, term.factors))
        numbers = [factor for factor in term.factors if factor not in categories]
        coding = Coding(str(term), term.factors, categories, numbers, [str(term)], cells)
        shown = {n: n if self._invariant else moved(n, origins) for n in numbers}
        own, coding.origins = {number: _column_names(shown[number]) for number in numbers}, origins
        coding.numbers = [number if number in origins else shown[number] for number in numbers]
        # The first factor varies fastest.
        products = [
            places[::-1] for places in product(*(range(len(own[n])) for n in numbers[::-1]))
        ]
        if cells is None:
            if numbers:
                coding.names = [
                    ":".join(own[n][at] for n, at in zip(numbers, places, strict=True))
                    for places in products
                ]
            return coding
        contrasted = [self._spans(role, term, [c]) for c in categories]
        if not numbers and (role != "x" or not any(contrasted)):
            return coding
        kept = np.flatnonzero((cells.ranks[:, contrasted] > 0).all(axis=1)).tolist()
        _require_room(term, len(kept) * len(products))
        for category, levels in zip(categories, cells.levels, strict=True):
            own[category] = [f"{name_of(category)}[{level}]" for level in levels]
        columns = []
        for cell, (which, places) in product(kept, enumerate(products)):
            at = dict(zip([*categories, *numbers], [*cells.ranks[cell], *places], strict=True))
            name = ":".join(own[factor][at[factor]] for factor in term.factors)
            columns.append(([at[factor] for factor in term.factors[::-1]], name, which, cell))
        coding.names = []
        coding.slots = np.full((len(products), len(cells.ranks)), len(columns))
        for slot, (_, name, which, cell) in enumerate(sorted(columns)):
            coding.names.append(name)
            coding.slots[which, cell] = slot
        return coding


def _column_names(number: Expression) -> Sequence[str]:
    if isinstance(number, Call) and number.function == "poly":
        return [f"{number}[{power + 1}]" for power in range(int(settings_of(number)[0]))]
    return [name_of(number)]


def _require_room(term: Term, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise VarshareError(
            f"With {term}, the terms have {columns:,} columns, counting each cell of an "
            f"interaction, and the limit is {MOST_COLUMNS:,}. Use fewer terms, or merge rare "
            "levels."
        )
