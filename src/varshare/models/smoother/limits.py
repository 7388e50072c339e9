"""The interval of the true share, and its lower limit that assumes no smoothness.

Sampling gives the interval of any share. Learning adds to it: the upper limit allows for signal
that was too weak to find, and the lower one for noise that was taken for signal.
"""

import math
from typing import NamedTuple

import numpy as np

from varshare.inference.design import degrees_of_freedom
from varshare.inference.interval import Interval, clip
from varshare.inference.quantiles import student
from varshare.inference.share import ShareVariance, share_interval
from varshare.inference.tails import unseen_signal, unseen_square
from varshare.models.smoother import constants
from varshare.models.smoother.estimate import DD, EE, RR, Estimate
from varshare.models.smoother.regression.leverage import design_effect

# Allowances are calibrated for 95% limits, and follow the normal quantile to other levels.
CALIBRATED_LEVEL = 0.95


class Uncertainty(NamedTuple):
    """All that the limits depend on. Variances are parts of what `given` leaves."""

    remaining: float
    held_out: float
    """The error on rows that the fit lacked."""
    sampling: ShareVariance
    held_out_sampling: ShareVariance
    log_odds: float
    """For any relation."""
    selection: float
    """What the doubtful terms would explain if they had been picked from pure noise."""
    shape_cost: float
    tree_cost: float
    kurtosis: float
    """Of the noise, or 3 for a yes/no outcome."""
    dimension: float
    rows: float
    """Infinite where there is no shape to miss: one category, or nothing at all."""

    @staticmethod
    def of(found: Estimate) -> "Uncertainty":
        full, base, data = found.full, found.base, found.full.data
        noise, remaining = full.noise, found.after / found.before
        effect = design_effect(full.first.generous, noise, data)
        df = max(full.df - (base.df if base else 0.0), 1.0)
        known = {block.term for block in base.first.fit.blocks} if base else set()
        fit = full.first.fit
        added = [block for block in fit.blocks[1:] if block.term not in known]
        doubtful = [block for block in added if fit.evidence(block)[0] < constants.DOUBTFUL_ODDS]
        shape_df = float(fit.block_df @ [b.term.is_shape and b in added for b in fit.blocks])
        per_row, scope = remaining / data.size, full.first.scope
        levels = full.first.regression.axes.distinct[list(scope.axes)]
        has_shapes = len(levels) + len(scope.categories) > 1 or bool((levels > 2).any())
        selection = 2 * per_row * sum(each.penalty * each.dispersion for each in doubtful)
        if np.isfinite(full.neighbours):  # Its standard error, since it counts only when high.
            selection += remaining / math.sqrt(data.size)
        kurtosis, unseen = _tails(found)
        return Uncertainty(
            remaining,
            remaining + max(full.held_out_error - found.after, 0.0) / found.before,
            _sampling(found, df, effect, unseen),
            _sampling(found, 1.0, effect, unseen),
            full.log_odds,
            selection,
            per_row * max(shape_df, 0.0),
            full.tree_cost / found.before,
            kurtosis,
            full.first.dimension,
            data.size if has_shapes else math.inf,
        )

    def interval(self, confidence_level: float) -> Interval:
        """For the share of what `given` leaves."""
        share, left = clip(1 - self.remaining), min(self.remaining, 1.0)
        reach = student(confidence_level, math.inf) / student(CALIBRATED_LEVEL, math.inf)
        # The standard error of a mean of squares, over that of normal noise's.
        reach *= min(math.sqrt(max(self.kurtosis - 1, 2) / 2), 1 + constants.HEAVY_TAIL_WIDENING)

        trees = reach * constants.TREE_COST_DOUBT * self.tree_cost
        unseen = reach * constants.UNSEEN_SIGNAL * math.sqrt(left * self.shape_cost)
        unseen *= max(share / (left + 1e-12), 1.0) ** constants.UNSEEN_POWER
        high = share_interval(share, self.sampling, confidence_level).high
        high += math.hypot(unseen, trees)
        crowding = constants.UNSEEN_PER_DIMENSION * (self.dimension - 1) / self.rows
        one_shape = -math.expm1(-constants.UNSEEN_CHI_SQUARE / self.rows)
        high = max(high, share + left * max(crowding, one_shape))

        low = share_interval(share - self.selection, self.sampling, confidence_level).low
        if low > 0 and self._is_found(confidence_level):
            # On a log scale, so that the evidence alone decides whether the limit leaves 0.
            low = share * math.exp(-math.hypot(math.log(low / share), trees / share))
        else:
            low = 0.0
        return Interval(low, clip(high))

    def at_least(self, confidence_level: float) -> float:
        """Any model's held-out R² is a floor under the true share. This is one-sided."""
        if not self._is_found(confidence_level):
            return 0.0
        share, level = 1 - self.held_out - self.selection, max(2 * confidence_level - 1, 1e-6)
        return share_interval(share, self.held_out_sampling, level).low

    def _is_found(self, confidence_level: float) -> bool:
        return self.log_odds > math.log(constants.NULL_ODDS_RATE * 2 / (1 - confidence_level))


def limits(found: Estimate, confidence_level: float, most: float = 1.0) -> tuple[Interval, float]:
    """For the share of the total. Only what predictions leave can be more than `most` = 1 of it."""
    if found.before <= 0:
        return Interval(0.0, 1 / found.moments.effective_n), 0.0
    uncertainty = Uncertainty.of(found)
    low, high = uncertainty.interval(confidence_level)
    interval = Interval(low, 1.0 if found.is_open else high)
    at_least = uncertainty.at_least(confidence_level)
    if found.before == found.total:
        return interval, at_least
    one_sided = max(2 * confidence_level - 1, 1e-6)
    at_least = _of_total(found, Interval(at_least, 1.0), one_sided, most).low
    return _of_total(found, interval, confidence_level, most), at_least


def _tails(found: Estimate) -> tuple[float, tuple[float, float]]:
    """The noise's kurtosis, and the unseen squares of the noise and of the signal."""
    full, base, data = found.full, found.base, found.full.data
    variance = data.mean(full.noise**2)
    if full.first.fit.rows.is_yes_no or not variance > 0:
        return 3.0, (0.0, 0.0)
    kurtosis = data.mean((full.noise**2 / variance) ** 2)
    rows, of_signal = found.moments.effective_n * found.moments.cluster_size, 0.0
    if len(full.first.scope.axes) > (len(base.first.scope.axes) if base else 0):
        signal = (base.residuals[0] if base else data.y - data.mean(data.y)) - full.residuals[0]
        powers = np.vander(signal, 5, increasing=True).T @ data.weight**2
        of_signal = float(unseen_signal(list(powers), rows))
    return kurtosis, (float(unseen_square(kurtosis, rows)), of_signal)


def _sampling(
    found: Estimate, df: float, effect: float, unseen: tuple[float, float]
) -> ShareVariance:
    """As for a linear fit of `df` columns, whose fit to noise scatters `effect` times the usual."""
    data, jump = found.full.data, 0.0
    n = max(data.size - 1, 1.0)
    null_mean = min(df * math.sqrt(effect) / n, 0.95)
    null_variance = 2 * df * effect / (n * max(n - df, n / 10))
    if found.full.first.fit.rows.is_yes_no:
        jump = float(np.ptp(data.y)) ** 2 / (found.moments.effective_n * found.total)
    sampling = ShareVariance.from_means(found.moments, null_mean, null_variance, jump)
    noise, signal = unseen
    return sampling._replace(unseen_noise=max(sampling.unseen_noise, noise), unseen_signal=signal)


def _of_total(
    found: Estimate, interval: Interval, confidence_level: float, most: float
) -> Interval:
    """From limits on the share of what `given` leaves to limits on the share of the total."""
    moments, left = found.moments, min(found.before / found.total, most)
    partial_share = clip(1 - found.after / found.before)
    share, places = partial_share * left, [RR, EE, DD]
    # The influence of each share, on the scale of the total.
    slopes = np.array([[1, -1, -share], [1 - partial_share, -1, 0]]) / moments.means[DD]
    whole, within = (slopes @ moments.covariance[np.ix_(places, places)] @ slopes.T).diagonal()
    critical = student(confidence_level, max(degrees_of_freedom(moments.effective_n), 1))

    def reach(limit: float) -> float:
        gap = abs(limit * left - share)
        return math.sqrt(max(gap * gap + critical**2 * (whole - within), gap * gap / 2))

    plain = interval.low * left
    # The further variance may move a lower limit half way to 0, but cannot undo the finding.
    low = max(share - reach(interval.low), plain / 2) if plain else 0.0
    return Interval(low, min(share + reach(interval.high), most))
