"""What a result gives a paper, before it is set in any format."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from varshare.inference.interval import Interval


@dataclass(frozen=True)
class Symbol:
    """A statistic's letters. APA style has Latin ones in italics, and Greek ones upright."""

    letters: str
    power: str = ""
    subscript: str = ""

    @property
    def is_italic(self) -> bool:
        return self.letters.isascii() and self.letters.isalpha()


@dataclass(frozen=True)
class Bounded:
    """A figure that cannot pass 1, and so has no leading zero. None or NaN is undefined."""

    value: float | None


class _IntervalName:
    """Stands for '95% CI', at whatever level the result has."""


CI = _IntervalName()


@dataclass(frozen=True)
class Statistic:
    """Such as 'F(2, 27) = 4.11' or 'R² = .80, 95% CI [.62, .91]'."""

    symbol: "Phrase"
    value: "Phrase"
    interval: Interval | None = None
    degrees: str = ""


Phrase: TypeAlias = (
    "str | Symbol | Bounded | Interval | Statistic | _IntervalName | tuple[Phrase, ...]"
)
"""A string is plain text, which each format escapes. An interval is one of `Bounded` figures."""
Row: TypeAlias = "Sequence[Phrase | None]"


class Table(NamedTuple):
    """None is a blank cell, and a column of them is left out."""

    title: Phrase
    header: Sequence[Phrase]
    rows: Sequence[Row]
    note: Phrase = ""
    ends_in_words: bool = False
    names: int = 1
    """How many of the first columns hold names."""


@dataclass(frozen=True, kw_only=True)
class Paper:
    """The first sentence runs: finding, statistics, estimate, sample."""

    finding: str
    """In the past tense, and without its full stop."""
    estimate: Statistic
    statistics: Sequence[Statistic] = ()
    sample: "Phrase | None" = None
    """In place of N, the number of rows."""
    further: Sequence[Phrase] = ()
    """Whole sentences."""
    tables: Sequence[Table] = ()
    """Without any, the first sentence's figures make one, under `title`."""
    title: str = "Variance Explained"
    meaning: Phrase = ""
    """What the estimate is, for the note under each table."""

    @property
    def size(self) -> Statistic | None:
        """The count that `sample` opens with."""
        first = self.sample[0] if isinstance(self.sample, tuple) else self.sample
        return first if isinstance(first, Statistic) else None
