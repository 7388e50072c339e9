"""What every result has, and the forms that it can take."""

import inspect
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from varshare.data.batch import Batch
from varshare.data.sealed import RowsNotKept, SealedTable
from varshare.data.table import Table
from varshare.errors import VarshareError, option
from varshare.inference.interval import Interval
from varshare.notes import serious
from varshare.present import text, words
from varshare.present.answer import Answer, Grid
from varshare.present.charts.description import (
    FORMATS,
    PAGE_FORMATS,
    Axis,
    Chart,
    Points,
    Share,
    column_axis,
)
from varshare.present.charts.shares import shares_chart
from varshare.present.paper.description import Paper
from varshare.present.report import Section
from varshare.results.gaps import among_complete, gaps_notes, many_lost
from varshare.results.notes import arranged
from varshare.results.origin import Origin, design_phrases
from varshare.results.paper import completed
from varshare.results.reporting import report_of
from varshare.runtime.output import PathLike, writing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The last line names this many columns of each kind.
MOST_OF_A_KIND = 8
# A chart reads at most this much. More would cost time and memory, and look the same.
CHART_ROWS, CHART_CELLS, FEWEST_CHART_ROWS = 1_000_000, 5_000_000, 2_000
LONGEST_NAME_IN_TITLE = 60
WITHOUT_ROWS = "A pickled result keeps its figures but not its rows, so only the shares are drawn."


class Provenance(TypedDict):
    n: int | None
    n_dropped: int
    columns: Mapping[str, str]
    notes: tuple[str, ...]
    confidence_level: float | None
    _origin: Origin


def provenance(
    call: str,
    table: Table,
    notes: Sequence[str],
    confidence_level: float | None,
    **arguments: Any,
) -> Provenance:
    """The fields that a result takes from its table, once a pass is over."""
    return {
        "n": table.n,
        "n_dropped": table.n_dropped,
        "columns": table.read_as(),
        "notes": (*table.notes(), *gaps_notes(table, confidence_level is not None), *notes),
        "confidence_level": confidence_level,
        "_origin": Origin(call, arguments, SealedTable(table)),
    }


@dataclass(frozen=True, kw_only=True)
class Part:
    """One named piece of the variance."""

    share: float | None
    raw: float | None
    """The estimate before clipping."""
    interval: Interval | None


@dataclass(frozen=True, kw_only=True, repr=False)
class Result:
    """An answer. Print it for sentences. An undefined figure is None, and a note says why."""

    share: float
    """The part of the outcome's variance that is explained."""
    unexplained: float
    interval: Interval | None
    """Confidence limits for the share in the population."""
    confidence_level: float | None
    n: int | None
    """Rows used, with their repeats."""
    n_dropped: int
    """Rows left out for a missing value."""
    columns: Mapping[str, str]
    """How each column was read."""
    method: str
    """The estimator and its interval, in words that fit a paper's methods."""
    notes: tuple[str, ...]
    """The most serious first."""
    _origin: Origin = field(compare=False)
    _caveats: tuple[str, ...] = ()
    """The notes that are printed with the finding, since it misleads without them."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "notes", arranged(self.notes))

    def _covering(self, other: Any) -> dict[str, Any]:
        """Changes to the figures, beyond intervals, that took the rows of a series as independent.

        `other` is the answer from blocks of time, or None where those allow none.
        """
        return {}

    def _sentences(self) -> Sequence[str]:
        """The finding first, then what follows from it. Each kind of result has its own."""
        raise NotImplementedError

    def _grids(self) -> Sequence[Grid]:
        return []

    def _paper(self) -> Paper:
        """The finding as a paper reports it. The rows, design and warnings are added for all."""
        raise NotImplementedError

    def _chart(self) -> Chart:
        """Bars, unless a kind of result has more to show. `plot` passes on its keyword options."""
        parts = getattr(self, "parts", None) or {"explained": self}
        bars = [Share(name, part.share, part.interval) for name, part in parts.items()]
        rest = None if "residual" in parts else Share("unexplained", self.unexplained)
        return shares_chart(self._title(), bars, "share of the variance", rest)

    def _title(self) -> str:
        return self._sentences()[0].removesuffix(".")

    def _axis(self, name: str) -> Axis:
        return column_axis(name, self.columns.get(name))

    def _most_rows(self) -> int:
        width = max(len(self.columns), 1 if self._origin.table is None else self._table.width)
        return min(CHART_ROWS, max(FEWEST_CHART_ROWS, CHART_CELLS // width))

    def _sample(self, table: Table | None = None) -> Batch:
        """The rows to draw, from the result's own table unless another is given."""
        return (table or self._table).sample(self._most_rows())

    def _percent(self) -> str:
        return words.percent(self.share, self.interval)

    def _with_interval(self) -> str:
        return words.with_interval(self.interval, self.confidence_level)

    def _estimate(self, share: float | None, interval: Interval | None) -> str:
        """'61% (95% interval 57% to 66%)'."""
        return words.percent(share, interval) + words.with_interval(interval, self.confidence_level)

    @property
    def _interval_heading(self) -> str | None:
        return words.interval_heading(self.confidence_level)

    def _names(self, role: str) -> list[str]:
        return self._table.names(role)

    def _outcome(self) -> str:
        (name,) = self._names("y")
        return words.outcome(name, self.columns.get(name))

    @property
    def _table(self) -> SealedTable:
        assert self._origin.table is not None
        return self._origin.table

    def _account(self) -> str:
        if not self.columns or self.n is None:
            return ""
        rows = f"{words.count(self.n, 'row')} used"
        if self._origin.table is not None and self._table.segment:
            rows += f" where {self._table.segment}"
        if design := design_phrases(self._origin):
            rows += f" ({', '.join(design)})"
        if self.n_dropped:
            rows += f", {self.n_dropped:,} left out for a missing value"
        return f"{rows}. {_how_read(self.columns)}."

    def _answer(self) -> Answer:
        finding, *rest = self._sentences()
        if self.n and many_lost(self.n, self.n_dropped):
            finding = among_complete(finding, self.n, self.n_dropped, self._origin, self.columns)
        notes = [note for note in self.notes if note not in self._caveats]
        return Answer([finding, *self._caveats, *rest], self._grids(), notes, self._account())

    def __repr__(self) -> str:
        return text.render(self._answer())

    def _repr_html_(self) -> str:
        from varshare.present import page

        answer, why = (
            self._answer(),
            "plot() draws one, from rows that it fetches from the cluster.",
        )
        if self._origin.table is None or not self._table.on_cluster:
            try:
                return page.render_view(answer, self._checked_chart({}))
            except (VarshareError, OSError) as refusal:  # The answer outlives its file.
                why = str(refusal)
        notes = [*answer.notes, f"There is no chart here. {why}"]
        return page.render_view(replace(answer, notes=notes), None)

    def plot(self, ax: Any = None, **options: Any) -> "Figure":
        """Draw the answer, and return the Matplotlib figure. The rows are read again for it.

        `ax` is an Axes for the first panel, or one for each. `explain` and `groups` take `at`, the
        values of X at which to show Y. Scores take `x` and `others`.
        """
        from varshare.present.charts.render.outlets import show

        return show(self._checked_chart(options), ax)

    def report(
        self, path: PathLike, *, title: str | None = None, working: bool = False, **options: Any
    ) -> None:
        """Write one self-contained HTML page. The further options are those of `plot`.

        `title` goes above the finding. `working` adds the steps of `fit` or `from_summary`.
        """
        from varshare.present import page

        if title is not None and not (isinstance(title, str) and title.strip()):
            raise VarshareError(f"{option('title')} is {title!r}. Pass some text, or leave it out.")
        if working and not hasattr(self, "working"):
            raise VarshareError(
                f"Only a single fit or summary shows its working. Leave out {option('working')}."
            )
        with writing(path, PAGE_FORMATS, self._inputs()) as draft:
            steps = self.working() if working else ""  # type: ignore[attr-defined]
            report = report_of(self, self._origin, *self._page(options), title, steps)
            draft.write_text(page.render_report(report), "utf-8")

    def _page(self, options: Mapping[str, Any]) -> tuple[Answer, Sequence[Section]]:
        """The sentences and notes of a page, and the sections with its charts and tables."""
        answer = self._answer()
        return answer, [Section(chart=self._checked_chart(options), grids=answer.grids)]

    def save_plot(self, path: PathLike, **options: Any) -> None:
        """Write the chart to a .png, .svg or .pdf file. The options are those of `plot`."""
        from varshare.present.charts.render.outlets import save

        with writing(path, FORMATS, self._inputs()) as draft:
            save(self._checked_chart(options), draft)

    def _inputs(self) -> Sequence[PathLike]:
        return () if self._origin.table is None else self._table.source.paths

    def _checked_chart(self, options: Mapping[str, Any]) -> Chart:
        known = list(inspect.signature(self._chart).parameters)
        for name in options.keys() - known:
            way_out = f"It has {words.listing(known)}." if known else "Leave it out."
            raise VarshareError(f"This chart has no option {option(name)}. {way_out}")
        try:
            chart, most = self._chart(**options), self._most_rows()
        except RowsNotKept:
            if options:
                raise
            return replace(Result._chart(self), caption=WITHOUT_ROWS)
        for name in self.columns:
            if len(name) > LONGEST_NAME_IN_TITLE:  # It would crowd out the finding.
                short = text.shortened(name, LONGEST_NAME_IN_TITLE)
                chart = replace(chart, title=chart.title.replace(name, short))
        layers = (layer for panel in chart.panels for layer in panel.layers)
        if (self.n or 0) > most and any(
            isinstance(layer, Points) and len(layer.x) == most for layer in layers
        ):
            caption = f"{chart.caption} Drawn from {most:,} rows chosen at random."
            return replace(chart, caption=caption.lstrip())
        return chart

    def to_dict(self) -> dict[str, Any]:
        """Every public field as plain Python, ready for JSON. Nothing is rounded."""
        return plain(self)  # type: ignore[no-any-return]

    def to_apa(self) -> str:
        """A paragraph and its tables in APA style, as plain text, with any serious note."""
        return self._written("apa")

    def to_markdown(self) -> str:
        """`to_apa()` in Markdown, with its italics."""
        return self._written("markdown")

    def to_latex(self) -> str:
        """`to_apa()` in LaTeX. A comment on its first line names the packages that it needs."""
        return self._written("latex")

    def _written(self, form: str) -> str:
        from varshare.present.paper.formats import written

        notes = [*map(serious, self._caveats), *self._answer().notes]
        paper = completed(self._paper(), self._origin, self.n, self.n_dropped, notes)
        return written(paper, self.confidence_level, form)

    def to_table(self) -> Any:
        """An Arrow table: one row per part where there are parts, and otherwise a single row."""
        import pyarrow as pa

        return pa.Table.from_pylist([_flat(row) for row in self._rows()])

    def _rows(self) -> list[dict[str, Any]]:
        everything = self.to_dict()
        parts = everything.get("parts") or everything.get("forms")
        if parts:
            return [{"name": name, **part} for name, part in parts.items()]
        return [{k: v for k, v in everything.items() if k != "columns" and not isinstance(v, list)}]


def _how_read(columns: Mapping[str, str]) -> str:
    by_kind: dict[str, list[str]] = {}
    for name, kind in columns.items():
        label = words.positive_label(kind)
        heading = kind.removesuffix("s") + "s" if label is None else f"1 for {label}"
        by_kind.setdefault(heading, []).append(name)
    kinds = (f"{kind}: {words.listing(names, MOST_OF_A_KIND)}" for kind, names in by_kind.items())
    return "Read as " + "; as ".join(kinds)


def plain(value: Any) -> Any:
    """Records become dicts, arrays become lists, and what JSON has no number for becomes None."""
    if is_dataclass(value):
        public = (f.name for f in fields(value) if not f.name.startswith("_"))
        return {name: plain(getattr(value, name)) for name in public}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _flat(row: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in row.items():
        if name.endswith("interval") and value is None:
            value = {"low": None, "high": None}
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{name}_")
        elif not isinstance(value, list):
            flat[prefix + name] = value
    return flat
