"""Chooses, from all that a commit declares, what to install for its tests."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from gatelab.runners.pytest.environments.declared import MAIN, Declared
from gatelab.runners.pytest.environments.manifests import name_in, requirements_in

_TEST_GROUP = re.compile(r"(unit-?|py)?test(s|ing)?")
_DEVELOPMENT_GROUP = re.compile(r"dev(el|elop|elopment)?|ci|local")
_NOT_FOR_TESTS = re.compile(r"docs?|.*lint.*|typing|types|mypy|release|build|publish|bench.*")
_TOOL = re.compile(
    r"ruff|black|isort|flake8.*|pylint|mypy|(based)?pyright|ty|types-.*|pre-commit|prek|tox.*|nox|twine|bandit"
    r"|sphinx.*|mkdocs.*|furo|ipython|ipdb|jupyter.*|codecov|coveralls|bump.*version"
)


@dataclass(frozen=True)
class Choice:
    extras: dict[str, list[str]]  # by member's folder
    groups: dict[str, list[str]]
    lines: list[str]  # of a requirements file
    left_out: list[str]  # linters and the like, which are slow to install


def choose_requirements(declared: Declared, everything: bool, more: Iterable[str] = ()) -> Choice:
    """The test groups, or else the development ones, without linters. `everything` is the second try."""

    def chosen(names: Iterable[str]) -> set[str]:
        names = set(map(name_in, names))
        if everything:
            found = {name for name in names if not _NOT_FOR_TESTS.fullmatch(name)}
        else:
            found = set(filter(_TEST_GROUP.fullmatch, names)) or set(filter(_DEVELOPMENT_GROUP.fullmatch, names))
        return found | {MAIN, *map(name_in, declared.wanted_groups)}

    extras, groups, lines = {}, {}, ["pytest", *more]
    for member in declared.tested:
        own_lines = declared.lines if member.folder == declared.folder else {}
        tables = member.manifest["project"].get("optional-dependencies", {}), member.manifest["dependency-groups"]
        wanted = chosen([*tables[0], *tables[1], *(name for name in own_lines if own_lines[name])])
        extras[member.folder], groups[member.folder] = ([n for n in table if name_in(n) in wanted] for table in tables)
        lines += [line for name in own_lines if name_in(name) in wanted for line in own_lines[name]]
    return Choice(extras, groups, list(dict.fromkeys(lines)), [] if everything else _tools(declared, lines, more))


def _tools(declared: Declared, lines: list[str], asked_for: Iterable[str]) -> list[str]:
    named = [*lines, *(line for member in declared.members for line in requirements_in(member.manifest))]
    names = set(map(name_in, named + declared.lines_in_files))
    needed = [line for member in declared.members for line in member.manifest["project"].get("dependencies", ())]
    needed += declared.texts.get(f"{declared.folder}requirements.txt", "").splitlines()
    needed += [*asked_for, *(member.name for member in declared.members)]
    tools = set(filter(_TOOL.fullmatch, names)) - {name_in(str(line)) for line in needed}
    return sorted(name for name in tools if f"pytest-{name}" not in names)
