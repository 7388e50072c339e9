"""What sorting a table does to its residuals, so that it is not taken for dependence.

Independent rows that are sorted by the outcome have residuals that follow one another. So do rows
sorted by a predictor, wherever the fit misses part of the relation. Only the order within the ties
of a sort says anything about dependence.
"""

from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats, Mask
from varshare.data.batch import SEGMENT, Batch
from varshare.data.levels import row_codes

OUTCOME = "y"
PREDICTORS = ("x", "given", "prediction", "a", "b", "baseline")
OTHERS = ("weights", "time", SEGMENT)
# A column is still sorted if this part of its steps go the other way, as in files that were joined.
# A predictor may start afresh only twice, or each subject's days in a panel would pass for a sort.
STRAY_STEPS, MOST_RESTARTS = 0.04, 2
# A column is a clock if its steps are this many standard errors more even than a sample's.
EVEN_SCORE = 2.33


class Sorting(NamedTuple):
    """Each mask has an entry for the step from each row to the next."""

    tied: Mask
    """The steps within the ties of everything that the rows are sorted by."""
    ticking: Mask | None
    """If the last of those moves in steady steps: the steps along which it runs."""


class Columns(NamedTuple):
    """The outcomes, then the predictors, then the others. Each column is a row here."""

    values: Floats
    is_group: Mask
    outcomes: int
    predictors: int

    @staticmethod
    def of(window: Batch) -> "Columns":
        roles = [role for role in PREDICTORS if window.has(role)]
        outcomes = window.matrix(OUTCOME).T
        others = [column for role in OTHERS for column in window.matrix(role).T]
        numbers = [column for role in roles for column in window.matrix(role).T]
        codes = [column.codes for role in roles for column in window.groups.get(role, ())]
        values = np.nan_to_num(np.array([*outcomes, *numbers, *codes, *others]))
        kinds = np.repeat(
            [False, True, False], [len(outcomes) + len(numbers), len(codes), len(others)]
        )
        return Columns(values, kinds, len(outcomes), len(numbers) + len(codes))

    def take(self, rows: Mask) -> "Columns":
        return self._replace(values=self.values[:, rows])

    def originals(self) -> Mask:
        """False for a row that copies the one before it, which is a count written out.

        An outcome with few values repeats by chance, and its runs are the evidence.
        """
        kept: Mask = np.append(True, (self.values[:, 1:] != self.values[:, :-1]).any(axis=0))
        if kept.all():
            return kept
        return kept | (2 * len(np.unique(self.values[0])) <= np.count_nonzero(kept))

    def recurring(self) -> np.typing.NDArray[np.int64] | None:
        """A code for each distinct row of predictors, if the table keeps returning to them."""
        if not self.predictors:
            return None
        codes = row_codes(self.values[self.outcomes :][: self.predictors])
        return codes if np.count_nonzero(np.diff(codes)) + 1 >= 2 * (codes.max() + 1) else None

    def sorting(self) -> Sorting:
        """Find the sort's keys one by one, each within the ties of those before it."""
        steps = np.diff(self.values)
        tied, ticking = np.ones(steps.shape[1], bool), None
        while tied.any() and (key := self._next_key(steps, tied)) is not None:
            if not self.is_group[key] and _is_steady(steps[key, tied]):
                ticking = tied
            tied = tied & (steps[key] == 0)
        return Sorting(tied, ticking)

    def _next_key(self, steps: Floats, tied: Mask) -> int | None:
        rises, falls = (np.count_nonzero(each & tied, axis=1) for each in (steps > 0, steps < 0))
        changes, runs = rises + falls, np.append(0, np.cumsum(~tied))
        allowed = STRAY_STEPS * changes
        allowed[self.outcomes :] = allowed[self.outcomes :].clip(max=MOST_RESTARTS)
        is_key = (np.minimum(rises, falls) <= allowed) & ~self.is_group
        # Most columns of labels change too often to be worth counting.
        few = changes <= 2 * (runs[-1] + 1) * (self.values.max(axis=1) + 2)
        for column in np.flatnonzero(self.is_group & (changes > 0) & few):
            # Labels have no order of their own, so they are sorted if each comes in one run.
            needed = row_codes([runs, self.values[column]]).max() - runs[-1]
            is_key[column] = changes[column] - needed <= allowed[column]
        keys = np.flatnonzero(is_key & (changes > 0))
        # The coarsest comes first. Of equals the last does, which is never the outcome.
        return int(keys[::-1][changes[keys[::-1]].argmin()]) if len(keys) else None


def _is_steady(steps: Floats) -> bool:
    """Whether the steps are too like their neighbours for a sorted sample, as in a growing series.

    A sample's neighbouring spacings a and b are near independent and exponential, whatever its
    distribution, so |a − b| / (a + b) is uniform from 0 to 1. Ties count as 1.
    """
    a, b = steps[: len(steps) // 2 * 2].reshape(-1, 2).T
    if not len(a):
        return False
    sizes = np.abs(a) + np.abs(b)
    contrasts = np.divide(np.abs(a - b), sizes, out=np.ones(len(a)), where=sizes > 0)
    return bool((0.5 - contrasts.mean()) * np.sqrt(12 * len(a)) > EVEN_SCORE)
