"""Predictors that a design has balanced within the levels of a factor, such as within subjects.

Correcting a share for chance assumes that a factor with the null R² m also fits the part m of
every other predictor by chance, and so divides what it leaves by 1 − m. It fits none of a balanced
predictor, whose signal would then count 1 / (1 − m) times: k / (k − 1) for k rows a subject.
"""

import math

import numpy as np
from scipy.special import betainc

from varshare.arrays import Floats, Mask
from varshare.models.linear.rank import REDUNDANT, whitening

# Spreads count as alike below this part of the least scatter that independent draws can have.
ALIKE = 0.25
# A factor with fewer levels is more likely a treatment than a sample.
FEWEST_SUBJECTS = 10


def are_subjects(levels: float, rows: float) -> bool:
    """Whether a factor's levels are many beside their rows, as sampled subjects are."""
    return levels >= FEWEST_SUBJECTS and levels * levels >= rows


def is_balanced(
    within: Floats, between: Floats, null: float, rank: float, most: float = 1.0
) -> Mask:
    """Whether the factor explains less of each column's variance than chance would.

    The test's level follows what a miss would cost. It is 1/8 for pairs, where a miss can double
    a share, and tiny for a few large groups, which so keep the textbook adjustment. `most` caps it.
    """
    explained = between / (within + between).clip(1e-300)
    chance = betainc(rank / 2, rank / 2 * (1 - null) / null, explained.clip(0, 1))
    balanced: Mask = (chance < min(null * null / 2, most)) & (explained < null)
    return balanced


def counted_between(explained: Floats, scatter: Floats, null: float, rows_each: float) -> Floats:
    """The part of each numeric column's variance between subjects that counts against balance.

    It is all of it, unless the column takes the same steps within every subject, as age does over
    the waves of a panel. Subjects then explain its level, but of its steps only what missed waves
    account for. `scatter` is the relative variance of the subjects' sums of squares, which for k
    independent draws of any kind is at least 2 / k(k − 1).
    """
    k = max(math.ceil(rows_each * (1 - 1e-9)), 2)
    missed = max((k - 1) / (k * (1 - null)) - 1, 0.0)
    part = np.minimum(missed * (1 - explained) / explained.clip(REDUNDANT), 1.0)
    return np.where(scatter < ALIKE * 2 / (k * (k - 1)), part, 1.0)


def shortfalls(within: Floats, between: Floats, null: float) -> tuple[Floats, Floats]:
    """Canonical forms of balanced columns, and the part of each that chance should have fitted.

    The arguments are the columns' covariances within and between the levels. The forms are
    orthonormal within them.
    """
    forms = whitening(within, (within + between).diagonal())
    odds, turn = np.linalg.eigh(forms @ between @ forms.T)
    parts = 1 - (1 - null) * (1 + odds)
    return (turn.T @ forms)[parts > REDUNDANT], parts[parts > REDUNDANT]
