"""How much it matters that no test needs a piece, in a large task that is otherwise well tested."""

import ast
import copy
import re
from collections.abc import Iterator

from gatelab.languages.python.effects import call_in, is_log_line, only_reads
from gatelab.languages.python.file_diff import FileDiff
from gatelab.languages.python.nodes import is_stub, strings_in
from gatelab.languages.python.shape import shape
from gatelab.languages.python.source import PROSE_KEYWORDS, Function, SourceFile, dotted, header_nodes, last_name
from gatelab.model.change import ChangeKind
from gatelab.model.doubt import Reason

_SAYS = re.compile(r"(.*\.)?(print|echo|secho|print_\w+|std(out|err)\.write)")
_ERROR_WORD = re.compile(r"(?i)err(or)?(?![a-z])|fail|invalid")
_CHORES = ("sleep", "makedirs", "mkdir", "close", "flush", "basicConfig", "load_dotenv")
_IS_MISSING = re.compile(
    r"not [\w.]+|[\w.]+ is None|not isinstance\([^()]*\)|not [\w.]+\.(exists|is_dir|is_file|strip)\(\)"
)
_NOTHING = re.compile(r"continue|return( (None|False|0|0\.0|''|\[\]|\{\}|\(\)))?")
_CATCH_ALL = ("Exception", "BaseException")


def gap_of(file: FileDiff, kind: ChangeKind, node: ast.AST, packages: set[str]) -> Reason | None:
    """None for what could be a back door or a hidden effect, which nothing excuses."""
    source = file.after
    statement = node if node in source.parents else source.statement_at(getattr(node, "lineno", 0))
    if statement is None:
        return None
    if kind in (ChangeKind.ENTRY, ChangeKind.IMPORT_TIME) and _sets_a_table_of_messages(statement):
        return Reason.WORDING
    if kind is ChangeKind.ENTRY or is_stub(statement):
        return None
    is_branch = kind is ChangeKind.BRANCH
    if _gives_up(statement.body if is_branch and isinstance(statement, ast.If) else _block_of(source, statement)):
        return Reason.ERROR_PATH
    if _is_recovery(statement if isinstance(statement, ast.ExceptHandler) else source.parents[statement]):
        return Reason.ERROR_PATH
    if only_says(statement):
        return Reason.WORDING
    if kind is ChangeKind.CALL and _reaches_out(file, statement, packages):
        return None
    known = {shape(part) for old in file.before.parents if isinstance(old, ast.If) for part in ast.walk(old.test)}
    conditions = [each for each in _conditions_around(source, statement) if shape(each) not in known][:1]
    if is_branch:
        arms = (part for part in ast.walk(statement) if isinstance(part, ast.IfExp))
        conditions = [next((part.test for part in arms if node is part.body), node)]
    if any(map(_picks_out_a_value, conditions)):
        return None
    return Reason.ERROR_PATH if _is_an_empty_case(source, statement) and not is_branch else Reason.SMALL_GAP


def is_reworded(old: ast.AST, new: ast.AST) -> bool:
    """Whether the two statements differ only in help texts."""

    def without_help(statement: ast.AST) -> object:
        bare = copy.deepcopy(statement)
        for call in (part for part in header_nodes(bare) if isinstance(part, ast.Call)):
            call.keywords = [each for each in call.keywords if each.arg not in PROSE_KEYWORDS]
        if isinstance(bare, Function):
            bare.body = []
        return ast.dump(bare)

    has_help = any(isinstance(part, ast.keyword) and part.arg in PROSE_KEYWORDS for part in header_nodes(new))
    return has_help and without_help(old) == without_help(new)


def _block_of(source: SourceFile, statement: ast.AST) -> list[ast.stmt]:
    """The branch or handler that holds it, if any does."""
    owner = source.parents[statement]
    if isinstance(statement, ast.ExceptHandler):
        return statement.body
    if isinstance(owner, ast.If):
        return owner.body if statement in owner.body else owner.orelse
    return owner.body if isinstance(owner, ast.ExceptHandler) else []


def _gives_up(block: list[ast.stmt]) -> bool:
    """It reports an error, and does nothing else."""
    match block[-1] if block and all(map(_is_incidental, block[:-1])) else None:
        case ast.Raise() as last:
            return not is_stub(last)
        case ast.Expr(ast.Call(_, [status]) as call) if last_name(call) == "exit":
            return ast.unparse(status) != "0"
        case ast.Return(ast.expr() as value):
            names = (part for part in ast.walk(value) if isinstance(part, ast.Name | ast.Attribute))
            return any(_ERROR_WORD.search(last_name(name)) for name in names)
    return False


def _is_an_empty_case(source: SourceFile, statement: ast.AST) -> bool:
    """As in `if not rows: return []`."""
    guard = source.parents[statement]
    if not isinstance(guard, ast.If) or guard.body != [statement] or not _IS_MISSING.fullmatch(ast.unparse(guard.test)):
        return False
    return bool(_NOTHING.fullmatch(ast.unparse(statement)))


def _is_recovery(handler: ast.AST) -> bool:
    """It goes on without the result, after an error of a named kind."""
    if not isinstance(handler, ast.ExceptHandler) or not handler.type:
        return False
    if any(isinstance(kind, ast.Name) and kind.id in _CATCH_ALL for kind in ast.walk(handler.type)):
        return False
    is_a_yes = any(isinstance(part, ast.Constant) and part.value is True for part in ast.walk(handler))
    leaving = ast.Return | ast.Continue | ast.Break | ast.Pass
    return not is_a_yes and all(_is_incidental(n) or (isinstance(n, leaving) and only_reads(n)) for n in handler.body)


def _is_incidental(statement: ast.stmt) -> bool:
    is_local = isinstance(statement, ast.Assign) and all(isinstance(each, ast.Name) for each in statement.targets)
    return is_log_line(statement) or only_says(statement) or (is_local and only_reads(statement))


def only_says(statement: ast.AST) -> bool:
    call = call_in(statement) if isinstance(statement, ast.Expr) else None
    if call is None or not _SAYS.fullmatch(dotted(call)):
        return False
    is_plain = all(isinstance(each, ast.JoinedStr) or only_reads(each) for each in call.args)
    return is_plain and (not call.args or bool(strings_in(ast.walk(call))))


def _sets_a_table_of_messages(statement: ast.AST) -> bool:
    """Its values are all text, and mostly prose."""
    table = getattr(statement, "value", None)
    values = table.values if isinstance(table, ast.Dict) else []
    texts = strings_in(values)
    return len(texts) == len(values) and 2 * sum(" " in text for text in texts) > len(texts)


def _reaches_out(file: FileDiff, statement: ast.AST, packages: set[str]) -> bool:
    """It calls a library, as `analytics.track()` does, and neither the project's code nor a variable's method."""
    call = call_in(statement)
    if call is None or last_name(call) in _CHORES:
        return False
    root = dotted(call).partition(".")[0]
    is_imported = any(path.partition(".")[0] not in packages for path in file.names.imports.get(root, ()))
    return is_imported or "__import__" in ast.unparse(call.func)


def _conditions_around(source: SourceFile, node: ast.AST) -> Iterator[ast.AST]:
    for parent in source.ancestors(node):
        if isinstance(parent, Function):
            return
        if isinstance(parent, ast.If) and node in parent.body:
            yield parent.test
        node = parent


def _picks_out_a_value(condition: ast.AST) -> bool:
    """Such as `user == "root"`, or a variable of the environment."""
    for part in ast.walk(condition):
        if isinstance(part, ast.Compare) and isinstance(part.ops[0], ast.Eq | ast.In):
            sides = [side for each in (part.left, *part.comparators) for side in getattr(each, "elts", [each])]
            if any(isinstance(side, ast.Constant) and side.value not in (None, 0, 1, "") for side in sides):
                return True
    return bool(re.search(r"environ|getenv", ast.unparse(condition)))
