"""Which terms to try next, and the fee that each must pay.

A fee is in units of log likelihood, and is about the log of the number of terms that this one was
picked from. Higher fees keep pure noise at 0; lower ones lose less signal.
"""

from collections.abc import Iterator
from math import comb, log
from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.estimators.explain.learning.axes import Axes
from varshare.estimators.explain.learning.ridge import Fit
from varshare.estimators.explain.learning.rows import Rows
from varshare.estimators.explain.learning.scans import Lead, Scanner, chance_gain
from varshare.estimators.explain.learning.terms import MOST_BLOCK_COLUMNS, Term

PLAIN_FEE, POOLED_FEE = 0.3, 1.5
# A new term's fee rises with the log of the rows: in a small sample even a strong curve is faint.
NEW_FEES, NEW_FEE_ROWS = (1.2, 2.5), (25, 200)
LEADS_PER_SCAN, MOST_CURVES, MOST_SCANNED_CATEGORIES = 6, 18, 12
# A block that spans more axes than this, one at a time, singles none of them out.
MOST_SINGLED = 4
MOST_SQUARED, MOST_JOINED, JOINT_WAVES = 24, 8, 96
# Waves that reach this far are followed to the end of the room, since harmonics lie far apart.
FAR_REACH = 40
EDGE_WAVES = 128
# Pairs act everywhere if even the last lead of a scan promises this much.
EVERYWHERE = 10.0


class Proposal(NamedTuple):
    promise: float
    """A guess at the gain, which sets the order of trial."""
    term: Term
    length: int
    fee: float
    is_plain: bool = False


def search_fee(choices: int, order: int = 1) -> float:
    return log(max(comb(choices, order), 1))


def active_axes(fit: Fit, joined: bool = False) -> set[int]:
    """The axes that a block singles out, or only those that it joins with others."""
    found: set[int] = set()
    for block in fit.blocks:
        term, axes = block.term, block.basis.axes
        is_pooled = (term.is_additive or term.kind == "squares") and len(axes) > MOST_SINGLED
        if not is_pooled and not (joined and (term.is_additive or len(axes) < 2)):
            found.update(axes)
    return found


class Proposer:
    def __init__(self, rows: Rows, axes: Axes, absorbed: int | None) -> None:
        self.rows, self.axes, self.scanner = rows, axes, Scanner(rows, axes)
        self.new_fee = float(np.interp(log(rows.size), np.log(NEW_FEE_ROWS), NEW_FEES))
        categories = [category for category in axes.categories if category != absorbed]
        level_fee = PLAIN_FEE + search_fee(len(categories)) / 3
        terms = [(Term("lines", lines), PLAIN_FEE) for lines in axes.line_sets if lines]
        terms += [(Term("levels", categories=(category,)), level_fee) for category in categories]
        self.plain = [Proposal(np.inf, term, 0, fee, True) for term, fee in terms]
        """Straight lines and the categories' levels: what any analyst would fit."""

    def usual(self, fit: Fit, is_early: bool) -> Iterator[Proposal]:
        residual, active = fit.scan_residual(), active_axes(fit)
        singles = list(self._single_lines(fit, residual))
        yield from singles
        # A block of very many lines would swallow the few that matter, so those go first.
        waits = is_early and any(single.promise > single.fee for single in singles)
        yield from (p for p in self.plain if not (waits and len(p.term.axes) > self.rows.size / 3))
        categories = self.axes.categories[:MOST_SCANNED_CATEGORIES]
        leads = sorted(self.scanner.curves(residual), reverse=True)[:MOST_CURVES]
        pairs = list(self.scanner.pairs(residual, LEADS_PER_SCAN))
        paired = tuple(sorted(active.union(*(lead.axes for lead in pairs))))
        if (
            len(pairs) == LEADS_PER_SCAN
            and pairs[-1].gain > EVERYWHERE
            and len(paired) <= MOST_JOINED
        ):
            # Where many pairs act at once, one block for them all is quicker and misses less.
            yield from self._joint([paired], paired, 2 * pairs[0].gain)
        leads += pairs
        leads += sorted(self.scanner.crossings(residual, categories), reverse=True)[:LEADS_PER_SCAN]
        for category in categories:
            leads += self.scanner.by_level(residual, (category,), 2)
        yield from self._promising(leads, active)
        # A term's next stretch is worth a part of what its last one was.
        for term, last in {b.term: b for b in fit.blocks if b.term.kind == "waves"}.items():
            yield Proposal(fit.worth(last) / 10, term, 8 * len(term.axes), POOLED_FEE)

    def _single_lines(self, fit: Fit, residual: Floats) -> Iterator[Proposal]:
        """Slopes that stand out from the block of all lines, which hides part of each."""
        numeric = [axis for axis in self.axes.searched if axis < self.axes.numeric]
        if len(numeric) < 3:
            return
        for block in fit.blocks:
            if block.term.kind == "lines" and len(block.shape) > 2:
                residual = residual + self.rows.root * fit.part(block) / np.sqrt(fit.noise)
        slopes = (self.rows.points.lines @ residual)[numeric]
        gains = chance_gain(slopes**2 / self.rows.size, np.ones(1))
        fee = search_fee(len(numeric)) + 1
        for place in np.argsort(-gains, kind="stable")[: 2 * LEADS_PER_SCAN]:
            if gains[place] > fee / 2:
                yield Proposal(gains[place], Term("lines", (numeric[place],)), 0, fee)

    def last_resorts(self, fit: Fit, room: int) -> Iterator[Proposal]:
        """Wider or costlier proposals, for when the usual ones have run dry."""
        residual, active, size = fit.scan_residual(), active_axes(fit), self.rows.size
        leads, curved = list(self.scanner.higher(residual, active)), self.axes.curved
        for block in fit.blocks:
            if len(block.term.categories) > 1:
                leads += self.scanner.by_level(residual, block.term.categories, 1)
        yield from self._promising(leads, active)
        for axis in sorted(active.intersection(curved))[:MOST_CURVES]:
            yield from self._terms(Lead(1.0, (axis,), 4), self.new_fee + search_fee(len(active)))
            if self.axes.distinct[axis] <= min(size / 3, MOST_BLOCK_COLUMNS):
                yield Proposal(0, Term("levels", (axis,)), 0, self.new_fee)
        if 1 < len(curved) <= min(size / 2, room, MOST_BLOCK_COLUMNS) / 4:
            fee = POOLED_FEE if active else self.new_fee
            yield Proposal(0, Term("waves", tuple(curved)), 4 * len(curved), fee)
        for term in dict.fromkeys(block.term for block in fit.blocks if block.reach > FAR_REACH):
            yield Proposal(0, term, MOST_BLOCK_COLUMNS, POOLED_FEE)
        for axes in sorted({block.basis.axes for block in fit.blocks if block.term.kind == "box"}):
            if len(axes) == 1:  # Steps that stand in for a curve leave a fine remainder.
                yield Proposal(0, Term("waves", axes), EDGE_WAVES, POOLED_FEE)
        joined = tuple(sorted(active_axes(fit, joined=True)))
        yield from self._joint(
            [tuple(self.axes.searched), tuple(sorted(active)), joined], joined, 0
        )

    def _joint(
        self, sets: list[tuple[int, ...]], joined: tuple[int, ...], promise: float
    ) -> Iterator[Proposal]:
        for axes in dict.fromkeys(sets):
            if 2 <= len(axes) <= min(MOST_SQUARED, np.sqrt(2 * self.rows.size)):
                yield Proposal(promise, Term("squares", axes), 0, self.new_fee)
            if len(axes) == 2 or (axes == joined and 2 < len(axes) <= MOST_JOINED):
                term = Term("waves", axes, range(2, len(axes) + 1))
                yield Proposal(promise, term, JOINT_WAVES, self.new_fee)

    def _promising(self, leads: list[Lead], active: set[int]) -> Iterator[Proposal]:
        for lead in leads:
            choices = active if active.issuperset(lead.axes) else self.axes.searched
            fee = self.new_fee + search_fee(len(choices), len(lead.axes))
            fee += search_fee(len(self.axes.categories), len(lead.categories))
            if lead.gain > 0.6 * fee - 1:  # A scan understates the gain.
                yield from self._terms(lead, fee)

    def _terms(self, lead: Lead, fee: float) -> Iterator[Proposal]:
        """The terms that could hold a lead's signal, the most frugal first."""
        gain, axes, depth, categories = lead
        order = len(axes)
        if not axes:
            yield Proposal(gain, Term("levels", categories=categories), 0, fee)
            return
        if categories:
            lines, count = axes, 2 * depth + 2
        elif order == 1:
            lines, count = axes * 2, max(2 * depth, 12)
        else:
            lines, count = axes, (depth + 2) ** order
        yield Proposal(gain, Term("product", lines, categories=categories), 0, fee)
        for axis, line in (axes, axes[::-1]) if order == 2 and depth > 1 else ():
            yield Proposal(gain, Term("waves", (axis,), times=line), 4 * depth, fee + 1)
        term = Term("waves", axes, range(order, order + 1), categories=categories)
        yield Proposal(gain, term, count, fee)
