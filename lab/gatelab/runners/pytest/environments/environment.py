"""The environments in which to try a commit's tests, the likeliest first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

from gatelab.git.files import Files
from gatelab.model.errors import Unmeasurable
from gatelab.model.outcomes import Obstacle
from gatelab.runners.project import Project
from gatelab.runners.pytest.environments.builds import Build, editable_build
from gatelab.runners.pytest.environments.declared import BINARIES, COMPILED, Declared, read_declared
from gatelab.runners.pytest.environments.installer import Installer
from gatelab.runners.pytest.environments.interpreter import Interpreter, choose_interpreter
from gatelab.runners.pytest.environments.manifests import add_metadata
from gatelab.runners.pytest.environments.requirements import choose_requirements


@dataclass(frozen=True)
class Environment:
    interpreter: Interpreter
    description: str
    variables: dict[str, str]
    pytest_args: tuple[str, ...]
    build: Build | None = None
    build_failure: str = ""
    folders: tuple[str, ...] = ()  # of the repository's projects that the tests may import
    packages: tuple[str, ...] = ()  # those of the folders that are built
    as_of: date | None = None

    def build_with(self, project: Project, commit: str, files: Files) -> Build | None:
        """Another build, if the altered files are compiled ones."""
        if not any(name.endswith(COMPILED) for name in files):
            return None
        if self.build is None and _has_binaries(project):
            raise Unmeasurable(Obstacle.ENVIRONMENT, "the compiled code can't be rebuilt", self.build_failure)
        altered = project.git.commit_tree(project.git.tree_with(commit, files), [commit], "Altered")
        return _try_build(project, altered, self.packages, self.interpreter, self.as_of)[0] if self.build else None


@dataclass(frozen=True)
class Attempt:
    prepare: Callable[[], Environment]
    cures_only_missing_modules: bool = False


def attempts(project: Project, commit: str, committed_on: date) -> list[Attempt]:
    if project.interpreter:
        users = partial(_users, project, project.interpreter, commit)
        return [
            Attempt(lambda: users(with_build=_has_binaries(project))),
            Attempt(lambda: users(with_build=True), cures_only_missing_modules=True),
        ]
    return [
        Attempt(partial(_built, project, commit, as_of, everything), cures_only_missing_modules=everything)
        for as_of in (None, committed_on)
        for everything in (False, True)
    ]


def _has_binaries(project: Project) -> bool:
    """Those in the user's checkout may have been compiled from any version of the source."""
    return any(name.endswith(BINARIES) for name in project.generated_files)


def _users(project: Project, interpreter: Interpreter, commit: str, with_build: bool) -> Environment:
    declared = read_declared(project.git, commit, project.prefix)
    build, failure = _try_build(project, commit, declared.packages if with_build else [], interpreter, None)
    return _environment(declared, interpreter, "the one given with --python", build, failure)


def _built(project: Project, commit: str, as_of: date | None, everything: bool) -> Environment:
    declared = read_declared(project.git, commit, project.prefix)
    python = choose_interpreter(declared.requires_python, as_of, declared.python_version)
    build, failure = _try_build(project, commit, declared.packages, python, as_of)
    metadata = dict(build.metadata()) if build else {}
    for member in declared.members:
        if fields := metadata.get(member.folder):
            add_metadata(member.manifest, fields["Name"], fields["Version"], fields.get_all("Requires-Dist", []))
    choice = choose_requirements(declared, everything, project.settings.requirements)
    interpreter, resolution = Installer(project, commit, declared, choice, python, as_of).shared_environment()
    description = f"built from {', '.join(declared.sources) or 'no declaration'}"
    if everything:
        description += ", with every extra and group"
    if as_of:
        description += f", as of {as_of}"
    environment = _environment(declared, interpreter, description, build, failure)
    return replace(environment, folders=(*dict.fromkeys((*environment.folders, *resolution.folders)),), as_of=as_of)


def _environment(
    declared: Declared, interpreter: Interpreter, description: str, build: Build | None, failure: str
) -> Environment:
    if failure:
        description += "; the tests run on the tree as it is, since " + failure.partition("\n")[0]
    folders, arguments = tuple(member.folder for member in declared.members), tuple(declared.pytest_args)
    return Environment(
        interpreter, description, declared.env, arguments, build, failure, folders, (*declared.packages,)
    )


def _try_build(
    project: Project, commit: str, folders: Sequence[str], python: Interpreter, as_of: date | None
) -> tuple[Build | None, str]:
    """Many applications can't be installed, and their tests run all the same."""
    if not folders:
        return None, ""
    try:
        build = editable_build(project, commit, folders, python, as_of)
    except Unmeasurable as error:
        return None, f"{error}\n{error.log}"
    return None if build.is_empty else build, build.failure
