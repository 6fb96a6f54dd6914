from datetime import UTC, datetime

import pytest

from gatelab.git.phases import design_of
from gatelab.git.tasks import Selection, select_tasks
from gatelab.model.errors import UsageError
from support import Repo


def tasks_of(repo, **selection):
    with repo.workspace() as workspace:
        head = workspace.repository.resolve("HEAD")
        layout = workspace.project(workspace.current_files().settings(), head, None).layout(head)
        return select_tasks(workspace.repository, workspace.git, layout, Selection(**selection))


def test_a_merge_is_one_task_with_its_branch(shop):
    base = shop.git("rev-parse", "HEAD")
    shop.git("switch", "-qc", "topic")
    branch = [shop.commit({"a.py": "A = 1\n"}), shop.commit({"b.py": "B = 1\n"})]
    shop.git("switch", "-q", "main")
    shop.git("merge", "-q", "--no-ff", "-m", "Merge topic", "topic")
    merge = shop.git("rev-parse", "HEAD")
    (task,) = tasks_of(shop, last=1)
    assert (task.base, task.head, task.commits, task.title) == (base, merge, (*branch, merge), "Merge topic")


def test_a_count_takes_source_tasks_and_a_range_takes_all(shop):
    shop.commit({"a.py": "A = 1\n"}, "Source", author="A")
    shop.commit({"README.md": "Hello\n", "docs/conf.py": "X = 1\n"}, "Docs", author="B")
    assert [task.title for task in tasks_of(shop, last=1)] == ["Source"]
    assert [task.title for task in tasks_of(shop, range="HEAD~2..HEAD")] == ["Source", "Docs"]


def test_the_default_is_the_last_thirty(repo):
    for number in range(33):
        repo.commit({"a.py": f"A = {number}\n"}, f"Change (#{number})")
    assert [task.title for task in tasks_of(repo)] == [f"Change (#{number})" for number in range(3, 33)]


def test_since_goes_by_merge_date(repo):
    for day in (1, 2, 3):
        repo.commit({"a.py": f"A = {day}\n"}, f"Day {day}", date=f"2026-05-0{day}T12:00:00Z")
    assert [task.title for task in tasks_of(repo, since=datetime(2026, 5, 2, tzinfo=UTC))] == ["Day 2", "Day 3"]


def test_settings_can_join_commits(shop):
    start = shop.git("rev-parse", "HEAD")
    commits = (shop.commit({"a.py": "A = 1\n"}, author="A"), shop.commit({"b.py": "B = 1\n"}, author="B"))
    shop.write({"gatelab.toml": f'join = ["{start}..{commits[1]}"]'})
    (task,) = tasks_of(shop, last=1)
    assert (task.base, task.commits) == (start, commits)


@pytest.mark.parametrize("text", ["HEAD", "HEAD...main", "nowhere..HEAD", "--output=x..HEAD", "HEAD..HEAD"])
def test_a_bad_or_empty_range_is_an_error(shop, text):
    with pytest.raises(UsageError):
        tasks_of(shop, range=text)


def test_a_bare_clone_replays(heavy, tmp_path):
    heavy.commit()
    heavy.git("clone", "-q", "--bare", ".", tmp_path / "bare.git")
    assert Repo(tmp_path / "bare.git").outcome() == "pass"


def test_the_oldest_task_of_a_shallow_clone_is_unmeasured(heavy, tmp_path):
    heavy.commit()
    heavy.git("clone", "-q", "--depth", "1", f"file://{heavy.path}", tmp_path / "shallow")
    (task,) = Repo(tmp_path / "shallow").replay()
    assert task.judgement.verdict == "unmeasured"
    assert "shallow" in task.judgement.reason


def test_a_first_commit_is_a_task_with_no_base(shop):
    (task,) = shop.replay()
    assert (task.judgement.task.base, task.judgement.verdict) == (None, "pass")


def test_odd_paths_and_the_users_diff_settings_change_nothing(repo):
    for setting in (
        "diff.noprefix=true",
        "diff.external=false",
        "diff.renames=false",
        "color.ui=always",
        "log.showSignature=true",
    ):
        repo.git("config", *setting.split("="))
    test = "from 运费 import cost\n\n\ndef test_cost():\n    assert cost() == 5\n"
    repo.commit(
        {"运费.py": "def cost():\n    return 5\n", "my tests/test_é.py": test, ".gitattributes": "*.py -diff\n"}
    )
    repo.commit({"运费.py": ("5", "6"), "my tests/test_é.py": ("5", "6")})
    task = repo.replay_last()
    assert task.judgement.verdict == "pass"
    assert [hunk.path for hunk in task.evidence.hunks if hunk.needs_claim] == ["运费.py"]


def rebased(repo, *commits):
    """Written at different times, and applied in one push."""
    for hour, (title, files) in enumerate(commits):
        repo.write(files).git("add", "-A")
        repo.git(
            "commit",
            "-qm",
            title,
            "--date",
            f"2026-01-01T0{hour}:00:00Z",
            env={"GIT_COMMITTER_DATE": "2026-02-01T00:00:00Z"},
        )
    return [len(task.commits) for task in tasks_of(repo, range=f"HEAD~{len(commits)}..HEAD")]


A, B = {"a.py": "first_value = 1\n"}, {"b.py": "other_value = 1\n"}


@pytest.mark.parametrize(
    ("commits", "sizes"),
    [
        ([("One", A), ("Other", B)], [1, 1]),
        ([("One (#7)", A), ("Other (#7)", B)], [2]),
        ([("Fix #7: one", A), ("Fix #7: other", B)], [2]),
        ([("One", A), ("Mend it", {"a.py": ("1", "2")}), ("Other", B)], [2, 1]),
        ([("One (#7)", A), ("Mend it (#8)", {"a.py": ("1", "2")})], [1, 1]),
        ([("One", A), ("fixup! One", B)], [2]),
        ([("Expect", {"test_shop.py": ("== 5", "== 6")}), ("Make it so", {"shop.py": ("5", "6")})], [2]),
    ],
)
def test_a_rebased_series_is_one_task_and_unrelated_work_is_not(shop, commits, sizes):
    assert rebased(shop, *commits) == sizes


def test_settings_can_split_a_series(shop):
    assert rebased(shop, ("One (#7)", A), ("Other (#7)", B)) == [2]
    shop.write({"gatelab.toml": f'split = ["{shop.git("rev-parse", "HEAD")}"]'})
    assert len(tasks_of(shop, range="HEAD~2..HEAD")) == 2


def test_a_nodes_phases_are_one_task_and_its_first_design_is_the_wrong_implementation(shop):
    titles = [
        *("R (design): All", "A (design-failed): One", "A (design): One", "A (implement-failed): One"),
        *("A (design): One", "A (implement): One", "Mend it by hand", "B (design): Two", "R (implement): All"),
    ]
    commits = [(title, {"a.py": f"some_value = {number}\n"}) for number, title in enumerate(titles)]
    assert rebased(shop, *commits) == [1, 5, 1, 1, 1]
    tasks = tasks_of(shop, last=5)
    with shop.workspace() as workspace:
        designs = [design_of(workspace.git, task) for task in tasks]
    assert [design and design[0] for design in designs] == [None, tasks[1].commits[1], None, None, None]


@pytest.mark.parametrize(("tree", "sizes"), [({}, [1, 1]), ({"requirements/requirements.yaml": "id: R"}, [2])])
def test_older_phase_subjects_count_only_beside_a_requirement_tree(shop, tree, sizes):
    assert rebased(shop, ("Fix the header (design)", A | tree), ("Fix the footer (design)", B)) == sizes
