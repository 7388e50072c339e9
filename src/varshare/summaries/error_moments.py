"""The moments of an outcome, a prediction and the error between them."""

from operator import add
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from varshare.arrays import Floats
from varshare.runtime.compiled import kernel, summing_kernel
from varshare.summaries.powers import recentre

# An anchor this many variances from the mean costs the fourth moment four digits: go round again.
FARTHEST_ANCHOR = 100.0


class Squares(NamedTuple):
    """Sums weighted by mass. d, q: outcome and prediction less their anchors. e: the error."""

    mass: float
    d: float
    dd: float
    ee: float
    e: float = 0.0
    q: float = 0.0
    qq: float = 0.0
    qe: float = 0.0


class Fourths(NamedTuple):
    """Sums weighted by squared mass, for the interval."""

    mass: float
    d: float
    dd: float
    ddd: float
    dddd: float
    ee: float
    eed: float
    eedd: float
    eeee: float


@kernel
def _gap(value: Any, anchor: Any, scale: float) -> Any:
    # A kernel of its own, so that the reordering of sums cannot move the subtraction.
    return (value - anchor) * scale


@kernel
def _weight(given: Any) -> Any:
    return np.float64(given) if given >= 0 else np.nan


@summing_kernel
def _sums(
    y: NDArray[Any],
    prediction: NDArray[Any],
    mass: NDArray[Any] | None,
    y_anchor: float,
    scale: float,
    detail: tuple[float] | None,
    squared_mass: Floats | None,
    baseline: Floats | None,
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """`detail` holds the prediction's anchor. Without it, only R²'s own sums are compiled."""
    m0 = m_d = m_dd = m_ee = m_e = m_q = m_qq = m_qe = 0.0
    s0 = s_d = s_dd = s_ddd = s_dddd = s_ee = s_eed = s_eedd = s_eeee = 0.0
    for row in range(len(y)):
        outcome, predicted = np.float64(y[row]), np.float64(prediction[row])
        d = _gap(outcome, y_anchor if baseline is None else baseline[row], scale)
        e = _gap(outcome, predicted, scale)
        m = 1.0 if mass is None else _weight(mass[row])
        m0, m_d, m_dd, m_ee = m0 + m, m_d + m * d, m_dd + m * (d * d), m_ee + m * (e * e)
        if detail is not None:
            q = _gap(predicted, detail[0], scale)
            m_e, m_q, m_qq, m_qe = m_e + m * e, m_q + m * q, m_qq + m * (q * q), m_qe + m * (q * e)
            s = 1.0 if squared_mass is None else squared_mass[row]
            dd, ee = d * d, e * e
            s0, s_d, s_dd, s_ee = s0 + s, s_d + s * d, s_dd + s * dd, s_ee + s * ee
            s_ddd, s_dddd = s_ddd + s * dd * d, s_dddd + s * dd * dd
            s_eed, s_eedd, s_eeee = s_eed + s * ee * d, s_eedd + s * ee * dd, s_eeee + s * ee * ee
    return (
        (m0, m_d, m_dd, m_ee, m_e, m_q, m_qq, m_qe),
        (s0, s_d, s_dd, s_ddd, s_dddd, s_ee, s_eed, s_eedd, s_eeee),
    )


@summing_kernel
def squared_gains(
    y: Floats, a: Floats, b: Floats, squared_mass: Floats | None, scale: float
) -> float:
    """Σ squared mass·(b's squared error − a's)², the one sum that pairs two predictions."""
    total = 0.0
    for row in range(len(y)):
        gain = _gap(a[row], b[row], scale) * (
            _gap(y[row], a[row], scale) + _gap(y[row], b[row], scale)
        )
        total += gain * gain * (1.0 if squared_mass is None else squared_mass[row])
    return total


class ErrorMoments(NamedTuple):
    """Sums in multiples of `unit`, about anchors that lie near the means."""

    squares: Squares
    fourths: Fourths
    y_anchor: float | None
    """None where d is the distance from a baseline, which no merge may move."""
    prediction_anchor: float
    unit: float

    @staticmethod
    def of(
        y: NDArray[Any],
        prediction: NDArray[Any],
        mass: NDArray[Any] | None = None,
        unit: float = 1.0,
        *,
        detailed: bool = False,
        squared_mass: Floats | None = None,
        baseline: Floats | None = None,
    ) -> "ErrorMoments":
        """One pass over the rows. Unless `detailed`, only `total` and `error` have a meaning."""
        y_anchor, prediction_anchor, size = float(y[0]), float(prediction[0]), unit or 1.0
        for last_try in (False, False, True):
            detail = (prediction_anchor,) if detailed else None
            sums = _sums(y, prediction, mass, y_anchor, 1 / size, detail, squared_mass, baseline)
            squares = Squares._make(sums[0])
            y_far = baseline is None and _is_far(squares.mass, squares.d, squares.dd)
            if last_try or not (y_far or _is_far(squares.mass, squares.q, squares.qq)):
                break
            y_anchor += size * squares.d / squares.mass
            prediction_anchor += size * squares.q / squares.mass
        anchor = y_anchor if baseline is None else None
        return ErrorMoments(squares, Fourths._make(sums[1]), anchor, prediction_anchor, unit)

    def merge(self, other: "ErrorMoments") -> "ErrorMoments":
        unit = max(self.unit, other.unit)
        # The heavier part's anchors are the nearer to the joint means.
        heavy, light = (self, other) if self.squares.mass >= other.squares.mass else (other, self)
        heavy = heavy._in_unit(unit)
        light = light._in_unit(unit)._about(heavy.y_anchor, heavy.prediction_anchor)
        return heavy._replace(
            squares=Squares._make(map(add, heavy.squares, light.squares)),
            fourths=Fourths._make(map(add, heavy.fourths, light.fourths)),
        )

    def _in_unit(self, unit: float) -> "ErrorMoments":
        if unit == self.unit:
            return self

        def rescaled(sums: Any) -> Any:
            # A sum's name has one letter for each factor in it.
            powers = (0 if name == "mass" else len(name) for name in sums._fields)
            return sums._make(
                s * (self.unit / unit) ** p for s, p in zip(sums, powers, strict=True)
            )

        return self._replace(
            squares=rescaled(self.squares), fourths=rescaled(self.fourths), unit=unit
        )

    def _about(self, y_anchor: float | None, prediction_anchor: float) -> "ErrorMoments":
        size = self.unit or 1.0
        y_step = 0.0 if y_anchor is None or self.y_anchor is None else y_anchor - self.y_anchor
        squares, fourths = self._moved(
            y_step / size, (prediction_anchor - self.prediction_anchor) / size
        )
        return ErrorMoments(squares, fourths, y_anchor, prediction_anchor, self.unit)

    def _moved(self, y_step: float, q_step: float) -> tuple[Squares, Fourths]:
        s, f = self.squares, self.fourths
        d, dd, _, _ = recentre(s.mass, s.d, s.dd, 0.0, 0.0, y_step)
        q, qq, _, _ = recentre(s.mass, s.q, s.qq, 0.0, 0.0, q_step)
        eed, eedd, _, _ = recentre(f.ee, f.eed, f.eedd, 0.0, 0.0, y_step)
        powers = recentre(f.mass, f.d, f.dd, f.ddd, f.dddd, y_step)
        return (
            Squares(s.mass, d, dd, s.ee, s.e, q, qq, s.qe - q_step * s.e),
            Fourths(f.mass, *powers, f.ee, eed, eedd, f.eeee),
        )

    def centred(self) -> tuple[Squares, Fourths]:
        """The sums with q about its mean, and d about its mean or the baseline."""
        s = self.squares
        return self._moved(0.0 if self.y_anchor is None else s.d / s.mass, s.q / s.mass)

    @property
    def total(self) -> float:
        """The squared distances of the outcome from its mean or the baseline: SST."""
        s = self.squares
        return s.dd if self.y_anchor is None else s.dd - s.d * (s.d / s.mass)

    @property
    def error(self) -> float:
        """The squared errors: SSE."""
        return self.squares.ee


def _is_far(mass: float, first: float, second: float) -> bool:
    return mass > 0 and first / mass * first * (1 + 1 / FARTHEST_ANCHOR) > second
