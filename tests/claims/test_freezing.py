import pytest

from gatelab.evidence.reading import read_task
from gatelab.model.task import Task
from support import claim

SOURCE = {"shop.py": ("5", "2 + 3")}
FILE = "claims/a.yaml"


def changes_after(repo, *commits):
    base = repo.commit({FILE: claim(risk="high")})
    heads = [repo.commit(files) for files in commits]
    with repo.workspace() as workspace:
        project = workspace.project(workspace.current_files().settings(), heads[-1], None)
        reading = read_task(project, Task(base, heads[-1], tuple(heads), "", "", None), (), None)
    return [change.what.split(",")[0] for change in reading.obligations.contract_changes if not change.approval]


NEW = {"claims/b.yaml": claim("AC-2")}
REVISED = {FILE: claim(revision=2, then="it works well", risk="high")}


@pytest.mark.parametrize(
    ("commits", "expected"),
    [
        ([NEW, SOURCE], []),
        ([{**NEW, **SOURCE}], []),
        ([SOURCE, NEW], ["was added after implementation began"]),
        ([NEW, SOURCE, {"claims/b.yaml": None}], ["was removed"]),
        ([REVISED], []),
        ([REVISED, SOURCE], []),
        ([{**REVISED, **SOURCE}], ["was revised after implementation began"]),
        ([SOURCE, REVISED], ["was revised after implementation began"]),
        ([{FILE: ("it works", "it mostly works")}], ["keeps revision 1"]),
        ([{FILE: ("it works", "it\n  works.")}, SOURCE], []),
        ([{FILE: claim(risk="high", status="retired")}, SOURCE], ["keeps revision 1"]),
        ([{FILE: claim(revision=2)}, SOURCE], ["is looser than revision 1: its risk changed"]),
        ([{FILE: None}], ["was removed"]),
        ([{FILE: None, "claims/moved.yaml": claim(risk="high"), **SOURCE}], []),
        ([{FILE: claim("AC-2", risk="high", supersedes="[AC-1@1]")}, SOURCE], []),
    ],
)
def test_contract_changes(shop, commits, expected):
    assert changes_after(shop, *commits) == expected


@pytest.mark.claim("GATE-4@1")
@pytest.mark.parametrize("edit", [{FILE: ("it works", "it does work")}, {FILE: None}], ids=["rewording", "removal"])
def test_an_approval_counts_only_once_it_is_at_base(shop, edit):
    shop.commit({FILE: claim()})
    shop.write(edit).run("approve", "AC-1", "--by", "The owner")
    assert shop.check().judgement.codes == ("UNAPPROVED_CONTRACT_CHANGE",)
    shop.git("add", "gatelab-approvals.toml")
    shop.git("commit", "-qm", "Approve")
    assert shop.check().judgement.verdict == "skip"
    assert shop.write({FILE: claim(then="it is something else")}).check().judgement.verdict == "flag"
