"""Measures the learned means on every row, and turns the sums into a share with its limits."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Batch
from varshare.data.table import Table
from varshare.estimators.explain.learning.axes import Axes, Points
from varshare.estimators.explain.learning.lesson import Lesson, Predictor
from varshare.estimators.explain.sample import Encoder, Sample
from varshare.estimators.result import clip
from varshare.intervals.interval import Interval
from varshare.intervals.quantiles import student
from varshare.intervals.share import Sampling, share_interval
from varshare.summaries.sampled_means import SampledMeans

STRIP_CELLS = 1 << 19
# The quantities whose means are taken: s is what X adds to the mean, e what is left, r = s + e
# what `given` alone leaves, and d the outcome.
SS, SE, EE, RR, DD, D = range(6)


@dataclass(frozen=True)
class Means:
    """The conditional means as functions of a batch: given X, and given the `given` alone."""

    encoder: Encoder
    axes: Axes
    guide: Callable[[Batch], Floats] | None
    full: Predictor
    base: Predictor | None

    def points(self, batch: Batch) -> Points:
        points = self.axes.place(*self.encoder.x(batch))
        return points if self.guide is None else points._replace(guide=self.guide(batch))

    def fitted(self, batch: Batch) -> tuple[Floats, Floats, Floats]:
        """The standardised outcome, and its two means. Strips keep the columns in the cache."""
        y, points = self.encoder.y(batch), self.points(batch)
        full, base = np.zeros((2, batch.rows))
        step = max(STRIP_CELLS // max(len(values) for _, values in self.full.parts), 1024)
        for start in range(0, batch.rows, step):
            strip = slice(start, start + step)
            part = points.strip(strip)
            full[strip] = self.full(part, y[strip])
            if self.base is not None:
                base[strip] = self.base(part, y[strip])
        return y, full, base


def _quantities(y: Floats, signal: Floats, left: Floats, before: Floats) -> Floats:
    return np.array([signal * signal, signal * left, left * left, before * before, y * y, y])


def _measure(means: Means, centre: float, batch: Batch) -> SampledMeans:
    y, full, base = means.fitted(batch)
    base = base if means.base else base + centre
    return SampledMeans.of(_quantities(y - centre, full - base, y - full, y - base), batch)


class Estimate(NamedTuple):
    """Variances are in the outcome's standardised unit."""

    moments: SampledMeans
    total: float
    before: float
    """The variance that `given` leaves, or the total."""
    after: float
    full: Lesson
    base: Lesson | None
    sample: Sample
    copies: float
    """How many times over `moments` counted each independent row."""

    @property
    def raw(self) -> float:
        return (self.before - self.after) / self.total

    @property
    def units(self) -> float:
        return self.moments.units / self.copies


def estimate(
    table: Table, sample: Sample, means: Means, full: Lesson, base: Lesson | None
) -> Estimate:
    held, y = full.held, full.held.rows.y
    centre = held.mean(y)
    lessons = [(full, EE)] + ([(base, RR)] if base else [])
    # A model can remember a cluster, so it is judged only where its folds were known.
    if sample.part > 1 - 1e-9 or (means.guide and table.has("cluster")):
        before, fitted = (base.held.noise, y - base.held.residual) if base else (y - centre, centre)
        quantities = _quantities(y - centre, y - held.residual - fitted, held.noise, before)
        moments, copies = SampledMeans.of(quantities, sample.batch), 1.0
        left = [lesson.remaining for lesson, _ in lessons]
    else:
        build = partial(_measure, means, centre)
        moments, seen, copies = table.summarise(build), build(sample.batch).means, sample.copies
        left = []
        for lesson, place in lessons:
            # The sample's rows were fitted, and the others bear the cost of learning.
            expected = sample.part * seen[place] + (1 - sample.part) * lesson.held.error(
                lesson.held.row_out
            )
            left.append(max(lesson.remaining + moments.means[place] - expected, 0.0))
    units = moments.units
    total = moments.means[DD] - moments.means[D] ** 2
    total += moments.covariance[D, D] * units / max(units - 1, 1e-9)
    before = left[1] if base and not base.found_nothing else total
    nothing_more = full.found_nothing or (
        base
        and full.held.fit.blocks[1:] == base.held.fit.blocks[1:]
        and bool(full.held.fit.group_variance) <= bool(base.held.fit.group_variance)
        and full.shared.score <= base.shared.score
    )
    return Estimate(
        moments, total, before, before if nothing_more else left[0], full, base, sample, copies
    )


def _sampling(found: Estimate) -> Sampling:
    full, base, rows = found.full, found.base, found.full.held.rows
    freedom, degrees = full.freedom, full.fit.degrees
    if base is not None:
        kept = set(base.fit.blocks) & set(full.fit.blocks)
        changed = [
            f
            for each in (base.fit, full.fit)
            for b, f in zip(each.blocks[1:], each.freedoms[1:], strict=True)
            if b not in kept
        ]
        freedom = min(max(freedom - base.freedom, sum(changed)), freedom)
    freedom = max(freedom, 1.0)
    variance = (
        2 * freedom * full.unevenness / (degrees * max(degrees - full.freedom, 0.03 * degrees))
    )
    variance += full.shared.variance / max(found.after, 1e-12) ** 2
    null_mean = min(
        math.sqrt(freedom * variance / 2), freedom * math.sqrt(full.unevenness) / degrees, 0.95
    )
    jump = float(np.ptp(rows.y)) ** 2 / (found.units * found.total) if rows.is_yes_no else 0.0
    moments = found.moments
    first = replace(
        moments,
        totals=moments.totals[:4],
        spread=moments.spread[:4] if moments.clustered else moments.spread[:4, :4] * found.copies,
    )
    return Sampling.from_means(first, null_mean, variance, jump)


def limits(found: Estimate, confidence_level: float) -> tuple[Interval, float]:
    """The interval, and a one-sided lower limit that rests on held-out errors alone."""
    if found.before <= 0:
        return Interval(0.0, 1 / found.units), 0.0
    full, base, sampling = found.full, found.base, _sampling(found)

    def around(after: float, level: float) -> Interval:
        partial_share = 1 - after / found.before
        interval = share_interval(partial_share, sampling, level)
        return interval if base is None else _of_total(found, clip(partial_share), interval, level)

    interval = around(found.after, confidence_level)
    low, high = interval.low, interval.high
    hopeful = found.after - (full.remaining - full.hopeful)
    if hopeful < found.after:
        high = max(high, around(max(hopeful, 0.0), confidence_level).high)
    if base is not None:  # What `given` may yet explain would have been credited to X.
        low = max(low - (base.remaining - base.hopeful) / found.total, 0.0)
    # Held-out errors know nothing of the search for the blocks, so its fees are charged to them.
    fees = sum(
        block.fee for block in full.fit.blocks if base is None or block not in base.fit.blocks
    )
    error = found.after + full.held.error(full.held.unit_out) - full.remaining
    error *= 1 + 2 * fees / full.fit.degrees * found.sample.part
    sure = around(max(error, found.after), max(2 * confidence_level - 1, 1e-6)).low
    return Interval(low, high), sure


def _of_total(found: Estimate, partial_share: float, interval: Interval, level: float) -> Interval:
    """From limits on the share of what `given` leaves to limits on the share of the total."""
    left, means = min(found.before / found.total, 1.0), found.moments.means
    covariance = found.moments.covariance * found.copies

    def variance(places: Sequence[int], slopes: Sequence[float]) -> float:
        return float(np.array(slopes) @ covariance[np.ix_(places, places)] @ slopes)

    share = partial_share * left
    whole = variance([RR, EE, DD], [1, -1, -share]) / means[DD] ** 2
    within = variance([RR, EE], [1 - partial_share, -1]) / means[DD] ** 2
    further = student(level, math.floor(found.units) - 1) ** 2 * (whole - within)

    def reach(limit: float) -> float:
        gap = abs(limit * left - share)
        return math.sqrt(max(gap * gap + further, gap * gap / 2))

    low = 0.0 if interval.low == 0 else clip(share - reach(interval.low))
    return Interval(low, clip(share + reach(interval.high)))
