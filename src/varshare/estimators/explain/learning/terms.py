"""Grows a fit by lines, curves, levels and their products, wherever the scans point."""

from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.estimators.explain.learning.axes import Axes
from varshare.estimators.explain.learning.bases import CONSTANT, Levels, Products, waves
from varshare.estimators.explain.learning.offers import best_offer, robust_gain
from varshare.estimators.explain.learning.points import Cells
from varshare.estimators.explain.learning.ridge import Block, Fit, Rows
from varshare.estimators.explain.learning.scans import Lead, Scanner, chance_gain, search_fee
from varshare.runtime.progress import Progress

# Fees, in units of log likelihood. Higher ones keep pure noise at 0; lower ones lose less signal.
PLAIN_FEE = 0.3
FURTHER_FEE = 0.8
POOLED_FEE = 1.5
NEW_FEE = 2.5
# More for each e-fold of columns, since a long block that is let in by chance absorbs more noise.
PLAIN_LENGTH_FEE, NEW_LENGTH_FEES, FURTHER_LENGTH_FEES = 0.25, (0.6, 0.3), (0.7, 0.15)
MOST_ROUNDS = 10
LEADS_PER_SCAN = 6
# Limits on the columns of one block and of the fit. They bound time and memory.
MOST_BLOCK_COLUMNS = 640
MOST_SHAPE_COLUMNS = 700
MOST_COLUMNS = 1600
MOST_CELLS = 20_000_000


class Term(NamedTuple):
    """A sequence of columns, slowest first. A block is a stretch of it."""

    kind: str
    """lines, product, squares (all products of two lines), waves, or levels."""
    axes: tuple[int, ...] = ()
    parts: range = range(0)
    """How many of the axes one wave may involve."""
    times: int | None = None
    """An axis whose line multiplies every column."""
    categories: tuple[int, ...] = ()


class Proposal(NamedTuple):
    promise: float
    term: Term
    count: int
    fee: float


class Grower:
    def __init__(self, rows: Rows, axes: Axes, absorbed: int | None, progress: Progress) -> None:
        self.progress, self.rounds = progress, 0
        self.rows, self.axes, self.absorbed = rows, axes, absorbed
        self.scanner = Scanner(rows, axes)
        plain = sum(map(len, axes.line_sets)) + sum(
            axes.level_counts[c] for c in axes.categories if c != absorbed
        )
        self.most_columns = min(
            plain + MOST_SHAPE_COLUMNS, MOST_COLUMNS, MOST_CELLS // rows.points.rows
        )
        self.refused: dict[tuple[Term, int, int], tuple[float, float]] = {}

    def on(self, rows: Rows) -> "Grower":
        return Grower(rows, self.axes, self.absorbed, self.progress)

    def plain_terms(self) -> list[Term]:
        """Straight lines and the categories' levels: what any analyst would fit."""
        lines = [Term("lines", axes) for axes in self.axes.line_sets if axes]
        categories = [c for c in self.axes.categories if c != self.absorbed]
        return lines + [Term("levels", categories=(c,)) for c in categories]

    def with_plain_terms(self, fit: Fit) -> Fit:
        """The fit with those plain terms that it lacks, under a prior that is easily overruled."""
        for term in self.plain_terms():
            if all(block.term != term for block in fit.blocks):
                if (basis := self.basis(term, 0, 0, self.most_columns - fit.width)) is not None:
                    columns = fit.rows.weighted(basis.columns(fit.rows.points))
                    block = Block(term, basis, columns, np.ones(len(columns)), 0.0)
                    fit = fit.adding(block, 0.3 * len(columns) / np.vdot(columns, columns))
        return fit

    def grow(self, fit: Fit) -> Fit:
        self.refused = {key: gain for key, gain in self.refused.items() if key[0].kind == "levels"}
        thorough = False
        for _ in range(0 if fit.is_exact else MOST_ROUNDS):
            before, self.rounds = fit, self.rounds + 1
            self.progress.update(self.rounds / (self.rounds + MOST_ROUNDS / 2))
            proposals = self._last_resorts(fit) if thorough else self._proposals(fit)
            for proposal in sorted(proposals, key=lambda proposal: -proposal.promise):
                fit = fit if fit.is_exact else self.consider(fit, proposal)
            fit = fit if fit is before else fit.pruned()
            stalled = fit.score < before.score + 1
            if fit.is_exact or (stalled and thorough) or fit.rows.effort.is_spent:
                break
            thorough = stalled
        return fit

    def consider(self, fit: Fit, proposal: Proposal) -> Fit:
        """The fit with the best stretch of the proposed term, if that pays its fee."""
        _, term, count, fee = proposal
        start = max((block.reach for block in fit.blocks if block.term == term), default=0)
        if start:
            count, fee = max(count, 3 * start), FURTHER_FEE
        if fit.rows.effort.is_spent and (fee > PLAIN_FEE or self.rounds > 1):
            return fit
        key = term, start, count
        # A gain that fell well short cannot have caught up unless the noise has shrunk.
        gain, noise = self.refused.get(key, (np.inf, 1.0))
        if (gain + 1) * (noise / fit.noise) ** 2 < fee + 1 and noise < 1.5 * fit.noise:
            return fit
        basis = self.basis(term, start, count, self.most_columns - fit.width)
        if basis is None:
            return fit
        columns = self.rows.weighted(basis.columns(self.rows.points))
        order = max(term.parts, default=1)
        length_fees = FURTHER_LENGTH_FEES if start else NEW_LENGTH_FEES
        if fee == PLAIN_FEE:
            length_fees = (min(len(columns) / 150, PLAIN_LENGTH_FEE),) * 2
        offer = best_offer(fit, columns, basis.pitch, (0.0, order + 1.0, order + 5.0), length_fees)
        gain = offer.gain
        if gain > fee:
            columns = columns[: offer.count].copy() if offer.count < len(columns) else columns
            gain = robust_gain(fit, columns, offer)
        if gain <= fee:
            self.refused[key] = max(gain, 0.0), fit.noise
            return fit
        basis = basis[: offer.count]
        reach = start + len((basis.inner if isinstance(basis, Levels) else basis).axis)
        return fit.adding(
            Block(term, basis, columns, offer.shape, fee + offer.fee, 0.0, reach), offer.variance
        )

    def basis(self, term: Term, start: int, stop: int, room: int) -> Products | Levels | None:
        """The term's columns from `start`, or None if it has no more or they would not fit."""
        if term.kind == "waves":
            room = min(room, MOST_BLOCK_COLUMNS, max(int(self.rows.size * 0.5), 3))
            highest = [int(self.axes.distinct[axis]) - 1 for axis in term.axes]
            inner = waves(term.axes, highest, term.parts, max(min(stop, start + room), 1))
        elif term.kind == "lines":
            inner = Products.of_lines([[axis] for axis in term.axes])
        elif term.kind == "squares":
            inner = Products.of_lines(list(combinations_with_replacement(term.axes, 2)))
        else:
            inner = Products.of_lines([term.axes]) if term.kind == "product" else CONSTANT
        inner = (inner if term.times is None else inner.times_line(term.times))[start:]
        if room < 1 or not len(inner.axis):
            return None
        if not term.categories and term.kind != "levels":
            return inner[:room] if term.kind == "waves" or len(inner.axis) <= room else None
        room = min(room, MOST_BLOCK_COLUMNS)
        tied = term.axes if term.kind == "levels" else ()
        cells = Cells.common(self.rows.points, term.categories, tied, room)
        return Levels(cells, inner[: room // len(cells.keys)])

    def scaled_residual(self, fit: Fit) -> Floats:
        tamed = fit.tamed(fit.residual)
        # Capping one long tail shifts the mean, so the fit is taken out again.
        tamed = fit.residual - fit.residual_of(fit.residual - tamed)
        return (
            self.rows.root
            * tamed
            / np.sqrt(
                tamed @ tamed / fit.degrees * max(fit.squares / (fit.residual @ fit.residual), 1)
                + 1e-300
            )
        )

    def _proposals(self, fit: Fit) -> Iterator[Proposal]:
        residual, active = self.scaled_residual(fit), active_axes(fit)
        singles = list(self._single_lines(fit, residual))
        yield from singles
        # A block of very many lines would swallow the few that matter, so those go first.
        waiting = (
            any(single.promise > single.fee for single in singles)
            and self.rounds < 4
            and not fit.rows.effort.is_spent
        )
        for term in self.plain_terms():
            if not (waiting and len(term.axes) > self.rows.size / 3):
                yield Proposal(np.inf, term, 0, PLAIN_FEE)
        leads = sorted(self.scanner.curves(residual), reverse=True)[: 3 * LEADS_PER_SCAN]
        leads += self.scanner.pairs(residual, LEADS_PER_SCAN)
        categories = self.axes.categories[:12]
        for category in categories:
            leads += self.scanner.by_level(residual, (category,), 2)
        leads += sorted(self.scanner.crossings(residual, categories), reverse=True)[:LEADS_PER_SCAN]
        for lead in leads:
            yield from self._follow(lead, active)
        for term in dict.fromkeys(block.term for block in fit.blocks):
            if isinstance(term, Term) and term.kind == "waves":
                yield Proposal(1.0, term, 8 * len(term.axes), POOLED_FEE)

    def _single_lines(self, fit: Fit, residual: Floats) -> Iterator[Proposal]:
        """Slopes that stand out from the block of all lines, which hides part of each."""
        plain = self.axes.plain
        if len(plain) < 3:
            return
        for block in fit.blocks:
            if isinstance(block.term, Term) and block.term.kind == "lines" and len(block.shape) > 2:
                residual = residual + self.rows.root * fit.part(block) / np.sqrt(fit.noise)
        slopes = (self.rows.points.lines @ residual)[plain]
        gains, fee = chance_gain(slopes**2 / self.rows.size, np.ones(1)), search_fee(len(plain)) + 1
        for place in np.argsort(-gains, kind="stable")[: 2 * LEADS_PER_SCAN]:
            if gains[place] > fee / 2:
                yield Proposal(gains[place], Term("lines", (plain[place],)), 0, fee)

    def _last_resorts(self, fit: Fit) -> Iterator[Proposal]:
        """Wider or costlier proposals, for when the usual ones have run dry."""
        residual, active = self.scaled_residual(fit), active_axes(fit)
        for lead in self.scanner.higher(residual, active):
            yield from self._follow(lead, active)
        for block in fit.blocks:
            if isinstance(block.term, Term) and len(block.term.categories) > 1:
                for lead in self.scanner.by_level(residual, block.term.categories, 1):
                    yield from self._follow(lead, active)
        curved = self.axes.curved
        for axis in sorted(active.intersection(curved))[: 3 * LEADS_PER_SCAN]:
            yield from self._follow(Lead(NEW_FEE, (axis,), 4), active)
            if self.axes.distinct[axis] <= min(self.rows.size / 3, MOST_BLOCK_COLUMNS):
                yield Proposal(0, Term("levels", (axis,)), 0, NEW_FEE)
        if (
            1
            < len(curved)
            <= min(self.rows.size / 8, (self.most_columns - fit.width) / 4, MOST_BLOCK_COLUMNS / 4)
        ):
            term = Term("waves", tuple(curved), range(1, 2))
            yield Proposal(0, term, 4 * len(curved), POOLED_FEE if active else NEW_FEE)
        for term in dict.fromkeys(b.term for b in fit.blocks if b.reach > 40):
            yield Proposal(0, term, MOST_BLOCK_COLUMNS, POOLED_FEE)
        for axis in {
            b.basis.axes[0] for b in fit.blocks if b.term == "box" and len(b.basis.axes) == 1
        }:
            yield Proposal(0, Term("waves", (axis,), range(1, 2)), 128, POOLED_FEE)
        joined = tuple(sorted(active_axes(fit, joined=True)))
        for axes in dict.fromkeys([tuple(self.axes.searched), tuple(sorted(active)), joined]):
            if 2 <= len(axes) <= 24 and len(axes) ** 2 < 2 * self.rows.size:
                yield Proposal(0, Term("squares", axes), 0, NEW_FEE)
            if (2 <= len(axes) <= 8 and axes == joined) or len(axes) == 2:
                yield Proposal(0, Term("waves", axes, range(2, len(axes) + 1)), 96, NEW_FEE)

    def _follow(self, lead: Lead, active: set[int]) -> Iterator[Proposal]:
        """The terms that could hold a lead's signal, the most frugal first."""
        gain, axes, depth, categories = lead
        order = len(axes)
        known = len(active) if active.issuperset(axes) else len(self.axes.searched)
        fee = NEW_FEE + search_fee(known, order)
        if categories:
            fee += search_fee(len(self.axes.categories), len(categories))
        if gain < fee * 0.6 - 1 and not (order == 1 and axes[0] in active and gain == NEW_FEE):
            return
        if not axes:
            yield Proposal(gain, Term("levels", categories=categories), 0, fee)
            return
        lines = axes * 2 if order == 1 and not categories else axes
        yield Proposal(gain, Term("product", lines, categories=categories), 0, fee)
        if order == 2 and depth > 1:
            for axis, line in (axes, axes[::-1]):
                yield Proposal(gain, Term("waves", (axis,), range(1, 2), line), 4 * depth, fee + 1)
        count = (
            2 * depth + 2
            if categories
            else max(2 * depth, 12)
            if order == 1
            else (depth + 2) ** order
        )
        term = Term("waves", axes, range(order, order + 1), None, categories)
        yield Proposal(gain, term, count, fee)


def active_axes(fit: Fit, joined: bool = False) -> set[int]:
    """The axes that a block singles out, or only those that it joins with others."""
    found: set[int] = set()
    for block in fit.blocks[1:]:
        term, axes = block.term, block.basis.axes
        if isinstance(term, Term) and term.kind in ("lines", "squares", "waves"):
            is_additive = term.kind == "lines" or (term.parts == range(1, 2) and term.times is None)
            if joined and is_additive:
                continue
            if (is_additive or term.kind == "squares") and len(axes) > 4:
                continue
        if len(axes) > joined:
            found.update(axes)
    return found
