"""The values of a role's variables in a batch of the columns that they are made from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Batch, Groups
from varshare.data.levels import read_only
from varshare.data.source import Kind
from varshare.data.terms.expression import (
    FACTORS,
    LOGICAL,
    Call,
    Column,
    Constant,
    Expression,
    is_call,
    unwrapped,
)
from varshare.data.terms.functions import FUNCTIONS, LEARNING, Recurrence

TRUTHS = ["FALSE", "TRUE"]
Input: TypeAlias = tuple[str, Kind]
"""A column's name, and the kind that is asked of it."""


class Place(NamedTuple):
    """Where a batch has an input."""

    role: str
    kind: Literal["number", "group", "any"]
    position: int
    """Among the role's columns of that kind."""


def arguments_of(call: Call) -> list[Any] | None:
    """One for each of the function's parameters: an expression, or else its default."""
    pairs = [
        each.arguments if isinstance(each, Call) and each.function == "=" else (None, each)
        for each in call.arguments
    ]
    names = [None if name is None else str(name) for name, _ in pairs]
    return FUNCTIONS[call.function].bound([value for _, value in pairs], names)


def settings_of(call: Call) -> list[float]:
    """The constants that follow the first argument of a function that learns."""
    return [getattr(each, "value", each) for each in (arguments_of(call) or ())[1:]]


def label_test(expression: Expression) -> tuple[str, str] | None:
    """The column and the label, in `sex == "f"` or its like."""
    match expression:
        case Call("==" | "!=", (Column(name), Constant(str(label)))):
            return name, label
        case Call("==" | "!=", (Constant(str(label)), Column(name))):
            return name, label
    return None


def as_it_stands(variable: Expression, kind: Kind) -> Input | None:
    """The input that a variable is, where nothing needs computing."""
    if isinstance(variable, Column):
        return variable.name, kind
    if is_call(variable, *FACTORS) and isinstance(inner := unwrapped(variable), Column):
        return inner.name, "number" if kind == "number" else "group"
    return None


def inputs_of(variable: Expression, kind: Kind) -> Iterator[Input]:
    if own := as_it_stands(variable, kind):
        yield own
    elif test := label_test(variable):
        yield test[0], "group"
    elif isinstance(variable, Call):
        for argument in arguments_of(variable) or ():
            yield from inputs_of(argument, "number")


@dataclass
class Variables:
    kind: Kind
    """The role's."""
    places: Mapping[Input, Place]
    labels: dict[Input, Sequence[str]] = field(default_factory=dict)
    """By code, for the inputs whose labels matter."""
    learnt: dict[Expression, Recurrence] = field(default_factory=dict)
    """For the first argument of each function that learns from the rows."""

    def place(self, variable: Expression) -> Place | None:
        own = as_it_stands(variable, self.kind)
        return own and self.places[own]

    def is_category(self, variable: Expression) -> bool:
        if place := self.place(variable):
            return place.kind == "group"
        return self.kind != "number" and is_call(unwrapped(variable), *LOGICAL)

    def take_labels(
        self, categories: Sequence[Expression], labels: Callable[[str, int], list[str]]
    ) -> None:
        """From a table's `labels`, once a pass has seen them."""
        for own in filter(None, (as_it_stands(category, self.kind) for category in categories)):
            self.labels[own] = labels(self.places[own].role, self.places[own].position)

    def labels_of(self, category: Expression) -> Sequence[str]:
        own = as_it_stands(category, self.kind)
        return self.labels[own] if own else TRUTHS

    def groups(self, category: Expression, batch: Batch) -> Groups:
        """An undefined comparison has a negative code."""
        if place := self.place(category):
            return batch.groups[place.role][place.position]
        truths = np.nan_to_num(self.numbers(category, batch), nan=-1.0)
        return Groups(read_only(truths.astype(np.int64)), len(TRUTHS))

    def numbers(self, variable: Expression, batch: Batch, computed: bool = False) -> Floats:
        """One for each row or, from `poly`, powers by rows. What is within a variable is `computed`
        from numbers, whatever the role's kind."""
        if place := not computed and self.place(variable):
            return batch.column_at(place.role, place.position)
        with np.errstate(all="ignore"):
            values = self._computed(variable, batch)
        return values if np.ndim(values) else np.full(batch.rows, values)

    def _computed(self, expression: Any, batch: Batch) -> Any:
        if isinstance(expression, Column):
            place = self.places[expression.name, "number"]
            return batch.column_at(place.role, place.position)
        if not isinstance(expression, Call):
            return getattr(expression, "value", expression)
        if test := label_test(expression):
            place, labels = self.places[test[0], "group"], self.labels[test[0], "group"]
            holds = (np.array(labels, object) == test[1]) == (expression.function == "==")
            codes = batch.groups[place.role][place.position].codes
            return np.append(holds, np.nan)[np.minimum(codes, len(labels))]
        arguments = arguments_of(expression) or []
        values = [self._computed(argument, batch) for argument in arguments]
        if expression.function in LEARNING:
            values.insert(0, self.learnt.get(arguments[0]))
        return FUNCTIONS[expression.function].apply(*values)
