import pytest

from arc_support import TREE, as_yaml, json_store, node, tables
from gatelab.workflows.trace import trace

ROOT = node("ROOT", node("REQ-1"))
TEST = "import loans\n\n\ndef test_renew():\n    assert loans.renew(1) == 15\n"


@pytest.mark.parametrize(
    ("design", "implementation"),
    [
        pytest.param("def renew(day):\n    return day + 14\n", ("\n    ", "\n    # Two weeks\n    "), id="complete"),
        pytest.param("", "def renew(day):\n    return day + 14\n", id="lacks the name"),
    ],
)
def test_a_design_that_is_no_wrong_implementation_gives_way_to_the_reverted_hunks(repo, design, implementation):
    repo.commit({TREE: as_yaml(ROOT)}, "init")
    repo.commit({"loans.py": design, "test_loans.py": TEST, **json_store(tables(ROOT))}, "REQ-1 (design): Renew")
    repo.commit({"loans.py": implementation}, "REQ-1 (implement): Renew")
    (task,) = repo.replay()
    (proved,) = (each for each in task.evidence.claims if each.claim.id == "REQ-1")
    assert (task.judgement.verdict, proved.wrong_implementation.cause) == ("pass", "assertion")
    with repo.workspace() as workspace:
        assert [run.claims for run in trace(workspace, "ROOT").runs] == [["arc/REQ-1@1"]]


def test_a_parents_design_does_not_owe_its_unbuilt_children(repo):
    repo.commit({TREE: as_yaml(ROOT)}, "init")
    repo.commit({"loans.py": "def renew(day):\n    return day + 14\n", "test_loans.py": TEST}, "ROOT (design): All")
    assert [each.claim.inferred for each in repo.replay_last().evidence.claims] == [True]
