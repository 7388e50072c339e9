"""The commands for the true share."""

from typing import Any

import varshare
from varshare.cli.app import command
from varshare.cli.options import DESIGN, INTERVAL, READING, Files, Outcome, Predictors


@command("given", "incomplete", *DESIGN, "at", "rng", *INTERVAL, *READING)
def explain(files: Files, y: Outcome, x: Predictors, **options: Any) -> Any:
    """How much X explains, whatever the shape of the relation.

    \b
    Example:
      varshare explain penguins.csv -y body_mass_g -x flipper_length_mm -x species
    """
    return varshare.explain(files, y, x, **options)


@command(*DESIGN, "at", *INTERVAL, *READING)
def groups(files: Files, y: Outcome, x: Predictors, **options: Any) -> Any:
    """How much groups explain: η², ω² and F.

    \b
    Example:
      varshare groups penguins.csv -y body_mass_g -x species -x sex
    """
    return varshare.groups(files, y, x, **options)
