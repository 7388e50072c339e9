"""The moments of a fit's signal and residuals, with those that leaving each row out needs."""

from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Batch
from varshare.runtime.compiled import summing_kernel


class LeverageSums(NamedTuple):
    """Sums over rows of case weight w and leverage h. The fit interpolates a row whose h is 1."""

    squared_weight: float
    leverage: float
    """Σ w·h, which is the rank where there are no weights."""
    rows: float
    interpolated_weight: float
    interpolated_rows: float


class ResidualMoments(NamedTuple):
    """One figure per outcome. s: signal. e: residual. r: e / √(1 − h). d: s + e."""

    squares: Floats
    """Σ w·e²."""
    press: Floats
    """Σ w·e² / (1 − h)², the squared leave-one-out errors."""
    noise: Floats
    """Σ w·r²."""
    fitted_noise: Floats
    """Σ w·h·σ², the noise that went into the fit, with each row's own leave-out variance σ²."""
    unweighted_fitted_noise: Floats
    """Σ count·h·σ²."""
    s1: Floats
    """This and the rest are Σ w² times the powers named."""
    s2: Floats
    s3: Floats
    s4: Floats
    s3r: Floats
    s2r2: Floats
    sr3: Floats
    r4: Floats
    d1: Floats
    d2: Floats
    d3: Floats
    d4: Floats


def residual_moments(
    signal: Floats,
    residual: Floats,
    multiplier: Floats,
    leverage: Floats,
    inflation: Floats,
    batch: Batch,
) -> tuple[LeverageSums, ResidualMoments]:
    """The first three are outcomes by rows. σ² = multiplier·e·inflation, for 1 / (1 − h)."""
    counts, weights, squared = batch.weighing
    sums = np.empty((len(ResidualMoments._fields), len(signal)))
    root = np.sqrt(inflation)
    rows = _sum(
        signal, residual, multiplier, leverage, inflation, root, counts, weights, squared, sums
    )
    return LeverageSums._make(rows), ResidualMoments._make(sums)


@summing_kernel
def _sum(
    signal: Floats,
    residual: Floats,
    multiplier: Floats,
    leverage: Floats,
    inflation: Floats,
    root: Floats,
    counts: Floats,
    weights: Floats,
    squared: Floats,
    sums: Floats,
) -> tuple[float, ...]:
    squared_weight = trace = rows = interpolated_weight = interpolated_rows = 0.0
    for i in range(len(weights)):
        squared_weight += squared[i]
        trace += weights[i] * leverage[i]
        rows += counts[i]
        interpolated_weight += weights[i] if inflation[i] == 0 else 0.0
        interpolated_rows += counts[i] if inflation[i] == 0 else 0.0
    for j in range(len(signal)):
        squares = press = noise = fitted = unweighted = 0.0
        s1 = s2 = s3 = s4 = s3r = s2r2 = sr3 = r4 = d1 = d2 = d3 = d4 = 0.0
        for i in range(len(weights)):
            s, e, w, q = signal[j, i], residual[j, i], weights[i], squared[i]
            r, d = e * root[i], s + e
            ss, sr, rr, dd = s * s, s * r, r * r, d * d
            squares, press, noise = (
                squares + w * e * e,
                press + w * rr * inflation[i],
                noise + w * rr,
            )
            own = leverage[i] * inflation[i] * e * multiplier[j, i]
            fitted, unweighted = fitted + w * own, unweighted + counts[i] * own
            s4, s3r, s2r2 = s4 + q * ss * ss, s3r + q * ss * sr, s2r2 + q * ss * rr
            sr3, r4 = sr3 + q * sr * rr, r4 + q * rr * rr
            s1, s2, s3 = s1 + q * s, s2 + q * ss, s3 + q * ss * s
            d1, d2, d3, d4 = d1 + q * d, d2 + q * dd, d3 + q * dd * d, d4 + q * dd * dd
        found = (
            squares, press, noise, fitted, unweighted,
            s1, s2, s3, s4, s3r, s2r2, sr3, r4, d1, d2, d3, d4,
        )  # fmt: skip
        for k in range(len(found)):
            sums[k, j] = found[k]
    return squared_weight, trace, rows, interpolated_weight, interpolated_rows
