"""Grows a fit by lines, curves, levels and their products, for as long as they pay."""

from typing import NamedTuple

import numpy as np

from varshare.estimators.explain.learning.axes import Axes
from varshare.estimators.explain.learning.bases import Levels
from varshare.estimators.explain.learning.offers import best_offer, robust_gain
from varshare.estimators.explain.learning.proposals import Proposal, Proposer
from varshare.estimators.explain.learning.ridge import Fit
from varshare.estimators.explain.learning.rows import Block, Rows
from varshare.estimators.explain.learning.terms import Term
from varshare.runtime.progress import Progress

MOST_ROUNDS, EARLY_ROUNDS = 10, 3
# The fee for going further along a term that is in the fit already.
FURTHER_FEE = 0.8
# More for each e-fold of columns, since a long block that is let in by chance absorbs more noise.
# The first is under a flat prior, the second under one that falls with the frequency.
NEW_LENGTH_FEES, FURTHER_LENGTH_FEES = (0.6, 0.3), (0.7, 0.15)
# Plain terms pay in proportion to their columns, up to this much.
PLAIN_LENGTH_FEE, PLAIN_LENGTH_COLUMNS = 0.25, 150
# Priors fall as the frequency to the power of the dimension plus these: edges, and smooth curves.
ROUGH_SLOPE, SMOOTH_SLOPE = 1.0, 5.0
# A term that missed its fee by less than this may still be real.
NEAR_MISS = 2.0
# Limits on the columns of a fit, which bound time and memory.
MOST_COLUMNS, MOST_CELLS = 1600, 12_000_000
MOST_SHAPE_COLUMNS, MOST_SHAPE_CELLS = 700, 5_000_000


class Refusal(NamedTuple):
    gain: float
    noise: float
    hope: float
    """The variance that the term would have explained, if it missed narrowly."""


class Grower:
    """`absorbed` is the category whose levels are the rows' groups, if any."""

    def __init__(self, rows: Rows, axes: Axes, absorbed: int | None, progress: Progress) -> None:
        self.rows, self.axes, self.absorbed, self.progress = rows, axes, absorbed, progress
        self.proposer, self.rounds = Proposer(rows, axes, absorbed), 0
        levels = sum(axes.level_counts[c] for c in axes.categories if c != absorbed)
        shapes = min(MOST_SHAPE_COLUMNS, MOST_SHAPE_CELLS // rows.points.rows)
        wanted = sum(map(len, axes.line_sets)) + levels + shapes
        self.most_columns = min(wanted, MOST_COLUMNS, MOST_CELLS // rows.points.rows)
        self.refused: dict[tuple[Term, range], Refusal] = {}

    @property
    def is_clustered(self) -> bool:
        return self.rows.group is not None and self.absorbed is None

    def on(self, rows: Rows) -> "Grower":
        return Grower(rows, self.axes, self.absorbed, self.progress)

    def near_miss(self, fit: Fit) -> float:
        """The most variance that a term refused by this fit, or one like it, could explain."""
        recent = (each for each in self.refused.values() if each.noise < 1.05 * fit.noise)
        return max((each.hope for each in recent), default=0.0)

    def with_plain_terms(self, fit: Fit) -> Fit:
        """The fit with those plain terms that it lacks, under a prior that is easily overruled."""
        present = {block.term for block in fit.blocks}
        for term in (plain.term for plain in self.proposer.plain if plain.term not in present):
            room = self.most_columns - fit.width
            if (basis := term.basis(self.axes, fit.rows.points, range(0), room)) is not None:
                columns = fit.rows.weighted(basis.columns(fit.rows.points))
                block = Block(term, basis, columns, np.ones(len(columns)), 0.0)
                if size := np.vdot(columns, columns):
                    fit = fit.adding(block, 0.3 * len(columns) / size)
        return fit

    def grow(self, fit: Fit) -> Fit:
        self.refused = {key: why for key, why in self.refused.items() if key[0].kind == "levels"}
        is_last_resort = False
        for _ in range(0 if fit.is_exact else MOST_ROUNDS):
            before, self.rounds = fit, self.rounds + 1
            self.progress.update(self.rounds / (self.rounds + MOST_ROUNDS / 2))
            if is_last_resort:
                proposals = self.proposer.last_resorts(fit, self.most_columns - fit.width)
            else:
                proposals = self.proposer.usual(fit, self.rounds <= EARLY_ROUNDS)
            for proposal in sorted(proposals, key=lambda proposal: -proposal.promise):
                is_owed = proposal.is_plain and self.rounds <= EARLY_ROUNDS + 1
                if not fit.is_exact and (is_owed or not fit.rows.effort.is_spent):
                    fit = self._consider(fit, proposal)
            fit = fit if fit is before else fit.pruned()
            has_stalled = fit.score < before.score + 1
            if fit.is_exact or (has_stalled and is_last_resort):
                break
            is_last_resort = has_stalled
        return fit

    def _consider(self, fit: Fit, proposal: Proposal) -> Fit:
        """The fit with the best stretch of the proposed term, if that pays its fee."""
        _, term, count, fee, is_plain = proposal
        start = max((block.reach for block in fit.blocks if block.term == term), default=0)
        wanted, fee = range(start, max(count, 3 * start)), FURTHER_FEE if start else fee
        key = term, range(start - 1, wanted.stop)  # Empty ranges would all be equal.
        if last := self.refused.get(key):
            # A gain that fell well short cannot have caught up unless the noise has shrunk.
            shrinkage = last.noise / fit.noise
            if shrinkage < 1.5 and (max(last.gain, 0) + 1) * shrinkage**2 < fee + 1:
                return fit
        basis = term.basis(self.axes, self.rows.points, wanted, self.most_columns - fit.width)
        if basis is None:
            return fit
        columns = self.rows.weighted(basis.columns(self.rows.points))
        length_fees = FURTHER_LENGTH_FEES if start else NEW_LENGTH_FEES
        if is_plain:
            length_fees = min(len(columns) / PLAIN_LENGTH_COLUMNS, PLAIN_LENGTH_FEE), 0.0
        slopes = 0.0, term.parts[-1] + ROUGH_SLOPE, term.parts[-1] + SMOOTH_SLOPE
        offer = best_offer(fit, columns, basis.pitch, slopes, length_fees)
        columns = columns[: offer.length].copy() if offer.length < len(columns) else columns
        gain = robust_gain(fit, columns, offer) if offer.gain > fee else offer.gain
        if gain <= fee:
            is_near = gain > max(fee - NEAR_MISS, 0)
            hope = 2 * (gain + offer.fee) * fit.noise / fit.degrees if is_near else 0.0
            self.refused[key] = Refusal(gain, fit.noise, hope)
            return fit
        self.refused.pop(key, None)
        basis = basis[: offer.length]
        reach = start + len((basis.inner if isinstance(basis, Levels) else basis).axis)
        block = Block(term, basis, columns, offer.shape, fee + offer.fee, reach=reach)
        return fit.adding(block, offer.variance)
