"""Other rows, read as a table that was fitted read its own."""

from copy import deepcopy
from typing import Any

from varshare.data.batch import Batch
from varshare.data.source import Kind, Role
from varshare.data.table import Table, open_table
from varshare.data.terms.recipe import AS, Recipe, RoleRecipe
from varshare.data.terms.variables import Place

KINDS: tuple[Kind, Kind] = ("number", "group")


def source_columns(fitted: Table, role: str) -> list[str]:
    """The columns that the role's terms are made from."""
    return fitted.recipe[role].columns() if role in fitted.recipe else fitted.names(role)


def read_like(fitted: Table, role: str, data: Any) -> tuple[Batch, list[list[str]]]:
    """The role's columns with their gaps, and the labels of its groups, which have new codes."""
    if role not in fitted.recipe:
        table = _open(fitted, role, data, {kind: fitted.names(role, kind) for kind in KINDS})
        rows = table.collect()
        numbers, groups = rows.numbers.get(role + AS + "number"), role + AS + "group"
        labels = [table.labels(groups, j) for j in range(len(table.names(groups)))]
        rows.numbers = {role: numbers} if numbers else {}
        rows.groups = {role: rows.groups.get(groups, [])}
        return rows, labels
    variables, codings = deepcopy(fitted.recipe[role])
    places = variables.places.items()
    names = {kind: sorted({name for (name, _), at in places if at.kind == kind}) for kind in KINDS}
    table = _open(fitted, role, data, names)
    variables.places = {
        own: Place(role + AS + at.kind, at.kind, names[at.kind].index(own[0])) for own, at in places
    }
    if variables.labels:
        table.collect()  # The labels are known after a pass.
    for own in variables.labels:
        variables.labels[own] = table.labels(role + AS + "group", variables.places[own].position)
    for coding in codings:
        if coding.cells is not None:
            coding.cells.bind(list(map(variables.labels_of, coding.categories)))
    table.compute(Recipe({role: RoleRecipe(variables, codings)}), is_new=True)
    rows = table.collect()
    return rows, [table.labels(role, j) for j in range(len(table.names(role, "group")))]


def _open(fitted: Table, role: str, data: Any, names: dict[Kind, list[str]]) -> Table:
    roles = {role + AS + kind: Role(own, kind, True, "keep") for kind, own in names.items() if own}
    return open_table(data, roles, fitted.reading | {"categorical": None})
