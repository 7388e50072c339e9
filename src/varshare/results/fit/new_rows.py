"""New values of the predictors, in whatever form they come, as a batch that a curve can read."""

import os
from typing import Any

import numpy as np

from varshare.arrays import Floats
from varshare.data import containers
from varshare.data.batch import Batch, Groups
from varshare.data.new_rows import read_like, source_columns
from varshare.data.table import Table
from varshare.errors import VarshareError
from varshare.present import words
from varshare.results.fit.equation import Equation


def new_rows(
    fitted: Table, fit: Equation, given_labels: list[list[str]], x: Any
) -> tuple[Batch, bool]:
    """The rows, coded as in the table that was fitted, and whether one bare row was given."""
    names = list(dict.fromkeys(source_columns(fitted, "x") + source_columns(fitted, "given")))
    single = False
    is_path = isinstance(x, os.PathLike) or (isinstance(x, str) and os.path.exists(x))  # noqa: PTH110
    if isinstance(x, dict) and not any(map(np.ndim, x.values())):
        x, single = {name: [value] for name, value in x.items()}, True
    elif not is_path and containers.column_names(x) is None:
        x, single = _by_position(names, x)
    rows = _role(fitted, "x", x, fit.labels, fit.curve.effects)
    if fit.given is not None:
        given = _role(fitted, "given", x, given_labels, fit.curve.effects[: len(given_labels)])
        rows.numbers, rows.groups = rows.numbers | given.numbers, rows.groups | given.groups
    return rows, single


def _role(
    fitted: Table, role: str, data: Any, labels: list[list[str]], effects: list[Floats]
) -> Batch:
    """`labels` are those of the role's categories, which are the last in `effects`."""
    (rows, new_labels), coded = read_like(fitted, role, data), []
    for j, name in enumerate(fitted.names(role, "group")):
        effect, given = effects[j - len(labels)], rows.groups[role][j].codes
        code_of = {labels[j][code]: code for code in np.flatnonzero(~np.isnan(effect)).tolist()}
        codes = np.array([*(code_of.get(label, -1) for label in new_labels[j]), -1])[given]
        if (unknown := given[(codes < 0) & (given >= 0)]).size:
            raise VarshareError(
                f"{name!r} is {new_labels[j][unknown[0]]!r} in the new rows, a level that the fit "
                f"never saw. It knows {words.quoted(list(code_of))}."
            )
        coded.append(Groups(codes, len(effect)))
    return Batch(rows.rows, rows.numbers, {role: coded}, {}, rows.units)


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
