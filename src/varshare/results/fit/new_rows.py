"""New values of the predictors, in whatever form they come, as a batch that a curve can read."""

import os
from typing import Any

import numpy as np

from varshare.data import containers
from varshare.data.batch import Batch, Groups
from varshare.data.new_rows import read_like, source_columns
from varshare.data.table import Table
from varshare.errors import VarshareError
from varshare.present import words
from varshare.results.fit.equation import Equation


def new_rows(fitted: Table, fit: Equation, x: Any) -> tuple[Batch, bool]:
    """The rows, coded as in the table that was fitted, and whether one bare row was given."""
    names, single = source_columns(fitted, "x"), False
    is_path = isinstance(x, os.PathLike) or (isinstance(x, str) and os.path.exists(x))  # noqa: PTH110
    if isinstance(x, dict) and not any(map(np.ndim, x.values())):
        x, single = {name: [value] for name, value in x.items()}, True
    elif not is_path and containers.column_names(x) is None:
        x, single = _by_position(names, x)
    rows, new_labels = read_like(fitted, "x", x)
    categories = fitted.names("x", "group")
    coded = []
    for j, (name, effect) in enumerate(zip(categories, fit.curve.effects, strict=True)):
        known = fit.labels[j]
        code_of = {known[code]: code for code in np.flatnonzero(~np.isnan(effect)).tolist()}
        labels, given = new_labels[j], rows.groups["x"][j].codes
        codes = np.array([*(code_of.get(label, -1) for label in labels), -1])[given]
        if (unknown := given[(codes < 0) & (given >= 0)]).size:
            raise VarshareError(
                f"{name!r} is {labels[unknown[0]]!r} in the new rows, a level that the fit never "
                f"saw. It knows {words.quoted(list(code_of))}."
            )
        coded.append(Groups(codes, len(effect)))
    return Batch(rows.rows, rows.numbers, {"x": coded}, {}, rows.units), single


def _by_position(names: list[str], x: Any) -> tuple[dict[str, Any], bool]:
    values = np.asarray(x, object if isinstance(x, list | tuple) else None)
    single = values.ndim == (len(names) > 1)
    if values.ndim < 2:
        values = values.reshape(1, -1) if single else values.reshape(-1, 1)
    if values.shape[1:] != (len(names),):
        raise VarshareError(
            f"The new rows have the shape {np.shape(values)}, but the fit has "
            f"{words.count(len(names), 'predictor')}: {words.listing(names)}. Give one column for "
            "each, or a table with those names."
        )
    columns = [list(column) if values.dtype == object else column for column in values.T]
    return dict(zip(names, columns, strict=True)), single
