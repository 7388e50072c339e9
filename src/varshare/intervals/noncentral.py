"""The classical interval for a share, which takes X as fixed and the noise as normal."""

import math

from scipy import special

from varshare.intervals.interval import Interval

# Beyond this, the exact series gets slow while the two-moment approximation is good to 1e-8.
LARGEST_EXACT = 1e5


def steiger_interval(
    f: float, df_between: float, df_within: float, n: float, confidence_level: float
) -> Interval:
    """λ / (λ + n) at the noncentralities λ that put `f` in either tail (Steiger 2004)."""
    tail = (1 - confidence_level) / 2
    low, high = (_noncentrality(f, df_between, df_within, below) for below in (1 - tail, tail))
    return Interval(low / (low + n), high / (high + n))


def _noncentrality(f: float, df_between: float, df_within: float, below: float) -> float:
    if special.fdtr(df_between, df_within, f) <= below:
        return 0.0
    if f * df_between < LARGEST_EXACT:
        exact = float(special.ncfdtrinc(df_between, df_within, below, f))
        if exact < 9e3:  # SciPy searches no further than 10,000.
            return exact
    # Patnaik: the numerator as a scaled central chi-square, whose degrees depend little on λ.
    noncentrality = max(df_between * (f - 1), 0.0)
    for _ in range(50):
        degrees = (df_between + noncentrality) ** 2 / (df_between + 2 * noncentrality)
        quantile = float(special.fdtri(degrees, df_within, below))
        previous, noncentrality = noncentrality, max(df_between * (f / quantile - 1), 0.0)
        if math.isclose(previous, noncentrality, rel_tol=1e-12):
            break
    return noncentrality
