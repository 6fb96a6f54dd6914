"""The scratch checkout in which pytest runs: its Python environment, its probes and its guard."""

import marshal
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gatelab.git.files import Files
from gatelab.git.layout import Role
from gatelab.git.plumbing import as_text
from gatelab.model.errors import Unmeasurable
from gatelab.model.outcomes import Obstacle
from gatelab.runners.checkout import Checkout
from gatelab.runners.confinement import has_landlock
from gatelab.runners.project import Project
from gatelab.runners.pytest.environments.environment import Environment
from gatelab.runners.pytest.environments.overlay import make_overlay
from gatelab.runners.pytest.environments.translations import compile_catalogue, needs_compiling
from gatelab.runners.pytest.habits import Habits, habits_in
from gatelab.runners.pytest.probe_plan import NO_PROBES, ProbePlan


class Slot(Checkout):
    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self._notes = self.root / "state/notes"
        self._notes.touch()
        self._catalogues: dict[bytes, bytes] = {}
        self._overlay: tuple[Environment, list[str]] | None = None
        self._is_dirty = self._is_altered = False
        self._has_used_services = self.is_strict = False
        self.ends_of_confined: list[Callable[[], None]] = []  # of workers that were started on altered code
        self._plan: ProbePlan | None = None
        self.habits = habits_in(project.scratch)
        self.missed: set[str] = set()  # of `missing`, what tests tried to read
        self._loaded: tuple[str, Environment] | None = None
        self.roots: list[str] = []
        self.set_probes(NO_PROBES)

    @property
    def python(self) -> Path:
        return self.root / "venv/bin/python"

    @property
    def written_outside(self) -> set[str]:
        """By unaltered code."""
        return self.habits.written

    def load(self, commit: str, environment: Environment) -> None:
        project = self.project
        files = project.git.files(commit)
        layout = project.layout(commit)
        while self.ends_of_confined:  # the next commit's tests may need more than they are allowed
            self.ends_of_confined.pop()()
        os.truncate(self._notes, 0)
        self._start_from(commit)
        self._loaded, self.missed = (commit, environment), set()
        # An editable install in the user's environment shows where else their packages are.
        installed = [Path(entry) for entry in environment.interpreter.path if entry]
        editable = [p for p in installed if p.is_relative_to(project.checkout) and "site-packages" not in p.parts]
        roots = [*layout.import_roots, *(str(path.relative_to(project.checkout)) for path in editable)]
        members = [folder for folder in environment.folders if folder != project.prefix]
        roots += [f"{folder}src" if (self.tree / folder / "src").is_dir() else folder for folder in members]
        roots += [project.prefix + entry for entry in environment.variables.get("PYTHONPATH", "").split(":")]
        self.roots = [*dict.fromkeys(os.path.normpath(self.tree / r) for r in roots if (self.tree / r).is_dir())]
        if self._overlay != (environment, self.roots):
            make_overlay(self.root, environment, self.roots)
            self._overlay = environment, self.roots
        own_folders = tuple(
            f"{path}/" for path in (environment.interpreter.prefix, Path(environment.interpreter.base).parents[1])
        )
        importable = [layout.importable_path(path) for path in layout.with_role(Role.SOURCE)]
        self._save("origins", (importable, f"{project.checkout}/", own_folders, tuple(self.missing)))
        self._use(environment)
        self._save_guard()
        if environment.build:
            environment.build.copy_to(self.root)
        elif project.interpreter:
            for name, content in project.generated_files.items():
                if name not in files and (self.tree / name).parent.is_dir():
                    (self.tree / name).write_bytes(content)
        self._start_services()
        self._set_up([path for path in files if needs_compiling(path) and f"{path[:-2]}mo" not in files])
        self._remember_tree()
        self._has_used_services = False

    def set_probes(self, plan: ProbePlan) -> None:
        if plan is self._plan:
            return
        self._plan = plan
        self._save("probes", plan.for_worker(self.tree))
        self.clear_marks()

    def clear_marks(self) -> None:
        # Written over and never shrunk, because a process may still have it mapped.
        descriptor = os.open(self.root / "state/marks", os.O_WRONLY | os.O_CREAT)
        os.write(descriptor, bytes(max(len((self._plan or NO_PROBES).sites) + 1, os.fstat(descriptor).st_size)))
        os.close(descriptor)

    def set_strict(self, strict: bool) -> None:
        """Strict is for altered code: it may write outside only where the real code did."""
        if strict != self.is_strict:
            self.is_strict = strict
            self._save_guard()

    @contextmanager
    def altered(self, files: Files, hold: bool = False) -> Iterator[None]:
        """With `hold`, the files stay altered however often the tree is tidied meanwhile."""
        pristine = self._pristine
        originals, was_altered, self._is_altered = self.read(files), self._is_altered, True
        try:
            for name, content in files.items():
                self._write(name, content)
            if not all(name.endswith(".py") for name in files):  # set-up may derive files from these
                self._is_dirty = True
                self._reset_services()
                self._set_up([name for name, content in files.items() if content and needs_compiling(name)])
            if hold:
                self._remember_tree()
            with self._rebuilt(files):
                yield
        finally:
            self._pristine, self._is_altered = pristine, was_altered
            self._is_dirty |= hold
            for name, content in originals.items():
                self._write(name, content)

    @contextmanager
    def _rebuilt(self, files: Files) -> Iterator[None]:
        """Altered sources that do not compile leave the binaries as they were, and so prove nothing."""
        assert self._loaded
        commit, environment = self._loaded
        build = environment.build_with(self.project, commit, files)
        if build:
            build.copy_to(self.root, binaries_only=True)
        try:
            yield
        finally:
            if build and environment.build:
                environment.build.copy_to(self.root, binaries_only=True)

    def forget_bytecode(self, path: str) -> None:
        _forget_bytecode(self.tree / path)

    def take_notes(self) -> list[str]:
        """Returns the writes that the guard has blocked since the last call."""
        if not self._notes.stat().st_size:
            return []
        notes = [note.partition(" ") for note in as_text(self._notes.read_bytes()).split("\0")]
        os.truncate(self._notes, 0)
        self._is_dirty |= any(kind == "dirty" for kind, _, _ in notes)
        self._has_used_services |= any(kind == "services" for kind, _, _ in notes)
        seen = ({what for kind, _, what in notes if kind == wanted} for wanted in ("outside", "network", "command"))
        self.habits.add(Habits(*seen))
        self.missed |= {path for kind, _, path in notes if kind == "missing"}
        if foreign := [path for kind, _, path in notes if kind == "foreign"]:
            raise Unmeasurable(
                Obstacle.WRONG_TREE,
                f"the tests imported {foreign[0]}, which is not in the tree under test; "
                "set `import_roots` in gatelab.toml",
            )
        return [path for kind, _, path in notes if kind == "blocked"]

    def tidy(self, keep: frozenset[str] = frozenset()) -> None:
        """Undo what tests wrote, so that one run can't pass on the files of another."""
        self.take_notes()
        if self._is_dirty:
            self._restore(self._pristine)
            self._is_dirty = False
        self._empty("tmp", keep)
        if self._has_used_services:
            self._has_used_services = False
            if self._reset_services():
                self._run_set_up(self._is_altered)
                self.take_notes()

    def needs_tidying(self, keep: frozenset[str]) -> bool:
        self.take_notes()
        return self._is_dirty or self._has_used_services or not self.temporary_files() <= keep

    def temporary_files(self) -> frozenset[str]:
        (self.root / "tmp").mkdir(exist_ok=True)
        return frozenset(os.listdir(self.root / "tmp"))

    def _remember_tree(self) -> None:
        super()._remember_tree()
        self.take_notes()
        self._is_dirty = False

    def _restore(self, revision: str) -> None:
        if self._pristine:
            self.tree.mkdir(exist_ok=True)
            # Bytecode is checked by size and whole seconds, which can't tell two quick versions apart.
            with self._using_git():
                stale = self._git.run("diff-index", "--name-only", "-z", revision, tree=self.tree)
            for name in as_text(stale).split("\0"):
                self.forget_bytecode(name)
        super()._restore(revision)

    def _write(self, name: str, content: bytes | None) -> None:
        self.forget_bytecode(name)
        super()._write(name, content)

    def _set_up(self, catalogues: list[str]) -> None:
        for name in catalogues:
            compile_catalogue(self.tree / name, self._catalogues)
        self._run_set_up(self._is_altered)

    def _use(self, environment: Environment) -> None:
        own = {
            # Jobs already fill the cores, and a process with a thread pool can't be forked.
            **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
            "PYTHONHASHSEED": "0",
            "PYTHONIOENCODING": "utf-8",
            **{name: value for name, value in environment.variables.items() if name != "PYTHONPATH"},
            "VIRTUAL_ENV": str(self.root / "venv"),
            "HYPOTHESIS_STORAGE_DIRECTORY": str(self.root / "cache/hypothesis"),
        }
        self._set_variables(own, [self.python.parent, Path(environment.interpreter.executable).parent])
        if not self.project.interpreter:  # the environment is ours, and its programs would compile it at every start
            del self.variables["PYTHONDONTWRITEBYTECODE"]

    def _save_guard(self) -> None:
        rules = {
            "is_strict": self.is_strict,
            "has_landlock": has_landlock(),
            "services": tuple(place for service in self._services for place in service.places),
            "writable": tuple(os.path.join(path, "") for path in self.writable[1:]),
            "protected": tuple(f"{path}/" for path in self.project.protected),
            "written": tuple(f"{path}/" for path in self.habits.written),
            "uses_network": bool(self.habits.hosts),
            "commands": frozenset(self.habits.commands),
        }
        self._save("guard", rules)

    def _save(self, name: str, value: object) -> None:
        draft = self.root / "state" / f"{name}.new"
        draft.write_bytes(marshal.dumps(value, 4))  # type: ignore[arg-type]
        draft.replace(draft.with_suffix(""))


def _forget_bytecode(source: Path) -> None:
    if source.suffix != ".py":
        return
    with suppress(OSError):
        folder = source.parent / "__pycache__"
        for name in os.listdir(folder):
            if name.startswith(f"{source.stem}."):
                (folder / name).unlink()
        folder.rmdir()  # if empty: it would keep a deleted package importable
