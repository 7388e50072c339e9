"""Which columns make up each predictor."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from varshare.data.names import find_columns
from varshare.data.source import as_list
from varshare.data.table import Table
from varshare.errors import VarshareError

MOST_PREDICTORS = 1_000


class Bundles(NamedTuple):
    names: list[str]
    members: list[list[int]]
    """Each predictor's positions among the table's x columns."""


def columns_of(data: Any, x: Any) -> Any:
    """`x` with any bundles opened up."""
    entries = _entries(data, x)
    if entries is None:
        return x
    return list(dict.fromkeys(column for _, columns in entries for column in columns))


def bundles_of(table: Table, data: Any, x: Any) -> Bundles:
    found, entries = term_positions(table, "x"), _entries(data, x)
    if entries is not None:
        positions, found = dict(reversed(found)), []
        distinct = list(dict.fromkeys(name for name, _ in table.terms("x")))
        for bundle, wanted in entries:
            names = (distinct[i] for i in find_columns(list(map(str, wanted)), distinct, True))
            own = [(name, positions[name]) for name in dict.fromkeys(names)]
            found += own if bundle is None else [(bundle, [at for _, its in own for at in its])]
    elif isinstance(x, Mapping):  # Of arrays, where a matrix is a bundle.
        ends = np.cumsum([v.shape[1] if getattr(v, "ndim", 1) == 2 else 1 for v in x.values()])
        if ends[-1] == len(found):
            blocks = np.split(np.arange(len(found)), ends[:-1])
            found = [(str(name), block.tolist()) for name, block in zip(x, blocks, strict=True)]
    if len(found) > MOST_PREDICTORS:
        raise VarshareError(
            f"There are {len(found):,} predictors, and the limit is {MOST_PREDICTORS:,}. Use "
            "fewer, or bundle some."
        )
    return Bundles(_distinct([name for name, _ in found]), [members for _, members in found])


def term_positions(table: Table, role: str) -> list[tuple[str, list[int]]]:
    """Each of the role's terms, with its positions among the columns."""
    found, start = [], 0
    for name, columns in table.terms(role):
        found.append((name, list(range(start, start := start + len(columns)))))
    return found


def interactions_of(table: Table) -> list[tuple[list[int], list[int]]]:
    """For each in x, its positions among the given and x columns, and those of its margins."""
    given = len(table.names("given"))
    positions = {("given", term): its for term, its in term_positions(table, "given")}
    positions |= {("x", t): [given + at for at in its] for t, its in term_positions(table, "x")}
    return [
        (positions["x", coding.term], [at for margin in coding.margins for at in positions[margin]])
        for coding in (table.recipe["x"].codings if "x" in table.recipe else ())
        if coding.margins
    ]


def _entries(data: Any, x: Any) -> list[tuple[str | None, list[Any]]] | None:
    """Each bundle's name and columns, with None for a lone column. None without any bundle."""
    items = x if isinstance(x, list | tuple) else [x]
    if data is None or not any(isinstance(item, Mapping) for item in items):
        return None
    entries: list[tuple[str | None, list[Any]]] = []
    for item in items:
        bundles = item.items() if isinstance(item, Mapping) else [(None, item)]
        for name, given in bundles:
            columns = as_list(given)
            if not columns or not all(isinstance(column, str | int) for column in columns):
                raise VarshareError(
                    f"The predictor {name!r} does not list column names. Write it as in "
                    "x={'background': ['age', 'sex'], 'dose': 'dose'}."
                )
            entries.append((None if name is None else str(name), columns))
    return entries


def _distinct(names: Sequence[str]) -> list[str]:
    taken: dict[str, None] = {}
    for name in names:
        label, copy = name, 1
        while label in taken:
            copy += 1
            label = f"{name} ({copy})"
        taken[label] = None
    return list(taken)
