"""A formula's variables and terms, under the names that R gives them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

PLAIN_NAME = re.compile(r"(?!\.?\d)[\w.]+")
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
LOGICAL = (*COMPARISONS, "&", "|", "!")
FACTORS = ("factor", "as.factor", "C")
UNSPACED = ("^", "/", ":")


@dataclass(frozen=True)
class Column:
    name: str

    def __str__(self) -> str:
        return self.name if PLAIN_NAME.fullmatch(self.name) else f"`{self.name}`"


@dataclass(frozen=True)
class Constant:
    value: float | str
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Call:
    """A function, an operator, or '(' for brackets. '=' names an argument."""

    function: str
    arguments: tuple["Expression", ...]

    def __str__(self) -> str:
        function, arguments = self.function, list(map(str, self.arguments))
        if function == "(" or PLAIN_NAME.fullmatch(function):
            return f"{function.removesuffix('(')}({', '.join(arguments)})"
        if len(arguments) == 1:
            return function + arguments[0]
        return (function if function in UNSPACED else f" {function} ").join(arguments)


Expression: TypeAlias = Column | Constant | Call


def is_call(expression: Expression, *functions: str) -> bool:
    return isinstance(expression, Call) and expression.function in functions


def parts(expression: Expression) -> Iterator[Expression]:
    """Every part, the innermost first."""
    for argument in expression.arguments if isinstance(expression, Call) else ():
        yield from parts(argument)
    yield expression


def columns_in(expression: Expression) -> list[str]:
    return list(dict.fromkeys(p.name for p in parts(expression) if isinstance(p, Column)))


def unwrapped(expression: Expression) -> Expression:
    while isinstance(expression, Call) and expression.function in ("(", "I", *FACTORS):
        expression = expression.arguments[0]
    return expression


def name_of(variable: Expression) -> str:
    return variable.name if isinstance(variable, Column) else str(variable)


class Term(str):
    """A product of variables. It is its own name, and so goes wherever a column's name can."""

    factors: tuple[Expression, ...]

    @staticmethod
    def of(factors: Sequence[Expression], name: str = "") -> "Term":
        term = Term(name or ":".join(map(name_of, factors)))
        term.factors = tuple(factors)
        return term

    @property
    def variables(self) -> list["Term"]:
        return [Term.of([factor]) for factor in self.factors]

    @property
    def is_column(self) -> bool:
        return len(self.factors) == 1 and isinstance(self.factors[0], Column)
