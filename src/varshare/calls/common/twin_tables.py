"""From a table with a pair or a person in each row to the sums of each kind of pair."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.calls.common import refusals
from varshare.calls.common.twin_covariates import own_columns, require_shared, unstacking
from varshare.calls.common.yes_no import on_latent_scale, separated
from varshare.calls.common.zygosity import Kinship
from varshare.data.batch import Batch
from varshare.data.spill import Spill
from varshare.data.table import Table
from varshare.errors import VarshareError
from varshare.models.linear.binary import Separation
from varshare.models.twins.covariates import CovariateFit, NothingLeft
from varshare.models.twins.kin import Kin
from varshare.models.twins.liability import liability_cells, tallied_people
from varshare.notes import serious
from varshare.present import words
from varshare.runtime.threads import ordered_map
from varshare.summaries.pair_census import Census, entered_twice
from varshare.summaries.pair_matching import Matching, key_codes
from varshare.summaries.pair_moments import PairMoments, Pairs

# The rest of the memory is for a text file's own spill.
SPILL_BUDGET = 0.25


class TwinRows(NamedTuple):
    moments: PairMoments
    """Under each kind's place in the kinship."""
    kinship: Kinship
    entries: int
    """How often the table holds each pair."""
    cells: Floats | None
    """Those of `liability_cells`, on that scale."""
    notes: list[str]


def read_pairs(
    table: Table, kinship_of: Callable[[dict[int, str]], Kinship], scale: Any
) -> TwinRows:
    def kinds(codes: Iterable[int]) -> Kinship:
        if not table.has("zygosity"):
            return Kinship([Kin("", 1.0)], {0: 0})
        labels = table.labels("zygosity")
        return kinship_of({code: labels[code] for code in codes})

    long, own, fold = table.has("pair"), own_columns(table), table.fold
    spill = Spill(budget=SPILL_BUDGET) if long and not table.on_cluster else None
    match = partial(Matching.add, spill=spill)
    step: Callable[[Any, Batch], Matching] = match if long else _add_pairs
    table.read_as_keys("pair")
    try:
        fit = None
        if table.has("given") and long:
            fit = CovariateFit.of(table.fold)
            step = partial(match, read=fit.people) if fit else step
        elif table.has("given"):
            unstacked = unstacking(table, own)
            fit = CovariateFit.of(lambda each: fold(partial(unstacked.add, each)))
            if fit:
                step = partial(unstacked.add, partial(_add_people, fit))
            if fit and not own:
                require_shared(table)
        census: Census = table.fold(partial(Census.add, step))
        matching = census.beside
        known = (
            _match_the_rest(table, matching, kinds, spill) if long else kinds(matching.moments.sums)
        )
        mirrored = not long and not census.imbalance % 2**64
        twice = mirrored and entered_twice(Pairs.of(table.collect()))
        moments = matching.moments
        if twice:
            moments = replace(moments, sums={code: s / 2 for code, s in moments.sums.items()})
        moments = fit.unbiased(moments, matching.df_within) if fit else moments
    except NothingLeft:
        raise refusals.all_given(table) from None
    name, cells = table.names("y")[0], None
    varies = len(census.values) > 1 and table.n > 1  # One pair has two values, whatever the trait.
    if varies and on_latent_scale(scale, name, len(census.values) == 2):
        if table.has("given"):
            people = table.collect() if long else unstacking(table, own).people(table.collect())
        else:
            people = tallied_people(moments, sorted(census.values))
        try:
            if people.rows and np.ptp(people.column("y")):
                cells = liability_cells(people, known.kinds, table.has("zygosity"))
        except Separation:
            raise separated(name) from None
    return TwinRows(moments.recoded(known.kinds), known, 1 + bool(twice), cells, _notes(own, twice))


def _add_pairs(summary: Matching | None, batch: Batch) -> Matching:
    own = Matching(PairMoments.of_batch(batch))
    return own if summary is None else summary.merge(own)


def _add_people(fit: CovariateFit, summary: Matching | None, people: Batch) -> Matching:
    return (summary or Matching()).settle_all(fit.people(people))


def _notes(own: dict[str, str], twice: bool | None) -> list[str]:
    notes = []
    if own:
        columns = "; ".join(f"{first} and {second}" for first, second in own.items())
        notes.append(f"Taken as one given column, with a value for each twin: {columns}.")
    if twice:
        notes.append("Every pair is in the table twice, with the twins swapped, and counts once.")
    elif twice is None:
        notes.append(
            serious(
                "The table looks the same with the twins swapped. If each pair was entered twice, "
                "keep one of its rows, or the intervals are too narrow."
            )
        )
    return notes


def _match_the_rest(
    table: Table, matching: Matching, kinds: Callable[[Iterable[int]], Kinship], spill: Spill | None
) -> Kinship:
    def named(key: Any) -> str:
        return f"{table.label_of('pair', key)!r} in {table.names('pair')[0]!r}"

    def largest(bucket: int) -> tuple[int, Any]:
        for keys in matching.keys.read(bucket):
            sizes = np.bincount(codes := key_codes(keys)).take(codes)
            return sizes.max(), keys[sizes.argmax()].tolist()
        return 0, []

    def settled(bucket: int) -> tuple[Matching, dict[tuple[int, int], Any]]:
        """With a pair's key for each two different codes of zygosity that co-twins have."""
        if (people := matching.left_over(bucket)) is None:
            return Matching(), {}
        first, second = people.match()
        codes, mixed = people.zygosity, {}
        if codes is not None:
            rows = np.flatnonzero(codes[first] != codes[second])
            both = zip(codes[first[rows]].tolist(), codes[second[rows]].tolist(), strict=True)
            mixed = dict(zip(both, people.pair[first[rows]].tolist(), strict=True))
        return Matching().settle_all(people, (first, second)), mixed

    size, key = max(ordered_map(largest, matching.keys.sealed(spill)))
    if size > 2:
        raise VarshareError(
            f"{named(key)} has {size:,} rows, but a pair has two. Give each pair its own label, or "
            "use icc for larger groups."
        )
    mixed: dict[tuple[int, int], Any] = {}
    for part, its in list(ordered_map(settled, matching.waiting.sealed(spill))):
        matching.merge(part)
        mixed |= its
    known = kinds({*matching.moments.sums, *chain(*mixed)})
    for codes, key in mixed.items():
        if len(set(names := [known.kin[known.kinds[code]].name for code in codes])) > 1:
            both = "identical and fraternal" if set(names) == {"MZ", "DZ"} else words.quoted(names)
            raise VarshareError(
                f"{named(key)} is both {both}. Correct its zygosity, or give each pair its own "
                "label."
            )
    return known
