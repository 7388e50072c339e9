"""The command, and how a function becomes one of its subcommands."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

import varshare
from varshare.cli.formulas import require_columns, take_formula
from varshare.cli.help import SectionedCommand
from varshare.cli.options import OUTPUT, SHARED
from varshare.cli.output import Output
from varshare.cli.typed_values import EXAMPLE, typed_table
from varshare.errors import VarshareError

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

    Start with explain, or with drivers to try every column. varshare COMMAND --help says more.
    """


def command(*shared: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make a subcommand of a function that takes `**options` and returns a result.

    `shared` names entries of `SHARED`. Those that the user sets arrive in `options`, under their
    Python names. The result is printed.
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
            output = Output(**{name: given.pop(name, None) for name in (*OUTPUT, "at", "working")})
            files = given.get("files") or ()
            _check_strays(files)
            output.check(files, given.get("by"))
            if "files" in given and not files:
                given |= typed_table({name: given[name] for name in columns})
            if formula is not None:
                given |= {"y": formula, "x": None}
            stated = {n: value for n, value in given.items() if value is not None or n not in added}
            from varshare.data.spill import closing_spills

            with closing_spills():
                output.deliver(function(**_as_in_python(stated)))

        own = [p.replace(default=None) if p.name in optional else p for p in own]
        add_command(function, run, own, added | OUTPUT)
        return function

    return register


def add_command(
    named: Callable[..., Any],
    run: Callable[..., None],
    own: Sequence[inspect.Parameter],
    shared: Mapping[str, Any],
) -> None:
    """`named` gives the name and the help. `run` gets every option by keyword."""
    keyword = inspect.Parameter.KEYWORD_ONLY
    options = [parameter.replace(kind=keyword) for parameter in own] + [
        inspect.Parameter(name, keyword, default=None, annotation=annotation)
        for name, annotation in shared.items()
    ]
    run.__signature__ = inspect.Signature(options)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in options}
    name = named.__name__.replace("_", "-")
    app.command(name, cls=SectionedCommand, help=inspect.getdoc(named))(run)


def _as_in_python(options: dict[str, Any]) -> dict[str, Any]:
    """Two flags stand for values that cannot be typed."""
    if options.pop("independent", False):
        if "time" in options:
            raise VarshareError("--time and --independent contradict each other. Pass one.")
        options["time"] = False
    if options.pop("no_interval", False):
        options["confidence_level"] = None
    return options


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
