"""What the first run of each command spends on compiling.

    python -m benchmarks.compiling [--kernels] [WORD ...]

Each command runs in a fresh process with an empty kernel cache, and then once more. The figure is
the difference in CPU time. WORD picks commands, and --kernels lists what each compiles.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

TARGET_SECONDS = 5
ROWS = 3000
EXAMPLES = Path(__file__).parents[1] / "examples"
COMMANDS = {
    "explain": "explain {table} -y spend -x age -x income -x region -x shop -x joined",
    "explain, yes/no": "explain {table} -y left -x age -x income -x region -x joined",
    "explain, a series": "explain {table} -y drift -x age -x region --report {folder}/r.html",
    "drivers": "drivers {table} -y spend -x age -x income -x region -x shop -x joined",
    "drivers, 7 predictors": "drivers {table} -y spend -x age -x income -x region -x shop "
    "-x joined -x weight -x visits",
    "headroom": "headroom {table} -y spend -x age -x income -x joined --prediction forecast",
    "groups": "groups {table} -y spend -x region -x shop --weights weight",
    "fit": "fit {table} -y spend -x age -x income -x region",
    "fit, segments": "fit {table} -y spend -x age --by region --cluster shop",
    "fit, a formula": "fit {table} spend~log(income)*region+age",
    "anova": "anova {table} -y spend -x region -x left",
    "plan": "plan --share 0.1 --power 0.8",
    "ladder": "ladder {table} -y spend -x age",
    "apportion": "apportion {table} -y spend -x age -x income -x region",
    "screen": "screen {examples}/simulated_genes.csv -y gene_* -x tissue",
    "from-summary": "from-summary -r 0.6 --n 40",
    "score": "score {table} -y spend --prediction forecast",
    "compare": "compare {table} -y spend -a forecast -b age",
    "icc": "icc {examples}/simulated_ratings.csv -y score --subject essay --rater marker",
    "components": "components {table} -y spend -x shop -x region --fixed age",
    "components, yes/no": "components {table} -y left -x shop -x region --fixed age",
    "components, yes/no, one factor": "components {table} -y left -x shop",
    "twins": "twins {twins} -y height_a -y height_b --zygosity zygosity",
    "twins, yes/no": "twins {twins} -y tall_a -y tall_b --zygosity zygosity",
}
# Runs a command, and prints the CPU time of each compilation without those that it sets off.
LIST_KERNELS = """
import atexit, sys, time
from numba.core import event
from varshare.cli.main import main

class Timer(event.Listener):
    open, done = [], []
    def on_start(self, _):
        self.open.append([time.thread_time(), 0.0])
    def on_end(self, happening):
        start, inner = self.open.pop()
        spent = time.thread_time() - start
        if self.open:
            self.open[-1][1] += spent
        function, types = happening.data["dispatcher"].py_func, happening.data["args"]
        name = f"{function.__module__}.{function.__qualname__}"
        self.done.append(f"{spent - inner:6.2f} {'  ' * len(self.open)}{name} {types}")

event.register("numba:compile", Timer())
atexit.register(lambda: print(*Timer.done, sep="\\n", file=sys.stderr))
main()
"""


def write_tables(folder):
    """Simulated customers, with text, gaps and dates, and simulated twins."""
    rng = np.random.default_rng(0)
    age, income = rng.integers(18, 80, ROWS), rng.lognormal(10, 0.6, ROWS).round()
    shop, day = rng.integers(0, 120, ROWS), rng.integers(0, 900, ROWS)
    mean = np.sin(age / 9) + np.log(income) * (1 + shop % 2) / 9 + rng.normal(size=120)[shop] / 2
    region, visits = rng.integers(5, size=ROWS), rng.poisson(3, ROWS)
    weight = rng.uniform(1, 3, ROWS)
    mean += (region + visits + weight) / 3
    spend = mean + (day % 7 > 4) + rng.normal(size=ROWS)
    table = {
        "spend": spend.round(2),
        "left": np.where(spend > np.quantile(spend, 0.7), "yes", "no"),
        "drift": (spend + np.cumsum(rng.normal(size=ROWS)) / 5).round(2),
        "age": age,
        "income": np.where(rng.random(ROWS) < 0.15, np.nan, income),
        "region": np.array(["north", "south", "east", "west", "overseas"])[region],
        "shop": [f"shop {code}" for code in shop],
        "joined": np.datetime64("2021-01-01") + day,
        "forecast": mean.round(2),
        "weight": weight.round(2),
        "visits": visits,
    }
    pd.DataFrame(table).to_csv(folder / "customers.csv", index=False)
    is_identical = rng.random(600) < 0.5
    shared = np.where(is_identical, 0.8, 0.5)
    heights = shared**0.5 * rng.normal(size=600) + (1 - shared) ** 0.5 * rng.normal(size=(2, 600))
    twins = {"zygosity": np.where(is_identical, "MZ", "DZ")}
    for member, height in zip("ab", heights, strict=True):
        twins[f"height_{member}"] = height.round(3)
        twins[f"tall_{member}"] = np.where(height > 0.5, "yes", "no")
    pd.DataFrame(twins).to_csv(folder / "twins.csv", index=False)


def cpu_seconds(arguments, cache):
    """Of one process, with what it printed on standard error."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
    done = subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(done.stderr)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stderr


def main(words):
    lists_kernels = "--kernels" in words
    words = [word for word in words if word != "--kernels"] or [""]
    program = ["-c", LIST_KERNELS] if lists_kernels else ["-m", "varshare"]
    print("| Command | First run | Later runs | Compiling |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_tables(folder)
        places = {"table": folder / "customers.csv", "twins": folder / "twins.csv"}
        for work, command in COMMANDS.items():
            if not any(word in work for word in words):
                continue
            typed = [w.format(**places, folder=folder, examples=EXAMPLES) for w in command.split()]
            cache = tempfile.mkdtemp(dir=folder)
            first, kernels = cpu_seconds([*program, *typed], cache)
            later, _ = cpu_seconds([*program, *typed], cache)
            missed = ", missed" if first - later > TARGET_SECONDS else ""
            row = f"| {work} | {first:.1f} s | {later:.1f} s | {first - later:.1f} s{missed} |"
            print(row, flush=True)
            if lists_kernels:
                print(kernels, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
