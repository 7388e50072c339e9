"""What an answer says about its sampling design, and an answer that covers two designs."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, TypeVar

from varshare.data.table import Table
from varshare.errors import option
from varshare.inference.blocks import Memory
from varshare.inference.interval import Interval
from varshare.notes import aside, serious
from varshare.present import words
from varshare.results.base import Part, Result
from varshare.summaries.glimpse import HANDFUL, Glimpse

Kind = TypeVar("Kind", bound=Result)

EVERY_SHARE = Interval(0.0, 1.0)
INDEPENDENT = "--independent (time=False in Python)"
WAYS_OUT = (
    "Pass --time for a series, --cluster for subjects, or --independent if the order means nothing "
    "(time=, cluster= or time=False in Python)."
)
WANDERING = (
    " The outcome drifts like a random walk, and unrelated walks often seem related: try their "
    "changes from one time to the next."
)
ALONG = "The rows depend on each other along"
STRATIFIED = " The variance was taken within strata."
UNWEIGHTED = (
    "Strata narrow the interval, but do not weight the rows. If some were sampled more heavily "
    f"than others, pass {option('weights')} too."
)
BLOCKED = " The clusters were {blocks} blocks of time, whose length followed its memory."
WIDENED = (
    " The rows were serially dependent, so each interval was widened to hold that from {blocks} "
    "blocks of them as clusters. Any standard errors and tests allow for those too."
)
TOO_FEW_BLOCKS = (
    "So few stretches of the series are independent that the predictors' effect cannot be told "
    "from its drift, and no share can be ruled out."
)


def with_design_notes(result: Kind, table: Table, seen: Glimpse) -> Kind:
    if table.has("strata"):
        notes = [aside(UNWEIGHTED)] * (not table.has("weights"))
        result = replace(result, method=result.method + STRATIFIED, notes=(*result.notes, *notes))
    if result.interval is None:
        return result
    if lone := seen.lone_units:
        note = (
            f"Strata with a single {'cluster' if table.has('cluster') else 'row'} show no spread "
            "of their own, so each is compared with the whole sample, which widens the interval. "
            f"There {'is' if lone == 1 else 'are'} {lone:,}."
        )
        result = replace(result, notes=(*result.notes, aside(note)))
    if 0 < len(seen.clusters) <= HANDFUL:
        return _with_caveat(
            result,
            f"This rests on only {len(seen.clusters)} clusters of "
            f"{words.listing(table.names('cluster'))}: however many rows they hold, the answer "
            "depends on which ones were sampled, and the interval is rough.",
        )
    return result


def of_series(first: Kind, blocked: Kind | None, memory: Memory, table: Table) -> Kind:
    """For rows whose order was named. `first` takes them, or their clusters, as independent."""
    time, blocks = words.listing(table.names("time")), f"{memory.blocks:,}"
    said = f"{ALONG} {time}"
    if memory.effective_n < (first.n or 0):
        said += f", and are worth about {_roughly(memory.effective_n)} independent ones"
    if blocked is None or (blocked.interval is None and first.interval is not None):
        return _with_caveat(_widened(first, None, memory), f"{said}. {TOO_FEW_BLOCKS}")
    if table.has("cluster"):
        if first.interval is None:
            return first
        both = _widened(first, blocked, memory)
        return _with_caveat(both, f"{said}, so the interval allows for that and for the clusters.")
    result = replace(blocked, method=blocked.method + BLOCKED.format(blocks=blocks))
    said += ". The figures allow for that."
    return _with_caveat(result, said + WANDERING * memory.wanders)


def of_both_readings(
    first: Kind, blocked: Kind | None, memory: Memory, table: Table, date: str | None
) -> Kind:
    """For rows that look serial, in the order given or along a `date`, though nobody said so."""
    cause, ways = "from row to row", WAYS_OUT
    if date is not None:
        cause = f"along {date}"
        ways = f"Pass {option('time', date)} for a series, or else {INDEPENDENT}."
    if table.has("time"):
        ways = f"If they come in runs from one subject, name those with {option('cluster')}."
    caveats = first._caveats  # noqa: SLF001
    if caveats and caveats[-1].startswith(ALONG):
        *kept, along_time = caveats
        notes = tuple(note for note in first.notes if note != along_time)
        first = replace(first, notes=notes, _caveats=tuple(kept))
        also = f"They are also serially dependent {cause}, which widens the interval. {ways}"
        return _with_caveat(_widened(first, blocked, memory), f"{along_time} {also}")
    return _with_caveat(
        _widened(first, blocked, memory),
        f"The residuals are serially dependent {cause}, so these {first.n:,} rows are worth about "
        f"{_roughly(memory.effective_n)} independent ones. Intervals and tests allow for that."
        f"{WANDERING * memory.wanders} {ways}",
    )


def in_few_runs(result: Kind, runs: int) -> Kind:
    note = (
        f"The rows come in {runs} runs whose residuals differ in level, as if sorted by a column "
        "that is not used. The answer is for this mix of them. If they are a sample of subjects, "
        f"name those with {option('cluster')}."
    )
    return replace(result, notes=(*result.notes, note))


def _with_caveat(result: Kind, caveat: str) -> Kind:
    caveats = (*result._caveats, caveat)  # noqa: SLF001
    return replace(result, notes=(serious(caveat), *result.notes), _caveats=caveats)


def _roughly(rows: float) -> str:
    return f"{float(f'{round(rows):.2g}'):,.0f}"


def _widened(first: Kind, blocked: Kind | None, memory: Memory) -> Kind:
    result: Kind = _covering(first, blocked)
    return replace(result, method=first.method + WIDENED.format(blocks=f"{memory.blocks:,}"))


def _covering(first: Any, second: Any, whole: Interval = EVERY_SHARE) -> Any:
    """`first`, with each of its intervals stretched over that of `second`.

    Where `second` has none, it is stretched from 0 to the upper limit of the `whole` around it.
    """
    if isinstance(first, Mapping):
        others = second or {}
        return {name: _covering(part, others.get(name), whole) for name, part in first.items()}
    if isinstance(first, tuple) and first and isinstance(first[0], Result):
        return tuple(map(_covering, first, second or [None] * len(first)))
    if isinstance(first, Interval):
        low, high = second or (0.0, whole.high)
        return Interval(min(first.low, low), max(first.high, high))
    if not isinstance(first, Result | Part):
        return first
    interval = _covering(first.interval, getattr(second, "interval", None), whole)
    changes = {
        name: _covering(getattr(first, name), getattr(second, name, None), interval or whole)
        for name in (each.name for each in fields(first))
        if not name.startswith("_") and name not in ("columns", "interval", "classical_interval")
    }
    if changes.get("at_least") is not None:
        changes["at_least"] = min(changes["at_least"], getattr(second, "at_least", None) or 0.0)
    covered = replace(first, interval=interval, **changes)
    if isinstance(covered, Result):
        return replace(covered, **covered._covering(second))  # noqa: SLF001
    return covered
