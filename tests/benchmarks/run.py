"""Runs the benchmarks, and prints the tables of docs/benchmarks.md. Linux only."""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path[0] = str(Path(__file__).parents[1])

from benchmarks import harness, large_store, modules, small_diff  # noqa: E402

BENCHMARKS = {
    "agreement": modules.agreement,
    "modules": modules.speed,
    "diff": small_diff.speed,
    "store": large_store.speed,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", help=f"from {', '.join(BENCHMARKS)}; default: all")
parser.add_argument("--python", default=sys.executable, help="for the tests and the peers; pytest-leela needs 3.12")
parser.add_argument("--work", type=Path, help="keep downloads and environments here")
parser.add_argument("--sample", type=int, default=60, help="mutants of each release to check against plain pytest")
parser.add_argument("--verbose", action="store_true")
options = parser.parse_args()
with tempfile.TemporaryDirectory() as temporary:
    work = (options.work or Path(temporary)).resolve()
    work.mkdir(exist_ok=True)
    print(harness.machine())
    for name in options.names or BENCHMARKS:
        BENCHMARKS[name](work, options)
