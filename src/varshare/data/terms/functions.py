"""The only functions that a formula can apply. Its text is never run as code."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.data.terms.expression import FACTORS


class Function(NamedTuple):
    apply: Callable[..., Any]
    parameters: tuple[str, ...] = ("x",)
    defaults: Mapping[str, float | None] = {}

    def bound(self, values: list[Any], names: list[str | None]) -> list[Any] | None:
        """The arguments in the parameters' order, matched as in R. None if they do not fit."""
        named = {name: value for name, value in zip(names, values, strict=True) if name}
        rest = [value for name, value in zip(names, values, strict=True) if not name]
        free = [name for name in self.parameters if name not in named]
        if len(rest) > len(free) or len(named) + len(rest) < len(values):
            return None
        given = {**self.defaults, **named, **dict(zip(free, rest, strict=False))}
        if given.keys() != set(self.parameters):
            return None
        return [given[name] for name in self.parameters]


class Recurrence(NamedTuple):
    """Of the polynomials in x − origin that are orthonormal over the rows."""

    origin: float
    diagonal: Floats
    beside: Floats
    rows: float

    @property
    def mean(self) -> float:
        return self.origin + float(self.diagonal[0])

    @property
    def sd(self) -> float:
        spread = self.beside[0] if len(self.beside) else 0.0
        return float(spread * np.sqrt(self.rows / max(self.rows - 1, 1)))

    def centred(self, x: Floats) -> Floats:
        centred: Floats = x - self.origin - self.diagonal[0]
        return centred


def _poly(seen: Recurrence, x: Floats, degree: float, raw: float) -> Floats:
    """Powers by rows. As in R, each orthogonal one has squares that add up to 1."""
    columns = np.empty((int(degree) + 1, len(x)))
    columns[0], gaps = (1.0, x) if raw else (seen.rows**-0.5, x - seen.origin)
    for k in range(int(degree)):
        np.multiply(gaps if raw else gaps - seen.diagonal[k], columns[k], out=columns[k + 1])
        if not raw:
            columns[k + 1] -= seen.beside[k - 1] * columns[k - 1] if k else 0.0
            columns[k + 1] /= seen.beside[k]
    return columns[1:]


def _scale(seen: Recurrence, x: Floats, center: float, scale: float) -> Floats:
    # Without centring, R divides by the root mean square.
    offset = 0.0 if center else seen.mean * np.sqrt(seen.rows / max(seen.rows - 1, 1))
    scaled: Floats = (seen.centred(x) if center else x) / (
        np.hypot(seen.sd, offset) if scale else 1
    )
    return scaled


def _log(x: Floats, base: Any) -> Any:
    return np.log(x) if base is None else np.log(x) / np.log(base)


def _logical(compare: Callable[..., Any], *parameters: str) -> Function:
    """1 or 0, and undefined wherever an operand is."""

    def apply(*operands: Any) -> Any:
        found = np.asarray(compare(*operands), float)
        for operand in operands:
            found = np.where(np.isnan(operand), np.nan, found)
        return found

    return Function(apply, parameters or PAIR)


def _ifelse(test: Any, yes: Any, no: Any) -> Any:
    return np.where(np.isnan(test), np.nan, np.where(test, yes, no))


def _signed(combine: Callable[[Any, Any], Any]) -> Function:
    return Function(lambda a, b: combine(0.0, a) if b is None else combine(a, b), PAIR, {"y": None})


PAIR = ("x", "y")
OF_ONE = (
    "sqrt exp log2 log10 log1p expm1 abs sign floor sin cos tan tanh asin acos atan asinh atanh"
)
LEARNING = {
    "poly": Function(_poly, ("x", "degree", "raw"), {"degree": 1.0, "raw": 0.0}),
    "scale": Function(_scale, ("x", "center", "scale"), {"center": 1.0, "scale": 1.0}),
    "center": Function(Recurrence.centred),
    "mean": Function(lambda seen, x, _: seen.mean, ("x", "na.rm"), {"na.rm": 1.0}),
    "sd": Function(lambda seen, x, _: seen.sd, ("x", "na.rm"), {"na.rm": 1.0}),
}
"""These take the `Recurrence` of their first argument before it. Their others are constants."""
FUNCTIONS = {
    **{name: Function(getattr(np, name)) for name in OF_ONE.split()},
    **dict.fromkeys(["(", "I", "as.numeric", *FACTORS], Function(lambda x: x)),
    **LEARNING,
    "log": Function(_log, ("x", "base"), {"base": None}),
    "ceiling": Function(np.ceil),
    "pmin": Function(np.minimum, PAIR),
    "pmax": Function(np.maximum, PAIR),
    "ifelse": Function(_ifelse, ("test", "yes", "no")),
    "+": _signed(np.add),
    "-": _signed(np.subtract),
    "*": Function(np.multiply, PAIR),
    "/": Function(np.divide, PAIR),
    "^": Function(lambda x, power: np.asarray(x) ** power, PAIR),
    "==": _logical(np.equal),
    "!=": _logical(np.not_equal),
    "<": _logical(np.less),
    "<=": _logical(np.less_equal),
    ">": _logical(np.greater),
    ">=": _logical(np.greater_equal),
    "&": _logical(np.logical_and),
    "|": _logical(np.logical_or),
    "!": _logical(np.logical_not, "x"),
}
