"""A paper's text without markup, for a word processor."""

from collections.abc import Sequence

from varshare.present.paper.description import Symbol
from varshare.present.paper.setting import Run, SetTable
from varshare.present.text import aligned

RAISED = str.maketrans("−0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def render(paragraph: Run, tables: Sequence[SetTable]) -> str:
    blocks = [_text(paragraph)]
    for number, table in enumerate(tables, 1):
        rows = [list(map(_text, row)) for row in (table.header, *table.rows)]
        blocks += [f"Table {number}\n{_text(table.title)}", aligned(rows, table.worded)]
        blocks += [f"Note. {_text(table.note)}"] * bool(table.note)
    return "\n\n".join(blocks)


def _text(run: Run) -> str:
    return "".join(
        each.letters + each.power.translate(RAISED) + each.subscript
        if isinstance(each, Symbol)
        else each
        for each in run
    )
