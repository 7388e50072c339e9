"""Where an answer goes: standard output, in one of its forms, and files."""

import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from varshare.errors import VarshareError

FORMS = ("apa", "markdown", "latex")


@dataclass(frozen=True)
class Output:
    as_json: bool | None
    form: str | None
    plot: str | None
    report: str | None
    title: str | None
    at: list[str] | None = None
    working: bool | None = None

    def check(self, files: Sequence[str], by: Sequence[str] | None) -> None:
        """Refuse now what would otherwise be refused after the work."""
        if self.form is not None and self.form.lower() not in FORMS:
            raise VarshareError(
                f"--format is {self.form!r}. Choose apa, markdown or latex, or pass --json."
            )
        if self.form is not None and (self.as_json or self.working):
            other = "--json" if self.as_json else "--working"
            raise VarshareError(f"--format and {other} each decide what is printed. Pass one.")
        if self.working and by:
            raise VarshareError(
                "--working shows the steps for one table. Leave it out, or else --by."
            )
        if self.title is not None and self.report is None:
            raise VarshareError("--title only heads the page. Add --report FILE.")
        if self.plot is None and self.report is None:
            if self.at:
                raise VarshareError(
                    "--at only changes the chart. Add --plot FILE or --report FILE."
                )
            return
        from varshare.present.charts.description import FORMATS, PAGE_FORMATS
        from varshare.runtime.output import check_output

        for path, formats in ((self.plot, FORMATS), (self.report, PAGE_FORMATS)):
            if path is not None:
                check_output(path, formats, files)

    def deliver(self, result: Any) -> None:
        from varshare.present.text import printable
        from varshare.results.notes import is_serious

        drawing = {"at": self.at} if self.at else {}
        if self.plot is not None:
            result.save_plot(self.plot, **drawing)
        if self.report is not None:
            result.report(self.report, title=self.title, working=bool(self.working), **drawing)
        if self.as_json:
            print_answer(json.dumps(result.to_dict(), allow_nan=False))
        elif self.form is None:
            print_answer(f"{result.working()}\n\n{result}" if self.working else str(result))
        else:
            print_answer(getattr(result, f"to_{self.form.lower()}")())
            pasted = result.to_apa()
            for note in result.notes:  # These are for the author, and stay out of what is pasted.
                if not is_serious(note) and note not in pasted:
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
