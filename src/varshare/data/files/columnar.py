"""Parquet and Arrow files, which know their own types."""

import math
from base64 import b64decode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from varshare.data import arrow
from varshare.data.files.locate import File
from varshare.data.files.reader import Job, Listed, Reader, Request, Run, as_groups
from varshare.data.files.total_labels import mentions_label
from varshare.runtime.threads import ordered_map, thread_count

# Row groups up to this size are decoded side by side; larger ones bit by bit, to bound memory.
MOST_CELLS_AT_ONCE = 1 << 22
# Smaller row groups and batches are read several at a time.
CELLS_PER_RUN, FEWEST_RUN_ROWS = 1 << 21, 512
ROWS_PER_PART = 1 << 23
# Each column has a decoder with buffers of its own, and more of those would not stay in cache.
COLUMNS_AT_ONCE = 64
# The text of so many rows costs about as much as opening the file.
ROWS_READ_FREELY = 1 << 14


def _run_rows(columns: int) -> int:
    return max(FEWEST_RUN_ROWS, CELLS_PER_RUN // columns)


def _cut(names: list[str], size: int) -> list[list[str]]:
    """At least one part, since even no columns have a number of rows."""
    return [names[start : start + size] for start in range(0, len(names) or 1, size)]


def _stored(table: Any) -> list[Any]:
    """Its columns, each in one piece."""
    if isinstance(table, pa.Table) and len(batches := table.to_batches()) == 1:
        return list(map(arrow.plain, batches[0].columns))
    return [arrow.plain(arrow.whole(column)) for column in table.columns]


def _kinds(types: Iterable[Any]) -> Iterable[Any]:
    """One type of each sort, since hashing thousands is slow."""
    return {kind.id: kind for kind in types}.values()


def _comparable(checked: list[int], names: Sequence[str], types: Mapping[str, Any]) -> list[int]:
    """Those that hold numbers or text, under a name of their own."""
    kinds = {at: arrow.value_type(types.get(names[at], pa.string())) for at in checked}
    plain = (
        at
        for at in checked
        if arrow.is_text(kinds[at]) or arrow.is_number(kinds[at]) or pa.types.is_decimal(kinds[at])
    )
    return [at for at in plain if len(types) >= len(names) or names.count(names[at]) == 1]


def _of_text(checked: list[int], names: Sequence[str], types: Mapping[str, Any]) -> list[int]:
    stored = (at for at in checked if names[at] in types)
    return [at for at in stored if arrow.is_text(arrow.value_type(types[names[at]]))]


def _ends(batches: Iterable[Any], rows: int) -> list[Any]:
    """The text of each column in its first and last so many rows."""
    kept: list[Any] = []
    for batch in batches:
        batch.validate(full=True)
        parts = [batch] if len(batch) <= 2 * rows else [batch[:rows], batch[-rows:]]
        text = ([arrow.as_text(c).cast(pa.large_string()) for c in part.columns] for part in parts)
        kept = list(map(pa.concat_arrays, zip(*[kept] * bool(kept), *text, strict=True)))
        if len(kept[0]) > 2 * rows:
            kept = [pa.concat_arrays([cells[:rows], cells[-rows:]]) for cells in kept]
    return kept


class ParquetReader(Reader):
    def __init__(self, file: File, request: Request) -> None:
        super().__init__(file)
        self.metadata: Any = None
        self.text = set[str]()
        with file.reading(), self._open() as parquet:
            self.metadata, schema = parquet.metadata, parquet.schema_arrow
            names = schema.names
            is_flat = self.metadata.num_columns == len(names)
            owners = names if is_flat else [path[0] for path in parquet.column_paths]
        self._leaves_of: dict[str, tuple[int, ...]] = {}
        for leaf, name in enumerate(owners):
            self._leaves_of[name] = (*self._leaves_of.get(name, ()), leaf)
        self.types = types = dict(zip(names, schema.types, strict=True))
        text = {kind.id for kind in _kinds(types.values()) if arrow.is_text(kind)}
        self.text = {name for name, kind in types.items() if kind.id in text}
        # A partitioned table keeps some columns in its folders' names, such as year=2024.
        pairs = (folder.partition("=") for folder in file.path.parent.parts)
        self.constants = {
            key: unquote(value) for key, is_pair, value in pairs if is_pair and key not in types
        }
        self.names = [*names, *self.constants]
        self.used = request.pick(file, self.names)
        self.checked = _comparable(self.checked, self.names, self.types)
        # Parquet has no type for categories that are numbers. Arrow keeps its own schema beside.
        written = (self.metadata.metadata or {}).get(b"ARROW:schema")
        if written and any(used.kind in ("either", "any") for used in self.used):
            with file.reading(ValueError):
                schema = pa.ipc.read_schema(pa.py_buffer(b64decode(written)))
            kinds = zip(schema.names, schema.types, strict=True)
            coded = {name for name, kind in kinds if isinstance(kind, pa.DictionaryType)}
            self.used = as_groups(self.used, lambda used: used.name in coded)
        self.sizes = [
            self.metadata.row_group(i).num_rows for i in range(self.metadata.num_row_groups)
        ]
        self.groups = file.row_groups or range(len(self.sizes))
        self.rows_before = sum(self.sizes[: self.groups.start])

    @contextmanager
    def _open(self, names: Sequence[str] = (), groups: Iterable[int] = ()) -> Iterator[Any]:
        """`ParquetFile` would index all the columns by name each time."""
        from pyarrow import parquet

        with pa.OSFile(str(self.file.path)) as source:
            (reader := parquet.ParquetReader()).open(
                source,
                metadata=self.metadata,
                read_dictionary=self._as_dictionaries(names, groups),
                buffer_size=1 << 16,
                pre_buffer=len(names) > COLUMNS_AT_ONCE,
                coerce_int96_timestamp_unit="us",  # Nanoseconds end in 2262.
                page_checksum_verification=True,
                arrow_extensions_enabled=True,
            )
            yield reader

    def _leaves(self, names: Iterable[str]) -> list[int]:
        """Parquet's own columns, of which a nested one has several."""
        return [leaf for name in names for leaf in self._leaves_of[name]]

    def _as_dictionaries(self, names: Sequence[str], groups: Iterable[int]) -> list[int]:
        """The text among them, but for what is stored as differences, which Arrow cannot code."""
        text = self._leaves(self.text.intersection(names))
        for group in map(self.metadata.row_group, groups) if text else ():
            text = [at for at in text if "DELTA" not in "".join(group.column(at).encodings)]
        return text

    def _spans(self, rows: int) -> Iterator[range]:
        """Runs of row groups, each with at most `rows` rows unless it is a single one."""
        start, held = self.groups.start, 0
        for group in self.groups:
            if held and held + self.sizes[group] > rows:
                yield range(start, group)
                start, held = group, 0
            held += self.sizes[group]
        yield range(start, self.groups.stop)

    def parts(self) -> list[File]:
        return [self.file._replace(row_groups=span) for span in self._spans(ROWS_PER_PART)]

    def jobs(self, positions: Sequence[int]) -> Iterator[Job]:
        wanted = [self.names[at] for at in positions]
        names = [name for name in dict.fromkeys(wanted) if name not in self.constants]
        width, read = len(wanted), 0
        total = self._rows(self.groups)
        for span in self._spans(_run_rows(width)):
            rows = self._rows(span)
            if rows > max(MOST_CELLS_AT_ONCE // width, _run_rows(width)):
                for table in self._tables(names, span, _run_rows(width), thread_count() > 1):
                    read += len(table)
                    yield partial(self._run, wanted, [table], read / total)
                continue
            done = (read := read + rows) / total if total else 1.0
            job: Job = partial(self._read, wanted, names, span, done)
            if width <= COLUMNS_AT_ONCE:
                job = Listed(job, partial(self._stream, wanted, names, span), rows, done)
            yield job

    def _stream(
        self, wanted: Sequence[str], names: list[str], groups: range, step: int
    ) -> Iterator[list[Any]]:
        return (self._columns(wanted, [table]) for table in self._tables(names, groups, step))

    def _tables(
        self, names: list[str], groups: range, step: int, use_threads: bool = False
    ) -> Iterator[Any]:
        """Each but the last has `step` rows. Arrow's own batches also end with a dictionary."""
        listed, read, held = self._rows(groups), 0, []
        with self.file.reading(), self._open(names, groups) as parquet:
            for batch in parquet.iter_batches(step, groups, self._leaves(names), use_threads):
                held.append(batch)
                read += len(batch)
                if sum(map(len, held)) == step and read < listed:
                    yield held[0] if len(held) == 1 else pa.Table.from_batches(held)
                    held = []
        self._require_rows(read, groups)
        yield pa.Table.from_batches(held)

    def labels_at_ends(self, rows: int) -> Iterator[tuple[int, Any]]:
        text = {self.names[at]: at for at in _of_text(self.checked, self.names, self.types)}
        if not text or not (total := sum(self.sizes)):
            return
        filled = [group for group, size in enumerate(self.sizes) if size]
        starts, names = np.cumsum([0, *self.sizes]), list(text)
        first, last = np.searchsorted(starts, [rows, total - rows], "right")
        groups = [group for group in filled if group < first or group >= last - 1]
        with self.file.reading(), self._open(names, groups) as parquet:
            # A single row comes with its group's dictionary.
            size = 1 if total > ROWS_READ_FREELY else total
            parts = [[group] for group in {filled[0], filled[-1]}] if size < total else [groups]
            reads = (parquet.iter_batches(size, part, self._leaves(names), False) for part in parts)
            heads = list(map(next, reads)) if size < total else list(next(reads))
            known = {n: [getattr(head[n], "dictionary", head[n]) for head in heads] for n in names}
            names = [name for name in names if any(map(mentions_label, known[name]))]
            if names:
                batches = parquet.iter_batches(ROWS_READ_FREELY, groups, self._leaves(names), False)
                yield from zip(map(text.__getitem__, names), _ends(batches, rows), strict=False)

    def _read(self, wanted: Sequence[str], names: list[str], groups: range, done: float) -> Run:
        # With no other groups to decode beside these, the columns are.
        threads = thread_count() if groups == self.groups else 1
        parts = _cut(names, max(math.ceil(len(names) / threads), COLUMNS_AT_ONCE))
        tables = chain.from_iterable(ordered_map(partial(self._decode, groups), parts))
        return self._run(wanted, list(tables), done)

    def _decode(self, groups: range, names: list[str]) -> list[Any]:
        with self._open(names, groups) as parquet:
            leaves = map(self._leaves, _cut(names, COLUMNS_AT_ONCE))
            tables = [parquet.read_row_groups(groups, some, use_threads=False) for some in leaves]
        for table in tables:
            self._require_rows(len(table), groups)
        return tables

    def _rows(self, groups: range) -> int:
        return sum(self.sizes[groups.start : groups.stop])

    def _require_rows(self, rows: int, groups: range) -> None:
        if rows != self._rows(groups):
            raise self.file.damaged("it does not hold the rows that it lists")

    def _run(self, wanted: Sequence[str], tables: Sequence[Any], done: float) -> Run:
        return Run(self._columns(wanted, tables), len(tables[0]), done, last=done == 1)

    def _columns(self, wanted: Sequence[str], tables: Sequence[Any]) -> list[Any]:
        columns, rows = dict[str, Any](), len(tables[0])
        for table in tables:
            columns.update(zip(table.schema.names, _stored(table), strict=True))
        for name in self.constants.keys() & wanted:
            value = self.constants[name].replace("__HIVE_DEFAULT_PARTITION__", "")
            columns[name] = pa.repeat(arrow.from_strings([value])[0], rows)
        return [columns[name] for name in wanted]


class ArrowReader(Reader):
    def __init__(self, file: File, request: Request) -> None:
        super().__init__(file)
        with file.reading(), pa.OSFile(str(file.path)) as source:
            schema = self._open(source, []).schema
        self.names, self.types = schema.names, dict(zip(schema.names, schema.types, strict=True))
        self.used = request.pick(file, self.names)
        self.checked = _comparable(self.checked, self.names, self.types)
        self.used = as_groups(
            self.used, lambda used: pa.types.is_dictionary(schema.field(used.position).type)
        )

    def _open(self, source: Any, positions: Sequence[int]) -> Any:
        options = pa.ipc.IpcReadOptions(included_fields=list(positions), use_threads=False)
        opener = pa.ipc.open_stream if self.file.form == "arrow stream" else pa.ipc.open_file
        return opener(source, options=options)

    def jobs(self, positions: Sequence[int]) -> Iterator[Job]:
        with self.file.reading(), pa.OSFile(str(self.file.path)) as source:
            reader = self._open(source, sorted(set(positions)))
            held, rows, before = list[Any](), 0, 0.0
            for batch, done in self._batches(reader, source):
                if rows >= _run_rows(len(positions)):
                    yield partial(self._run, positions, pa.Table.from_batches(held), before, False)
                    held, rows = [], 0
                held.append(batch)
                rows, before = rows + len(batch), done
            table = pa.Table.from_batches(held, reader.schema)
            yield partial(self._run, positions, table, 1.0, True)

    def labels_at_ends(self, rows: int) -> Iterator[tuple[int, Any]]:
        if not (text := _of_text(self.checked, self.names, self.types)):
            return
        with self.file.reading(), pa.OSFile(str(self.file.path)) as source:
            batches = reader = self._open(source, text)
            if self.file.form != "arrow stream":
                count = reader.num_record_batches
                some = range(count) if self.file.size < 1 << 20 else sorted({0, count - 1})
                batches = map(reader.get_batch, some if count else ())
            yield from zip(text, _ends(batches, rows), strict=False)

    def _batches(self, reader: Any, source: Any) -> Iterator[tuple[Any, float]]:
        if self.file.form == "arrow stream":
            return ((batch, source.tell() / self.file.size) for batch in reader)
        count = reader.num_record_batches
        return ((reader.get_batch(index), (index + 1) / count) for index in range(count))

    def _run(self, positions: Sequence[int], table: Any, done: float, last: bool) -> Run:
        table.validate(full=True)  # The kernels trust offsets and indices.
        columns = dict(zip(sorted(set(positions)), _stored(table), strict=True))
        return Run([columns[at] for at in positions], len(table), done, last=last)
