"""A ten-line diff in humanize's `intword`, beside the tools that can mutate a diff."""

import statistics

from benchmarks.harness import FERMUT, GATELAB, Release, checkout, commit_all, environment, print_table, timed

RELEASE = Release("humanize", "4.12.3", "src/humanize/number.py", ("freezegun",))
FIRST_LINE = 242
REPEATS = 3


def with_diff(work):
    """Base lacks ten lines of the release, so the diff adds them."""
    folder = checkout(work, RELEASE)
    path = folder / RELEASE.module
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[: FIRST_LINE - 1] + lines[FIRST_LINE + 8 :]))
    commit_all(folder, "Base")
    path.write_text("".join(lines))
    commit_all(folder, "Change")
    return folder


def speed(work, options):
    python = environment(
        work / "env-diff", ["pytest", "freezegun", "irradiate==0.4.3", "catchscore==0.1.0"], options.python
    )
    with_leela = environment(work / "env-leela", ["pytest", "freezegun", "pytest-leela==0.26.4"], options.python)
    with_fermut = environment(work / "env-fermut", ["pytest", "pytest-cov", "freezegun", FERMUT], options.python)
    commands = {
        "gatelab": [*GATELAB, "mutate", "--diff", "HEAD~1", "--python", python, "--jobs", 1],
        "irradiate": [
            python.with_name("irradiate"),
            "run",
            "src",
            "--diff",
            "HEAD~1",
            "--workers",
            1,
            "--python",
            python,
            "--pytest-args=--tb=no",
        ],
        "pytest-leela": [with_leela, "-m", "pytest", "-q", "--leela", "--diff", "HEAD~1"],
        "fermut": [
            with_fermut.with_name("fermut"),
            *("run", "src", "--tests", "tests", "--since", "HEAD~1", "--python", with_fermut),
            *("--jobs", 1, "--no-ty-filter", "--fail-under", 0),
        ],
        "catchscore": [python.with_name("catchscore"), "--base", "HEAD~1"],
        "plain pytest": [python, "-m", "pytest", "-q"],
    }
    medians = {}
    for name, command in commands.items():
        runs = [timed(*command, cwd=with_diff(work), env={"PYTHONPATH": "src"}) for _ in range(REPEATS)]
        if options.verbose:
            print(runs[0][1].stdout[-900:], runs[0][1].stderr[-900:])
        medians[name] = statistics.median(seconds for seconds, _ in runs)
    rows = [(name, seconds, seconds / medians["gatelab"]) for name, seconds in medians.items()]
    print_table("A ten-line diff", ["Tool", "Seconds", "Times gatelab's"], rows)
