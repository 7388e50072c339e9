"""The command for looking at a file."""

import json
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from varshare.cli.app import app
from varshare.cli.help import SectionedCommand
from varshare.cli.options import FILES, OUTPUT, SHARED
from varshare.cli.output import check_form, print_answer

if TYPE_CHECKING:
    from varshare.data.files.survey import ColumnSurvey

LABELS_SHOWN = 4


def columns(
    files: Annotated[list[str], Argument(metavar="FILE...", help=FILES)],
    categorical: Any = None,
    missing: Any = None,
    keep: Any = None,
    sep: Any = None,
    row_names: Any = None,
    decimal: Any = None,
    encoding: Any = None,
    date_format: Any = None,
    sheet: Any = None,
    as_json: Any = None,
    form: Any = None,
) -> None:
    """Show each column of a file as it will be read.

    \b
    Example:
      varshare columns penguins.csv
    """
    reading: Any = {name: value for name, value in locals().items() if name in SHARED}
    from varshare.data.files.survey import survey
    from varshare.present import text, words
    from varshare.present.answer import Answer, Grid

    check_form(form, as_json)
    rows, found, notes = survey(files, reading)
    if as_json:
        described = [column.to_dict() for column in found]
        print_answer(json.dumps({"n": rows, "columns": described, "notes": notes}))
        return
    size = f"{words.count(rows, 'row')}, {words.count(len(found), 'column')}."
    lines = [[c.name, c.read_as, "" if c.refusal else f"{c.missing:,}", _values(c)] for c in found]
    grid = Grid(["column", "read as", "missing", "values"], lines, ends_in_words=True)
    if form is not None:
        print_answer(_for_a_paper(rows, lines, form.lower()))
        return
    refusals = [column.refusal for column in found if column.refusal]
    print_answer(text.render(Answer([size], [grid], [*refusals, *notes], "")))


def _for_a_paper(rows: int, lines: list[list[str]], form: str) -> str:
    from varshare.present.paper import apa
    from varshare.present.paper.description import Paper, Table
    from varshare.present.paper.formats import written

    header = ("Variable", "Type", "Missing", "Values")
    paper = Paper(
        finding=f"The data had {apa.count(len(lines), 'variable')}",
        estimate=apa.size(rows),
        tables=[Table("Variables", header, lines, ends_in_words=True, names=2)],
    )
    return written(paper, None, form)


def _values(column: "ColumnSurvey") -> str:
    if limits := column.limits():
        return " to ".join(end if isinstance(end, str) else f"{end:.10g}" for end in limits)
    if not column.labels:
        return ""
    shown = [label if len(label) <= 16 else label[:15] + "…" for label in column.examples()]
    count = f"{column.n_groups:,}" if column.n_groups else "many"
    more = ", …" if len(column.labels) > LABELS_SHOWN else ""
    return f"{count}: {', '.join(shown[:LABELS_SHOWN])}{more}"


# The options are those of the other commands, less the ones for charts and clusters.
columns.__annotations__ |= {
    name: annotation
    for name, annotation in (SHARED | OUTPUT).items()
    if name in columns.__annotations__
}
app.command(cls=SectionedCommand)(columns)
