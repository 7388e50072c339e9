"""The command for experiments."""

from typing import Annotated, Any

from typer import Option

import varshare
from varshare.cli.app import command
from varshare.cli.formulas import require_columns
from varshare.cli.options import INTERVAL, READING, Files


@command("formula", "given", "counts", *INTERVAL, *READING)
def anova(
    files: Files,
    y: Annotated[
        list[str],
        Option("-y", metavar="COLUMN", help="The outcome, or a row's repeated measures: 'week*'."),
    ],
    x: Annotated[list[str] | None, Option("-x", metavar="COLUMN", help="A factor.")] = None,
    subject: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Who was measured, for repeated measures."),
    ] = None,
    within: Annotated[
        str | None,
        Option(metavar="NAME", help="What to call the factor that several -y make up."),
    ] = None,
    terms: Annotated[
        list[str] | None,
        Option(metavar="TERM", help="Fit only these terms, such as a or a:b."),
    ] = None,
    ss_type: Annotated[int, Option(metavar="2|3", help="The type of the sums of squares.")] = 3,
    incomplete: Annotated[
        str, Option(metavar="keep|drop", help="Subjects with a missing cell.")
    ] = "keep",
    **options: Any,
) -> Any:
    """How much each term of an experiment explains.

    \b
    Example:
      varshare anova penguins.csv -y body_mass_g -x species -x sex
    """
    options |= {"subject": subject, "within": within}
    options |= {"terms": terms, "ss_type": ss_type, "incomplete": incomplete}
    outcome = y[0] if isinstance(y, list) and len(y) == 1 else y
    if isinstance(outcome, str) and not {"*", "?"} & set(outcome):
        require_columns({"y": outcome, "x": x}, ["x"])
    return varshare.anova(files, outcome, x or None, **options)
