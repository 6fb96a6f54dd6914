"""Prints the tables of docs/accuracy.md, from the labels and verdicts in reports/accuracy/.

To judge another run, name its files: `accuracy.py replay.json ...`, each written by `gatelab replay --json`.
"""

import csv
import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

FOLDER = Path(__file__).parents[2] / "reports/accuracy"
VERDICTS = ("pass", "skip", "review", "flag", "unmeasured")


def rows_of(name):
    with (FOLDER / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def saved_verdicts(run):
    return {row["commit"]: row["verdict"] for row in rows_of("verdicts.csv") if row["run"] == run}


def replayed_verdicts(paths):
    """A commit takes the verdict of the task that holds it."""
    tasks = (task for path in paths for task in json.loads(Path(path).read_bytes())["tasks"])
    return {commit: task["verdict"] for task in tasks for commit in (*task["commits"], task["head"])}


def table(verdicts):
    counts = defaultdict(Counter)
    for row in rows_of("labels.csv"):
        if verdict := verdicts.get(row["commit"]):
            counts[row["repository"], "good" if row["label"] == "good" else "bad"][verdict] += 1
    lines = [["Repository", "Label", *VERDICTS], ["---"] * (2 + len(VERDICTS))]
    lines += [[*key, *(str(counts[key][each]) for each in VERDICTS)] for key in sorted(counts, key=good_first)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def good_first(key):
    return key[1] != "good", key[0].lower()


def runs():
    return list(dict.fromkeys(row["run"] for row in rows_of("verdicts.csv")))


if __name__ == "__main__":
    if paths := sys.argv[1:]:
        print(table(replayed_verdicts(paths)))
    for run in () if paths else runs():
        print(f"{run}\n\n{table(saved_verdicts(run))}")
