"""Whole modules of PyPI releases, beside mutmut and irradiate, with outcomes checked against plain pytest."""

import json
import random
import re
import statistics

from benchmarks.harness import GATELAB, Release, checkout, configure_mutmut, environment, print_table, timed
from support import fails_in_fresh_pytest

RELEASES = [
    Release("semver", "3.0.4", "src/semver/version.py", ("pytest-cov",), mutmut_isolation="forkserver"),
    Release("humanize", "4.12.3", "src/humanize/number.py", ("freezegun",), mutmut_isolation="forkserver"),
    Release("cachetools", "5.5.2", "src/cachetools/__init__.py"),
    Release("inflection", "0.5.1", "inflection/__init__.py", tests="test_inflection.py"),
]


def chosen(options):
    return [release for release in RELEASES if not options.releases or release.name in options.releases]


def python_for(work, release, options):
    return environment(
        work / f"env-{release.name}", ["pytest", "mutmut==3.10.0", "irradiate==0.4.3", *release.needs], options.python
    )


def mutate(folder, release, python, *options):
    seconds, done = timed(
        *GATELAB, "mutate", release.module, "--python", python, "--jobs", 1, "--json", *options, cwd=folder
    )
    return seconds, json.loads(done.stdout)["mutants"]


def speed(work, options):
    rows = []
    for release in chosen(options):
        python, path = python_for(work, release, options), {"PYTHONPATH": release.root}
        ours, mutants = mutate(checkout(work, release), release, python, "--operators", "mutmut")
        configure_mutmut(folder := checkout(work, release), [release.module], [release.tests], release.mutmut_isolation)
        theirs, done = timed(python.with_name("mutmut"), "run", "--max-children", 1, cwd=folder)
        assert re.findall(r"\d+/(\d+)", done.stdout)[-1] == str(len(mutants)), "not the same mutants"
        folder = checkout(work, release)
        top = release.module.partition("/")[0]  # given one file, it leaves the package's data behind
        others = [
            f"--ignore={p.relative_to(folder)}" for p in (folder / top).rglob("*.py") if p != folder / release.module
        ]
        command = ["run", top, *others, "--workers=1", f"--python={python}", f"--tests-dir={release.tests}"]
        irradiate = python.with_name("irradiate")
        seconds, done = timed(irradiate, *command, "--pytest-args=--tb=no", cwd=folder, env=path, check=False)
        count = re.search(r"complete \((\d+) mutants", done.stdout + done.stderr)
        beside = len(mutants) / ours / (int(count[1]) / seconds) if count and not done.returncode else "did not run"
        rows.append((f"{release.name} {release.version}", len(mutants), ours, theirs, theirs / ours, beside))
        if options.verbose:
            print(*rows[-1], flush=True)
    rows.append(
        (
            "geometric mean",
            "",
            "",
            "",
            *(_mean([r[i] for r in rows if isinstance(r[i], float)]) for i in (4, 5)),
        )
    )
    print_table(
        "Whole modules",
        ["Release", "Mutants", "gatelab, s", "mutmut, s", "Times mutmut", "Times irradiate's mutants a second"],
        rows,
    )


def _mean(ratios):
    return statistics.geometric_mean(ratios) if ratios else ""


def agreement(work, options):
    """With every operator. Half of each sample is undetected mutants, where an error would hide."""
    rows = []
    for release in chosen(options):
        python, folder = python_for(work, release, options), checkout(work, release)
        mutants, chance = mutate(folder, release, python)[1], random.Random(0)
        missed = [mutant for mutant in mutants if mutant["outcome"] != "killed"]
        sample = chance.sample(missed, min(len(missed), options.sample // 2))
        sample += chance.sample([m for m in mutants if m["outcome"] == "killed"], options.sample - len(sample))
        expected = {True: ("killed",), False: ("survived", "uncovered"), None: ("timeout",)}
        env = {
            "PYTHONPATH": release.root,
            "PYTHONHASHSEED": "0",
            "PYTEST_ADDOPTS": "--no-cov" if "pytest-cov" in release.needs else "",
        }
        wrong = [
            m
            for m in sample
            if m["outcome"] not in expected[fails_in_fresh_pytest(folder, m["patch"], python, 30, env)]
        ]
        for mutant in wrong:
            print(mutant)
        rows.append((f"{release.name} {release.version}", len(mutants), len(sample), len(wrong)))
    print_table("Agreement with a fresh pytest", ["Release", "Mutants", "Checked", "Disagreements"], rows)
