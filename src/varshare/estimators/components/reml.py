"""REML variance components and their shares, for any number of outcomes on one design."""

from collections.abc import Sequence
from enum import IntEnum
from functools import partial
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Batch, Groups
from varshare.errors import VarshareError
from varshare.estimators.components.design import Design
from varshare.estimators.components.fixed import fixed_basis, near_one, reach
from varshare.estimators.components.likelihood import Columns, Point, evaluate, level_weights
from varshare.estimators.components.newton import RIDGE, Peak, climb, scoring_step
from varshare.estimators.components.tails import measure_tails
from varshare.intervals.mean_squares import MeanSquares, ratio_limits
from varshare.present import words
from varshare.runtime.threads import ordered_map, single_threaded_blas

# Outcomes are fitted in chunks whose arrays stay in cache, yet dwarf the Python work around them.
CHUNK_CELLS = 1 << 18
# Less information than this part of the whole is rounding error.
INDISTINCT = 1e-9
NOTHING_LEFT = 1e-24


class Status(IntEnum):
    FITTED = 0
    CONSTANT = 1
    ALL_GIVEN = 2
    """The fixed columns explain the whole outcome."""
    NOT_CONVERGED = 3


class Ratios(NamedTuple):
    """Shares to find: a row of weights for each, on the factors and then the residual."""

    numerators: Floats
    denominators: Floats

    @staticmethod
    def usual(factors: int) -> "Ratios":
        """Each factor's share, then the residual's, then that of all the factors together."""
        each = np.eye(factors + 1)
        return Ratios(np.vstack([each, 1 - each[-1]]), np.ones((factors + 2, factors + 1)))

    def of(self, variances: Floats) -> Floats:
        return (variances @ self.numerators.T) / (variances @ self.denominators.T)


class Fits(NamedTuple):
    """One row per outcome, which is NaN unless its status is `FITTED`."""

    status: Codes
    variances: Floats
    """The factors' in the order given, then the residual's."""
    shares: Floats
    raws: Floats
    """The shares after one more scoring step, which may take a variance below 0."""
    limits: Floats
    """Outcomes by shares by (low, high). NaN without a confidence level."""


def design_of(names: Sequence[str], factors: Sequence[Groups], batch: Batch) -> Design:
    """The design of a batch, with its role `given` and its counts. Refuses an ambiguous one."""
    with single_threaded_blas(), np.errstate(all="ignore"):
        design = Design(names, factors, fixed_basis(batch), batch.counts)
        _require_distinct(design)
    return design


def fit_components(
    design: Design, outcomes: Floats, confidence_level: float | None, ratios: Ratios | None = None
) -> Fits:
    """`outcomes` is rows by outcomes, all finite. Each is fitted as if it were alone."""
    fit = partial(_fit, design, confidence_level, ratios or Ratios.usual(len(design.names)))
    with single_threaded_blas():
        pieces = list(ordered_map(fit, chunks(design, outcomes)))
    return Fits(*map(np.concatenate, zip(*pieces, strict=True)))


def chunks(design: Design, outcomes: Floats) -> list[Floats]:
    width = max(CHUNK_CELLS // design.cells_per_outcome, 1)
    return [outcomes.T[start : start + width] for start in range(0, outcomes.shape[1], width)]


def standardise(design: Design, outcomes: Floats) -> tuple[Floats, Floats, Codes]:
    """Outcomes in rows, less their fixed effects and scaled; the former variances; the statuses."""
    outcomes = np.ascontiguousarray(outcomes)
    values, chances = near_one(outcomes), design.counts / design.counts.sum()
    whole = values**2 @ chances
    values -= (values @ (design.fixed * chances).T) @ design.fixed
    left = values**2 @ chances
    status = np.select(
        [whole == 0, left <= NOTHING_LEFT * whole], [Status.CONSTANT, Status.ALL_GIVEN]
    )
    values /= np.sqrt(np.where(status == Status.FITTED, left, np.inf))[:, None]
    return values, left * reach(outcomes) ** 2, status


def reduce(design: Design, values: Floats) -> tuple[Columns, Floats]:
    """Standardised outcomes beside the fixed columns, and their deviations within levels."""
    own, fixed = design.sums(values), design.fixed_sums

    def beside(shared: Floats, each: Floats) -> Floats:
        both = np.empty((len(each), len(shared) + 1, each.shape[1]))
        both[:, :-1], both[:, -1] = shared, each
        return both

    counted = own.deviations * design.counts
    within = np.empty((len(values), len(design.fixed) + 1, len(design.fixed) + 1))
    within[:, :-1, :-1] = design.fixed_within
    within[:, -1, :-1] = within[:, :-1, -1] = counted @ fixed.deviations.T
    within[:, -1, -1] = np.vecdot(counted, own.deviations) + RIDGE * design.degrees
    return Columns(
        beside(fixed.means, own.means), beside(fixed.totals, own.totals), within
    ), own.deviations


@np.errstate(all="ignore")  # An outcome that fails turns to NaN, and its status says so.
def _fit(design: Design, confidence_level: float | None, ratios: Ratios, outcomes: Floats) -> Fits:
    values, scale, status = standardise(design, outcomes)
    columns, deviations = reduce(design, values)
    peak = climb(design, columns)
    relative = np.column_stack([np.ones(len(values)), peak.ratios])
    scoring = scoring_step(design, peak.point, np.ones(peak.ratios.shape, bool))
    unbounded = relative * scoring.residual[:, None]
    unbounded[:, 1:] += scoring.step

    # From the likelihood's order, which is the residual and then most levels first, to the user's.
    order = np.r_[len(design.names), design.order]
    limits = np.full((len(values), len(ratios.numerators), 2), np.nan)
    if confidence_level is not None:
        squares = MeanSquares.from_information(relative, _information(design, peak.point, relative))
        scores = [(peak.point.level_scores, level_weights(design, peak.ratios))]
        for slots in design.members > 0:
            scores.append((peak.point.slot_scores[:, slots], peak.point.slot_variances[:, slots]))
        tails = measure_tails(_within_squares(design, peak, deviations), design.sizes, scores)
        weights = (side[:, order] for side in ratios)
        limits = ratio_limits(squares, tails, next(weights), next(weights), confidence_level)
    relative[scoring.vanished, 0] = 0.0
    variances = relative[:, np.argsort(order)] * (peak.squares / design.degrees)[:, None]
    shares = ratios.of(variances)
    bounded = (peak.ratios == 0).any(axis=1, keepdims=True)
    raws = np.where(bounded, ratios.of(unbounded[:, np.argsort(order)]), shares)
    limits[..., 0], limits[..., 1] = (
        np.minimum(limits[..., 0], shares),
        np.maximum(limits[..., 1], shares),
    )

    status[(status == Status.FITTED) & ~peak.converged] = Status.NOT_CONVERGED
    figures = variances * scale[:, None], shares, raws, limits
    for figure in figures:
        figure[status != Status.FITTED] = np.nan
    return Fits(status, *figures)


def _within_squares(design: Design, peak: Peak, deviations: Floats) -> Floats:
    """Each absorbed level's sum of squared residuals about their mean."""
    residuals = deviations + peak.point.combination[:, :-1] @ design.fixed_sums.deviations
    if len(design.members):
        effects = (peak.evaluated[:, 1:] @ design.members) * peak.point.slot_scores
        residuals = design.residuals(residuals, effects)
    squares: Floats = residuals**2 @ design.by_level
    return squares


def _information(design: Design, point: Point, relative: Floats) -> Floats:
    """½ tr PVⱼPVₖ with the residual's V = I first, which follows from PHP = P."""
    information = np.empty((*relative.shape, relative.shape[1]))
    ratios = relative[:, 1:]
    mixed = point.traces - (point.expected @ ratios[:, :, None])[:, :, 0]
    information[:, 1:, 1:] = point.expected
    information[:, 0, 1:] = information[:, 1:, 0] = mixed
    information[:, 0, 0] = design.degrees - np.vecdot(ratios, point.traces + mixed)
    return information / 2


def _require_distinct(design: Design) -> None:
    names = ["the residual", *(repr(design.names[position]) for position in design.order)]
    for name, levels in zip(design.names, design.levels, strict=True):
        if levels == 1:
            raise VarshareError(
                f"All rows have the same {name!r}, so nothing shows how its levels differ. "
                "Leave it out, or choose a column that varies."
            )
        if levels == design.counts.sum():
            raise VarshareError(
                f"Every row has its own {name!r}, so it cannot be told apart from the residual. "
                "Leave it out, or add repeated rows."
            )
    relative = np.ones((1, len(names)))
    point = evaluate(design, reduce(design, np.zeros((1, len(design.codes))))[0], relative[:, 1:])
    if (hidden := ~(point.traces[0] > INDISTINCT)).any():
        raise VarshareError(
            f"{names[1 + int(hidden.argmax())]} cannot be told apart from the given columns, "
            "which fix the mean of each of its levels. Leave it out of one or the other."
        )
    information = _information(design, point, relative)[0]
    spread = np.sqrt(information.diagonal())
    sizes, directions = np.linalg.eigh(information / spread / spread[:, None])
    if sizes[0] < INDISTINCT:
        alike = [n for n, part in zip(names, directions[:, 0], strict=True) if part**2 > INDISTINCT]
        raise VarshareError(
            f"The variances of {words.listing(alike)} cannot be told apart, since they "
            "divide the rows in the same way. Leave one out, or add rows in which they differ."
        )
