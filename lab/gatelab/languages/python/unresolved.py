"""Names and imports that resolved at base, or are new, and do not resolve at head."""

import ast
import builtins
import re
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath

from pyflakes import checker, messages

from gatelab.git.layout import matcher
from gatelab.git.plumbing import as_text
from gatelab.languages.python.codebase import Codebase, Module
from gatelab.languages.python.exports import export_list, makes_names, names_in, starred_into
from gatelab.languages.python.import_cycles import cycle_from
from gatelab.languages.python.nodes import Import
from gatelab.languages.python.shape import is_type_checking_block
from gatelab.languages.python.source import dotted, header_nodes, last_name, names_bound, names_read
from gatelab.languages.task_diff import TaskDiff
from gatelab.model.change import Unresolved

_BUILD_FILES = {"pyproject.toml", "setup.py", "setup.cfg", "Cargo.toml", "meson.build", "CMakeLists.txt"}
_GENERATED = re.compile(r"_+version_*|.*_pb2(_grpc)?")
_LAZY_HINTS = re.compile(r"requires-python\s*=\s*.[>~=]=\s*3\.(1[4-9]|[2-9]\d)")
_EXPECTS_ABSENCE = {"ImportError", "ModuleNotFoundError", "AttributeError", "NameError", "hasattr", "version_info"}


def unresolved_names(diff: TaskDiff) -> list[Unresolved]:
    """In the changed files, and in those that use what these no longer define."""
    base, head = _Resolver(diff, diff.code_at_base), _Resolver(diff, diff.code_at_head)
    old_paths = {file.path: file.change.old_path for file in diff.sources}
    paths = {*old_paths, *diff.code_at_head.paths_holding(*_lost_names(diff))}
    now = {path: head.problems(path) for path in sorted(paths) if not diff.layout.generator_of(path)}
    if not any(now.values()):
        return []
    was = {path: base.problems(old_paths.get(path, path)).keys() for path in now}
    moved = {name for path in now for name in was[path] - now[path].keys()}  # broken code may change its file
    found = (each for path in now for name, each in now[path].items() if name not in was[path] and name not in moved)
    return sorted(set(found), key=lambda each: (each.path, each.line, each.name))


def _lost_names(diff: TaskDiff) -> set[str]:
    lost: set[str] = set()
    for file in (file for file in diff.sources if file.change.old_blob):
        old, new = diff.code_at_base.at(file.change.old_path), diff.code_at_head.at(file.change.old_path)
        if old and new is None:
            lost |= {old.names.module.rpartition(".")[2]}
        if old:
            was, now = (_offered(diff.code_at_base, old), _offered(diff.code_at_head, new) if new else set())
            lost |= {name.removeprefix("*") for name in was - now}
            if new and "__all__" in new.names.defined - old.names.defined:
                lost |= was
    return lost - {""}


def _offered(code: Codebase, module: Module) -> set[str]:
    listed = {f"*{name}" for name in export_list(module.source.tree) or ()}
    return (names_in(code, module) or module.names.defined) | listed


class _Resolver:
    def __init__(self, diff: TaskDiff, code: Codebase) -> None:
        self._diff, self._code = diff, code
        self._names: dict[str, set[str] | None] = {}

    def problems(self, path: str) -> dict[str, Unresolved]:
        """The first for each name."""
        found: dict[str, Unresolved] = {}
        if module := self._code.at(path):
            for line, name, message in sorted([*self._undefined(module), *self._missing(module)]):
                if not _expects_absence(module, line):
                    found.setdefault(name, Unresolved(path, line, name, message))
            if cycle := cycle_from(self._code, module.names.module):
                found.setdefault(cycle.name, cycle)
        return found

    def _undefined(self, module: Module) -> Iterator[tuple[int, str, str]]:
        tree, starred = module.source.tree, starred_into(self._code, module)
        if starred is None or makes_names(module):
            return
        # A word in a quoted hint may be anything, such as the name of an array's axis.
        written = {(node.lineno, node.id) for node in ast.walk(tree) if isinstance(node, ast.Name)}
        kinds = messages.UndefinedName, messages.UndefinedLocal, messages.ImportStarUsage
        for message in checker.Checker(tree, module.source.path, withDoctest=False).messages:
            name = message.message_args[0] if isinstance(message, kinds) else ""
            if (message.lineno, name) in written and name not in starred and not self._is_made_a_builtin(name):
                yield message.lineno, name, f"`{name}` is not defined."
        hinted = {name for node in tree.body if is_type_checking_block(node) for name in names_bound(node)}
        for name in (hinted & module.names.evaluated) - starred - set(dir(builtins)):
            if name in module.names.used or not _LAZY_HINTS.search(self._build_text):
                line = min(module.names.lines_reading(name))
                yield line, name, f"`{name}` is needed at run time, and is defined only under `TYPE_CHECKING`."

    def _missing(self, module: Module) -> Iterator[tuple[int, str, str]]:
        names, nodes = module.names, list(ast.walk(module.source.tree))
        wanted = [
            (node.lineno, target.removesuffix(".*"))
            for node in nodes
            if isinstance(node, Import)
            for target in names.targets(node).values()
        ]
        wanted += [(line, f"{names.module}.{name}") for name, line in (export_list(module.source.tree) or {}).items()]
        rebound = {node.id for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)}
        rebound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
        roots = {name.partition(".")[0]: {name.partition(".")[0]} for name in names.imports if "." in name}
        roots |= names.imports
        for node in nodes:
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load) and _is_plain_path(node):
                root, _, rest = dotted(node).partition(".")
                if len(targets := roots.get(root, set())) == 1 and root not in rebound:
                    wanted.append((node.lineno, f"{min(targets)}.{rest}"))
        for line, path in wanted:
            if absent := self._absent_part(path):
                owner, _, name = absent.rpartition(".")
                yield line, absent, f"`{owner}` has no `{name}`." if owner else f"There is no module `{name}`."

    def _absent_part(self, path: str) -> str:
        """The shortest start of a dotted path that is known not to exist."""
        owner = ""
        for name in path.split("."):
            here = f"{owner}.{name}".lstrip(".")
            if here in sys.stdlib_module_names or (owner and name in (self._names_in(owner) or ())):
                if here not in self._modules or not owner or self._is_shadowed(owner, name):
                    return ""
            elif here not in self._modules:
                is_known = self._names_in(owner) is not None or (
                    owner not in self._code.paths and here in self._diff.code_at_base.paths
                )
                return here if is_known and not self._may_be_made(owner, name) else ""
            owner = here
        return ""

    def _is_shadowed(self, package: str, name: str) -> bool:
        """As after `from .cart import cart`, when `shop.cart` is no longer the module."""
        module = self._code.named(package)
        return module is None or module.names.imports.get(name) != {f"{package}.{name}"}

    def _names_in(self, name: str) -> set[str] | None:
        if name not in self._names:
            module = self._code.named(name)
            self._names[name] = names_in(self._code, module) if module else None
        return self._names[name]

    @cached_property
    def _modules(self) -> set[str]:
        """With the folders that hold them."""
        parts = [name.split(".") for name in self._code.paths]
        return {".".join(each[: end + 1]) for each in parts for end in range(len(each))}

    def _may_be_made(self, owner: str, name: str) -> bool:
        """By a build, by Python, or by an assignment from outside."""
        if (name.startswith("__") and name != "__version__") or name in self._code.assigned_attributes:
            return True
        home = self._code.paths.get(owner, "")
        if home and not home.endswith("__init__.py"):
            return False
        layout, stem = self._diff.layout, PurePosixPath(home).parent / name
        beside = (p for p in self._diff.git.files(self._diff.head) if p.startswith((f"{stem}.", f"{stem}/")))
        return bool(
            (_GENERATED.fullmatch(name) and name != "__version__")
            or any(not path.endswith((".md", ".rst", ".txt")) for path in beside)
            or layout.generator_of(f"{stem}.py")
            or self._is_ignored(f"{stem}.py")
            or re.search(rf"\b{re.escape(owner.rpartition('.')[2])}[./]{name}\b(?!:)", self._build_text)
        )

    def _is_ignored(self, path: str) -> bool:
        lists = self._diff.git.read_files(self._diff.head, [str(p / ".gitignore") for p in PurePosixPath(path).parents])
        return any(
            matcher(*as_text(data).splitlines())(path.removeprefix(name.removesuffix(".gitignore")))
            for name, data in lists.items()
        )

    @cached_property
    def _build_text(self) -> str:
        git, head = self._diff.git, self._diff.head
        paths = [path for path in git.files(head) if path.rpartition("/")[2] in _BUILD_FILES]
        return "\n".join(map(as_text, git.read_files(head, paths).values()))

    def _is_made_a_builtin(self, name: str) -> bool:
        is_gettexts = name in ("_", "ngettext", "pgettext")
        if is_gettexts and any(".install(" in module.source.text for module in self._code.holding("gettext")):
            return True
        setting = re.compile(rf"builtins\b.{{0,12}}\b{name}\b")
        return any(setting.search(module.source.text) for module in self._code.holding("builtins"))


def _is_plain_path(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) or (isinstance(node, ast.Attribute) and _is_plain_path(node.value))


def _expects_absence(module: Module, line: int) -> bool:
    """Whether the code tests for the name, catches its absence, or is meant for another Python."""
    source = module.source
    if re.search(r"noqa:.*F82[12]", source.lines[line - 1]) or (node := source.statement_at(line)) is None:
        return True
    guards: list[ast.AST] = list(header_nodes(node))
    for parent in source.ancestors(node):
        if isinstance(parent, ast.Try) and node in parent.body:
            guards += [part for handler in parent.handlers for part in header_nodes(handler)]
        elif isinstance(parent, ast.If) or any(
            last_name(i.context_expr) == "suppress" for i in getattr(parent, "items", ())
        ):
            guards += header_nodes(parent)
        node = parent  # type: ignore[assignment]
    return not _EXPECTS_ABSENCE.isdisjoint(names_read(guards))
