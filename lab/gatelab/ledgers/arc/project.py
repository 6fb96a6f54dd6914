"""Finds the ARC projects at a commit, and joins each tree to its store."""

import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from gatelab.git.plumbing import Git
from gatelab.ledgers.arc.store import ArcStore, store_of
from gatelab.ledgers.arc.tables import KEYS, json_rows, sqlite_tables
from gatelab.ledgers.arc.tree import Tree, looks_like_a_tree, read_tree

JSON_STORE = ".arc/traceability"
DATABASES = (".arc/traceability.db", ".arc/database.db")  # newest version first
_TREES = tuple(f"{folder}requirements.{suffix}" for folder in ("requirements/", "") for suffix in ("yaml", "yml"))
_TABLES = {f"{JSON_STORE}/{table}.json": table for table in KEYS}
_FILES = (*_TREES, *DATABASES, *_TABLES)


@dataclass(frozen=True)
class ArcProject:
    folder: str  # empty, or ending in a slash
    tree: Tree  # the store's copy, where the YAML is not in the repository
    store: ArcStore | None

    def locate(self, path: str) -> str | None:
        """A recorded path within the repository. None if it leaves the project."""
        is_outside = not path or posixpath.isabs(path) or path.split("/")[0] == ".." or path[1:3] == ":/"
        return None if is_outside else self.folder + path


def folder_of(path: str) -> str | None:
    """The project that a file would be a ledger of, going by its name."""
    name = next((name for name in _FILES if path == name or path.endswith(f"/{name}")), None)
    return None if name is None or "node_modules/" in path else path.removesuffix(name)


def candidate_folders(paths: Iterable[str]) -> list[str]:
    folders = (folder_of(path) for path in paths if path.endswith(_FILES))
    return sorted({folder for folder in folders if folder is not None})


def read_project(git: Git, commit: str, folder: str, ignored: Mapping[str, bytes]) -> ArcProject | None:
    """`ignored` adds files that are in the working tree and not in git."""
    return project_of(folder, {**ignored, **git.read_files(commit, [folder + name for name in _FILES])})


def project_of(folder: str, files: Mapping[str, bytes]) -> ArcProject | None:
    store = _store(folder, files)
    for name in _TREES:
        data = files.get(folder + name)
        if data is not None and (looks_like_a_tree(data) or (store and "/" in name)):
            return ArcProject(folder, read_tree(folder + name, data), store)
    return ArcProject(folder, store.tree, store) if store and store.tree.nodes else None


def _store(folder: str, files: Mapping[str, bytes]) -> ArcStore | None:
    present = {folder + name: table for name, table in _TABLES.items() if folder + name in files}
    if present:
        tables = {table: json_rows(path, files[path], KEYS[table]) for path, table in present.items()}
        return store_of(folder + JSON_STORE, tables)
    path = next((folder + name for name in DATABASES if folder + name in files), None)
    return store_of(path, sqlite_tables(path, files[path])) if path else None
