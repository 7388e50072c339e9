"""The bias that a logistic mixed model's peak has from the coefficients that were fitted too.

Errors in β, whose covariance is C, take the variance XCX′ out of the latent values. A scoring step
of REML in the weighted linear model says how much of that each sampled term lost, and how much the
noise lost. The terms get theirs back. The noise is the unit of the latent scale, so its loss has
inflated all the log odds, and they are divided by that inflation.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, eigh

from varshare.arrays import Floats
from varshare.models.mixed.likelihood import projected_traces, with_residual
from varshare.models.mixed.logistic import Gradient, LogisticModel
from varshare.models.mixed.marginal import MarginalLikelihood, Slope, newton_step


class Correction(NamedTuple):
    parameters: Floats
    gradient: Floats
    """What is left of the restricted likelihood's, where a variance stays at 0."""


def correction(model: LogisticModel, peak: Slope) -> Correction:
    covariances, found = model.layout.covariances, peak.found
    ratios, coefficients = np.split(peak.parameters, [covariances.size])
    covariance, traces, expected = _restricted(found)
    degrees = model.cells.trials.sum() - len(coefficients)
    whole = with_residual(traces[None], expected[None], ratios[None], degrees)[0]
    lost = found.terms.traces[0] - traces
    noise_lost, beside = len(coefficients) - ratios @ lost, whole[0, 1:] / whole[0, 0]

    # The noise's variance is eliminated, since it has no bound.
    gradient = found.values[: len(ratios)] - lost + beside * noise_lost
    hessian = expected - np.outer(beside, whole[0, 1:])
    chart = covariances.chart(ratios[None], gradient[None])
    step = newton_step(chart, gradient, chart.matrix(hessian))[0][0]
    noise = noise_lost / whole[0, 0] - beside @ step
    inflation = 1 + max(noise, 0.0) * _unevenness(model, found, covariance)
    ratios = covariances.project((ratios + step)[None] / inflation**2)[0]
    left = np.append(gradient + hessian @ step, 0 * coefficients)
    return Correction(np.append(ratios, coefficients / inflation), left)


def corrected_peak(
    likelihood: MarginalLikelihood, peak: Slope, hessian: Floats, corrected: Correction
) -> tuple[Slope, Floats]:
    """With a Hessian that changes as the linear model's does, from ML's to REML's."""
    found = likelihood.model.gradient(corrected.parameters, likelihood.fineness)
    slope = likelihood.charted(corrected.parameters, found._replace(values=corrected.gradient))
    covariance, _, expected = _restricted(found)
    wanted = slope.chart.matrix(block_diag(expected, 2 * np.linalg.inv(covariance)))
    turn = peak.chart.coordinates(slope.chart.back(np.eye(len(wanted))))
    sizes, axes = eigh(wanted, working := turn @ peak.working @ turn.T)
    change = working @ axes * np.sqrt(sizes) @ axes.T @ turn
    return slope, change @ hessian @ change.T


def _restricted(found: Gradient) -> tuple[Floats, Floats, Floats]:
    """C, and then tr PVₖ and tr PVⱼPVₖ, where P has the fixed columns projected out."""
    covariance = np.asarray(np.linalg.inv(found.terms.products[0, 2:, 2:]), np.float64)
    traces, expected, _ = projected_traces(found.terms, np.pad(covariance, (2, 0))[None])
    return covariance, traces[0], expected[0]


def _unevenness(model: LogisticModel, found: Gradient, covariance: Floats) -> float:
    """The answers' mean leverage when each counts by its information w, over its plain mean.

    Noise of variance c flattens the log odds by c·w, which is an answer's leverage.
    """
    cells, weights = model.cells, found.row_weights
    leverages = (
        np.einsum("ar,ar->r", covariance @ cells.fixed, cells.fixed) * weights / cells.trials
    )
    return float(
        np.average(leverages, weights=weights) / np.average(leverages, weights=cells.trials)
    )
