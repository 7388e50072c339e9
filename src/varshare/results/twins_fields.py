"""The fields and notes of a `TwinsResult`, with and without a zygosity."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from varshare.models.twins.biometric import MODELS, BiometricFit, TwinLikelihood, likelihood_ratio_p
from varshare.models.twins.kin import Kin, is_identified
from varshare.models.twins.liability import LiabilityLikelihood
from varshare.models.twins.pairs import PairVariances, TwinShare, pair_share
from varshare.notes import serious
from varshare.results.twins import TwinModel, TwinPart
from varshare.summaries.pair_moments import COMPLETE, LONE, PairMoments
from varshare.summaries.scale import Scale

# Half of all purely additive traits lean towards dominance, so a note needs more than that.
NOTABLE_P = 0.05
PAIRS_METHOD = (
    "Fisher's intraclass correlation: one minus the squared differences within pairs over the "
    "squared deviations from the common mean. The interval combines chi-square limits on the two "
    "mean squares, whose degrees of freedom allow for the sample's fourth moments."
)
MODEL_METHOD = (
    "The {} model with one mean and non-negative variances, by full-information maximum "
    "likelihood. The intervals are profile-likelihood intervals whose threshold is raised by the "
    "ratio of the score's sandwich variance to its normal one, which allows for heavy tails."
)
LIABILITY_METHOD = (
    "{} on the liability scale, with one threshold, by maximum likelihood. The intervals are "
    "profile-likelihood intervals."
)


def tetrachoric_fields(likelihood: TwinLikelihood, level: float | None) -> dict[str, Any]:
    """What a pair has in common is the C of a CE model."""
    shared = likelihood.parts("CE", likelihood.fit("CE"), level)["C"]
    parts = {"pair": shared, "residual": shared.complement()}
    method = LIABILITY_METHOD.format(
        "The tetrachoric correlation: the share that pairs have in common"
    )
    return _shares(Scale(0.0, 1.0), shared, parts, 0.0, 1.0) | {"method": method}


def pair_fields(
    moments: PairMoments, pairs: PairVariances, level: float | None
) -> tuple[dict[str, Any], list[str]]:
    shared = pair_share(pairs, level)
    parts = {"pair": shared, "residual": shared.complement()}
    notes = []
    if pairs.within == 0:
        notes.append("No pair differs at all. Check that one twin's value was not entered twice.")
    return _shares(moments.scale, shared, parts, pairs.mean, pairs.variance) | {
        "method": PAIRS_METHOD
    }, notes


def model_fields(
    moments: PairMoments,
    likelihood: TwinLikelihood,
    kin: Sequence[Kin],
    model: str,
    level: float | None,
    weighted: bool,
) -> tuple[dict[str, Any], list[str]]:
    related, liability = likelihood.relatedness, isinstance(likelihood, LiabilityLikelihood)
    scale = Scale(0.0, 1.0) if liability else moments.scale
    fits = {name: likelihood.fit(name) for name in MODELS if is_identified(name, related)}
    fit, parts = fits[model], likelihood.parts(model, fits[model], level)
    genes = (
        parts["E"].complement()
        if model == "ADE"
        else parts.get("A", TwinShare(0.0, 0.0, None, None))
    )
    people = 2 * moments.count(COMPLETE) + moments.count(LONE)
    in_units = None if weighted else 2 * people * math.log(scale.unit)
    models = _comparison(fits, model, in_units, liability)
    correlations = dict(zip((each.name for each in kin), likelihood.correlations(), strict=True))
    mz, dz = (correlations[kin[related.index(r)].name] if r in related else None for r in (1, 0.5))
    notes = _model_notes(model, weighted)
    if {1, 0.5} <= set(related):
        notes += _twin_notes(model, mz, dz, fits)
    method = LIABILITY_METHOD.format("The {} model") if liability else MODEL_METHOD
    return _shares(scale, genes, parts, fit.mean, fit.total) | {
        "n_single": moments.count(LONE),
        "model": model,
        "pairs": {each.name: moments.count(COMPLETE, kind) for kind, each in enumerate(kin)},
        "correlations": correlations,
        "falconer": None if mz is None or dz is None else 2 * (mz - dz),
        "minus_2_log_likelihood": models[model].minus_2_log_likelihood,
        "models": models,
        "method": method.format(model),
    }, notes


def _shares(
    scale: Scale,
    main: TwinShare,
    parts: Mapping[str, TwinShare],
    mean: float,
    variance: float,
) -> dict[str, Any]:
    """`mean` and `variance` are in that scale."""
    total = variance * scale.unit * scale.unit
    return main._asdict() | {
        "unexplained": 1 - main.share,
        "parts": {n: TwinPart(variance=p.share * total, **p._asdict()) for n, p in parts.items()},
        "mean": scale.value(mean),
    }


def _comparison(
    fits: dict[str, BiometricFit], model: str, in_units: float | None, liability: bool
) -> dict[str, TwinModel]:
    """`in_units` turns a deviance into that of the user's values; None where there is none."""
    richer = {"AE": "ADE" if model == "ADE" else "ACE", "CE": "ACE"}
    fuller = {name: fits[other] for name, other in richer.items() if other in fits}
    models = {}
    for name, fit in fits.items():
        deviance = None if in_units is None else fit.deviance + in_units
        models[name] = TwinModel(
            shares=fit.shares,
            minus_2_log_likelihood=deviance,
            aic=None if deviance is None else deviance + 2 * (len(name) + 1 - liability),
            p_value=likelihood_ratio_p(fit, fuller[name])
            if name in fuller and deviance is not None
            else None,
        )
    return models


def _model_notes(model: str, weighted: bool) -> list[str]:
    notes = []
    if model == "CE":
        notes.append("The CE model assumes that genes explain nothing, so that 0 has no interval.")
    if weighted:
        notes.append("With survey weights, −2 log likelihood, AIC and p-values are undefined.")
    return notes


def _beyond_chance(fit: BiometricFit, fuller: BiometricFit) -> bool:
    return likelihood_ratio_p(fit, fuller) < NOTABLE_P


def _twin_notes(
    model: str, mz: float | None, dz: float | None, fits: dict[str, BiometricFit]
) -> list[str]:
    notes = []
    if mz is None or dz is None:
        notes.append("One kind of pair does not vary, so Falconer's estimate is undefined.")
    elif mz < dz:
        notes.append(
            serious(
                "Fraternal pairs are more alike than identical ones, which genes cannot cause. "
                "It may be chance, or the two labels may be swapped."
            )
        )
    elif model != "ADE" and mz > max(2 * dz, 0) and _beyond_chance(fits["AE"], fits["ADE"]):
        notes.append(
            "Identical pairs are more than twice as alike as fraternal ones, which points to "
            "dominant genes rather than shared environment, and makes Falconer's estimate too "
            "high. Consider the ADE model."
        )
    elif model == "ADE" and fits["ACE"].shares["C"] > 0:
        notes.append(
            "Identical pairs are less than twice as alike as fraternal ones, which points to "
            "shared environment rather than dominant genes. Consider the ACE model."
        )
    return notes
