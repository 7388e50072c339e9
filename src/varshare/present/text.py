"""An answer as plain text for a terminal."""

import re
from collections.abc import Sequence

from varshare.present.answer import Answer, Grid, worded

# Control codes and direction overrides in a name could redraw the terminal or reorder a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
JOINT = re.compile(r"(?<=\w[_/-])|(?<=[^\W\d]\.)(?=\w)|(?<=[a-z])(?=[A-Z][a-z])")
"""Where the words of a name meet, as in body_mass, Sepal.Length or JobRole."""


class Verbatim(str):
    """Text that shows as itself at a prompt and in a notebook."""

    def __repr__(self) -> str:
        return str(self)


def printable(text: str) -> str:
    """One line of text, with anything that a terminal would act on spelled out."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def render_grid(grid: Grid) -> str:
    rows = [[printable(cell) for cell in row] for row in (grid.header, *grid.rows)]
    return aligned(rows, worded(len(grid.header), 1, grid.ends_in_words))


def aligned(rows: Sequence[Sequence[str]], flush_left: Sequence[bool]) -> str:
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, width: int, is_left: bool) -> str:
        padding = " " * (width - _width(cell))
        return cell + padding if is_left else padding + cell

    return "\n".join("  ".join(map(padded, row, widths, flush_left)).rstrip() for row in rows)


def _width(text: str) -> int:
    """In a terminal's cells, of which a Chinese character takes two and an accent none."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def render(answer: Answer) -> str:
    paragraphs = [
        "\n".join(map(printable, answer.sentences)),
        *map(render_grid, answer.grids),
        "\n".join(f"Note: {printable(note)}" for note in answer.notes),
        printable(answer.account),
    ]
    return "\n\n".join(filter(None, paragraphs))


def shortened(text: str, most: int) -> str:
    """At most `most` characters. The middle goes, since names often differ only at their ends."""
    if len(text) <= most:
        return text
    tail = (most - 1) * 2 // 5
    return text[: most - 1 - tail] + "…" + text[len(text) - tail :]
