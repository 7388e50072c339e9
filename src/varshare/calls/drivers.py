"""Each predictor's part of the true share, and which way it moves the outcome."""

from functools import partial
from typing import Any, Unpack

import numpy as np

from varshare.calls.common.bundles import Bundles, bundles_of, columns_of
from varshare.calls.common.given import given_role
from varshare.calls.common.opener import Incomplete, design_options, open_call
from varshare.calls.common.segments.decorator import segmented
from varshare.calls.common.true_share import Learner, TrueShare
from varshare.data.source import Reading, Role
from varshare.data.table import Table
from varshare.errors import VarshareError
from varshare.models.drivers.effects import shapley_effects
from varshare.models.drivers.players import Players
from varshare.results.drivers.parts import drivers_result
from varshare.results.drivers.result import DriversResult
from varshare.results.explain.result import explain_result
from varshare.runtime.seeds import seeded

MOST_COLUMNS = 500


@segmented
def drivers(
    data: Any = None,
    y: Any = None,
    x: Any = None,
    *,
    given: Any = None,
    incomplete: Incomplete = "keep",
    weights: Any = None,
    counts: Any = None,
    cluster: Any = None,
    strata: Any = None,
    time: Any = None,
    confidence_level: float | None = 0.95,
    rng: int | np.random.Generator | None = 0,
    **reading: Unpack[Reading],
) -> DriversResult:
    """What drives `y`, whatever the shape: which predictors, by how much, and which way?

    The share is `explain`'s. Each predictor's part is its Shapley effect: its gain in the true
    share, averaged over every order of the predictors. The parts add up to the share, and
    predictors that carry the same information divide its credit. A part is not a cause.

    Without `x`, every other column is a candidate, and identifiers, free text, constants and copies
    of the outcome are set aside. A dict in `x` bundles columns into one predictor, as in
    `x={"place": ["lat", "long"], "age": "age"}`. The other options are those of `explain`.

    The nearest call in R is `vimp::sp_vim`.

    >>> import numpy as np, varshare as vs
    >>> a, b, noise = np.random.default_rng(0).normal(size=(3, 4000))
    >>> result = vs.drivers({"y": a**2 - b + 1.4 * noise, "a": a, "b": b}, "y")
    >>> [(name, round(part.share, 1)) for name, part in result.parts.items()]
    [('a', 0.4), ('b', 0.2)]
    >>> result.parts["b"].direction
    'falls by about 3... from low to high b'
    """
    generator, takes_all = seeded(rng), x is None and data is not None
    roles = {
        "y": Role(y, "number"),
        "x": Role("*" if takes_all else columns_of(data, x), "either", many=True),
    }
    roles |= given_role(given, cluster, reading)
    design = design_options(weights, counts, cluster, strata, time)
    table = open_call(data, roles, reading, confidence_level, **design, incomplete=incomplete)
    if (width := len(table.names("x"))) > MOST_COLUMNS:
        raise VarshareError(
            f"There are {width:,} predictors, and drivers takes up to {MOST_COLUMNS:,}. Name fewer "
            "in x, or use explain for the share of them all."
        )
    arguments = {"incomplete": incomplete, "rng": rng}
    arguments |= {"x": x} if data is not None and columns_of(data, x) is not x else {}
    bundles = bundles_of(table, data, x)
    if (shared := np.bincount(np.concatenate(bundles.members)) > 1).any():
        raise VarshareError(
            f"{table.names('x')[shared.argmax()]!r} is in more than one predictor, so its part "
            "could go to either. Keep it in one."
        )
    learner = Learner(generator, takes_all=takes_all)
    result = partial(_result, bundles, confidence_level, arguments)
    return learner.answer(table, result, confidence_level)


def _result(
    bundles: Bundles, level: float | None, arguments: dict[str, Any], table: Table, found: TrueShare
) -> DriversResult:
    sample, estimate = found.sample, found.estimate
    whole = explain_result(table, *found, level, arguments, "drivers")
    # The sample has the numbers first. Sorting both by name pairs even a name that recurs.
    own = np.flatnonzero(~sample.columns.is_given)
    by_name = own[np.argsort(np.take(sample.columns.names, own), kind="stable")]
    place = by_name[np.argsort(table.names("x"), kind="stable").argsort()]
    players = Players.of(sample, [place[bundle].tolist() for bundle in bundles.members])
    effects = shapley_effects(estimate, sample.batch, players)
    names = [bundles.names[bundle] for bundle in players.bundles]
    return drivers_result(table, whole, sample, estimate, players, effects, names)
