"""`doctor` foresees what would leave every task unmeasured, and a newer syntax is not among that."""

import sys

import pytest

from gatelab.runners.pytest.environments.interpreter import allowed_interpreters
from gatelab.workflows.doctor import examine
from support import Repo


def observed(repo, status):
    with repo.workspace() as workspace:
        return {each.topic: each.text for each in examine(workspace, repo.python) if each.status == status}


def test_it_names_the_slowest_test_and_the_cost_of_a_task(shop):
    shop.append("test_shop.py", "def test_slow():\n    __import__('time').sleep(0.3)").commit()
    found = observed(shop, "ok")
    assert found["slowest"].startswith("test_shop.py::test_slow (")
    assert float(found["cost"].split()[1]) >= 0.2
    assert found["cost"].endswith("about 30 s for a large one")


def test_a_clone_of_one_commit_unparsed_source_and_a_damaged_store_are_problems(shop, tmp_path):
    shop.commit({"later.py": "def f(:"})
    shop.git("clone", "-q", "--depth=1", shop.path.as_uri(), tmp_path / "clone")
    clone = Repo(tmp_path / "clone").write({".git/gatelab/lab.duckdb": b"........DUCK"})
    assert observed(clone, "problem").keys() == {"history", "source", "store"}


@pytest.mark.skipif(sys.version_info >= (3, 12) or not any(allowed_interpreters("", 12)), reason="needs 3.11 and 3.12")
def test_syntax_newer_than_gatelabs_own_python_needs_no_setting(heavy):
    heavy.commit({"shop.py": ("def cost(weight):", "def cost[Weight](weight: Weight):")})
    (task,) = heavy.json("replay", "--last=1", "--jobs=1")["tasks"]
    assert task["verdict"] == "pass"
