"""Draws the observations to learn from: each once, in an order that the input's cannot move."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats, Mask
from varshare.data.batch import Batch, Groups
from varshare.data.levels import row_codes
from varshare.models.smoother.observations import Observations
from varshare.models.smoother.predictors import Predictors, Scope
from varshare.models.smoother.sample.columns import ColumnReader, Columns
from varshare.models.smoother.sample.duplicates import distinct_rows
from varshare.models.smoother.sample.encoding import Encoding
from varshare.models.smoother.sample.features import Features
from varshare.models.smoother.sample.suspects import Suspects, is_nested

# A tally is written out to this many rows for each different one, or the least, if it has as many.
ROWS_PER_TALLIED, LEAST_TALLIED = 30, 20_000

FEW_COPIES = 0.02


class ColumnInfo(NamedTuple):
    """Each has an entry for every column of `Columns`."""

    names: Sequence[str]
    is_given: Mask
    is_date: Mask
    is_screened: Mask
    screened_from: int
    set_aside: Mapping[str, str]
    """The columns that are to take no part, each with its reason."""


class Encoder(NamedTuple):
    """Turns any batch of the table into the smoother's predictors."""

    reader: ColumnReader
    features: Features
    encoding: Encoding

    def __call__(self, columns: Columns) -> Predictors:
        return self.encoding(self.features(columns))


@dataclass(frozen=True)
class Sample:
    batch: Batch
    """Each row is one observation, and carries a weight but no count."""
    data: Observations
    encoder: Encoder
    columns: ColumnInfo
    suspects: Suspects
    axis_sources: Codes
    category_sources: Codes
    """The column behind each axis, and each category."""
    part: float
    """How much of the table these rows stand for."""
    copies: float
    """The rows of the table for each independent one."""

    @property
    def has_copies(self) -> bool:
        return self.copies > 1 + FEW_COPIES

    def scope(self, columns: Mask) -> Scope:
        """Of the axes and categories that come from these columns."""
        axes, categories, screened = (
            tuple(np.flatnonzero(marked).tolist())
            for marked in (
                columns[self.axis_sources],
                columns[self.category_sources],
                (columns & self.columns.is_screened)[self.axis_sources],
            )
        )
        return Scope(axes, categories, screened, self.columns.screened_from if screened else 0)


def draw(held: Batch, n: int, most: int, info: ColumnInfo, rng: np.random.Generator) -> Sample:
    """At most `most` observations from `held`, which is some or all of a table of `n` rows."""
    reader = ColumnReader.fit(held)
    columns, y = reader(held), held.column("y")
    first, observations, weight = distinct_rows(held, columns)
    total = observations.sum()
    wanted = int(min(most, total, max(LEAST_TALLIED, ROWS_PER_TALLIED * len(first))))
    if len(first) < held.rows:
        columns, y = columns.take(first), y[first]
    chosen = _evenly(Encoding.fit(columns, y)[1], observations, wanted)[rng.permutation(wanted)]
    weights = (weight / observations)[chosen]
    batch = _as_observations(held.take(first[chosen]), weights)
    columns, y = reader(batch), batch.column("y")

    part, cluster = wanted / total * held.n / n, batch.cluster.codes if batch.cluster else None
    given = columns.codes[info.is_given[len(columns.numbers) :]]
    # Beyond a column that tells the clusters apart, the question is about these very clusters.
    if cluster is not None and any(is_nested(codes, cluster) for codes in given):
        cluster = None
    suspects = Suspects.among(columns, y, info.names, cluster, round(wanted / part))
    suspects = suspects.setting_aside(np.isin(info.names, list(info.set_aside)))
    features = Features.fit(columns, suspects.used, info.is_date)
    axis_sources, category_sources = features.sources(len(columns.numbers))
    columns = features(columns)
    encoding = Encoding.fit(columns, y, cluster)[0]
    return Sample(
        batch,
        Observations(encoding(columns), encoding.y(y), batch.column("weights"), cluster),
        Encoder(reader, features, encoding),
        info,
        suspects,
        axis_sources[encoding.numeric],
        category_sources[encoding.categorical],
        part,
        held.n / total,
    )


def _evenly(key: Floats, observations: Floats, wanted: int) -> Codes:
    """Even steps along the sorted rows, so that a part of them keeps the outcome's distribution."""
    order = np.argsort(key, kind="stable")
    steps = (np.arange(wanted) + 0.5) * (observations.sum() / wanted)
    return order[observations[order].cumsum().searchsorted(steps)]  # type: ignore[no-any-return]


def _as_observations(batch: Batch, weights: Floats) -> Batch:
    weights = (weights / weights.max()).astype(np.float32).astype(float)
    numbers = {role: blocks for role, blocks in batch.numbers.items() if role != "counts"}
    batch = replace(batch, numbers=numbers | {"weights": [np.maximum(weights, 1e-30)]})
    if batch.cluster is not None:
        codes = row_codes([batch.cluster.codes])
        batch.groups["cluster"] = [Groups(codes, int(codes.max()) + 1)]
    return batch
