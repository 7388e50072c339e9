"""Match the names that a user typed to the columns that a table has."""

import fnmatch
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from varshare.errors import FORMULA_CALLS, VarshareError

MOST_COLUMNS_LISTED = 12
TRANSFORM = re.compile(r"(log|log1p|log2|log10|sqrt|exp|I|poly|scale|factor)\(")


def fold(name: Any) -> str:
    """A name without the differences that people do not mean: case, spaces, how é is stored."""
    if type(name) is str and name.isascii() and name.isidentifier():
        return name.lower()
    return " ".join(unicodedata.normalize("NFC", str(name)).split()).casefold()


class Names:
    """The columns of one table, indexed so that thousands of names are found quickly."""

    def __init__(self, available: Sequence[Any], arguments: Iterable[Any] = ()) -> None:
        """A pattern skips the columns that any of the call's `arguments` names outright."""
        self.available, self._arguments = available, arguments
        self._exact = {name: position for position, name in enumerate(available)}
        self._folded: dict[str, list[int]] = {}

    def matches(self, name: Any, patterns: bool) -> list[int]:
        """The columns of that very name, or else of a like name, or else that fit the pattern."""
        if name in self._exact and len(self._exact) == len(self.available):
            return [self._exact[name]]
        if not self._folded:
            for position, column in enumerate(self.available):
                self._folded.setdefault(fold(column), []).append(position)
        if alike := self._folded.get(fold(name)):
            return [position for position in alike if self.available[position] == name] or alike
        if not (patterns and any(sign in str(name) for sign in "*?")):
            return []
        fitting = fnmatch.filter(self._folded, fold(name).replace("[", "[[]"))
        return sorted(position for match in fitting for position in self._folded[match])

    def find(self, name: Any, patterns: bool) -> list[int]:
        found = self.matches(name, patterns)
        if not found:
            raise unknown_column(name, self.available)
        if len(found) > 1:
            self._refuse_repeats(name, found)
            return [position for position in found if position not in self._spoken_for] or found
        return found

    @cached_property
    def _spoken_for(self) -> set[int]:
        lists = (each if isinstance(each, list | tuple) else [each] for each in self._arguments)
        names = {name for each in lists for name in each if isinstance(name, str)}
        return {position for name in names for position in self.matches(name, False)}

    def _refuse_repeats(self, name: Any, found: list[int]) -> None:
        if fold(name) not in self._folded:  # A pattern may fit many names, but each only once.
            name, times = Counter(self.available[at] for at in found).most_common(1)[0]
            if times == 1:
                return
            found = self.matches(name, False)
        places = (f"{at + 1} ({self.available[at]!r})" for at in found[:MOST_COLUMNS_LISTED])
        raise VarshareError(
            f"The name {name!r} is repeated: it fits columns {' and '.join(places)}. "
            "Give those columns different names."
        )


def find_columns(
    wanted: Sequence[Any], available: Sequence[Any], patterns: bool, arguments: Iterable[Any] = ()
) -> list[int]:
    """The position of each wanted column. With `patterns`, 'gene_*' stands for all that match."""
    names = Names(available, arguments)
    return [position for name in wanted for position in names.find(name, patterns)]


def unknown_column(name: Any, available: Sequence[Any]) -> VarshareError:
    import difflib

    if isinstance(name, str) and "~" in name[1:]:
        return VarshareError(
            f"No column is named {name!r}. If it is a formula, it stands in place of both y and x, "
            f"and only in {FORMULA_CALLS}."
        )
    if isinstance(name, str) and TRANSFORM.match(name):
        return VarshareError(
            f"No column is named {name!r}. A transform goes in a formula, such as 'log(y) ~ a*b', "
            f"which {FORMULA_CALLS} take in place of y and x."
        )
    spellings = {fold(column): column for column in available}
    if len(joined := re.split("[:*+]", str(name))) > 1 and spellings.keys() >= {*map(fold, joined)}:
        return VarshareError(
            f"No column is named {name!r}. Name each of its columns by itself, or use a formula in "
            f"place of y and x, which {FORMULA_CALLS} take."
        )
    if nearest := difflib.get_close_matches(fold(name), spellings, n=1):
        return VarshareError(
            f"No column is named {name!r}. Did you mean {spellings[nearest[0]]!r}?"
        )
    listed = ", ".join(repr(column) for column in available[:MOST_COLUMNS_LISTED])
    if len(available) > MOST_COLUMNS_LISTED:
        listed += f" and {len(available) - MOST_COLUMNS_LISTED:,} more"
    hint = f"The columns are {listed}." if listed else "The table has no columns."
    return VarshareError(f"No column is named {name!r}. {hint}")
