"""The entry point."""

import atexit
import gc
import sys
from importlib import import_module

from varshare.cli.app import app
from varshare.errors import VarshareError

OBJECTS_PER_SWEEP = 500_000
# In the order that the help lists them.
COMMAND_MODULES = (
    "shares",
    "drivers",
    "anova",
    "lines",
    "predictions",
    "repeats",
    "plan",
    "columns",
)
for _module in COMMAND_MODULES:
    import_module(f"varshare.cli.{_module}")


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A refusal is a short message on standard error, and exit status 2."""
    if arguments is None:
        # The libraries load a great many lasting objects. Sweeping those as they load, and again
        # at exit, would take a third of a short run.
        gc.set_threshold(OBJECTS_PER_SWEEP)
        atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # A console without η or ² should still get its answer.
            stream.reconfigure(errors="backslashreplace")
    try:
        # On Windows, Typer would take the column pattern in `-y gene_*` for one of file names.
        app(arguments, prog_name="varshare", windows_expand_args=False)
    except VarshareError as refusal:
        from varshare.present.text import printable

        print(f"varshare: {printable(str(refusal))}", file=sys.stderr)
        sys.exit(2)
