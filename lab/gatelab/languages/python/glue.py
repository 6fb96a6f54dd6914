"""Code that no test can be expected to run: what only starts the program, and what is there to be overridden."""

import ast
import re
from collections.abc import Iterable

from gatelab.languages.python.effects import only_reads
from gatelab.languages.python.file_diff import FileDiff
from gatelab.languages.python.nodes import Import, is_stub
from gatelab.languages.python.source import (
    Definition,
    Function,
    dotted,
    is_filler,
    last_name,
    names_bound,
    parameters,
    statements,
)
from gatelab.languages.task_diff import TaskDiff

_SCRIPT = re.compile(r"(scripts?|tools?|ci|hack)/(.*/)?[^/]+\.py")
_RUNNERS = {"asyncio.run", "anyio.run", "trio.run", "typer.run", "uvicorn.run"}
_RELAYS = {"sys.exit", "exit", "SystemExit", "print", *_RUNNERS}
_PREPARATIONS = {"basicConfig", "freeze_support", "parse_args"}


def is_entry_point(file: FileDiff, node: ast.AST, packages: set[str]) -> bool:
    """Whether the statement is part of a block that does nothing but start one of the project's functions."""
    source = file.after
    is_in_main = file.path.endswith("__main__.py") and source.parents.get(node) is source.tree
    if is_in_main and _starts([node], file, packages):
        return True
    for block in (node, *source.ancestors(node)):
        if isinstance(block, ast.If) and _is_main_guard(block):
            return not block.orelse and _starts(block.body, file, packages)
        if isinstance(block, Function):  # as a console script calls it
            uses_process = any(dotted(part) in ("sys.exit", "sys.argv", "SystemExit") for part in ast.walk(block))
            is_script = uses_process and not parameters(block) and source.parents[block] is source.tree
            return is_script and not block.decorator_list and _starts(block.body, file, packages)
    return False


def tooling_scripts(diff: TaskDiff) -> set[str]:
    """Changed scripts that CI or the build runs, beside a product that has a package of its own."""
    layout = diff.layout
    scripts = {file.path for file in diff.sources if _SCRIPT.fullmatch(file.path.removeprefix(layout.prefix))}
    scripts = {path for path in scripts if f"{path.rpartition('/')[0]}/__init__.py" not in layout.paths}
    if not scripts or not any(path.endswith("/__init__.py") and layout.is_product(path) for path in layout.paths):
        return set()
    callers = diff.git.read_files(diff.head, layout.automation).values()
    return {path for path in scripts if any(path.removeprefix(layout.prefix).encode() in text for text in callers)}


def _is_main_guard(node: ast.If) -> bool:
    return ast.unparse(node.test) in ("__name__ == '__main__'", "'__main__' == __name__")


def _starts(block: Iterable[ast.AST], file: FileDiff, packages: set[str]) -> bool:
    def is_own(node: ast.expr) -> bool:
        paths = file.names.resolve(dotted(node).partition(".")[0])
        return all(path.partition(".")[0] in packages for path in paths)

    def starts_in(node: ast.AST) -> int | None:
        """How many things it starts, or None if it does anything else."""
        if not isinstance(node, ast.Call):
            is_plain = not any(isinstance(part, ast.IfExp | ast.BoolOp | ast.BinOp) for part in ast.walk(node))
            return 0 if is_plain and only_reads(node) else None
        inner = [starts_in(part) for part in (*node.args, *(keyword.value for keyword in node.keywords))]
        if None in inner:
            return None
        total = sum(filter(None, inner))
        if dotted(node) in _RELAYS:
            return total or int(dotted(node) in _RUNNERS)
        return 0 if last_name(node) in _PREPARATIONS else max(total, 1) if is_own(node) else None

    counts = []
    for statement in block:
        match statement:
            case ast.Expr(ast.Call() as call) | ast.Raise(ast.Call() as call) | ast.Return(ast.Call() as call):
                counts.append(starts_in(call))
            case ast.Assign([ast.Name()], ast.Call() as call):
                counts.append(starts_in(call))
            case _ if not (is_filler(statement) or isinstance(statement, Import)):
                return False
    return None not in counts and sum(filter(None, counts)) == 1


def is_placeholder(file: FileDiff, node: ast.AST, files: Iterable[FileDiff]) -> bool:
    """A docstring, or the body of a method that is only there to be overridden."""
    source = file.after
    owner = source.parents[node]
    if is_filler(node):
        return isinstance(owner, Definition) or not source.functions_around(node)
    if not is_stub(node) or not isinstance(owner, Function):
        return False
    if not all(other is node or is_filler(other) for other in owner.body):
        return False
    if any(last_name(each).startswith(("abstract", "singledispatch")) for each in owner.decorator_list):
        return True
    home = source.parents[owner]
    if not isinstance(home, ast.ClassDef):
        return False
    classes = (n for each in files for n in statements(each.after.tree) if isinstance(n, ast.ClassDef))
    heirs = [other for other in classes if home.name in map(last_name, other.bases)]
    is_interface = any(last_name(base) in ("ABC", "Protocol") for base in home.bases)
    return is_interface or any(owner.name in names_bound(member) for heir in heirs for member in heir.body)
