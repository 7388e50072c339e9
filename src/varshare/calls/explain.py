"""The true share of variance that X explains, whatever the shape of the relation."""

from typing import Any, Unpack

import numpy as np

from varshare.calls.common.given import given_role
from varshare.calls.common.opener import Incomplete, design_options, open_call
from varshare.calls.common.segments.decorator import segmented
from varshare.calls.common.true_share import Learner, TrueShare
from varshare.data.source import Reading, Role
from varshare.data.table import Table
from varshare.models.predictions.user_model import UserModel
from varshare.results.explain.result import ExplainResult, explain_result
from varshare.runtime.seeds import seeded


@segmented
def explain(
    data: Any = None,
    y: Any = None,
    x: Any = None,
    *,
    given: Any = None,
    model: Any = None,
    incomplete: Incomplete = "keep",
    weights: Any = None,
    counts: Any = None,
    cluster: Any = None,
    strata: Any = None,
    time: Any = None,
    confidence_level: float | None = 0.95,
    rng: int | np.random.Generator | None = 0,
    **reading: Unpack[Reading],
) -> ExplainResult:
    """How much of the variance in `y` does `x` explain, whatever the shape of the relation?

    The share lies from 0 to 1, and estimates 1 − E[Var(Y|X)] / Var(Y) for the population. `x` is
    any mix of numbers, dates and groups, and may have more columns than there are rows. Where the
    rows are too few to show the whole relation, the answer says "at least".

    `data` is a path or a table, and then `y` and `x` name its columns; without it they are arrays.
    `given` names columns that are accounted for first: the share is then what `x` adds, out of Y's
    total variance. `model` is a scikit-learn model or pipeline whose held-out predictions from
    `x` join the fit, which lets `x` hold text or other objects. A gap in a predictor is part of
    what is known about its row, unless `incomplete="drop"`. `weights` are survey weights, `counts`
    say how often each row occurred, `cluster` marks rows that belong together, and `strata` are a
    survey's. `time` orders a series, whose blocks are then held out. Without it, the interval
    widens where the residuals are serial, unless `time=False`.
    `confidence_level=None` skips the interval. `rng` seeds the sample and the folds.

    The nearest call in R is `summary(mgcv::gam(y ~ s(x)))$r.sq`, which assumes an additive curve.

    >>> import numpy as np, varshare as vs
    >>> x = np.linspace(-1, 1, 200)
    >>> result = vs.explain(y=x**2, x=x)
    >>> round(result.share, 2), round(result.linear, 2)
    (1.0, -0.01)
    """
    generator = seeded(rng)
    own = None if model is None else UserModel(model, int(generator.integers(2**31)))
    takes_objects = own is not None and own.builds_features
    roles = {"y": Role(y, "number"), "x": Role(x, "any" if takes_objects else "either", many=True)}
    roles |= given_role(given, cluster, reading)
    design = design_options(weights, counts, cluster, strata, time)
    table = open_call(data, roles, reading, confidence_level, **design, incomplete=incomplete)
    arguments = {"model": model, "incomplete": incomplete, "rng": rng}

    def result(table: Table, found: TrueShare) -> ExplainResult:
        return explain_result(table, *found, confidence_level, arguments)

    return Learner(generator, own).answer(table, result, confidence_level)
