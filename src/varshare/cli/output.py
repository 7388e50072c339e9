"""Where an answer goes: standard output, in one of its forms, and files."""

import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from varshare.errors import VarshareError

FORMS = ("apa", "markdown", "latex")


def check_form(form: str | None, as_json: bool | None, working: bool = False) -> None:
    if form is None:
        return
    if form.lower() not in FORMS:
        raise VarshareError(f"--format is {form!r}. Choose apa, markdown or latex, or pass --json.")
    if as_json or working:
        other = "--json" if as_json else "--working"
        raise VarshareError(f"--format and {other} each decide what is printed. Pass one.")


def check_outputs(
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


def deliver(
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
