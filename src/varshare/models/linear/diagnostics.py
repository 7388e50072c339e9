"""Three things that R² hides: curvature, unequal spread, and one point that dominates."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import betaincc, fdtrc

from varshare.inference.design import SamplingDesign
from varshare.inference.variance import estimate_means
from varshare.models.linear.least_squares import Solution
from varshare.models.linear.leave_out import INTERPOLATED
from varshare.models.linear.probes import AFTER, E2, NEXT, ONE, TESTED, E, ProbeSums
from varshare.summaries.extreme_row import ExtremeRow

# Each check's false-alarm rate, at most.
ALARM = 0.05
# In a large sample the slightest pattern is significant, so it must also explain this much.
NOTICEABLE = 0.005
# A point dominates with this part of the residual squares, or of the leverage that it could have.
DOMINANT_RESIDUAL, DOMINANT_LEVERAGE = 0.2, 0.9
# A curve or a point with this part of the residual squares would also pass for unequal spread.
MASKING = 0.3
# A real curve inflates the measured design effect too, so this much of it is forgiven. More would
# find fainter curves, and take more fan shapes for curves.
FORGIVEN = 1.3
# A probe with less than this left over is one that the fit already has.
NOTHING_NEW = 1e-9


@dataclass(frozen=True)
class Check:
    statistic: float | None
    """An F ratio. None where the rows do not allow the test."""
    p_value: float | None
    """None then too, and for a series that was not named as one."""
    flagged: bool
    """Whether the pattern is both real and large enough to notice."""


class Finding(NamedTuple):
    check: Check = Check(None, None, False)
    part: float = 0.0
    """Of the residual squares."""
    outlier: ExtremeRow | None = None
    lever: ExtremeRow | None = None


class Diagnostics(NamedTuple):
    curvature: Finding
    unequal_spread: Finding
    dominant_point: Finding


def diagnose(
    solution: Solution,
    sums: ProbeSums | None,
    furthest: ExtremeRow,
    degree: int,
    design: SamplingDesign,
    n: int,
) -> Diagnostics:
    """Without `sums`, only the outlier is looked for."""
    point = _outlier(solution, furthest, n)
    if sums is None:
        return Diagnostics(Finding(), Finding(), point)
    tests, numeric = _Tests(solution, sums, design, n), solution.numeric_columns > 0
    curvature = tests.reset() if numeric else Finding()
    if (
        not point.check.flagged
        and numeric
        and degree == 1
        and not any(solution.basis.given)
        and len(solution.gram.coding.levels) < 2
    ):
        point = tests.leverage(len(solution.whitening)) or point
    masked = any(found.check.flagged and found.part >= MASKING for found in (curvature, point))
    return Diagnostics(curvature, tests.breusch_pagan(masked), point)


def _f_ratio(part: float, df: int, residual_df: int) -> float:
    return part / df / ((1 - part) / residual_df) if part < 1 else math.inf


def _outlier(solution: Solution, row: ExtremeRow, n: int) -> Finding:
    """The largest studentised residual, with Bonferroni's allowance for having been chosen."""
    # With one degree of freedom left, rounded data often fit the other rows exactly by luck.
    if (df := n - solution.rank - 1) < 2:
        return Finding()
    part = min(row.measure * row.scale / float(solution.residual[0]), 1.0)
    f = _f_ratio(part, 1, df) * solution.weight / n / row.scale
    p_value = min(n * float(fdtrc(1, df, f)), 1.0)
    flagged = p_value < ALARM / 2 and part >= DOMINANT_RESIDUAL
    return Finding(Check(f, p_value, flagged), part, outlier=row)


class _Tests:
    def __init__(self, solution: Solution, sums: ProbeSums, design: SamplingDesign, n: int) -> None:
        self.sums, self.design, self.n, self.residual_df = sums, design, n, n - solution.rank
        self.has_levels = bool(solution.layout.base)
        self.fitted, self.scores = sums.fitted(solution), estimate_means(sums.scores)
        self.weight, self.squares = float(sums.products[ONE, ONE]), float(sums.products[E, E])

    def _p_value(self, f: float, df: int, residual_df: int) -> float:
        allowed = self.scores.effective_n - 1 if self.design.clustered else math.inf
        return float(fdtrc(df, max(min(residual_df, allowed), 1), f))

    def reset(self) -> Finding:
        """Ramsey's RESET in its F form: would the next two powers explain the residuals?"""
        (a, b, _), (_, c, _), _ = (self.sums.products[TESTED, TESTED] - self.fitted).tolist()
        products, simple = self.sums.products.tolist(), self.design.is_simple
        first, second, _ = products[E][TESTED]
        if self.residual_df < 2 or a <= NOTHING_NEW * products[NEXT][NEXT]:
            return Finding()
        gain, df, left = first * first / a, 1, c - b * b / a
        if self.residual_df > 2 and left > NOTHING_NEW * products[AFTER][AFTER]:
            gain, df = gain + (second - first * b / a) ** 2 / left, 2
        part, residual_df = gain / self.squares, self.residual_df - df
        f = _f_ratio(part, df, residual_df)
        p_value = guarded = self._p_value(f, df, residual_df)
        if p_value < ALARM or not simple:
            effect = max(self._design_effect(df) / (FORGIVEN if simple else 1.0), 1.0)
            guarded = self._p_value(f / effect, df, residual_df)
            if not simple:
                f, p_value = f / effect, guarded
        return Finding(Check(f, p_value, guarded < ALARM and part >= NOTICEABLE), part)

    def _design_effect(self, df: int) -> float:
        """How much more RESET's directions vary than with equal, independent noise (Rao–Scott)."""
        size, scores = NEXT + df, self.scores
        factor = np.linalg.cholesky(self.sums.products[:size, :size] / self.weight)
        directions, means = np.linalg.inv(factor)[NEXT:], scores.means[:size]
        about_zero = scores.covariance[:size, :size] + np.outer(means, means) / scores.effective_n
        varies = np.sum(directions @ about_zero * directions) / df
        return float(varies * self.residual_df * self.weight / self.squares)

    def breusch_pagan(self, masked: bool) -> Finding:
        """Koenker's version in its F form: do the predictors explain the squared residuals?"""
        fourths, level = float(self.sums.products[E2, E2]), self.squares / self.weight
        total, df = fourths - level * self.squares, self.n - self.residual_df - 1
        if self.residual_df < 2 or total <= NOTHING_NEW * fourths:
            return Finding()
        part = max(float(self.fitted[-1, -1]) - level * self.squares, 0.0) / total
        f, effect = _f_ratio(part, df, self.residual_df), 1.0
        if not self.design.is_simple:
            # The design effect of (e² − its mean)·LAST stands for that of every direction.
            contrast = np.array([1.0, -level])
            varies = float(contrast @ self.scores.covariance[E2:, E2:] @ contrast)
            effect = max(varies * self.n * self.weight / total, 1.0)
        # The residuals of a small level resemble each other in size, and shrink with its leverage.
        leverage = df / self.n * self.has_levels
        real = max(part - leverage * (leverage + 0.5) / (1 - leverage), 0.0)
        guarded = self._p_value(_f_ratio(real, df, self.residual_df) / effect, df, self.residual_df)
        flagged = guarded < ALARM and real >= NOTICEABLE and not masked
        return Finding(
            Check(f / effect, self._p_value(f / effect, df, self.residual_df), flagged), part
        )

    def leverage(self, df: int) -> Finding | None:
        """A row so far from the others in x that the fit must pass near it, whatever its y."""
        row = self.sums.lever
        part = row.measure / (row.scale or math.inf)
        part = 1.0 if part > 1 - INTERPOLATED else part
        if part < DOMINANT_LEVERAGE or self.residual_df < 2:
            return None
        p_value = self.n * float(betaincc(df / 2, self.residual_df / 2, part))
        if p_value >= ALARM / 2:
            return None
        return Finding(Check(_f_ratio(part, df, self.residual_df), p_value, True), lever=row)
