"""Options that mean the same in every command."""

from typing import Annotated, Any

from typer import Argument, Option

from varshare.cli.formulas import checked_files

FILES = "Files, a folder or a pattern; - reads standard input."
TYPED = "Without any, type a column's values in place of its name: -x 1,3,5."
Files = Annotated[
    list[str], Argument(metavar="[FILE]...", help=f"{FILES} {TYPED}", callback=checked_files)
]
Outcome = Annotated[str, Option("-y", metavar="COLUMN", help="The outcome.")]
Predictors = Annotated[
    list[str], Option("-x", metavar="COLUMN", help="A predictor. Repeat for more.")
]


def _one(metavar: str, text: str) -> Any:
    return Annotated[str | None, Option(metavar=metavar, help=text)]


def _several(metavar: str, text: str) -> Any:
    return Annotated[list[str] | None, Option(metavar=metavar, help=f"{text} Repeat for more.")]


SHARED: dict[str, Any] = {
    "formula": _one("'Y ~ TERMS'", "In place of -y and -x. It can also follow the files."),
    "given": _several("COLUMN", "A column to account for first."),
    "fixed": _several("TERM", "A fixed effect with a part of its own; a:b is an interaction."),
    "scale": _one("NAME", "For a yes/no outcome: latent or liability (the default), or observed."),
    "incomplete": _one("keep|drop", "Rows with a gap in a predictor; kept by default."),
    "by": _several("COLUMN", "One answer for each segment of this column."),
    "weights": _one("COLUMN", "Survey weights."),
    "counts": _one("COLUMN", "How often each row occurred."),
    "cluster": _several("COLUMN", "Marks rows that belong together."),
    "strata": _several("COLUMN", "Survey strata, within which clusters are numbered."),
    "time": _several("COLUMN", "Orders a series: a date, or a year and then a month."),
    "independent": Annotated[
        bool | None, Option("--independent", help="The order of the rows means nothing.")
    ],
    "at": _several("VALUE", "A value of X at which the chart shows the spread of Y."),
    "rng": Annotated[
        int | None, Option(metavar="SEED", min=0, help="Another seed than the fixed one.")
    ],
    "confidence_level": Annotated[
        float | None, Option(metavar="LEVEL", help="Of the intervals; 0.95 by default.")
    ],
    "no_interval": Annotated[
        bool | None, Option("--no-interval", help="The estimate alone, which is faster.")
    ],
    "categorical": _several("COLUMN", "Read this column as groups."),
    "missing": _several("VALUE", "A further cell value that means missing."),
    "keep": _several("VALUE", "A cell value, such as NA, to keep as a label."),
    "positive": _one("LABEL", "Which of an outcome's two labels counts as 1."),
    "sep": _one("CHARACTER", "What separates the cells."),
    "row_names": Annotated[
        bool | None, Option(help="Whether rows start with a name that has no heading, as in R.")
    ],
    "decimal": _one("MARK", "The decimal mark: a point or a comma."),
    "encoding": _one("NAME", "The text encoding."),
    "date_format": _one("FORMAT", "How dates are written, such as %d/%m/%Y."),
    "sheet": _one("NAME", "The Excel sheet, by name or number."),
    "scheduler": _one("ADDRESS", "A Dask scheduler, whose workers read the files."),
}
DESIGN = ("weights", "counts", "cluster", "strata", "time", "independent")
INTERVAL = ("confidence_level", "no_interval")
READING = (
    "by",
    "categorical",
    "missing",
    "keep",
    "positive",
    "sep",
    "row_names",
    "decimal",
    "encoding",
    "date_format",
    "sheet",
    "scheduler",
)

OUTPUT: dict[str, Any] = {
    "as_json": Annotated[bool | None, Option("--json", help="Print one JSON object.")],
    "form": Annotated[
        str | None,
        Option(
            "--format", metavar="apa|markdown|latex", help="A sentence and a table for a paper."
        ),
    ],
    "plot": _one("FILE", "Draw a chart: .png, .svg or .pdf."),
    "report": _one("FILE", "Write a self-contained .html page."),
    "title": _one("TEXT", "The page's title."),
}
