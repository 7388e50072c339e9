"""Each predictor's part of the true share, and which way it moves the outcome."""

from collections import Counter
from functools import partial
from itertools import compress
from typing import Any, Unpack

import numpy as np

from varshare.calls.common.bundles import Bundles, bundles_of, columns_of
from varshare.calls.common.given import given_role
from varshare.calls.common.opener import Incomplete, design_options, open_call
from varshare.calls.common.segments.decorator import segmented
from varshare.calls.common.true_share import Learner, TrueShare
from varshare.data.batch import Batch
from varshare.data.cells.judge import is_free_text
from varshare.data.source import Reading, Role
from varshare.data.table import Table
from varshare.errors import VarshareError
from varshare.models.drivers.candidates import restate_outcome
from varshare.models.drivers.effects import shapley_effects
from varshare.models.drivers.players import Players
from varshare.models.smoother.sample.columns import ROLES, ColumnReader
from varshare.models.smoother.sample.suspects import Suspects
from varshare.results.drivers.parts import drivers_result
from varshare.results.drivers.result import DriversResult
from varshare.results.explain.result import explain_result
from varshare.runtime.seeds import seeded

MOST_COLUMNS = 500
GLANCED_CELLS = 10_000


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
    if takes_all:  # The pattern would repeat the answer only where nothing was set aside.
        table.stated["x"] = None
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
    learner = Learner(generator, set_aside=_set_aside if takes_all else None)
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


def _set_aside(table: Table, held: Batch) -> dict[str, str]:
    """The columns that are no candidates, each with its reason."""
    reasons = {}
    names = [
        name for kind in ("number", "group") for role in ROLES for name in table.names(role, kind)
    ]
    columns, y = ColumnReader([])(held), held.column("y")
    for reason, marked in (
        ("a row number", Suspects.among(columns, y, names, None, table.n).counting),
        ("a copy of the outcome", restate_outcome(columns, y)),
    ):
        for name in compress(names, marked):
            if name in table.names("x") and table.read_as()[name] != "date":
                reasons[name] = reason
    for place, (codes, _) in enumerate(held.groups.get("x", ())):
        labels, known = table.labels("x", place), codes[codes >= 0][:GLANCED_CELLS]
        if is_free_text(Counter(labels[code] for code in known.tolist())):
            reasons[table.names("x", "group")[place]] = "free text"
    return reasons
