"""What a result has to say, before it becomes text or a page."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass


class Grid:
    """A small table of formatted cells. The first column holds names, the rest figures.

    A column whose heading is None is left out, and a short row ends in blanks.
    """

    def __init__(
        self,
        header: Sequence[str | None],
        rows: Iterable[Sequence[str]],
        ends_in_words: bool = False,
        title: str = "",
    ) -> None:
        kept = {j: heading for j, heading in enumerate(header) if heading is not None}
        self.header = list(kept.values())
        self.rows = [[row[j] if j < len(row) else "" for j in kept] for row in rows]
        self.ends_in_words = ends_in_words
        """Whether the last column holds phrases."""
        self.title = title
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
