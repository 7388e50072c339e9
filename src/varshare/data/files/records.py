"""A text file as blocks of UTF-8, cut between records so that they can be parsed side by side.

docs/architecture.md says why no library's reader does this.
"""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from varshare.data import arrow
from varshare.data.files.locate import File
from varshare.data.files.tokens import Tokens
from varshare.errors import VarshareError, option

# Left free to choose among all encodings, the detector garbles half of small files.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
LONGEST_LINE, SEARCHED_AT_ONCE = 16 << 20, 1 << 12
TOO_LONG = f"is longer than the limit of {LONGEST_LINE >> 20} MB"
UNCLOSED = (
    "opens a quote that is not closed at the end of a cell. The file may be cut short; if the "
    'quote is part of the text, put the cell in quotes and double it ("")'
)


class TextFile:
    def __init__(self, file: File, encoding: str | None) -> None:
        self.file, self.encoding = file, encoding
        """Unknown for as long as the file has been plain ASCII."""

    def blocks(self, size: int, later: int = 0) -> Iterator[tuple[memoryview, float]]:
        """Blocks of about `size` bytes, or after the first of `later` if that is more.

        Each comes with the fraction of the file that is read.
        """
        decoder, rest = None, b""
        size = size if self.file.compression or self.file.member else min(size, self.file.size + 1)
        with self.file.opened() as (stream, raw):
            try:
                while len(block := _read_after(rest, stream, size)):
                    is_full, rest = len(block) == len(rest) + size, b""
                    if self.encoding or block.max() > 127:
                        text = block.tobytes()
                        for _ in range(1000):  # Half a character would mislead the detector.
                            text += b"" if text[-2:].isascii() else stream.read(4)
                        self.encoding = self.encoding or self._detect(text)
                        decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                        block = np.frombuffer(decoder.decode(text).encode(), np.uint8)
                    elif is_full and (end := _last_line_end(block.data)):
                        # A block that ends with a line need not be copied to join the next.
                        block, rest = block[:end], block[end:].tobytes()
                    yield block.data, raw.tell() / self.file.size
                    size = max(size, later)
                if decoder:
                    decoder.decode(b"", final=True)
            except UnicodeError:
                raise self.not_text(f"in {self.encoding} throughout") from None

    def _detect(self, block: bytes) -> str:
        from charset_normalizer import from_bytes

        # It checks all the bytes, but is shown no prose to judge: it takes a table's symbols for
        # garbled text, and then prefers â‚¬ to €.
        match = from_bytes(
            block, steps=1, chunk_size=0, cp_isolation=ENCODINGS, preemptive_behaviour=False
        ).best()
        if match is None:
            raise self.not_text("in UTF-8, UTF-16 or Windows-1252")
        return match.encoding

    def not_text(self, expected: str) -> VarshareError:
        return VarshareError(
            f"{self.file.name} is not text {expected}. If it is in another encoding, pass "
            f"{option('encoding')}; if it is damaged or of another format, save it again as CSV."
        )


def _read_after(start: bytes, stream: Any, size: int) -> NDArray[np.uint8]:
    block = arrow.empty(len(start) + size, np.uint8)
    block.data[: len(start)] = start
    return block[: len(start) + stream.readinto(block.data[len(start) :])]


def _last_line_end(text: memoryview) -> int:
    for stop in range(len(text), 0, -SEARCHED_AT_ONCE):
        tail = bytes(text[(start := max(stop - SEARCHED_AT_ONCE, 0)) : stop])
        if end := max(tail.rfind(b"\n"), tail.rfind(b"\r")) + 1:
            return start + end
    return 0


class Block(NamedTuple):
    """Whole records."""

    text: memoryview
    done: float = 1.0
    last: bool = True
    fault: str | None = None
    """What is wrong with the record that follows them."""
    tokens: Tokens | None = None
    """Where there is a separator."""


def whole_records(
    blocks: Iterable[tuple[memoryview, float]], skip: int, separator: str | None
) -> Iterator[Block]:
    """The text after the first `skip` bytes. Without a separator, quotes mean nothing."""
    carried, end_mark = b"", (memoryview(b""), 1.0)
    for (more, done), following in pairwise(chain(blocks, [end_mark])):
        last = following is end_mark
        text = memoryview(carried + more[skip:]) if carried else more[skip:]
        skip = max(0, skip - len(more))
        if not last and 2 * len(following[0]) < len(more):  # The closing rows stay together.
            carried = bytes(text)
            continue
        if last and text and text[-1] not in b"\n\r":
            text = memoryview(bytes(text) + b"\n")
        # A final \r may be half of a line end.
        whole = text[:-1] if not last and bytes(text[-1:]) == b"\r" else text
        tokens = Tokens.of(whole, separator) if separator else None
        end = int(tokens.starts[-1]) if tokens else _last_line_end(whole)
        carried, fault = bytes(text[end:]), None
        if (tokens and tokens.has_stray_quote) or (last and carried):
            fault = UNCLOSED
        elif len(carried) > LONGEST_LINE:
            fault = f"{TOO_LONG}. Look for a quote that is never closed"
        if end or last or fault:
            yield Block(text[:end], done, last, fault, tokens)
        if fault:
            return
