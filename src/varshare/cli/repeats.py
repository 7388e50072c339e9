"""The commands for twins and repeated measures."""

from typing import Annotated, Any

from typer import Option

import varshare
from varshare.cli.app import command
from varshare.cli.options import INTERVAL, READING, Files, Outcome


@command("scale", "given", "weights", "counts", *INTERVAL, *READING)
def twins(
    files: Files,
    y: Annotated[
        list[str], Option("-y", metavar="COLUMN", help="Once for each twin, or once with --pair.")
    ],
    zygosity: Annotated[
        str | None, Option(metavar="COLUMN", help="Identical (MZ) or fraternal (DZ).")
    ] = None,
    relatedness: Annotated[
        list[str] | None,
        Option(
            metavar="LABEL=NUMBER",
            help="Other kin in the zygosity, such as half=0.25. Without --zygosity, a column of "
            "such numbers.",
        ),
    ] = None,
    pair: Annotated[
        str | None, Option(metavar="COLUMN", help="Each person's pair, where a row is a person.")
    ] = None,
    model: Annotated[str, Option(metavar="NAME", help="ACE, ADE, AE or CE.")] = "ACE",
    identical: Annotated[
        list[str] | None, Option(metavar="VALUE", help="A code for identical pairs.")
    ] = None,
    fraternal: Annotated[
        list[str] | None, Option(metavar="VALUE", help="A code for fraternal pairs.")
    ] = None,
    **options: Any,
) -> Any:
    """How much genes explain, from twins.

    \b
    Examples:
      varshare twins twins.csv -y iq_a -y iq_b
      varshare twins simulated_twins.csv -y score_a -y score_b --zygosity zygosity
    """
    options |= {"identical": identical, "fraternal": fraternal, "relatedness": relatedness}
    return varshare.twins(files, y, zygosity=zygosity, pair=pair, model=model, **options)


@command("scale", "counts", *INTERVAL, *READING)
def icc(
    files: Files,
    y: Annotated[
        list[str],
        Option("-y", metavar="COLUMN", help="The rating; without --subject, once for each rater."),
    ],
    subject: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="What was rated."),
    ] = None,
    rater: Annotated[str | None, Option(metavar="COLUMN", help="Who rated it.")] = None,
    **options: Any,
) -> Any:
    """How well raters or repeated measures agree.

    \b
    Example:
      varshare icc simulated_ratings.csv -y score --subject essay --rater marker
    """
    return varshare.icc(files, y, subject, rater=rater, **options)


@command("formula", "fixed", "scale", "given", "counts", *INTERVAL, *READING)
def components(
    files: Files,
    y: Outcome,
    x: Annotated[
        list[str],
        Option("-x", metavar="COLUMN", help="A sampled factor; a:b is b within a."),
    ],
    slopes: Annotated[
        list[str] | None,
        Option(
            metavar="'TERM | FACTOR'",
            help="A slope that differs between a factor's levels; || for one that is not "
            "correlated with the intercept.",
        ),
    ] = None,
    trials: Annotated[
        str | None, Option(metavar="COLUMN", help="The trials, of which y counts the successes.")
    ] = None,
    **options: Any,
) -> Any:
    """A mixed model: the parts of schools, batches or people.

    \b
    Example:
      varshare components simulated_ratings.csv -y score -x school -x essay -x marker

    \b
    With fixed terms, as in lme4. A yes/no outcome gets a logistic model:
      varshare components pupils.csv 'passed ~ ses + (1 | school)'
    """
    return varshare.components(files, y, x, slopes=slopes, trials=trials, **options)
