"""The largest least-squares problems whose sums can be held."""

from varshare.data.batch import Batch
from varshare.errors import VarshareError, option

# Work grows with the cube of the columns, and memory with a table's levels times them.
MOST_COLUMNS, MOST_CELLS = 4000, 30_000_000
# Sums of differences must stay finite.
LARGEST_UNIT = 2.0**900


def require_capacity(columns: int, levels: int = 1, whose: str = "The large categories'") -> None:
    """`columns` are the terms other than the levels of the absorbed categories."""
    if columns > MOST_COLUMNS:
        raise VarshareError(
            f"The fit has {columns:,} terms (numeric columns, their powers, and the levels of "
            f"categories that are not absorbed), and the limit is {MOST_COLUMNS:,}. Use fewer, "
            "or merge rare levels."
        )
    if columns * levels > MOST_CELLS:
        raise VarshareError(
            f"{whose} {levels:,} levels times the fit's {columns:,} other terms pass the limit of "
            f"{MOST_CELLS:,}. Use fewer predictors, or merge rare levels."
        )


def require_cluster_capacity(clusters: int, quantities: int) -> None:
    if clusters * quantities > 4 * MOST_CELLS:
        raise VarshareError(
            f"{clusters:,} clusters are too many to hold sums for, with this many predictors and "
            "levels. Use fewer predictors, or merge rare levels."
        )


def require_summable(batch: Batch) -> None:
    if max(batch.units.values()) > LARGEST_UNIT:
        raise VarshareError(
            "Some values pass 1e279, which is too large to compute with. If they stand for "
            f"missing ones, pass them in {option('missing')}; otherwise rescale them."
        )
