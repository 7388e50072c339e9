"""`plan`: the rows that a study needs."""

from typing import Any

from varshare.calls.common.printed_statistics import checked_number
from varshare.errors import VarshareError, option
from varshare.inference.interval import check_level
from varshare.inference.planning import MOST_ROWS, Study
from varshare.results.origin import Origin
from varshare.results.plan import FOR_POWER, FOR_WIDTH, PlanResult

MOST_PREDICTORS, LARGEST_SHARE, SMALLEST_ALPHA = 1_000_000, 0.999999, 1e-12


def plan(
    *,
    share: float,
    predictors: int = 1,
    power: float | None = None,
    width: float | None = None,
    alpha: float | None = None,
    confidence_level: float | None = 0.95,
) -> PlanResult:
    """How many rows are needed, if a linear model truly explains `share` of the variance?

    Give the `power` with which the F test should find it, or the `width`, from limit to limit, that
    the interval should have. `predictors` counts the coefficients besides the intercept, so g
    groups count as g − 1. The test's level `alpha` is 1 − `confidence_level` unless given.

    `n` is the fewest complete, independent rows that suffice, with normal noise of one variance.
    The power is Cohen's, at the noncentrality n·share / (1 − share), as in R's `pwr::pwr.f2.test`.

    >>> import varshare as vs
    >>> vs.plan(share=0.06, predictors=3, power=0.8).n
    175
    """
    check_level(confidence_level)
    asked = {"share": share, "predictors": predictors, "power": power, "width": width}
    origin = Origin("plan", asked | {"alpha": alpha})
    if (power is None) == (width is None):
        raise VarshareError(
            f"A plan has one goal. Pass either {option('power')}, such as 0.8, or the interval's "
            f"{option('width')}, such as 0.1."
        )
    study = _study(share, predictors)
    if alpha is None:
        alpha = 0.05 if confidence_level is None else float(f"{1 - confidence_level:.12g}")
    alpha = _fraction("alpha", alpha, SMALLEST_ALPHA, 0.05)
    if power is not None:
        n, n_sampled = _rows_for_power(study, _fraction("power", power, alpha, 0.8), alpha)
    else:
        n, n_sampled = _rows_for_width(study, _fraction("width", width, 0, 0.1), confidence_level)
    interval = None if confidence_level is None else study.interval(n, confidence_level)
    return PlanResult(
        share=study.share,
        unexplained=1 - study.share,
        interval=interval,
        confidence_level=confidence_level,
        n=n,
        n_dropped=0,
        columns={},
        method=FOR_WIDTH if power is None else FOR_POWER,
        notes=(),
        predictors=study.predictors,
        f_squared=study.f_squared,
        alpha=alpha,
        power=study.power(n, alpha),
        width=None if interval is None else interval.high - interval.low,
        n_sampled=n_sampled,
        _origin=origin,
    )


def _study(share: Any, predictors: Any) -> Study:
    if not 0 <= checked_number("share", share) <= LARGEST_SHARE:
        raise VarshareError(
            f"{option('share')} is {float(share):.10g}, but it must be from 0 to {LARGEST_SHARE}. "
            "For 6% of the variance, pass 0.06."
        )
    count = checked_number("predictors", predictors)
    if not 1 <= count <= MOST_PREDICTORS or count % 1:
        raise VarshareError(
            f"{option('predictors')} is {count:.10g}, but it counts coefficients. Pass a whole "
            f"number from 1 to {MOST_PREDICTORS:,}."
        )
    return Study(float(share), int(count))


def _fraction(name: str, value: Any, above: float, usual: float) -> float:
    if not above < (number := checked_number(name, value)) < 1:
        raise VarshareError(
            f"{option(name)} is {number:.10g}, but it must lie between {above:g} and 1. For "
            f"{usual:.0%}, pass {usual}."
        )
    return number


def _rows_for_power(study: Study, power: float, alpha: float) -> tuple[int, int]:
    fixed = study.fewest_rows(lambda n: study.power(n, alpha) >= power)
    sampled = study.fewest_rows(lambda n: study.power_when_sampled(n, alpha) >= power)
    if fixed is None or sampled is None:
        raise VarshareError(
            f"Even {MOST_ROWS:,} rows would not find a share of {study.share:g} that often. Pass "
            f"the smallest share that would matter, or plan for a {option('width')}."
        )
    return fixed, sampled


def _rows_for_width(study: Study, width: float, level: float | None) -> tuple[int, int]:
    if level is None:
        raise VarshareError(
            "A width is that of an interval. Pass a confidence level, such as 0.95."
        )

    def is_narrow(n: int) -> bool:
        low, high = study.interval(n, level)
        return high - low <= width

    if (n := study.fewest_rows(is_narrow)) is None:
        raise VarshareError(
            f"Even {MOST_ROWS:,} rows would not narrow the interval to {width:g}. Pass a larger "
            f"{option('width')}."
        )
    return n, n
