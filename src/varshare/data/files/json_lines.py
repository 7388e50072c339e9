"""JSON Lines, and a JSON list of records.

Python's parser is slower than Arrow's, but that one refuses a whole file over a single "NA" among
numbers, even in a column that is not used.
"""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Codes, Mask
from varshare.data import arrow
from varshare.data.files.locate import File
from varshare.data.files.reader import Job, Reader, Request, Run, Where
from varshare.data.files.records import Block, TextFile, whole_records
from varshare.data.files.total_labels import Cells, flag_cells, flag_columns
from varshare.errors import VarshareError

BLOCK_BYTES = 1 << 20
# A list has to be parsed whole, into about ten times its size.
LARGEST_LIST = 256 << 20
NO_RECORD = 'is not one whole JSON record. Write each row as {"name": value, ...}'
# Numbers stay as they were written, and are then read as any other file's are.
_parse = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode


class JsonReader(Reader):
    has_types = False

    def __init__(self, file: File, request: Request) -> None:
        super().__init__(file)
        self.text = TextFile(file, request.reading.get("encoding"))
        start, _ = next(self.text.blocks(BLOCK_BYTES), (b"", 0))
        self.is_list = bytes(start).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[")
        self._parsed: list[tuple[list[Any], Run]] = []
        """The first block, until it is read."""
        names, before = dict[str, None](), 0
        for index, block in enumerate(self._blocks()):  # A record may leave out its missing values.
            records, run = parsed = self._records(block)
            self._parsed += [parsed][: not index]
            before = Where(self, before).checked(run).before + run.records
            names.update(dict.fromkeys(name for record in records if record for name in record))
            if request.found_among(list(names)) == 1:
                break
        self.names = list(names)
        self.used = request.pick(file, self.names)

    def _blocks(self) -> Iterator[Block]:
        if not self.is_list:
            return whole_records(self.text.blocks(BLOCK_BYTES), 0, None)
        text = bytearray()
        for block, _ in self.text.blocks(BLOCK_BYTES):
            text += block
            if len(text) > LARGEST_LIST:
                raise VarshareError(
                    f"{self.file.name} is one JSON list, for which the limit is "
                    f"{LARGEST_LIST >> 20} MB. Save it as JSON Lines, with one record a line."
                )
        return iter([Block(memoryview(text))])

    def _records(self, block: Block) -> tuple[list[Any], Run]:
        """A dict for each line, or None for an empty one, and their run without its columns."""
        text = bytes(block.text).removeprefix(b"\xef\xbb\xbf")
        with self.file.reading(json.JSONDecodeError, RecursionError):
            lines = _parse(text.decode()) if self.is_list else list(map(_line, text.splitlines()))
        kept = [row for row, record in enumerate(lines) if record is not None]
        for row in (row for row in kept if type(lines[row]) is not dict):
            return [], Run([], row, fault=NO_RECORD)
        run = Run([], len(lines), block.done, np.array(kept, np.int64), fault=block.fault)
        return lines, run._replace(last=block.last)

    def jobs(self, positions: Sequence[int]) -> Iterator[Job]:
        return (partial(self._read, i, block, positions) for i, block in enumerate(self._blocks()))

    def _read(self, index: int, block: Block, positions: Sequence[int]) -> Run:
        lines, run = self._parsed.pop() if self._parsed and not index else self._records(block)
        grid = _Records(lines, self.names, block)
        return (
            run
            if run.fault
            else run._replace(columns=grid.columns(run.kept_records(), positions), grid=grid)
        )


class _Records(NamedTuple):
    lines: list[Any]
    names: Sequence[str]
    block: Block

    def columns(self, records: Codes, positions: Sequence[int]) -> list[Any]:
        rows, names = (
            [self.lines[at] for at in records.tolist()],
            (self.names[p] for p in positions),
        )
        return [arrow.from_strings([_cell(row.get(name)) for row in rows]) for name in names]

    def flags(self, records: Codes, positions: Sequence[int], ignored: Codes) -> Mask:
        """A look between the quotes of the text spares most blocks their other columns."""
        text = np.frombuffer(self.block.text.toreadonly(), np.uint8)
        starts = np.flatnonzero(text[:-1] == ord('"')).astype(np.int32) + 1
        values = np.flatnonzero(text[starts[1:]] != ord(":")).astype(np.int32)
        escaped = b"\\u" in bytes(self.block.text)
        if escaped or flag_cells(Cells(text, starts, values, 1), [0], np.zeros(1, np.int64)).any():
            return flag_columns(self.columns(records, positions), ignored)
        return np.zeros(len(records), bool)


def _line(line: bytes) -> Any:
    try:
        return _parse(line.decode()) if line.strip() else None
    except (json.JSONDecodeError, RecursionError):
        return line


def _cell(value: Any) -> str:
    return value if type(value) is str else "" if value is None else json.dumps(value)
