"""The scale on which a yes/no or binomial outcome is divided."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Groups
from varshare.errors import VarshareError, option
from varshare.inference.tails import is_two_valued

OBSERVED = "observed"
# Geneticists say liability, and others latent, for the same thing.
UNDERLYING = ("latent", "liability")
# A proportion that was saved with three decimals is this far from a whole number of its trials.
PRINTED = 5.1e-4


class Separated(VarshareError):
    """The latent scale has no estimate. Its arguments are the cause, and a way out."""

    @property
    def cause(self) -> str:
        return str(self.args[0])

    def __str__(self) -> str:
        return " ".join(self.args)


class Binomial(NamedTuple):
    """With the rows' repeats."""

    successes: Floats
    trials: Floats

    def is_settled_by(self, factor: Groups) -> bool:
        """Whether each level is all yes or all no, which puts its latent variance at infinity."""
        yes, tried = (np.bincount(factor.codes, each) for each in self)
        return bool(((yes == 0) | (yes == tried)).all())


def on_latent_scale(scale: Any, name: str, two_valued: bool) -> bool:
    if scale not in (None, OBSERVED, *UNDERLYING):
        raise VarshareError(
            f"There is no scale {scale!r}. Choose 'latent' (or 'liability') for what underlies a "
            "yes/no outcome, or 'observed' for the values as they are."
        )
    if scale in UNDERLYING and not two_valued:
        raise VarshareError(
            f"{name!r} has more than two values, so it has no {scale} scale. Recode it as yes and "
            f"no, or leave {option('scale')} out."
        )
    return two_valued and scale != OBSERVED


def are_too_many(effects: int, answers: float) -> bool:
    """Whether so many fixed effects leave a bias of a good part of a standard error.

    Its first order is corrected. The next is (effects / answers)², and errors are 1 / √answers.
    """
    return effects**4 > answers**3


def separated(name: str) -> Separated:
    return Separated(
        f"The fixed or given columns predict {name!r} with certainty in some rows, as a level does "
        "that has only one outcome (separation), so an effect is infinite.",
        f"Merge such levels, or pass {option('scale', OBSERVED)}.",
    )


def yes_no_outcome(scale: Any, name: str, values: Floats, counts: Floats | None) -> Binomial | None:
    """None on the observed scale. The larger of two values is yes."""
    if not on_latent_scale(scale, name, bool(is_two_valued(values))):
        return None
    trials = np.ones(len(values)) if counts is None else counts
    return Binomial((values == values.max()) * trials, trials)


def binomial_outcome(
    scale: Any, names: Sequence[str], values: Floats, trials: Floats, counts: Floats | None
) -> Binomial:
    """`names` are the outcome's and the trials'. The outcome holds successes, or proportions."""
    if not on_latent_scale(scale, names[0], True):
        raise VarshareError(
            f"With {option('trials')}, shares are on the latent scale. For the observed one, give "
            f"the successes and the failures a row each, with their numbers in {option('counts')}."
        )
    if (wrong := (trials < 1) | (trials % 1 > 0)).any():
        raise VarshareError(
            f"{names[1]!r} holds {trials[wrong][0]:g}, but trials are whole numbers from 1 up. "
            "Correct such rows, or leave them out."
        )
    successes = np.round(values * trials if (values % 1 > 0).any() else values)
    wrong = (successes < 0) | (successes > trials)
    if (
        wrong := wrong | (successes != values) & (abs(successes / trials - values) > PRINTED)
    ).any():
        raise VarshareError(
            f"{names[0]!r} is {values[wrong][0]:g} where {names[1]!r} is {trials[wrong][0]:g}. It "
            "must count the successes among the trials or, in every row, be their proportion."
        )
    if not successes.any() or (successes == trials).all():
        raise VarshareError(
            f"Every trial of {names[0]!r} ended the same way, so there is no variance to explain. "
            "Check that these are the columns that you meant."
        )
    repeats = 1.0 if counts is None else counts
    return Binomial(successes * repeats, trials * repeats)
