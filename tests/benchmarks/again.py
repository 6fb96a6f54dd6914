"""`mutate` twice on an unchanged module, beside fermut, which also keeps its results."""

import statistics

from benchmarks.harness import FERMUT, Release, checkout, environment, print_table, run, timed
from benchmarks.modules import mutate

RELEASE = Release("inflection", "0.5.1", "inflection/__init__.py", tests="test_inflection.py")
REPEATS = 5


def speed(work, options):
    python = environment(work / "env-fermut", ["pytest", "pytest-cov", FERMUT], options.python)
    fermut, where = python.with_name("fermut"), ("--tests", RELEASE.tests, "--python", python)

    def ours():
        return mutate(folder, RELEASE, python)[0]

    def theirs():
        command = fermut, "run", RELEASE.module, *where, "--jobs", 1, "--no-ty-filter", "--no-cache-audit"
        return timed(*command, "--fail-under", 0, cwd=folder)[0]

    rows = []
    for name, once in (("gatelab", ours), ("fermut", theirs)):
        folder = checkout(work, RELEASE)
        if once is theirs:
            run(fermut, "coverage", "--source", "inflection", *where, cwd=folder)
        rows.append((name, once(), statistics.median(once() for _ in range(REPEATS))))
    rows = [(*row, row[2] / rows[1][2]) for row in rows]
    print_table("`mutate` again", ["Tool", "First, s", "Again, s", "Again, times fermut's"], rows)
