"""The commands for many predictors or many outcomes."""

from typing import Annotated, Any

from typer import Option

import varshare
from varshare.cli.app import command
from varshare.cli.options import DESIGN, INTERVAL, READING, Files, Outcome
from varshare.errors import VarshareError
from varshare.runtime.output import check_output

SomePredictors = Annotated[list[str] | None, Option("-x", metavar="COLUMN", help="A predictor.")]
Bundle = Annotated[
    list[str] | None,
    Option(
        metavar="NAME=COLUMN",
        help="Count several columns as one predictor, NAME.",
    ),
]


@command("given", "incomplete", *DESIGN, "rng", *INTERVAL, *READING)
def drivers(
    files: Files, y: Outcome, x: SomePredictors = None, bundle: Bundle = None, **options: Any
) -> Any:
    """What drives Y: which columns, by how much, and which way. Without -x, all are tried.

    \b
    Example:
      varshare drivers penguins.csv -y body_mass_g
    """
    return varshare.drivers(files, y, _predictors(x, bundle) or None, **options)


@command("incomplete", *DESIGN, "rng", *INTERVAL, *READING)
def headroom(
    files: Files,
    y: Outcome,
    prediction: Annotated[
        str, Option("-p", "--prediction", metavar="COLUMN", help="Held-out predictions.")
    ],
    x: SomePredictors = None,
    **options: Any,
) -> Any:
    """How much a better model could gain, and where. Without -x, from all other columns.

    \b
    Example:
      varshare headroom results.csv -y price -x area -x district -p predicted
    """
    return varshare.headroom(files, y, x or None, prediction, **options)


@command("formula", "given", *DESIGN, "rng", *INTERVAL, *READING)
def apportion(
    files: Files,
    y: Outcome,
    x: SomePredictors = None,
    bundle: Bundle = None,
    n: Annotated[
        int | None,
        Option("--n", metavar="ROWS", help="The file is a correlation matrix of this many rows."),
    ] = None,
    **options: Any,
) -> Any:
    """Each predictor's part of a linear model's R².

    \b
    Example:
      varshare apportion penguins.csv -y body_mass_g -x flipper_length_mm -x species -x sex
    """
    if not x and not bundle and "~" not in y:
        raise VarshareError(
            "No predictor was given. Name each with -x or --bundle, or add a formula."
        )
    return varshare.apportion(files, y, _predictors(x, bundle) or None, n=n, **options)


def _predictors(x: list[str] | None, bundle: list[str] | None) -> list[Any]:
    bundles: dict[str, list[str]] = {}
    for entry in bundle or ():
        name, _, column = entry.partition("=")
        if not name or not column:
            raise VarshareError(f"--bundle is {entry!r}. Write NAME=COLUMN, as in size=height.")
        bundles.setdefault(name, []).append(column)
    return [*(x or ()), *([bundles] if bundles else ())]


@command("fixed", "given", "weights", "counts", *INTERVAL, *READING)
def screen(
    files: Files,
    y: Annotated[
        list[str],
        Option("-y", metavar="PATTERN", help="Outcomes, such as 'gene_*'."),
    ],
    x: Annotated[list[str], Option("-x", metavar="COLUMN", help="A predictor.")],
    design: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="groups (the default where every predictor is categorical), linear or components.",
        ),
    ] = None,
    output: Annotated[
        str | None, Option(metavar="FILE", help="Write the whole table to a .csv or .parquet file.")
    ] = None,
    **options: Any,
) -> Any:
    """How much X explains of each of many outcomes.

    \b
    Example:
      varshare screen genes.csv -y 'gene_*' -x tissue --output shares.csv
    """
    from varshare.present.table_files import SUFFIXES

    if output is not None:
        check_output(output, SUFFIXES, files)
    result = varshare.screen(files, y, x, design=design, **options)
    if output is not None:
        result.save(output)
    return result
