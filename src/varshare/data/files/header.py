"""Find the row that holds the column names, below whatever titles and notes there are."""

from collections import Counter
from collections.abc import Iterable, Sequence

from varshare.data.cells.text import AROUND_VALUES
from varshare.data.files.reader import Request

# Exports from instruments and archives open with up to a few hundred lines of notes.
MOST_ROWS_ABOVE_HEADER = 500


def as_names(row: Iterable[str | None]) -> list[str]:
    return [(cell or "").strip(AROUND_VALUES) for cell in row]


def find_header(rows: Iterable[Sequence[str]], request: Request) -> int | None:
    """The first row that holds the names asked for, or else the first that looks like a header."""
    seen: list[Sequence[str]] = []
    found = []
    for row in rows:
        found.append(request.found_among(row) if any(row) else 0.0)
        if found[-1] == 1:
            return len(seen)
        seen.append(row)
    if not any(map(any, seen)):
        return None
    usual = _first_full_row(seen)
    return usual if found[usual] == max(found) else found.index(max(found))


def _first_full_row(rows: Sequence[Sequence[str]]) -> int:
    """Titles and notes neither reach as far right as the data, nor fill as much of their row."""
    filled = [[at for at, cell in enumerate(row) if cell] for row in rows]
    shapes = Counter((cells[-1], len(cells)) for cells in filled if cells)
    reach, width = max(shapes, key=lambda shape: shapes[shape] * shape[1] ** 2)
    return next(
        index
        for index, cells in enumerate(filled)
        if cells and cells[-1] >= reach and 2 * len(cells) > width
    )
