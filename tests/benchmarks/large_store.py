"""`report` and `compare` on a generated store of 10,000 tasks and a million mutants."""

import generated as made
from benchmarks.harness import GATELAB, measured, print_table, run
from gatelab.store.store import Store

TASKS, MUTANTS_EACH = 10_000, 100


def speed(work, options):
    folder = work / "large-store"
    if not folder.exists():
        run("git", "init", "-q", folder)
        store = Store(folder / ".git/gatelab/lab.duckdb")
        for start in range(0, TASKS, 250):
            tasks = [made.evidence(n, MUTANTS_EACH, survivors=n % 13, hours_apart=1) for n in range(start, start + 250)]
            store.add([*tasks, *map(made.verdict, tasks), *map(made.label, tasks[::5])])
    rows = [
        ("report", *measured(*GATELAB, "report", "--repo", folder, "--out", folder / "report")),
        ("compare", *measured(*GATELAB, "compare", "default", "strict", "--repo", folder)),
    ]
    title = f"A large store (the page is {(folder / 'report/report.html').stat().st_size // 1024} KB)"
    print_table(title, ["Command", "Seconds", "Peak memory, MB"], rows)
