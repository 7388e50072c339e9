"""The command for planning a study."""

from typing import Annotated, Any

from typer import Option

import varshare
from varshare.cli.app import command


def _fraction(text: str) -> Any:
    return Option(metavar="FRACTION", help=text)


@command("confidence_level")
def plan(
    share: Annotated[float, _fraction("The share that you expect, such as 0.06.")],
    predictors: Annotated[
        int, Option(metavar="NUMBER", help="Coefficients to fit; g groups count as g - 1.")
    ] = 1,
    power: Annotated[float | None, _fraction("The chance to find it, such as 0.8.")] = None,
    width: Annotated[float | None, _fraction("Or the interval's whole width, such as 0.1.")] = None,
    alpha: Annotated[float | None, _fraction("The test's level; 0.05 by default.")] = None,
    **options: Any,
) -> Any:
    """How many rows a study needs.

    \b
    Examples:
      varshare plan --share 0.06 --predictors 3 --power 0.8
      varshare plan --share 0.25 --width 0.1
    """
    return varshare.plan(
        share=share, predictors=predictors, power=power, width=width, alpha=alpha, **options
    )
