"""Which predictor explains how much, whatever their order."""

import math
from functools import partial
from numbers import Integral
from typing import Any, Unpack

import numpy as np

from varshare.calls.common import refusals
from varshare.calls.common.bundles import bundles_of, columns_of, interactions_of
from varshare.calls.common.dependence import Analysis, under_design
from varshare.calls.common.formula.arguments import for_apportion
from varshare.calls.common.formula.decorator import with_formula
from varshare.calls.common.opener import design_options, open_call
from varshare.calls.common.segments.decorator import segmented
from varshare.data.correlations import read_correlations, refuse_correlations_as_rows
from varshare.data.source import Reading, Role
from varshare.data.table import Table
from varshare.data.terms.inputs import has_terms
from varshare.errors import VarshareError, option
from varshare.inference.design import SamplingDesign
from varshare.inference.interval import Interval, clip
from varshare.models.linear.fitted_rows import signal_and_residual
from varshare.models.linear.lack_of_fit import missed_part
from varshare.models.linear.least_squares import Solution
from varshare.models.linear.share import LinearShares, fit_outcomes
from varshare.models.shapley.decomposition import shapley_values
from varshare.models.shapley.sample import (
    BASIS,
    GameSample,
    NestedFit,
    Players,
    sample_of_correlations,
    sample_of_rows,
)
from varshare.present import words
from varshare.results.apportion import ApportionResult, missed_note, parts_and_notes
from varshare.results.base import provenance
from varshare.results.notes import few_rows_note, matched_sets_notes
from varshare.runtime.seeds import seeded
from varshare.runtime.threads import single_threaded_blas
from varshare.summaries.capacity import MOST_COLUMNS

# Where pure noise would be fitted this well, the adjustment magnifies errors past any meaning.
MOST_NULL_R_SQUARED = 0.99
# A column of correlations has a spread below this, and a standardised outcome does not.
MOST_SPREAD = 0.9
# More rows would find smaller departures from a line, which matter less to a ranking.
CHECKED_ROWS, CHECKED_CELLS, ROWS_PER_TERM, SMALLEST_GAP = 2_000, 100_000, 3, 0.03
METHOD = (
    "The Shapley (LMG) decomposition of the adjusted R² of a linear model: each predictor's gain, "
    "averaged over {orders} of the predictors, with intervals from inverting a test that uses "
    "{how}."
)


@with_formula(for_apportion)
@segmented
def apportion(
    data: Any = None,
    y: Any = None,
    x: Any = None,
    *,
    given: Any = None,
    n: int | None = None,
    weights: Any = None,
    counts: Any = None,
    cluster: Any = None,
    strata: Any = None,
    time: Any = None,
    confidence_level: float | None = 0.95,
    rng: Any = 0,
    **reading: Unpack[Reading],
) -> ApportionResult:
    """How does the linear share of `y`'s variance divide between the predictors in `x`?

    Each part lies from 0 to 1, and the parts' unclipped `raw` values add up to the total's. A
    category is one predictor, and so is a bundle: `x={"background": ["age", "sex"], ...}`.

    A predictor's part is its gain in adjusted R², averaged over every order in which the
    predictors could enter (the Shapley value). Beyond 28 predictors the orders are sampled with
    `rng`. In R, `relaimpo::calc.relimp(type = "lmg")` gives the field `lmg`.

    A formula can stand in place of `y` and `x`, and 'a:b' is a term among any names. An
    interaction enters with what its margins lack, so no centring or coding changes its part.

    For subjects under several conditions, put the subject in `x` or in `given`.

    `given` columns enter first, and shares are still of the total variance. With `n`, the `data`
    is a correlation matrix of that many rows. `weights` are survey weights, `counts` say how often
    each row occurred, and `cluster`, `strata` and `time` are as in `fit`. `confidence_level=None`
    skips the intervals, and the check that a linear model suits the data.

    >>> import varshare as vs
    >>> rows = {"a": [0, 0, 0, 0, 1, 1, 1, 1], "b": [0, 0, 0, 1, 0, 1, 1, 1]}
    >>> result = vs.apportion(y=[1, 2, 3, 5, 4, 7, 8, 9], x=rows)
    >>> {name: round(part.lmg, 3) for name, part in result.parts.items()}
    {'a': 0.386, 'b': 0.539}
    """
    design = design_options(weights, counts, cluster, strata, time)
    table = _open(data, y, columns_of(data, x), given, n, reading, confidence_level, design)
    analyse = partial(_analyse, data, x, given, n, rng, confidence_level)
    if n is not None:
        return analyse(table).result
    return under_design(table, analyse, confidence_level)


def _analyse(
    data: Any,
    x: Any,
    given: Any,
    n: int | None,
    rng: Any,
    confidence_level: float | None,
    table: Table,
) -> Analysis[ApportionResult]:
    names, members = bundles_of(table, data, x)
    fields = [field for role in BASIS.x for field in table.fields if field.role == role]
    is_number = [field.kind == "number" for field in fields for _ in field.names]
    players = Players(is_number, len(table.names("given")), members, interactions_of(table))
    solution: Any = None
    with single_threaded_blas():
        if n is None:
            solution, sample = _from_rows(table, players, confidence_level)
        else:
            sample = _from_correlations(table, players, n, confidence_level)
        found = shapley_values(sample, rng, confidence_level)
        joined = [[at - players.given for at in own] for own, _ in players.interactions]
        is_interaction = np.array([its in joined for its in members])
        parts, notes = parts_and_notes(
            names, found, sample.full.r_squared, given is not None, is_interaction
        )
        if confidence_level is not None and n is None:
            notes += _check_linearity(table, sample.full, seeded(rng))
            notes += matched_sets_notes(table, sample.sets)
    if sample.few_rows_carry:
        notes.append(few_rows_note(f"the variance in {table.names('y')[0]}"))
    raw, interval = sample.full.adjusted - found.given_share, sample.interval
    if (given is not None or found.by_subject) and found.limits is not None:
        interval = Interval(*found.limits[-1].tolist())
    bundles = {"x": x} if data is not None and columns_of(data, x) is not x else {}
    known = provenance("apportion", table, notes, confidence_level, n=n, rng=rng, **bundles)
    known["n"] = sample.n
    result = ApportionResult(
        share=clip(raw),
        unexplained=clip(1 - sample.full.adjusted),
        interval=interval,
        raw=raw,
        r_squared=max(sample.full.r_squared - sample.given.r_squared, 0.0),
        given_share=None if given is None else clip(found.given_share),
        parts=parts,
        sampling_error=found.sampling_error,
        method=METHOD.format(
            orders="a sample of the orders" if found.sampling_error else "every order",
            how=f"each {'subject' if found.by_subject else sample.design.unit}'s influence"
            if n is None
            else "the variances of normal data",
        ),
        **known,
    )
    return Analysis(result, partial(signal_and_residual, solution))


def _open(
    data: Any,
    y: Any,
    x: Any,
    given: Any,
    n: int | None,
    reading: Reading,
    level: float | None,
    design: dict[str, Any],
) -> Table:
    outcome, predictor = Role(y, "number"), Role(x, "either", many=True)
    if n is not None:
        for name in (
            name for name, value in design.items() if value is not None and value is not False
        ):
            raise VarshareError(
                f"With {option('n')}, the data is a correlation matrix, which has no rows for "
                f"{option(name)} to describe. Leave out one of the two."
            )
        if data is None:
            raise VarshareError(
                "With n, pass the correlation matrix first, then its columns' names."
            )
        if any(map(has_terms, (y, x, given))):
            raise VarshareError(
                f"With {option('n')}, the data is a correlation matrix, which has no rows to "
                "compute a transform or an interaction from. Name its columns alone."
            )
        if isinstance(data, np.ndarray | list) and np.ndim(data) == 2:
            data = dict(enumerate(np.transpose(data)))
        outcome, predictor = Role(y, "number", False, "keep"), Role(x, "number", True, "keep")
    roles = {"y": outcome, "x": predictor}
    if given is not None:
        roles["given"] = predictor._replace(given=given)
    return open_call(data, roles, reading, level, invariant=True, **design)


def _from_correlations(table: Table, players: Players, n: int, level: float | None) -> GameSample:
    if not isinstance(n, Integral) or n < 3:
        raise VarshareError(
            f"n is {n!r}. Pass the number of rows behind the correlations, which is 3 or more."
        )
    sample = sample_of_correlations(read_correlations(table), players, int(n), level)
    if (terms := sample.full.model_df) + 1 >= n:
        raise VarshareError(
            f"n is {n:,}, but {terms:,} predictors need at least {terms + 2:,} rows. "
            "Check n, or use fewer predictors."
        )
    return sample


def _from_rows(table: Table, players: Players, level: float | None) -> tuple[Solution, GameSample]:
    design = SamplingDesign.of(table)
    solution, shares = fit_outcomes(table.fold, BASIS, design, level)
    spread = math.sqrt(max(solution.total[0], 0.0) / table.n) * solution.outcome_unit[0]
    if design.is_simple and spread < MOST_SPREAD:
        refuse_correlations_as_rows(table)
    _require_estimate(table, design, solution, shares)
    return solution, sample_of_rows(table.fold, solution, shares, players, design, table.n)


def _require_estimate(
    table: Table, design: SamplingDesign, solution: Solution, shares: LinearShares
) -> None:
    if table.n > 1 and not solution.total[0] > 0:
        raise refusals.constant_outcome(table.names("y")[0], solution.mean, table.n)
    refusals.require_rows(table, max(solution.rank + 1, 3))
    too_close = not design.is_simple and shares.null_r_squared[0] > MOST_NULL_R_SQUARED
    if np.isnan(shares.adjusted[0]) or too_close:
        if not design.clustered:
            raise VarshareError(
                f"A few rows have nearly all the weight of {table.names('weights')[0]!r}, too few "
                "for these predictors. Check the weights, or use fewer predictors."
            )
        raise VarshareError(
            f"The fit passes through the mean of every cluster of "
            f"{words.quoted(table.names('cluster'))}, "
            "so nothing shows what it would find by chance. Add clusters, or leave out the "
            "predictors that tell them apart."
        )
    levels = sum(np.count_nonzero(sums[:, 0]) - 1 for sums in solution.products.levels)
    if (terms := solution.numeric_columns + levels) > MOST_COLUMNS:
        raise VarshareError(
            f"The predictors have {terms:,} terms (numeric columns and levels of categories), and "
            f"the limit is {MOST_COLUMNS:,}. Use fewer, or merge rare levels."
        )


def _check_linearity(table: Table, fit: NestedFit, rng: np.random.Generator) -> list[str]:
    """A note, if a linear model misses so much of the relation that its ranking would mislead."""
    if table.on_cluster:
        return [
            "The rows stayed on the cluster, so nothing checked that a linear model suits them."
        ]
    unexplained, needed = min(1 - fit.adjusted, 1.0), ROWS_PER_TERM * fit.model_df
    if unexplained < SMALLEST_GAP:
        return []
    if needed > CHECKED_ROWS:
        return ["There are too many terms to check that a linear model suits the data."]
    rows = min(CHECKED_ROWS, max(CHECKED_CELLS // table.width, needed))
    gap = unexplained * missed_part(table.sample(rows, int(rng.integers(2**32))), BASIS)
    return [missed_note(1 - unexplained, gap)] if gap >= SMALLEST_GAP else []
