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
        # A tenth of its mutants, because its first run would take many minutes. That can only speed its second.
        return timed(*command, "--sample", 0.1, "--fail-under", 0, cwd=folder)[0]

    def again(once):
        once()
        return statistics.median(once() for _ in range(REPEATS))

    folder = checkout(work, RELEASE)
    own = again(ours)
    run(fermut, "coverage", "--source", "inflection", *where, cwd=folder)
    peer = again(theirs)
    print_table("`mutate` again", ["gatelab, s", "fermut, s", "Times fermut's"], [(own, peer, own / peer)])
