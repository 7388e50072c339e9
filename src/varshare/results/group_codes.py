"""The note on predictors that were read as numbers, but look like codes for groups."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from varshare.data.batch import Batch
from varshare.data.table import Table
from varshare.errors import option
from varshare.models.groups.numeric_codes import Pattern, may_be_codes, pattern_along
from varshare.notes import Gravity, Note
from varshare.present import words
from varshare.results.base import Result
from varshare.results.notes import topic
from varshare.summaries.ranks import mid_ranks

Kind = TypeVar("Kind", bound=Result)

GROUP_CODES = "group codes"
ALONG_NUMBERS = "along numbers"
"""The topic of notes that mean nothing once every number has turned out to be a code."""
FALSE_ALARMS, MOST_CHECKED = 0.01, 100
# A name that ends in one of these words names groups, whether or not they differ in the outcome.
LABEL = re.compile(
    "(.* )?(id|code|subject|subj|patient|participant|person|rater|operator|school|site|cent(er|re)"
    "|clinic|hospital|lab|store|shop|branch|firm|company|department|dept|team|household|region"
    "|state|province|county|country|district|city|zip|zipcode|postcode|group|grp|cluster|block"
    "|batch|class|subclass|type|category|brand|species|colou?r|race|ethnicity|origin|religion"
    "|occupation|industry|sector|diet|treatment|trt)"
)
# A name with one of these words names a quantity, however the outcome jumps along it.
QUANTITY = re.compile(
    r"\b(age|year|yr|month|mo|week|day|hour|hr|minute|min|second|time|date|count|n|num|total|size"
    r"|area|length|width|height|weight|price|cost|income|amount|score|rating|dose|percent|pct)s?\b"
)


def candidates(table: Table) -> list[str]:
    """For each number in `x` and then in `given`, its name, or "" if it is beyond suspicion.

    Whoever passes plain arrays has chosen their types.
    """
    read_as = table.read_as()
    return [
        name * (role in table.named and read_as.get(name) == "number" and not _is_quantity(name))
        for role in ("x", "given")
        for name in table.names(role, "number")
    ]


def suspected_codes(names: Sequence[str], rows: Batch) -> list[str]:
    """Among the `candidates`."""
    columns = zip(names, rows.columns("x") + rows.columns("given"), strict=True)
    whole = [(name, column) for name, column in columns if name and may_be_codes(column)]
    del whole[MOST_CHECKED:]
    if not whole:
        return []
    ranks, alarm = mid_ranks(rows.columns("y")[0]), FALSE_ALARMS / len(whole)
    return [
        name
        for name, column in whole
        if (pattern := pattern_along(column, ranks, alarm)) and _are_codes(name, pattern)
    ]


def with_codes_note(result: Kind, table: Table, names: Sequence[str]) -> Kind:
    if not names:
        return result
    are_all = set(names).issuperset(table.names("x", "number"))
    kept = (note for note in result.notes if not (are_all and topic(note) == ALONG_NUMBERS))
    return replace(result, notes=(_note(names), *kept))


def _note(names: Sequence[str]) -> Note:
    if len(names) == 1:
        text = (
            f"{names[0]!r} was read as a quantity, but its numbers look like codes for groups. If "
            f"they are, pass {option('categorical', names[0])}."
        )
    else:
        text = (
            f"{words.quoted(names)} were read as quantities, but their numbers look like codes for "
            f"groups. For each that is, pass its name, as in {option('categorical', names[0])}."
        )
    return Note(text, Gravity.SERIOUS, GROUP_CODES)


def _words(name: str) -> str:
    return " ".join(re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)).lower()


def _is_quantity(name: str) -> bool:
    """Going by its head: "years at company" is a quantity, and "price class" is not."""
    spelled = _words(name)
    head = re.split(" (?:at|in|with|per|of|on|since|from|to) ", spelled)[0]
    return any(QUANTITY.search(each) and not LABEL.fullmatch(each) for each in (head, spelled))


def _are_codes(name: str, pattern: Pattern) -> bool:
    """A smooth curve overrules a name: "school" can be years of it, and "hospital" stays there."""
    return pattern.jumps or (bool(LABEL.fullmatch(_words(name))) and not pattern.is_smooth)
