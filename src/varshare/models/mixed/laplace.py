"""The likelihood of a logistic mixed model, with its exact gradient, on the linear model's algebra.

The effects' modes come from weighted linear fits to a working outcome z. Laplace's approximation is
the penalised deviance there plus log det H. The parameters are γ and then the coefficients β.

With quadrature, each factor's integrals are corrected, and the other factors' effects move to their
modes with the leading factor integrated out. Their joint modes lie too near 0 where its levels have
few answers, however many their own have. The move comes from a term that is linear in them: a tilt.
What stays uncertain in them blurs the leading factor's rows.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from varshare.arrays import Floats
from varshare.models.mixed.blocks import BlockTerms, Inverse, ReducedColumns
from varshare.models.mixed.factor_rows import FactorRows
from varshare.models.mixed.fixed_point import Unsettled, fixed_point
from varshare.models.mixed.layout import Layout
from varshare.models.mixed.quadrature import Correction, LevelIntegrals
from varshare.models.mixed.weighted import WeightedDesign

LOGISTIC_VARIANCE = np.pi**2 / 3
# The modes are found once no linear predictor moves by more than this.
STILL, MOST_STEPS = 1e-7, 100
# A tilt is found to this many standard errors. Its reaction, a difference, is so much rougher.
TILT_STILL, ROUGHER = 3e-5, 10
# The predictors move by this much at most for a difference of derivatives.
NUDGE = 1e-3
# Beyond this, a chance rounds to 1.
MOST_LOG_ODDS = 30.0


class Modes(NamedTuple):
    design: WeightedDesign
    inverse: Inverse
    random: Floats
    """Each row's sum of effects."""
    chances: Floats
    deviance: float
    """With the effects' penalty."""
    tilt: Floats
    """For each slot."""


class Approximation(NamedTuple):
    criterion: float
    """−2 log likelihood, less a constant."""
    gradient: Floats
    modes: Modes
    terms: BlockTerms
    """The first column of F is z."""


class LogisticModel:
    """`successes` and `trials` include the rows' repeats. The layout has no border."""

    def __init__(self, layout: Layout, successes: Floats, trials: Floats) -> None:
        self.layout, self.successes, self.trials = layout, successes, trials
        self._predictor: Floats | None = None
        """At the last modes, which are the best start for the next."""
        self._tolerance = TILT_STILL * np.sqrt(1 + trials @ layout.by_slot.power(2))
        self._tilt, self._reaction, self._tilted = np.zeros((3, layout.slots))
        """The last tilt and reaction, and 1 for the slots of all but the leading factor."""
        for factor, places in zip(layout.order[layout.absorbs :], layout.slot_places, strict=True):
            self._tilted[places] = factor != layout.order[0]

    def approximation(self, parameters: Floats, fineness: int) -> Approximation:
        """A `fineness` of 0 means no quadrature. Raises `Unsettled` if the modes are not found."""
        layout, size, leading = self.layout, self.layout.covariances.size, None
        ratios, offset = parameters[None, :size], parameters[size:] @ layout.fixed
        if fineness and len(layout.levels) > 1:
            modes, leading = self._tilted_modes(ratios, offset, fineness)
        else:
            modes = self._modes(ratios, offset, np.zeros(layout.slots))
        design, inverse, random, chances, criterion, tilt = modes
        errors = self.successes - self.trials * chances
        weights, gradient = self.trials * chances * (1 - chances), np.zeros(len(parameters))
        leverages = design.leverages(inverse)
        # The derivative of log det H in each linear predictor, over the row's weight.
        pull = leverages * (1 - 2 * chances)
        for rows in self._factors if fineness else ():
            if leading and rows is leading.rows:
                more = self._blurred(modes, leading, leverages)
            else:
                more = LevelIntegrals(rows, chances, ratios[0], fineness).correction()
            criterion += more.deviance
            gradient[:size] += more.by_ratios
            pull += more.by_predictor / weights
        means, _, totals = design.sums(np.array([[random + errors / weights, pull]]))
        totals -= np.array([tilt / 2, tilt])
        if leading:
            by_row, by_ratios = self._tilt_reaction(inverse, leading, means[:, 1:], totals[:, 1:])
            totals[0, 1] -= self._to_tilted(by_row)
            gradient -= np.append(by_ratios, layout.fixed @ by_row)
        terms = inverse.terms(ReducedColumns(means, totals, np.zeros((1, 2, 2))))
        gradient[:size] += terms.traces[0] - terms.once[0, :, 0, 0] + terms.once[0, :, 0, 1]
        passed = weights * (pull - design.fitted(ratios, terms.scores)[1])
        gradient[size:] += layout.fixed @ (passed - 2 * errors)
        return Approximation(criterion + terms.log_determinant[0], gradient, modes, terms)

    def fixed_terms(self, modes: Modes) -> BlockTerms:
        """With the fixed columns as F, at the modes' weights."""
        means, deviations, totals = modes.design.sums(self.layout.fixed[None])
        within = modes.design.counted(deviations) @ deviations.mT
        return modes.inverse.terms(ReducedColumns(means, totals, within))

    def _modes(self, ratios: Floats, offset: Floats, tilt: Floats) -> Modes:
        """By Newton's method. A step that raises the penalised deviance is halved."""
        layout = self.layout
        random = np.zeros(len(offset)) if self._predictor is None else self._predictor - offset
        # The rows' sums of effects, the effects b, and Γ⁻¹b.
        held = [np.zeros(len(offset)), *np.zeros((2, layout.by_level.shape[1] + layout.slots))]
        least = self._deviance(offset, *held)
        for _ in range(MOST_STEPS):
            chances = expit(np.clip(offset + random, -MOST_LOG_ODDS, MOST_LOG_ODDS))
            weights = self.trials * chances * (1 - chances)
            working = random + (self.successes - self.trials * chances) / weights
            inverse = Inverse(design := WeightedDesign(layout, weights), ratios)
            means, _, totals = design.sums(working[None, None])
            scores = inverse.scores(means, totals - tilt / 2)
            trial = [
                design.fitted(ratios, scores)[0],
                np.append(ratios[0, 0] * scores.levels, scores.effects),
                np.append(scores.levels, scores.slots),
            ]
            deviance = self._deviance(offset, *trial)
            if np.abs(trial[0] - random).max() < STILL:
                self._predictor = offset + trial[0]
                return Modes(design, inverse, random, chances, deviance, tilt)
            if not np.isfinite(deviance):
                break
            most = least + STILL * (1 + abs(least))
            while deviance + tilt @ (trial[1] - held[1])[-layout.slots :] > most:
                trial = [(new + old) / 2 for new, old in zip(trial, held, strict=True)]
                deviance = self._deviance(offset, *trial)
            held, least, random = trial, deviance, trial[0]
        raise Unsettled

    def _tilted_modes(
        self, ratios: Floats, offset: Floats, fineness: int
    ) -> tuple[Modes, LevelIntegrals]:
        def again(tilt: Floats) -> tuple[Floats, tuple[Modes, LevelIntegrals]]:
            modes = self._modes(ratios, offset, tilt)
            leading = LevelIntegrals(self._factors[0], modes.chances, ratios[0], fineness)
            return self._to_tilted(leading.profiled[0]), (modes, leading)

        self._tilt, found = fixed_point(again, self._tilt, self._tolerance)
        return found

    def _blurred(self, modes: Modes, leading: LevelIntegrals, leverages: Floats) -> Correction:
        """The leading factor's correction, where the other effects are uncertain too."""
        rows, ratios = leading.rows, modes.inverse.ratios
        blur = leverages - rows.forms(leading.levels.variances)
        more = leading.correction(blur)
        # The blur is the slope in the weights of what the other effects add to log det H. So the
        # part that its own change plays is how that one's slopes change along the weights.
        step = NUDGE / max(np.abs(more.by_blur / leading.weights).max(), NUDGE)
        weights = leading.weights + step * more.by_blur
        inverse = Inverse(design := WeightedDesign(self.layout, weights), ratios)
        levels = rows.normal(weights, ratios[0])
        by_weights = design.leverages(inverse) - rows.forms(levels.variances) - blur
        by_ratios = (
            (inverse.traces - modes.inverse.traces)[0] - levels.traces + leading.levels.traces
        )
        return more._replace(
            by_predictor=more.by_predictor + leading.skews * by_weights / step,
            by_ratios=more.by_ratios + by_ratios / step,
        )

    def _tilt_reaction(
        self, inverse: Inverse, leading: LevelIntegrals, means: Floats, totals: Floats
    ) -> tuple[Floats, Floats]:
        """The adjoint terms for the tilt's own change, by row and in γ.

        `means` and `totals` are the criterion's slope in the effects. The terms are the change in
        `profiled` along the effects that this slope would move, net of the terms themselves.
        """
        predictor = logit(leading.chances)

        def again(reaction: Floats) -> tuple[Floats, tuple[Floats, Floats]]:
            effects = inverse.scores(means, totals - reaction).effects[0, 0]
            along = leading.net_of_modes(self.layout.by_slot @ (self._tilted * effects / 2))
            step = NUDGE / max(np.abs(along).max(), NUDGE)
            moved = LevelIntegrals(
                leading.rows, expit(predictor + step * along), inverse.ratios[0], leading.fineness
            )
            by_row, by_ratios = (
                (there - here) / step
                for here, there in zip(leading.profiled, moved.profiled, strict=True)
            )
            return self._to_tilted(by_row), (by_row, by_ratios)

        self._reaction, found = fixed_point(again, self._reaction, self._tolerance * ROUGHER)
        return found

    def _to_tilted(self, by_row: Floats) -> Floats:
        totals: Floats = self._tilted * (by_row @ self.layout.by_slot)
        return totals

    def _deviance(self, offset: Floats, random: Floats, effects: Floats, scores: Floats) -> float:
        predictor = offset + random
        softplus = np.maximum(predictor, 0.0) + np.log1p(np.exp(-np.abs(predictor)))
        return float(2 * (self.trials @ softplus - self.successes @ predictor) + effects @ scores)

    @cached_property
    def _factors(self) -> list[FactorRows]:
        """The leading one first."""
        factors = dict.fromkeys(self.layout.order.tolist())
        return [FactorRows(self.layout, each, self.successes, self.trials) for each in factors]
