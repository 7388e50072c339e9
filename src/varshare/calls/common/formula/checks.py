"""A variable of a formula, checked: its functions are known, and its names are the table's."""

import difflib
import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

from varshare.calls.common.formula.syntax import DOT, IN
from varshare.calls.common.polynomials import MOST_DEGREE
from varshare.data.names import Names
from varshare.data.terms.expression import (
    FACTORS,
    LOGICAL,
    PLAIN_NAME,
    Call,
    Column,
    Constant,
    Expression,
    columns_in,
    is_call,
    unwrapped,
)
from varshare.data.terms.functions import FUNCTIONS, LEARNING
from varshare.data.terms.variables import arguments_of, label_test, settings_of
from varshare.errors import VarshareError

CONSTANTS = {"pi": math.pi} | dict.fromkeys(["TRUE", "True", "T"], 1.0)
CONSTANTS |= dict.fromkeys(["FALSE", "False", "F"], 0.0)
CURVES = "Use poly(x, 3), or explain for a relation of any shape."
INSTEAD = {
    "offset": "Take it from the outcome instead, as in I(y - z) ~ x.",
    "interaction": "Write a:b.",
    "cbind": "It can only be the outcome of components, as cbind(successes, failures).",
    "relevel": "Leave it out: the first label is the reference, which changes no share.",
    "ln": "Write log.",
    **dict.fromkeys(["ns", "bs", "s", "cr", "te"], CURVES),
}


class Checker:
    def __init__(self, available: Sequence[Any]) -> None:
        self._available, self._names = available, Names(available)

    def variable(self, expression: Expression) -> Expression:
        found = self._checked(expression, outermost=True)
        if not columns_in(found):
            raise VarshareError(
                f"{expression} in the formula names no column. Leave it out, or put the arithmetic "
                "within I()."
            )
        return found

    def _checked(self, expression: Expression, outermost: bool = False) -> Expression:
        if expression == DOT:
            raise VarshareError("In a formula, '.' stands for terms, and cannot be in a function.")
        if isinstance(expression, Constant):
            if isinstance(expression.value, str):
                raise VarshareError(
                    f"In a formula, {expression} is a label, which only a column can be compared "
                    f"with. If it is a column's name, put it in backquotes: `{expression.value}`."
                )
            return expression
        if isinstance(expression, Column):
            return self._column(expression.name)
        if label_test(expression):
            sides = (self._checked(e) if isinstance(e, Column) else e for e in expression.arguments)
            return Call(expression.function, tuple(sides))
        return self._call(expression, outermost)

    def _column(self, name: str) -> Expression:
        if name in CONSTANTS and name not in self._available:
            return Constant(CONSTANTS[name], name)
        (position,) = self._names.find(name, patterns=False)
        return Column(str(self._available[position]))

    def _call(self, call: Call, outermost: bool) -> Expression:
        function, arguments = call.function.removeprefix("np."), call.arguments
        if function == "+" and len(arguments) > 2:
            return self._checked(reduce(lambda a, b: Call("+", (a, b)), arguments))
        if function == IN and isinstance(among := arguments[1], Call) and among.function == "c":
            tests: list[Expression] = [Call("==", (arguments[0], each)) for each in among.arguments]
            return self._checked(reduce(lambda a, b: Call("|", (a, b)), tests))
        if function not in FUNCTIONS:
            raise _unknown_function(function)
        found = Call(function, tuple(self._argument(function, each) for each in arguments))
        if (bound := arguments_of(found)) is None:
            takes = ", ".join(FUNCTIONS[function].parameters)
            raise VarshareError(f"{call} has other arguments than {function}({takes}) takes here.")
        if function in FACTORS and not (
            isinstance(inner := unwrapped(found), Column) or is_call(inner, *LOGICAL)
        ):
            raise VarshareError(f"In {call}, {function} needs a column or a comparison.")
        if function in ("poly", *FACTORS) and not outermost:
            raise VarshareError(f"{call} has several columns, so it cannot be within a function.")
        if function in LEARNING and any(isinstance(each, Column | Call) for each in bound[1:]):
            raise VarshareError(f"{call} takes one column, and then plain numbers, TRUE or FALSE.")
        if function == "poly" and settings_of(found)[0] not in range(1, MOST_DEGREE + 1):
            raise VarshareError(
                f"In {call}, the degree must be a whole number from 1 to {MOST_DEGREE}."
            )
        return found

    def _argument(self, function: str, argument: Expression) -> Expression:
        if not (isinstance(argument, Call) and argument.function == "="):
            return self._checked(argument)
        name, value = argument.arguments
        if function in LEARNING and isinstance(value, Column) and value.name in CONSTANTS:
            return Call(
                "=", (Constant(str(name), str(name)), Constant(CONSTANTS[value.name], value.name))
            )
        return Call("=", (Constant(str(name), str(name)), self._checked(value)))


def _unknown_function(function: str) -> VarshareError:
    if not PLAIN_NAME.fullmatch(function):
        return VarshareError(f"The formula has {function!r} where it has no meaning.")
    known = sorted(filter(PLAIN_NAME.fullmatch, FUNCTIONS), key=str.lower)
    way_out = f"It knows {', '.join(known)}. For any other, make the column first."
    if nearest := difflib.get_close_matches(function, known, n=1, cutoff=0.75):
        way_out = f"Did you mean {nearest[0]}?"
    return VarshareError(
        f"A formula has no function {function!r}. {INSTEAD.get(function, way_out)}"
    )
