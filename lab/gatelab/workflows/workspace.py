"""What every job starts from: the user's repository, a scratch git directory, and the store's place."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gatelab.git.command_layout import PYTHON_PROJECT_FILES, CommandLayout, layout_of
from gatelab.git.layout import Layout, Role
from gatelab.git.plumbing import Git, GitError
from gatelab.git.repository import Repository
from gatelab.inputs.project_files import ProjectFiles, read_policy
from gatelab.model.errors import UsageError
from gatelab.model.policy import Policy
from gatelab.model.settings import Settings
from gatelab.model.task import Task
from gatelab.runners.cache import cache_root, cached_folder
from gatelab.runners.project import Project
from gatelab.runners.pytest.environments.interpreter import users_interpreter
from gatelab.runners.pytest.environments.manifests import name_in, requirements_in
from gatelab.runners.pytest.environments.members import Members
from gatelab.workflows.newer_python import require_a_parser
from gatelab.workflows.scratch import scratch_folder

_GENERATED_CODE = (".py", ".so", ".dylib")  # other ignored files may be secrets, or huge


@dataclass(frozen=True)
class Workspace:
    repository: Repository
    git: Git
    scratch: Path
    store_path: Path

    def current_files(self) -> ProjectFiles:
        """From the working tree, or from the newest commit of a bare clone."""
        if self.repository.top:
            return ProjectFiles.in_folder(self.repository.folder)
        return self.files_at(self.repository.find("HEAD"))

    def policy(self, file: Path | None) -> Policy:
        return read_policy(file) if file else self.current_files().policy()

    def files_at(self, commit: str | None) -> ProjectFiles:
        return ProjectFiles.at_commit(self.git, commit, self.repository.prefix)

    def snapshot(self, leave_out: Iterable[Path] = ()) -> str:
        """The working tree as a commit: HEAD itself if nothing differs, or else one that is in no branch."""
        store_files = [self.store_path, Path(f"{self.store_path}.wal")]
        tree = self.repository.snapshot(self.git, [*leave_out, *store_files, self.scratch])
        head = self.repository.find("HEAD") if self.repository.git_dir else None
        if head and self.git.tree_of(head) == tree:
            return head
        return self.git.commit_tree(tree, [head] if head else [], "Uncommitted changes")

    def trunk(self, given: str | None) -> str:
        """The revision that changes merge into."""
        if trunk := given or self.repository.trunk():
            return trunk
        raise UsageError(
            "The branch that this work merges into was not found. Name it with --base, after fetching it if the "
            "clone lacks it; `--base HEAD` judges only what is not committed."
        )

    def patch_of(self, task: Task) -> str:
        is_here = self.repository.find(task.head) is not None
        return self.git.patch(task.base or self.git.tree_of(None), task.head) if is_here else ""

    def merge_base(self, revision: str, head: str) -> str:
        """Where the head left that revision, so that others' later work is no part of the change."""
        try:
            return self.git.line("merge-base", self.repository.resolve(revision), head)
        except GitError as error:
            hint = "If the clone is shallow, try `git fetch --unshallow`."
            raise UsageError(f"{revision!r} shares no history with HEAD. {hint}") from error

    def project(self, settings: Settings, tip: str, python: str | None) -> Project:
        repository, files = self.repository, self.git.files(tip)
        prefix = repository.prefix or (_only_project(self.git, tip) if settings == Settings() else "")
        interpreter = users_interpreter(python) if python else None
        checkout = repository.top or repository.folder
        protected = [
            checkout,
            repository.common_dir,
            self.store_path,
            cache_root() / "runs",
            *map(Path, interpreter.site_packages if interpreter else ()),
        ]
        sources = Layout(settings, prefix, files).with_role(Role.SOURCE)
        packages = sorted({os.path.dirname(path) for path in sources} - {prefix.rstrip("/")})
        ignored = repository.ignored_files(self.git, packages[:500]) if interpreter else []
        project = Project(
            self.git,
            prefix,
            settings,
            interpreter,
            checkout,
            tuple(path.resolve() for path in protected if path),
            self.scratch,
            {name: (checkout / name).read_bytes() for name in ignored if name.endswith(_GENERATED_CODE)},
        )
        require_a_parser(project, tip)
        return project


@contextmanager
def open_workspace(repo: Path, store: Path | None = None, allow_plain_folder: bool = False) -> Iterator[Workspace]:
    repository = Repository.open(repo, allow_plain_folder)
    with scratch_folder() as scratch:
        fetched = cached_folder("git-objects", str(repository.common_dir), Path.touch) if repository.promisor else None
        git = repository.scratch(scratch / "git", fetched)
        yield Workspace(repository, git, scratch, store or repository.default_store)


def job_count(jobs: int | None) -> int:
    if jobs is not None and jobs < 1:
        raise UsageError(f"--jobs must be at least 1, not {jobs}.")
    return jobs or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def _only_project(git: Git, commit: str) -> str:
    """The folder of a repository's one Python project, when that is not its top."""
    files = git.files(commit)
    if isinstance(layout := layout_of(Settings(), "", files), CommandLayout):
        return ""
    paths = [path for path in files if not path.startswith((".", "docs/", "examples/", "test"))]
    folders = {os.path.dirname(path) for path in paths if os.path.basename(path) in PYTHON_PROJECT_FILES}
    outermost = {f for f in folders if not any(f.startswith(f"{other}/") for other in folders)}
    has_top_tests = any(path.startswith("test") for path in files)
    if "" in folders or has_top_tests:
        return ""
    if len(outermost) > 1 and _are_whole_projects(outermost, layout) and not _are_linked(git, commit):
        raise UsageError(
            f"The repository holds several projects ({', '.join(sorted(outermost))}); name one with --repo."
        )
    return f"{outermost.pop()}/" if len(outermost) == 1 else ""


def _are_linked(git: Git, commit: str) -> bool:
    """Whether one of the projects depends on another, so that they are tested together."""
    members = Members(git, commit)
    projects = [members[folder] for folder in members.beneath("")]
    named = {(name_in(line), each.name) for each in projects for line in requirements_in(each.manifest)}
    return any((one.name, other.name) in named for one in projects for other in projects if one.name != other.name)


def _are_whole_projects(folders: set[str], layout: Layout) -> bool:
    """Each has tests, and no source lies outside them."""
    prefixes, tests = tuple(f"{folder}/" for folder in folders), layout.with_role(Role.TEST)
    are_tested = all(any(test.startswith(prefix) for test in tests) for prefix in prefixes)
    return are_tested and all(path.startswith(prefixes) for path in layout.with_role(Role.SOURCE))
