"""From an open table to its true share: holds a sample, learns from it, and measures every row."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.calls.common import refusals
from varshare.calls.common.candidates import set_aside
from varshare.calls.common.dependence import Analysis, Kind, under_design
from varshare.data.batch import Batch
from varshare.data.gathered import Gathered
from varshare.data.table import Table
from varshare.errors import VarshareError, option
from varshare.inference.design import SamplingDesign
from varshare.models.predictions.coding import InputCoding
from varshare.models.predictions.user_model import UserModel
from varshare.models.smoother.balance import with_balance
from varshare.models.smoother.estimate import Estimate, in_sample, on_every_row
from varshare.models.smoother.learning import Learned, learn
from varshare.models.smoother.linear import LinearColumns, linear_share
from varshare.models.smoother.means import ConditionalMeans, FoldModel
from varshare.models.smoother.sample.columns import ROLES, numbers_of
from varshare.models.smoother.sample.drawing import ColumnInfo, Sample, draw
from varshare.models.smoother.sample.encoding import Standardiser
from varshare.models.smoother.sample.features import MOST_NUMBERS
from varshare.models.smoother.sample.sketch import BUCKETS, SCREENED, Sketch
from varshare.runtime.threads import single_threaded_blas
from varshare.summaries.capacity import MOST_COLUMNS
from varshare.summaries.cell_sums import Fitted
from varshare.summaries.scale import is_constant
from varshare.summaries.totals import Fold, in_memory

# The sample that is learned from. These keep the peak of memory under 800 MB.
MOST_ROWS, MOST_CELLS, FEWEST_HELD = 500_000, 8_000_000, 3_000
# A user's model is fitted five times, and may get a column for every level.
MOST_MODEL_ROWS, MOST_MODEL_CELLS, FEWEST_MODEL_ROWS = 100_000, 20_000_000, 16_000
GLANCE_ROWS = 64
# The search needs a series to count as this many independent rows.
LEAST_SERIES = 10
# A series is learned from as many rows as it is worth, and from at least these. So is its pilot.
THINNED_ROWS = 30_000
WHOLE = "unsketched x"
"""The role in which a sample carries the columns that the user's model needs."""


class TrueShare(NamedTuple):
    sample: Sample
    means: ConditionalMeans
    estimate: Estimate
    linear: float | None
    """What X adds to the adjusted R² of straight lines."""


class Learner(NamedTuple):
    """Its tables have the roles `y`, `x` and perhaps `given`."""

    rng: np.random.Generator
    model: UserModel | None = None
    takes_all: bool = False
    """Whether `x` is every other column, so that some are no fair candidates."""

    def answer(
        self, table: Table, result: Callable[[Table, TrueShare], Kind], level: float | None
    ) -> Kind:
        """The `result` of the true share, under the table's design."""

        def analyse(table: Table) -> Analysis[Kind]:
            found = self._true_share(table)
            return Analysis(result(table, found), found.means.signal_and_residual)

        if self.takes_all:  # The pattern would repeat the answer only where nothing was set aside.
            table.stated["x"] = None
        with single_threaded_blas():
            return under_design(table, analyse, level, self._pilot)

    def _true_share(self, table: Table) -> TrueShare:
        sketch, worth = (
            _sketch(table),
            int(table.n / table.design_effect) if table.has("block") else MOST_ROWS,
        )
        held, sample = self._drawn(table, sketch, max(worth, THINNED_ROWS))
        linear, given_linear = _linear_shares(table, held, sample, sketch)
        del held
        table.release_buffers()
        means, full, base = self._learned(table, sketch, sample)

        # A fit remembers clusters and copies, so it is judged only where their folds are known.
        knows_folds = not table.has("cluster") or (means.block_folds is not None and not self.model)
        if sample.part < 1 - 1e-9 and knows_folds and not sample.has_copies:
            found = on_every_row(full, base, means, table.fold, _whole(sample), sample.part)
        else:
            found = in_sample(full, base, sample.batch, sample.copies if table.has("counts") else 1)
        if not sample.has_copies:
            found = found.with_floors(linear, given_linear)
        added = None if linear is None or given_linear is None else linear - given_linear
        found, added = with_balance(found, added)
        suspects, is_own = sample.suspects, ~sample.columns.is_given
        if self.model is None and not suspects.used[is_own].any():
            found = replace(found, is_blind=not suspects.constant[is_own].all())
        return TrueShare(sample, means, found, added if suspects.used.any() else None)

    def _pilot(self, table: Table) -> Fitted:
        sample = self._drawn(table, sketch := _sketch(table), THINNED_ROWS)[1]
        return self._learned(table, sketch, sample)[0].signal_and_residual

    def _drawn(self, table: Table, sketch: Sketch | None, most: int) -> tuple[Batch, Sample]:
        """The rows that are held, and the observations among them."""
        most, seed = min(most, MOST_ROWS), int(self.rng.integers(2**32))
        held = _held_rows(table, sketch, self.model is not None, most, seed)
        info = _column_info(table, sketch, set_aside(table, held) if self.takes_all else {})
        sample = draw(held, table.n, _model_rows(held) if self.model else MOST_ROWS, info, self.rng)
        _require_variation(table, sample)
        # Of the rows that each one shares its noise with, only this part was drawn.
        effect = min(1 + (table.design_effect - 1) * sample.part, sample.data.size / LEAST_SERIES)
        if effect > 1:
            sample = replace(sample, data=replace(sample.data, design_effect=effect))
        return held, sample

    def _learned(
        self, table: Table, sketch: Sketch | None, sample: Sample
    ) -> tuple[ConditionalMeans, Learned, Learned | None]:
        data, is_given, fold_model = sample.data, sample.columns.is_given, None
        scope = sample.scope(np.ones_like(is_given))
        if self.model is not None:
            coding = InputCoding(self.model, table.fields, table.labels, whole := _whole(sample))
            fold_model, predictions = FoldModel.fit(self.model, coding, whole, data)
            predictors = data.predictors.with_number(sample.encoder.encoding.y(predictions))
            data, scope = replace(data, predictors=predictors), scope._replace(has_model=True)
        full, base = learn(data, scope, sample.scope(is_given) if table.has("given") else None)
        fits = fold_model, full.mean, base.mean if base else None
        centre, folds = data.mean(data.y), _block_folds(sample)
        return ConditionalMeans(sketch, sample.encoder, *fits, centre, folds), full, base


def _whole(sample: Sample) -> Batch:
    """With all the columns that the user's model needs."""
    numbers = sample.batch.numbers
    return (
        replace(sample.batch, numbers=numbers | {"x": numbers[WHOLE]})
        if WHOLE in numbers
        else sample.batch
    )


def _block_folds(sample: Sample) -> Codes | None:
    if not sample.batch.has("block") or sample.data.cluster is None:
        return None
    ((block, count),) = sample.batch.groups["block"]
    folds = np.zeros(count, np.int64)
    folds[block] = sample.data.fold
    return folds


def _sketch(table: Table) -> Sketch | None:
    """None unless there are too many numbers to learn from as they are."""
    given, own = (len(table.names(role, "number")) for role in ROLES)
    categories = len(table.names("x")) + len(table.names("given")) - given - own
    if given > MOST_NUMBERS or categories > MOST_NUMBERS:
        kind = f"numbers in {option('given')}" if given > MOST_NUMBERS else "columns of groups"
        raise VarshareError(
            f"There are {max(given, categories):,} {kind}, and the limit is {MOST_NUMBERS:,}. Use "
            "fewer. The numbers in x have no limit, so groups may be passed as numeric codes."
        )
    table.narrow_batches(given + own)
    return Sketch.fit(table.fold, table.sample(GLANCE_ROWS)) if own > MOST_NUMBERS else None


def _held_rows(table: Table, sketch: Sketch | None, has_model: bool, most: int, seed: int) -> Batch:
    width = len(table.read_as())
    if sketch and not has_model:
        width += SCREENED + BUCKETS - len(table.names("x", "number"))
    most = min(most, max(MOST_CELLS // width, FEWEST_HELD))
    if sketch is None:
        held = table.sample(most, seed)
    else:
        held = table.fold(partial(_gather_sketched, sketch, has_model, most, seed)).joined()
    if held.n == table.n:
        refusals.require_variance(table, held.column("y"), table.n)
    if held.cluster is not None:
        refusals.require_clusters(table, held.cluster.compact()[0].size)
    return held


def _gather_sketched(
    sketch: Sketch, has_model: bool, most: int, seed: int, kept: Any, batch: Batch
) -> Gathered:
    narrow = sketch(batch)
    if has_model:
        narrow.numbers[WHOLE] = batch.numbers["x"]
    # A fold does not number its batches, so their contents seed their lots.
    place = zlib.crc32(batch.matrix("x")[0].tobytes())
    return Gathered.add(most, seed, kept, place, narrow)


def _model_rows(held: Batch) -> int:
    width = held.matrix("x").shape[1] + sum(size for _, size in held.groups.get("x", ()))
    return int(np.clip(MOST_MODEL_CELLS // max(width, 1), FEWEST_MODEL_ROWS, MOST_MODEL_ROWS))


def _column_info(table: Table, sketch: Sketch | None, reasons: Mapping[str, str]) -> ColumnInfo:
    kinds = [(role, kind) for kind in ("number", "group", "any") for role in ROLES]
    names, read_as = [table.names(*kind) for kind in kinds], table.read_as()
    own_numbers, place = len(names[1]), len(names[0])
    if sketch is not None:
        names[1] = [names[1][column] for column in sketch.screened] + [""] * BUCKETS
    is_given = np.repeat([role == "given" for role, _ in kinds], list(map(len, names)))
    everyone = [name for kind in names for name in kind]
    is_screened = np.zeros(len(everyone), bool)
    is_screened[place : place + SCREENED] = sketch is not None
    is_date = np.array([read_as.get(name, "").startswith("date") for name in everyone])
    return ColumnInfo(everyone, is_given, is_date, is_screened, own_numbers, reasons)


def _linear_shares(
    table: Table, held: Batch, sample: Sample, sketch: Sketch | None
) -> tuple[float | None, float | None]:
    """Of all the columns in use, and of those in `given`."""
    given_numbers, numbers = (sum(len(table.names(r, "number")) for r in ROLES[:k]) for k in (1, 2))
    given_groups, groups = (sum(len(table.names(r, "group")) for r in ROLES[:k]) for k in (1, 2))
    features, used = sample.encoder.features, sample.suspects.used
    numeric, gapped, rows = features.numeric, features.gapped, numbers_of(held)
    categorical = np.flatnonzero(used[len(rows) :][:groups])
    fold: Fold = table.fold
    fills: Floats = Standardiser.fit(rows[:, :GLANCE_ROWS]).median[:, 0]
    if sketch is not None:
        if numbers > MOST_COLUMNS:
            return None, None
        numeric, gapped = np.arange(numbers), gapped[gapped < given_numbers]
        fills = np.append(fills[:given_numbers], sketch.scale.median)
    elif held.n == table.n:
        fold = in_memory(held)
    columns, design = LinearColumns(numeric, gapped, categorical), SamplingDesign.of(table)
    given = columns.among(np.arange(numbers) < given_numbers, np.arange(groups) < given_groups)
    full, base = (linear_share(fold, each, fills, design, table.n) for each in (columns, given))
    return full, base


def _require_variation(table: Table, sample: Sample) -> None:
    if is_constant(y := sample.batch.column("y")):
        raise VarshareError(
            f"{table.names('y')[0]!r} is {y[0]:g} on all {len(y):,} rows that were drawn to learn "
            "from, so there is no variance to explain. If other values are just that rare, keep "
            f"their rows and some of the rest, and pass {option('weights')}."
        )
    if table.has("weights") and sample.data.size < 2:
        raise VarshareError(
            f"One row carries nearly all of the weight in {table.names('weights')[0]!r}, so the "
            "others show nothing. Check the weights, or trim the largest."
        )
