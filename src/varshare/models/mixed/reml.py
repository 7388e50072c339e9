"""REML variance components and their shares, for any number of outcomes on one design."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.inference.mean_squares import MeanSquares, Tails, lopsidedness, measure_tails
from varshare.models.mixed.covariances import principal_axes
from varshare.models.mixed.design import RIDGE, MixedDesign, level_weights, product
from varshare.models.mixed.f_test import FactorsTest
from varshare.models.mixed.fixed_parts import Coefficients
from varshare.models.mixed.layout import Layout
from varshare.models.mixed.likelihood import Likelihood, evaluate, information
from varshare.models.mixed.newton import Maximum, in_chart, maximise, scoring_step, without_ridge
from varshare.models.mixed.outcomes import RemlStatus, ScaledOutcomes, chunks, prepare
from varshare.models.mixed.ratings import totals_by
from varshare.models.mixed.shares import Estimate, MixedFits, Wanted, level_scores, shares_of
from varshare.models.mixed.sweep import sweep
from varshare.runtime.threads import ordered_map, single_threaded_blas

# For each further attempt at a fit. Even the last changes no share in its sixth decimal.
RIDGES = (RIDGE, RIDGE, 1e-9, 1e-8, 1e-7)


def fit_reml(
    design: MixedDesign, outcomes: Floats, wanted: Wanted, tested: bool = False
) -> MixedFits:
    """`outcomes` is rows by outcomes, all finite. Each is fitted as if it were alone."""
    with single_threaded_blas():
        test = FactorsTest(design, wanted.fixed.width if wanted.fixed else 0) if tested else None
        return fit_chunks(
            lambda chunk: fit_scaled(design, prepare(design, chunk), wanted, test),
            chunks(design.layout, outcomes),
        )


def aligned_design(design: MixedDesign, values: Floats) -> MixedDesign:
    """The same model, with each term's effects along the principal axes of their covariance.

    A matrix that is huge and nearly singular costs the derivatives their digits, unless it is
    diagonal. Each fit gets further than the last before that happens, and shows the axes better.
    """
    with single_threaded_blas(), np.errstate(all="ignore"):
        for ridge in RIDGES:
            maximum, layout = maximise(design, prepare(design, values[None]).columns), design.layout
            if maximum.converged[0]:
                break
            axes = (principal_axes(maximum.evaluated[0, k])[1] for k in layout.covariances.cells)
            terms = [term.turned(its) for term, its in zip(layout.terms, axes, strict=True)]
            design = MixedDesign(Layout(terms, layout.fixed, layout.counts))
            design.least_ridge = ridge
    return design


def fit_chunks(fit: Callable[[Floats], MixedFits], outcomes: list[Floats]) -> MixedFits:
    # An outcome that fails turns to NaN, as its status says.
    pieces = ordered_map(np.errstate(all="ignore")(fit), outcomes)
    return MixedFits(*map(np.concatenate, zip(*pieces, strict=True)))


def fit_scaled(
    design: MixedDesign, outcomes: ScaledOutcomes, wanted: Wanted, test: FactorsTest | None
) -> MixedFits:
    maximum = maximise(design, outcomes.columns)
    chart = design.layout.covariances.chart(maximum.ratios, maximum.point.gradient)
    point, residual = in_chart(maximum.point, chart), (maximum.squares / design.degrees)[:, None]
    relative = np.column_stack([np.ones(len(residual)), chart.origin])
    scoring = scoring_step(design, point, np.ones(chart.origin.shape, bool))
    unbounded = relative * scoring.residual[:, None]
    unbounded[:, 1:] += scoring.step
    kept = np.append(True, chart.is_variance)
    whole = information(design, point, chart.coordinates(maximum.evaluated))
    variances = without_ridge(design, maximum, chart) / residual
    squares = tails = coefficients = sandwich = None
    if wanted.confidence_level is not None:
        # The covariances are of no interest, so what is spent on them is taken out.
        left = sweep(whole, ~kept)[0][:, kept][:, :, kept]
        squares = MeanSquares.from_information(relative[:, kept], left)
        within = _within_levels(design, point, maximum.evaluated, outcomes)
        tails = _tails(design, maximum, within)
        # The shape of mere rounding errors says nothing of the outcome.
        lopsided = tails.lopsided * (variances[:, 0] > 0)
        tails = tails._replace(two_valued=outcomes.two_valued, lopsided=lopsided)
        if wanted.fixed is not None and design.layout.by_cluster is not None:
            sandwich = _sandwich(design, point, within) / residual[:, None]
    if wanted.fixed is not None:
        first, covariance = -1 - len(design.layout.fixed), point.coefficient_covariance
        slopes = np.moveaxis(chart.slope(np.moveaxis(point.covariance_slopes, 1, -1)), -1, 1)
        own = covariance - np.einsum("ok,okab->oab", chart.origin, slopes)
        coefficients = Coefficients(
            (outcomes.coefficients - point.combination[:, first:-1]) / np.sqrt(residual),
            covariance,
            np.concatenate([own[:, None], slopes], axis=1),
            -sweep(whole, np.ones(1, bool))[0],
            sandwich=sandwich,
        )
    stuck = (outcomes.status == RemlStatus.FITTED) & ~maximum.converged
    estimate = Estimate(
        np.where(stuck, RemlStatus.NOT_CONVERGED, outcomes.status),
        residual[:, 0] * outcomes.variance,
        chart.back(variances[:, 1:]),
        variances[:, kept],
        unbounded[:, kept],
        squares,
        tails,
        coefficients,
        design.mean_noise,
    )
    fits = shares_of(design.layout, estimate, wanted)
    return fits if test is None else fits._replace(p_values=test.p_values(outcomes))


class Residuals(NamedTuple):
    values: Floats
    """What the fixed columns and the predicted effects leave."""
    shares: Floats
    """Each factor's variance. Both are for a total variance of 1."""


def residuals_of(design: MixedDesign, values: Floats, ratios: Floats | None) -> Residuals:
    """For a design without slopes. `ratios` is γ, if the fit has been made already."""
    with single_threaded_blas(), np.errstate(all="ignore"):
        outcomes = prepare(design, values[None])
        ratios = maximise(design, outcomes.columns).ratios if ratios is None else ratios[None]
        point = evaluate(design, outcomes.columns, ratios)
        residuals = _with_means(design, point, _within_levels(design, point, ratios, outcomes))
        total = 1 + ratios.sum()
        size = np.sqrt(point.squares / design.degrees * total)
        return Residuals(residuals[0, 0] / size, totals_by(design.layout.order, ratios[0] / total))


def _with_means(design: MixedDesign, point: Likelihood, within: Floats) -> Floats:
    """Py: the residuals themselves."""
    if not design.layout.absorbs:
        return within
    return within + (point.level_scores / design.sizes).take(design.layout.codes, axis=1)[:, None]


def _sandwich(design: MixedDesign, point: Likelihood, within: Floats) -> Floats:
    """The coefficients' covariance, from each cluster's part of their estimating equation X′Py."""
    layout = design.layout
    residuals = design.counted(_with_means(design, point, within))
    influence = point.coefficient_covariance @ product(layout.fixed * residuals, layout.by_cluster)
    clusters = influence.shape[2]
    covariance: Floats = influence @ influence.mT * (clusters / (clusters - 1))
    return covariance


def _within_levels(
    design: MixedDesign, point: Likelihood, ratios: Floats, outcomes: ScaledOutcomes
) -> Floats:
    """The residuals, less their mean in each absorbed level."""
    layout = design.layout
    sparse, dense = np.split(point.combination[:, :-1], [-len(layout.columns)], axis=1)
    residuals: Floats = outcomes.sums.deviations + dense[:, None] @ design.column_sums.deviations
    if design.border is not None:
        residuals += design.border.deviations(sparse)[:, None]
    if layout.slot_codes:
        ratios = ratios[:, 1 : 1 + len(layout.patterns)]
        effects = layout.patterns.combined(ratios, point.slot_scores[:, None])
        residuals += design.to_levels(effects).take(layout.codes, axis=2)
        for slots, column in zip(layout.slot_codes, layout.slot_values, strict=True):
            theirs = effects.take(slots, axis=2)
            residuals -= theirs if column is None else theirs * column
    return residuals


def _tails(design: MixedDesign, maximum: Maximum, residuals: Floats) -> Tails:
    layout, point = design.layout, maximum.point
    squares = design.counted(residuals**2)
    if layout.absorbs:
        within, sizes = product(squares, layout.by_level)[:, 0], design.sizes
    else:
        codes, slopes = layout.leading.codes, len(layout.terms[0].columns) - 1
        within, rows = totals_by(codes, squares[0, 0])[None], totals_by(codes, layout.counts)
        # Effects that are shrunk leave a level more than its rows less its effects.
        spent = np.vecdot(point.traces, maximum.evaluated)[0] / len(rows)
        sizes = rows[None] + 1 - np.minimum(min(spent, slopes + 1), rows * 0.9)
    scores = level_scores(
        layout,
        maximum.ratios,
        (point.level_scores, level_weights(design.sizes, maximum.ratios)),
        (point.slot_scores, point.slot_variances),
        (point.border_scores, point.border_variances),
    )
    lopsided = lopsidedness(residuals[:, 0], design.counts)
    return measure_tails(within, sizes, scores)._replace(lopsided=lopsided)
