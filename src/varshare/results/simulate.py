"""The answer of `simulate`."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from varshare.data.sealed import SealedTable
from varshare.present import words
from varshare.present.charts.description import Axis, Chart, Panel, Points, Rule
from varshare.present.paper import apa
from varshare.present.paper.description import Paper
from varshare.results.base import Result


@dataclass(frozen=True, kw_only=True, repr=False)
class SimulateResult(Result):
    """`n` counts the draws of X."""

    raw: float
    """`share` before clipping."""
    total_variance: float
    remaining_variance: float
    """The average variance of Y once X is known."""
    _draws: SealedTable = field(compare=False)

    def _sentences(self) -> Sequence[str]:
        return [
            f"X explains {self._percent()} of the variance in Y{self._with_interval()}.",
            f"Of the total variance of {words.number(self.total_variance)}, "
            f"{words.number(self.remaining_variance)} remains on average once X is known.",
            f"X was drawn {self.n:,} times, with two values of Y for each.",
        ]

    def _paper(self) -> Paper:
        return Paper(
            finding=f"In a simulation, {apa.explained(['X'], self.share, 'the variance in Y')}",
            estimate=apa.share(apa.ETA_SQUARED, self.share, self.interval),
            further=["Each draw of X had two values of Y."],
        )

    def _chart(self) -> Chart:
        first, second = self._sample(self._draws).columns("y")
        axes = Axis("first draw of Y"), Axis("second draw of Y, for the same X")
        alt = "Each pair of draws as a point. The more X explains, the nearer they lie to y = x."
        return Chart(self._title(), [Panel(*axes, [Points(first, second), Rule()])], alt)
