"""Notes that several kinds of result share, and the order in which all are given."""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from varshare.arrays import Mask
from varshare.data.table import Table
from varshare.models.linear.matched_sets import MatchedSets
from varshare.notes import Gravity, Note, about
from varshare.present import words


def gravity(note: str) -> Gravity:
    return note.gravity if isinstance(note, Note) else Gravity.ORDINARY


def is_serious(note: str) -> bool:
    return gravity(note) == Gravity.SERIOUS


def without_options(note: str) -> str:
    """Up to the sentence that names an option, which is for whoever ran the call."""
    found = re.search(r" --[a-z][a-z-]* (?:(?! --).)*? in Python\)", note)
    end = note.rfind(". ", 0, found.start() + 1) if found else -1
    return note if end < 0 else note[: end + 1]


def topic(note: str) -> str:
    return note.topic if isinstance(note, Note) else ""


def matched_sets_notes(table: Table, sets: MatchedSets | None) -> list[str]:
    if sets is None or not sets.are_units:
        return []
    name = (table.names("given", "group") + table.names("x", "group"))[sets.category]
    return [
        f"Each {name} holds only a few clusters, which are compared with one another. So its "
        f"{sets.sets:,} levels were taken as the clusters for those comparisons."
    ]


def arranged(notes: Iterable[str]) -> tuple[str, ...]:
    """The most serious first, none twice, and those of one kind as one."""
    kinds: dict[object, list[str]] = {}
    for note in dict.fromkeys(notes):
        pieces = note.pieces if isinstance(note, Note) else None
        kinds.setdefault(pieces[::2] if pieces else note, []).append(note)
    return tuple(sorted(map(_as_one, kinds.values()), key=gravity))


def _as_one(notes: Sequence[str]) -> str:
    if len(notes) == 1:
        return notes[0]
    pieces = [note.pieces for note in notes if isinstance(note, Note) and note.pieces]
    before, _, after = pieces[0]
    names = words.listing([name for _, name, _ in pieces])
    return Note(before + names + after, gravity(notes[0]))


def few_rows_note(what: str) -> str:
    """`what` is such as 'the variance in price'."""
    quantity, link, name = what.partition(" in ")
    return about(
        f"A few rows carry most of {quantity}{link}",
        name,
        ", so the answer depends on them and the interval may be too narrow. Check them for "
        "mistakes.",
        Gravity.SERIOUS,
    )


def notes_on(names: Sequence[str], remarks: Mapping[str, Mask]) -> list[str]:
    """Each remark that holds of some names, with those names."""
    return [
        f"{remark}: {words.listing([names[i] for i in np.flatnonzero(marked).tolist()])}."
        for remark, marked in remarks.items()
        if marked.any()
    ]
