"""A text file as blocks of UTF-8, whatever its compression and encoding."""

import codecs
from collections.abc import Iterator
from importlib import import_module
from typing import IO, Any

import pyarrow as pa

from varshare.data.files.locate import File
from varshare.errors import VarshareError, option

# Left free to choose among all encodings, the detector garbles half of small files. Its
# ranking is no better on tables (it prefers â‚¬ to €), so the first of these that fits is taken.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
LONGEST_LINE = 16 << 20
TOO_LONG = f"is longer than the limit of {LONGEST_LINE >> 20} MB"


class TextFile:
    def __init__(self, file: File, encoding: str | None) -> None:
        self.file, self.encoding = file, encoding
        """Unknown for as long as the file has been plain ASCII."""
        try:
            "".encode(encoding or "ascii")
        except (LookupError, ValueError, TypeError):
            raise VarshareError(
                f"There is no text encoding {encoding!r}. Try utf-8, utf-16 or cp1252."
            ) from None

    def blocks(self, size: int) -> Iterator[tuple[bytes, float]]:
        """Blocks of about `size` bytes, each with the fraction of the file that is read."""
        decoder = None
        errors = [import_module("lzma").LZMAError] if self.file.compression == "lzma" else []
        with self.file.reading(*errors), self.file.path.open("rb") as raw:
            stream = self._unpacked(raw)
            while block := stream.read(size):
                if self.encoding or not block.isascii():
                    block += self._rest_of_character(block, stream)
                    self.encoding = self.encoding or self._detect(block)
                    decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                    block = self._as_utf8(decoder, block)
                yield block, raw.tell() / self.file.size
            if decoder:
                self._as_utf8(decoder, b"")

    def _unpacked(self, raw: IO[bytes]) -> Any:
        if self.file.compression == "zstd":
            return pa.CompressedInputStream(raw, "zstd")
        return import_module(self.file.compression).open(raw) if self.file.compression else raw

    @staticmethod
    def _rest_of_character(block: bytes, stream: Any) -> bytes:
        """Half a character at the end of a block would mislead the detector."""
        rest = b""
        while max((block[-2:] + rest)[-2:]) > 127 and len(rest) < 4096 and (more := stream.read(2)):
            rest += more
        return rest

    def _detect(self, block: bytes) -> str:
        from charset_normalizer import from_bytes

        # Tables are full of symbols, which the usual threshold takes for garbled prose.
        matches = from_bytes(block, cp_isolation=ENCODINGS, threshold=10)
        if not matches:
            raise self.not_text("in UTF-8, UTF-16 or Windows-1252")
        return min((match.encoding for match in matches), key=ENCODINGS.index)

    def _as_utf8(self, decoder: Any, block: bytes) -> bytes:
        try:
            text: str = decoder.decode(block, final=not block)
            return text.encode()
        except UnicodeError:
            raise self.not_text(f"in {self.encoding} throughout") from None

    def not_text(self, expected: str) -> VarshareError:
        return VarshareError(
            f"{self.file.name} is not text {expected}. If it is in another encoding, pass "
            f"{option('encoding')}; if it is damaged or of another format, save it again as CSV."
        )
