"""What leaving out a row or a cluster would do to a linear fit, without fitting again."""

from typing import Any

import numpy as np

from varshare.arrays import Floats

# A leverage this near 1 is 1: the fit interpolates the row, and its residual is rounding.
INTERPOLATED = 1e-9


def inflation(leverage: Floats) -> Floats:
    """1 / (1 − h), which turns a residual into its leave-out error. 0 where h is 1."""
    left = 1 - leverage
    left[left < INTERPOLATED] = np.inf
    return 1 / left


def kss_multiplier(signal: Floats, residual: Floats, unexplained: Any) -> Floats:
    """What to multiply a leave-out error by, to estimate the row's own noise variance.

    The outcome makes that unbiased (Kline, Saggio and Sølvsten 2020), but would drown a close
    fit's noise in signal. So its signal is faded, to stay no larger than the residual.
    """
    multiplier: Floats = residual + np.minimum(2 * unexplained, 1.0) * signal
    return multiplier
