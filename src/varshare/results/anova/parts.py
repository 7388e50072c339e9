"""One row of an analysis of variance."""

from dataclasses import dataclass

from varshare.inference.interval import Interval
from varshare.results.base import Part

MAIN_EFFECT, INTERACTION, NESTED = "main effect of", "interaction", "nested term"


@dataclass(frozen=True, kw_only=True)
class Effect(Part):
    """`share` is the term's part of the total variance, corrected for chance.

    Every figure is None for a term that the design cannot tell from the others, or from the noise.
    """

    f: float | None = None
    df: tuple[int, float] | None = None
    """The term's and its error's, before they are multiplied by `epsilon`."""
    epsilon: float | None = None
    """Greenhouse and Geisser's, for a term with several contrasts within subjects."""
    p_value: float | None = None
    """With that correction, where there is one."""
    uncorrected_p_value: float | None = None
    sum_of_squares: float | None = None
    error_sum_of_squares: float | None = None
    eta_squared: float | None = None
    """SS over the sum of every term's and every error's."""
    eta_squared_interval: Interval | None = None
    partial_eta_squared: float | None = None
    """SS / (SS + its own error's)."""
    partial_eta_squared_interval: Interval | None = None
    generalized_eta_squared: float | None = None
    """SS / (SS + every error's)."""
    generalized_eta_squared_interval: Interval | None = None
    omega_squared: float | None = None
    omega_squared_interval: Interval | None = None
    """It estimates the same figure as `eta_squared`, and so has the same interval."""
    partial_omega_squared: float | None = None
    """For a term within subjects, the denominator keeps the differences between subjects."""
    partial_omega_squared_interval: Interval | None = None

    @property
    def corrected_df(self) -> tuple[float, float] | None:
        """Those behind `p_value`."""
        if self.df is None:
            return None
        epsilon = 1.0 if self.epsilon is None else self.epsilon
        return self.df[0] * epsilon, self.df[1] * epsilon
