import ast
import sys
from functools import cache

import pytest

from support import ROOT

PACKAGE = ROOT / "lab/gatelab"
# Each may import only those before it.
LAYERS = [
    "version",
    "model",
    "gate",
    "git",
    "languages",
    "inputs",
    "ledgers",
    "claims",
    "runners",
    "witnesses",
    "evidence",
    "faults",
    "scenarios",
    "calibration",
    "store",
    "report",
    "workflows",
    "api",
    "cli",
]
HOMES = {
    "duckdb": "store/",
    "mutmut": "languages/python/mutants/mutmut_operators.py",
    "libcst": "languages/python/mutants/mutmut_operators.py",
    "typer": "cli/",
}
FILES = {path.relative_to(PACKAGE).as_posix(): path for path in PACKAGE.rglob("*.py") if not path.name.startswith("__")}


@cache
def imports(name):
    nodes = list(ast.walk(ast.parse(FILES[name].read_text())))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level}
    return modules | {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}


def layers_used(name):
    return {module.split(".")[1] for module in imports(name) if module.startswith("gatelab.")}


def test_dependencies_run_one_way():
    upward = [
        (name, used)
        for name in FILES
        for used in layers_used(name)
        if LAYERS.index(used) > LAYERS.index(name.split("/")[0].removesuffix(".py"))
    ]
    assert upward == []


@pytest.mark.parametrize("library", HOMES)
def test_a_library_is_behind_one_module(library):
    assert [
        name
        for name in FILES
        if library in {m.split(".")[0] for m in imports(name)} and not name.startswith(HOMES[library])
    ] == []


def test_faults_are_made_without_the_gate():
    assert [name for name in FILES if name.startswith(("faults/", "evidence/")) and "gate" in layers_used(name)] == []


def test_evidence_is_gathered_without_a_policy():
    below = ("git/", "languages/", "runners/", "witnesses/", "evidence/")
    assert [name for name in FILES if name.startswith(below) and "gatelab.model.policy" in imports(name)] == []


def test_nothing_above_the_runners_asks_which_is_in_use():
    def reaches_inside(name):
        return any(each.startswith(("gatelab.runners.pytest", "gatelab.runners.command")) for each in imports(name))

    # Inspection is the one question that needs the tests' own process.
    above = ("gate/", "claims/", "ledgers/", "evidence/", "faults/", "calibration/")
    assert [name for name in FILES if name.startswith(above) and reaches_inside(name)] == ["evidence/inspection.py"]


def test_git_knows_no_syntax():
    assert [name for name in FILES if name.startswith("git/") and imports(name) & {"ast", "tree_sitter"}] == []


def test_the_gate_does_no_input_or_output():
    used = {module.split(".")[0] for name in FILES if name.startswith("gate/") for module in imports(name)}
    assert used <= {"gatelab", "msgspec", "collections", "dataclasses", "enum", "itertools", "datetime"}


def test_the_worker_needs_only_pytest_and_python_3_9():
    for name in (name for name in FILES if name.startswith("runners/pytest/worker/")):
        ast.parse(FILES[name].read_text(), feature_version=(3, 9))
        assert {module.split(".")[0] for module in imports(name)} <= {*sys.stdlib_module_names, "pytest", "_pytest"}
