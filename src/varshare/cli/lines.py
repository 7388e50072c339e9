"""The commands for lines and polynomials."""

from typing import Annotated, Any

from typer import Option

import varshare
from varshare.cli.app import command
from varshare.cli.options import DESIGN, INTERVAL, READING, Files, Outcome, Predictors
from varshare.errors import VarshareError


def _statistic(text: str, *flags: str) -> Any:
    return Option(*flags, metavar="NUMBER", help=text)


def _degrees(given: list[str]) -> list[float]:
    try:
        return [float(each) for each in ",".join(given).split(",")]
    except ValueError:
        raise VarshareError(f"--df is {' '.join(given)!r}. Write it as in --df 2,27.") from None


@command("working", "formula", "given", *DESIGN, *INTERVAL, *READING)
def fit(
    files: Files,
    y: Outcome,
    x: Predictors,
    degree: Annotated[int, Option(metavar="NUMBER", help="1 is a line, 2 a quadratic.")] = 1,
    intercept: Annotated[bool, Option(help="Without one, the fit goes through the origin.")] = True,
    **options: Any,
) -> Any:
    """How much a line or polynomial explains: the textbook R².

    \b
    Examples:
      varshare fit students.csv -y score -x hours --working
      varshare fit penguins.csv "log(body_mass_g) ~ flipper_length_mm * species"
      varshare fit -x 1,3,5,7,9 -y 3,3,6,5,8
    """
    return varshare.fit(files, y, x, degree=degree, intercept=intercept, **options)


@command(*DESIGN, *INTERVAL, *READING)
def ladder(
    files: Files,
    y: Outcome,
    x: Predictors,
    max_degree: Annotated[
        int | None, Option(metavar="NUMBER", help="The highest degree; up to 5 by default.")
    ] = None,
    **options: Any,
) -> Any:
    """Whether a polynomial's extra terms are real.

    \b
    Example:
      varshare ladder students.csv -y score -x hours
    """
    return varshare.ladder(files, y, x, max_degree=max_degree, **options)


@command("working", *INTERVAL)
def from_summary(
    sxx: Annotated[float | None, _statistic("The sum of squares of x about its mean.")] = None,
    syy: Annotated[float | None, _statistic("The sum of squares of y about its mean.")] = None,
    sxy: Annotated[float | None, _statistic("The sum of products about the means.")] = None,
    r: Annotated[float | None, _statistic("The correlation.", "--r", "-r")] = None,
    ss_residual: Annotated[float | None, _statistic("The unexplained sum of squares.")] = None,
    ss_explained: Annotated[float | None, _statistic("The explained sum of squares.")] = None,
    ss_total: Annotated[float | None, _statistic("The total sum of squares.")] = None,
    f: Annotated[float | None, _statistic("The F ratio.", "--f", "-f")] = None,
    df: Annotated[list[str] | None, _statistic("F's degrees of freedom, as in --df 2,27.")] = None,
    n: Annotated[int | None, _statistic("The rows, for an interval.", "--n", "-n")] = None,
    predictors: Annotated[int | None, _statistic("How many were fitted; 1 by default.")] = None,
    claimed: Annotated[str | None, _statistic("An answer to check, such as 0.2 or 80%.")] = None,
    **options: Any,
) -> Any:
    """R² from printed statistics, and a check of someone's answer.

    \b
    Examples:
      varshare from-summary --sxx 40 --syy 18 --sxy 24 --n 5 --working
      varshare from-summary --r -0.6 --claimed -0.36
    """
    return varshare.from_summary(
        sxx=sxx,
        syy=syy,
        sxy=sxy,
        r=r,
        ss_residual=ss_residual,
        ss_explained=ss_explained,
        ss_total=ss_total,
        f=f,
        df=_degrees(df) if df else None,
        n=n,
        predictors=predictors,
        claimed=claimed,
        **options,
    )
