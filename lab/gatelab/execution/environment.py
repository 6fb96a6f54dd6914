"""The environments in which to try a commit's tests, the likeliest first."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

from gatelab.execution.declared import read_declared
from gatelab.execution.interpreter import Interpreter, choose_interpreter
from gatelab.execution.project import Project
from gatelab.model.errors import Unmeasurable

if TYPE_CHECKING:
    from gatelab.execution.installer import Build


@dataclass(frozen=True)
class Environment:
    interpreter: Interpreter
    description: str
    variables: dict[str, str]
    build: "Build | None" = None
    requirements: tuple[str, ...] = ()
    build_failure: str = ""


@dataclass(frozen=True)
class Recipe:
    prepare: Callable[[], Environment]
    cures_only_missing_modules: bool = False


def recipes(project: Project, commit: str, committed_on: date) -> list[Recipe]:
    if project.interpreter:
        own = project.interpreter
        return [
            Recipe(lambda: _users(project, own, commit, with_build=False)),
            Recipe(lambda: _users(project, own, commit, with_build=True), cures_only_missing_modules=True),
        ]
    return [
        Recipe(lambda: _built(project, commit, None, everything=False)),
        Recipe(lambda: _built(project, commit, None, everything=True), cures_only_missing_modules=True),
        Recipe(lambda: _built(project, commit, committed_on, everything=False)),
        Recipe(lambda: _built(project, commit, committed_on, everything=True), cures_only_missing_modules=True),
    ]


def _users(project: Project, interpreter: Interpreter, commit: str, with_build: bool) -> Environment:
    declared = read_declared(project.git, commit, project.prefix)
    build, failure = (
        _try_build(project, commit, interpreter, None) if with_build and declared.is_package else (None, "")
    )
    return Environment(interpreter, "the one given with --python", declared.env, build, build_failure=failure)


def _built(project: Project, commit: str, as_of: date | None, everything: bool) -> Environment:
    from gatelab.execution.installer import shared_environment
    from gatelab.execution.requirements import add_build_metadata, choose_requirements

    declared = read_declared(project.git, commit, project.prefix)
    python = choose_interpreter(declared.requires_python, as_of)
    build, failure = _try_build(project, commit, python, as_of) if declared.is_package else (None, "")
    if build:
        add_build_metadata(declared, *build.metadata())
    requirements = [*choose_requirements(declared, everything), *project.settings.requirements]
    pins = [] if as_of else sorted(set(declared.pins))
    interpreter = shared_environment(python, requirements, pins, as_of, project.settings.setup_timeout)
    description = f"built from {', '.join(declared.sources) or 'no declaration'}"
    description += ", with every extra and group" * everything + f", as of {as_of}" * bool(as_of)
    return Environment(interpreter, description, declared.env, build, tuple(requirements), failure)


def _try_build(project: Project, commit: str, python: Interpreter, as_of: date | None) -> tuple["Build | None", str]:
    """Many applications can't be installed, and their tests run all the same."""
    from gatelab.execution.installer import editable_build

    try:
        build = editable_build(project, commit, python, as_of)
    except Unmeasurable as error:
        return None, f"{error}\n{error.log}"
    return (None, build.failure) if build.failure else (build, "")
