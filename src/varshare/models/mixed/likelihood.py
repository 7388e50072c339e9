"""The restricted likelihood and its derivatives, for many outcomes at once.

P is the inverse of the rows' relative covariance, with the fixed columns projected out. It follows
from the H⁻¹ of `blocks` by a regression on the border, with a ridge of 1/γ, and the fixed columns.
"""

from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.models.mixed.blocks import BlockTerms, Inverse, ReducedColumns
from varshare.models.mixed.covariances import principal_axes
from varshare.models.mixed.design import MixedDesign
from varshare.models.mixed.layout import Layout
from varshare.models.mixed.sweep import sweep

# The border's columns are scaled by √γ and back again, so this stands in for a γ of 0.
NEXT_TO_ZERO = 1e-100


class Likelihood(NamedTuple):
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
    """The weights on F that take the fitted columns from y."""
    level_scores: Floats
    """Z′Py for the absorbed factor. Times γ, these are the predicted effects."""
    slot_scores: Floats
    slot_variances: Floats
    """What the scores' variances are nearly proportional to."""
    border_scores: Floats
    border_variances: Floats
    coefficient_covariance: Floats
    """Of the fixed columns' coefficients, over the residual variance."""
    covariance_slopes: Floats
    """Its derivative in each γₖ."""


def evaluate(design: MixedDesign, columns: ReducedColumns, ratios: Floats) -> Likelihood:
    """`ratios` holds γ: a row for each outcome, or one row for all."""
    border, degrees = design.layout.border, design.degrees[:, None]
    inner, fixed = ratios.shape[1] - len(border), slice(-1 - len(design.layout.fixed), -1)
    blocks = Inverse(design, ratios[:, :inner])
    terms = blocks.terms(columns)
    squares, combination, scores, inverse, left, pivots = _regress(
        design.layout, terms.products, ratios
    )

    shape = (len(squares), ratios.shape[1])
    traces, explained = np.empty((2, *shape))
    expected, observed = np.empty((2, *shape, shape[1]))
    once_y = np.einsum("okab,ob->oka", terms.once, combination)
    traces[:, :inner], expected[:, :inner, :inner], leverage = projected_traces(terms, inverse)
    explained[:, :inner] = np.einsum("oka,oa->ok", once_y, combination)
    observed[:, :inner, :inner] = (
        np.einsum("ojakb,oa,ob->ojk", terms.twice, combination, combination)
        - once_y @ inverse @ once_y.mT
    )
    slopes = np.empty((*shape, *[len(design.layout.fixed)] * 2))
    slopes[:, :inner] = leverage[:, :, fixed] @ inverse[:, None, :, fixed]
    variances = np.zeros_like(scores[:, None])
    if len(border):
        q, own = (terms.products @ left)[:, None], border.each(scores[:, None])[:, :, 0]
        variances = border.entries(q)
        traces[:, inner:], explained[:, inner:] = (
            border.totals(variances),
            np.vecdot(own, scores[:, None]),
        )
        slopes[:, inner:] = border.each(left[:, fixed]) @ left[:, None, fixed].mT
        passed = (left.mT @ once for once in terms.once.swapaxes(0, 1))
        across = np.stack([border.product_traces(each, left.mT) for each in passed], axis=1)
        for whole, beside, among in (
            (expected, across, border.paired_traces(q)),
            (observed, once_y @ left @ own.mT, own @ q[:, 0] @ own.mT),
        ):
            whole[:, :inner, inner:], whole[:, inner:, :inner] = beside, beside.mT
            whole[:, inner:, inner:] = among

    explained /= squares[:, None]
    curvature = 2 * observed / squares[:, None, None] - _outer(explained)
    log_determinant = terms.log_determinant + np.log(pivots).sum(axis=1)
    return Likelihood(
        criterion=log_determinant + design.degrees * np.log(squares),
        squares=squares,
        traces=traces,
        gradient=traces - degrees * explained,
        expected=expected,
        hessian=degrees[..., None] * curvature - expected,
        combination=combination,
        level_scores=blocks.level_scores(terms.scores, combination),
        slot_scores=(combination[:, None] @ terms.scores.slots)[:, 0],
        slot_variances=terms.slot_variances + np.zeros((len(squares), 1, 1)),
        border_scores=scores,
        border_variances=variances,
        coefficient_covariance=inverse[:, fixed, fixed].copy(),
        covariance_slopes=slopes,
    )


def projected_traces(terms: BlockTerms, inverse: Floats) -> tuple[Floats, Floats, Floats]:
    """tr PVₖ and tr PVⱼPVₖ, where P = H⁻¹ − H⁻¹F·inverse·F′H⁻¹; then inverse·F′H⁻¹VₖH⁻¹F."""
    leverage = inverse[:, None] @ terms.once
    expected = (
        terms.expected
        - 2 * np.einsum("ojakb,oab->ojk", terms.twice, inverse)
        + np.einsum("ojab,okba->ojk", leverage, leverage)
    )
    return terms.traces - np.einsum("okaa->ok", leverage), expected, leverage


class _Regression(NamedTuple):
    """Of the outcome on the border and the fixed columns."""

    squares: Floats
    combination: Floats
    scores: Floats
    """Z′Py for the border."""
    inverse: Floats
    left: Floats
    """P·(the border's columns) = H⁻¹F·left."""
    pivots: Floats


def _regress(layout: Layout, products: Floats, ratios: Floats) -> _Regression:
    in_border = np.sign(layout.border.members.sum(axis=0))
    sizes, axes = _border_axes(layout, ratios)
    roots = np.sqrt(np.where(in_border, np.maximum(sizes, NEXT_TO_ZERO), 1.0))
    products = products if axes is None else axes.T @ products @ axes
    swept, pivots = sweep(
        products * _outer(roots) + np.diag(in_border), np.arange(-len(in_border), 0) < -1
    )
    combination, scores = -swept[:, -1] * roots, swept[:, -1] / roots * in_border
    combination[:, -1] = 1.0
    inverse = -swept * _outer(roots)
    inverse[:, -1] = inverse[:, :, -1] = 0.0
    left = inverse * (in_border / roots**2)[:, None]
    if axes is not None:
        combination, scores = combination @ axes.T, scores @ axes.T
        inverse, left = axes @ inverse @ axes.T, axes @ left @ axes.T
    return _Regression(swept[:, -1, -1].copy(), combination, scores, inverse, left, pivots)


def _border_axes(layout: Layout, ratios: Floats) -> tuple[Floats, Floats | None]:
    """The border's Γ as eigenvalues and eigenvectors. None where it is diagonal already."""
    border, terms = layout.border, len(layout.border_places)
    sizes = ratios[:, ratios.shape[1] - len(border) :] @ border.members
    if border.partners is None:
        return sizes, None
    axes = np.eye(sizes.shape[1])
    for cells, places in zip(layout.covariances.cells[-terms:], layout.border_places, strict=True):
        sizes[0, places], axes[places[:, :, None], places[:, None]] = principal_axes(
            ratios[0, cells]
        )
    return sizes, axes


def information(design: MixedDesign, point: Likelihood, ratios: Floats) -> Floats:
    return with_residual(point.traces, point.expected, ratios, design.degrees) / 2


def with_residual(traces: Floats, expected: Floats, ratios: Floats, degrees: Floats) -> Floats:
    """tr PVⱼPVₖ, with the residual's V = I first. Its row follows from P·(I + Σ γₖVₖ)·P = P."""
    whole = np.empty((len(traces), ratios.shape[1] + 1, ratios.shape[1] + 1))
    beside = traces - (expected @ ratios[:, :, None])[:, :, 0]
    whole[:, 1:, 1:] = expected
    whole[:, 0, 1:] = whole[:, 1:, 0] = beside
    whole[:, 0, 0] = degrees - np.vecdot(ratios, traces + beside)
    return whole


def _outer(vectors: Floats) -> Floats:
    return vectors[:, :, None] * vectors[:, None, :]
