"""A table whose roles hold terms. Each batch is read as usual, and its terms are then computed."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Mask
from varshare.data.batch import Batch
from varshare.data.batcher import Batcher, Place
from varshare.data.scan import unit_of
from varshare.data.source import Field
from varshare.data.terms.coding import Coding
from varshare.data.terms.expression import Call, Column, Expression, columns_in, is_call, parts
from varshare.data.terms.variables import Variables, inputs_of
from varshare.errors import VarshareError, option
from varshare.notes import aside

BENDING = ("log", "log2", "log10", "log1p", "sqrt", "exp", "^")
AS = " as "
"""A role's columns of another kind than its own are read under a role such as 'x as group'."""


class RoleRecipe(NamedTuple):
    variables: Variables
    codings: list[Coding]

    def columns(self) -> list[str]:
        """Those of the source, as the terms first name them."""
        factors = (factor for coding in self.codings for factor in coding.factors)
        return list(dict.fromkeys(name for factor in factors for name in columns_in(factor)))


class Recipe(dict[str, RoleRecipe]):
    """For each role that has terms. It holds what was learnt from the rows, but none of them."""

    @property
    def inputs(self) -> set[str]:
        """The roles under which their columns are read."""
        return {place.role for each in self.values() for place in each.variables.places.values()}

    def fields(self, read: Sequence[Field]) -> Iterator[Field]:
        """Those of the batches of terms, from those that are read."""
        inputs = self.inputs
        for role, fields in groupby(read, lambda field: field.role.split(AS)[0]):
            yield from (field for field in fields if field.role not in inputs)
            for coding in self[role].codings if role in self else ():
                if coding.is_group:
                    yield Field(role, coding.names, "group", "groups")
                elif coding.names:
                    yield Field(role, coding.names, "number", "number")

    def notes(self) -> Iterator[str]:
        for coding in self["x"].codings if "x" in self else ():
            if coding.slots is not None and coding.cells is not None and coding.cells.empty:
                empty = coding.cells.empty
                yield f"Cells of {coding.term} that have no rows, and so no effect: {empty:,}."
        for coding in self["y"].codings if "y" in self else ():
            if any(is_call(part, *BENDING) for part in parts(coding.factors[0])):
                yield aside(
                    f"Every figure is on the scale of {coding.term}. A share on another scale is "
                    "another quantity, and cannot be compared with this one."
                )

    def applied(self, batch: Batch) -> tuple[Batch, list[tuple[Variables, Coding]]]:
        """The batch of terms, and those of them that are undefined in some row."""
        inputs, undefined = self.inputs, []
        numbers = {role: each for role, each in batch.numbers.items() if role not in inputs}
        groups = {role: each for role, each in batch.groups.items() if role not in inputs}
        units = {role: batch.units[role] for role in numbers}
        for role, (variables, codings) in self.items():
            for coding in codings:
                if coding.is_group:
                    groups.setdefault(role, []).append(column := coding.groups(variables, batch))
                    is_defined = not batch.rows or column.codes.min() >= 0
                elif coding.names:
                    numbers.setdefault(role, []).append(block := coding.block(variables, batch))
                    is_defined = not np.isnan(unit := unit_of(block))
                    if not is_defined:
                        numbers[role][-1] = block = np.where(np.isfinite(block), block, np.nan)
                        block.flags.writeable, unit = False, unit_of(block, skip_nan=True)
                    units[role] = max(unit, units.get(role, 0.0))
                else:
                    continue
                undefined += [] if is_defined else [(variables, coding)]
        return Batch(batch.rows, numbers, groups, batch.objects, units), undefined


class TermBatcher(Batcher):
    def __init__(self, plain: Batcher, recipe: Recipe, is_new: bool) -> None:
        """Rows that are new to the recipe keep their gaps, but may have no undefined term."""
        vars(self).update(vars(plain))
        self.recipe, self.is_new = recipe, is_new

    def _complete(
        self, batch: Batch, gaps: Sequence[tuple[Field, Mask]], place: Place
    ) -> tuple[Batch, tuple[int, int, int]]:
        used, counted = super()._complete(batch, gaps, place)
        terms, undefined = self.recipe.applied(used)
        if undefined and (self.is_new or "drop" in self.on_missing.values()):
            numbered = batch.with_column("place", np.arange(batch.rows, dtype=float))
            used = super()._complete(numbered, gaps, place)[0]
            for variables, coding in undefined:
                if (rows := np.flatnonzero(_undefined_rows(variables, coding, used))).size:
                    row = used.take(rows[:1])
                    raise _refusal(variables, coding, row, place(int(row.column("place")[0])))
        return terms, counted


def _undefined_rows(variables: Variables, coding: Coding, batch: Batch) -> Mask:
    """Among those that have every input."""
    if coding.is_group:
        rows: Any = coding.groups(variables, batch).codes < 0
    else:
        rows = ~np.isfinite(coding.block(variables, batch)).reshape(batch.rows, -1).all(axis=1)
    for variable in coding.factors:
        for role, kind, position in map(
            variables.places.__getitem__, inputs_of(variable, variables.kind)
        ):
            if kind == "group":
                rows &= batch.groups[role][position].codes >= 0
            else:
                rows &= ~np.isnan(batch.column_at(role, position))
    return rows  # type: ignore[no-any-return]


def _refusal(variables: Variables, coding: Coding, row: Batch, place: str) -> VarshareError:
    for variable in coding.factors:
        if (
            not variables.place(variable)
            and not np.isfinite(variables.numbers(variable, row)).all()
        ):
            return undefined_value(variables, variable, row, f" at {place}")
    if coding.cells is not None and coding.groups(variables, row).codes[0] < 0:
        return coding.unseen_cell(variables, row)
    return VarshareError(f"{coding.term} is too large to compute at {place}. Rescale its columns.")


def undefined_value(
    variables: Variables, variable: Expression, row: Batch, at: str
) -> VarshareError:
    """Names the innermost part of the variable that has no finite value in this one row."""
    for part in parts(variable):
        if not isinstance(part, Call) or part.function == "=":
            continue
        if not np.isfinite(variables.numbers(part, row, computed=True)).all():
            break
    values = {
        name: variables.numbers(Column(name), row, computed=True)[0]
        for name in columns_in(part)
        if (name, "number") in variables.places
    }
    where = " and ".join(f"{name} is {value:g}" for name, value in values.items())
    way_out = "Use another transform, or remove such rows yourself."
    if is_call(part, "log", "log2", "log10") and list(values.values()) == [0]:
        way_out = (
            f"If 0 is a real value, use log1p({Column(*values)}) or another transform. If it "
            f"stands for a gap, pass {option('missing', '0')}, which holds for every column."
        )
    return VarshareError(
        f"{part} has no finite value{at}{f', where {where}' * bool(where)}. Leaving such rows out "
        f"would change the answer. {way_out}"
    )
