"""What a result has to say, before it becomes text or a page."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Grid:
    """A small table of formatted cells. The first column holds names, the rest figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    ends_in_words: bool = False
    """Whether the last column holds phrases."""
    title: str = ""
    """For a page, where the sentences before it do not say what it holds."""


def worded(columns: int, names: int, ends_in_words: bool) -> list[bool]:
    """For each column, whether it holds words, which are set flush left."""
    return [j < names or (ends_in_words and j == columns - 1) for j in range(columns)]


@dataclass(frozen=True)
class Answer:
    """Every string is plain text and may hold users' names; each renderer escapes it."""

    sentences: Sequence[str]
    """The finding first, then what follows from it."""
    grids: Sequence[Grid]
    notes: Sequence[str]
    account: str
    """The rows used and left out, and how each column was read. Empty without data."""
