"""A formula's text as a tree. Formulaic's parser builds it, from R's table of operators."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import Any

from formulaic.errors import FormulaicError
from formulaic.parser.algos import tokenize, tokens_to_ast
from formulaic.parser.types import Operator, OperatorResolver, Token

from varshare.data.terms.expression import COMPARISONS, Call, Column, Constant, Expression
from varshare.errors import VarshareError

APPLIED, IN = "applied to", "%in%"
PREFIX, IN_POWER = "prefix ", "prefix in a power "
# From the loosest to the tightest, as in R's ?Syntax.
PRECEDENCE = [
    (",",),
    ("=",),
    ("~",),
    ("|", "||"),
    ("&",),
    (PREFIX + "!",),
    COMPARISONS,
    ("+", "-"),
    ("*", "/"),
    (IN,),
    (":",),
    (PREFIX + "+", PREFIX + "-"),
    ("^", IN_POWER + "+", IN_POWER + "-"),
    (APPLIED,),
    (PREFIX + "(",),
]
# The tokenizer leaves a run of operators, such as ~-, in one piece.
OPERATOR = re.compile(r"\*\*|\|\||[=!<>]=|.")
NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?L?")
OPENING = ("context", "(")
DOT = Constant(".", ".")
"""Stands for every other column."""


class _Operators(OperatorResolver):  # type: ignore[misc]
    @property
    def operators(self) -> list[Operator]:
        return [
            Operator(
                symbol,
                arity=1 if symbol.startswith(PREFIX) else 2,
                precedence=precedence,
                associativity="right" if symbol.startswith((PREFIX, "^")) else "left",
                fixity="prefix" if symbol.startswith(PREFIX) else "infix",
            )
            for precedence, line in enumerate(PRECEDENCE)
            for symbol in line
        ]


@cache
def _operators() -> _Operators:
    return _Operators()


@lru_cache(maxsize=64)
def parse(text: str) -> Expression:
    try:
        return _tree(tokens_to_ast(_for_r(list(_flat(text))), _operators()))
    except (FormulaicError, _Misplaced) as error:
        cause = str(error).splitlines()[0].replace("context marker", "bracket")
        cause = re.sub(f"{IN_POWER}|{PREFIX}", "", cause)
    except (AttributeError, RecursionError):  # The parser meets ']' within '(' with the first.
        cause = "Its brackets do not match, or lie too deep."
    raise VarshareError(
        f"The formula {text!r} cannot be read. {cause} Write it as in 'y ~ a + log(b)', with "
        "backquotes around any name that has spaces or signs: `body mass`."
    )


class _Misplaced(Exception):
    pass


def _flat(text: str) -> Iterator[Token]:
    """The tokenizer keeps a function with its arguments as Python code, which is opened up here."""
    for token in tokenize(text):
        sign = text[token.source_start or 0]
        if token.kind is Token.Kind.PYTHON:
            name, bracket, rest = token.token.partition("(")
            if sign == "{" or "[" in name:
                raise _Misplaced(
                    f"It has {'{' if sign == '{' else '['}, which has no meaning here."
                )
            yield from (Token(name, kind="name"), Token(APPLIED, kind="operator"))
            yield from _flat(bracket + rest)
        elif token.kind is Token.Kind.OPERATOR:
            symbols = [f"%{token.token}%"] if sign == "%" else OPERATOR.findall(token.token)
            yield from (Token(symbol.replace("**", "^"), kind="operator") for symbol in symbols)
        elif token.kind is Token.Kind.NAME and sign != "`":
            yield Token(token.token, kind="value" if sign.isdigit() or sign == "." else "name")
        else:
            yield token


def _for_r(tokens: list[Token]) -> Iterable[Token]:
    """Join the pieces of 1e-3, tell signs from sums, and keep each bracket as an operator."""
    found: list[Token] = []
    for token in tokens:
        last = [*found[-2:], token]
        kinds = [each.kind.value for each in last]
        whole = "".join(each.token for each in last)
        if kinds == ["value", "operator", "value"] and NUMBER.fullmatch(whole):
            found[-2:] = [Token(whole, kind="value")]
            continue
        if token.kind is Token.Kind.CONTEXT and token.token in "[]":
            raise _Misplaced(f"It has {token.token}, which has no meaning here.")
        if token.kind is Token.Kind.CONTEXT and token.token == "(":
            if found and found[-1].kind is Token.Kind.NAME:
                found.append(Token(APPLIED, kind="operator"))
            found.append(Token(PREFIX + "(", kind="operator"))
        elif token.kind is Token.Kind.OPERATOR and token.token in ("+", "-", "!"):
            before = found[-1] if found else Token("(", kind="context")
            if before.kind is Token.Kind.OPERATOR or (before.kind.value, before.token) == OPENING:
                token.token = (IN_POWER if before.token == "^" else PREFIX) + token.token
        found.append(token)
    return found


def _tree(node: Any) -> Expression:
    if node is None:
        raise _Misplaced("It is empty.")
    if isinstance(node, Token):
        return _leaf(node)
    symbol, arguments = node.operator.symbol, list(node.args)
    if symbol == APPLIED:
        inner = _chain(arguments[1].args[0], ",")
        return Call(str(arguments[0].token), tuple(map(_tree, inner)))
    # A long sum stays one level deep.
    if symbol == "+" and len(arguments) == 2:
        arguments = _chain(node, "+")
    return Call(symbol.split()[-1], tuple(map(_tree, arguments)))


def _chain(node: Any, symbol: str) -> list[Any]:
    operands = []
    while not isinstance(node, Token) and node.operator.symbol == symbol and len(node.args) == 2:
        node, last = node.args
        operands.append(last)
    return [node, *operands[::-1]]


def _leaf(token: Token) -> Expression:
    text = token.token
    if token.kind is Token.Kind.NAME:
        return Column(text)
    if text[0] in "'\"":
        return Constant(text[1:-1], f'"{text[1:-1]}"')
    if NUMBER.fullmatch(text):
        return Constant(float(text.removesuffix("L")), text)
    return DOT if text == "." else Column(text)
