"""What a reader should know about an answer of `explain`."""

from collections.abc import Collection
from itertools import compress

import numpy as np

from varshare.data.table import Table
from varshare.errors import option
from varshare.inference.design import SamplingDesign
from varshare.inference.tails import few_rows_carry
from varshare.models.smoother.estimate import Estimate
from varshare.models.smoother.learning import Learned
from varshare.models.smoother.sample.drawing import Sample
from varshare.models.smoother.spread import most_uneven, quarters
from varshare.notes import Gravity, Note, aside
from varshare.present import words
from varshare.results.notes import few_rows_note

# The spread is checked along this many of the leading numbers and of the groups, on so many rows.
MOST_CHECKED, CHECKED_ROWS = 12, 10_000


def on_columns(table: Table, sample: Sample, left_out: Collection[str]) -> list[str]:
    suspects, names, unit = sample.suspects, sample.columns.names, SamplingDesign.of(table).unit
    is_out = np.array([bool(name) and name in left_out for name in names])
    findings = [
        ("Left out for never varying: ", suspects.constant & is_out, ".", Gravity.ASIDE),
        (
            f"Left out as an identifier, since its labels never recur in another {unit}: ",
            suspects.unrepeated & is_out,
            ".",
            Gravity.ORDINARY,
        ),
        (
            "Left out as an identifier, going by its name and its distinct whole numbers: ",
            suspects.named & is_out,
            ". If it is a measurement, rename it.",
            Gravity.ORDINARY,
        ),
        (
            "Counted as a predictor, though it numbers the rows as an identifier does: ",
            suspects.counting,
            ". Leave it out unless the order of the rows means something.",
            Gravity.SERIOUS,
        ),
        (
            "",
            suspects.in_step,
            f" puts the rows in exactly the order of {table.names('y')[0]}, as a copy of the "
            "outcome would. If it is one, or was computed from it, leave it out.",
            Gravity.SERIOUS,
        ),
    ]
    for reason in dict.fromkeys((reasons := sample.columns.set_aside).values()):
        is_reason = np.array([reasons.get(name) == reason for name in names])
        findings.append((f"Set aside as {reason}: ", is_reason, ".", Gravity.ORDINARY))
    return [
        Note(before + words.listing(list(compress(names, marked))) + after, gravity)
        for before, marked, after, gravity in findings
        if marked.any()
    ]


def on_rows(table: Table, sample: Sample) -> list[str]:
    notes = []
    if sample.has_copies and table.has("counts"):
        notes.append(
            aside(
                "Nearly every row has predictors of its own, so each was held out together with "
                f"the repeats that {option('counts')} gives it."
            )
        )
    elif sample.has_copies:
        notes.append(
            f"At least {words.percent(1 - 1 / sample.copies)} of the rows are duplicates of "
            "others. They keep their weight, but count as no further evidence."
        )
    if sample.part < 1 - 1e-9 and not table.has("counts"):
        notes.append(
            aside(f"The shape was learned from a sample of {words.count(sample.data.rows, 'row')}.")
        )
    return notes


def on_limits(found: Estimate) -> list[str]:
    """Why the share may be higher than the estimate."""
    first, causes = found.full.first, []
    if found.after == 0:
        return []
    if first.is_crowded:
        causes.append("The rows are too few to show every way that so many predictors could act")
    elif not first.is_complete:
        causes.append("The predictors are too many for all their interactions to be searched")
    if np.isfinite(found.full.neighbours):
        causes.append("Neighbouring rows share a pattern that is counted, but too fine to fit")
    if not causes:
        return []
    cause = ", and ".join([causes[0], *(each[0].lower() + each[1:] for each in causes[1:])])
    return [f"{cause}, so the true share may be higher. The upper limit allows for that."]


def on_spread(learned: Learned, sample: Sample, outcome: str) -> list[str]:
    notes, data, first = [], learned.data, learned.first
    numbers, levels = data.predictors.take(slice(CHECKED_ROWS))
    names, splits = sample.columns.names, {}
    for category in first.importance.categories[:MOST_CHECKED]:
        splits[names[sample.category_sources[category]]] = levels[category]
    for axis in first.importance.axes[:MOST_CHECKED]:
        splits.setdefault(names[sample.axis_sources[axis]], quarters(numbers[axis]))
    splits.pop("", None)
    if len(splits) > 1 and not learned.is_empty:
        splits["the fitted value"] = quarters(learned.cross_fit[-1, :CHECKED_ROWS])
    has_spread = learned.remaining > 0 and not first.fit.rows.is_yes_no
    if has_spread and (uneven := most_uneven(learned.noise[:CHECKED_ROWS], splits)):
        factor = f"about {words.number(uneven[1], 2)}" if uneven[1] < 20 else "20 or more"
        notes.append(
            aside(
                f"The spread left in {outcome} varies with {uneven[0]}, by a factor of {factor}. "
                "The share averages over it."
            )
        )
    squares = data.weight * (data.y - data.mean(data.y)) ** 2
    if not squares.any() or few_rows_carry(squares.sum(), float(squares @ squares), data.size):
        notes.append(few_rows_note(f"the variance in {outcome}"))
    return notes
