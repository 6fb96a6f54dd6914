"""How to build and test a project: the contents of `gatelab.toml`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Positive = Annotated[int, Meta(gt=0, le=1_000_000)]


class Generated(Struct, frozen=True, forbid_unknown_fields=True):
    paths: tuple[str, ...]
    generator: str
    inputs: tuple[str, ...] = ()


class Service(Struct, frozen=True, forbid_unknown_fields=True):
    """Shell commands. In them and in `env`, `{port}`, `{dir}` and `{id}` stand for this instance's own."""

    start: str
    ready: str = ""  # succeeds once the service can be used
    reset: str | None = None  # undoes what tests did; None starts the service anew
    stop: str = ""
    env: dict[str, str | int] = {}
    user: str = ""  # to start and stop it as, when gatelab runs as root


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    # Paths are gitignore-style patterns, relative to the project's folder.
    source: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    claims: tuple[str, ...] = ("/claims/**/*.yaml", "/claims/**/*.yml")
    infrastructure: dict[str, str] = {}  # pattern: why it needs no claim
    generated: tuple[Generated, ...] = ()
    evidence_kinds: dict[str, str] = {}  # pattern: kind

    requirements: tuple[str, ...] = ()
    import_roots: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()
    env: dict[str, str | int] = {}
    services: dict[str, Service] = {}
    writable: tuple[str, ...] = ()  # folders outside the scratch ones to which altered code may write
    pytest_args: tuple[str, ...] = ()
    # In place of pytest: a shell command that writes JUnit XML to `{junit}`, or to the files that `junit_files` names.
    test_command: str = ""
    junit_files: tuple[str, ...] = ()  # globs

    test_timeout: Positive = 120  # seconds
    setup_timeout: Positive = 900
    memory_limit_mb: Positive = 4096
    max_mutants: Positive = 200  # for each claim
    budget: Annotated[float, Meta(gt=0)] = 1.0  # plain test runs that a task may spend on mutants
    follow_up_all: bool = False  # seek witnesses even for survivors that leave the kill rate high
    max_reverts: Positive = 40  # for each task, where pytest is not the runner
    witnesses: bool = True
    isolation: Literal["fork", "spawn"] = "fork"

    join: tuple[str, ...] = ()  # ranges `A..B`, each of which is one task
    split: tuple[str, ...] = ()  # commits that are a task by themselves

    def __post_init__(self) -> None:
        if self.test_command and "{junit}" not in self.test_command and not self.junit_files:
            raise ValueError("`test_command` must write JUnit XML to {junit}, or `junit_files` must say where it does")
        if not all(path.startswith(("/", "~")) for path in self.writable):
            raise ValueError("`writable` must hold absolute paths")
        if self.junit_files and not self.test_command:
            raise ValueError("`junit_files` needs a `test_command`")
        if any(not glob.strip("./") or glob.startswith("/") or ".." in glob.split("/") for glob in self.junit_files):
            raise ValueError("`junit_files` must name files inside the project's folder")
