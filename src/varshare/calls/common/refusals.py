"""Refusals that several calls share."""

from varshare.arrays import Floats
from varshare.data.table import Table
from varshare.errors import VarshareError
from varshare.present import words
from varshare.summaries.scale import is_constant

FEWEST_ROWS = 3


def constant_outcome(name: str, value: float, n: int) -> VarshareError:
    return VarshareError(
        f"{name!r} is {value:.15g} on all {words.count(n, 'row')}, so there is no variance to "
        "explain. Check that it is the outcome that you meant."
    )


def require_variance(table: Table, values: Floats, n: int) -> None:
    """For all the outcome's values, in memory. `n` counts them with their repeats."""
    if n > 1 and is_constant(values):
        raise constant_outcome(table.names("y")[0], values[0], table.n)
    if n < FEWEST_ROWS:
        require_rows(table, FEWEST_ROWS)


def require_rows(table: Table, fewest: int) -> None:
    """Call it after a pass."""
    if table.n < fewest:
        dropped = f" ({table.n_dropped:,} more lack a value)" if table.n_dropped else ""
        raise VarshareError(
            f"Too few rows: {table.n:,} can be used{dropped}, and at least {fewest:,} are needed. "
            "Add rows, or use fewer columns."
        )


def require_clusters(table: Table, effective_clusters: float) -> None:
    if table.has("cluster") and effective_clusters < 1 + 1e-9:
        raise VarshareError(
            f"All rows are in one cluster of {words.quoted(table.names('cluster'))}, so nothing "
            "shows how clusters differ. Check the column, or leave cluster out."
        )


def require_groups(table: Table, groups: float, has_repeats: bool) -> None:
    if groups == 1:
        raise VarshareError(
            f"All {table.n:,} rows have the same {words.quoted(table.names('x'))}, so there are no "
            "groups to compare. Choose a column that varies."
        )
    if not has_repeats:
        raise VarshareError(
            f"Every row has its own {words.quoted(table.names('x'))}, so each group is a single "
            "row and the plain formula would falsely say 100%. Use explain, which also compares "
            "nearby values."
        )


def all_given(table: Table) -> VarshareError:
    return VarshareError(
        f"{words.quoted(table.names('given'))} can account for all of "
        f"{table.names('y')[0]!r}, so no variance is left to divide. Give fewer columns."
    )
