import subprocess

import pytest

from gatelab.faults.catalogue import RECIPES
from gatelab.model.outcomes import Code
from gatelab.model.policy import Policy
from gatelab.model.records import Fault
from gatelab.scenarios.scenario import BUNDLED
from gatelab.workflows import calibrate
from gatelab.workflows.inject import inject
from support import NEEDS_A_LIBRARY, lean_python

REQUIRED = [fault for fault in Fault if fault.is_required]
ONE_OF_EACH = [next(recipe.name for recipe in RECIPES if recipe.fault is fault) for fault in REQUIRED]


@pytest.mark.parametrize("name", sorted(path.name for path in BUNDLED.glob("*.yaml") if path.name != "demo.yaml"))
def test_scenario(run_scenario, name):
    python = None if NEEDS_A_LIBRARY.search((BUNDLED / name).read_text().replace(".yaml", "")) else lean_python()
    assert run_scenario(BUNDLED / name, python, jobs=1) == []


def test_a_users_scenario_can_fail(repo):
    text = (BUNDLED / "controls.yaml").read_text().replace("verdict: pass", "verdict: skip")
    assert "expected skip, got pass" in repo.write({"mine.yaml": text}).run("scenario", "mine.yaml", code=1).stdout
    repo.write({"mine.yaml": ("shop/__init__.py", "../outside.py")})
    assert "leaves the repository" in repo.run("scenario", "mine.yaml", code=2).stderr


def test_every_required_fault_has_three_variants():
    assert all(sum(recipe.fault is fault for recipe in RECIPES) >= 3 for fault in REQUIRED)


@pytest.mark.claim("FAULT-1@1")
def test_turning_off_one_check_makes_its_faults_rate_fall(heavy):
    heavy.commit(author="Another")
    heavy.replay_last()
    with heavy.workspace() as workspace:
        assert [trial.outcome for trial in inject(workspace, only=ONE_OF_EACH, python=heavy.python, jobs=1).trials] == [
            "caught"
        ] * 6
        for fault in REQUIRED:
            policy = Policy(f"no {fault}", disabled_checks=frozenset({Code(fault.code)}))
            rates = calibrate.report(workspace, policy).summary.detections.by_fault
            assert {each: rates[each].count for each in REQUIRED} == {each: int(each is not fault) for each in REQUIRED}


@pytest.mark.claim("FAULT-2@1")
def test_the_same_seed_gives_the_same_trials_for_any_jobs_and_their_patches_apply(heavy, tmp_path):
    heavy.commit(author="Another")
    heavy.replay()
    options = ["--seed", 7, "--python", heavy.python, "--fresh"]
    options += [
        part
        for name in ("unclaimed-branch/branch", "old-revision/receipt", "control/rename-test")
        for part in ("--only", name)
    ]
    one, two = (heavy.json("inject", *options, "--jobs", jobs) for jobs in (1, 2))
    assert one == two
    assert [(control["control"], control["newFindings"]) for control in one["controls"]] == [("rename-test", [])] * 2
    for trial in one["trials"]:
        heavy.git("checkout", "-qf", trial["head"])
        heavy.git("clean", "-fdq")
        subprocess.run(["git", "apply"], cwd=heavy.path, input=trial["patch"].encode(), check=True)
        subprocess.run([heavy.python, "-Bm", "pytest", "-q"], cwd=heavy.path, check=True, capture_output=True)
        assert trial["outcome"] == "caught"
    (again,) = heavy.json(*trial["reproduce"].split()[1:], "--python", heavy.python)["trials"]
    assert again == trial


def test_a_removal_does_not_excuse_the_behaviour_that_its_task_adds(repo):
    test = "import m\n\ndef test_{0}():\n    assert m.{0}() == {1}\n"
    repo.commit({"m.py": "def old():\n    return 1\n", "test_m.py": test.format("old", 1)})
    repo.commit({"m.py": "def new():\n    return 2 + 3\n", "test_m.py": test.format("new", 5)})
    assert repo.replay_last().evidence.claims[0].deleted_tests
    with repo.workspace() as workspace:
        only = ["drop-link", "pass-on-wrong/swallowed-failure", "old-revision"]
        assert {trial.outcome for trial in inject(workspace, only=only, python=repo.python, jobs=1).trials} == {
            "caught"
        }


def test_faults_that_need_no_coverage_are_made_under_node(repo):
    heading = "const { test } = require('node:test');\nconst assert = require('node:assert');\nconst shop = require('../shop');\n"
    source = "function cost(weight) {\n  return 5;\n}\n\nfunction fee(n) {\n  return n + 2;\n}\n\nmodule.exports = { cost, fee };\n"
    test = "test('{}', () => {{\n  assert.equal({});\n}});\n"
    tests = heading + test.format("light", "shop.cost(1), 5") + test.format("fee", "shop.fee(1), 3")
    repo.commit({"package.json": '{"scripts": {"test": "node --test"}}', "shop.js": source, "test/shop.test.js": tests})
    repo.append("test/shop.test.js", test.format("heavy", "shop.cost(21), 12"))
    repo.commit(
        {"shop.js": ("  return 5;", "  if (weight > 20) {\n    return 12;\n  }\n  return 5;")}, author="Another"
    )
    repo.replay_last()
    only = [*ONE_OF_EACH, "silenced-regression/skipped"]
    with repo.workspace() as workspace:
        trials = inject(workspace, only=only, jobs=1).trials
    assert {f"{trial.fault}/{trial.variant}": trial.outcome for trial in trials} == dict.fromkeys(only, "caught")
