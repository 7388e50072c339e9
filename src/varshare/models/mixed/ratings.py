"""Ratings in rows, whether the table came long or with a column for each rater."""

from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Batch, Groups

# Counting in a full table beats sorting until the table is this many times the rows.
CELLS_PER_ROW = 4
RATED = "rated"
"""The role with a code for each combination of the subject's columns."""


class Ratings(NamedTuple):
    """No level of `subject` or `rater` is empty."""

    values: Floats
    subject: Groups
    rater: Groups | None
    counts: Floats | None
    subject_codes: Codes
    """Each subject's code in the batch or, with a column for each rater, its row."""
    rater_codes: Codes

    @staticmethod
    def of(batch: Batch) -> "Ratings":
        if "subject" in batch.groups:
            values, (subject,) = batch.column("y"), batch.groups[RATED]
            rater = batch.groups["rater"][0] if "rater" in batch.groups else None
        else:
            table = batch.matrix("y").T
            raters, subjects = np.divmod(np.flatnonzero(rated := ~np.isnan(table)), batch.rows)
            values, subject, rater = (
                table[rated],
                Groups(subjects, batch.rows),
                Groups(raters, len(table)),
            )
        subject, subject_codes = subject.compact()
        rater, rater_codes = (None, subject_codes[:0]) if rater is None else rater.compact()
        return Ratings(values, subject, rater, batch.counts, subject_codes, rater_codes)

    def totals(self, values: Floats, by: Groups) -> Floats:
        counted = values if self.counts is None else values * self.counts
        return totals_by(by.codes, counted)


def totals_by(codes: Codes, values: Floats | None) -> Floats:
    return np.bincount(codes, values).astype(np.float64, copy=False)


def cells(subject: Groups, rater: Groups) -> tuple[Groups, Codes]:
    """One level for each subject and rater that met, and the subject of each."""
    codes: Codes = subject.codes * rater.size + rater.codes
    if subject.size * rater.size <= CELLS_PER_ROW * len(codes):
        met, distinct = Groups(codes, subject.size * rater.size).compact()
    else:
        distinct, codes = np.unique(codes, return_inverse=True)
        met = Groups(codes, len(distinct))
    return met, distinct // rater.size
