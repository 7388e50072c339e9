"""Which rows train and which test: shuffled folds, stretches of time, or a user's splitter."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np

from varshare.arrays import Codes
from varshare.data.batch import Batch
from varshare.errors import VarshareError
from varshare.inference.design import SamplingDesign
from varshare.models.predictions.folds import (
    OutOfFold,
    Split,
    deal_folds,
    folds_in_time,
    sampling_units,
)
from varshare.notes import serious
from varshare.present import words
from varshare.summaries.time_cells import TIME


def is_splitter(folds: Any) -> bool:
    """False for a number of folds. Anything else is refused."""
    if hasattr(folds, "split") and not isinstance(folds, str | bytes | type):
        return True
    if not isinstance(folds, Integral) or folds < 2:
        raise VarshareError(
            f"folds is {folds!r}, but it must be a whole number of 2 or more, or a scikit-learn "
            "splitter such as TimeSeriesSplit()."
        )
    return False


def own_folds(batch: Batch, folds: int, rng: np.random.Generator) -> tuple[Codes, str]:
    """Each row's fold, and the words for them all."""
    design = SamplingDesign.of(batch)
    if design.blocked or (batch.has("time") and not design.clustered):
        moments = np.unique(TIME.of(batch), return_inverse=True)[1]
        _require_units(moments, "distinct time", folds)
        return folds_in_time(moments, folds), f"{folds} folds that are stretches of time"
    _require_units(units := sampling_units(batch), design.unit, folds)
    whole = " of whole clusters" * design.clustered
    return deal_folds(units, folds, rng), f"{folds} shuffled folds{whole}"


def _require_units(units: Codes, unit: str, folds: int) -> None:
    if (count := int(units.max()) + 1) < folds:
        raise VarshareError(
            f"There {'are' if count > 1 else 'is'} {words.count(count, unit)}, too few for {folds} "
            f"folds. {f'Pass folds={count}.' if count > 1 else 'Check that column.'}"
        )


def users_splits(batch: Batch, splitter: Any) -> Iterator[Split]:
    """The splitter meets the rows in the order of their times, and any clusters as its `groups`."""
    name, order = type(splitter).__name__, np.arange(batch.rows)
    if hasattr(splitter, "test_fold"):  # PredefinedSplit goes by the rows' places in the table.
        if len(splitter.test_fold) != batch.rows:
            raise VarshareError(
                f"{name} has a fold for {len(splitter.test_fold):,} rows, but {batch.rows:,} are "
                "used. Give it one for each, and none for the rows that lack an outcome."
            )
    elif batch.has("time"):
        order = np.argsort(TIME.of(batch), kind="stable")
    # Those of scikit-learn that ignore groups warn if they get any.
    ignores = type(splitter).__module__.startswith("sklearn.") and "Group" not in name
    groups = None if batch.cluster is None or ignores else sampling_units(batch)[order]
    tested = 0
    try:
        for training, test in splitter.split(order[:, None], batch.column("y")[order], groups):
            split = Split(order[training], order[test])
            if not len(split.training) or np.isin(split.test, split.training).any():
                raise ValueError("a split must train on other rows than it tests.")
            if len(split.test):
                tested += len(split.test)
                yield split
        if not tested:
            raise ValueError("no split has a row to test.")
    except (ValueError, TypeError, IndexError) as error:
        raise VarshareError(
            f"{name} could not split the rows: {error} Check its settings. If it needs groups, "
            "name them with cluster=."
        ) from error


def splitter_notes(batch: Batch, held_out: OutOfFold) -> list[str]:
    notes, tested = [], len(np.unique(held_out.tested))
    if tested < batch.rows:
        notes.append(
            f"The splitter tests {tested:,} of the {batch.rows:,} rows, so the score is theirs, "
            "and is measured against their own mean."
        )
    if batch.cluster is not None:
        training, test = (batch.cluster.codes[rows] for rows in held_out.split)
        if np.isin(test, training).any():
            notes.append(
                serious(
                    "The splitter puts rows of one cluster on both sides, so the score is for "
                    "clusters that the model has seen. For new ones, pass a number of folds, or "
                    "GroupKFold()."
                )
            )
    return notes
