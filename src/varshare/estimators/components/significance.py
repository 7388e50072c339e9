"""The exact test that no sampled factor has any variance, for normal residuals."""

from functools import partial

import numpy as np
from scipy.special import fdtrc

from varshare.arrays import Floats
from varshare.estimators.components.design import Design
from varshare.estimators.components.reml import INDISTINCT, Status, chunks, standardise
from varshare.runtime.threads import ordered_map, single_threaded_blas


def p_values(design: Design, outcomes: Floats) -> Floats:
    """The F test of all the factors as if they were fixed. NaN where it is undefined."""
    with single_threaded_blas():
        roots, slot_rank = _inverse_roots(design.within[0], design.counts.max())
        totals = _rotate(design.fixed_sums.totals, roots)
        left = design.fixed_within - totals @ totals.T
        fixed_roots, fixed_rank = _inverse_roots(left[None], design.counts.sum())
        remaining = partial(_remaining, design, roots, totals, fixed_roots[0])
        unexplained = np.concatenate(list(ordered_map(remaining, chunks(design, outcomes))))
    within = design.counts.sum() - len(design.sizes) - slot_rank - fixed_rank
    between = design.degrees - within
    with np.errstate(all="ignore"):
        chances: Floats = fdtrc(between, within, (1 / unexplained - 1) * within / between)
    return chances


def _inverse_roots(blocks: Floats, scale: float) -> tuple[Floats, int]:
    """R for each block, where RR′ is its pseudo-inverse, and the total rank."""
    sizes, directions = np.linalg.eigh(blocks)
    kept = sizes > INDISTINCT * max(scale, sizes.max())
    return directions / np.sqrt(np.where(kept, sizes, np.inf))[:, None], int(kept.sum())


def _rotate(totals: Floats, roots: Floats) -> Floats:
    by_block = totals.reshape(len(totals), *roots.shape[:2]).swapaxes(0, 1)
    return (by_block @ roots).swapaxes(0, 1).reshape(totals.shape)


@np.errstate(all="ignore")
def _remaining(
    design: Design, roots: Floats, fixed_totals: Floats, fixed_roots: Floats, outcomes: Floats
) -> Floats:
    """The part of each outcome that least squares on every level leaves."""
    values, _, status = standardise(design, outcomes)
    _, deviations, totals = design.sums(values)
    counted, totals = deviations * design.counts, _rotate(totals, roots)
    fixed = (counted @ design.fixed_sums.deviations.T - totals @ fixed_totals.T) @ fixed_roots
    left = np.vecdot(counted, deviations) - np.vecdot(totals, totals) - np.vecdot(fixed, fixed)
    return np.where(status == Status.FITTED, np.clip(left / design.counts.sum(), 0, 1), np.nan)
