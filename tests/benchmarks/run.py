"""Runs the benchmarks, and prints the tables of docs/benchmarks.md. Linux only."""

import argparse
import compileall
import os
import sys
import tempfile
from pathlib import Path

import gatelab

sys.path[0] = str(Path(__file__).parents[1])

import kills  # noqa: E402
from benchmarks import again, async_database, handlers, harness, histories, large_store, modules, small_diff  # noqa: E402

BENCHMARKS = {
    "agreement": modules.agreement,
    "async": async_database.agreement,
    "check": handlers.speed,
    "again": again.speed,
    "modules": modules.speed,
    "diff": small_diff.speed,
    "replay": histories.speed,
    "script": histories.script,
    "workers": histories.workers,
    "trials": histories.trials,
    "scale": histories.scale,
    "store": large_store.speed,
    "kills": lambda work, _: print("Kills survived:", kills.survive_kills(Path(tempfile.mkdtemp(dir=work)), 51)),
}
NEED_A_REPO = ("replay", "script", "workers", "trials")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", help=f"from {', '.join(BENCHMARKS)}; default: all")
parser.add_argument("--python", default=sys.executable, help="for the tests and the peers; pytest-leela needs 3.12")
parser.add_argument("--work", type=Path, help="keep downloads and environments here")
parser.add_argument("--sample", type=int, default=60, help="mutants of each release to check against plain pytest")
parser.add_argument("--releases", nargs="*", help="for modules and agreement; default: all four")
parser.add_argument("--last", type=int, default=30, help="tasks of --repo to replay")
parser.add_argument("--repo", type=Path, help=f"for {', '.join(NEED_A_REPO)}: a project with src/ and tests/")
parser.add_argument("--needs", nargs="*", default=[], help="what its tests need, for the script that runs beside us")
parser.add_argument("--pytest-args", type=str.split, default=[], help="for that script")
parser.add_argument("--verbose", action="store_true")
options = parser.parse_args()
with tempfile.TemporaryDirectory() as temporary:
    work = (options.work or Path(temporary)).resolve()
    work.mkdir(exist_ok=True)
    os.environ["GATELAB_CACHE"] = str(work / "cache")
    compileall.compile_dir(Path(gatelab.__file__).parent, quiet=1)  # as installing it does, and the peers have
    print(harness.machine())
    for name in options.names or [name for name in BENCHMARKS if options.repo or name not in NEED_A_REPO]:
        BENCHMARKS[name](work, options)
