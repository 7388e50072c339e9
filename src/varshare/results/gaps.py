"""What an answer says once many rows were left out for a missing value."""

import math
import re
from collections.abc import Iterable
from functools import partial

from varshare.data.table import Table
from varshare.data.terms.recipe import AS
from varshare.data.views import with_incomplete_rows
from varshare.inference.quantiles import student
from varshare.notes import serious
from varshare.present import words
from varshare.results.origin import Origin
from varshare.summaries.kept_and_lost import KEPT, LOST, add_kept_and_lost

MANY = 0.1
# The outcome differs where Welch's test is this sure, and the means lie this many SDs apart.
SURE, NOTABLE = 0.99, 0.1


def many_lost(used: int, lost: int) -> bool:
    return lost > MANY * (used + lost)


def among_complete(finding: str, used: int, lost: int, origin: Origin, names: Iterable[str]) -> str:
    """The finding, opened by the rows that it is about. A user's `names` keep their capitals."""
    is_name = any(re.match(re.escape(name) + r"\b", finding) for name in names)
    if not is_name and re.match(r"[A-Z][a-z]* ", finding):
        finding = finding[0].lower() + finding[1:]
    where = ""
    if origin.table is not None and origin.arguments.get("incomplete") == "keep":
        where = f" in {words.listing(sorted(origin.table.tally.gaps))}"
    return f"Among the {used:,} of {used + lost:,} rows without a gap{where}, {finding}"


def gaps_notes(table: Table, compares: bool) -> list[str]:
    """The columns responsible and, if it `compares`, how the rows that were lost differ."""
    if not many_lost(table.n, table.n_dropped):
        return []
    gaps = table.tally.gaps
    columns = [f"{name} ({rows:,})" for name, rows in sorted(gaps.items(), key=_most_first)]
    notes = [f"Rows were left out for a gap in {words.listing(columns)}."]
    outcomes = table.names("y")
    if compares and len(outcomes) == 1 and gaps[outcomes[0]] < table.n_dropped:
        notes += _difference(table, outcomes[0])
    return notes


def _most_first(gap: tuple[str, int]) -> tuple[int, str]:
    return -gap[1], gap[0]


def _difference(table: Table, outcome: str) -> list[str]:
    choices = table.batcher.on_missing.items()
    needed = [role.split(AS)[0] for role, choice in choices if choice == "drop"]
    moments = with_incomplete_rows(table).fold(partial(add_kept_and_lost, needed))
    rows, _, means, squares = (each[: LOST + 1] for each in moments.per_group())
    if rows.min() < 2:
        return []
    gap, error = abs(means[LOST] - means[KEPT]), math.sqrt(sum(squares / (rows - 1) / rows))
    spread = math.sqrt(squares.sum() / rows.sum())
    if gap <= max(student(SURE, rows.min() - 1) * error, NOTABLE * spread):
        return []
    means += moments.origin
    digits = min(max(math.ceil(math.log10(abs(means).max() / gap)) + 2, 3), 15)
    kept, lost = (words.number(mean * moments.unit, digits) for mean in means.tolist())
    return [
        serious(
            f"{outcome} differs between the rows kept and those left out: it averages {kept} "
            f"against {lost}. The answer may not hold for the whole table."
        )
    ]
