"""Match the names that a user typed to the columns that a table has."""

import difflib
import fnmatch
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from varshare.errors import VarshareError

MOST_COLUMNS_LISTED = 12


def fold(name: Any) -> str:
    """A name without the differences that people do not mean: case and stray spaces."""
    return " ".join(str(name).split()).casefold()


def find_columns(wanted: Sequence[Any], available: Sequence[Any], patterns: bool) -> list[int]:
    """The position of each wanted column. With `patterns`, 'gene_*' stands for all that match."""
    exact = {name: position for position, name in enumerate(available)}
    distinct = len(exact) == len(available)
    positions: list[int] = []
    for name in wanted:
        if distinct and name in exact:
            positions.append(exact[name])
        else:
            positions += _search(name, available, patterns)
    return positions


def _search(name: Any, available: Sequence[Any], patterns: bool) -> list[int]:
    folded: defaultdict[str, list[int]] = defaultdict(list)
    for position, column in enumerate(available):
        folded[fold(column)].append(position)
    alike = folded.get(fold(name), [])
    found = [position for position in alike if available[position] == name] or alike
    if len(found) > 1:
        places = " and ".join(f"{position + 1} ({available[position]!r})" for position in found)
        raise VarshareError(
            f"The name {name!r} is repeated: it fits columns {places}. "
            "Give those columns different names."
        )
    if not found and patterns and any(sign in str(name) for sign in "*?"):
        matches = fnmatch.filter(folded, fold(name).replace("[", "[[]"))
        found = sorted(position for match in matches for position in folded[match])
    if not found:
        raise unknown_column(name, available)
    return found


def unknown_column(name: Any, available: Sequence[Any]) -> VarshareError:
    spellings = {fold(column): column for column in available}
    if nearest := difflib.get_close_matches(fold(name), spellings, n=1):
        return VarshareError(
            f"No column is named {name!r}. Did you mean {spellings[nearest[0]]!r}?"
        )
    listed = ", ".join(repr(column) for column in available[:MOST_COLUMNS_LISTED])
    if len(available) > MOST_COLUMNS_LISTED:
        listed += f" and {len(available) - MOST_COLUMNS_LISTED:,} more"
    hint = f"The columns are {listed}." if listed else "The table has no columns."
    return VarshareError(f"No column is named {name!r}. {hint}")
