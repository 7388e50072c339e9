"""The terms of the likelihood that come from the absorbed factor and the blocks.

With γ the effects' variances and covariances over the residual's variance, those effects give the
rows a covariance proportional to H = I + Σ γₖVₖ, where Vₖ = ZEₖZ′ for a pattern Eₖ. F holds the
border, the fixed columns and the outcome. The first axis of every array runs over outcomes.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.models.mixed.design import MixedDesign, bordered, level_weights, product
from varshare.models.mixed.patterns import times


class ReducedColumns(NamedTuple):
    """F, reduced as in `LevelSums`. A sparse border has no means here."""

    means: Floats
    totals: Floats
    within: Floats
    """F′F within absorbed levels."""


class Scores(NamedTuple):
    """F′H⁻¹Z. Times Γ, these are the predicted effects."""

    levels: Floats
    """For the absorbed factor, and all columns but a sparse border's."""
    slots: Floats
    effects: Floats
    """Of the slots."""
    corrected_totals: Floats
    """F′H₀⁻¹Z, plus what rounding has left unsolved."""


class BlockTerms(NamedTuple):
    log_determinant: Floats
    traces: Floats
    """tr H⁻¹Vₖ."""
    expected: Floats
    """tr H⁻¹VⱼH⁻¹Vₖ."""
    products: Floats
    """F′H⁻¹F."""
    once: Floats
    """F′H⁻¹VₖH⁻¹F."""
    twice: Floats
    """F′H⁻¹VⱼH⁻¹VₖH⁻¹F."""
    scores: Scores
    slot_variances: Floats
    """The patterns' entries of Z′H⁻¹Z."""


class Inverse:
    """H⁻¹. H₀ is H with the absorbed factor alone; S = Z′H₀⁻¹Z over the slots; N = (I + SΓ)⁻¹."""

    def __init__(self, design: MixedDesign, ratios: Floats) -> None:
        self.design, self.ratios, self.patterns = design, ratios, design.layout.patterns
        self.weights = level_weights(design.sizes, ratios)
        self.s = design.within + design.gram(ratios, 1)
        scaled = self.patterns.scaled(ratios[:, 1:], self.s)
        log_blocks, self.n = _invert(np.eye(design.layout.width) + scaled)
        self.log_determinant = np.log1p(ratios[:, :1] * design.sizes).sum(axis=1) + log_blocks

    def effects(self, scores: Floats) -> Floats:
        return self.patterns.combined(self.ratios[:, 1:], scores)

    def scores(self, means: Floats, totals: Floats) -> Scores:
        """For columns that are reduced as in `LevelSums`."""
        weighted, dense = self.weights[:, None] * means, slice(-means.shape[1], None)
        passed = self.design.to_slots(weighted)
        if self.design.border is not None:
            passed = _stacked(self._border_products[0][1], passed)
        totals = totals + passed

        def shortfall(scores: Floats, effects: Floats) -> Floats:
            return totals - scores - times(self.s, effects)

        # Where γ is large, F′H⁻¹F is a small difference. Refining the solution, and then correcting
        # for what is still short, keeps its digits.
        slots = times(self.n, totals)
        slots += times(self.n, shortfall(slots, self.effects(slots)))
        effects = self.effects(slots)
        levels = weighted - self.weights[:, None] * self.design.to_levels(effects[:, dense])
        return Scores(levels, slots, effects, totals + shortfall(slots, effects))

    def level_scores(self, scores: Scores, combination: Floats) -> Floats:
        """Those of the absorbed factor, for one combination of the columns for each outcome."""
        sparse, dense = np.split(combination[:, None], [-scores.levels.shape[1]], axis=2)
        levels: Floats = dense @ scores.levels
        if (border := self.design.border) is not None:
            fitted = self.design.to_levels(sparse @ scores.effects[:, : border.width])
            levels += self.weights[:, None] * (product(sparse, border.means.T) - fitted)
        return levels[:, 0]

    def terms(self, columns: ReducedColumns) -> BlockTerms:
        (outcomes, width, _), size = columns.totals.shape, self.ratios.shape[1]
        q, slot_variances, traces, expected = self._information
        scores = self.scores(columns.means, columns.totals)
        fitted = scores.effects @ scores.corrected_totals.mT
        between = self._between(columns.means)

        once = np.zeros((outcomes, size, width, width))
        twice = np.zeros((outcomes, size * width, size * width))
        own = self.patterns.each(scores.slots).reshape(outcomes, -1, self.design.layout.slots)
        if len(self.patterns):
            once[:, 1:] = (own @ scores.slots.mT).reshape(once[:, 1:].shape)
            twice[:, width:, width:] = times(q, own) @ own.mT
        if self.design.layout.absorbs:
            once[:, 0], weighted, passed = self._level_products(scores)
            solved = times(self.n, passed)
            twice[:, :width, :width] = weighted - self.effects(solved) @ passed.mT
            twice[:, width:, :width] = own @ solved.mT
            twice[:, :width, width:] = twice[:, width:, :width].mT
        return BlockTerms(
            self.log_determinant,
            traces,
            expected,
            columns.within + between - (fitted + fitted.mT) / 2,
            once,
            twice.reshape(outcomes, size, width, size, width),
            scores,
            slot_variances,
        )

    def _between(self, means: Floats) -> Floats:
        """F′H₀⁻¹F between the absorbed levels."""
        weighted, border = self.weights[:, None] * means, self.design.border
        if border is None:
            return weighted @ means.mT
        rows = np.concatenate([product(weighted, border.means), weighted @ means.mT], axis=2)
        return bordered(self._border_products[0][0], rows)

    def _level_products(self, scores: Scores) -> tuple[Floats, Floats, Floats]:
        """LL′, LWL′ and LWM, for the absorbed factor's scores L and weights W."""
        design, levels, weights = self.design, scores.levels, self.weights[:, None]
        reweighted = weights * levels
        passed, products = design.to_slots(reweighted), [levels @ levels.mT, reweighted @ levels.mT]
        if (border := design.border) is None:
            return products[0], products[1], passed
        # The border's own L is (means − effects·M′)·W, which is too large to form.
        effects, theirs = scores.effects[:, : border.width], []
        for k, (own, across) in enumerate(self._border_products[1:]):
            theirs.append(across - times(design.gram(self.ratios, k + 2), effects))
            by_level = reweighted * weights**k
            beside = product(by_level, border.means) - design.to_slots(by_level) @ effects.mT
            corner = own - effects @ across.mT - theirs[k] @ effects.mT
            products[k] = bordered(corner, np.concatenate([beside, products[k]], axis=2))
        return products[0], products[1], _stacked(theirs[0], passed)

    @cached_property
    def _border_products(self) -> list[list[Floats]]:
        """Under the first three powers of the weights."""
        assert self.design.border is not None
        return [self.design.border.products(self.weights**power) for power in (1, 2, 3)]

    @property
    def traces(self) -> Floats:
        return self._information[2]

    @cached_property
    def _information(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Z′H⁻¹Z over the slots, its patterns' entries, and the `traces` and `expected` terms."""
        slot_variances = self.patterns.entries(q := self.n @ self.s)
        design, patterns, ratios, weights = self.design, self.patterns, self.ratios, self.weights
        size = ratios.shape[1]
        traces, expected = np.zeros((len(q), size)), np.zeros((len(q), size, size))
        traces[:, 0], expected[:, 0, 0] = weights.sum(axis=1), np.vecdot(weights, weights)
        if not len(patterns):
            return q, slot_variances, traces, expected
        traces[:, 1:] = patterns.totals(slot_variances)
        expected[:, 1:, 1:] = patterns.paired_traces(q)
        if design.layout.absorbs:
            n_gram = self.n @ design.gram(ratios, 2)
            scaled = patterns.scaled(ratios[:, 1:], n_gram)
            cubes = patterns.product_traces(self.n, design.gram(ratios, 3))
            traces[:, 0] -= np.einsum("obii->o", scaled)
            expected[:, 0, 0] += np.einsum("obij,obji->o", scaled, scaled)
            expected[:, 0, 0] -= 2 * np.vecdot(ratios[:, 1:], cubes)
            expected[:, 0, 1:] = expected[:, 1:, 0] = patterns.product_traces(n_gram, self.n)
        return q, slot_variances, traces, expected


def _stacked(shared: Floats, own: Floats) -> Floats:
    return np.hstack([np.broadcast_to(shared, (len(own), *shared.shape[1:])), own])


def _invert(turned: Floats) -> tuple[Floats, Floats]:
    """Log determinants and inverses, from the transposes. A singular block spoils only itself."""
    sign, logarithms = np.linalg.slogdet(turned)
    turned[sign <= 0], logarithms[sign <= 0] = np.eye(turned.shape[-1]), np.nan
    # By way of the transpose, N·(I + SΓ) is I to rounding, which N·S needs where γ is large.
    return logarithms.sum(axis=1), np.asarray(np.linalg.inv(turned), np.float64).mT
