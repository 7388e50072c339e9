"""The sum of squares of each hypothesis in each stratum, what noise adds to it, and its test."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import fdtrc

from varshare.arrays import Floats
from varshare.models.anova.contrasts import Strata
from varshare.models.anova.design import FACTORS, GIVEN, MEAN, Design
from varshare.models.anova.missing import Completion
from varshare.models.anova.sums import Coefficients, ResidualSums, residual_sums
from varshare.models.linear.leave_out import INTERPOLATED
from varshare.summaries.totals import Fold


@dataclass(frozen=True)
class Squares:
    """Arrays are hypotheses by strata, or by strata alone. NaN marks an undefined figure."""

    design: Design
    strata: Strata
    sums: ResidualSums
    unit: float
    squares: Floats
    df: Floats
    covariance: Floats
    """Of the contrasts' errors, within each stratum."""
    along: Floats
    """The sum of squares, with each direction weighted by the error variance along it."""
    restored: Floats
    """Each stratum's error over that of the table with its gaps filled: 1 without gaps."""
    cost: Floats
    """The variance of a hypothesis's estimates over what it would be without gaps."""
    evenness: Floats
    """Their sphericity over what it would be without gaps."""

    @staticmethod
    def of(
        fold: Fold, design: Design, strata: Strata, gaps: Completion | None, intervals: bool
    ) -> "Squares":
        coefficients, members = Coefficients.of(design), strata.members
        sums = residual_sums(fold, design, strata, coefficients, intervals)
        effects = [each.tested @ coefficients.values for each in design.hypotheses]
        squares = np.array([np.vecdot(each.T, each.T) for each in effects]) @ members.T
        df = np.outer([len(each) for each in effects], strata.dimensions)
        errors = sums.errors if gaps is None else gaps.errors / coefficients.unit**2
        # What is left of an exact fit is rounding.
        rounding = INTERPOLATED**2 * (squares[: FACTORS + 1].sum() + errors.trace())
        squares *= squares > rounding
        errors = strata.own_blocks(errors) * ((members @ errors.diagonal() > rounding) @ members)
        covariance = errors / (design.units - design.rank)
        along = np.array([np.vecdot(each.T, covariance @ each.T) for each in effects]) @ members.T
        seen = members @ sums.errors.diagonal()
        restored = members @ errors.diagonal() / np.where(seen, seen, 1.0)
        costs = np.ones((2, *df.shape))
        for k, (tested, _) in enumerate(design.hypotheses):
            if gaps is not None and len(tested):
                costs[:, k] = gaps.cost(tested, strata)
        return Squares(
            design,
            strata,
            sums,
            coefficients.unit,
            squares,
            df,
            covariance,
            along,
            restored,
            *costs,
        )

    @cached_property
    def variance(self) -> Floats:
        """The error variances of a stratum's contrasts, summed."""
        return self.strata.members @ self.covariance.diagonal()

    @property
    def residual_df(self) -> int:
        """For one contrast."""
        return self.design.units - self.design.rank

    @cached_property
    def error(self) -> Floats:
        return self.variance * self.residual_df

    @cached_property
    def mean_square(self) -> Floats:
        return self.variance / self.strata.dimensions

    @cached_property
    def epsilon(self) -> Floats:
        """Greenhouse and Geisser's."""
        squares = self.strata.members @ np.vecdot(self.covariance, self.covariance)
        ratio = self.variance**2 / np.where(squares, squares, np.nan) / self.strata.dimensions
        epsilon = np.clip(ratio * self.evenness, 1 / self.strata.dimensions, 1.0)
        return np.nan_to_num(epsilon, nan=1.0)

    @cached_property
    def error_df(self) -> Floats:
        """Gaps leave the degrees of freedom of as many whole subjects as would be as precise."""
        subjects = self.design.units / self.cost
        degrees: Floats = (subjects - self.design.rank) * self.strata.dimensions
        return degrees

    @cached_property
    def classical_null(self) -> Floats:
        """What the sum of squares would average without an effect, for noise of one variance."""
        return self.df * self.mean_square * self.cost

    @cached_property
    def null(self) -> Floats:
        """The same from each unit's own noise. Units that show none are given the average."""
        own = self.sums.noise * self.restored + np.outer(self.sums.unseen, self.variance)
        return own * self.cost

    @cached_property
    def null_df(self) -> Floats:
        """The degrees of freedom of a chi-square that varies as that sum does."""
        pairs = np.array([np.sum(each**2, axis=(1, 2)) for each in self.sums.spread])
        pairs = np.maximum(pairs - self.sums.own_spread, 0.0) * (self.restored * self.cost) ** 2
        columns = np.maximum(self.df[:, :1], 1.0)
        unequal = np.fmax(pairs * columns / np.where(self.null, self.null, np.nan) ** 2, 1.0)
        between: Floats = np.maximum(columns / unequal, 1.0)
        return between * self.strata.dimensions * self.epsilon

    @cached_property
    def noise_df(self) -> Floats:
        """Satterthwaite's for `null`. Small cells that weigh much lower it."""
        concentration = np.where(self.sums.concentration, self.sums.concentration, np.nan)
        degrees = (self.df[:, 0] - self.sums.unseen) ** 2 / concentration
        kept = self.error_df / self.strata.dimensions / self.residual_df
        own: Floats = np.fmin(degrees, self.residual_df)[:, None] * kept
        return np.maximum(own, 1.0) * self.strata.dimensions * self.epsilon

    @cached_property
    def noise(self) -> Floats:
        """Each stratum's error, with what the model took from it."""
        taken = self.null / self.cost
        noise: Floats = self.error + taken[GIVEN] + taken[FACTORS] + taken[MEAN] * self.is_within
        return noise

    @property
    def is_within(self) -> Floats:
        return np.minimum(np.arange(len(self.strata.terms)), 1.0)

    @cached_property
    def f(self) -> Floats:
        return self.squares / np.where(self.classical_null, self.classical_null, np.nan)

    def p_values(self, epsilon: Floats | float) -> Floats:
        p_values: Floats = fdtrc(self.df * epsilon, self.error_df * epsilon, self.f)
        return p_values

    def robust_p_values(self) -> Floats:
        """From each unit's own noise, which allows unequal variances."""
        f = self.squares / np.where(self.null, self.null, np.nan)
        p_values: Floats = fdtrc(self.null_df, self.noise_df, f)
        return p_values
