"""The one-way analysis of variance, for readers who must match other software."""

from typing import NamedTuple

from scipy.special import fdtrc

from varshare.estimators.groups.pooling import Pooled


class Classical(NamedTuple):
    eta_squared: float
    epsilon_squared: float
    omega_squared: float
    f: float | None
    p_value: float | None
    df_between: float
    df_within: float


def classical(pooled: Pooled, n: int) -> Classical:
    """With weights, each sum of squares is divided by what it would average on pure noise."""
    total, own = pooled.between + pooled.within, pooled.squared_mass / pooled.mass
    noise_between, noise_within = pooled.leverage - own, pooled.mass - pooled.leverage
    mean_square = pooled.within / noise_within
    excess = pooled.between - noise_between * mean_square
    # Satterthwaite's degrees of freedom, which are the usual ones without weights.
    df_between = max(pooled.leverage**2 / pooled.squared_leverage - 1, 1.0)
    df_within = (n - pooled.groups) * pooled.mass / own / n
    f = pooled.between / noise_between / mean_square if mean_square else None
    return Classical(
        eta_squared=pooled.between / total,
        epsilon_squared=excess / total,
        omega_squared=excess / (total + own * mean_square),
        f=f,
        p_value=None if f is None else float(fdtrc(df_between, df_within, f)),
        df_between=df_between,
        df_within=df_within,
    )
