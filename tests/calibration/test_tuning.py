from msgspec import structs

import generated as made
from gatelab.calibration.tuning import tune
from gatelab.inputs.project_files import read_policy
from gatelab.model.doubt import Doubt, Reason, Ruling
from gatelab.model.outcomes import Mode
from gatelab.model.policy import DEFAULT_POLICY, Policy
from gatelab.store.store import Store

# Of each five tasks, a good one kills 8 of 10 mutants and a bad one 5.
TASKS = [made.evidence(number, survivors=(0, 2, 0, 5, 0)[number % 5]) for number in range(45)]
LABELS = [made.label(each, "bad" if number % 5 == 3 else "good") for number, each in enumerate(TASKS)]


def tuned(tasks=TASKS, labels=LABELS, policy=DEFAULT_POLICY):
    evidence = {each.id: each for each in tasks}
    return tune(made.evaluation(tasks, policy, 0, labels=labels), lambda ids: ((i, evidence[i]) for i in ids), policy)


def counts(figures):
    return figures.false_alarms.count, figures.true_findings.count


def test_it_makes_the_smallest_change_that_parts_good_from_bad():
    found = tuned()
    assert found.recommended.changes == found.best_single_change.changes == ("min_kill_rate = 0.8",)
    assert (found.older_tasks, counts(found.current.newer), counts(found.recommended.newer)) == (30, (3, 3), (0, 3))
    assert found.frontier == [found.recommended]
    assert found.policy.version.startswith("default-tuned-")


def test_the_newer_tasks_have_no_say_and_expose_an_overfit():
    labels = [
        *LABELS[:30],
        *(made.label(each, "bad" if n % 5 in (1, 3) else "good") for n, each in enumerate(TASKS[30:])),
    ]
    found = tuned(labels=labels)
    assert found.recommended.changes == ("min_kill_rate = 0.8",)
    assert "Among the newer tasks, it lets through 3 more bad tasks than the present policy." in found.caveats


def test_it_never_buys_fewer_false_alarms_with_a_critical_miss():
    found = tuned(labels=[*LABELS[:41], made.label(TASKS[41], "critical")])
    assert (found.policy, found.best_single_change) == (DEFAULT_POLICY, None)


def test_it_tightens_a_policy_that_lets_bad_tasks_through_and_steps_back_from_block():
    found = tuned(policy=Policy("lax", Mode.BLOCK, min_kill_rate=0.25))
    assert (found.policy.min_kill_rate, found.policy.mode) == (0.6, Mode.WARN)


def test_it_searches_the_rulings_on_doubts():
    def for_another_platform(each):
        (change,) = each.changes
        extra = structs.replace(change, line=9, end_line=9, is_new=True, doubts=(Doubt(Reason.OTHER_PLATFORM),))
        return structs.replace(each, changes=(change, extra))

    tasks = [for_another_platform(made.evidence(number)) for number in range(9)]
    found = tuned(tasks, [made.label(each) for each in tasks])
    assert found.policy.doubts == {Reason.OTHER_PLATFORM: Ruling.ACCEPT}


def test_with_few_labels_or_a_models_it_says_how_little_that_shows():
    assert tuned(labels=[]).caveats[0].startswith("No task is labelled")
    found = tuned(labels=[structs.replace(label, source="model") for label in LABELS[:6]])
    assert found.recommended.changes
    assert "does not count" in found.caveats[0]
    assert found.caveats[1].startswith("This shows little")


def test_the_command_writes_a_policy_and_a_plot_and_spares_other_files(repo):
    repo.commit({"notes.txt": "Mine."})
    trials, faults = made.trials(TASKS[:10:5])
    Store(repo.path / ".git/gatelab/lab.duckdb").add([*TASKS, *map(made.verdict, TASKS), *LABELS, *trials, *faults])
    shown = repo.run("tune", "--out", "gatelab-policy.toml").stdout
    assert "removes most false alarms: min_kill_rate = 0.8" in shown
    assert read_policy(repo.path / "gatelab-policy.toml").min_kill_rate == 0.8
    assert "False alarms" in (repo.path / ".git/gatelab/report/frontier.svg").read_text()
    assert "is not a policy" in repo.run("tune", "--out", "notes.txt", code=2).stderr
    assert (repo.path / "notes.txt").read_text() == "Mine."
