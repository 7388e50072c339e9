"""Options that mean the same in every command."""

from typing import Annotated, Any

from typer import Argument, Option

from varshare.cli.formulas import checked_files

FILES = "CSV, Excel, Parquet and more; a folder or a pattern; or - for standard input."
TYPED = "With none, type the values: -y 3,3,6."
Files = Annotated[
    list[str], Argument(metavar="[FILE]...", help=f"{FILES} {TYPED}", callback=checked_files)
]
Outcome = Annotated[str, Option("-y", metavar="COLUMN", help="The outcome.")]
Predictors = Annotated[list[str], Option("-x", metavar="COLUMN", help="A predictor.")]


def _one(metavar: str, text: str) -> Any:
    return Annotated[str | None, Option(metavar=metavar, help=text)]


def _several(metavar: str, text: str) -> Any:
    return Annotated[list[str] | None, Option(metavar=metavar, help=text)]


def _flag(name: str, text: str) -> Any:
    return Annotated[bool | None, Option(name, help=text)]


SHARED: dict[str, Any] = {
    "formula": _one("'Y ~ TERMS'", "In place of -y and -x. It can also follow the files."),
    "given": _several("COLUMN", "A column to account for first."),
    "fixed": _several("TERM", "A fixed effect, with its own part; a:b interacts."),
    "scale": _one("NAME", "For a yes/no outcome: latent or liability (the default), or observed."),
    "incomplete": _one("keep|drop", "Rows with a gap in a predictor; keep by default."),
    "by": _several("COLUMN", "One answer for each of this column's values."),
    "weights": _one("COLUMN", "Survey weights."),
    "counts": _one("COLUMN", "How often each row occurred."),
    "cluster": _several("COLUMN", "Marks rows that belong together, such as a person's."),
    "strata": _several("COLUMN", "Survey strata; clusters are numbered within them."),
    "time": _several("COLUMN", "Orders a series: a date, or a year and then a month."),
    "independent": _flag("--independent", "The order of the rows means nothing."),
    "working": _flag("--working", "Show the steps, with your numbers."),
    "at": _several("VALUE", "Show the spread of Y at this X, in the chart."),
    "rng": Annotated[
        int | None, Option(metavar="SEED", min=0, help="The random seed; 0 by default.")
    ],
    "confidence_level": Annotated[
        float | None, Option(metavar="LEVEL", help="Of the intervals; 0.95 by default.")
    ],
    "no_interval": _flag("--no-interval", "The estimate alone, which is faster."),
    "categorical": _several("COLUMN", "Read its numbers as codes for groups."),
    "missing": _several("VALUE", "A value that means missing, such as -999."),
    "keep": _several("VALUE", "A value that does not mean missing, such as NA."),
    "positive": _one("LABEL", "Which of an outcome's two labels counts as 1."),
    "sep": _one("CHARACTER", "What separates the cells; found by default."),
    "row_names": Annotated[
        bool | None, Option(help="Rows start with a name that has no heading, as in R.")
    ],
    "decimal": _one("MARK", "The decimal mark: a point or a comma."),
    "encoding": _one("NAME", "The text encoding, such as cp1252."),
    "date_format": _one("FORMAT", "How dates are written, such as %d/%m/%Y."),
    "sheet": _one("NAME", "The Excel sheet, by name or number."),
    "scheduler": _one("ADDRESS", "Read and compute on this Dask cluster."),
}
DESIGN = ("weights", "counts", "cluster", "strata", "time", "independent")
INTERVAL = ("confidence_level", "no_interval")
PARSING = ("sep", "row_names", "decimal", "encoding", "date_format", "sheet")
CELLS = ("categorical", "missing", "keep")
READING = ("by", *CELLS, "positive", *PARSING, "scheduler")

OUTPUT: dict[str, Any] = {
    "as_json": _flag("--json", "Print one JSON object."),
    "form": Annotated[
        str | None,
        Option(
            "--format",
            metavar="apa|markdown|latex",
            help="A paragraph and tables to paste in a paper.",
        ),
    ],
    "plot": _one("FILE", "Draw a chart: .png, .svg or .pdf."),
    "report": _one("FILE", "Write an .html page to send on."),
    "title": _one("TEXT", "The page's title."),
}
