"""What terms must learn from all the rows before any batch of them can be computed.

That is a column's mean or its orthogonal polynomials, and the cells of an interaction. One pass
serves them all, unless one is within another. Terms such as log(x) need none.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from varshare.calls.common.formula.contrasts import Model
from varshare.calls.common.formula.origins import far_origins
from varshare.data.batch import Batch, Groups
from varshare.data.levels import in_label_order
from varshare.data.table import Table
from varshare.data.terms.coding import Cells
from varshare.data.terms.expression import Call, Column, Expression, Term, is_call, parts
from varshare.data.terms.functions import LEARNING
from varshare.data.terms.inputs import Inputs
from varshare.data.terms.recipe import Recipe, RoleRecipe, undefined_value
from varshare.data.terms.variables import Variables, arguments_of, label_test, settings_of
from varshare.errors import VarshareError
from varshare.present import words
from varshare.summaries.cells import SeenCells
from varshare.summaries.quadrature import GaussRule
from varshare.summaries.totals import total


def learn_terms(table: Table, computed: Sequence[Inputs], invariant: bool, intercept: bool) -> None:
    """Make a table of inputs one of terms.

    `invariant` takes each number's mean from it in an interaction, wherever that leaves the fit
    as it is. The product then keeps its digits apart from its margins. Otherwise only a number far
    from 0 is moved, such as a timestamp, since that changes the margins' coefficients.
    """
    found = {inputs.name: inputs.found(table.fields) for inputs in computed}
    model = Model(table, found, invariant)
    lessons = {
        role: _Lessons(variables, terms, model.centrable(role, intercept))
        for role, (variables, terms) in found.items()
    }
    while due := [need for each in lessons.values() for need in each.due()]:
        summaries = total(table.fold, partial(_summaries, due))
        for need, summary in zip(due, summaries, strict=True):
            need.learn(table, summary)
    recipe = Recipe()
    for role, each in lessons.items():
        each.require_spread()
        origins = {}
        for term, numbers in each.centrable.items():
            at = {number: each.locations[number] for number in numbers}
            origins[term] = {number: at[number].mean for number in at}
            if not invariant:
                extents = {number: (at[number].low, at[number].high) for number in at}
                origins[term] = far_origins(model.powers[role, term][-1], extents)
        codings = model.codings(role, each.cells, origins)
        recipe[role] = RoleRecipe(each.variables, codings)
    table.compute(recipe)


def _summaries(due: Sequence[Any], batch: Batch) -> list[Any]:
    return [need.summary(batch) for need in due]


class _Lessons:
    """Of one role."""

    def __init__(
        self, variables: Variables, terms: Sequence[Term], centrable: dict[Term, list[Expression]]
    ) -> None:
        self.variables, self.centrable = variables, centrable
        self.cells: dict[Term, Cells] = {}
        self.locations: dict[Expression, _Location] = {}
        every = [part for term in terms for factor in term.factors for part in parts(factor)]
        self.calls = [part for part in every if isinstance(part, Call) and _points(part)]
        self.tests = list(dict.fromkeys(filter(None, map(label_test, every))))
        self.crossed = {
            term: categories
            for term in terms
            if len(term.factors) > 1
            and (categories := list(filter(variables.is_category, term.factors)))
        }

    def due(self) -> Iterator[Any]:
        """What is not yet learnt, but can be."""
        variables, points = self.variables, dict[Expression, int]()
        for name, label in self.tests:
            if (name, "group") not in variables.labels:
                yield _Labels(variables, name, label)
        for call in self.calls:
            points[_argument(call)] = max(points.get(_argument(call), 0), _points(call))
        for argument, size in points.items():
            if argument not in variables.learnt and self._is_known(argument):
                yield _Moments(variables, argument, size)
        for number in dict.fromkeys(n for numbers in self.centrable.values() for n in numbers):
            if number not in self.locations and self._is_known(number):
                yield _Centre(variables, number, self.locations)
        for term, categories in self.crossed.items():
            if term not in self.cells and all(map(self._is_known, categories)):
                yield _Crossing(variables, categories, term, self.cells)

    def _is_known(self, expression: Expression) -> bool:
        within, variables = list(parts(expression)), self.variables
        tests = filter(None, map(label_test, within))
        if any((name, "group") not in variables.labels for name, _ in tests):
            return False
        calls = [call for call in self.calls if call in within]
        if not all(_argument(call) in variables.learnt for call in calls):
            return False
        self.require_spread(calls)
        return True

    def require_spread(self, calls: Sequence[Call] | None = None) -> None:
        for call in self.calls if calls is None else calls:
            distinct = len(self.variables.learnt[_argument(call)].diagonal)
            if distinct < _points(call) and is_call(call, "poly", "scale"):
                raise VarshareError(
                    f"{call} needs {_points(call)} distinct values of {_argument(call)}, and the "
                    f"rows have {distinct}. "
                    + ("Use a lower degree." if distinct > 1 else "Leave it out.")
                )


def _argument(call: Call) -> Expression:
    first: Expression = (arguments_of(call) or [])[0]
    return first


def _points(call: Call) -> int:
    """Of the quadrature rule that a function needs. It is 0 for one that learns nothing."""
    if call.function == "poly":
        degree, raw = settings_of(call)
        return 0 if raw else int(degree) + 1
    return 2 * (call.function in LEARNING)


class _Moments(NamedTuple):
    variables: Variables
    of: Expression
    size: int

    def summary(self, batch: Batch) -> GaussRule:
        values = self.variables.numbers(self.of, batch, computed=True)
        if not (finite := np.isfinite(values)).all():
            row = batch.take(np.flatnonzero(~finite)[:1])
            raise undefined_value(self.variables, self.of, row, "")
        return GaussRule.of(values, batch.counts, self.size)

    def learn(self, table: Table, rule: GaussRule) -> None:
        self.variables.learnt[self.of] = rule.recurrence


class _Location(NamedTuple):
    rows: int
    mean: float
    low: float
    high: float

    def merge(self, other: "_Location") -> "_Location":
        rows = self.rows + other.rows
        mean = self.mean + (other.mean - self.mean) * (other.rows / rows)
        return _Location(rows, mean, min(self.low, other.low), max(self.high, other.high))


class _Centre(NamedTuple):
    variables: Variables
    of: Expression
    store: dict[Expression, _Location]

    def summary(self, batch: Batch) -> _Location:
        """An undefined value passes, to be refused with its row once the term is computed."""
        is_input = isinstance(self.of, Column) and (self.of.name, "number") in self.variables.places
        values = self.variables.numbers(self.of, batch, computed=is_input)
        with np.errstate(all="ignore"):
            figures = float(values.mean()), float(values.min()), float(values.max())
        return _Location(batch.rows, *(figures if math.isfinite(figures[0]) else (0.0,) * 3))

    def learn(self, table: Table, location: _Location) -> None:
        self.store[self.of] = location


class _Labels:
    """The pass itself makes the table learn them."""

    def __init__(self, variables: Variables, name: str, label: str) -> None:
        self.variables, self.name, self.label = variables, name, label

    def summary(self, batch: Batch) -> None:
        return None

    def learn(self, table: Table, summary: None) -> None:
        role, _, position = self.variables.places[self.name, "group"]
        labels = self.variables.labels[self.name, "group"] = table.labels(role, position)
        if self.label not in labels and not table.segment:
            raise VarshareError(
                f"{self.name!r} is never {self.label!r}. Its labels are {words.quoted(labels)}."
            )


class _Crossing:
    def __init__(
        self,
        variables: Variables,
        categories: list[Expression],
        term: Term,
        store: dict[Term, Cells],
    ) -> None:
        self.variables, self.categories, self.term, self.store = variables, categories, term, store

    def summary(self, batch: Batch) -> SeenCells:
        return SeenCells.of([self.variables.groups(each, batch) for each in self.categories])

    def learn(self, table: Table, seen: SeenCells) -> None:
        self.variables.take_labels(self.categories, table.labels)
        labels, levels, ranks = list(map(self.variables.labels_of, self.categories)), [], []
        for own, codes in zip(labels, seen.codes, strict=True):
            used = in_label_order(np.unique(codes).tolist(), own)
            rank = np.zeros(len(own), np.int64)
            rank[used] = np.arange(len(used))
            levels.append([own[code] for code in used])
            ranks.append(Groups(rank[codes], max(len(used), 1)))
        self.store[self.term] = Cells(levels, SeenCells.of(ranks).codes.T)
        self.store[self.term].bind(labels)
