"""Which of several nested polynomials the rows support."""

from collections.abc import Sequence

from scipy.special import fdtrc

from varshare.models.linear.diagnostics import ALARM
from varshare.models.linear.regression import Regression

# The spread at the ends of x is overstated by a fit that misses a real curve, and understated, by
# up to this factor, by one that follows it. A larger factor finds fewer curves, real or not.
HIDDEN = 3
# Between these numbers of blocks of a series, the F test has too few degrees of freedom to find
# even a plain curve. It is then enough that half of a gain holds in the blocks left out, which for
# independent rows would be an F of 4.
FEWEST_BLOCKS, FEWEST_TO_TEST = 3, 8


def best_degree(fits: Sequence[Regression], n: int, is_series: bool) -> int:
    """The lowest degree that no higher one beats. The fits run from degree 1 up."""
    return next(fit.degree for fit in fits if not _is_beaten(fit, fits[fit.degree :], n, is_series))


def _is_beaten(fit: Regression, higher: Sequence[Regression], n: int, is_series: bool) -> bool:
    """Both in leave-one-out R² and in an F test, whose level is divided among the rivals."""
    rivals = [r for r in higher if r.adjusted is not None and r.solution.rank > fit.solution.rank]
    for rival in rivals if fit.unexplained else ():
        if fit.leave_one_out is not None and (
            rival.leave_one_out is None or rival.leave_one_out < fit.leave_one_out
        ):
            continue
        if is_series and _holds_in_other_blocks(fit, rival):
            return True
        if not rival.unexplained or _p_value(fit, rival, n) < ALARM / len(rivals):
            return True
    return False


def _holds_in_other_blocks(fit: Regression, rival: Regression) -> bool:
    are_few = FEWEST_BLOCKS <= fit.effective_clusters < FEWEST_TO_TEST
    if not are_few or fit.leave_one_out is None or rival.leave_one_out is None:
        return False
    held = (1 - rival.leave_one_out) / (1 - fit.leave_one_out)
    return 1 - held > (1 - rival.unexplained / fit.unexplained) / 2


def _p_value(fit: Regression, rival: Regression, n: int) -> float:
    # Further powers act on the ends of x, and find more by chance if the spread is wide there.
    exposures = (each.exposures for each in (fit, rival) if each.exposures is not None)
    before, after = ((e[rival.degree] - e[fit.degree]) / (e[0] or 1.0) for e in exposures)
    df, null = rival.solution.rank - fit.solution.rank, rival.shares.null_r_squared[0]
    null_gain = max(null - fit.shares.null_r_squared[0], min(before, HIDDEN * after), df / n)
    f = (fit.unexplained / rival.unexplained - 1) * (1 - null) / null_gain
    return float(fdtrc(df, rival.shares.residual_df, f))
