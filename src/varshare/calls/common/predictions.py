"""Open a table of given predictions, and refuse those that cannot be scored."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

from varshare.calls.common import refusals
from varshare.calls.common.opener import open_call
from varshare.data.source import Reading, Role
from varshare.data.table import Table
from varshare.errors import VarshareError
from varshare.inference.design import SamplingDesign
from varshare.inference.ratio import LossRatio
from varshare.inference.variance import MeanEstimates
from varshare.models.predictions.losses import loss_ratios, mean_losses
from varshare.summaries.cell_sums import CellSums, Fitted
from varshare.summaries.error_moments import ErrorMoments

# Beyond this ratio of SSE to SST, the squares of both no longer fit in a float.
FARTHEST = 1e100


def constant_baseline(baseline: Any) -> float | None:
    if baseline is None or not isinstance(baseline, Real):
        return None
    if not math.isfinite(baseline):
        raise VarshareError(f"The baseline is {baseline}. Pass a finite number, or a column.")
    return float(baseline)


def open_predictions(
    data: Any,
    y: Any,
    predictions: dict[str, Any],
    baseline: Any,
    reading: Reading,
    level: float | None,
    **design: Any,
) -> Table:
    if baseline is not None and constant_baseline(baseline) is None:
        predictions = {**predictions, "baseline": baseline}
    roles = {"y": Role(y, "number", many=True)}
    roles |= {name: Role(given, "number", True, "refuse") for name, given in predictions.items()}
    table = open_call(data, roles, reading, level, **design)
    outputs = len(table.names("y"))
    for name in predictions:
        width = len(table.names(name))
        if width != outputs and (name, width) != ("baseline", 1):
            raise VarshareError(
                f"y and {name} have {outputs} and {width} columns. Pass one column of predictions "
                "for each outcome. To weigh two models against each other, use compare."
            )
    return table


def checked_ratios(
    table: Table,
    moments: Sequence[ErrorMoments],
    fitted: Fitted,
    level: float | None,
    blocks: CellSums | None = None,
) -> tuple[list[LossRatio], MeanEstimates | None]:
    """For each output, or for each of two rivals. Then any means of the rivals' difference."""
    paired, means = table.has("b"), None
    require_scorable(moments, table.names("y") * (1 + paired), table.n)
    # Only an interval depends on the design.
    if level is not None and not SamplingDesign.of(table).independent_rows:
        means = mean_losses(table.fold, fitted, moments, paired, blocks)
    ratios = loss_ratios(moments, means)
    if level is not None:
        refusals.require_clusters(table, ratios[0].effective_n)
    return ratios, means[-1] if means and paired else None


def require_scorable(moments: Sequence[ErrorMoments], names: Sequence[str], n: int) -> None:
    if n < 2:
        raise VarshareError(
            f"Too few rows: {n} can be used, and a score needs at least 2. Add rows."
        )
    for name, summary in zip(names, moments, strict=True):
        if summary.error > FARTHEST * summary.total > 0:
            raise VarshareError(
                f"The predictions of {name!r} are too far from it to compute with. "
                "Check that both are in the same unit."
            )
        if summary.total > 0:
            continue
        if summary.y_origin is not None:
            raise refusals.constant_outcome(name, summary.y_origin, n)
        raise VarshareError(
            f"The baseline equals {name!r} on every row, so it leaves nothing to explain. "
            "Choose another baseline."
        )
