"""The gap between some predictions and the conditional mean: its size, and where it lies."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Batch
from varshare.inference.interval import Interval
from varshare.inference.variance import estimate_means
from varshare.models.drivers.effects import MOST_ROWS, Effects, project, summarised
from varshare.models.drivers.players import Players
from varshare.models.drivers.substitution import Remainder, reliance
from varshare.models.smoother.constants import SURE_SCORE
from varshare.models.smoother.estimate import EE, RR, Estimate, quantities
from varshare.models.smoother.limits import limits
from varshare.summaries.influence_sums import InfluenceSums

BINS = 10


class Stretch(NamedTuple):
    """The rows of one level, or of one range of a number, and how far they are underpredicted."""

    miss: float
    low: float
    high: float
    """Both NaN for the rows with a gap, both a code for a level, and infinite at an open end."""


def beyond(found: Estimate, batch: Batch, predictions: Floats, unexplained: float) -> Estimate:
    """The estimate with the predictions in place of the mean, whose errors pair with its own."""
    full, y = found.full, found.full.data.y
    added = full.cross_fit[-1] - predictions
    values = quantities(y - full.data.mean(y), added, full.noise, y - predictions)
    moments = estimate_means(InfluenceSums.of(values, batch))
    if full.is_empty:  # Predictions can fall short of the mean, though there is nothing to find.
        full = replace(full, log_odds=np.inf)
    return replace(found, full=full, moments=moments, before=unexplained * found.total)


def are_too_good(gap: Estimate) -> bool:
    """Whether the predictions pass the ceiling by more than chance and unseen signal allow."""
    if gap.is_open or gap.raw >= 0:
        return False
    # On a log scale, where an error of next to nothing is far off however few the rows are.
    places = [RR, EE]
    slopes = np.array([1, -1]) / np.maximum(gap.moments.means[places], 1e-100)
    variance = slopes @ gap.moments.covariance[np.ix_(places, places)] @ slopes
    noise = gap.after - gap.total * limits(replace(gap, before=gap.after), 0.95)[0].high
    return bool(gap.before < noise * np.exp(-2 * np.sqrt(max(variance, 0.0))))


def gap_interval(gap: Estimate, confidence_level: float) -> Interval:
    # Predictions that pass the estimate show that it is low, not that the gap is smaller.
    return limits(replace(gap, after=min(gap.after, gap.before)), confidence_level, np.inf)[0]


def gap_effects(gap: Estimate, batch: Batch, players: Players, predictions: Floats) -> Effects:
    """As far as curves of one or two predictors show it, since the model is not at hand."""
    data = gap.full.data.first(MOST_ROWS)
    relied_on = reliance(Remainder(data, gap.full.mean, players), np.arange(players.size))
    projection, dictionary = project(gap, players, predictions[: data.rows], relied_on)
    effects = summarised(gap, batch, projection, dictionary, projection.gains(), relied_on)
    return effects._replace(untraced=0.0)


def worst_level(codes: Codes, misses: Floats, weight: Floats) -> Stretch | None:
    runs = [(code, code + 1) for code in np.argsort(-np.bincount(codes))[: BINS**2].tolist()]
    found = _worst(codes, runs, misses, weight)
    return None if found is None else Stretch(found[0], found[1], found[1])


def worst_range(values: Floats, misses: Floats, weight: Floats) -> Stretch | None:
    """The run of tenths, or the rows with a gap, whose mean miss holds most of the squares."""
    known = np.sort(values[~np.isnan(values)])
    edges = np.unique(known[np.arange(BINS) * len(known) // BINS]) if len(known) else known
    if len(distinct := np.unique(known)) <= BINS:
        edges = distinct
    count = len(edges)
    bins = np.where(np.isnan(values), count, edges.searchsorted(values, "right") - 1)
    runs = [(a, b) for a in range(count) for b in range(a + 1, count + 1)]
    if (found := _worst(bins, [*runs, (count, count + 1)], misses, weight)) is None:
        return None
    miss, start, stop = found
    if start == count:
        return Stretch(miss, np.nan, np.nan)
    inside = values[(start <= bins) & (bins < stop)]
    return Stretch(
        miss, inside.min() if start else -np.inf, inside.max() if stop < count else np.inf
    )


def _worst(
    bins: Codes, runs: list[tuple[int, int]], misses: Floats, weight: Floats
) -> tuple[float, int, int] | None:
    """Runs are judged beyond the mean miss of all rows, which belongs to no predictor."""
    starts, stops = np.array(runs).T
    offset = np.average(misses, weights=weight)
    misses = misses - offset
    sizes, sums, squares = (
        running[stops] - running[starts]
        for each in (weight, weight * misses, (weight * misses) ** 2)
        for running in [np.append(0, np.bincount(bins, each, stops.max()).cumsum())]
    )
    means = sums / (sizes + 1e-300)
    gains = sums * means * (sums**2 > SURE_SCORE**2 * squares)
    # A run also stands out by missing less than the others, but that says least.
    best = int(np.lexsort([gains, (gains > 0) & (abs(means + offset) > abs(offset))])[-1])
    return (float(means[best] + offset), *runs[best]) if gains[best] else None
