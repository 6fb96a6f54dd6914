"""What the JavaScript in a hunk consists of."""

from gatelab.languages.javascript.syntax import FUNCTIONS, Node, code_in, text_of
from gatelab.languages.text.hunks import Cut, TextFile

_DEFINITIONS = {*FUNCTIONS, "class_declaration", "import_statement"}
_BLOCK_OF = {"if_statement": "consequence", "catch_clause": "body", **dict.fromkeys(FUNCTIONS, "body")}


def emptied(node: Node, start: int) -> tuple[Cut, list[Node]] | None:
    """How to take away what a new function, branch or call does, and the code that does it. `start` is the hunk's."""
    if _is_alternative(node):
        return Cut(node.start_byte, node.end_byte, b" undefined"), [node]
    if node.type in ("switch_case", "switch_default"):
        body = [each for each in node.children_by_field_name("body") if each.type != "break_statement"]
        return (Cut(body[0].start_byte, body[-1].end_byte, b"break;"), body) if body else None
    if _callee(node):
        block = node.parent if node.parent and node.parent.type == "statement_block" else node
        is_alone = block == node or len(code_in(block)) == 1
        is_covered = is_alone and block.parent is not None and block.parent.type in (*_BLOCK_OF, "else_clause")
        is_new_holder = block.parent is not None and block.parent.start_byte >= start
        return None if is_covered and is_new_holder else (Cut(node.start_byte, node.end_byte, b";"), [node])
    if node.type == "else_clause":
        part = next((each for each in code_in(node) if each.type != "if_statement"), None)
    else:
        part = node.child_by_field_name(_BLOCK_OF[node.type]) if node.type in _BLOCK_OF else None
    if part is None:
        return None
    statements = code_in(part) if part.type == "statement_block" else [part]
    is_callback = part.type != "statement_block" and node.parent is not None and node.parent.type == "arguments"
    if not statements or is_callback or text_of(statements[0]).startswith("super("):
        return None
    return Cut(part.start_byte, part.end_byte, b"{}"), statements


def whole_nodes(file: TextFile, cut: Cut) -> list[Node]:
    """The largest nodes that lie within a hunk."""
    found, pending = [], list(reversed(file.tree.children if file.tree else []))
    while pending:
        node = pending.pop()
        if node.end_byte <= cut.start or node.start_byte >= cut.end or node.type in ("comment", ",", ";"):
            continue
        if cut.start <= node.start_byte and node.end_byte <= cut.end:
            found.append(node)
        else:
            pending += reversed(node.children)
    return found


def only_defines(node: Node) -> bool:
    if node.type in ("export_statement", "lexical_declaration", "variable_declaration"):
        return bool(code_in(node)) and all(map(only_defines, code_in(node)))
    if node.type == "variable_declarator":
        value = node.child_by_field_name("value")
        return value is not None and (value.type in FUNCTIONS or text_of(value).startswith("require("))
    return node.type in _DEFINITIONS and (node.type != "import_statement" or len(code_in(node)) > 1)


def _callee(statement: Node) -> str:
    """Of a statement that is only a call."""
    node = statement
    while node.type in ("expression_statement", "await_expression") and code_in(node):
        node = code_in(node)[0]
    is_call = statement.type == "expression_statement" and node.type == "call_expression"
    name = text_of(node.children[0])[:100].replace("?.", ".") if is_call else ""
    return "" if name == "super" else name


def only_callee(statements: list[Node]) -> str:
    """Of statements that do nothing but call one object's methods, if need be under a condition."""
    callees = list(map(_conditional_callee, statements))
    is_one = all(callees) and len({name.rpartition(".")[0] or name for name in callees}) == 1
    return callees[0] if is_one else ""


def _conditional_callee(statement: Node) -> str:
    if statement.type == "if_statement":
        return only_callee(code_in(statement)[1:])
    if statement.type in ("statement_block", "else_clause"):
        return only_callee(code_in(statement))
    return _callee(statement)


def _is_alternative(node: Node) -> bool:
    """An arm of `a ? b : c`, or one of the conditions that `||` joins. A default value is neither."""
    if not (parent := node.parent) or node.type in ("comment", "undefined", "null") or _is_or(node):
        return False
    if parent.type == "ternary_expression":
        return node != parent.children[0]
    if not _is_or(parent):
        return False
    while parent.parent and parent.type in ("binary_expression", "parenthesized_expression"):
        parent = parent.parent
    return node.type == "binary_expression" or parent.type == "if_statement"


def _is_or(node: Node) -> bool:
    return node.type == "binary_expression" and text_of(node.child_by_field_name("operator")) == "||"
