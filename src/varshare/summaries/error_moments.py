"""The moments of an outcome, a prediction and the error between them."""

from operator import add
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from varshare.arrays import Floats
from varshare.runtime.compiled import subroutine, summing_kernel
from varshare.summaries.powers import recentre
from varshare.summaries.scale import Scale, beyond_rounding

# An origin this many variances from the mean costs the fourth moment four digits: go round again.
FARTHEST_ORIGIN = 100.0


class Squares(NamedTuple):
    """Sums with the case weights. d, q: outcome and prediction less their origins. e: the error."""

    weight: float
    d: float
    dd: float
    ee: float
    e: float = 0.0
    q: float = 0.0
    qq: float = 0.0
    qe: float = 0.0


class Fourths(NamedTuple):
    """Sums with the squared weights, for the interval."""

    weight: float
    d: float
    dd: float
    ddd: float
    dddd: float
    ee: float
    eed: float
    eedd: float
    eeee: float
    q: float
    qq: float
    qqq: float
    qqqq: float


@subroutine
def _gap(value: Any, origin: Any, scale: float) -> Any:
    # A kernel of its own, so that the reordering of sums cannot move the subtraction.
    return (value - origin) * scale


@subroutine
def _weight(given: Any) -> Any:
    return np.float64(given) if given >= 0 else np.nan


@summing_kernel
def _sums(
    y: NDArray[Any],
    prediction: NDArray[Any],
    weights: NDArray[Any] | None,
    y_origin: float,
    scale: float,
    detail: tuple[float] | None,
    squared_weights: Floats | None,
    baseline: Floats | None,
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """`detail` holds the prediction's origin. Without it, only R²'s own sums are compiled."""
    m0 = m_d = m_dd = m_ee = m_e = m_q = m_qq = m_qe = 0.0
    s0 = s_d = s_dd = s_ddd = s_dddd = s_ee = s_eed = s_eedd = s_eeee = 0.0
    s_q = s_qq = s_qqq = s_qqqq = 0.0
    for row in range(len(y)):
        outcome, predicted = np.float64(y[row]), np.float64(prediction[row])
        d = _gap(outcome, y_origin if baseline is None else baseline[row], scale)
        e = _gap(outcome, predicted, scale)
        m = 1.0 if weights is None else _weight(weights[row])
        m0, m_d, m_dd, m_ee = m0 + m, m_d + m * d, m_dd + m * (d * d), m_ee + m * (e * e)
        if detail is not None:
            q = _gap(predicted, detail[0], scale)
            m_e, m_q, m_qq, m_qe = m_e + m * e, m_q + m * q, m_qq + m * (q * q), m_qe + m * (q * e)
            s = 1.0 if squared_weights is None else squared_weights[row]
            dd, ee = d * d, e * e
            s0, s_d, s_dd, s_ee = s0 + s, s_d + s * d, s_dd + s * dd, s_ee + s * ee
            s_ddd, s_dddd = s_ddd + s * dd * d, s_dddd + s * dd * dd
            s_eed, s_eedd, s_eeee = s_eed + s * ee * d, s_eedd + s * ee * dd, s_eeee + s * ee * ee
            qq = q * q
            s_q, s_qq = s_q + s * q, s_qq + s * qq
            s_qqq, s_qqqq = s_qqq + s * qq * q, s_qqqq + s * qq * qq
    return (
        (m0, m_d, m_dd, m_ee, m_e, m_q, m_qq, m_qe),
        (s0, s_d, s_dd, s_ddd, s_dddd, s_ee, s_eed, s_eedd, s_eeee, s_q, s_qq, s_qqq, s_qqqq),
    )


@summing_kernel
def squared_gains(
    y: Floats, a: Floats, b: Floats, squared_weights: Floats | None, scale: float
) -> float:
    """Σ squared weight·(b's squared error − a's)², the one sum that pairs two predictions."""
    total = 0.0
    for row in range(len(y)):
        gain = _gap(a[row], b[row], scale) * (
            _gap(y[row], a[row], scale) + _gap(y[row], b[row], scale)
        )
        total += gain * gain * (1.0 if squared_weights is None else squared_weights[row])
    return total


class ErrorMoments(NamedTuple):
    """Sums in multiples of `unit`, about origins that lie near the means."""

    squares: Squares
    fourths: Fourths
    y_origin: float | None
    """None where d is the distance from a baseline, which no merge may move."""
    prediction_origin: float
    unit: float

    @staticmethod
    def of(
        y: NDArray[Any],
        prediction: NDArray[Any],
        weights: NDArray[Any] | None = None,
        unit: float = 1.0,
        *,
        detailed: bool = False,
        squared_weights: Floats | None = None,
        baseline: Floats | None = None,
    ) -> "ErrorMoments":
        """One pass over the rows. Unless `detailed`, only `total` and `error` have a meaning."""
        y_origin, prediction_origin, size = float(y[0]), float(prediction[0]), unit or 1.0
        for last_try in (False, False, True):
            detail = (prediction_origin,) if detailed else None
            sums = _sums(
                y, prediction, weights, y_origin, 1 / size, detail, squared_weights, baseline
            )
            squares = Squares._make(sums[0])
            y_far = baseline is None and _is_far(squares.weight, squares.d, squares.dd)
            if last_try or not (y_far or _is_far(squares.weight, squares.q, squares.qq)):
                break
            y_origin += size * squares.d / squares.weight
            prediction_origin += size * squares.q / squares.weight
        origin = y_origin if baseline is None else None
        return ErrorMoments(squares, Fourths._make(sums[1]), origin, prediction_origin, unit)

    @property
    def scale(self) -> Scale:
        """Of d and q."""
        return Scale(np.array([self.y_origin or 0.0, self.prediction_origin]), self.unit)

    def merge(self, other: "ErrorMoments") -> "ErrorMoments":
        # The heavier part's origins are the nearer to the joint means.
        heavy, light = (
            (self, other) if self.squares.weight >= other.squares.weight else (other, self)
        )
        if heavy.unit < light.unit:
            raised = heavy.in_scale(heavy.scale._replace(unit=light.unit))
            heavy = ErrorMoments(*raised, heavy.y_origin, heavy.prediction_origin, light.unit)
        squares, fourths = light.in_scale(heavy.scale)
        return heavy._replace(
            squares=Squares._make(map(add, heavy.squares, squares)),
            fourths=Fourths._make(map(add, heavy.fourths, fourths)),
        )

    def in_scale(self, scale: Scale) -> tuple[Squares, Fourths]:
        """The same sums in another scale, whose unit is no smaller."""
        factor, steps = self.scale.change_to(scale)
        y_step, q_step = steps.tolist()
        squares, fourths = _rescaled(self.squares, factor), _rescaled(self.fourths, factor)
        return _recentred(squares, fourths, -y_step, -q_step)

    def centred(self) -> tuple[Squares, Fourths]:
        """The sums with q about its mean, and d about its mean or the baseline."""
        s = self.squares
        y_step = 0.0 if self.y_origin is None else s.d / s.weight
        return _recentred(s, self.fourths, y_step, s.q / s.weight)

    @property
    def total(self) -> float:
        """The squared distances of the outcome from its mean or the baseline: SST."""
        s = self.squares
        if self.y_origin is None:
            return s.dd
        centre = self.y_origin / (self.unit or 1.0)
        squares: float = beyond_rounding(s.dd - s.d * (s.d / s.weight), s.weight, centre)
        return squares

    @property
    def error(self) -> float:
        """The squared errors: SSE."""
        return self.squares.ee


def _rescaled(sums: Any, factor: float) -> Any:
    if factor == 1:
        return sums
    # A sum's name has one letter for each factor in it.
    powers = (0 if name == "weight" else len(name) for name in sums._fields)
    return sums._make(each * factor**power for each, power in zip(sums, powers, strict=True))


def _recentred(s: Squares, f: Fourths, y_step: float, q_step: float) -> tuple[Squares, Fourths]:
    d, dd, _, _ = recentre(s.weight, s.d, s.dd, 0.0, 0.0, y_step)
    q, qq, _, _ = recentre(s.weight, s.q, s.qq, 0.0, 0.0, q_step)
    eed, eedd, _, _ = recentre(f.ee, f.eed, f.eedd, 0.0, 0.0, y_step)
    powers = recentre(f.weight, f.d, f.dd, f.ddd, f.dddd, y_step)
    predicted = recentre(f.weight, f.q, f.qq, f.qqq, f.qqqq, q_step)
    return (
        Squares(s.weight, d, dd, s.ee, s.e, q, qq, s.qe - q_step * s.e),
        Fourths(f.weight, *powers, f.ee, eed, eedd, f.eeee, *predicted),
    )


def _is_far(weight: float, first: float, second: float) -> bool:
    return weight > 0 and first / weight * first * (1 + 1 / FARTHEST_ORIGIN) > second
