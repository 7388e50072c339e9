"""From batches to a user's model's inputs, with the same columns for every batch."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Batch
from varshare.data.source import Field
from varshare.errors import VarshareError
from varshare.models.predictions.inputs import ColumnType, Inputs
from varshare.models.predictions.user_model import UserModel

MOST_ONE_HOT_CELLS = 250_000_000  # 2 GB.
MISSING_LABEL = "(missing)"


class InputCoding:
    """Fixed by the training `batch`. `fields` and `labels` are those of its table.

    A model that builds its own features gets the columns of `x` as they are. Any other gets a
    matrix, with a 0/1 column for each level in the training rows, so that a level which they lack
    is 0 in all of them. Either way, a gap in a category is a level of its own.
    """

    def __init__(
        self,
        model: UserModel,
        fields: Sequence[Field],
        labels: Callable[[str, int], list[str]],
        batch: Batch,
    ) -> None:
        self._form, self._labels = model.input_form, labels
        self._fields = [field for field in fields if field.role == "x"]
        self._levels: list[Codes] = []
        self._booleans: set[str] = set()
        for field in self._fields:
            if field.kind == "any" and not model.builds_features:
                raise VarshareError(
                    f"{field.names[0]!r} holds text or objects, which {model.name} cannot read. "
                    "Put it in a pipeline that turns them into features, or mark the column as "
                    "categorical."
                )
            if field.kind == "group":
                self._add_category(field, batch)

    def _add_category(self, field: Field, batch: Batch) -> None:
        position = len(self._levels)
        codes, labels = batch.groups["x"][position].codes, self._labels("x", position)
        # Codes are shifted by one, so that a gap is 0.
        seen = np.flatnonzero(np.bincount(np.maximum(codes + 1, 0)))
        if self._form == "matrix" and len(seen) * batch.rows > MOST_ONE_HOT_CELLS:
            raise VarshareError(
                f"{field.names[0]!r} has {len(seen):,} groups, too many for one 0/1 column each. "
                "Give the model a pipeline with an encoder of your choice."
            )
        # In the order of the labels, so that the order of the rows does not reach the model.
        self._levels.append(seen[np.argsort(np.array(["", *labels])[seen])])
        if {labels[code - 1] for code in seen if code} <= {"True", "False"}:
            self._booleans.add(field.names[0])

    def inputs(self, batch: Batch) -> Inputs:
        """For the training batch, or for any other of the same table."""
        if self._form != "matrix":
            return self._by_name(batch)
        blocks = [batch.matrix("x")]
        for (codes, _), levels in zip(batch.groups.get("x", ()), self._levels, strict=True):
            blocks.append(np.maximum(codes + 1, 0)[:, None] == levels)
        return Inputs(np.hstack(blocks) if blocks[1:] else blocks[0], [], {}, self._form)

    def _by_name(self, batch: Batch) -> Inputs:
        columns: dict[str, tuple[ColumnType, Any]] = {}
        numbers, objects = iter(batch.columns("x")), iter(batch.objects.get("x", ()))
        groups = enumerate(batch.groups.get("x", ()))
        for field in self._fields:
            for name in field.names:
                if field.kind == "number":
                    dated = field.read_as.startswith("date")
                    columns[name] = "date" if dated else "number", next(numbers)
                elif field.kind == "group":
                    position, (codes, _) = next(groups)
                    columns[name] = self._category(name, self._labels("x", position), codes)
                else:
                    columns[name] = "object", _without_gaps(next(objects), field)
        numeric: list[Floats] = [values for kind, values in columns.values() if kind != "object"]
        return Inputs(
            np.array(numeric).reshape(len(numeric), batch.rows).T,
            [values for kind, values in columns.values() if kind == "object"],
            {name: kind for name, (kind, _) in columns.items()},
            self._form,
        )

    def _category(self, name: str, labels: list[str], codes: Codes) -> tuple[ColumnType, Any]:
        codes = np.maximum(codes, -1)
        if name in self._booleans:
            return "boolean", np.array([*(label == "True" for label in labels), np.nan])[codes]
        return "object", np.array([*labels, MISSING_LABEL], object)[codes]


def _without_gaps(objects: Any, field: Field) -> Any:
    """Missing text is an empty document. Nothing can stand in for an object of another kind."""
    if field.read_as != "text":
        return objects
    return np.array([text or "" for text in objects], object)
