"""Columns that should not be scored as signal without a word: identifiers, copies, constants."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats, Mask
from varshare.data.table import Table
from varshare.estimators.explain.sample import ROLES, Sample, Scale, raw_numbers
from varshare.present import words

IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|idx|rowid|row_?(name|num|number)s?)|id[\W_].*|index|row|unnamed: 0)"
    r"|.*[a-z]I[Dd]"
)
FEWEST_ROWS = 10
# A category is an identifier if fewer than this part of the rows share their label with another.
FEWEST_REPEATED = 0.02


class Screened(NamedTuple):
    sample: Sample
    numeric_names: list[str]
    category_names: list[str]
    notes: list[str]
    has_identifier: bool


def screened(sample: Sample, table: Table, has_model: bool) -> Screened:
    """The sample without its identifiers, the names of the columns that stay, and notes."""
    batch, encoder, (outcome,) = sample.batch, sample.encoder, table.names("y")
    numeric = [name for role in ROLES for name in table.names(role, "number")]
    categories = [name for role in ROLES for name in table.names(role, "group")]
    objects = table.names("x", "any")
    categories += objects
    used = {numeric[p] for p in encoder.numeric} | {categories[p] for p in encoder.categorical}
    constant = [name for name in numeric + categories if name not in used]
    numeric, categories = (
        [numeric[p] for p in encoder.numeric],
        [categories[p] for p in encoder.categorical],
    )

    values, y, levels = raw_numbers(batch)[encoder.numeric], encoder.y(batch), encoder.x(batch)[1]
    units = np.arange(batch.rows) if batch.cluster is None else batch.cluster.codes
    lone = np.array(
        [_repeated(column, units) < FEWEST_REPEATED * sample.part for column in levels], bool
    )
    serial = _serial(values)
    named = serial & np.array([bool(IDENTIFIER_NAME.fullmatch(name)) for name in numeric], bool)
    counting = (
        serial
        & ~named
        & (np.ptp(values / 2, axis=1) * 2 < table.n)
        & (values.min(axis=1, initial=2) <= 1)
    )

    def pick(names: list[str], which: Mask) -> list[str]:
        return [name for name, chosen in zip(names, which, strict=True) if chosen]

    unit = "cluster" if table.has("cluster") else "row"
    labels = [name for name in pick(categories, lone) if not (has_model and name in objects)]
    findings = {
        "Left out for never varying: {}.": constant,
        f"Left out as an identifier, since its labels never recur in another {unit}: {{}}.": labels,
        "Left out as an identifier, going by its name and its distinct whole numbers: {}. If it is "
        "a measurement, rename it.": pick(numeric, named),
        "Counted as a predictor, though it numbers the rows as an identifier does: {}. Leave it "
        "out unless the order of the rows means something.": pick(numeric, counting),
    }
    notes = [text.format(words.listing(names)) for text, names in findings.items() if names]
    if copies := pick(numeric, ~named & _in_step(values, y)):
        notes.append(
            f"{words.listing(copies)} puts the rows in exactly the order of {outcome}, as a copy "
            "of the outcome would. If it is one, or was computed from it, leave it out."
        )
    if sample.copies > 1.02:
        notes.append(
            f"At least {words.percent(1 - 1 / sample.copies)} of the rows are duplicates of "
            "others. They keep their weight, but count as no further evidence."
        )
    encoder = replace(
        encoder,
        numeric=encoder.numeric[~named],
        scale=Scale(*(part[~named] for part in encoder.scale)),
        categorical=encoder.categorical[~lone],
        levels=[level for level, dropped in zip(encoder.levels, lone, strict=True) if not dropped],
    )
    return Screened(
        replace(sample, encoder=encoder),
        pick(numeric, ~named),
        pick(categories, ~lone),
        notes,
        bool(lone.any() or named.any()),
    )


def _repeated(levels: Codes, units: Codes) -> float:
    """The part of the rows whose level also occurs in another unit."""
    some_unit = np.empty(levels.max() + 1, np.int64)
    some_unit[levels] = units
    return float(np.mean(np.bincount(levels, units != some_unit[levels])[levels] > 0))


def _serial(values: Floats) -> Mask:
    """Which columns hold whole numbers that never repeat."""
    found: Mask = (values[:, :50] == np.rint(values[:, :50])).all(axis=1) & (
        values.shape[1] >= FEWEST_ROWS
    )
    for place in np.flatnonzero(found):
        found[place] = np.diff(np.sort(values[place])).all() and not (values[place] % 1).any()
    return found


def _in_step(values: Floats, y: Floats) -> Mask:
    """Which columns rise or fall exactly as the outcome does."""
    order = np.argsort(y[:2000], kind="stable")
    ordered = values[:, order]
    steps, rises = np.sign(ordered[:, 1:] / 2 - ordered[:, :-1] / 2), np.sign(np.diff(y[order]))
    return ((steps == rises).all(axis=1) | (steps == -rises).all(axis=1)) & (len(y) >= FEWEST_ROWS)  # type: ignore[no-any-return]
