"""First guesses at the directions along which the residuals slope, bend or oscillate."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats

RANDOM_WAVES = 500
TRIAL_ROWS = 1500
# Waves of these frequencies are tried along every signed sum of three axes, or four of a few.
SUM_FREQUENCIES = (1.4, 2.6, 4.2)
MOST_FOR_TRIPLES, MOST_FOR_FOURS = 32, 12
# How many waves survive each step of the climb.
SURVIVORS = (20, 16, 12, 8, 6, 4, 2)
# Standardised values are capped here, so that outlying rows do not set a direction.
FURTHEST = 4.0


class Start(NamedTuple):
    direction: Floats
    frequency: float = 0.0


def directions(features: Floats, residual: Floats) -> Iterator[Start]:
    """`features` are standardised, a row each. `residual` is multiplied by the weights."""
    sizes, vectors = np.linalg.eigh(features @ features.T / features.shape[1])
    kept = sizes > 1e-6 * sizes[-1]
    whitener = (vectors[:, kept] / np.sqrt(sizes[kept])) @ vectors[:, kept].T
    white = np.clip(whitener @ features, -FURTHEST, FURTHEST)
    # The first three Hermite moments (Stein's identity): a slope, a twist and the curvatures.
    yield Start(white @ residual @ whitener)
    yield Start((white * (np.square(white).sum(axis=0) - len(white) - 2)) @ residual @ whitener)
    curvatures, bends = np.linalg.eigh((white * residual) @ white.T)
    yield from map(Start, bends.T[np.argsort(-np.abs(curvatures))[:2]] @ whitener)

    points, values = (part[..., :TRIAL_ROWS].astype(np.float32) for part in (white, residual))
    trials = np.vstack([_random_waves(len(white)), *_summed_waves(points, values)])
    for wave in _loudest(trials, points, values):
        yield Start(wave @ whitener, float(np.linalg.norm(wave)))


def _random_waves(width: int) -> Floats:
    rng, count = np.random.default_rng(0), RANDOM_WAVES * (3 if width in (3, 4) else 1)
    trials = rng.standard_normal((count, width)) * (rng.random((count, width)) < 3 / width + 0.2)
    frequencies = 1.5 + (2.5 + 40 / width**1.5) * rng.random((count, 1)) ** 0.7
    return trials * frequencies / (np.linalg.norm(trials, axis=1, keepdims=True) + 1e-9)  # type: ignore[no-any-return]


def _summed_waves(points: np.ndarray, values: np.ndarray) -> Iterator[Floats]:
    """A wave of a sum is a product of waves, so one matrix product tries them all."""
    width = min(len(points), MOST_FOR_TRIPLES)
    if width < 5:  # Random waves cover so few axes.
        return
    signed = np.vstack([np.eye(width, len(points)), -np.eye(width, len(points))])
    a, b = np.triu_indices(width, 1)
    a, b = np.tile(a, 2), np.concatenate([b, b + width])
    for frequency in SUM_FREQUENCIES:
        phases = frequency * points[:width]
        single = np.cos(phases) + 1j * np.sin(phases)
        single = np.vstack([single, single.conj()])
        pairs, tails, tail_vectors = single[a] * single[b], single, signed
        if width <= MOST_FOR_FOURS and frequency < SUM_FREQUENCIES[-1]:
            tails = np.vstack([single, pairs])
            tail_vectors = np.vstack([signed, signed[a] + signed[b]])
        power = np.abs(pairs @ (tails * values).T)
        pair, tail = np.divmod(np.argpartition(-power, 12, axis=None)[:12], len(tails))
        yield frequency * np.unique(signed[a[pair]] + signed[b[pair]] + tail_vectors[tail], axis=0)


def _loudest(trials: Floats, points: np.ndarray, values: np.ndarray) -> Floats:
    """Climbs the power of the residuals' Fourier transform from the best of the trials."""
    for survivors in SURVIVORS:
        phases = trials.astype(np.float32) @ points
        cosines, sines = np.cos(phases), np.sin(phases)
        real, imaginary = cosines @ values, sines @ values
        power = real**2 + imaginary**2 + 1e-30
        best = np.argsort(-power, kind="stable")[:survivors]
        pull = (imaginary[best, None] * cosines[best] - real[best, None] * sines[best]) * values
        trials = trials[best] + 0.8 * (pull @ points.T) / power[best, None]
    return trials
