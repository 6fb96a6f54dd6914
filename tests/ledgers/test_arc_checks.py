import pytest

from arc_support import LIBRARY, TREE, as_yaml, json_store, node, project_files, scenario, sqlite_store, tables
from gatelab.git.phases import step_of
from gatelab.ledgers.arc.project import project_of
from gatelab.ledgers.arc.validation import validate_project
from gatelab.workflows.validate_arc import validate_arc

FORWARD = node("R", node("A", needs=["B"]), node("B"))


def validation(files, *titles):
    built = [(f"{number}" * 7, step_of(title)) for number, title in enumerate(titles)]
    return validate_project(project_of("", files), built, files)


def problems(files, *titles):
    found = validation(files, *titles).validators
    return {each.name: [problem.message for problem in each.problems] for each in found if each.problems}


def test_a_sound_project_has_no_problem():
    assert problems(project_files()) == {}


@pytest.mark.parametrize(
    ("root", "expected"),
    [
        (node("R", node("A", needs=["X"])), {"unknown-dependencies": ["A depends on X, which is not in the tree."]}),
        (node("R", node("A"), node("A")), {"duplicates": ["Duplicate id A: it is also at line 5."]}),
        (
            node("R", scenarios=[scenario("a", id="S"), scenario("b", id="S")]),
            {"duplicates": ["Duplicate scenario id S: it is also at line 6."]},
        ),
        (
            node("R", {"name": "x"}),
            {"missing-ids": ["This entry has no `id`, so ARC leaves it out with all below it."]},
        ),
        (node("R", node("A", needs=["A"])), {"cycles": ["Cycle: A depends on A."]}),
        (
            node("R", node("A", node("A1", needs=["B"])), node("B", needs=["A"])),
            {"cycles": ["Cycle: A contains A1, which depends on B, which depends on A."]},
        ),
        (node("R", node("A", needs=["R"])), {}),
        (FORWARD, {}),
    ],
)
def test_the_graph(root, expected):
    assert problems({TREE: as_yaml(root)}) == expected


def orders(root):
    schedules = validation({TREE: as_yaml(root)}).schedules.values()
    return [
        " ".join(step.replace(" (design)", "?").replace(" (implement)", "!") for step in each) for each in schedules
    ]


def test_the_schedules_differ_where_a_dependency_is_listed_later():
    assert orders(LIBRARY) == ["ROOT? LOANS? REQ-1? REQ-1! REQ-2? REQ-2! LOANS! REQ-3? REQ-3! ROOT!"] * 2
    assert orders(FORWARD) == ["R? A? A! B? B! R!", "R? A? B? B! A! R!"]


def test_what_a_cycle_holds_up_is_not_scheduled():
    assert orders(node("R", node("A", needs=["B"]), node("B", needs=["A"]), node("C")))[1] == "R? A? B? C? C!"


def test_a_pass_needs_results():
    files = project_files(tests={"REQ-1": {"passed": None}, "REQ-2": {"passed": False}, "REQ-3": {"req_id": "REQ-2"}})
    assert problems(files) == {
        "passed-with-no-result": [
            "REQ-1 is PASSED with no result for 1 of 1 test: T:REQ-1.",
            "REQ-2 is PASSED with a failure for 1 of 2 tests: T:REQ-2.",
            "REQ-3 is PASSED with no test.",
        ]
    }


def test_a_failure_taints_what_passed_over_it():
    assert problems(project_files(states={"REQ-1": "FAILED"})) == {
        "failed-nodes": ["REQ-1 is FAILED."],
        "passed-over-failed-dependency": [
            "REQ-2 is PASSED, but its dependency REQ-1 is FAILED.",
            "REQ-3 is PASSED, but its dependency LOANS holds the FAILED REQ-1.",
        ],
        "passed-over-failed-child": [
            "ROOT is CONVERGED above the FAILED REQ-1.",
            "LOANS is CONVERGED above the FAILED REQ-1.",
        ],
    }


@pytest.mark.parametrize(
    ("titles", "why"),
    [
        (["A (implement)", "B (implement)"], "A (implement) at 0000000 came before B (implement) at 1111111"),
        (["A (design)", "R (design)"], "A (design) at 0000000 came before R (design) at 1111111"),
        (["A (implement)", "A (design)"], "A (implement) at 0000000 came before A (design) at 1111111"),
        (["B (implement)", "A (implement)", "B (implement)"], None),
        (["A (implement-failed)", "B (implement)", "A (implement)"], None),
    ],
)
def test_commits_show_the_order_of_building(titles, why):
    expected = {"built-out-of-order": [f"A was built out of order: {why}."]} if why else {}
    assert problems(project_files(FORWARD), *titles) == expected


def test_without_commits_the_store_shows_the_order():
    unbuilt = problems(project_files(FORWARD, states={"B": "UNSEEN", "R": "DESIGNED"}))
    assert unbuilt == {"built-out-of-order": ["A was built out of order: it is PASSED while B is UNSEEN."]}
    store = tables(FORWARD)
    for second, row in enumerate(store["node_states"]):  # the parent's is the earliest, as after a resumed run
        row["updated_at"] = f"10:00:0{second}"
    assert problems(project_files(FORWARD) | json_store(store)) == {
        "built-out-of-order": ["A was built out of order: it was finished at 10:00:01, and B only at 10:00:02."]
    }


def test_edits_to_the_tree_after_the_build_are_reported_once():
    edited = node("R", node("A", description="New", needs=["C"]), node("C"))
    assert problems(project_files(FORWARD) | {TREE: as_yaml(edited)}) == {
        "tree-and-store": [
            "A differs from the store's copy in its description, dependencies.",
            "C is in the tree and not in the store.",
            "B is in the store and not in the tree.",
        ]
    }


def test_the_store_must_name_what_exists():
    store = tables(tests={"REQ-1": {"file_path": "gone.py", "interface_ids": ["x"]}, "REQ-2": {"file_path": "../a.py"}})
    store["interfaces"][0]["type"] = "CLI"
    assert problems(project_files() | json_store(store)) == {
        "interface-types": ["Interface renew has the type 'CLI'; expected one of UI, API, FUNC, DB."],
        "store-references": ["Test T:REQ-1 names the unknown interface 'x'."],
        "store-files": [
            "Test T:REQ-1 names gone.py, which is not in the repository.",
            "Test T:REQ-2 names ../a.py, which is outside the project.",
        ],
    }


def test_a_git_ignored_database_counts_and_a_missing_one_is_unavailable(repo):
    def standings(folder=None):
        with repo.workspace() as workspace:
            found = validate_arc(workspace, workspace.snapshot(), folder)
        return [{each.name: each.standing for each in one.validators if each.problems} for one in found]

    files = {f"app/{TREE}": as_yaml(FORWARD), "app/loans.py": "", "app/test_loans.py": "", ".gitignore": "*.db"}
    repo.commit(files, "A (design): About A")
    assert standings() == [{"node-states": "unavailable"}]
    repo.write({"app/.arc/traceability.db": sqlite_store(tables(FORWARD, states={"R": "FAILED"}))})
    assert standings() == standings("app") == standings("app/requirements") == [{"failed-nodes": "failed"}]
    assert standings("elsewhere") == []
