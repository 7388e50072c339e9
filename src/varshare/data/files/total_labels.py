"""The labels that say that a row sums up others, and a quick look for them among many cells."""

import re
from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from varshare.arrays import Codes, Mask
from varshare.data import arrow
from varshare.data.cells.text import AROUND_VALUES, matching
from varshare.data.hashing import u64
from varshare.runtime.compiled import kernel, subroutine

SUMS = "total totals subtotal subtotals sum summe gesamt gesamtsumme insgesamt totale totaal totalt"
SUMS += " grandtotal summa suma soma toplam razem celkem"
SUMS_IN_OTHER_SCRIPTS = "итого всего 合計 合计 总计"
MEANS = "average averages avg mean means mittelwert durchschnitt moyenne promedio"
WHOLES = "all overall both"
STATISTICS = "median max maximum"
# Less text than this is only split into words, which spares a small file the wait for a kernel.
BYTES_WORTH_A_KERNEL, FEW_CELLS = 1 << 16, 100
PLUS, ZERO, NINE, SMALL_A, SMALL_Z = b"+09az"
_WORDS = set(f"{SUMS} {MEANS} {WHOLES} {STATISTICS}".encode().split())
_LETTERS = bytes(byte | 32 if bytes([byte]).isalpha() else 32 for byte in range(256))
_OTHER_SPELLINGS = {
    form.encode() for w in SUMS_IN_OTHER_SCRIPTS.split() for form in (w, w.title(), w.upper())
}


class Label(IntEnum):
    NONE = 0
    STATISTIC = 1
    WHOLE = 2
    MEAN = 3
    NAMED_SUM = 4
    SUM = 5


_SUM, _MEAN, _WHOLE = (
    "(?:{})".format("|".join(words.split()))
    for words in (f"{SUMS} {SUMS_IN_OTHER_SCRIPTS}", MEANS, WHOLES)
)
PATTERNS = {
    Label.STATISTIC: "median|min(?:imum)?|max(?:imum)?|range|count|n"
    r"|25%|50%|75%|s\.?d|std|std?\.? ?dev|standard .*|sem?|var(?:iance)?",
    Label.WHOLE: rf"{_WHOLE}(?:\W.*)?",
    Label.MEAN: rf"{_MEAN}(?:\W.*)?|.*\W{_MEAN}",
    Label.NAMED_SUM: rf"(?:grand |sub-)?{_SUM}\W.*",
    Label.SUM: rf"(?:.*\W)?{_SUM}",
}


class Cells(NamedTuple):
    """Cell c runs from `starts[c]` to `gap` bytes before the next. Row r opens with `firsts[r]`."""

    text: NDArray[np.uint8]
    starts: NDArray[np.int32]
    firsts: NDArray[np.int32]
    gap: int


def labels_of(text: Any) -> Any:
    first, last = (_is_numeric(arrow.edge_bytes(text, last)) for last in (False, True))
    is_word = ~(first & last)
    coded = pc.dictionary_encode(text.filter(arrow.from_mask(is_word)), null_encoding="encode")
    distinct = pc.utf8_lower(pc.utf8_trim(coded.dictionary, AROUND_VALUES + ":*.()_-"))
    kinds, labels = np.zeros(len(distinct), np.int8), np.zeros(len(text), np.int8)
    for label, pattern in PATTERNS.items() if len(distinct) else ():
        kinds[matching(distinct, pattern)] = label
    labels[is_word] = kinds[arrow.primitives(coded.indices)]
    return labels


def flag_cells(cells: Cells, positions: Sequence[int], ignored: Codes) -> Mask:
    """The rows that have such a label at one of the positions, and perhaps others.

    `ignored` has for each position a bit for each kind of label that is of no interest there.
    """
    flags = np.zeros(len(cells.firsts), bool)
    if len(cells.text) > BYTES_WORTH_A_KERNEL:
        _flag(*cells, np.array(positions, np.int64), ignored, *_tables(), flags)
    elif not _WORDS.isdisjoint(_spaced(cells).translate(_LETTERS).split()):
        return ~flags
    if len(flags) and cells.text.max(initial=0) > 127:
        text, starts = cells.text.tobytes(), cells.starts[cells.firsts]
        for word in filter(text.__contains__, _OTHER_SPELLINGS):
            places = [found.start() for found in re.finditer(word, text)]
            flags[np.searchsorted(starts, places, "right") - 1] = True
    return flags


def _spaced(cells: Cells) -> bytes:
    return (cells.text if cells.gap else np.insert(cells.text, cells.starts, ord(" "))).tobytes()


def flag_columns(columns: Sequence[Any], ignored: Codes) -> Mask:
    """As `flag_cells`, for Arrow arrays of any type."""
    flags = np.zeros(len(columns[0]), bool)
    for at, column in enumerate(columns):
        if arrow.is_text(arrow.value_type(column.type)) and len(column):
            text, offsets, _ = arrow.strings(arrow.as_text(column))
            text, offsets = text[offsets[0] : offsets[-1]], (offsets - offsets[0]).astype(np.int32)
            cells = Cells(text, offsets, np.arange(len(column), dtype=np.int32), 0)
            flags |= flag_cells(cells, [0], ignored[at:])
    return flags


def mentions_label(text: Any) -> bool:
    if len(text) <= FEW_CELLS:
        words = " ".join(filter(None, text.to_pylist())).encode(errors="replace")
        if words.isascii():
            return not _WORDS.isdisjoint(words.translate(_LETTERS).split())
    return bool(flag_columns([text], np.zeros(1, np.int64)).any())


@cache
def _tables() -> tuple[NDArray[np.uint8], Codes]:
    """The words that may open a cell or close it, each as read from that end.

    A row has its kind's bit, the key of its side and first three letters, and then its letters.
    The first table has, for each key, the first such row, or else the empty row 0.
    """
    uses = [
        (0, Label.NAMED_SUM, [*SUMS.split(), "grand total", "grand sum", "sub-total", "sub-sum"]),
        (1, Label.SUM, SUMS.split()),
        *((side, Label.MEAN, MEANS.split()) for side in (0, 1)),
        (0, Label.WHOLE, WHOLES.split()),
        (0, Label.STATISTIC, STATISTICS.split()),
    ]
    words = sorted(
        (side, word.encode()[:: -1 if side else 1], kind)
        for side, kind, some in uses
        for word in some
    )
    first, table = np.zeros(1 << 16, np.uint8), np.zeros((len(words) + 2, 16), np.int64)
    for row, (side, word, kind) in enumerate(words, 1):
        key = _key(side, *word[:3])
        first[key] = first[key] or row
        table[row, : 2 + len(word)] = 1 << kind, key, *word
    return first, table


@subroutine
def _key(side: int, one: Any, two: Any, three: Any) -> Any:
    """Five bits of a letter are the same in either case."""
    return side << 15 | (one & 31) << 10 | (two & 31) << 5 | three & 31


@kernel
def _flag(
    text: Any,
    starts: Any,
    firsts: Any,
    gap: int,
    positions: Codes,
    ignored: Codes,
    first_words: Any,
    words: Codes,
    flags: Mask,
) -> None:
    for row in range(len(firsts)):
        for column in range(len(positions)):
            cell = firsts[row] + positions[column]
            start, last = np.int64(starts[u64(cell)]), starts[u64(cell + 1)] - gap - 1
            if last < start or _is_numeric(text[u64(start)]) & _is_numeric(text[u64(last)]):
                continue
            for side in range(2):
                at, step, room = last if side else start, 1 - 2 * side, last - start + 1
                while room > 2 and not _is_letter_or_digit(text[u64(at)]):
                    at, room = at + step, room - 1
                if room < 3:
                    break
                key = _key(side, text[u64(at)], text[u64(at + step)], text[u64(at + 2 * step)])
                word = np.int64(first_words[u64(key)])
                while word and words[word, 1] == key:
                    same = 0
                    while same < room and text[u64(at + same * step)] | 32 == words[word, 2 + same]:
                        same += 1
                    ends = same == room or not _is_letter(text[u64(at + same * step)])
                    if ends and not words[word, 2 + same] and words[word, 0] & ~ignored[column]:
                        flags[row] = True
                    word += 1


@subroutine
def _is_numeric(byte: Any) -> Any:
    """A digit, a sign or a decimal mark. A cell with one at both ends is no label."""
    return (byte >= PLUS) & (byte <= NINE)


@subroutine
def _is_letter(byte: Any) -> Any:
    return (byte | 32 >= SMALL_A) & (byte | 32 <= SMALL_Z)


@subroutine
def _is_letter_or_digit(byte: Any) -> Any:
    return _is_letter(byte) | (byte >= ZERO) & (byte <= NINE)
