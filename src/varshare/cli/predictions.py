"""The commands that judge given predictions."""

from typing import Annotated, Any

from typer import Option

import varshare
from varshare.cli.app import command
from varshare.cli.options import DESIGN, INTERVAL, READING, Files, Outcome

Baseline = Annotated[
    str | None,
    Option(metavar="NUMBER|COLUMN", help="What to compare with, in place of the outcome's mean."),
]


def _number_or_name(baseline: str | None) -> float | str | None:
    try:
        return None if baseline is None else float(baseline)
    except ValueError:
        return baseline


@command(*DESIGN, *INTERVAL, *READING)
def score(
    files: Files,
    y: Annotated[list[str], Option("-y", metavar="COLUMN", help="The outcome.")],
    prediction: Annotated[
        list[str],
        Option(
            "-p",
            "--prediction",
            "-x",
            metavar="COLUMN",
            help="The predictions; one for each outcome.",
        ),
    ],
    baseline: Baseline = None,
    **options: Any,
) -> Any:
    """How much a model's predictions explain: their R².

    \b
    Example:
      varshare score results.csv -y price -p predicted
    """
    return varshare.score(files, y, prediction, baseline=_number_or_name(baseline), **options)


@command(*DESIGN, *INTERVAL, *READING)
def compare(
    files: Files,
    y: Outcome,
    a: Annotated[str, Option("-a", "--a", metavar="COLUMN", help="One model's predictions.")],
    b: Annotated[str, Option("-b", "--b", metavar="COLUMN", help="The other's.")],
    baseline: Baseline = None,
    **options: Any,
) -> Any:
    """Whether predictions a are better than predictions b.

    \b
    Example:
      varshare compare results.csv -y price -a forest -b line
    """
    return varshare.compare(files, y, a, b, baseline=_number_or_name(baseline), **options)
