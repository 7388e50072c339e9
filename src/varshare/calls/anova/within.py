"""Designs with several rows for each subject, which are held in memory."""

import math

import numpy as np

from varshare.arrays import Codes, Floats, Mask
from varshare.calls.anova.model import (
    MOST_COLUMNS,
    Request,
    checked_design,
    require_few_factors,
    too_many_cells,
)
from varshare.calls.common import refusals
from varshare.data.batch import Batch
from varshare.data.levels import row_codes, varies_within
from varshare.data.table import Table
from varshare.data.views import with_incomplete_rows
from varshare.errors import VarshareError, option
from varshare.inference.serial import WINDOW_ROWS
from varshare.models.anova.contrasts import Strata
from varshare.models.anova.design import BASIS, Design
from varshare.models.anova.missing import Completion, TooLarge, TooSparse, complete
from varshare.models.anova.squares import Squares
from varshare.models.anova.units import CellMeans, Subjects
from varshare.present import words
from varshare.results.anova.assembly import Analysis, Repeats
from varshare.results.anova.layout import in_long_form, is_wide
from varshare.summaries.totals import in_memory

# With more cells than this to a row, the factors within subjects are not crossed in any real sense.
MOST_CELLS_PER_ROW = 10
MIXED_MODEL = "use components, with the subject in x and the factors in fixed"


def with_subjects(request: Request, keep: bool) -> Analysis:
    table = request.table
    subjects = Subjects.of(in_long_form(table, table.collect()))
    within, absent = _within(request, subjects), _absent(table, subjects)
    cells = _cell_means(request, subjects, within)
    lacking = (cells.rows == 0).any(axis=1) if not cells.rows.all() else np.zeros(0, bool)
    names = _labels(table, subjects, lacking)
    if names and not keep:
        if np.count_nonzero(~lacking) < 2:
            raise VarshareError(
                f"Fewer than two of the {len(lacking):,} subjects have every "
                f"cell of {request.factors(within)}. Leave out {option('incomplete')}, or "
                f"{MIXED_MODEL}."
            )
        subjects = Subjects.of(subjects.batch.take(np.flatnonzero(~lacking[subjects.codes])))
        cells = _cell_means(request, subjects, within)

    factors = [column.compact()[0] for column in subjects.batch.groups["x"]]
    strata = Strata.of({j: factors[j].size for j in within})
    units, levels = subjects.units({j: f for j, f in enumerate(factors) if j not in within})
    own = {tuple(j for j in term if j not in within) for term in request.terms} - {()}
    terms = sorted(own, key=lambda term: (len(term), term))
    require_few_factors(len(within) + len(terms).bit_length())
    if cells.scatter is not None:
        units = units.with_column("scatter", cells.scatter)

    def fitted(means: Floats) -> tuple[Batch, Design]:
        batch = units.with_column("y", np.dot(strata.contrasts, means.T).T)
        return batch, checked_design(request, BASIS.add(None, batch), levels, terms)

    gaps = None
    if names and keep:
        batch, design = fitted(np.nan_to_num(cells.means))
        gaps = _completed(request, within, cells.means, design.columns(batch), strata)
    batch, design = fitted(cells.means if gaps is None else gaps.means)
    intervals = request.confidence_level is not None
    squares = Squares.of(in_memory(batch), design, strata, gaps, intervals)
    if gaps is not None and (squares.error_df < 1 - 1e-9).any():
        raise _too_sparse(request, within)
    first_rows = subjects.batch.take(subjects.member[:WINDOW_ROWS]) if units.has("given") else None
    repeats = Repeats(
        within, names, keep, table.n - _rows_used(subjects.batch), absent, int(cells.rows.max())
    )
    return Analysis(
        squares, cells.unit, request.terms, request.ss_type, levels, first_rows, repeats
    )


def _within(request: Request, subjects: Subjects) -> list[int]:
    """The factors that vary within subjects."""
    table, batch, within = request.table, subjects.batch, []
    if is_wide(table):
        _require_every_measure(table, subjects)
    if len(subjects.member) < 2:
        raise VarshareError(
            f"All rows have the same {words.quoted(table.names('subject'))}, so nothing shows how "
            "subjects differ. Check the column, or leave subject out."
        )
    given: list[Codes | Floats] = [column.codes for column in batch.groups.get("given", ())]
    given += batch.columns("given")
    names = table.names("given", "group") + table.names("given", "number")
    for name, column in zip(names, given, strict=True):
        if (varies := varies_within(subjects.codes, column)).any():
            raise VarshareError(
                f"The covariate {name!r} varies within {_some(table, subjects, varies)}, but each "
                "subject must have one value. Pass its first value or its mean. To keep it as it "
                "is, use components, with the subject in x and all else in fixed."
            )
    repeated = np.count_nonzero(np.bincount(subjects.codes) > 1)
    for j, factor in enumerate(batch.groups["x"]):
        varies = varies_within(subjects.codes, factor.codes)
        if 0 < 2 * np.count_nonzero(varies) < repeated:
            raise VarshareError(
                f"{request.factors([j])} varies within {_some(table, subjects, varies)}, but not "
                "within most, so it is neither between subjects nor within them. Correct those "
                f"rows. If different subjects share a label, add it to {option('subject')}."
            )
        within += [j] * bool(varies.any())
    return within


def _require_every_measure(table: Table, subjects: Subjects) -> None:
    rows = np.bincount(subjects.batch.groups["x"][-1].codes, minlength=len(table.names("y")))
    if scarce := [name for name, each in zip(table.names("y"), rows, strict=True) if each < 2]:
        raise VarshareError(
            f"Fewer than two rows have a value in {words.quoted(scarce)}. Add rows, or leave that "
            "out of y."
        )
    if len(subjects.member) == len(subjects.codes):
        raise VarshareError(
            f"No row has more than one of {words.quoted(table.names('y'))}, so they are not "
            "repeated measures. Stack them into one column, with their groups in another."
        )


def _rows_used(batch: Batch) -> int:
    return batch.groups["row"][0].compact()[0].size if batch.has("row") else batch.n


def _cell_means(request: Request, subjects: Subjects, within: list[int]) -> CellMeans:
    batch = subjects.batch
    refusals.require_variance(request.table, batch.column("y"), batch.n)
    factors = [batch.groups["x"][j].compact()[0] for j in within]
    sizes = {j: factor.size for j, factor in zip(within, factors, strict=True)}
    if (cells := math.prod(sizes.values())) > MOST_COLUMNS:
        raise too_many_cells(request, sizes, cells)
    if cells * len(subjects.member) > MOST_CELLS_PER_ROW * batch.rows:
        raise _not_crossed(request, within)
    return subjects.cell_means(factors)


def _completed(
    request: Request, within: list[int], means: Floats, columns: Floats, strata: Strata
) -> Completion:
    if 2 * np.count_nonzero(np.isnan(means)) >= means.size:
        raise _not_crossed(request, within)
    try:
        return complete(means, columns, strata)
    except TooSparse:
        raise _too_sparse(request, within) from None
    except TooLarge:
        raise VarshareError(
            f"The design has too many cells to keep the subjects that lack some. Pass "
            f"{option('incomplete', 'drop')}, or {MIXED_MODEL}."
        ) from None


def _not_crossed(request: Request, within: list[int]) -> VarshareError:
    return VarshareError(
        f"The subjects lack half or more of the cells of {request.factors(within)}, but every "
        "subject should meet each cell of the factors that vary within subjects. Leave out a "
        "factor that is not crossed with the rest, pass incomplete blocks as groups in "
        f"{option('given')}, or {MIXED_MODEL}."
    )


def _too_sparse(request: Request, within: list[int]) -> VarshareError:
    return VarshareError(
        f"The missing cells of {request.factors(within)} cannot be made up for: in some group no "
        "subject has one of them, or too little noise is seen in the rest. Leave out the rows of "
        f"such a level, pass {option('incomplete', 'drop')}, or {MIXED_MODEL}."
    )


def _labels(table: Table, subjects: Subjects, marked: Mask) -> list[str]:
    return _named(table, subjects.batch, subjects.member[marked]) if marked.any() else []


def _named(table: Table, batch: Batch, rows: Codes) -> list[str]:
    """The subjects of these rows, in the order of numbers where they are whole ones."""
    if not table.has("subject"):
        return [str(row + 1) for row in batch.groups["row"][0].codes[rows].tolist()]
    columns = (
        table.labels("subject", j, codes[rows].tolist())
        for j, (codes, _) in enumerate(batch.groups["subject"])
    )
    labels = set(map(":".join, zip(*columns, strict=True)))
    return sorted(sorted(labels), key=len)


def _absent(table: Table, subjects: Subjects) -> list[str]:
    """The subjects that have lost every row to a gap."""
    if not table.has("subject") or not (table.n_dropped or is_wide(table)):
        return []
    rows = with_incomplete_rows(table).collect()
    codes = [column.codes for column in rows.groups["subject"]]
    used = [column.codes[subjects.member] for column in subjects.batch.groups["subject"]]
    # Codes are given out in order, so the subjects that are used have the first ones.
    subject = row_codes(np.hstack([used, codes]))[len(subjects.member) :]
    is_absent = (subject >= len(subjects.member)) & (np.min(codes, axis=0) >= 0)
    return _named(table, rows, np.flatnonzero(is_absent)) if is_absent.any() else []


def _some(table: Table, subjects: Subjects, marked: Mask) -> str:
    labels = _labels(table, subjects, marked)
    return f"{words.count(len(labels), 'subject')} ({words.listing(labels)})"
