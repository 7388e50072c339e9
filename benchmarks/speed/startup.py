"""Whole processes, from launch to exit."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.speed import Race

STUDENTS = str(Path(__file__).parents[2] / "examples" / "students.csv")
SCRIPT = """
import sys, pandas
from sklearn.linear_model import LinearRegression
table = pandas.read_csv(sys.argv[1])
print(LinearRegression().fit(table[["hours"]], table.score).score(table[["hours"]], table.score))
"""


def process(*arguments):
    return partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)


def races():
    command = partial(process, "-m", "varshare")
    yield Race(
        "`varshare --help`",
        command("--help"),
        "`import numpy`",
        process("-c", "import numpy"),
        1 / 3,
    )
    ours = command("fit", STUDENTS, "-y", "score", "-x", "hours")
    script = process("-c", SCRIPT, STUDENTS)
    yield Race("`varshare fit`, five rows", ours, "pandas and scikit-learn", script, 1.2)
