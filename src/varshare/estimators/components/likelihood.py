"""The restricted likelihood and its derivatives, for many outcomes at once.

With γₖ the ratio of factor k's variance to the residual's, and Zₖ its indicators, the rows have a
covariance proportional to H = I + Σ γₖVₖ, where Vₖ = ZₖZₖ′. P is H⁻¹ with the fixed columns X
projected out, and F is X beside the outcome y. The first axis of every array runs over outcomes.
"""

from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.estimators.components.design import Design
from varshare.runtime.compiled import kernel


class Columns(NamedTuple):
    """F, reduced as in `Sums`."""

    means: Floats
    totals: Floats
    within: Floats
    """F′F within absorbed levels."""


class Point(NamedTuple):
    """The likelihood at some γ, with the residual variance at its best value there."""

    criterion: Floats
    """−2 log likelihood, less a constant."""
    squares: Floats
    """y′Py."""
    traces: Floats
    """tr PVₖ."""
    gradient: Floats
    expected: Floats
    """tr PVⱼPVₖ."""
    hessian: Floats
    combination: Floats
    """The weights on F that take the fitted fixed effects from y."""
    level_scores: Floats
    """Z′Py for the absorbed factor. Times γ, these are the predicted effects."""
    slot_scores: Floats
    slot_variances: Floats
    """The diagonal of Z′H⁻¹Z."""


class _Mixed(NamedTuple):
    """The terms in H⁻¹, before X is projected out."""

    log_determinant: Floats
    traces: Floats
    expected: Floats
    products: Floats
    """F′H⁻¹F."""
    once: Floats
    """F′H⁻¹VₖH⁻¹F."""
    twice: Floats
    """F′H⁻¹VⱼH⁻¹VₖH⁻¹F."""
    level_scores: Floats
    slot_scores: Floats
    slot_variances: Floats


def evaluate(design: Design, columns: Columns, ratios: Floats) -> Point:
    """`ratios` holds γ: a row for each outcome, or one row for all."""
    mixed, degrees = _mix(design, columns, ratios), design.degrees
    fixed = np.arange(mixed.products.shape[1]) < len(design.fixed)
    swept, pivots = sweep(mixed.products, np.tile(fixed, (len(mixed.products), 1)))
    squares, combination = swept[:, -1, -1].copy(), -swept[:, -1]
    combination[:, -1] = 1.0
    inverse = -swept * (fixed & fixed[:, None])

    once_y = np.einsum("okab,ob->oka", mixed.once, combination)
    explained = np.einsum("oka,oa->ok", once_y, combination) / squares[:, None]
    leverage = inverse[:, None] @ mixed.once
    traces = mixed.traces - np.einsum("okaa->ok", leverage)
    expected = (
        mixed.expected
        - 2 * np.einsum("ojakb,oab->ojk", mixed.twice, inverse)
        + np.einsum("ojab,okba->ojk", leverage, leverage)
    )
    observed = np.einsum("ojakb,oa,ob->ojk", mixed.twice, combination, combination)
    observed -= once_y @ inverse @ once_y.mT
    curvature = 2 * observed / squares[:, None, None] - outer(explained)
    return Point(
        criterion=mixed.log_determinant + np.log(pivots).sum(axis=1) + degrees * np.log(squares),
        squares=squares,
        traces=traces,
        gradient=traces - degrees * explained,
        expected=expected,
        hessian=degrees * curvature - expected,
        combination=combination,
        level_scores=(combination[:, None] @ mixed.level_scores)[:, 0],
        slot_scores=(combination[:, None] @ mixed.slot_scores)[:, 0],
        slot_variances=np.broadcast_to(mixed.slot_variances, columns.totals[:, 0].shape).copy(),
    )


def _mix(design: Design, columns: Columns, ratios: Floats) -> _Mixed:
    """H₀ is H with the absorbed factor alone; S = Z′H₀⁻¹Z over the slots; N = (I + SΓ)⁻¹."""
    outcomes, width, _ = columns.means.shape
    factors, members, by_block = ratios.shape[1], design.members, (design.blocks, design.width)
    growth = ratios[:, :1] * design.class_sizes
    class_weights = design.class_sizes / (1 + growth)
    weights = level_weights(design, ratios)[:, None]
    slot_ratios = ratios[:, 1:] @ members
    gamma = slot_ratios.reshape(-1, *by_block)

    def gram(power: int) -> Floats:
        return design.as_blocks(class_weights**power @ design.outer)

    def times(blocks: Floats, vectors: Floats) -> Floats:
        stacked = vectors.reshape(outcomes, -1, *by_block).swapaxes(1, 2)
        return (stacked @ blocks.mT).swapaxes(1, 2).reshape(vectors.shape)

    def by_factor(values: Floats) -> Floats:
        return values.reshape(len(ratios), -1) @ members.T

    s = design.within + gram(1)
    log_blocks, n = _invert(np.eye(design.width) + s * gamma[:, :, None])
    q, n_gram = n @ s, n @ gram(2)

    weighted = weights * columns.means
    totals = columns.totals + _product(weighted, design.mixes)

    def shortfall(scores: Floats) -> Floats:
        return totals - scores - times(s, slot_ratios[:, None] * scores)

    # Where γ is large, F′H⁻¹F is a small difference. Refining the solution, and then correcting
    # for what is still short, keeps its digits.
    slot_scores = times(n, totals)
    slot_scores += times(n, shortfall(slot_scores))
    effects = slot_ratios[:, None] * slot_scores
    fitted = effects @ (totals + shortfall(slot_scores)).mT
    level_scores = weighted - weights * _product(effects, design.mixes.T)

    slot_variances = np.einsum("obii->obi", q).reshape(len(ratios), -1)
    traces, expected = np.empty(ratios.shape), np.empty((*ratios.shape, factors))
    scaled = gamma[..., None] * n_gram
    traces[:, 0] = class_weights @ design.class_counts - np.einsum("obii->o", scaled)
    traces[:, 1:] = by_factor(slot_variances)
    expected[:, 0, 0] = (
        class_weights**2 @ design.class_counts
        - 2 * np.einsum("obi,obi->o", gamma, np.vecdot(n, gram(3)))
        + np.einsum("obij,obji->o", scaled, scaled)
    )
    expected[:, 0, 1:] = expected[:, 1:, 0] = by_factor(np.vecdot(n_gram, n))
    expected[:, 1:, 1:] = times_members(q * q, members) @ members.T

    own_scores = (members[:, None] * slot_scores[:, None]).reshape(outcomes, -1, members.shape[1])
    once = np.empty((outcomes, factors, width, width))
    once[:, 0] = level_scores @ level_scores.mT
    once[:, 1:] = (own_scores @ slot_scores.mT).reshape(once[:, 1:].shape)
    reweighted = weights * level_scores
    passed = _product(reweighted, design.mixes)
    solved = times(n, passed)
    twice = np.empty((outcomes, factors * width, factors * width))
    twice[:, :width, :width] = (
        reweighted @ level_scores.mT - (slot_ratios[:, None] * solved) @ passed.mT
    )
    twice[:, width:, :width] = own_scores @ solved.mT
    twice[:, :width, width:] = twice[:, width:, :width].mT
    twice[:, width:, width:] = times(q, own_scores) @ own_scores.mT
    return _Mixed(
        np.log1p(growth) @ design.class_counts + log_blocks,
        traces,
        expected,
        columns.within + weighted @ columns.means.mT - (fitted + fitted.mT) / 2,
        once,
        twice.reshape(outcomes, factors, width, factors, width),
        level_scores,
        slot_scores,
        slot_variances,
    )


def times_members(blocks: Floats, members: Floats) -> Floats:
    """Each factor's row of `members`, times the block-diagonal matrix."""
    stacked = members.reshape(len(members), *blocks.shape[1:3]).swapaxes(0, 1)
    return (stacked @ blocks).swapaxes(1, 2).reshape(len(blocks), *members.shape)


def level_weights(design: Design, ratios: Floats) -> Floats:
    """The precision of each absorbed level's mean, relative to that of one residual."""
    return design.sizes / (1 + ratios[:, :1] * design.sizes)


def outer(vectors: Floats) -> Floats:
    return vectors[:, :, None] * vectors[:, None, :]


def _product(stack: Floats, matrix: Any) -> Floats:
    product: Floats = stack.reshape(-1, stack.shape[-1]) @ matrix
    return product.reshape(*stack.shape[:-1], -1)


def _invert(blocks: Floats) -> tuple[Floats, Floats]:
    """Each outcome's log determinant, and the inverses. One singular block spoils only itself."""
    sign, logarithms = np.linalg.slogdet(blocks)
    blocks[sign <= 0], logarithms[sign <= 0] = np.eye(blocks.shape[-1]), np.nan
    # By way of the transpose, N·(I + SΓ) is I to rounding, which N·S needs where γ is large.
    return logarithms.sum(axis=1), np.asarray(np.linalg.inv(blocks.mT), np.float64).mT


def sweep(matrices: Floats, chosen: Any) -> tuple[Floats, Floats]:
    """Symmetric matrices with minus the inverse in place of the chosen part, and the pivots.

    The other rows then hold regression coefficients and residual products. A matrix that is not
    positive definite gets a pivot that is not positive, and does not disturb the others.
    """
    swept, pivots = matrices.copy(), np.ones(chosen.shape)
    _sweep(swept, np.ascontiguousarray(chosen), pivots)
    return swept, pivots


@kernel
def _sweep(matrices: Floats, chosen: Any, pivots: Floats) -> None:
    count, size = chosen.shape
    for m in range(count):
        for k in range(size):
            if not chosen[m, k]:
                continue
            pivot = pivots[m, k] = matrices[m, k, k]
            for i in range(size):
                if i != k:
                    factor = matrices[m, i, k] / pivot
                    for j in range(size):
                        matrices[m, i, j] -= factor * matrices[m, k, j]
                    matrices[m, i, k] = factor
            for j in range(size):
                matrices[m, k, j] /= pivot
            matrices[m, k, k] = -1 / pivot
