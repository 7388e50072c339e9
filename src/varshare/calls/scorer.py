"""`Scorer`: a score that adds up over batches."""

from functools import partial
from typing import Any, Self

from varshare.calls.common.predictions import (
    constant_baseline,
    open_predictions,
    require_scorable,
)
from varshare.data.batcher import Tally
from varshare.data.merging import merged
from varshare.errors import VarshareError
from varshare.inference.interval import check_level
from varshare.models.predictions.losses import loss_ratio
from varshare.results.origin import Origin
from varshare.results.score.predictions import Predictions, constant_text
from varshare.results.score.result import ScoreResult, score_result
from varshare.summaries.prediction_errors import OutputErrors


class Scorer:
    """`score` for rows that arrive in batches. It keeps a few sums, never the rows.

    The result is that of one `score` over all the rows, which an average of the batches' scores is
    not. `baseline` is a number. A scorer can be pickled, and merged with others in any order.

    >>> import varshare as vs
    >>> scorer = vs.Scorer().update([0, 1], [1, 0]).update([10, 11], [11, 10])
    >>> round(scorer.result().share, 4)
    0.9604
    """

    def __init__(
        self,
        *,
        baseline: float | None = None,
        multioutput: Any = "uniform_average",
        confidence_level: float | None = 0.95,
    ) -> None:
        check_level(confidence_level)
        self._baseline = constant_baseline(baseline)
        if baseline is not None and self._baseline is None:
            raise VarshareError("A Scorer's baseline must be one number. For a column, use score.")
        self._multioutput, self._confidence_level = multioutput, confidence_level
        self._outputs: OutputErrors | None = None
        self._tally = Tally()
        self._names: list[str] = []
        self._columns: dict[str, str] = {}

    def update(self, y: Any, prediction: Any, *, weights: Any = None, counts: Any = None) -> Self:
        """Add a batch. One that is refused leaves the scorer as it was."""
        table = open_predictions(
            None, y, {"prediction": prediction}, None, {}, None, weights=weights, counts=counts
        )
        build = partial(OutputErrors.of, role="prediction", baseline=self._baseline)
        outputs = table.summarise_if_any(build)
        return self._add(outputs, table.tally, table.names("y"), table.read_as())

    def merge(self, other: Self) -> Self:
        """Add the rows that `other` has seen. `other` is unchanged."""
        if other._baseline != self._baseline:
            raise VarshareError("These scorers have different baselines. Give both the same one.")
        return self._add(other._outputs, other._tally, other._names, other._columns)

    def _add(
        self, outputs: OutputErrors | None, tally: Tally, names: list[str], columns: dict[str, str]
    ) -> Self:
        if outputs is not None and self._outputs is None:
            self._outputs, self._names, self._columns = outputs, names, columns
        elif outputs is not None and self._outputs is not None:
            if len(names) != len(self._names):
                raise VarshareError(
                    f"These rows have {len(names)} outputs, but earlier ones had "
                    f"{len(self._names)}. Use one scorer for each set of outputs."
                )
            self._outputs = merged(self._outputs, outputs)
        self._tally = merged(self._tally, tally)
        return self

    def result(self) -> ScoreResult:
        """The score of every row so far. More rows may be added afterwards."""
        if self._outputs is None:
            raise VarshareError("This scorer has seen no rows. Call update(y, prediction) first.")
        moments, level = self._outputs.moments, self._confidence_level
        require_scorable(moments, self._names, self._tally.used)
        baseline = constant_text(self._baseline)
        return score_result(
            Predictions(self._names, baseline=baseline, constant=self._baseline),
            moments,
            list(map(loss_ratio, moments)),
            self._multioutput,
            n=self._tally.used,
            n_dropped=self._tally.missing,
            columns=self._columns,
            notes=(),
            confidence_level=level,
            _origin=Origin("Scorer", {"baseline": self._baseline}),
        )
