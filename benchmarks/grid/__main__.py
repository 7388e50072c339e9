"""Time the grid: `python -m benchmarks.grid [CALL ...] [--rows N ...] [--inputs NAME ...]`.

A cell's `cost` is its time over that of the same call on plain NumPy input plus the conversion that
its container needs; the aim is at most 1.5 in memory. `lead` is the fastest peer's time, on the
same terms, over the cell's; the aim is at least 1. The worst cells are those that lose most time.
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.grid import inputs
from benchmarks.grid.calls import CALLS, FILES
from benchmarks.speed import best_time, duration

WORST = 10


class Cell(NamedTuple):
    call: str
    rows: str
    door: str
    seconds: float
    cost: float
    peer: str = ""
    lead: float = np.inf

    @property
    def gap(self):
        """Above 1, the cell misses an aim. Weights, files and commands do more work by nature."""
        alike = self.door not in (*FILES, "command", "weights")
        return max(1 / self.lead, self.cost / 1.5 if alike else 0)

    @property
    def lost(self):
        return self.seconds * (1 - 1 / max(self.gap, 1))

    def __str__(self):
        peer = f"{self.lead:.3g} ({self.peer})" if self.peer else ""
        cells = [self.call, self.rows, self.door, duration(self.seconds), f"{self.cost:.2f}"]
        return f"| {' | '.join(cells)} | {peer} |"


def timed(call):
    return best_time(call, budget=0.1)


def fastest_peer(call, columns):
    gapped = [name for name, column in columns.items() if np.isnan(column).any()]
    rows = len(columns[call.columns[0]])

    def complete():
        kept = ~np.isnan(sum(columns[name] for name in gapped))
        return {name: column[kept] for name, column in columns.items()}

    prepared = complete if gapped else columns.copy
    times = [
        (timed(lambda peer=peer: peer.run(prepared())), name)
        for name, peer in call.peers.items()
        if rows <= peer.most_rows and (peer.takes_weights or "w" not in columns)
    ]
    return min(times, default=(np.inf, ""))


def cells(name, table, folder):
    call, (rows, columns, labels) = CALLS[name], table

    def takes(door):
        return door not in call.cannot and door in (arguments.inputs or [door])

    plain, (rival, peer) = timed(partial(call.run, columns)), fastest_peer(call, columns)
    yield Cell(name, rows, "NumPy", plain, 1, peer, rival / plain)
    for door, shaped in inputs.shapes(columns):
        if takes(door):
            seconds = timed(
                partial(call.run, shaped, **({"weights": "w"} if "w" in shaped else {}))
            )
            its_rival, its_peer = fastest_peer(call, shaped)
            yield Cell(name, rows, door, seconds, seconds / plain, its_peer, its_rival / seconds)
    for door, (data, convert) in inputs.containers(columns, labels, folder, takes("Excel")):
        if takes(door):
            seconds, conversion = timed(partial(call.run, data)), timed(convert) if convert else 0
            cost, lead = seconds / (plain + conversion), (rival + conversion) / seconds
            yield Cell(name, rows, door, seconds, cost, peer, lead)
    if call.command and takes("command"):
        command, *options = call.command.split()
        words = [sys.executable, "-m", "varshare", command, folder / "table.csv", *options]
        seconds = timed(partial(subprocess.run, words, check=True, capture_output=True))
        yield Cell(name, rows, "command", seconds, seconds / plain)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("calls", nargs="*", default=list(CALLS))
parser.add_argument("--rows", nargs="+", type=int, default=[100, 100_000, 10_000_000])
parser.add_argument("--inputs", nargs="+", help="those to time beside NumPy; all by default")
arguments = parser.parse_args()

HEADER = "| Call | Rows | Input | Time | Cost | Lead |\n|---|---|---|---|---|---|"
print(HEADER)
grid = []
with tempfile.TemporaryDirectory() as scratch:
    for name in arguments.calls:
        call = CALLS[name]
        sizes = dict.fromkeys(min(rows, call.most_rows) for rows in arguments.rows)
        simulated = (inputs.table(rows, call.columns) for rows in sizes)
        real = inputs.real_tables(call.columns, with_gaps="10% missing" not in call.cannot)
        for table in chain(simulated, real):
            for cell in cells(name, table, Path(scratch)):
                grid.append(cell)
                print(cell, flush=True)

print(f"\n{sum(cell.gap > 1 for cell in grid)} of {len(grid)} cells miss an aim. The worst:\n")
print(HEADER, *sorted(grid, key=lambda cell: -cell.lost)[:WORST], sep="\n")
print("\nGrowth of the time on NumPy input, for each tenfold of rows (the aim is at most 12):")
simulated = [cell for cell in grid if cell.door == "NumPy" and " of " not in cell.rows]
for small, large in pairwise(simulated):
    if small.call == large.call:
        fewer, more = (int(cell.rows.replace(",", "")) for cell in (small, large))
        growth = (large.seconds / small.seconds) ** (1 / np.log10(more / fewer))
        print(f"{large.call}, {small.rows} to {large.rows}: {growth:.1f}")
