"""Labels stay as they are, but for a file's padding and the spellings of a missing value."""

import re
import threading
import unicodedata
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from varshare.arrays import Mask
from varshare.data import arrow
from varshare.data.cells.missing import IN_ANY_COLUMN, given_spellings, kept_spellings
from varshare.data.cells.text import PADDING, Cells, Place, holds_byte
from varshare.errors import option
from varshare.notes import about

# AA and Aa are two genotypes, but North and north are likely one region.
SHORTEST_WORD = 4
# Labels that are typed by hand, and so mistyped, are few.
MOST_COMPARED = 100
WHOLE = r"(-?[0-9]+)(?:[.,]0{1,2})?"


class LabelText:
    """Tidies a column's labels, looking closely only at those that may need it."""

    def __init__(self, cells: Cells) -> None:
        self.cells, self.given = cells, given_spellings(cells.reading)
        self.usual = IN_ANY_COLUMN - kept_spellings(cells.reading) if cells.in_file else frozenset()
        self._suspect_start = np.zeros(256, bool)
        self._suspect_start[: ord(" ") + 1] = True
        for spelling in filter(None, self.given | self.usual):
            self._suspect_start[spelling.encode(errors="replace")[0]] = True
        self._are_numbers = self._are_flags = False
        self._has_words = True
        """Beside numbers alone, NA can be no label, and needs no note."""
        self._last: dict[int, tuple[Any, Any]] = {}
        """For each thread, the dictionary that it was given last, and the same tidied."""

    def compare(self, cells: Iterable[str]) -> None:
        """From a sample of a file, point out two labels that may be spellings of one.

        Without such a pair, 1 and 1.0 or TRUE and True are only the habits of different files.
        """
        seen: dict[str, str] = {}
        distinct = list(dict.fromkeys(cells))[:MOST_COMPARED]
        values = {cell.strip(PADDING) for cell in distinct} - self.usual
        self._has_words = not values or not all(re.fullmatch(WHOLE, cell) for cell in values)
        for label in filter(None, map(self.label, distinct)):
            key = " ".join(unicodedata.normalize("NFKC", label).casefold().rstrip(".").split())
            key = whole[1] if (whole := re.fullmatch(WHOLE, key)) else key
            if seen.setdefault(key, label) != label and (whole or len(key) >= SHORTEST_WORD):
                self.cells.notes.add(
                    f"{self.cells.name!r} has both {seen[key]!r} and {label!r}, which were read as "
                    "different groups. If they are one, spell them alike."
                )
                return
        if self.cells.in_parts:
            self._are_numbers = not seen or any(re.fullmatch(WHOLE, key) for key in seen)
            self._are_flags = bool(seen) and seen.keys() <= {"true", "false"}

    def if_needed(self) -> Self | None:
        """The labels of one dataframe are taken as they are."""
        return self if self.given or self.cells.in_file or self.cells.in_parts else None

    def __call__(self, values: Any, place: Place) -> Any:
        array = arrow.whole(values)
        if not pa.types.is_dictionary(array.type):
            return self._tidy(array)
        labels, tidy = self._last.get(thread := threading.get_ident(), (None, None))
        if labels is None or not labels.equals(array.dictionary):
            labels, tidy = self._last[thread] = (labels := array.dictionary), self._tidy(labels)
        if tidy is labels:
            return array
        return pa.DictionaryArray.from_arrays(array.indices, tidy, safe=False)

    def _tidy(self, values: Any) -> Any:
        text = arrow.as_text(values)
        if (suspect := self._suspects(text)).any():
            mask = arrow.from_mask(suspect)
            coded = text.filter(mask).dictionary_encode()
            cells = coded.dictionary.to_pylist()
            if (labels := list(map(self.label, cells))) != cells:
                tidy = arrow.from_strings(labels).cast(text.type).take(coded.indices)
                text = pc.replace_with_mask(text, mask, tidy)
        if self._are_numbers and (holds_byte(text, ".") or holds_byte(text, ",")):
            return pc.replace_substring_regex(text, f"^{WHOLE}$", r"\1")
        return pc.utf8_capitalize(text) if self._are_flags else text

    def _suspects(self, text: Any) -> Mask:
        if arrow.text_bytes(text).max(initial=0) > 127:
            return np.ones(len(text), bool)
        starts = self._suspect_start.take(arrow.edge_bytes(text, last=False))
        return starts | (arrow.edge_bytes(text, last=True) <= ord(" "))

    def label(self, cell: str) -> str | None:
        if self.cells.in_file:
            cell = unicodedata.normalize("NFC", cell.strip(PADDING))
        if cell in self.given:
            return None
        if cell not in self.usual:
            return cell
        if cell and self._has_words:
            way_out = f"To keep it as a label, pass {option('keep', cell)}."
            after = f", {cell!r} was read as missing. {way_out}"
            self.cells.notes.add(about("In ", repr(self.cells.name), after))
        return None
