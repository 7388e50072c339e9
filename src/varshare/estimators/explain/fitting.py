"""Hands the sample to the learner: first the `given` columns, if any, and then all of them."""

from typing import Any

import numpy as np

from varshare.arrays import Codes
from varshare.data.table import Table
from varshare.estimators.explain.learning.axes import Axes
from varshare.estimators.explain.learning.lesson import Lesson, learn
from varshare.estimators.explain.learning.ridge import Rows, Fit, MOST_SIGNAL
from varshare.estimators.explain.learning.terms import Grower
from varshare.estimators.explain.measuring import Means
from varshare.estimators.explain.suspects import Screened
from varshare.runtime.progress import Progress

# A category with more levels than this is absorbed, which costs nothing for each level.
MANY_LEVELS = 60


def fitted_means(
    table: Table, columns: Screened, model: Any
) -> tuple[Means, Lesson, Lesson | None, Any]:
    batch, encoder = columns.sample.batch, columns.sample.encoder
    assert batch.weights is not None
    y, cluster = encoder.y(batch), None if batch.cluster is None else batch.cluster.codes
    # In these units a weighted sum varies as much as a plain sum of that many rows.
    weight = batch.weights * (batch.weights.sum() / (batch.weights @ batch.weights))
    axes, points = Axes.fit(*encoder.x(batch))
    guide = None
    if model is not None:
        from varshare.estimators.explain.guide import cross_fitted

        guide, predictions = cross_fitted(model, table, batch, encoder)
        points = points._replace(guide=predictions[None])

    def grower(axes: Axes) -> Grower:
        largest = max(axes.categories, key=axes.level_counts.__getitem__, default=None)
        if cluster is not None or largest is None or axes.level_counts[largest] <= MANY_LEVELS:
            return Grower(Rows(points, y, weight, cluster), axes, None, progress)
        return Grower(Rows(points, y, weight, points.levels[largest]), axes, largest, progress)

    with Progress("Learning") as progress:
        base, given = None, set(table.names("given"))
        if given:
            numeric = [a for a, name in enumerate(columns.numeric_names) if name in given]
            categories = [c for c, name in enumerate(columns.category_names) if name in given]
            base = learn(grower(axes.only(numeric, categories)), cluster)
        full = learn(grower(axes.with_guide(model is not None)), cluster, base and base.fit)
    g = grower(axes)
    f = g.with_plain_terms(Fit.empty(g.rows, 0.0 if g.absorbed is None else 1e6))
    f = Fit(f.design, np.full(len(f.blocks), 1e8 / g.rows.size), f.group_variance)
    used = f.freedoms.sum() + (0 if g.absorbed is None else len(g.rows.group_weight))
    linear = (
        None
        if used > len(y) - 1 or not y.any()
        else float(
            1 - f.residual @ f.residual / g.rows.size * len(y) / (len(y) - used) / y.var(ddof=1)
        )
    )
    return Means(encoder, axes, guide, full.predictor, base and base.predictor), full, base, linear
