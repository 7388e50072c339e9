"""Twin models of a yes/no trait, on the scale of the liability behind it."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Batch, Groups
from varshare.data.levels import row_codes
from varshare.models.linear.binary import binary_coefficients
from varshare.models.linear.orthonormal import orthonormal_columns
from varshare.models.twins import likelihood
from varshare.models.twins.biometric import BiometricFit, TwinLikelihood, Widening
from varshare.models.twins.threshold import FIRST_SIGN, KIND, SECOND_SIGN, WEIGHT
from varshare.summaries.pair_matching import People
from varshare.summaries.pair_moments import (
    COMPLETE,
    DIFFERENCE,
    LONE,
    MIDPOINT,
    ONE,
    TOTALS,
    PairMoments,
)

# Where people have more different mean liabilities than this, those are rounded to this many to a
# standard deviation, so that pairs fall into few cells. That adds 0.03% to the variance.
MOST_OFFSETS = 16
# Less than this part of the pairs is rounding.
NOBODY = 1e-12


class LiabilityLikelihood(TwinLikelihood):
    """The counts of concordant and discordant pairs leave no tails to allow for."""

    cells: Floats

    def __init__(self, moments: PairMoments, relatedness: Sequence[float], cells: Floats) -> None:
        super().__init__(moments, relatedness)
        # The same total weight as for a measured trait: Kish's effective n, each pair once.
        self.cells = cells.copy()
        complete = cells[cells[:, SECOND_SIGN] != 0, WEIGHT].sum()
        self.cells[:, WEIGHT] *= self.sums[:-1, likelihood.N].sum() / complete

    def correlations(self) -> list[float | None]:
        """Tetrachoric, each kind with its own threshold."""
        found: list[float | None] = []
        table = np.zeros((2, self.data("AE")[0].shape[1]))
        table[0, likelihood.BY_MZ] = 1.0
        for kind in range(len(self.relatedness)):
            cells = self.cells[(self.cells[:, KIND] == kind) & (self.cells[:, SECOND_SIGN] != 0)]
            cells[:, KIND], region = 0, ((0.0, 0.0), (0.0, 0.0), (2.0, 0.0), (2.0, 0.0))
            varies = len(np.unique(cells[:, FIRST_SIGN:])) == 2
            found.append(1 - 2 * likelihood.best_share((table, cells), region) if varies else None)
        return found

    def widening(self, model: str, fit: BiometricFit, critical: float) -> Widening:
        return lambda region, share: 1.0


def tallied_people(moments: PairMoments, values: Sequence[float]) -> Batch:
    """One weighted pair of each sort, and one lone twin: the sums of two `values` tell them all."""
    no, yes = ((value - moments.scale.origin) / moments.scale.divisor for value in values)
    rows: list[tuple[int, int, int, float]] = []
    for code, sums in moments.sums.items():
        totals = sums[[COMPLETE, LONE], TOTALS]
        (pairs, lone), unlike = totals[:, ONE], totals[0, DIFFERENCE] / (yes - no) ** 2
        in_pairs, alone = (totals[:, MIDPOINT] - no * totals[:, ONE]) / (yes - no)
        sorts = {
            (1, 1): in_pairs - unlike / 2,
            (0, 1): unlike,
            (0, 0): pairs - in_pairs - unlike / 2,
        }
        for answers, weight in [*sorts.items(), ((1,), alone), ((0,), lone - alone)]:
            if weight > NOBODY * (pairs + lone):
                rows += [(len(rows), code, answer, weight) for answer in answers]
    pair, codes, y, weights = np.reshape(rows, (-1, 4)).T
    groups = {"pair": pair, "zygosity": codes}
    coded = {role: [Groups(each.astype(np.int64), 0)] for role, each in groups.items()}
    return Batch(len(rows), {"y": [y], "weights": [weights]}, coded, {}, {})


def liability_cells(people: Batch, kinds: Mapping[int, int], lone_too: bool) -> Floats:
    """The distinct pairs, with their weights. Given columns move the mean, by probit regression."""
    everyone = People.of(people)
    first, second = everyone.match()
    lone = np.setdiff1d(np.arange(people.rows), [first, second]) if lone_too else first[:0]
    yes = everyone.values == everyone.values.max()
    weights = np.ones(people.rows) if people.case_weights is None else people.case_weights
    basis = np.ones((1, people.rows))
    if people.has("given"):
        basis = np.vstack([basis, orthonormal_columns(people, "given") * math.sqrt(weights.sum())])
    coefficients = binary_coefficients(basis, yes * weights, weights, probit=True)
    offsets = coefficients @ basis
    if len(np.unique(offsets)) > MOST_OFFSETS:
        offsets = np.round(offsets * MOST_OFFSETS) / MOST_OFFSETS
    codes = np.zeros(people.rows, np.int64) if everyone.zygosity is None else everyone.zygosity
    kind = np.array([kinds.get(code, 0) for code in range(codes.max() + 1)])[codes]
    one, other, signs = np.append(first, lone), np.append(second, lone), 2.0 * yes - 1
    swapped = (offsets[one] > offsets[other]) | (offsets[one] == offsets[other]) & yes[one]
    one, other = np.where(swapped, other, one), np.where(swapped, one, other)
    rows = np.array(
        [kind[one], offsets[one], offsets[other], signs[one], signs[other] * (one != other)]
    )
    cell = row_codes(rows)
    distinct = np.empty((cell.max() + 1, len(rows)))
    distinct[cell] = rows.T
    totals = np.bincount(cell, weights[one] / 2 + weights[other] / 2)
    return np.insert(distinct, WEIGHT, totals, axis=1)
