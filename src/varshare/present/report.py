"""What a page holds, before it becomes HTML. Every string is plain text."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

from varshare.present.answer import Grid
from varshare.present.charts.description import Chart


class Term(NamedTuple):
    name: str
    meaning: str


@dataclass(frozen=True)
class Section:
    """A part of a page, in the order in which it is set."""

    heading: str = ""
    _: KW_ONLY
    sentences: Sequence[str] = ()
    chart: Chart | None = None
    grids: Sequence[Grid] = ()
    terms: Sequence[Term] = ()


@dataclass(frozen=True, kw_only=True)
class Report:
    """A page to send on. What a statistician would ask for comes last."""

    title: str | None
    lead: Section
    """The finding first, then what follows from it."""
    reminder: str
    warnings: Sequence[str]
    """The notes without which the finding could mislead."""
    sections: Sequence[Section]
    working: str
    notes: Sequence[str]
    closing: Section
    asides: Sequence[str]
    """The notes that call for nothing, and in full those that were cut before an option."""
    account: str
    methods: str
    command: str
    """What reproduces the answer. It may have several lines, as may `working`."""
    signature: str
