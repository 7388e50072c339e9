"""The notes of many segments, few enough to read."""

import re
from collections.abc import Iterable, Mapping, Sequence

from varshare.data.segments.coding import BY
from varshare.errors import option
from varshare.notes import Gravity, Note
from varshare.present import words
from varshare.results.base import Result
from varshare.results.drivers.result import DriversResult
from varshare.results.group_codes import GROUP_CODES
from varshare.results.notes import gravity, is_serious, topic
from varshare.results.segments.chart import WHOLE

MOST_KINDS, MOST_SERIOUS_KINDS = 5, 10


def left_out_notes(
    overall: Result, by: Sequence[str], refused: Mapping[str, str], unlabelled: int
) -> list[str]:
    kinds = _by_kind(refused.items())
    notes = ["No answer for {}. {}".format(*_summed_up(kind)) for kind in kinds[:MOST_KINDS]]
    if others := [name for kind in kinds[MOST_KINDS:] for name in kind]:
        notes.append(f"No answer for {words.listing(others)} either. The JSON has the reasons.")
    if unlabelled:
        notes.append(
            f"Rows with a gap in {words.listing(by)} count in the whole table, but in no segment: "
            f"{unlabelled:,}."
        )
    if isinstance(overall, DriversResult) and (
        unused := [n for n in by if n not in overall.columns]
    ):
        notes.append(
            f"The {WHOLE}'s figures leave out {words.listing(unused)}, which may be a driver too. "
            f"To rank it with the others, leave out {option(BY)}."
        )
    return notes


def placed_notes(overall: Result, segments: Mapping[str, Result]) -> list[str]:
    """Each with the rows that it is about. The whole table's caveats stand with its finding."""
    said = [(name, note) for name, result in segments.items() for note in result.notes]
    shared, caveats = {note for _, note in said}, overall._caveats  # noqa: SLF001
    whole = [note for note in overall.notes if note not in caveats]
    notes = [note if note in shared else _for(f"the {WHOLE}", note) for note in whole]
    telling = ((name, note) for name, note in said if _is_telling(note, overall))
    kinds = sorted(_by_kind(telling), key=len, reverse=True)
    own = sorted((_for(*_summed_up(kind)) for kind in kinds), key=gravity)
    most = max(MOST_KINDS, min(sum(map(is_serious, own)), MOST_SERIOUS_KINDS))
    if len(own) > most:
        own[most:] = [
            Note("The segments' own results, and the JSON, have further notes.", gravity(own[most]))
        ]
    return notes + own


def _is_telling(note: str, overall: Result) -> bool:
    """Whether a column holds codes is asked of the whole table: segments would add false alarms."""
    is_slight = gravity(note) == Gravity.ASIDE or topic(note) == GROUP_CODES
    return not is_slight and note not in overall.notes


def _by_kind(said: Iterable[tuple[str, str]]) -> list[dict[str, str]]:
    """Texts by segment. Those of one kind differ only in their figures."""
    kinds: dict[str, dict[str, str]] = {}
    for name, text in said:
        kinds.setdefault(re.sub(r"-?\b\d[\d.,]*", "", text), {})[name] = text
    return list(kinds.values())


def _summed_up(kind: Mapping[str, str]) -> tuple[str, str]:
    """The segments, and the first one's text."""
    (first, *others), texts = kind, set(kind.values())
    if len(texts) == 1:
        return words.listing(list(kind)), kind[first]
    return f"{first}, and likewise {words.listing(others)}", kind[first]


def _for(place: str, note: str) -> str:
    return Note(f"For {place}: {note}", gravity(note))
