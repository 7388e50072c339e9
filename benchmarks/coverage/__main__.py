"""Print coverage as a Markdown table: `python -m benchmarks.coverage [MODULE ...] [--each]`."""

import argparse
import pkgutil
import re
import zlib
from collections import defaultdict
from importlib import import_module

import numpy as np

from benchmarks import coverage

everything = [m.name for m in pkgutil.iter_modules(coverage.__path__) if not m.name.startswith("_")]
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("modules", nargs="*", default=everything)
parser.add_argument("--each", action="store_true", help="print every setting too")
parser.add_argument("--only", default="", help="a pattern that the calls must match")
parser.add_argument("--scale", type=float, default=1.0, help="multiply the repeats")
parser.add_argument("--seed", type=int, default=0)
arguments = parser.parse_args()

by_call = defaultdict(list)
for module in arguments.modules:
    for setting in import_module(f"benchmarks.coverage.{module}").settings():
        if not re.search(arguments.only, setting.call):
            continue
        rng = np.random.default_rng([arguments.seed, zlib.crc32(setting.name.encode())])
        found = (setting.interval(rng) for _ in range(round(setting.repeats * arguments.scale)))
        low, high = np.array([(each.low, each.high) for each in found if each is not None]).T
        above, below = np.mean(low > setting.truth + 1e-12), np.mean(high < setting.truth - 1e-12)
        by_call[setting.call].append((1 - above - below, setting.name))
        if arguments.each:
            print(
                f"{setting.call}, {setting.name}: covers {1 - above - below:.3f}, too high "
                f"{above:.3f}, too low {below:.3f}, width {np.mean(high - low):.3f}",
                flush=True,
            )

print("| Call | Settings | Mean coverage | Lowest | Where |\n|---|---|---|---|---|")
for call, rows in by_call.items():
    lowest, where = min(rows)
    mean = np.mean([share for share, _ in rows])
    print(f"| `{call}` | {len(rows)} | {mean:.1%} | {lowest:.1%} | {where} |")
