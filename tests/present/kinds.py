"""A table whose names and labels look like markup, and every kind of result made from it."""

from types import SimpleNamespace

import numpy as np

NAMES = SimpleNamespace(
    y="<script>alert(1)</script> $a_b$",
    x='_$\\frac{$ "><img src=x onerror=alert(1)>',
    z="[bold]\x1b[31m{{ 7*7 }} 体重 " + "W" * 120,
    group="<b>it's</b> $x^$ " + "a long name " * 12,
    rater="-r & $\\nonsense$",
)
LABELS = np.array(["_$\\bad{$", "</td><script>", "[red]\x1b[2J", "W" * 80, "two\nlines", "1"])


def hostile_table(rows=72):
    rng = np.random.default_rng(0)
    x, z, noise = rng.normal(size=(3, rows))
    codes = np.arange(rows) % len(LABELS)
    return {
        NAMES.y: x + z / 2 + codes / 3 + noise / 2,
        NAMES.x: x,
        NAMES.z: z,
        NAMES.group: LABELS[codes],
        NAMES.rater: np.char.add("$\\r", (np.arange(rows) // len(LABELS)).astype(str)),
    }
