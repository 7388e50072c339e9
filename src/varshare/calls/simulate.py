"""`simulate`: draw X, draw Y twice for it, and compare the two."""

import inspect
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from varshare.arrays import Floats
from varshare.calls.common import refusals
from varshare.data.sealed import SealedTable
from varshare.data.source import Role
from varshare.data.table import open_table
from varshare.errors import VarshareError
from varshare.inference.interval import check_level
from varshare.inference.tails import few_rows_carry
from varshare.models.twins.pairs import FEWEST_PAIRS, PairVariances, pair_share
from varshare.notes import serious
from varshare.results.origin import Origin
from varshare.results.simulate import SimulateResult
from varshare.runtime.progress import Progress
from varshare.runtime.seeds import seeded
from varshare.summaries.pair_moments import COMPLETE, PairMoments
from varshare.summaries.scale import is_constant

# The draws are kept for the chart: 1.6 GB at this many pairs.
MOST_PAIRS = 100_000_000
METHOD = (
    "Y was drawn twice for each X, and 1 − share = Σ(y − y′)² / Σ[(y − ȳ)² + (y′ − ȳ)²]. "
    "The interval is for the simulation's own error, and allows heavy tails."
)


def simulate(
    draw_x: Callable[..., Any],
    draw_y: Callable[..., Any],
    *,
    n: int = 10_000,
    vectorized: bool = False,
    rng: int | np.random.Generator | None = 0,
    confidence_level: float | None = 0.95,
) -> SimulateResult:
    """How much of the variance in a simulator's Y does its X explain? X can be any object.

    The share lies from 0 to 1, and is Sobol's first-order index of X. `draw_x(rng)` returns an X,
    and `draw_y(x, rng)` returns a number, drawing everything but X afresh and leaving `x` as it
    was. With `vectorized=True`, `draw_x(rng, n)` returns all `n` at once and `draw_y` an array.

    1 − share = Σ(y − y′)² / Σ[(y − ȳ)² + (y′ − ȳ)²], where y and y′ are two draws for the same X.

    >>> import varshare as vs
    >>> def die(rng):
    ...     return rng.integers(1, 7)
    >>> result = vs.simulate(die, lambda first, rng: first + die(rng))
    >>> result.interval.low < 0.5 < result.interval.high
    True
    """
    check_level(confidence_level)
    if not isinstance(n, Real) or not FEWEST_PAIRS <= n <= MOST_PAIRS or n % 1:
        raise VarshareError(
            f"n is {n!r}, but it must be a whole number from {FEWEST_PAIRS} to {MOST_PAIRS:,}."
        )
    _require_function("draw_x", draw_x, ["rng", "n"] if vectorized else ["rng"])
    _require_function("draw_y", draw_y, ["x", "rng"])
    draws = _draw(draw_x, draw_y, int(n), vectorized, seeded(rng))
    if is_constant(draws):
        raise refusals.constant_outcome("Y", draws[0, 0], draws.size)
    table = open_table(None, {"y": Role(draws.T, "number", many=True)}, {})
    moments = table.summarise(PairMoments.of_batch)
    pairs = PairVariances.of(moments.sums[0][COMPLETE])
    shared, (origin, unit) = pair_share(pairs, confidence_level), moments.scale
    total, notes = pairs.variance * unit * unit, []
    squares = np.square(draws / unit - (origin / unit + pairs.mean)).ravel()
    if few_rows_carry(squares.sum(), squares @ squares, squares.size):
        notes.append(
            serious(
                "A few draws carry most of the variance in Y, so the interval may be too narrow, "
                "or the variance infinite. Raise n and see whether the answer settles."
            )
        )
    if np.array_equal(*draws):
        notes.append(
            "The two draws always agreed. If Y has noise of its own, check that draw_y takes it "
            "from the rng that it is given, and does not reset a seed."
        )
    # The functions are not kept, so that the result can be pickled.
    arguments = {"draw_x": ..., "draw_y": ..., "n": n, "vectorized": vectorized, "rng": rng}
    return SimulateResult(
        share=shared.share,
        unexplained=1 - shared.share,
        interval=shared.interval,
        confidence_level=confidence_level,
        n=int(n),
        n_dropped=0,
        columns={},
        method=METHOD,
        notes=tuple(notes),
        raw=shared.raw,
        total_variance=total,
        remaining_variance=total * (1 - shared.raw),
        _draws=SealedTable(table),
        _origin=Origin("simulate", arguments),
    )


def _require_function(name: str, function: Any, arguments: list[str]) -> None:
    try:
        inspect.signature(function).bind(*arguments)
    except ValueError:  # Some compiled functions do not say what they take.
        pass
    except TypeError:
        raise VarshareError(
            f"{name} must be a function that can be called as {name}({', '.join(arguments)}), "
            "where rng is a NumPy generator to draw from."
        ) from None


def _draw(
    draw_x: Callable[..., Any],
    draw_y: Callable[..., Any],
    n: int,
    vectorized: bool,
    rng: np.random.Generator,
) -> Floats:
    draws = np.empty((2, n))
    if vectorized:
        x = draw_x(rng, n)
        for row in (0, 1):
            draws[row] = _numbers(draw_y(x, rng), (n,))
    else:
        with Progress("Simulating") as progress:
            for i in range(n):
                x = draw_x(rng)
                for row in (0, 1):
                    y = draw_y(x, rng)
                    draws[row, i] = y if isinstance(y, float | int) else _numbers(y, ())
                progress.update(i / n)
    if not (finite := np.isfinite(draws)).all():
        raise VarshareError(
            f"draw_y returned {draws[~finite][0]} for draw {finite.all(axis=0).argmin() + 1:,} of "
            "X, but every Y must be a finite number. Mend the simulator for that case."
        )
    return draws


def _numbers(returned: Any, shape: tuple[int, ...]) -> Any:
    values = np.asarray(returned)
    if values.shape != shape or values.dtype.kind not in "fiub":
        needed = f"{shape[0]:,} numbers, one for each X" if shape else "one number"
        raise VarshareError(
            f"draw_y returned a {type(returned).__name__} of shape {values.shape}, but it must "
            f"return {needed}. Pass vectorized=True only if it works on all the draws at once."
        )
    return values
