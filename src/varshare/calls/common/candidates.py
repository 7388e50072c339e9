"""The columns that take no part where a call is given no `x`, and takes every other column."""

from collections import Counter
from itertools import compress

from varshare.data.batch import Batch
from varshare.data.cells.judge import is_free_text
from varshare.data.table import Table
from varshare.models.drivers.candidates import restate_outcome
from varshare.models.smoother.sample.columns import ROLES, ColumnReader
from varshare.models.smoother.sample.suspects import Suspects

GLANCED_CELLS = 10_000


def set_aside(table: Table, held: Batch) -> dict[str, str]:
    """Each with its reason, as the rows that are `held` show it."""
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
