"""A paper's text as Markdown, for GitHub, Pandoc, Quarto and notebooks."""

import re
from collections.abc import Sequence

from varshare.present.paper.description import Symbol
from varshare.present.paper.plain import RAISED
from varshare.present.paper.setting import Run, SetTable

# Only what some dialect would act on, so that the source stays readable.
_MARKUP = re.compile(
    r"""
      [\\`*|&~^$@{}\#] | <(?!\ )
    | (?<![^\W_])_ | _(?![^\W_])                            # but not within a word
    | \[(?![−\d.,]+,\ [−\d.,]+\](?![(\[:]))                 # but not that of an interval
    | :(?=[^\s]) | (?<=www)\. | (?<=-)- | (?<=\.)\.         # links, emoji, dashes and ellipses
    """,
    re.VERBOSE | re.IGNORECASE,
)
# What would make a paragraph a list, a quotation, a caption or code.
_BLOCK = re.compile(r"^(?:\(?\w+(?=[.):] )[.):]|[-+>%:=( ])")


def render(paragraph: Run, tables: Sequence[SetTable]) -> str:
    blocks = [_BLOCK.sub(lambda found: found[0][:-1] + _literal(found[0][-1]), _text(paragraph))]
    for number, table in enumerate(tables, 1):
        rule = [":--" if is_worded else "--:" for is_worded in table.worded]
        header, *rows = (list(map(_text, row)) for row in (table.header, *table.rows))
        blocks += [
            f"**Table {number}**",
            f"*{_text(table.title).strip()}*",
            "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows)),
        ]
        blocks += [f"*Note.* {_text(table.note)}"] * bool(table.note)
    return "\n\n".join(blocks)


def _text(run: Run) -> str:
    return "".join(_symbol(each) if isinstance(each, Symbol) else _escaped(each) for each in run)


def _symbol(symbol: Symbol) -> str:
    letters = f"*{symbol.letters}*" if symbol.is_italic else symbol.letters
    subscript = f"<sub>{symbol.subscript}</sub>" * bool(symbol.subscript)
    return letters + symbol.power.translate(RAISED) + subscript


def _escaped(text: str) -> str:
    return _MARKUP.sub(lambda found: _literal(found[0]), text)


def _literal(character: str) -> str:
    """A backslash before a bracket would open a formula in a notebook or in R Markdown."""
    return f"&#{ord(character)};" if character in "[() " else "\\" + character
