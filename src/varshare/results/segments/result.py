"""One answer for each segment, beside the whole table's."""

from collections.abc import ItemsView, Iterator, KeysView, Mapping, Sequence, ValuesView
from dataclasses import dataclass, field, fields, replace
from itertools import groupby
from typing import Any, Generic, TypeVar

from varshare.data.levels import label_text
from varshare.data.segments.coding import BY, Label
from varshare.errors import VarshareError, option
from varshare.present import words
from varshare.present.answer import Answer, Grid
from varshare.present.charts.description import Chart
from varshare.present.paper.description import Paper
from varshare.present.report import Section
from varshare.present.table_files import save_table
from varshare.results.base import Result
from varshare.results.notes import arranged
from varshare.results.segments.answers import Answers, named_in_order
from varshare.results.segments.comparison import Comparison
from varshare.results.segments.figures import (
    Difference,
    differences,
    estimate,
    is_comparable,
    level_of_parts,
    parts_of,
)
from varshare.results.segments.notes import left_out_notes, placed_notes
from varshare.results.segments.paper import segments_paper
from varshare.runtime.output import PathLike

Kind = TypeVar("Kind", bound=Result, covariant=True)

METHOD = " The same was done within each segment of {}."
TESTED = " Their shares were compared by Cochran's Q, with standard errors read off the intervals."
PARTS_TESTED = " Each part was compared by such a Q, with Bonferroni's allowance for their number."


class NoSuchSegment(VarshareError, KeyError):
    def __str__(self) -> str:
        return str(self.args[0])  # A KeyError would put its message in quotes.


@dataclass(frozen=True, kw_only=True, repr=False)
class SegmentsResult(Result, Generic[Kind]):
    """`result["North"]` is a segment's own result. `share` and the like are those of `overall`."""

    by: tuple[str, ...]
    """The columns that divide the rows."""
    overall: Kind
    """The whole table's result."""
    segments: Answers[Kind]
    """By name, each segment that has an answer."""
    refused: Mapping[str, str]
    """By name, the reason of each segment that has none."""
    n_unlabelled: int
    """Rows with a gap in `by`, which are in `overall` and in no segment."""
    difference: Difference | None
    """The test that the segments have the same true share. It needs two with an interval."""
    part_differences: Mapping[str, Difference]
    """The same for each part, or for each outcome of a screen."""
    _labels: Mapping[Label, str] = field(compare=False)

    def __getitem__(self, segment: Any) -> Kind:
        """By its name, its value, or a tuple of values where `by` has several columns."""
        if (name := self._name_of(segment)) in self.segments:
            return self.segments[name]
        if name in self.refused:
            raise NoSuchSegment(f"The segment {name!r} has no answer. {self.refused[name]}")
        raise NoSuchSegment(
            f"There is no segment {name!r}. The segments are {words.quoted(list(self))}."
        )

    def __contains__(self, segment: Any) -> bool:
        return self._name_of(segment) in self.segments

    def __iter__(self) -> Iterator[str]:
        return iter(self.segments)

    def __len__(self) -> int:
        return len(self.segments)

    def keys(self) -> KeysView[str]:
        return self.segments.keys()

    def values(self) -> ValuesView[Kind]:
        return self.segments.values()

    def items(self) -> ItemsView[str, Kind]:
        return self.segments.items()

    @property
    def shares(self) -> dict[str, Any]:
        """Each segment's `share`, by name."""
        return self.segments.shares()

    def to_table(self) -> Any:
        """The segments' own Arrow tables, one under another, with `segment` first and `refusal`
        last. A segment without an answer has one row, of nulls and its reason."""
        import pyarrow as pa

        tables, deferred = list[Any](), self.segments.deferred
        for are_deferred, run in groupby(self._labels.values(), lambda name: bool(deferred(name))):
            names = list(run)
            tables += [self._deferred_table(names)] if are_deferred else map(self._table_of, names)
        stacked = pa.concat_tables(tables, promote_options="permissive")
        reasons = list(map(self.refused.get, stacked["segment"].to_pylist()))
        return stacked.append_column("refusal", pa.array(reasons, pa.string()))

    def _table_of(self, name: str) -> Any:
        import pyarrow as pa

        table = self.segments[name].to_table() if name in self.segments else None
        columns = {} if table is None else dict(zip(table.column_names, table, strict=True))
        return pa.table({"segment": [name] * (1 if table is None else len(table)), **columns})

    def _deferred_table(self, names: list[str]) -> Any:
        import pyarrow as pa

        found = list(filter(None, map(self.segments.deferred, names)))
        rows, like = [each.row for each in found], self.overall.to_table().take([0] * len(names))
        own = {name: column[rows] for name, column in found[0].columns.items()}
        return pa.table(
            {"segment": names, **dict(zip(like.column_names, like, strict=True)), **own}
        )

    def save(self, path: PathLike) -> None:
        """Write `to_table()` to a .csv or .parquet file."""
        save_table(self.to_table(), path, self._inputs())

    def _name_of(self, segment: Any) -> str:
        label = tuple(map(label_text, segment if isinstance(segment, tuple) else [segment]))
        return self._labels.get(label, ", ".join(label))

    @property
    def _comparison(self) -> Comparison:
        return Comparison(self.by, self.overall, self.segments, self.part_differences)

    def _sentences(self) -> Sequence[str]:
        comparison = self._comparison
        return [
            self.overall._sentences()[0],  # noqa: SLF001
            f"{comparison.spread()}.",
            *comparison.verdicts(self.difference),
        ]

    def _title(self) -> str:
        return self._comparison.spread()

    def _grids(self) -> Sequence[Grid]:
        return self._comparison.grids(list(self._labels.values()))

    def _paper(self) -> Paper:
        own = {name: self.segments.get(name) for name in self._labels.values()}
        return segments_paper(self.by, self.overall, own, self.difference)

    def _answer(self) -> Answer:
        left_out = [note for note in self.notes if note not in self.overall.notes]
        notes = arranged([*left_out, *placed_notes(self.overall, self.segments)])
        return replace(super()._answer(), notes=notes)

    def _chart(self) -> Chart:
        return self._comparison.chart()

    def _page(self, options: Mapping[str, Any]) -> tuple[Answer, Sequence[Section]]:
        """The whole table's page, and then the segments."""
        whole, sections = self.overall._page(options)  # noqa: SLF001
        own = self._answer()
        return replace(own, sentences=whole.sentences), [
            *sections,
            Section(f"By {words.listing(self.by)}", sentences=self._sentences()[1:]),
            Section(chart=self._chart(), grids=own.grids),
        ]


def segments_result(
    overall: Result,
    answers: Mapping[Label, Any],
    by: Sequence[str],
    named: Any,
    unlabelled: int,
) -> SegmentsResult[Any]:
    """An answer is a result, a `Deferred` or a refusal. `named` is `by` as it was typed."""
    names = named_in_order(list(answers))
    in_order = {name: answers[label] for label, name in names.items()}
    refused = {name: str(why) for name, why in in_order.items() if isinstance(why, VarshareError)}
    segments = Answers[Any]({name: each for name, each in in_order.items() if name not in refused})
    if not segments:
        raise _no_answer(by, refused)

    difference, part_differences = None, {}
    if (level := overall.confidence_level) is not None:
        results = list(filter(is_comparable, segments.values()))
        difference = differences(results, lambda each: {"": estimate(each)}, level).get("")
        part_differences = differences(results, parts_of, level_of_parts(overall, level))
    shared = {each.name: getattr(overall, each.name) for each in fields(Result)}
    origin = shared["_origin"]
    shared |= {
        "method": overall.method
        + METHOD.format(words.listing(by))
        + TESTED * (difference is not None)
        + PARTS_TESTED * bool(part_differences),
        "notes": (*left_out_notes(overall, by, refused, unlabelled), *overall.notes),
        "columns": dict.fromkeys(by, "segments") | dict(overall.columns),
        "_origin": replace(origin, arguments={**origin.arguments, BY: named}),
    }
    return SegmentsResult(
        by=tuple(by),
        overall=overall,
        segments=segments,
        refused=refused,
        n_unlabelled=unlabelled,
        difference=difference,
        part_differences=part_differences,
        _labels=names,
        **shared,
    )


def _no_answer(by: Sequence[str], refused: Mapping[str, str]) -> VarshareError:
    if not refused:
        return VarshareError(
            f"Every row has a gap in {words.quoted(by)}, so there are no segments. Check the "
            f"column, or leave out {option(BY)}."
        )
    name, reason = next(iter(refused.items()))
    return VarshareError(
        f"None of the {words.count(len(refused), 'segment')} of {words.quoted(by)} has an answer. "
        f"Check the column in {option(BY)}. For {name!r}: {reason}"
    )
