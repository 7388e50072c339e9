"""The command for looking at a file."""

import json
from inspect import Parameter
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Argument

from varshare.cli.app import add_command
from varshare.cli.options import CELLS, FILES, OUTPUT, PARSING, SHARED
from varshare.cli.output import print_answer

if TYPE_CHECKING:
    from varshare.data.files.survey import ColumnSurvey

LABELS_SHOWN = 4


def columns(files: list[str], as_json: bool | None, **reading: Any) -> None:
    """Show each column of a file as it will be read.

    \b
    Example:
      varshare columns penguins.csv
    """
    from varshare.data.files.survey import survey
    from varshare.present import text, words
    from varshare.present.answer import Answer, Grid

    rows, found, notes = survey(files, cast(Any, reading))
    if as_json:
        described = [column.to_dict() for column in found]
        print_answer(json.dumps({"n": rows, "columns": described, "notes": notes}))
        return
    size = f"{words.count(rows, 'row')}, {words.count(len(found), 'column')}."
    lines = [[c.name, c.read_as, "" if c.refusal else f"{c.missing:,}", _values(c)] for c in found]
    grid = Grid(["column", "read as", "missing", "values"], lines, ends_in_words=True)
    refusals = [column.refusal for column in found if column.refusal]
    print_answer(text.render(Answer([size], [grid], [*refusals, *notes], "")))


def _values(column: "ColumnSurvey") -> str:
    if limits := column.limits():
        return " to ".join(end if isinstance(end, str) else f"{end:.10g}" for end in limits)
    if not column.labels:
        return ""
    shown = [label if len(label) <= 16 else label[:15] + "…" for label in column.examples()]
    count = f"{column.n_groups:,}" if column.n_groups else "many"
    more = ", …" if len(column.labels) > LABELS_SHOWN else ""
    return f"{count}: {', '.join(shown[:LABELS_SHOWN])}{more}"


_FILES = Annotated[list[str], Argument(metavar="FILE...", help=FILES)]
add_command(
    columns,
    columns,
    [Parameter("files", Parameter.KEYWORD_ONLY, annotation=_FILES)],
    {name: (SHARED | OUTPUT)[name] for name in (*CELLS, *PARSING, "as_json")},
)
