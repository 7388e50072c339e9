"""Find the rows that sum up the others: totals, subtotals and averages."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from varshare.arrays import Floats, Mask
from varshare.data import arrow
from varshare.data.cells.numbers import OTHER_MARK, dressed_numbers, is_number, plain_numbers
from varshare.data.cells.text import AROUND_VALUES, matching, trimmed

TOTAL = "(?:grand |overall |sub-?)?totals?|sum|summe|gesamt(?:summe)?|totale|totaal|итого|合[計计]"
LIKE_TOTAL = rf"{TOTAL}|(?:sub-?)?totals?\W.*|.*\W(?:sub-?)?totals?|sum of .*"
AVERAGE = (
    "(?:grand |overall )?(?:average|avg|mean)s?|overall|all"
    "|mittelwert|durchschnitt|moyenne|promedio"
)
STATISTIC = (
    "median|min(?:imum)?|max(?:imum)?|range|count|n"
    r"|s\.?d|std|std?\.? ?dev|standard .*|sem?|var(?:iance)?"
)
# Summaries stand in the last few rows, with perhaps a footnote after them.
TAIL_ROWS = 10
# In fewer rows, the last is too often the sum of the others by chance.
FEWEST_ROWS_SUMMED = 4
# From here on, a last row with the only 'Average' is one, even if weighted or out of date.
ROWS_FOR_A_LONE_AVERAGE = 20
# A total of rounded figures is seldom their exact sum.
ROUNDING = 2e-3
MOST_COLUMNS_CHECKED = 12

_WORDS = re.compile(
    r"total|gesamt|totaal|итого|合[計计]|average|mittelwert|durchschnitt|moyenne|promedio"
    r"|\b(?:sum|summe|avg|means?|overall|all|median|m(?:in|ax)(?:imum)?)\b"
)


def mentions_summary(anywhere: bytes, tail: bytes) -> bool:
    """A quick look at raw text. Only totals are looked for above the last rows."""
    in_tail = _WORDS.search(tail.decode(errors="ignore").lower())
    return bool(in_tail) or b"otal" in anywhere or b"OTAL" in anywhere


class Rows(NamedTuple):
    """The text of a run of rows that ends a file."""

    used: Sequence[Any]
    everything: Sequence[Any]
    """All the columns, where the text mentions a summary."""
    mark: str
    earlier: Callable[[], Iterable[Sequence[Any]]] | None
    """The used columns of the runs before this one, if there are any."""


def summary_rows(rows: Rows) -> list[int]:
    """A label counts only where arithmetic agrees, unless it stands alone at an end of the file."""
    rows = rows._replace(used=rows.used[:MOST_COLUMNS_CHECKED])
    if len(rows.used[0]) < 3:
        return []
    return (_labelled(rows) if rows.everything else []) or _unlabelled(rows) or _leading(rows)


def _numbers(text: Any, mark: str) -> Floats:
    """NaN for whatever is not a number: it is for the reading of the column to refuse that."""
    if (plain := plain_numbers(text, mark, [""])) is not None:
        return np.where(np.isfinite(plain), plain, np.nan)
    text = trimmed(text)
    usual, other = (dressed_numbers(text, each) for each in (mark, OTHER_MARK[mark]))
    return other if np.isnan(other).sum() < np.isnan(usual).sum() else usual


def _matrix(columns: Sequence[Any], mark: str) -> Floats:
    return np.column_stack([_numbers(text, mark) for text in columns[:MOST_COLUMNS_CHECKED]])


def _sums_and_means(rows: Rows, body: Floats) -> tuple[Floats, Floats]:
    sums, counts = np.nansum(body, 0), (body == body).sum(0)
    for columns in rows.earlier() if rows.earlier else ():
        more = _matrix(columns, rows.mark)
        sums, counts = sums + np.nansum(more, 0), counts + (more == more).sum(0)
    return sums, np.where(counts, sums, np.nan) / counts


def _is_sum(values: Floats, sums: Floats) -> Mask:
    rounding = np.where((values == np.rint(values)) & (sums == np.rint(sums)), 0, ROUNDING)
    return (np.abs(values - sums) <= rounding * np.abs(sums)) & (values != 0)  # type: ignore[no-any-return]


def _is_mean(values: Floats, means: Floats) -> Mask:
    """Whether each value is the mean, rounded to some number of decimals."""
    steps = 10.0 ** -np.arange(4)[:, None]
    rounded = np.isclose(values, np.rint(values / steps) * steps, 1e-12, 0)
    near = np.abs(values - means) <= np.maximum(0.501 * steps * rounded, 1e-4 * np.abs(means))
    return near[rounded.argmax(0) - ~rounded.any(0), np.arange(len(values))]  # type: ignore[no-any-return]


def _labels(rows: Rows) -> tuple[Mask, Mask, Mask, Mask]:
    """The rows labelled as a total, as something like one, as an average or as another figure."""
    found = np.zeros((4, len(rows.used[0])), bool)
    for column in (*rows.everything[:MOST_COLUMNS_CHECKED], *rows.used):
        text = pc.utf8_lower(pc.utf8_trim(column, AROUND_VALUES + ":*.()"))
        if not matching(text, f"{LIKE_TOTAL}|{AVERAGE}|{STATISTIC}").any():
            continue
        for marks, words in zip(found, (TOTAL, LIKE_TOTAL, AVERAGE, STATISTIC), strict=True):
            fits = matching(text, words)
            # A word that repeats is a group's label, such as 'Average' among ratings.
            repeats = fits.sum() > len(pc.unique(text.filter(arrow.from_mask(fits))))
            marks |= fits & (words == LIKE_TOTAL or not repeats)
    return found[0], found[1], found[2], found[3]


@np.errstate(all="ignore")
def _labelled(rows: Rows) -> list[int]:
    total, like_total, average, statistic = _labels(rows)
    if not (like_total | average | statistic).any():
        return []
    values = _matrix(rows.used, rows.mark)
    numeric = (values == values).any(1)
    data = np.flatnonzero(numeric & ~(like_total | average | statistic))
    if len(data) < 2:
        return []
    index = np.arange(len(values))
    edge = (index > data[-1]) | ((index < data[0]) & (rows.earlier is None))
    counted = ~(like_total | edge)
    found = _subtotals(values, like_total, counted) | (total & edge)
    found |= average & (index > data[-1]) & (len(data) >= ROWS_FOR_A_LONE_AVERAGE)
    if (doubtful := np.flatnonzero(edge & (like_total | average) & ~found)).size:
        sums, means = _sums_and_means(rows, values[counted])
        for row in doubtful:
            averages = average[row] & _is_mean(values[row], means)
            found[row] = (averages | _is_sum(values[row], sums)).any()
    if rows.earlier is None:
        found |= _order_statistics(values, statistic & (index > data[-1]), values[data])
    if (found & edge).any():
        # One such label next to the data is as likely a last pupil, Max, or a last state, SD.
        beside_data = np.isin(index, (data[0] - 1, data[-1] + 1))
        several = (edge & statistic).sum() > 1
        found |= edge & (average | (statistic & (several | ~beside_data)))
    return np.flatnonzero(found).tolist()


def _order_statistics(values: Floats, labelled: Mask, body: Floats) -> Mask:
    """The labelled rows, if two of them hold the least, the middle or the greatest of each column.

    One could be chance, as where the tallest pupil is called Max.
    """
    numeric = (body == body).any(0)
    marks = np.nanquantile(body[:, numeric], [0, 0.5, 1], axis=0)
    fits: Any = np.isclose(values[labelled][:, None, numeric], marks, ROUNDING, 0).all(2)
    return labelled & bool(min(fits.any(0).sum(), fits.any(1).sum()) >= 2)


def _subtotals(values: Floats, labelled: Mask, counted: Mask) -> Mask:
    """The labelled rows, if most of them sum the rows above, the rows below, or all the rows."""
    found, at = np.zeros(len(values), bool), np.flatnonzero(labelled)
    run_of_row = np.cumsum(labelled)[counted]
    lengths = np.bincount(run_of_row, minlength=len(at) + 1)
    sums = np.zeros((len(at) + 1, values.shape[1]))
    np.add.at(sums, run_of_row, np.nan_to_num(values[counted]))
    grand = _is_sum(values[at], sums.sum(0)).any(1)
    found[at] = grand if len(at) == 1 else False
    for side in (slice(None, -1), slice(1, None)):
        fits = _is_sum(values[at], sums[side]).any(1)
        # That a row repeats its one neighbour's year or number proves nothing.
        if 2 * (fits & (lengths[side] > 1)).sum() > (lengths[side] > 1).sum():
            found[at] = fits | grand
            break
    return found


def _towering_row(rows: Rows) -> int | None:
    """The last row with a number, if that is as large as those above it together."""
    start = max(0, len(rows.used[0]) - TAIL_ROWS)
    sizes = np.array([[_size(c, rows.mark) for c in t.slice(start).to_pylist()] for t in rows.used])
    if not (filled := np.flatnonzero(sizes.any(0))).size:
        return None
    towers = np.array([_towers(column[: filled[-1] + 1]) for column in sizes])
    row = start + int(filled[-1])
    for text in compress(rows.used, towers & (row >= FEWEST_ROWS_SUMMED)):
        if _towers(_numbers(text, rows.mark)[: row + 1]):
            return row
    return None


def _towers(values: Floats) -> bool:
    last, above = values[-1], values[:-1]
    return bool(
        last > np.fmax.reduce(above, initial=0) and last >= (1 - ROUNDING) * np.nansum(above)
    )


def _size(cell: str | None, mark: str) -> float:
    """A cell's number, near enough; 0 for anything else."""
    if not cell or not is_number(cell := cell.strip(AROUND_VALUES)):
        return 0.0
    try:
        return float(cell)
    except ValueError:
        whole, _, fraction = cell.partition(mark)
        size = float(f"0{re.sub('[^0-9]', '', whole)}.{re.sub('[^0-9]', '', fraction)}")
        return -size if {*"-−–("} & {*cell} else size


@np.errstate(all="ignore")
def _unlabelled(rows: Rows) -> list[int]:
    """A last row in which each used cell is the sum, the mean, empty or a label of its own."""
    if (row := _towering_row(rows)) is None:
        return []
    values = _matrix(rows.used, rows.mark)
    body, last = values[:row], values[row]
    sums, means = _sums_and_means(rows, body)
    summed = _is_sum(last, sums)
    own = [_is_own_label(text, row) for text in rows.used]
    agrees = summed | _is_mean(last, means) | (np.isnan(last) & own)
    return [row] if summed.any() and agrees.all() else []


def _leading(rows: Rows) -> list[int]:
    """Official tables often open with the whole, as a nation stands above its regions."""
    tops = ([_size(c, rows.mark) for c in text[:TAIL_ROWS].to_pylist()] for text in rows.used)
    if rows.earlier or not any(_towers(np.array(top[::-1])) for top in tops):
        return []
    found = _unlabelled(rows._replace(used=[text[::-1] for text in rows.used]))
    return [len(rows.used[0]) - 1 - row for row in found]


def _is_own_label(text: Any, row: int) -> bool:
    cell = text[row]
    return not (cell.as_py() or "").strip() or arrow.true_at(pc.equal(text, cell)).sum() == 1
