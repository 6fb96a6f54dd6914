"""The environments in which to try a commit's tests, the likeliest first."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

from gatelab.git.files import Files
from gatelab.model.errors import Unmeasurable
from gatelab.model.outcomes import Obstacle
from gatelab.runners.project import Project
from gatelab.runners.pytest.environments.declared import BINARIES, COMPILED, read_declared
from gatelab.runners.pytest.environments.interpreter import Interpreter, choose_interpreter

if TYPE_CHECKING:
    from gatelab.runners.pytest.environments.installer import Build


@dataclass(frozen=True)
class Environment:
    interpreter: Interpreter
    description: str
    variables: dict[str, str]
    pytest_args: tuple[str, ...]
    build: "Build | None" = None
    build_failure: str = ""
    requirements: tuple[str, ...] = ()
    as_of: date | None = None

    def build_with(self, project: Project, commit: str, files: Files) -> "Build | None":
        """Another build, if the altered files are compiled ones."""
        if not any(name.endswith(COMPILED) for name in files):
            return None
        if self.build is None and _has_binaries(project):
            raise Unmeasurable(Obstacle.ENVIRONMENT, "the compiled code can't be rebuilt", self.build_failure)
        altered = project.git.commit_tree(project.git.tree_with(commit, files), [commit], "Altered")
        return _try_build(project, altered, self.interpreter, self.as_of)[0] if self.build else None


@dataclass(frozen=True)
class Recipe:
    prepare: Callable[[], Environment]
    cures_only_missing_modules: bool = False


def recipes(project: Project, commit: str, committed_on: date) -> list[Recipe]:
    if project.interpreter:
        own = project.interpreter
        return [
            Recipe(lambda: _users(project, own, commit, with_build=_has_binaries(project))),
            Recipe(lambda: _users(project, own, commit, with_build=True), cures_only_missing_modules=True),
        ]
    return [
        Recipe(lambda: _built(project, commit, None, everything=False)),
        Recipe(lambda: _built(project, commit, None, everything=True), cures_only_missing_modules=True),
        Recipe(lambda: _built(project, commit, committed_on, everything=False)),
        Recipe(lambda: _built(project, commit, committed_on, everything=True), cures_only_missing_modules=True),
    ]


def _has_binaries(project: Project) -> bool:
    """Those in the user's checkout may have been compiled from any version of the source."""
    return any(name.endswith(BINARIES) for name in project.generated_files)


def _users(project: Project, interpreter: Interpreter, commit: str, with_build: bool) -> Environment:
    declared = read_declared(project.git, commit, project.prefix)
    build, failure = (
        _try_build(project, commit, interpreter, None) if with_build and declared.is_package else (None, "")
    )
    return Environment(
        interpreter, "the one given with --python", declared.env, tuple(declared.pytest_args), build, failure
    )


def _built(project: Project, commit: str, as_of: date | None, everything: bool) -> Environment:
    from gatelab.runners.pytest.environments.installer import shared_environment
    from gatelab.runners.pytest.environments.requirements import add_build_metadata, choose_requirements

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
    return Environment(
        interpreter, description, declared.env, tuple(declared.pytest_args), build, failure, tuple(requirements), as_of
    )


def _try_build(project: Project, commit: str, python: Interpreter, as_of: date | None) -> tuple["Build | None", str]:
    """Many applications can't be installed, and their tests run all the same."""
    from gatelab.runners.pytest.environments.installer import editable_build

    try:
        build = editable_build(project, commit, python, as_of)
    except Unmeasurable as error:
        return None, f"{error}\n{error.log}"
    return (None, build.failure) if build.failure else (build, "")
