"""The one error that varshare raises, and the wording that its messages share."""

import shlex

FORMULA_CALLS = "fit, apportion, anova and components"


class VarshareError(ValueError):
    """A refusal. The message names the input, the cause and a way out."""


def option(name: str, value: str | bool | None = None) -> str:
    """Spell an option for the command line and for Python, since one message serves both."""
    flag = "--" + name.replace("_", "-")
    if value is None:
        return f"{flag} ({name}= in Python)"
    if isinstance(value, bool):
        return f"{flag if value else '--no' + flag[1:]} ({name}={value} in Python)"
    return f"{flag} {shlex.quote(value)} ({name}={value!r} in Python)"
