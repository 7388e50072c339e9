"""Turn a source's chunks into batches: code the groups, check the numbers, drop incomplete rows."""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from typing import NamedTuple, cast

import numpy as np

from varshare.arrays import Codes, Floats, Mask
from varshare.data.batch import SEGMENT, Batch, Groups
from varshare.data.levels import (
    Coded,
    Keys,
    Known,
    Levels,
    crossed_codes,
    keys_of,
    pair_keys,
    read_only,
)
from varshare.data.scan import as_floats, scan, scan_integers
from varshare.data.source import Chunk, Field, Raw, Strand
from varshare.errors import VarshareError
from varshare.runtime.lanes import InOrder

Place = Callable[[int], str]

# Squares of weights are summed, and sums of those are multiplied together.
WEIGHT_UNITS = (2.0**-192, 2.0**192)
MOST_COUNT = 2**53
NO_GAPS: Counter[str] = Counter()


class Tally(NamedTuple):
    """Rows, with their repeats."""

    used: int = 0
    missing: int = 0
    weightless: int = 0
    checksum: int = 0
    """Of the numbers and codes that were read, in their places."""
    gaps: Counter[str] = NO_GAPS
    """How many of the missing rows each column has a gap in."""


class _Draft(NamedTuple):
    """A chunk that has been read and checked."""

    place_in_source: int
    place: Place
    batch: Batch
    """Without the `labelled` fields, until `_add_groups`."""
    labelled: list[tuple[int, Coded | Keys]]
    gaps: list[tuple[Field, Mask]]
    checksums: list[int]
    unchecked: list[Codes]
    """Of the group columns that the source has taken no checksum of."""


class Batcher:
    """Holds what all the batches of a table share: the fields, and the codes given out so far."""

    def __init__(
        self,
        fields: Sequence[Field],
        on_missing: Mapping[str, str],
        crossings: Mapping[str, Sequence[str]],
    ) -> None:
        self.fields, self.on_missing, self.crossings = fields, on_missing, crossings
        self.levels = {
            position: Levels()
            for position, field in enumerate(fields)
            if field.kind == "group" and field.labels is None
        }
        self.keyed: set[int] = set()
        """The fields that `Table.read_as_keys` has taken out of `levels`."""
        self.marks_segments = False
        """Whether batches get the role `SEGMENT`, where their source is divided."""
        self.crossed_levels = {
            name: [Levels() for _ in range(sum(self._width(role, name) for role in roles) - 1)]
            for name, roles in crossings.items()
        }

    def marking_segments(self) -> "Batcher":
        """It shares these codes."""
        batcher = copy(self)
        batcher.marks_segments = True
        return batcher

    def absorb(self, other: "Batcher") -> None:
        """Take in the labels that another has met, so that these codes serve its rows too."""
        recoded: dict[str, list[Codes]] = {}
        for position, levels in self.levels.items():
            role = self.fields[position].role
            recoded.setdefault(role, []).append(levels.absorb(other.levels[position]))
        for name, roles in self.crossings.items():
            codes, *rest = (column for role in roles for column in recoded[role])
            pairs = zip(self.crossed_levels[name], other.crossed_levels[name], rest, strict=True)
            for mine, theirs, column in pairs:
                first, second = theirs.keys()
                codes = mine.encode(pair_keys(codes[first], column[second]))
            recoded[name] = [codes]

    @property
    def level_count(self) -> int:
        crossed = (levels for each in self.crossed_levels.values() for levels in each)
        return sum(levels.size for levels in (*self.levels.values(), *crossed))

    def _width(self, role: str, crossing: str) -> int:
        """A crossing that has the name of one of its roles takes that role's place."""
        is_crossed = role in self.crossings and role != crossing
        return 1 if is_crossed else sum(field.role == role for field in self.fields)

    def known(self) -> dict[int, Known]:
        return {position: levels.known for position, levels in self.levels.items()}

    def build(
        self, strand: Strand, known: dict[int, Known], in_order: InOrder
    ) -> Iterator[tuple[int, Batch, Tally]]:
        """Each chunk's place and batch. One with only `known` labels comes while it is in cache.

        New codes are given out in the order of the rows. `known` is then renewed, and at no other
        time, so that no batch depends on how fast the other lanes were.
        """
        waiting, crosses = deque[_Draft](), any(self.crossed_levels.values())
        for index, chunk in strand:
            draft = self._draft(index, chunk, known)
            if waiting or crosses or any(isinstance(each, Keys) for _, each in draft.labelled):
                waiting.append(draft)
            else:
                self._add_groups(draft, {})
                yield self._finished(draft)

        def give_codes() -> None:
            for draft in waiting:
                self._add_groups(draft, self.levels)
            known.update(self.known())

        if self.levels or crosses:
            in_order(give_codes)
        while waiting:
            yield self._finished(waiting.popleft())

    def _draft(self, index: int, chunk: Chunk, known: Mapping[int, Known]) -> _Draft:
        raws, checksums = chunk.load(), [index]
        batch = Batch(len(raws[0]), {}, {}, {}, {})
        if self.marks_segments and len(raws) > len(self.fields):
            batch.objects[SEGMENT] = [raws[-1]()]
        labelled: list[tuple[int, Coded | Keys]] = []
        gaps: list[tuple[Field, Mask]] = []
        for position, (field, raw) in enumerate(zip(self.fields, raws, strict=False)):
            if field.kind == "number":
                absent, checksum = _add_numbers(batch, field, raw, chunk.place)
                checksums.append(checksum)
            elif field.kind == "any":
                batch.objects.setdefault(field.role, []).append(raw)
                absent = np.fromiter((cell is None for cell in raw), bool, len(raw))
            elif position in self.keyed:
                words = list(map(read_only, (keys := keys_of(raw)).words()))
                batch.groups[field.role], absent = [Groups(each, 0) for each in words], keys.absent
                checksums += scan_integers(words[0]) if batch.rows else ()
            elif field.labels is None:
                labelled.append((position, found := known[position](raw)))
                absent = found.absent
            else:
                codes = np.ascontiguousarray(raw, np.int64)
                labelled.append((position, Coded(codes, None, len(field.labels))))
                absent = codes < 0 if field.gaps else None
            if absent is not None and self.on_missing[field.role] != "keep" and absent.any():
                gaps.append((field, absent))
        return _Draft(index, chunk.place, batch, labelled, gaps, checksums, [])

    def _add_groups(self, draft: _Draft, levels: Mapping[int, Levels]) -> None:
        """`levels` give out new codes, and so are only for the lane whose turn it is."""
        batch = draft.batch
        for position, found in draft.labelled:
            field = self.fields[position]
            coded = levels[position].coded(found) if position in levels else cast(Coded, found)
            keeps = self.on_missing[field.role] == "keep"
            codes = read_only(coded.with_gaps() if keeps else coded.codes)
            batch.groups.setdefault(field.role, []).append(Groups(codes, coded.size))
            if field.checksum is None:
                draft.unchecked.append(codes)
        for name, roles in self.crossings.items():
            columns = [column for role in roles for column in batch.groups[role]]
            pairs = self.crossed_levels[name]
            codes = crossed_codes([column.codes for column in columns], pairs)
            batch.groups[name] = [Groups(read_only(codes), (pairs or columns)[-1].size)]

    def _finished(self, draft: _Draft) -> tuple[int, Batch, Tally]:
        index, place, batch, _, gaps, checksums, unchecked = draft
        for codes in unchecked if batch.rows else ():
            checksums += scan_integers(codes)
        used, counted = self._complete(batch, gaps, place)
        by_column = self._by_column(gaps, batch.counts)
        return index, used, Tally(*counted, hash(tuple(checksums)), by_column)

    def _by_column(self, gaps: Sequence[tuple[Field, Mask]], counts: Floats | None) -> Counter[str]:
        if not gaps:
            return NO_GAPS
        found: Counter[str] = Counter()
        for field, absent in gaps:
            if self.on_missing[field.role] != "drop":
                continue
            if counts is None:
                rows = np.count_nonzero(absent, axis=0 if absent.ndim == 2 else None)
            else:
                rows = np.nan_to_num(counts, nan=1.0) @ absent
            # A column can have several roles.
            found |= Counter(dict(zip(field.names, map(int, np.atleast_1d(rows)), strict=True)))
        return found

    def _complete(
        self, batch: Batch, gaps: Sequence[tuple[Field, Mask]], place: Place
    ) -> tuple[Batch, tuple[int, int, int]]:
        """The rows to use, and how many are used, missing and weightless."""
        weightless = self._weightless(batch, place)
        if not gaps and weightless is None:
            return batch, (batch.n, 0, 0)
        missing = np.zeros(batch.rows, bool)
        for field, absent in gaps:
            if self.on_missing[field.role] == "drop":
                missing |= absent if absent.ndim == 1 else absent.any(axis=1)
        kept = ~missing if weightless is None else ~(missing | weightless)
        for field, absent in gaps:
            if self.on_missing[field.role] == "refuse" and (needed := (absent.T & kept).T).any():
                name, row = _first(field, needed)
                raise VarshareError(
                    f"{name!r} is missing at {place(row)}, where the outcome is known. Leaving "
                    "such rows out would reward a model for failing on them. Fill them in, with "
                    "the outcome's mean if nothing else, or remove them yourself."
                )
        used = batch.take(np.flatnonzero(kept))
        if batch.counts is None:
            dropped = int(np.count_nonzero(missing))
            return used, (used.rows, dropped, batch.rows - used.rows - dropped)
        repeats = np.nan_to_num(batch.counts, nan=1.0)
        return used, (used.n, int(repeats @ missing), int(repeats @ ~(kept | missing)))

    def _weightless(self, batch: Batch, place: Place) -> Mask | None:
        """Check the weights and counts, and find the rows where either is zero."""
        zero: Mask | None = None
        for role in ("weights", "counts"):
            if role not in batch.numbers or not batch.rows:
                continue
            values = batch.column(role)
            field = next(field for field in self.fields if field.role == role)
            if not values.min() > 0:
                _refuse_any(values < 0, field, values, place, f"{role} cannot be negative")
                zero = (values == 0) | (False if zero is None else zero)
            if role == "counts":
                wrong = (values > np.floor(values)) | (values > MOST_COUNT)
                rule = "counts are whole numbers. For survey weights, use weights instead"
                _refuse_any(wrong, field, values, place, rule)
            elif batch.units[role] and not WEIGHT_UNITS[0] <= batch.units[role] <= WEIGHT_UNITS[1]:
                raise VarshareError(
                    f"The weights in {field.names[0]!r} reach {np.nanmax(values):g}, too far from "
                    "1 to compute with. Only their ratios matter, so rescale them."
                )
        return zero


def _add_numbers(batch: Batch, field: Field, raw: Raw, place: Place) -> tuple[Mask | None, int]:
    """Add a numeric field to the batch, and return where it is missing, and its checksum."""
    values = as_floats(raw)
    (unit, checksum), absent = scan(values), None
    if math.isnan(unit):
        absent, unit = np.isnan(values), scan(values, skip_nan=True)[0]
        if math.isnan(unit):
            rule = "every value must be finite. Correct it, or leave it empty as a gap"
            _refuse_any(np.isinf(values), field, values, place, rule)
    batch.numbers.setdefault(field.role, []).append(values)
    batch.units[field.role] = max(unit, batch.units.get(field.role, 0.0))
    return absent, checksum


def _refuse_any(wrong: Mask, field: Field, values: Floats, place: Place, rule: str) -> None:
    if wrong.any():
        name, row = _first(field, wrong)
        raise VarshareError(f"{name!r} is {values[wrong][0]:g} at {place(row)}, but {rule}.")


def _first(field: Field, marked: Mask) -> tuple[str, int]:
    row, column = divmod(int(marked.argmax()), len(field.names))
    return field.names[column], row
