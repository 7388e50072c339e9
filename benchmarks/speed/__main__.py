"""Print the races as a Markdown table: `python -m benchmarks.speed [MODULE ...]`."""

import pkgutil
import sys
from importlib import import_module

from benchmarks import speed

everything = [m.name for m in pkgutil.iter_modules(speed.__path__) if not m.name.startswith("_")]
print("| Work | varshare | Peer | Times faster | Target |\n|---|---|---|---|---|")
for name in sys.argv[1:] or everything:
    for race in import_module(f"benchmarks.speed.{name}").races():
        ours, theirs = speed.best_time(race.ours), speed.best_time(race.peer)
        missed = race.target is not None and theirs / ours < race.target
        target = "" if race.target is None else f"{race.target:.3g}{', missed' if missed else ''}"
        print(
            f"| {race.work} | {speed.duration(ours)} | {race.peer_name}, {speed.duration(theirs)} "
            f"| {theirs / ours:.3g} | {target} |",
            flush=True,
        )
