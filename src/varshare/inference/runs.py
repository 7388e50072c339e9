"""Whether residuals follow one another only because the rows come in a few runs.

A table that is sorted by species or by sex has such runs, where the call does not use that column.
So few are strata and no sample of subjects, just as a factor with under five levels is taken as
fixed. They are told from a series by which model fits better.
"""

import math
from functools import lru_cache

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.inference.serial import (
    FALSE_ALARMS,
    LEAST_CORRELATION,
    LEAST_REACHES,
    centred_within,
    serial_score,
)
from varshare.summaries.cell_sums import ERROR, OUTCOME, CellSums

MOST_RUNS = 4
# A series that passed for runs would get too narrow an interval, so runs must win by a margin in
# the BIC that counts as strong evidence, and a hint of memory within them rules them out.
STRONG, HINT_LEVEL = 6.0, 0.15


def few_runs(sums: CellSums) -> int | None:
    """Their number, if shifts of the mean account for all that is serial, in every fit."""
    (_, totals, squares), weights = sums.centred(), sums.weights
    # Rows can follow one another within a cell, and show it only by the scatter of the cells.
    scatters = (1 + 2 * LEAST_CORRELATION) * squares[ERROR] / (weights @ weights)
    fits = zip(totals[ERROR] / weights, totals[OUTCOME] / weights, scatters, strict=True)
    counts = [count_runs(*fit) for fit in fits if fit[2] and serial_score(fit[0], FALSE_ALARMS) > 1]
    return max(counts) if counts and all(counts) else None


def are_strata(run: Codes, series: Floats) -> bool:
    """Whether runs that are known can pass for a sort: each is long enough to show a memory of its
    own, and in no row of `series` do their means follow one another, as a series' years would."""
    sizes = np.bincount(run)
    means = (np.bincount(run, values) / sizes for values in series if values.any())
    return sizes.mean() >= LEAST_REACHES and all(serial_score(m, HINT_LEVEL) <= 1 for m in means)


def count_runs(residuals: Floats, outcome: Floats, most_scatter: float = math.inf) -> int:
    """For one fit. 0 where a few runs do not account for it, or leave too large a mean square."""
    n, least, best = len(residuals), _series_bic(residuals) - STRONG, None
    starts = np.zeros(n, np.int64)
    for shifts in range(1, MOST_RUNS):
        starts[_best_shift(residuals, starts.cumsum())] = 1
        left = centred_within(residuals, starts.cumsum())
        # A shift's size counts once and its place twice, since that was searched for.
        if (bic := _bic(left, 3 * shifts)) < least:
            least, best = bic, starts.cumsum()
    if best is None or np.mean(centred_within(residuals, best) ** 2) > most_scatter:
        return 0
    within = (centred_within(values, best) for values in (residuals, outcome))
    if any(serial_score(each, HINT_LEVEL) > 1 for each in within):
        return 0
    return int(best[-1]) + 1


def _best_shift(values: Floats, run: Codes) -> int:
    """The row at which a further run would take out the most squares (binary segmentation)."""
    sizes = np.bincount(run)
    before = np.arange(1, len(run) + 1) - (sizes.cumsum() - sizes)[run]
    spread = before * (1 - before / sizes[run])
    gain = centred_within(values, run).cumsum() ** 2 / np.where(spread > 0, spread, np.inf)
    return int(gain[:-1].argmax()) + 1


def _series_bic(values: Floats) -> float:
    """Of the likeliest autoregression or random walk, seen through errors of measurement.

    Its cosine coefficients are as good as independent, with variances that follow its spectrum.
    """
    n = len(values)
    squares = np.abs(np.fft.rfft(np.append(values, values[::-1]))[1:n]) ** 2 / (2 * n)
    if not squares.any():
        return -math.inf
    precisions, log_determinants = _spectra(n)
    deviances = n * np.log(precisions @ squares) + log_determinants
    return float(deviances.min()) + 2 * math.log(n)


@lru_cache(maxsize=2)
def _spectra(n: int) -> tuple[Floats, Floats]:
    """For memories from a row to any length, and drifts of any size beside the errors."""
    roughness = 4 * np.sin(np.pi / 2 / n * np.arange(1, n)) ** 2
    decays, drifts = np.append(0, np.geomspace(4 / n, 1, 5)) ** 2, np.geomspace(n**-2, 100, 16)
    spectra = (1 + drifts[:, None, None] / (decays[:, None] + roughness)).reshape(-1, n - 1)
    return 1 / spectra, np.log(spectra).sum(axis=1)


def _bic(residuals: Floats, parameters: int) -> float:
    n, squares = len(residuals), float(residuals @ residuals)
    return n * math.log(squares) + parameters * math.log(n) if squares else -math.inf
