"""How to build and test a project: the contents of `gatelab.toml`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Positive = Annotated[int, Meta(gt=0)]


class Generated(Struct, frozen=True, forbid_unknown_fields=True):
    paths: tuple[str, ...]
    generator: str
    inputs: tuple[str, ...] = ()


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
    pytest_args: tuple[str, ...] = ()

    test_timeout: Positive = 120  # seconds
    setup_timeout: Positive = 900
    memory_limit_mb: Positive = 4096
    max_mutants: Positive = 200  # for each claim
    witnesses: bool = True
    isolation: Literal["fork", "spawn"] = "fork"

    join: tuple[str, ...] = ()  # ranges `A..B`, each of which is one task
    split: tuple[str, ...] = ()  # commits that are a task by themselves
