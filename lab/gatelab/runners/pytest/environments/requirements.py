"""Chooses, from all that a commit declares, what to install for its tests."""

import re

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from gatelab.runners.pytest.environments.declared import MAIN, Declared

_TEST_GROUP = re.compile(r"(unit-?|py)?test(s|ing)?")
_DEVELOPMENT_GROUP = re.compile(r"dev(el|elop|elopment)?|ci|local")
_NOT_FOR_TESTS = re.compile(r"docs?|.*lint.*|typing|types|mypy|release|build|publish|bench.*")
_TOOLS = re.compile(
    r"ruff|black|isort|flake8.*|pylint|mypy|pyright|ty|types-.*|pre-commit|prek|tox.*|nox|twine|bandit"
    r"|sphinx.*|mkdocs.*|furo|ipython|ipdb|jupyter.*|codecov|coveralls|bump.*version"
)


def add_build_metadata(declared: Declared, name: str, requires_dist: list[str]) -> None:
    declared.name = name
    for line in requires_dist:
        extra = re.search(r"""(\s+and\s+|;\s*)extra\s*==\s*['"]([^'"]+)['"]\s*$""", line)
        declared.add(extra[2] if extra else MAIN, [line[: extra.start()] if extra else line])


def choose_requirements(declared: Declared, everything: bool) -> list[str]:
    """The test groups, or else the development ones, without linters. `everything` is the second try."""
    groups: dict[str, list[str]] = {}
    for name, lines in declared.groups.items():
        groups.setdefault(canonicalize_name(name), []).extend(lines)
    if everything:
        pending = [name for name in groups if not _NOT_FOR_TESTS.fullmatch(name)]
    else:
        pending = [name for name in groups if _TEST_GROUP.fullmatch(name)]
        pending = pending or [name for name in groups if _DEVELOPMENT_GROUP.fullmatch(name)]
    pending += [MAIN, *map(canonicalize_name, declared.wanted_groups)]
    own_name, seen, chosen = canonicalize_name(declared.name), set(), {"pytest"}
    while pending:
        if (group := pending.pop()) in seen:
            continue
        seen.add(group)
        for line in groups.get(group, ()):
            if line.startswith((".", "/")):  # the project itself, or a folder of it
                pending += map(canonicalize_name, re.findall(r"[\w.-]+", line.partition("[")[2]))
                continue
            try:
                requirement = Requirement(line)
            except InvalidRequirement:
                chosen.add(line)  # an index option or an address
                continue
            name = canonicalize_name(requirement.name)
            if name == own_name:
                pending += map(canonicalize_name, requirement.extras)
            elif everything or group == MAIN or not _TOOLS.fullmatch(name):
                chosen.add(str(requirement))
    return sorted(chosen)
