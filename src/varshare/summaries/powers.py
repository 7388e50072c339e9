"""Sums of powers of deviations, re-expressed about another centre."""

from varshare.runtime.compiled import subroutine


@subroutine
def recentre(
    s0: float, s1: float, s2: float, s3: float, s4: float, step: float
) -> tuple[float, float, float, float]:
    """From Σ1, Σd, … Σd⁴ to Σ(d − step), … Σ(d − step)⁴."""
    return (
        s1 - step * s0,
        s2 - step * (2 * s1 - step * s0),
        s3 - step * (3 * s2 - step * (3 * s1 - step * s0)),
        s4 - step * (4 * s3 - step * (6 * s2 - step * (4 * s1 - step * s0))),
    )
