"""A column of text, and what every reading of it needs: samples, tidying and refusals."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from varshare.arrays import Floats, Mask
from varshare.data import arrow
from varshare.data.cells.missing import missing_numbers
from varshare.data.source import Kind, Reading
from varshare.errors import VarshareError, option

Place = Callable[[int], str]
Chosen = tuple[Kind, str, Any]
"""A column's kind, the word for how it is read, and what converts its pieces, if anything."""

PADDING = " \t\r\n\x00\u00a0\u2009\u200b\u202f\u3000\ufeff"
# Quotes that follow a space are not taken off by the parser.
AROUND_VALUES = PADDING + '"'
# A sample is read in runs, which cost far less to fetch than single cells.
SAMPLE_RUNS, RUN_LENGTH = 16, 32
LONGEST_QUOTED = 60
LIMIT = re.compile(r"[<>≤≥]=? ?[-.,\w]+$|[0-9.,]+ ?\+$|(?i:bdl|blq|bloq|lod|loq)$")


class Cells(NamedTuple):
    """One column, with what is known of where it came from."""

    name: str
    pieces: Callable[[], Iterable[tuple[Any, Place]]]
    """Every row, as Arrow arrays. Reading past the first may be slow."""
    reading: Reading
    wanted: Kind
    role: str
    notes: set[str]
    in_file: bool = False
    in_parts: bool = False
    """Whether it is spread over files or partitions, which may each store it in their own way."""
    has_types: bool = True
    """Whether the source could have stored numbers as such, so that text was a choice."""
    likely_marks: str = "."
    """The decimal marks that the rest of the file leaves open, the likelier first."""

    @property
    def holds_outcomes(self) -> bool:
        """Observed or predicted ones."""
        return self.role in ("y", "prediction", "a", "b", "baseline")

    def stray(self, holds: str, cell: str, where: str, advice: str = "") -> VarshareError:
        """The refusal for a cell that is unlike the rest of its column."""
        shown = shortened(cell)
        message = f"{self.name!r} holds {holds} {where} has {shown!r}. {advice}"
        if LIMIT.match(cell):
            message += (
                "That is a limit, and leaving such rows out would bias the answer. Put a number "
                "in its place, such as half of a detection limit, and try a few."
            )
        elif shown == cell:
            message += f"If that means missing, pass {option('missing', cell)}."
        else:
            message += "Correct that cell."
        if self.wanted != "number":
            message += f" If the column holds groups, pass {option('categorical', self.name)}."
        return VarshareError(message)


def shortened(cell: str) -> str:
    return cell if len(cell) <= LONGEST_QUOTED else cell[:LONGEST_QUOTED] + "…"


def sample(values: Any) -> list[str]:
    """Cells from all along an array, without the nulls."""
    runs = [values]
    if len(values) > SAMPLE_RUNS * RUN_LENGTH:
        starts = np.linspace(0, len(values) - RUN_LENGTH, SAMPLE_RUNS).astype(int).tolist()
        runs = [values.slice(start, RUN_LENGTH) for start in starts]
    return [cell for run in runs for cell in arrow.as_text(run).to_pylist() if cell is not None]


def trimmed(text: Any) -> Any:
    return pc.utf8_trim(text, AROUND_VALUES)


def matching(text: Any, pattern: str) -> Mask:
    """Where the whole cell fits a regular expression."""
    return arrow.true_at(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def among(text: Any, lower_case: Iterable[str]) -> Mask:
    """Where the cell is null, or one of the spellings in any case."""
    spellings = arrow.from_strings([*lower_case, None]).cast(text.type)
    return arrow.true_at(pc.is_in(pc.utf8_lower(text), value_set=spellings))


def first_marked(text: Any, marked: Mask, place: Place) -> tuple[str, str]:
    """The first marked cell, and where it stands."""
    row = int(marked.argmax())
    return text[row].as_py(), place(row)


def read_distinct(
    cells: Cells,
    text: Any,
    place: Place,
    read: Callable[[Any], Floats],
    holds: str,
    advice: str = "",
) -> Floats:
    """`read` gets each distinct cell once, trimmed or null. Its NaN for any other is refused."""
    coded = pc.dictionary_encode(text, null_encoding="encode")
    distinct, indices = trimmed(coded.dictionary), arrow.primitives(coded.indices)
    absent = among(distinct, missing_numbers(cells.reading))
    numbers = read(arrow.text_without(distinct, absent))
    if (wrong := np.isnan(numbers) & ~absent).any():
        raise cells.stray(f"{holds}, but", *first_marked(text, wrong[indices], place), advice)
    return numbers.take(indices)


def holds_byte(text: Any, character: str) -> bool:
    return bool((arrow.text_bytes(text) == ord(character)).any())


def cast_or_none(text: Any, kind: Any) -> Any:
    try:
        if len(text) > SAMPLE_RUNS * RUN_LENGTH:  # Arrow fails slowly, cell by cell.
            text.slice(0, RUN_LENGTH).cast(kind)
        return text.cast(kind)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None
