"""A penalised regression on blocks of columns, each with a prior variance set by the evidence.

    y = Σ blocks + an effect per group + noise

The evidence is the log marginal likelihood. A block stays only while it raises the evidence by
more than its fee, which is about the log of the number of blocks that it was picked from. The
groups (clusters, or the largest category) are absorbed, so any number of them costs little.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from varshare.arrays import Floats
from varshare.estimators.explain.learning.bases import CONSTANT
from varshare.estimators.explain.learning.rows import Block, Design, Rows
from varshare.estimators.explain.learning.terms import Term

# Prior variances are relative to the noise's. This ceiling keeps the Cholesky factor accurate.
MOST_SIGNAL = 1e11
# An outcome whose residual falls below this part of its variance is fitted exactly.
EXACT = 1e-11
MOST_UPDATES = 25
# Wider fits are not tuned again after each block that is dropped.
CHEAP_WIDTH = 200
SETTLED = 0.05
# The Python around one look at a candidate takes about as long as this much arithmetic.
CALL_EFFORT = 1e7
# Scans cap the residuals at this many standard deviations, so that a few rows cannot lead them.
TAME = 3.0


class Fit:
    """The posterior at given prior variances. The first block is the intercept."""

    def __init__(self, design: Design, variances: Floats, group_variance: float) -> None:
        self.design, self.variances, self.group_variance = design, variances, group_variance
        self.rows, self.blocks = design.rows, design.blocks
        self.prior = np.concatenate(
            [v * b.shape for v, b in zip(variances, self.blocks, strict=True)]
        )
        self.rows.effort.spent += self.width**2 * (
            1.5 * self.width + 300 + 5 * len(self.rows.group_weight)
        )
        group_signal = group_variance * self.rows.group_weight
        self.absorption = group_variance / (1 + group_signal)
        gram = design.gram - self._absorbed(design.sums, design.sums)
        precision = gram[:-1, :-1].copy()
        precision.flat[:: len(precision) + 1] += (
            1 / self.prior + design.gram.diagonal()[:-1] * 1e-13
        )
        factor, _ = lapack.dpotrf(precision.T, lower=True, overwrite_a=True)
        log_size = 2 * np.log(factor.diagonal()).sum() + np.log(self.prior).sum()
        self.whitener: Floats = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
        self.whitened_y = self.whitener @ gram[:-1, -1]
        self.coefficients: Floats = self.whitened_y @ self.whitener
        self.degrees = max(self.rows.size - 1, 1.0)
        self.squares = max(gram[-1, -1] - self.whitened_y @ self.whitened_y, EXACT * self.degrees)
        self.noise: float = self.squares / self.degrees
        log_size += np.log1p(group_signal).sum()
        self.evidence: float = -(self.degrees * np.log(self.squares) + log_size) / 2
        self.score = self.evidence - sum(block.fee for block in self.blocks)

    @staticmethod
    def empty(rows: Rows, group_variance: float) -> "Fit":
        y = (rows.root * rows.y)[None]
        intercept = Block(Term("mean"), CONSTANT, rows.root[None], np.ones(1), 0.0)
        design = Design(rows, (), y @ y.T, rows.group_sums(y)).adding(intercept)
        return Fit(design, np.array([MOST_SIGNAL / rows.size]), group_variance)

    @property
    def width(self) -> int:
        return len(self.prior)

    @property
    def hidden(self) -> float:
        return sum(block.hidden for block in self.blocks)

    @property
    def is_exact(self) -> bool:
        return self.noise < 100 * EXACT

    def fitted_gain(self, explained: Floats | float) -> Floats:
        """The log likelihood that is gained by explaining these further squares."""
        return -self.degrees / 2 * np.log(np.maximum(1 - explained / self.squares, 1e-12))

    def _absorbed(self, first: Floats, second: Floats) -> Floats | float:
        return (first * self.absorption) @ second.T if self.group_variance else 0.0

    def adding(self, block: Block, variance: float) -> "Fit":
        variance = min(variance, MOST_SIGNAL / self.rows.size)
        return Fit(
            self.design.adding(block), np.append(self.variances, variance), self.group_variance
        )

    def on(self, rows: Rows, group_variance: float) -> "Fit":
        """The same blocks on the same rows, weighted or grouped in another way."""
        fit = Fit.empty(rows, group_variance)
        for block, variance in zip(self.blocks[1:], self.variances[1:], strict=True):
            if rows.precision is not self.rows.precision:
                block = replace(block, columns=block.columns * (rows.root / self.rows.root))
            fit = fit.adding(block, variance)
        return fit

    def tamed(self, residual: Floats) -> Floats:
        limit = TAME * np.sqrt(self.noise * self.rows.mass)
        return np.clip(residual, -limit, limit)

    def scan_residual(self) -> Floats:
        """Tamed residuals times the weights, in units of their standard deviation."""
        # Capping one long tail shifts the mean, so the fit is taken out again.
        tamed = self.residual - self.residual_of(self.residual - self.tamed(self.residual))
        kept = (tamed @ tamed) / (self.residual @ self.residual)
        return self.rows.root * tamed / np.sqrt(self.noise * kept)

    def without(self, dropped: Sequence[Block]) -> "Fit":
        kept = [b for b, block in enumerate(self.blocks) if block not in dropped]
        return Fit(self.design.keeping(kept), self.variances[kept], self.group_variance)

    def span(self, block: Block) -> slice:
        place = self.blocks.index(block)
        return slice(*self.design.edges[place : place + 2])

    def part(self, block: Block) -> Floats:
        """The block's contribution to each row, in weighted form."""
        return self.coefficients[self.span(block)] @ block.columns

    def leftover(self, columns: Floats) -> Floats:
        """The cross-products of `columns`, and lastly of the outcome, net of what the fit holds."""
        count = len(columns)
        self.rows.effort.spent += (2 * self.width + count + 150) * count * (
            len(self.rows.y) + 3 * len(self.rows.group_weight) + count
        ) + CALL_EFFORT
        sums = self.rows.group_sums(columns)
        cross = self.design.cross(columns) - self._absorbed(self.design.sums, sums)
        shared = blas.dtrmm(1.0, self.whitener, cross[:-1], lower=True)
        out = np.empty((len(columns) + 1, len(columns) + 1))
        out[:-1, :-1] = columns @ columns.T - self._absorbed(sums, sums) - shared.T @ shared
        out[-1, :-1] = out[:-1, -1] = cross[-1] - self.whitened_y @ shared
        out[-1, -1] = self.squares
        return out

    def residual_of(self, values: Floats) -> Floats:
        """What the fit would leave of another outcome. Both are in weighted form."""
        sums = self.rows.group_sums(values[None])
        cross = self.design.cross(values[None]) - self._absorbed(self.design.sums, sums)
        coefficients = self.whitener @ cross[:-1, 0] @ self.whitener
        edges = self.design.edges
        for b, block in enumerate(self.blocks):
            values = values - coefficients[edges[b] : edges[b + 1]] @ block.columns
        if self.rows.group is None:
            return values
        effects = self.absorption * (sums[0] - coefficients @ self.design.sums[:-1])
        return values - self.rows.root * effects[self.rows.group]  # type: ignore[no-any-return]

    @cached_property
    def residual(self) -> Floats:
        return self.residual_of(self.rows.root * self.rows.y)

    @cached_property
    def group_effects(self) -> Floats:
        sums = self.design.sums
        return self.absorption * (sums[-1] - self.coefficients @ sums[:-1])  # type: ignore[no-any-return]

    @cached_property
    def freedoms(self) -> Floats:
        """The effective number of columns in each block."""
        kept = 1 - np.einsum("ij,ij->j", self.whitener, self.whitener) / self.prior
        return np.add.reduceat(kept, self.design.edges[:-1])

    def tuned(self, floor: float = 1e-12) -> "Fit":
        """Raise the evidence by MacKay's updates of the prior variances."""
        fit, ceiling = self, MOST_SIGNAL / self.rows.size
        for _ in range(MOST_UPDATES):
            sizes = np.add.reduceat(fit.coefficients**2 / fit.prior, fit.design.edges[:-1])
            steps = sizes / (fit.noise * np.maximum(fit.freedoms, 1e-9))
            variances = np.clip(fit.variances * np.clip(steps, 1e-2, 1e3), floor, ceiling)
            variances[0] = ceiling
            fit, before = Fit(fit.design, variances, fit._next_group_variance()), fit
            if fit.evidence < before.evidence + SETTLED * (1 + fit.width / 50):
                return fit if fit.evidence > before.evidence else before
        return fit

    def _next_group_variance(self) -> float:
        if not self.group_variance:
            return 0.0
        shared = np.square(self.whitener @ self.design.sums[:-1]).sum(axis=0) * self.absorption
        freedom = self.absorption @ (self.rows.group_weight - shared / self.group_variance)
        variance = self.group_effects @ self.group_effects / (self.noise * max(freedom, 1e-9))
        return float(np.clip(variance, 1e-9, MOST_SIGNAL / self.rows.size))

    def worth(self, block: Block) -> float:
        """The evidence that would be lost without the block."""
        span = self.span(block)
        scale = np.sqrt(self.prior[span])
        part = self.whitener[span.start :, span] / scale
        factor, failed = lapack.dpotrf(part.T @ part, lower=True)
        if failed:
            return np.inf
        explained = np.square(blas.dtrsv(factor, self.coefficients[span] / scale, lower=True)).sum()
        fitted = self.degrees / 2 * np.log1p(explained / self.squares)
        return float(fitted + np.log(factor.diagonal()).sum())

    def pruned(self) -> "Fit":
        """Tune, and drop the blocks that no longer pay their fee, the worst first."""
        fit = self.tuned()
        while len(fit.blocks) > 1:
            margins = [fit.worth(block) - block.fee for block in fit.blocks[1:]]
            if min(margins) > 0:
                break
            fit = fit.without([fit.blocks[1 + int(np.argmin(margins))]])
            fit = fit.tuned() if fit.width < CHEAP_WIDTH else fit
        return fit if fit.width < CHEAP_WIDTH else fit.tuned()
