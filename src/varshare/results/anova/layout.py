"""The factors of a table. In a wide one, the outcome's columns are the levels of one more."""

from varshare.data.batch import Batch
from varshare.data.table import Table
from varshare.models.anova.units import stacked

MEASURE = "measure"


def is_wide(table: Table) -> bool:
    return len(table.names("y")) > 1


def factor_names(table: Table) -> list[str]:
    name = table.stated.get("within", MEASURE)
    while name in table.names("x") + table.names("given"):
        name += "_"
    return table.names("x") + [name] * is_wide(table)


def factor_labels(table: Table, factor: int) -> list[str]:
    return table.labels("x", factor) if factor < len(table.names("x")) else table.names("y")


def in_long_form(table: Table, rows: Batch) -> Batch:
    return stacked(rows) if is_wide(table) else rows
