"""From a `Paper` to runs of words and symbols, which a format then spells."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from varshare.inference.interval import Interval
from varshare.present import words
from varshare.present.answer import worded
from varshare.present.paper import apa
from varshare.present.paper.description import CI, Bounded, Paper, Phrase, Statistic, Symbol, Table
from varshare.present.text import printable

Run = Sequence[str | Symbol]
# The estimate gets the decimals that it needs, up to the first. Other figures ask up to the second.
MOST_DECIMALS, MOST_FOR_OTHERS = 6, 3


class SetTable(NamedTuple):
    title: Run
    header: Sequence[Run]
    rows: Sequence[Sequence[Run]]
    note: Run
    worded: Sequence[bool]
    """For each column, whether it holds words."""


def set_paper(paper: Paper, confidence_level: float | None) -> tuple[Run, list[SetTable]]:
    """The paragraph and the tables. Every bounded figure in them has the same decimals."""
    first = apa.sentence(paper.finding, *paper.statistics, paper.estimate, paper.sample or "")
    paragraph = apa.joined([first, *paper.further], " ")
    tables = [_without_blank_columns(each) for each in paper.tables or [_of_the_finding(paper)]]
    cells = tuple(cell for table in tables for row in table.rows for cell in row if cell)
    decimals = max(
        _decimals(paper.estimate, MOST_DECIMALS), _decimals((paragraph, cells), MOST_FOR_OTHERS)
    )
    name = "CI" if confidence_level is None else f"{words.level(confidence_level)} CI"

    def run(phrase: "Phrase | None") -> Run:
        return _merged([_spelled(atom, decimals, name) for atom in _atoms(phrase or "")])

    def note(table: Table) -> Phrase:
        interval = "CI = confidence interval." * (CI in table.header)
        return apa.joined([table.note, paper.meaning, interval], " ")

    return run(paragraph), [
        SetTable(
            run(table.title),
            [run(_capitalised(heading)) for heading in table.header],
            [list(map(run, row)) for row in table.rows],
            run(note(table)),
            worded(len(table.header), table.names, table.ends_in_words),
        )
        for table in tables
    ]


def _of_the_finding(paper: Paper) -> Table:
    columns: list[tuple[Phrase, Phrase | None]] = []
    for each in (paper.size, *paper.statistics, paper.estimate):
        if each is not None:
            columns += [(each.symbol, each.value), (apa.DF, each.degrees or None)]
            columns.append((CI, each.interval))
    header, row = zip(*columns, strict=True)
    return Table(paper.title, header, [row], names=0)


def _without_blank_columns(table: Table) -> Table:
    kept = [j for j in range(len(table.header)) if any(row[j] is not None for row in table.rows)]
    return table._replace(
        header=[table.header[j] for j in kept], rows=[[row[j] for j in kept] for row in table.rows]
    )


def _capitalised(heading: Phrase) -> Phrase:
    """The words before a symbol. A heading of words alone may be a user's name, and stays."""
    if isinstance(heading, tuple) and heading and isinstance(first := heading[0], str):
        return first[:1].upper() + first[1:], *heading[1:]
    return heading


def _atoms(phrase: Phrase) -> Iterator[Phrase]:
    if isinstance(phrase, tuple):
        for each in phrase:
            yield from _atoms(each)
    elif isinstance(phrase, Statistic):
        has_sign = isinstance(phrase.value, str) and phrase.value.startswith(("<", ">"))
        degrees = f"({phrase.degrees})" * bool(phrase.degrees)
        yield from _atoms((phrase.symbol, degrees, " " if has_sign else " = ", phrase.value))
        if phrase.interval is not None:
            yield from (", ", CI, " ", phrase.interval)
    else:
        yield phrase


def _decimals(phrase: Phrase, most: int) -> int:
    """Two, or as many as keep a figure from reading as 0 or 1, and an interval's ends apart."""
    gaps = [1.0]
    for atom in _atoms(phrase):
        if isinstance(atom, Bounded) and atom.value is not None:
            gaps += [2 * abs(atom.value), 2 * abs(1 - atom.value)]
        elif isinstance(atom, Interval):
            gaps.append((atom.high - atom.low) / 2)
    least = min(gap for gap in gaps if gap > 1e-9)
    return min(max(math.ceil(-math.log10(least)), 2), most)


def _spelled(atom: Phrase, decimals: int, interval_name: str) -> str | Symbol:
    if isinstance(atom, Bounded):
        return apa.bounded(atom.value, decimals)
    if isinstance(atom, Interval):
        return f"[{apa.bounded(atom.low, decimals)}, {apa.bounded(atom.high, decimals)}]"
    return atom if isinstance(atom, str | Symbol) else interval_name


def _merged(pieces: Sequence[str | Symbol]) -> Run:
    """Neighbouring words as one string, since what needs escaping depends on what follows."""
    run: list[str | Symbol] = []
    for is_text, alike in groupby(filter(None, pieces), lambda each: isinstance(each, str)):
        found = list(alike)
        run += [printable("".join(map(str, found)))] if is_text else found
    return run
