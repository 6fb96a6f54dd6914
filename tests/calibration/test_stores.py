"""Several stores side by side, and the tasks that one store asks to have labelled."""

from msgspec import structs

import generated as made
from gatelab.calibration.comparison import compare
from gatelab.calibration.summary import summarise
from gatelab.model.outcomes import Mode
from gatelab.model.policy import DEFAULT_POLICY, Policy
from gatelab.store.store import Store
from gatelab.workflows.labelling import planned
from support import gatelab

WARN = Policy("v1", Mode.WARN)


def test_report_and_compare_show_each_repository_beside_the_pooled_figures(repo, tmp_path):
    repo.commit({"gatelab-policy.toml": 'version = "ours"\n'})
    paths = repo.path / ".git/gatelab/lab.duckdb", tmp_path / "theirs.duckdb"
    for path, numbers in zip(paths, (range(10), range(10, 40)), strict=True):
        tasks = [made.evidence(number, survivors=0 if number % 10 else 3) for number in numbers]
        Store(path).add([*tasks, *map(made.verdict, tasks), *map(made.label, tasks)])
    stores = "--store", paths[0], "--store", paths[1]
    shown = gatelab("report", *stores, "--out", "out", cwd=tmp_path).stdout
    rows = {line.split("  ")[0]: " ".join(line.split()) for line in shown.splitlines()}
    assert (rows["Policy"], rows["Flagged"]) == (
        "Policy ours default",
        "Flagged 10% (1 of 10) 10% (3 of 30) 10% (4 of 40)",
    )
    assert 'href="./theirs/report.html"' in (tmp_path / "out/report.html").read_text()
    assert (tmp_path / "out/theirs/report.html").exists()
    found = repo.json("compare", "default", "loose", *stores)
    parts = found["repositories"]["project"], found["repositories"]["theirs"], found
    assert [each["falseAlarms"]["human"]["lost"] for each in parts] == [1, 3, 4]
    assert "count twice" in repo.run("report", *stores[:2], *stores[:2], code=2).stderr


def test_a_comparison_says_when_a_policy_needs_more_mutants_than_were_sampled():
    each = made.evidence(0, mutants=40)
    sampled = structs.replace(each, claims=(structs.replace(each.claims[0], mutants_not_sampled=300),))
    policies = DEFAULT_POLICY, Policy("all", min_kill_rate=1)
    found = compare(*(made.evaluation([sampled, made.evidence(1)], policy, 0) for policy in policies))
    assert found.too_few_mutants == {"default": [], "all": [each.task.head]}


def test_a_live_window_needs_its_alerts_and_twenty_passes_labelled():
    tasks = [made.evidence(number, survivors=0 if number % 20 else 5) for number in range(130)]
    live = [made.live(each, WARN) for each in tasks[60:]]
    work = planned(made.evaluation(tasks, WARN, 0, live=live))
    wanted = {task.head for task in work.unlabelled()}
    assert (len(work.sampled), [task.title for task in work.queued]) == (20, [f"Task {n}" for n in (120, 100, 80, 60)])
    labels = [
        made.label(each, "good" if number % 20 else "bad", at=work.sample.at)
        for number, each in enumerate(tasks)
        if each.task.head in wanted
    ]
    evaluation = made.evaluation(tasks, WARN, live=live, labels=labels, samples=[work.sample])
    assert summarise(evaluation, (), tasks[-1].task.merged_at).headline == "Ready to block"
    assert (planned(evaluation).sample, planned(evaluation).unlabelled()) == (work.sample, [])


def test_more_passes_are_drawn_when_that_would_settle_the_bound():
    tasks = [made.evidence(number, survivors=0 if number else 5) for number in range(215)]
    samples, labels = [], []
    for _ in range(2):
        work = planned(made.evaluation(tasks, tried=0, labels=labels, samples=samples))
        wanted = {task.head for task in work.unlabelled()}
        samples = [*samples, work.sample]
        labels = [*labels, *(made.label(each, at=work.sample.at) for each in tasks if each.task.head in wanted)]
    assert 31 < len(labels) < 215 / 3
    assert summarise(made.evaluation(tasks, labels=labels, samples=samples), (), made.START).readiness == "ready"
