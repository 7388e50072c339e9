"""Products and powers of numbers far from 0, which keep their digits only from a nearer origin.

x·z is rounded in proportion to its size, but what it adds to x and z is only as large as their
ranges. Where the model has every lower power too, (x − a)·(z − b) gives the same fit.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product

from varshare.data.terms.expression import Call, Constant, Expression, is_call
from varshare.data.terms.variables import arguments_of, settings_of

CATEGORY = "factor"
Powers = Counter[Expression]
"""A product of numbers and categories, with the power of each."""

# A product this many times that of its numbers' ranges keeps about seven digits of what is new in
# it. Within a category, those have to survive the cross-products. Two years in a row lie nearer.
FAR, FAR_IN_CATEGORY = 1e8, 2_500
MOST_POWER = 30


def powers_of(factors: Sequence[Expression]) -> list[Powers]:
    """Of each of a term's columns, the highest last. Only a raw polynomial has several."""
    return [sum(each, Powers()) for each in product(*map(_powers, factors))]


def _powers(factor: Expression) -> list[Powers]:
    found = Powers()

    def count(number: Expression, power: int) -> Expression:
        found[number] += power
        return number

    _rewritten(factor, count)
    degree = int(settings_of(factor)[0]) if isinstance(factor, Call) and _is_raw(factor) else 1
    return [Powers({n: p * k // degree for n, p in found.items()}) for k in range(1, degree + 1)]


def _is_raw(call: Call) -> bool:
    return call.function == "poly" and bool(settings_of(call)[1])


def _rewritten(
    product: Expression, change: Callable[[Expression, int], Expression], power: int = 1
) -> Expression:
    """With `change` applied to each number that is multiplied in it, and that number's power."""
    match product:
        case Call("(" | "I" | "*", factors):
            return Call(product.function, tuple(_rewritten(f, change, power) for f in factors))
        case Call("/", (base, Constant() as divisor)):
            return Call("/", (_rewritten(base, change, power), divisor))
        case Call("^", (base, Constant(float(k)) as exponent)) if k in range(1, MOST_POWER + 1):
            return Call("^", (_rewritten(base, change, power * int(k)), exponent))
        case Call("poly", (base, *settings)) if _is_raw(product) and _is_first(base, product):
            return Call("poly", (_rewritten(base, change, int(settings_of(product)[0])), *settings))
        case Constant():
            return product
    return change(product, power)


def _is_first(argument: Expression, call: Call) -> bool:
    return [argument] == (arguments_of(call) or [])[:1]


def movable(own: Powers, fitted: Iterable[Powers]) -> list[Expression]:
    """The numbers of a product whose origin changes no fit that has the `fitted` products too."""
    fitted, chosen = list(fitted), list[Expression]()

    def is_fitted(lower: Powers) -> bool:
        return any(lower <= other and all(map(_is_category, other - lower)) for other in fitted)

    for number in own if own.total() > 1 else ():
        if not is_call(number, CATEGORY, "poly", "scale", "center"):
            trial = [*chosen, number]
            steps = filter(any, product(*(range(own[each] + 1) for each in trial)))
            if all(is_fitted(own - Powers(dict(zip(trial, each, strict=True)))) for each in steps):
                chosen = trial
    return chosen


def _is_category(variable: Expression) -> bool:
    return is_call(variable, CATEGORY)


def far_origins(
    own: Powers, extents: Mapping[Expression, tuple[float, float]]
) -> dict[Expression, float]:
    """A round number near each number that lies far from 0, if the product would lose digits."""
    far = {n: (low, high - low) for n, (low, high) in extents.items() if 0 < high - low < abs(low)}
    lost = sum(own[n] * math.log(abs(low) / reach) for n, (low, reach) in far.items())
    if lost <= math.log(FAR_IN_CATEGORY if any(map(_is_category, own)) else FAR):
        return {}
    return {n: round(low, -math.floor(math.log10(reach))) for n, (low, reach) in far.items()}


def moved(factor: Expression, origins: Mapping[Expression, float]) -> Expression:
    """The factor with its numbers taken from their origins, as in I((x - 2000)^2)."""

    def change(number: Expression, power: int) -> Expression:
        if not (origin := origins.get(number)):
            return number
        distance = Constant(abs(origin), f"{abs(origin):.15g}")
        gap = Call("-" if origin > 0 else "+", (number, distance))
        return Call("I" if number == factor else "(", (gap,))

    return _rewritten(factor, change)
