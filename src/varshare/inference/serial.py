"""Whether residuals follow one another, in a window of rows.

A series passes two tests in turn. The first is quick, and sees anything smooth. The second rules
out what sorting independent rows could have caused.
"""

import math
from functools import cache

import numpy as np
from scipy.special import ndtri

from varshare.arrays import Codes, Floats, Mask
from varshare.data.batch import Batch
from varshare.inference.sorting import Columns
from varshare.runtime.compiled import kernel

FALSE_ALARMS = 0.004
"""The level of the tests. `python -m benchmarks.order` counts the alarms."""
# The check reads this many rows, which show a correlation of 0.1 nine times in ten, and this many
# of several outcomes or predictions.
WINDOW_ROWS, MOST_FITS = 2048, 8
# Each value is compared with the sum of this many before it, in a series this many times as long.
REACHES, LEAST_REACHES = (1, 8, 64), 8
# Correlations that add up to less would widen an interval by under a tenth.
LEAST_CORRELATION = 0.1
# Along a clock, a quadratic in each piece of this many rows stands for any smooth relation.
PIECE_ROWS, PIECE_TERMS = 12, 3


def serial_score(values: Floats, level: float, least: float = LEAST_CORRELATION) -> float:
    """Above 1 where a one-sided test at this level finds that the values follow one another."""
    return _largest_score(values, least) / _critical(level / len(REACHES))


@cache
def _critical(level: float) -> float:
    return -float(ndtri(level))


@kernel
def _largest_score(values: Floats, least: float) -> float:
    """Σ p / √Σ p² for the products p of each value with the sum of those just before it.

    Without dependence those are martingale differences, so unequal variances do no harm.
    """
    n, mean, size = len(values), 0.0, 0.0
    for value in values:
        mean, size = mean + value, max(size, abs(value))
    mean, scale, largest = mean / n, 1 / size, 0.0
    for reach in REACHES:
        if n < LEAST_REACHES * reach:
            break
        before = products = squared_products = squares = 0.0
        for i in range(n):
            value = (values[i] - mean) * scale
            product = value * before
            products, squares = products + product, squares + value * value
            squared_products += product * product
            before += value - ((values[i - reach] - mean) * scale if i >= reach else 0.0)
        if products > least * squares:
            largest = max(largest, products / math.sqrt(squared_products))
    return largest


def is_serial_in_order(window: Batch, series: Floats) -> bool:
    """Whether some row of `series`, which has a value for each row of the window, is serial."""
    level = FALSE_ALARMS / len(series)
    if not (suspects := [values for values in series if serial_score(values, level) > 1]):
        return False
    columns = Columns.of(window)
    kept = columns.originals()
    columns = columns.take(kept)
    tied, ticking = columns.sorting()
    cells = columns.recurring() if tied.any() else None
    for values in (each[kept] for each in suspects):
        if ticking is not None and _is_rough(values, columns.values[0], ticking, level):
            return True
        if tied.any() and _is_serial_within(values, tied, cells, level):
            return True
    return False


def is_serial_along(dates: Floats, outcome: Floats, series: Floats) -> bool:
    """The same along a predictor, for rows in any order. Each date has one mean."""
    level, codes = FALSE_ALARMS / len(series), np.unique(dates, return_inverse=True)[1]
    rows = np.bincount(codes)
    outcome, *means = (np.bincount(codes, values) / rows for values in (outcome, *series))
    steps = np.ones(len(rows) - 1, bool)
    return any(
        serial_score(values, level) > 1 and _is_rough(values, outcome, steps, level)
        for values in means
    )


def _is_serial_within(values: Floats, tied: Mask, cells: Codes | None, level: float) -> bool:
    """Once the means of the sort's ties are gone, and those of recurring `cells` of predictors."""
    size, kept = np.abs(values).max(), 1.0
    if cells is not None:
        values, kept = centred_within(values, cells), 1 - (cells.max() + 1) / len(cells)
    values = centred_within(values, np.append(0, np.cumsum(~tied)))
    if np.abs(values).max() < 1e-9 * size:
        return False
    # Residuals from one cell's mean mirror each other, so their products repeat.
    return serial_score(values, level) * math.sqrt(kept) > 1


def centred_within(values: Floats, codes: Codes) -> Floats:
    centred: Floats = values - (np.bincount(codes, values) / np.bincount(codes))[codes]
    return centred


def _is_rough(values: Floats, outcome: Floats, ticking: Mask, level: float) -> bool:
    """Whether neighbours are still alike once a smooth curve is gone.

    Each piece gives one lag-1 correlation, so a jump in the relation sways only those that hold it.
    """
    rows = np.arange(len(values))
    since = rows - np.maximum.accumulate(rows * np.append(True, ~ticking))
    pieces = rows[since >= PIECE_ROWS - 1, None] + np.arange(1 - PIECE_ROWS, 1)
    pieces = pieces[np.ptp(outcome[pieces], axis=1) > 0]
    residualiser, mean, variance, overlap, smooth = _piece_moments()
    left = values[pieces] / np.abs(values).max() @ residualiser
    squares = np.vecdot(left, left)
    correlations = np.vecdot(left[:, 1:], left[:, :-1])[squares > 1e-20] / squares[squares > 1e-20]
    if not len(correlations) or np.median(correlations) > smooth:
        return False
    excess = float(correlations.mean()) - mean
    # They are worth no fewer than those that do not overlap.
    apart = float(np.sum(since[pieces[squares > 1e-20, -1]] % PIECE_ROWS == PIECE_ROWS - 1))
    needed = _critical(level) * math.sqrt(variance / max(len(correlations) / overlap, apart))
    return excess > max(needed, LEAST_CORRELATION)


@cache
def _piece_moments() -> tuple[Floats, float, float, float, float]:
    """The matrix that takes out a piece's polynomial, and of the correlation that is left: its
    mean and variance in white noise (Durbin and Watson), the overlapping pieces that are worth one,
    and where it is more curve than walk."""
    powers = np.linalg.qr(np.vander(np.arange(PIECE_ROWS), PIECE_TERMS + 1, increasing=True))[0]
    residualiser = np.eye(PIECE_ROWS) - powers[:, :-1] @ powers[:, :-1].T
    neighbours = (np.eye(PIECE_ROWS, k=1) + np.eye(PIECE_ROWS, k=-1)) / 2
    form, df = residualiser @ neighbours @ residualiser, PIECE_ROWS - PIECE_TERMS
    mean = np.trace(form) / df
    variance = 2 * (np.sum(form**2) - df * mean**2) / (df * (df + 2))
    centred, lags = form - mean * residualiser, range(1 - PIECE_ROWS, PIECE_ROWS)
    overlap = sum(np.trace(centred, lag) ** 2 for lag in lags) / np.sum(centred**2)
    walk = np.tri(PIECE_ROWS) @ np.tri(PIECE_ROWS).T
    of_walk, of_curve = (
        np.sum(form * walk) / np.sum(residualiser * walk),
        powers[:, -1] @ form @ powers[:, -1],
    )
    return residualiser, float(mean), float(variance), float(overlap), float(of_walk + of_curve) / 2
