"""The definition applied directly, with each distinct X as a group."""

import math
from functools import partial
from typing import Any, NoReturn, Unpack

from varshare.arrays import Codes
from varshare.calls.common import refusals
from varshare.calls.common.dependence import Analysis, under_design
from varshare.calls.common.opener import design_options, open_call
from varshare.calls.common.segments.decorator import segmented
from varshare.data.source import Reading, Role
from varshare.data.table import Table
from varshare.errors import VarshareError
from varshare.inference.design import SamplingDesign
from varshare.inference.interval import clip
from varshare.inference.noncentral import steiger_interval
from varshare.inference.share import share_interval
from varshare.inference.tails import few_rows_carry
from varshare.models.groups.anova import anova
from varshare.models.groups.clustered import leave_clusters_out
from varshare.models.groups.fitted import GroupMeans
from varshare.models.groups.leave_out import leave_rows_out, variance_of
from varshare.models.groups.pooling import Pooled, pool
from varshare.present import words
from varshare.results.base import provenance
from varshare.results.groups import CLUSTERED, METHOD, GroupsResult, groups_notes
from varshare.results.notes import few_rows_note
from varshare.summaries.cell_moments import CellMoments, cells_in_blocks
from varshare.summaries.cell_sums import CellSums
from varshare.summaries.group_moments import GroupMoments


@segmented
def groups(
    data: Any = None,
    y: Any = None,
    x: Any = None,
    *,
    weights: Any = None,
    counts: Any = None,
    cluster: Any = None,
    strata: Any = None,
    time: Any = None,
    confidence_level: float | None = 0.95,
    **reading: Unpack[Reading],
) -> GroupsResult:
    """How much of the variance in `y` do the groups in `x` explain?

    The share lies from 0 to 1. Each distinct value of `x`, or combination of several, is a group,
    numbers included. If no value repeats, the call refuses: use `explain`.

    share = 1 − Σ (n_g/n)·s_g² / s², where group g has n_g of the n rows and the variance s_g², and
    s² is the variance of all rows. It is unbiased with small, unequal and unequally noisy groups.
    In R, `effectsize::eta_squared(aov(y ~ x))` gives the field `eta_squared`.

    `data` is a path or a table, and then `y` and `x` name its columns; without it they are arrays.
    `weights` are survey weights, `counts` say how often each row occurred, `cluster` marks rows
    that belong together, and `strata` are a survey's. `time` orders a series. Without it, an
    interval widens where the residuals are serial, unless `time=False`.
    `confidence_level=None` skips the intervals.

    >>> import varshare as vs
    >>> result = vs.groups(y=[1, 2, 3, 7, 8, 9], x=["a", "a", "a", "b", "b", "b"])
    >>> round(result.share, 3), round(result.eta_squared, 3)
    (0.914, 0.931)
    """
    roles = {"y": Role(y, "number"), "x": Role(x, "group", many=True)}
    design = design_options(weights, counts, cluster, strata, time)
    crossings = {"group": ["x"]} | ({} if cluster is None else {"cell": ["group", "cluster"]})
    table = open_call(data, roles, reading, confidence_level, **design, crossings=crossings)
    return under_design(table, partial(_analyse, confidence_level), confidence_level)


def _analyse(confidence_level: float | None, table: Table) -> Analysis[GroupsResult]:
    if not table.has("cluster"):
        moments = table.fold(partial(GroupMoments.add, y="y", by="group"))
        return _of_moments(confidence_level, table, moments, None)
    cells = table.fold(CellMoments.add)
    (parents,) = table.crossed_pairs("cell")
    return _of_moments(confidence_level, table, cells.groups, (cells, parents))


def _in_blocks(
    confidence_level: float | None, moments: GroupMoments, table: Table, blocks: CellSums
) -> Analysis[GroupsResult]:
    cells = cells_in_blocks(table.fold, moments, len(blocks.rows))
    return _of_moments(confidence_level, table, moments, cells)


def _of_moments(
    confidence_level: float | None,
    table: Table,
    moments: GroupMoments,
    cells: tuple[CellMoments, Codes] | None,
) -> Analysis[GroupsResult]:
    design, pooled = SamplingDesign.of(table), pool(moments)
    _require_comparison(table, moments, pooled)
    estimate, variance = leave_rows_out(pooled), None
    if cells is not None:
        estimate, variance = leave_clusters_out(*cells, pooled) or _refuse_nested(table)

    classical, notes = anova(pooled), groups_notes(table, pooled, estimate)
    f = classical.f if pooled.within and not design.clustered else None
    degrees = float(classical.df_between), classical.df_within
    interval, classical_interval, means = None, None, GroupMeans(moments, pooled.mean)
    if confidence_level is not None:
        variance = variance or variance_of(pooled)
        if design.stratified and not design.clustered:
            variance = variance.within_strata(means.means_of_squares(table.fold))
        interval = share_interval(estimate.raw, variance, confidence_level)
        if f is not None:
            classical_interval = steiger_interval(f, *degrees, pooled.effective_n, confidence_level)
        if few_rows_carry(pooled.between + pooled.within, pooled.fourths, pooled.effective_n):
            notes.append(few_rows_note(f"the variance in {table.names('y')[0]}"))
    result = GroupsResult(
        share=clip(estimate.raw),
        unexplained=clip(estimate.remaining / estimate.total),
        interval=interval,
        raw=estimate.raw,
        eta_squared=classical.eta_squared,
        epsilon_squared=classical.epsilon_squared,
        omega_squared=classical.omega_squared,
        f=f,
        p_value=None if f is None else float(classical.p_value),
        n_groups=int(pooled.groups),
        classical_interval=classical_interval,
        total_sd=math.sqrt(estimate.total) * moments.unit,
        _degrees=degrees,
        method=METHOD + CLUSTERED * design.clustered,
        **provenance("groups", table, notes, confidence_level),
    )
    return Analysis(result, means.at, partial(_in_blocks, confidence_level, moments))


def _require_comparison(table: Table, moments: GroupMoments, pooled: Pooled) -> None:
    if table.n > 1 and pooled.between + pooled.within == 0:
        raise refusals.constant_outcome(table.names("y")[0], moments.origin * moments.unit, table.n)
    refusals.require_rows(table, 3)
    refusals.require_groups(table, pooled.groups, has_repeats=pooled.singletons < pooled.groups)


def _refuse_nested(table: Table) -> NoReturn:
    raise VarshareError(
        f"Each group of {words.quoted(table.names('x'))} lies within one cluster of "
        f"{words.quoted(table.names('cluster'))}, so a group's effect cannot be told from its "
        "cluster's. Use components for the share of the clusters themselves."
    )
