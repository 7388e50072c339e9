"""A source with `by` columns, as a source for the whole table and one for each segment.

The first pass over the whole table also sorts its rows into a store, so the segments cost no
reading of their own. Once the store is closed, a segment's rows are picked from the source again.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from varshare.data.segments.coding import BY, ColumnCodes, Label, SegmentCodes
from varshare.data.segments.store import SegmentStore
from varshare.data.source import Chunk, Field, Raw, Source, Strand, strands
from varshare.runtime.lanes import InOrder, fold_in_lanes
from varshare.runtime.progress import Progress

# Long enough that each of many segments has a run of rows in it.
CHUNK_CELLS, FEWEST_CHUNK_ROWS = 1 << 20, 512


class Split:
    """The `by` columns are the source's last."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.fields = [f._replace(checksum=None) for f in source.fields if f.role != BY]
        self._segments = SegmentCodes(source.fields[len(self.fields) :])
        self.names = self._segments.names
        self._groups = [ColumnCodes(f) if f.kind == "group" else None for f in self.fields]
        self._store: SegmentStore | None = SegmentStore()
        self._is_stored = False
        self._unlabelled: dict[int, int] = {}
        self.wanted: Collection[Label] | None = None
        """The segments whose rows are worth storing, if not all."""
        self.check_unchanged: Callable[[], object] = lambda: None
        """Runs before the source is read again, where a result has no checksum of its own."""

    def source_of(self, label: Label | None) -> Source:
        """None stands for the whole table."""
        return _Whole(self) if label is None else _Segment(self, label)

    def labels(self) -> list[Label]:
        self._fill()
        return list(self._segments.by_label())

    @property
    def unlabelled(self) -> int:
        """The rows that have a gap in a `by` column. Known once the labels are."""
        return sum(self._unlabelled.values())

    def close(self) -> None:
        if self._store is not None:
            self._store.close()
        self._store = None

    def whole_chunks(self, rows: int) -> Iterable[Chunk]:
        stores = self._store is not None and not self._is_stored
        self._is_stored = True  # A pass is either completed, or ends the call.
        if self._store is None:
            self.check_unchanged()
        found = self.source.chunks(rows)
        chunks = (
            chunk._replace(load=partial(self._load, chunk, place if stores else None))
            for place, chunk in enumerate(found)
        )
        return list(chunks) if isinstance(found, list) else chunks

    def segment_chunks(self, label: Label, rows: int) -> Iterator[Chunk]:
        """They end where those of a table of this segment alone would."""
        start = 0
        for pieces in _in_runs_of(rows, self._pieces(label)):
            yield Chunk(partial(self._joined, pieces), partial(_place, start), 0.0)
            start += rows

    def _load(self, chunk: Chunk, place: int | None) -> Sequence[Raw]:
        raws, width = chunk.load(), len(self.fields)
        encoded = cache(partial(self._segments.encode, raws[width:]))
        if place is not None and self._store is not None:
            segments = encoded()
            self._unlabelled[place] = int(np.count_nonzero(segments < 0))
            if self.wanted is not None:
                codes = self._segments.by_label()
                kept = [codes[label] for label in self.wanted if label in codes]
                segments = np.where(np.isin(segments, kept), segments, -1)
            self._store.add(place, segments, self._plain(raws))
        return [*raws[:width], lambda: self._segments.marks(encoded())]

    def _fill(self) -> None:
        """Store the rows, unless a pass over the whole table has."""
        if self._is_stored:
            return
        with Progress("Reading") as progress:

            def load(state: None, place: int, strand: Strand, in_order: InOrder) -> None:
                for _, chunk in strand:
                    chunk.load()
                    progress.update(chunk.done)

            fold_in_lanes(strands(self.whole_chunks(self._chunk_rows)), load)

    @property
    def _chunk_rows(self) -> int:
        width = sum(len(field.names) for field in self.fields)
        return max(CHUNK_CELLS // width, FEWEST_CHUNK_ROWS)

    def _pieces(self, label: Label) -> Iterator[list[Any]]:
        if self._store is not None and (self.wanted is None or label in self.wanted):
            self._fill()
            if (code := self._segments.by_label().get(label)) is not None:
                yield from self._store.pieces(code)
            return
        self.check_unchanged()
        for chunk in self.source.chunks(self._chunk_rows):
            raws = chunk.load()
            segments = self._segments.encode(raws[len(self.fields) :])
            if (code := self._segments.by_label().get(label)) is not None:
                rows = np.flatnonzero(segments == code)
                yield [column[rows] for column in self._plain(raws)]

    def _plain(self, raws: Sequence[Raw]) -> list[Any]:
        """The call's own columns, as NumPy arrays."""
        pairs = zip(self._groups, raws, strict=False)
        return [np.asarray(raw) if codes is None else codes.encode(raw) for codes, raw in pairs]

    def _joined(self, pieces: Sequence[Sequence[Any]]) -> list[Raw]:
        pairs = zip(self._groups, map(np.concatenate, zip(*pieces, strict=True)), strict=True)
        return [column if codes is None else codes.decode(column) for codes, column in pairs]


class _Whole:
    def __init__(self, split: Split) -> None:
        self._split, self.fields = split, split.fields
        self.paths, self.typed = split.source.paths, getattr(split.source, "typed", ())

    def chunks(self, rows: int) -> Iterable[Chunk]:
        return self._split.whole_chunks(rows)

    def notes(self) -> Sequence[str]:
        return self._split.source.notes()


class _Segment(_Whole):
    def __init__(self, split: Split, label: Label) -> None:
        super().__init__(split)
        self._label = label
        self.fields: list[Field] = [field._replace(labels=None) for field in split.fields]

    def chunks(self, rows: int) -> Iterable[Chunk]:
        return self._split.segment_chunks(self._label, rows)

    def notes(self) -> Sequence[str]:
        """Those on how the source was read are said once, with the whole table's answer."""
        return ()


def _in_runs_of(rows: int, pieces: Iterable[list[Any]]) -> Iterator[list[list[Any]]]:
    """The pieces, cut and gathered so that each lot but the last has exactly `rows` rows."""
    lot, room = list[list[Any]](), rows
    for piece in pieces:
        while len(piece[0]) >= room:
            yield [*lot, [column[:room] for column in piece]]
            piece, lot, room = [column[room:] for column in piece], [], rows
        if len(piece[0]):
            lot.append(piece)
            room -= len(piece[0])
    if lot:
        yield lot


def _place(start: int, row: int) -> str:
    return f"row {start + row + 1:,} of the segment"
