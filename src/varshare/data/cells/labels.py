"""Labels stay as they are, but for a file's padding and the spellings of a missing value."""

import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from varshare.arrays import Mask
from varshare.data import arrow
from varshare.data.cells.missing import IN_ANY_COLUMN, given_spellings, kept_spellings
from varshare.data.cells.text import PADDING, Cells, Place
from varshare.errors import option

# AA and Aa are two genotypes, but North and north are likely one region.
SHORTEST_WORD = 4
# Labels that are typed by hand, and so mistyped, are few.
MOST_COMPARED = 100


class LabelText:
    """Tidies a column's labels, looking closely only at those that may need it."""

    def __init__(self, cells: Cells, notes: list[str]) -> None:
        self.name, self.in_file, self.notes = cells.name, cells.in_file, notes
        self.given = given_spellings(cells.reading)
        self.usual = IN_ANY_COLUMN - kept_spellings(cells.reading) if cells.in_file else frozenset()
        self._suspect_start = np.zeros(256, bool)
        self._suspect_start[: ord(" ") + 1] = True
        for spelling in filter(None, self.given | self.usual):
            self._suspect_start[spelling.encode(errors="replace")[0]] = True

    def __call__(self, values: Any, place: Place) -> Any:
        array = arrow.whole(values)
        if not pa.types.is_dictionary(array.type):
            return self._tidy(arrow.as_text(array))
        labels = arrow.as_text(array.dictionary)
        if (tidy := self._tidy(labels)) is labels:
            return array
        return pa.DictionaryArray.from_arrays(array.indices, tidy, safe=False)

    def _tidy(self, text: Any) -> Any:
        if not (suspect := self._suspects(text)).any():
            return text
        mask = arrow.from_mask(suspect)
        coded = text.filter(mask).dictionary_encode()
        cells = coded.dictionary.to_pylist()
        if (labels := list(map(self.label, cells))) == cells:
            return text
        return pc.replace_with_mask(
            text, mask, arrow.from_strings(labels).cast(text.type).take(coded.indices)
        )

    def _suspects(self, text: Any) -> Mask:
        if arrow.text_bytes(text).max(initial=0) > 127:
            return np.ones(len(text), bool)
        starts = self._suspect_start.take(arrow.edge_bytes(text, last=False))
        return starts | (arrow.edge_bytes(text, last=True) <= ord(" "))

    def label(self, cell: str) -> str | None:
        if self.in_file:
            cell = unicodedata.normalize("NFC", cell.strip(PADDING))
        if cell in self.given:
            return None
        if cell not in self.usual:
            return cell
        if cell and (note := self._missing_note(cell)) not in self.notes:
            self.notes.append(note)
        return None

    def _missing_note(self, cell: str) -> str:
        return (
            f"In {self.name!r}, {cell!r} was read as missing. "
            f"To keep it as a label, pass {option('keep', cell)}."
        )

    def note_twins(self, cells: Iterable[str]) -> None:
        """Point out one pair of labels that may be two spellings of one."""
        seen: dict[str, str] = {}
        for label in filter(None, map(self.label, list(dict.fromkeys(cells))[:MOST_COMPARED])):
            key = " ".join(unicodedata.normalize("NFKC", label).casefold().rstrip(".").split())
            if len(key) >= SHORTEST_WORD and seen.setdefault(key, label) != label:
                self.notes.append(
                    f"{self.name!r} has both {seen[key]!r} and {label!r}, which were read as "
                    "different groups. If they are one, spell them alike."
                )
                return
