"""Ridge regression on blocks of columns, each with a prior variance set by marginal likelihood.

    y = Σ blocks + a random effect per group + noise

The groups (clusters, or the largest category) are absorbed, so any number of them costs little.
Prior variances are relative to the noise's, which is profiled out. Columns and residuals are held
in weighted form: times the root of the weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from varshare.arrays import Codes, Floats
from varshare.inference.tails import is_two_valued
from varshare.models.smoother.predictors import Crossing
from varshare.models.smoother.regression.axes import Coordinates
from varshare.models.smoother.regression.bases import CONSTANT, Basis
from varshare.summaries.totals import add_by_level

# A ceiling on prior variance × rows, which keeps the Cholesky factor accurate.
FLAT_PRIOR = 1e11
# An outcome whose residual falls below this part of its variance is fitted exactly.
EXACT = 1e-9
MOST_UPDATES = 25


@dataclass(frozen=True, eq=False)
class TrainingRows:
    at: Coordinates
    y: Floats
    """With a variance of about 1."""
    weight: Floats
    """It sums to Kish's effective number of rows."""
    group: Codes | None

    @cached_property
    def root(self) -> Floats:
        return np.sqrt(self.weight)

    @cached_property
    def size(self) -> float:
        return float(self.weight.sum())

    @cached_property
    def group_weight(self) -> Floats:
        if self.group is None:
            return np.empty(0)
        return np.bincount(self.group, self.weight).astype(float)

    @cached_property
    def is_yes_no(self) -> bool:
        return bool(is_two_valued(self.y))

    @cached_property
    def _is_weighted(self) -> bool:
        return bool((self.weight != 1).any())

    def weighted(self, columns: Floats) -> Floats:
        return columns * self.root if self._is_weighted else columns

    def group_sums(self, columns: Floats) -> Floats:
        if self.group is None:
            return np.empty((len(columns), 0))
        values = np.ascontiguousarray(self.weighted(columns))  # Another layout compiles again.
        return add_by_level(None, self.group, len(self.group_weight), values).T


class Term(NamedTuple):
    kind: Literal[
        "mean", "lines", "levels", "monomial", "cosines", "steps", "index", "additive", "pooled"
    ]
    axes: tuple[int, ...] = ()
    by: Crossing = Crossing()
    """Each of its cells gets columns of its own."""

    @property
    def is_linear(self) -> bool:
        """Whether a plain linear model would have it."""
        return self.kind == "lines" or (self.kind, len(self.by.categories)) == ("levels", 1)

    @property
    def is_shape(self) -> bool:
        """Whether it only approximates what it fits, as lines and the means of levels need not."""
        return self.kind not in ("mean", "lines", "levels")


@dataclass(frozen=True, eq=False)
class Block:
    term: Term
    basis: Basis
    columns: Floats
    shape: Floats
    """Each column's prior variance, relative to the block's."""
    penalty: float = 0.0
    """The log prior odds against the block, which its log Bayes factor must exceed."""
    dispersion: float = 1.0
    """The noise's variance where the block acts, relative to the mean. It deflates the evidence."""


@dataclass(frozen=True, eq=False)
class Gram:
    """Blocks with their cross-products. The last row of `products` and `sums` is the outcome's."""

    rows: TrainingRows
    blocks: tuple[Block, ...]
    products: Floats
    sums: Floats

    @cached_property
    def edges(self) -> list[int]:
        return [0, *np.cumsum([len(block.shape) for block in self.blocks], dtype=int).tolist()]

    def cross(self, columns: Floats) -> Floats:
        """The products of the blocks' columns, and lastly of the outcome, with `columns`."""
        parts = [block.columns @ columns.T for block in self.blocks]
        return np.vstack([*parts, columns @ (self.rows.root * self.rows.y)])

    def adding(self, *blocks: Block) -> "Gram":
        columns = (
            np.vstack([block.columns for block in blocks]) if blocks[1:] else blocks[0].columns
        )
        old, new, cross = len(self.products) - 1, len(columns), self.cross(columns)
        products = np.empty((old + new + 1, old + new + 1))
        products[:old, :old], products[-1, -1] = self.products[:-1, :-1], self.products[-1, -1]
        products[old:-1, old:-1] = columns @ columns.T
        products[:old, old:-1], products[old:-1, :old] = cross[:-1], cross[:-1].T
        products[-1, :-1] = products[:-1, -1] = np.append(self.products[-1, :-1], cross[-1])
        sums = np.vstack([self.sums[:-1], self.rows.group_sums(columns), self.sums[-1:]])
        return Gram(self.rows, (*self.blocks, *blocks), products, sums)

    def keeping(self, kept: Sequence[int]) -> "Gram":
        order = np.concatenate([*(np.arange(*self.edges[b : b + 2]) for b in kept), [-1]])
        blocks = tuple(self.blocks[b] for b in kept)
        return Gram(
            self.rows, blocks, self.products.take(order, 0).take(order, 1), self.sums[order]
        )


class RidgeFit:
    """The posterior at given prior variances. The first block is the intercept."""

    def __init__(self, gram: Gram, variances: Floats, group_variance: float) -> None:
        self.gram, self.variances, self.group_variance = gram, variances, group_variance
        self.rows, self.blocks = gram.rows, gram.blocks
        self.prior = np.concatenate(
            [v * b.shape for v, b in zip(variances, self.blocks, strict=True)]
        )
        group_signal = group_variance * self.rows.group_weight
        self.group_posterior = group_variance / (1 + group_signal)
        """The posterior variance of each group's effect, given the blocks."""
        products = gram.products - self._absorbed(gram.sums, gram.sums)
        precision = products[:-1, :-1].copy()
        jitter = 1e-13 * gram.products.diagonal()[:-1]
        precision.flat[:: len(precision) + 1] += 1 / self.prior + jitter
        factor, _ = lapack.dpotrf(precision.T, lower=True, overwrite_a=True)
        log_determinant = 2 * np.log(factor.diagonal()).sum() + np.log(self.prior).sum()
        log_determinant += np.log1p(group_signal).sum()
        self.whitener: Floats = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
        self.whitened_y = self.whitener @ products[:-1, -1]
        self.coefficients: Floats = self.whitened_y @ self.whitener
        self.df = max(self.rows.size - 1, 1.0)
        unexplained = products[-1, -1] - self.whitened_y @ self.whitened_y
        self.squares: float = max(unexplained, EXACT / 100 * self.df)
        """The residual sum of squares, with the ridge penalty."""
        self.noise = self.squares / self.df
        self.log_likelihood: float = -(self.df * np.log(self.squares) + log_determinant) / 2
        """The restricted marginal likelihood, up to a constant."""

    @staticmethod
    def of_mean(rows: TrainingRows) -> "RidgeFit":
        y = (rows.root * rows.y)[None]
        intercept = Block(Term("mean"), CONSTANT, rows.root[None], np.ones(1))
        gram = Gram(rows, (), y @ y.T, rows.group_sums(y)).adding(intercept)
        return RidgeFit(gram, np.array([FLAT_PRIOR / rows.size]), float(rows.group is not None))

    @property
    def width(self) -> int:
        return len(self.prior)

    @property
    def log_odds(self) -> float:
        """The log posterior odds of these blocks, up to a constant."""
        return self.log_likelihood - sum(block.penalty for block in self.blocks)

    @property
    def is_exact(self) -> bool:
        return self.noise < EXACT

    def log_likelihood_ratio(self, explained: Floats | float) -> Floats:
        """What is gained by explaining these further squares."""
        return -self.df / 2 * np.log(np.maximum(1 - explained / self.squares, 1e-12))

    def _absorbed(self, first: Floats, second: Floats) -> Floats | float:
        return (first * self.group_posterior) @ second.T if self.group_variance else 0.0

    def adding(self, block: Block, variance: float) -> "RidgeFit":
        variances = np.append(self.variances, min(variance, FLAT_PRIOR / self.rows.size))
        return RidgeFit(self.gram.adding(block), variances, self.group_variance)

    def with_weak_priors(self, blocks: Sequence[Block]) -> "RidgeFit":
        """Each of the blocks is expected to explain about as much as the noise."""
        sizes = {block: float(np.vdot(block.columns, block.columns)) for block in blocks}
        if not (variances := {b: self.rows.size / size for b, size in sizes.items() if size}):
            return self
        added = np.minimum(list(variances.values()), FLAT_PRIOR / self.rows.size)
        gram = self.gram.adding(*variances)
        return RidgeFit(gram, np.append(self.variances, added), self.group_variance)

    def without(self, dropped: Sequence[Block]) -> "RidgeFit":
        kept = [b for b, block in enumerate(self.blocks) if block not in dropped]
        return RidgeFit(self.gram.keeping(kept), self.variances[kept], self.group_variance)

    def ungrouped(self) -> "RidgeFit":
        return RidgeFit(self.gram, self.variances, 0.0).tuned()

    def on(self, rows: TrainingRows) -> "RidgeFit":
        """The same blocks on the same rows, grouped in another way."""
        gram = RidgeFit.of_mean(rows).gram
        gram = gram.adding(*self.blocks[1:]) if self.blocks[1:] else gram
        return RidgeFit(gram, self.variances, float(rows.group is not None))

    def span(self, block: Block) -> slice:
        place = self.blocks.index(block)
        return slice(*self.gram.edges[place : place + 2])

    def part(self, block: Block) -> Floats:
        """The block's contribution to each row."""
        return self.coefficients[self.span(block)] @ block.columns

    def partial_products(self, columns: Floats) -> tuple[Floats, Floats]:
        """The products of `columns` with themselves and with the outcome, net of this fit."""
        sums = self.rows.group_sums(columns)
        cross = self.gram.cross(columns) - self._absorbed(self.gram.sums, sums)
        shared = blas.dtrmm(1.0, self.whitener, cross[:-1], lower=True)
        products = columns @ columns.T - self._absorbed(sums, sums) - shared.T @ shared
        return products, cross[-1] - self.whitened_y @ shared

    def residual_of(self, values: Floats) -> Floats:
        """What the fit would leave of another outcome."""
        sums = self.rows.group_sums(values[None])
        cross = self.gram.cross(values[None]) - self._absorbed(self.gram.sums, sums)
        coefficients, edges = self.whitener @ cross[:-1, 0] @ self.whitener, self.gram.edges
        for b, block in enumerate(self.blocks):
            values = values - coefficients[edges[b] : edges[b + 1]] @ block.columns
        if self.rows.group is None:
            return values
        effects = self.group_posterior * (sums[0] - coefficients @ self.gram.sums[:-1])
        return values - self.rows.root * effects[self.rows.group]  # type: ignore[no-any-return]

    @cached_property
    def residual(self) -> Floats:
        return self.residual_of(self.rows.root * self.rows.y)

    @cached_property
    def block_df(self) -> Floats:
        """Each block's effective degrees of freedom."""
        kept = 1 - np.einsum("ij,ij->j", self.whitener, self.whitener) / self.prior
        return np.add.reduceat(kept, self.gram.edges[:-1])

    def tuned(self) -> "RidgeFit":
        """Raise the marginal likelihood by MacKay's updates of the prior variances."""
        fit, ceiling = self, FLAT_PRIOR / self.rows.size
        for _ in range(MOST_UPDATES):
            sizes = np.add.reduceat(fit.coefficients**2 / fit.prior, fit.gram.edges[:-1])
            steps = sizes / (fit.noise * np.maximum(fit.block_df, 1e-9))
            variances = np.clip(fit.variances * np.clip(steps, 1e-2, 1e3), 1e-12, ceiling)
            variances[0] = ceiling
            fit, before = RidgeFit(fit.gram, variances, fit._next_group_variance()), fit
            if fit.log_likelihood < before.log_likelihood + (50 + fit.width) / 1000:
                return max(fit, before, key=lambda each: each.log_likelihood)
        return fit

    def _next_group_variance(self) -> float:
        if not self.group_variance:
            return 0.0
        sums, posterior = self.gram.sums, self.group_posterior
        effects = posterior * (sums[-1] - self.coefficients @ sums[:-1])
        shared = np.square(self.whitener @ sums[:-1]).sum(axis=0) * posterior
        df = posterior @ (self.rows.group_weight - shared / self.group_variance)
        variance = effects @ effects / (self.noise * max(df, 1e-9))
        return float(np.clip(variance, 1e-9, FLAT_PRIOR / self.rows.size))

    def evidence(self, block: Block) -> tuple[float, float]:
        """The log posterior odds of the block, given the rest, and the squares that it explains."""
        span = self.span(block)
        scale = np.sqrt(self.prior[span])
        part = self.whitener[span.start :, span] / scale
        factor, failed = lapack.dpotrf(part.T @ part, lower=True)
        if failed:  # Its posterior is narrower than its prior by more than rounding can show.
            return np.inf, np.inf
        explained = np.square(blas.dtrsv(factor, self.coefficients[span] / scale, lower=True)).sum()
        gain = self.df / 2 * np.log1p(explained / self.squares) / block.dispersion
        return float(gain + np.log(factor.diagonal()).sum() - block.penalty), float(explained)

    def pruned(self) -> "RidgeFit":
        """Tune, and drop the blocks whose odds are below even, the worst first."""
        fit = tuned = self.tuned()
        odds = {block: fit.evidence(block)[0] for block in fit.blocks[1:]}
        idle = sorted((block for block in odds if odds[block] <= 0), key=odds.__getitem__)
        if len(idle) > 2:  # They can go together, unless some only stood in for each other.
            fewer = fit.without(idle)
            if fewer.log_odds > fit.log_odds - sum(odds[block] for block in idle) - 1:
                return fewer.tuned()
        for block in idle:
            if fit is tuned or fit.evidence(block)[0] <= 0:
                fit = fit.without([block])
        return fit.tuned() if idle else fit
