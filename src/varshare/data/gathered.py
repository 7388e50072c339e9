"""A summary that keeps rows: all of them, or an even sample."""

from typing import Any, NamedTuple

import numpy as np

from varshare.data.batch import Batch


class _Piece(NamedTuple):
    place: int
    batch: Batch
    lots: Any


class Gathered(NamedTuple):
    """A sample keeps the `most` rows that drew the lowest lots."""

    most: int | None
    pieces: list[_Piece]

    @staticmethod
    def add(
        most: int | None, seed: int, kept: "Gathered | None", place: int, batch: Batch
    ) -> "Gathered":
        lots = None if most is None else np.random.default_rng([seed, place]).random(batch.rows)
        return (kept or Gathered(most, [])).merge(Gathered(most, [_Piece(place, batch, lots)]))

    def merge(self, other: "Gathered") -> "Gathered":
        pieces = self.pieces + other.pieces
        if self.most is not None and sum(piece.batch.rows for piece in pieces) > self.most:
            cut = np.partition(np.concatenate([p.lots for p in pieces]), self.most)[self.most]
            pieces = [_below(piece, cut) for piece in pieces]
        return Gathered(self.most, pieces)

    def joined(self) -> Batch:
        return Batch.join([piece.batch for piece in sorted(self.pieces, key=lambda p: p.place)])


def _below(piece: _Piece, cut: float) -> _Piece:
    kept = np.flatnonzero(piece.lots < cut)
    return _Piece(piece.place, piece.batch.take(kept), piece.lots[kept])
