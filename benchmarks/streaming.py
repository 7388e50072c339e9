"""Peak memory and time on large files: `python -m benchmarks.streaming`.

Optional arguments: the sizes in millions of rows (10 and 100), then the calls to run. The files are
simulated in the temporary folder, and take about 5 GB at 100 million rows. `wide` runs `drivers` on
200 predictors instead, whose file takes 8 GB at 10 million rows. Needs Linux.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import varshare as vs

ROWS_PER_WRITE = 1_000_000
CALLS = {
    "groups": lambda path: vs.groups(path, "y", "g"),
    "score": lambda path: vs.score(path, "y", "x"),
    "compare": lambda path: vs.compare(path, "y", "x", "code"),
    "fit": lambda path: vs.fit(path, "y", "x"),
    "ladder": lambda path: vs.ladder(path, "y", "x", max_degree=3),
    "apportion": lambda path: vs.apportion(path, "y", ["x", "code"]),
    "twins": lambda path: vs.twins(path, ["y", "x"]),
    "long_twins": lambda path: vs.twins(path, "y", pair="pair"),
    "explain": lambda path: vs.explain(path, "y", ["x", "code", "g"]),
    "drivers": lambda path: vs.drivers(path, "y", ["x", "code", "g"]),
}
WIDE = {"drivers, 200 predictors": lambda path: vs.drivers(path, "y")}


def write_wide(folder, millions):
    import numpy as np
    import polars as pl

    (parts := folder / "parts").mkdir()
    for part in range(10 * millions):
        x = np.random.default_rng(part).standard_normal((201, ROWS_PER_WRITE // 10), np.float32)
        x[0] += x[1] * x[2] + np.sin(2 * x[3]) + x[4:24].sum(axis=0) / 5
        frame = pl.DataFrame(x, ["y", *(f"x{k}" for k in range(200))], orient="col")
        frame.write_parquet(parts / f"{part}.parquet", compression="uncompressed")
    frame.head(5_000).write_csv(folder / "warm.csv")
    return {"Parquet": parts}


def write(folder, millions):
    # Imported here, so that they do not count towards the memory of a measured process.
    import pyarrow.parquet as pq

    from benchmarks.speed.files import simulated

    def paired(rows, seed):
        """Each twin's co-twin is half of the file away."""
        people = np.arange(seed * rows, (seed + 1) * rows)
        pairs = (millions if rows == ROWS_PER_WRITE else 1) * rows // 2
        return simulated(rows, seed).with_columns(pair=people % pairs)

    paths = {"Parquet": folder / "rows.parquet", "CSV": folder / "rows.csv"}
    schema = paired(2, 0).to_arrow().schema
    with pq.ParquetWriter(paths["Parquet"], schema) as parquet, paths["CSV"].open("wb") as csv:
        for seed in range(millions):
            frame = paired(ROWS_PER_WRITE, seed)
            parquet.write_table(frame.to_arrow())
            frame.write_csv(csv, include_header=seed == 0)
    paired(5_000, 0).write_csv(folder / "warm.csv")
    return paths


def measure(call, path):
    """Runs in a process of its own, so that the peak is this call's."""
    run = (CALLS | WIDE)[call]
    run(Path(path).with_name("warm.csv"))
    if Path(path).is_file():  # Into the system's cache, so that every size is read from there.
        with Path(path).open("rb") as file:
            while file.read(1 << 20):
                pass
    start = time.perf_counter()
    run(path)
    seconds = time.perf_counter() - start
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    print(f"{seconds:.2f} s | {peak / 1024:.0f} MB")


def main(arguments):
    sizes = [int(argument) for argument in arguments if argument.isdecimal()] or [10, 100]
    calls = [argument for argument in arguments if argument in CALLS] or CALLS
    writer, calls = (write_wide, WIDE) if "wide" in arguments else (write, calls)
    print("| Call | File | Million rows | Time | Peak memory |\n|---|---|---|---|---|")
    for millions in sizes:
        with tempfile.TemporaryDirectory() as folder:
            for form, path in writer(Path(folder), millions).items():
                os.sync()  # Or else the first call would compete with the writing of the file.
                for call in calls:
                    command = [sys.executable, "-m", __spec__.name, "--measure", call, path]
                    figures = subprocess.check_output(command, text=True).strip()
                    print(f"| `{call}` | {form} | {millions} | {figures} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure(*sys.argv[2:])
    else:
        main(sys.argv[1:])
