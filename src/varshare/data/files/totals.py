"""Find the rows that sum up others: their label says so, and their numbers agree.

A labelled row may cover all the plain rows, the run above or below it, or those that share its
other labels. Only labelled rows are held, so the size of a file makes no difference.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from varshare.arrays import Codes, Floats, Mask
from varshare.data import arrow
from varshare.data.cells.numbers import loose_numbers
from varshare.data.cells.text import matching, trimmed
from varshare.data.files.total_labels import Label, labels_of
from varshare.data.hashing import ODD_A, ODD_B, u64
from varshare.data.levels import keys_of
from varshare.data.scan import extent
from varshare.runtime.compiled import summing_kernel
from varshare.runtime.threads import ordered_map

# However coarse the rounding, a sum is this near, and a mean this part of a standard deviation.
NEAREST_SUM, NEAREST_MEAN = 0.05, 0.1
# One row of a real category can agree by chance. Of a label's totals, a few can be out of date.
SHARE_AGREEING = 0.8
TOO_WELL_FOR_CHANCE = 1e-3
# Min, Max and SD are looked for only in the last few rows.
TAIL_ROWS = 12
# A label must come and go this often in the first rows for them to show that it is a category.
FEWEST_RUNS = 10
# With a smaller share of the rows, margins would each sum up more than a hundred.
FEWEST_MARGINS = 0.01
# Levels of subtotals; columns in which a sum without a label is noticed; rows of a first look.
MOST_NESTED, COLUMNS_WATCHED, ROWS_SAMPLED = 3, 8, 2_000
# The relative error of a sum that was taken in single precision.
SINGLE = 1e-6


class Rows(NamedTuple):
    """Each cell as text, and as a number where it is one."""

    records: Codes
    text: list[Any]
    """A column of stored numbers is spelled only when rows are joined."""
    numbers: Floats
    labels: Any
    """The `Label` of each cell."""

    @staticmethod
    def of(records: Codes, columns: Sequence[Any], mark: str, last: bool) -> "Rows":
        """The rows that have any number. `last` says whether they end the file."""
        text = [c if arrow.is_number(c.type) else arrow.as_text(c) for c in columns]
        numbers = np.empty((len(text), len(records)))
        labels = np.zeros(numbers.shape, np.int8)
        for at, cells in enumerate(text):
            if arrow.is_number(cells.type):
                numbers[at] = arrow.numbers(cells)
            elif cells.null_count < len(cells):
                numbers[at], labels[at] = loose_numbers(cells, mark), labels_of(cells)
            else:
                numbers[at] = np.nan
        numbers[np.isinf(numbers)] = np.nan
        rows = Rows(records, text, numbers.T, labels.T)
        rows = rows.where((numbers == numbers).any(0))
        # Further up, or more than once, N is an answer, Max is a name and 50% is a number.
        other = rows.labels == Label.STATISTIC
        for at in np.flatnonzero(other.any(0)).tolist():
            cells = rows.text[at].filter(arrow.from_mask(other[:, at]))
            early = not last or other[:-TAIL_ROWS, at].any() or len(cells.unique()) < len(cells)
            percentages = matching(cells, ".*%")
            if (
                early
                or percentages.all()
                or matching(rows.text[at], ".*%").sum() > percentages.sum()
            ):
                rows.labels[other[:, at], at] = Label.NONE
        return rows

    @staticmethod
    def joined(parts: Iterable["Rows"]) -> "Rows":
        records, text, numbers, labels = zip(*parts, strict=True)
        whole = [
            pa.concat_arrays([arrow.as_text(cells).cast("large_string") for cells in column])
            for column in zip(*text, strict=True)
        ]
        return Rows(np.concatenate(records), whole, np.concatenate(numbers), np.concatenate(labels))

    def where(self, rows: Any) -> "Rows":
        if rows.all():
            return self
        text = [cells.filter(arrow.from_mask(rows)) for cells in self.text]
        at = np.flatnonzero(rows)
        return Rows(self.records[at], text, self.numbers[at], self.labels[at])

    def with_columns(self, places: Sequence[int | None]) -> "Rows":
        """None stands for an empty column."""
        if list(places) == list(range(len(self.text))):
            return self
        rows, at = len(self.records), [-1 if place is None else place for place in places]
        text = [*self.text, pa.nulls(rows, pa.string())]
        numbers = np.column_stack([self.numbers, np.full(rows, np.nan)])
        labels = np.pad(self.labels, ((0, 0), (0, 1)))
        return Rows(self.records, [text[place] for place in at], numbers[:, at], labels[:, at])

    def without_labels(self, categories: Collection[tuple[int, int]]) -> "Rows":
        labels = self.labels.copy("K")
        for column, kind in categories:
            labels[labels[:, column] == kind, column] = Label.NONE
        return self._replace(labels=labels)

    def keys(self, columns: Mask) -> Any:
        """One hash of each row's cells in these columns."""
        hashed = np.zeros(len(self.records), np.uint64)
        for keys in (
            keys_of(trimmed(arrow.as_text(self.text[at]))) for at in np.flatnonzero(columns)
        ):
            hashed = ((hashed ^ hashed >> 29) + keys.low) * ODD_A + keys.high * ODD_B
        return hashed


Sweep = Callable[[], Iterable[Rows]]
"""Goes through all the rows once more."""


def _relabelled(sweep: Sweep, labels: Callable[[Rows], Any]) -> Sweep:
    return lambda: (rows._replace(labels=labels(rows)) for rows in sweep())


def _labels_except(as_data: Codes, rows: Rows) -> Any:
    return rows.labels * ~np.isin(rows.records, as_data)[:, None]


def _moments(numbers: Floats, groups: Codes, size: int) -> Floats:
    """For each group and column, the count, the sum and the sum of squares. Group -1 is none."""
    moments = np.zeros((size + 1, 3, numbers.shape[1]))
    edges = np.flatnonzero(np.concatenate([[True], groups[1:] != groups[:-1], [True]]))
    _add_moments(np.ascontiguousarray(numbers.T), edges[: len(groups) + 1], groups, moments)
    return moments[:-1]


@summing_kernel
def _add_moments(columns: Floats, edges: Codes, groups: Codes, moments: Floats) -> None:
    """The rows between two `edges` are of one group."""
    for run in range(len(edges) - 1):
        for column in range(len(columns)):
            count = total = squares = 0.0
            for row in range(u64(edges[run]), u64(edges[run + 1])):
                is_number = columns[column, row] == columns[column, row]
                value = columns[column, row] if is_number else 0.0
                count, total, squares = count + is_number, total + value, squares + value * value
            group = groups[edges[run]]
            moments[group, 0, column] += count
            moments[group, 1, column] += total
            moments[group, 2, column] += squares


def _last_digit(numbers: Floats) -> Floats:
    """The value of each number's last decimal, which is at most 1."""
    digit = np.full(numbers.shape, 1e-7)
    for step in 10.0 ** np.arange(-6, 1):
        digit[~(np.abs(numbers / step - np.rint(numbers / step)) > 1e-4)] = step
    return digit


@np.errstate(all="ignore")
def _summed(rows: Rows) -> tuple[Rows, Floats, Floats, Floats, Floats]:
    """The labelled rows, the `_moments` between them, and the others' range and last digit."""
    labelled, plain = rows.labels.any(1), rows.numbers
    runs = np.zeros(len(labelled), np.int64)
    if labelled.any():
        runs, plain = labelled.cumsum(), np.array(plain, order="F")
        plain[np.flatnonzero(labelled)] = np.nan
    low, high = (each.reduce(plain, initial=np.nan) for each in (np.fmin, np.fmax))
    digit = _last_digit(plain[:ROWS_SAMPLED]).min(0, initial=1)
    return rows.where(labelled), _moments(plain, runs, labelled.sum() + 1), low, high, digit


class _Match(NamedTuple):
    """Labelled rows against the rows that they cover, cell by cell."""

    sums: Mask
    means: Mask
    trivial: Mask
    """It agrees, but only as any row would: with one row, with a constant, or as 0."""
    differs: Mask
    precise: Mask
    """It has too many digits to agree by chance."""


class _Audit:
    """The labelled rows, and from one sweep what is needed of the plain ones.

    `whole` has the `_moments` of all the plain rows, and `above` of those above each labelled row.
    `low`, `high` and `digit` are each plain column's range and the step that it is rounded to.
    """

    def __init__(self, sweep: Sweep) -> None:
        self.sweep, held, above = sweep, [], []
        self.whole: Any = 0.0
        low: Any = np.nan
        high: Any = np.nan
        self.digit: Any = 1.0
        for labelled, between, lows, highs, digit in ordered_map(_summed, sweep()):
            held.append(labelled)
            runs = self.whole + between.cumsum(0)
            above.append(runs[:-1])
            self.whole, self.digit = runs[-1], np.minimum(self.digit, digit)
            low, high = np.fmin(low, lows), np.fmax(high, highs)
        self.rows, self.above = Rows.joined(held), np.concatenate(above)
        self.labels, self.low, self.high = self.rows.labels, low, high
        self.outside = (self.rows.numbers < low) | (self.rows.numbers > high)
        self.at_end = (self.above[:, 0] == self.whole[0]).all(1)
        self.at_edge = self.at_end | ~self.above[:, 0].any(1)
        # A first column of row numbers runs on through the totals.
        self.serial = np.zeros(len(self.rows.text), bool)
        gaps = (high - low + 1 - self.whole[0])[0]
        self.serial[0] = self.digit[0] == 1 and 0 <= gaps <= len(self.labels)

    def match(self, rows: Codes, cover: Floats) -> _Match:
        values, (count, total, squares) = self.rows.numbers[rows], np.moveaxis(cover, -2, 0)
        mean, own = total / count, _last_digit(values)
        spread = np.sqrt(np.maximum(squares / count - mean**2, 0))
        # A rounding error is uniform, with variance digit² / 12. Three deviations are allowed.
        slack = 3 * np.sqrt((count * self.digit**2 + own**2) / 12)
        slack = np.minimum(slack, NEAREST_SUM * np.abs(total)) + SINGLE * np.abs(total)
        sums = (np.abs(values - total) <= slack) & (count > 0)
        slack = np.minimum(own / 2 + self.digit / np.sqrt(count), NEAREST_MEAN * spread)
        means = np.abs(values - mean) <= slack + SINGLE * np.abs(mean)
        trivial = means & (spread <= SINGLE * np.abs(mean) + self.digit / 100) | sums & (
            values == 0
        )
        precise = np.where(
            sums,
            self.outside[rows] | (np.abs(values) >= 100 * own),
            (own < self.digit) | (own <= NEAREST_MEAN * spread),
        )
        differs = (values == values) & (count > 0) & ~(sums | means | self.serial)
        return _Match(sums & ~trivial, means & ~trivial, trivial, differs, precise)

    def totals(self) -> Mask:
        found = np.zeros(len(self.labels), bool)
        for family in np.unique(self.labels, axis=0):
            rows = np.flatnonzero((self.labels == family).all(1))
            found[rows] = family.max() > Label.STATISTIC and self._agreeing(rows, family)
        others = self.at_end & (self.labels.max(1) == Label.STATISTIC) & self._are_statistics()
        # One alone could be chance, as where Max ties with the tallest pupil. But nobody is Median.
        sure = self._named("(?i:median)") | ((others | found & self.at_end).sum() > 1)
        return found | others & sure  # type: ignore[no-any-return]

    def _agreeing(self, rows: Codes, family: Any) -> Mask:
        """Rows that are labelled alike stand or fall together."""
        agree, trivial, sure = np.zeros((3, len(rows)), bool)
        closing_mean = len(rows) == 1 and family.max() == Label.MEAN
        for at, cover in self._covers(rows, family, agree):
            match = self.match(rows[at], cover)
            # Beside sums, a figure within its column's range may be a rate or a year.
            against = (match.differs & self.outside[rows[at]]).sum(1)
            summed = match.sums.sum(1) > np.maximum(against - (family.max() == Label.SUM), 0)
            averaged = match.means.sum(1) > match.differs.sum(1)
            averaged &= self.at_edge[rows[at]] | (len(rows) > 1)
            agree[at] |= summed | averaged
            trivial[at] |= match.trivial.any(1) & ~match.differs.any(1)
            plainly = self.at_edge[rows[at], None] & (family.max() == Label.SUM)
            sure[at] |= summed & (match.sums & (match.precise | plainly)).any(1)
            sure[at] |= averaged & (match.means & (match.precise | closing_mean)).any(1)
        stand = sure.any() and agree.sum() >= SHARE_AGREEING * (agree | ~trivial).sum()
        return (agree | trivial) & stand

    def _covers(self, rows: Codes, family: Any, agree: Mask) -> Iterator[tuple[Any, Floats]]:
        """Some of the rows, with the moments of what they may cover. `agree` fills meanwhile."""
        # Once the inner totals are found, an outer one covers the run up to the next of its kind.
        for _ in range(MOST_NESTED):
            at = np.flatnonzero(~agree)
            runs = np.diff(self.above[rows[at]], axis=0, prepend=0, append=self.whole[None])
            yield from ((at, runs[:-1]), (at, runs[1:]))
        yield slice(None), np.tile(self.whole, (len(rows), 1, 1))
        # A few totals among very many rows would stand out by their size or by their place.
        few = len(rows) < FEWEST_MARGINS * self.whole[0].max() and family.max() != Label.MEAN
        stand_out = self.outside[rows].any() or self.at_edge[rows].any()
        if agree.all() or len(rows) == 1 or (few and not stand_out):
            return
        # A whole number such as a year may be a label too, if it keeps within its column's range.
        mine = self.rows.where((self.labels == family).all(1))
        filled = np.array([arrow.edge_bytes(cells, last=True).all() for cells in mine.text])
        filled &= family == 0
        words = filled & np.isnan(mine.numbers).any(0)
        codes = filled & (self.digit == 1) & ~self.outside[rows].any(0) & ~self.serial
        for columns in (words, words | codes)[: 1 + bool((codes & ~words).any())]:
            keys, key_of_row = np.unique(mine.keys(columns), return_inverse=True)
            # The same rows are not summed up over and over.
            if columns.any() and not agree.all() and 2 * len(keys) >= len(rows):
                yield slice(None), self._sharing_labels(keys, columns)[key_of_row]

    def _sharing_labels(self, keys: Any, columns: Mask) -> Floats:
        moments = np.zeros((len(keys), *self.whole.shape))
        for rows in self.sweep():
            theirs = rows.keys(columns)
            at = np.searchsorted(keys, theirs) % len(keys)
            at[(keys[at] != theirs) | rows.labels.any(1)] = -1
            moments += _moments(rows.numbers, at, len(keys))
        return moments

    def _named(self, pattern: str) -> Mask:
        named: Any = np.column_stack([matching(trimmed(c), pattern) for c in self.rows.text])
        return (named & (self.labels > 0)).any(1)  # type: ignore[no-any-return]

    def _are_quantiles(self, values: Floats, slack: Floats, share: float) -> Mask:
        """By any of the usual definitions, which differ by less than one row."""
        below, above, count = *np.zeros((2, len(values))), self.whole[0]
        for rows in self.sweep():
            plain = rows.numbers[~rows.labels.any(1)]
            below += (plain < values - slack).sum(0)
            above += (plain > values + slack).sum(0)
        spare = 0 if share == 0.5 else 1
        inside = (below <= share * count + spare) & (above <= (1 - share) * count + spare)
        return inside & (values == values) & (count > 0)  # type: ignore[no-any-return]

    def _are_statistics(self) -> Mask:
        count, total, squares = self.whole
        values, mean = self.rows.numbers, total / count
        variance = (squares - total * mean) / (count - 1)
        figures = [self.low, self.high, self.high - self.low, count, variance]
        figures += [np.sqrt(variance * each) for each in (1, 1 - 1 / count, 1 / count)]
        slack = _last_digit(values) / 2 + SINGLE * np.abs(values)
        fits = (np.abs(values - np.array(figures)[:, None]) <= slack).any(0)
        for pattern, share in (("(?i:median)|50%", 0.5), ("25%", 0.25), ("75%", 0.75)):
            for row in np.flatnonzero(self._named(pattern) & self.at_end):
                fits[row] |= self._are_quantiles(values[row], slack[row], share)
        return 2 * fits.sum(1) > ((values == values) & ~self.serial).sum(1)  # type: ignore[no-any-return]


@np.errstate(all="ignore")
def find_totals(sweep: Sweep) -> Codes:
    """Their records.

    A film called Total Recall spoils the sums until it is counted as data. So while labelled rows
    disagree, those least likely to be totals become plain rows, and the others are tried again.
    """
    as_data, audit = np.zeros(0, np.int64), _Audit(sweep)
    while True:
        left, strength = ~audit.totals(), audit.labels.max(1)
        weaker = left & (strength < strength[left].max(initial=0))
        sizes = np.nansum(np.abs(audit.rows.numbers), axis=1) * left
        grand = (sizes == sizes.max(initial=0)) & audit.at_edge & (strength == Label.SUM)
        choices = (weaker & ~audit.at_edge, weaker, left & ~grand & grand.any())
        hopeful = (left & (audit.at_edge | audit.outside.any(1) | (strength == Label.MEAN))).any()
        if not hopeful or (doubted := next(filter(np.any, choices), None)) is None:
            return audit.rows.records[~left]
        as_data = np.union1d(as_data, audit.rows.records[doubted])
        audit = _Audit(_relabelled(sweep, partial(_labels_except, as_data)))


def categories(first: Rows) -> set[tuple[int, int]]:
    """The columns and kinds of label that a file's first rows show to be those of real rows.

    Such rows are spread among the others, are no larger, and do not agree with them. A plain Total
    is never passed over in this way, since the last row may be a true one.
    """
    found, sizes = set(), np.abs(np.nan_to_num(first.numbers))
    for kind in (Label.WHOLE, Label.MEAN, Label.NAMED_SUM):
        labelled = first.labels == kind
        for column in np.flatnonzero(np.diff(labelled, axis=0).sum(0) >= 2 * FEWEST_RUNS):
            theirs, others = sizes[labelled[:, column]], sizes[~labelled[:, column]]
            larger = (theirs.mean(0) > 1.5 * others.mean(0)) & (4 * theirs.sum(0) > others.sum(0))
            found |= set() if larger.any() else {(int(column), int(kind))}
    summing = first.labels[np.isin(first.records, find_totals(lambda: [first]) if found else [])]
    return {(column, kind) for column, kind in found if kind not in summing[:, column]}


def extents(columns: Sequence[Floats]) -> Floats:
    """The sum, the least and the greatest of the first few columns, or of a matrix's first."""
    firsts = (values if values.ndim == 1 else values[:, 0] for values in columns[:COLUMNS_WATCHED])
    return np.array([*map(extent, firsts)]).reshape(-1, 3).T


@np.errstate(all="ignore")
def bare_total(sweep: Sweep, extents_of_runs: Sequence[Floats]) -> int | None:
    """The record that sums all the others too closely for chance. It holds half of a column."""
    totals, lows, highs = np.stack(extents_of_runs, axis=1)
    ends = np.array([np.fmax.reduce(highs), np.fmin.reduce(lows)])
    if not len(halves := ends[np.abs(totals.sum(0) - 2 * ends) < NEAREST_SUM * np.abs(ends)]):
        return None
    audit = _Audit(_relabelled(sweep, lambda rows: rows.numbers == halves[0]))
    if len(audit.labels) != 1:
        return None
    match, (count, total, _) = audit.match(np.zeros(1, np.int64), audit.whole[None]), audit.whole
    values = audit.rows.numbers[0]
    next_largest = np.fmax(-audit.low, audit.high) / np.abs(values)
    # In a series of doublings, each row is nearly the sum of those before it.
    sums = match.sums[0] & (np.abs(next_largest - 0.5) > NEAREST_SUM)
    # The chance of passing the others this far, in a tail as heavy as 1/x, and landing this near.
    nearness = np.maximum(2 * np.abs(values - total), audit.digit) / np.abs(values)
    chance = np.prod(np.minimum(next_largest * nearness / count, 1)[sums])
    agrees = sums.sum() > (match.differs & audit.outside).sum()
    return int(audit.rows.records[0]) if agrees and chance < TOO_WELL_FOR_CHANCE else None
