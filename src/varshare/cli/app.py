"""The command, and what all its subcommands share: common options, output and refusals."""

import inspect
import json
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

import varshare
from varshare.cli.formulas import require_columns, take_formula
from varshare.cli.options import OUTPUT, SHARED
from varshare.cli.typed_values import EXAMPLE, typed_table
from varshare.errors import VarshareError

FORMS = ("apa", "markdown", "latex")

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Plain help starts faster, and leaves brackets in names alone.
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"varshare {varshare.__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """How much of the variance in Y does X explain?

    \b
    Example:
      varshare explain penguins.csv -y body_mass_g -x flipper_length_mm -x species
    """


def command(*shared: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make a subcommand of a function that takes `**options` and returns a result.

    `shared` names entries of `SHARED`. Those that the user sets arrive in `options`, under their
    Python names. The result is printed, unless the function returns None.
    """

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        own = [
            p for p in inspect.signature(function).parameters.values() if p.kind != p.VAR_KEYWORD
        ]
        added = {name: SHARED[name] for name in shared}
        columns = _taking_columns({p.name: p.annotation for p in own} | added)
        optional = ["files"] * bool(columns) + ["y", "x"] * ("formula" in added)
        needed = [p.name for p in own if p.name in optional[1:] and p.default is p.empty]

        def run(**given: Any) -> None:
            formula = take_formula(given) if "formula" in added else None
            if formula is None:
                require_columns(given, needed)
            output = {name: given.pop(name) for name in OUTPUT}
            drawing = {"at": at} if (at := given.pop("at", None)) else {}
            files = given.get("files") or ()
            _check_strays(files)
            _check_form(output["form"], output["as_json"], given.get("working", False))
            _check_outputs(output["plot"], output["report"], output["title"], drawing, files)
            if "files" in given and not files:
                given |= typed_table({name: given[name] for name in columns})
            if formula is not None:
                given |= {"y": formula, "x": None}
            if given.pop("independent", False):
                if given["time"] is not None:
                    raise VarshareError("--time and --independent contradict each other. Pass one.")
                given["time"] = False
            unset = [name for name in added if given.get(name) is None]
            if given.pop("no_interval", False):
                given["confidence_level"], unset = (
                    None,
                    [n for n in unset if n != "confidence_level"],
                )
            result = function(**{name: value for name, value in given.items() if name not in unset})
            if result is not None:
                _deliver(result, drawing, **output)

        keyword = inspect.Parameter.KEYWORD_ONLY
        extra = [
            inspect.Parameter(name, keyword, default=None, annotation=annotation)
            for name, annotation in (added | OUTPUT).items()
        ]
        own = [
            p.replace(kind=keyword, default=None if p.name in optional else p.default) for p in own
        ]
        run.__signature__ = inspect.Signature([*own, *extra])  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + extra}
        app.command(function.__name__.replace("_", "-"), help=inspect.getdoc(function))(run)
        return function

    return register


def _taking_columns(annotations: dict[str, Any]) -> list[str]:
    """The options whose values can be typed in place of a column's name."""
    return [
        name
        for name, annotation in annotations.items()
        if name != "categorical"
        and any(
            getattr(each, "metavar", "") in ("COLUMN", "NUMBER|COLUMN")
            for each in get_args(annotation)
        )
    ]


def _check_strays(files: Sequence[str]) -> None:
    """In `-x age sex`, the second column is taken for a further file."""
    if files and re.fullmatch(r"[-+.\d]*\d,?", files[0]) and not Path(files[0]).exists():
        raise VarshareError(
            f"There is no file {files[0]!r}. Type a list of values without spaces: {EXAMPLE}."
        )
    for word in files[1:]:
        if word.isidentifier() and not Path(word).exists():
            raise VarshareError(
                f"There is no file {word!r}. If it is a column, put its own option before it, as "
                f"in -x age -x {word}."
            )


def _check_form(form: str | None, as_json: bool | None, working: bool) -> None:
    if form is None:
        return
    if form.lower() not in FORMS:
        raise VarshareError(f"--format is {form!r}. Choose apa, markdown or latex, or pass --json.")
    if as_json or working:
        other = "--json" if as_json else "--working"
        raise VarshareError(f"--format and {other} each decide what is printed. Pass one.")


def _check_outputs(
    plot: str | None,
    report: str | None,
    title: str | None,
    drawing: dict[str, Any],
    files: Sequence[str],
) -> None:
    """Refuse now what would otherwise be refused after the work."""
    if title is not None and report is None:
        raise VarshareError("--title only heads the page. Add --report FILE.")
    if plot is None and report is None:
        if drawing:
            raise VarshareError("--at only changes the chart. Add --plot FILE or --report FILE.")
        return
    from varshare.present.charts.description import FORMATS, PAGE_FORMATS
    from varshare.runtime.output import check_output

    for path, formats in ((plot, FORMATS), (report, PAGE_FORMATS)):
        if path is not None:
            check_output(path, formats, files)


def _deliver(
    result: Any,
    drawing: dict[str, Any],
    as_json: bool | None,
    form: str | None,
    plot: str | None,
    report: str | None,
    title: str | None,
) -> None:
    if plot is not None:
        result.save_plot(plot, **drawing)
    if report is not None:
        result.report(report, title=title, **drawing)
    if form is None:
        print_answer(json.dumps(result.to_dict(), allow_nan=False) if as_json else str(result))
        return
    from varshare.present.text import printable
    from varshare.results.notes import is_serious

    print_answer(getattr(result, f"to_{form.lower()}")())
    for note in result.notes:  # These are for the author, and stay out of what is pasted.
        if not is_serious(note):
            print(f"Note: {printable(note)}", file=sys.stderr)


def print_answer(answer: str) -> None:
    try:
        print(answer, flush=True)
    except BrokenPipeError:  # The reader has seen enough, and Typer ends quietly.
        raise
    except OSError as error:
        with suppress(OSError):  # Or Python would try again at exit, and complain.
            sys.stdout.close()
        raise VarshareError(
            f"The answer cannot be written: {error.strerror}. Send it to another place."
        ) from None
