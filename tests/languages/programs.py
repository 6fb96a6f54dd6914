"""Random programs, random edits of them that may or may not keep their behaviour, and a way to watch them run."""

import ast
import copy
import itertools
import textwrap

PRELUDE = "import contextlib\nLIMIT = 2\ndef twice(v):\n return v + v\n"
_VARIABLES = ("a", "b", "t", "u")
_EXPRESSIONS = [
    *("{v}", "{v}", "{v}", "1", "2", "None", "'s'", "[]", "box.n", "n", "LIMIT", "act({e})", "act({e})", "box.bump()"),
    *("({e} + {e})", "({e} < {e})", "({e} == {e})", "({e} is None)", "(not {e})", "({e} and {e})", "({e} or {e})"),
    *(
        "({e} if {e} else {e})",
        "({e}, {e})",
        "[{e}]",
        "({e} in (1, 2))",
        "'%s' % {v}",
        "'%s-%s' % ({e}, {e})",
        "(n + 1)",
    ),
    *("[{e} for {v} in xs]", "(lambda: {e})", "({e} for {v} in xs)", "any({e} for {v} in xs)", "twice({e})", "(n < 2)"),
]
_STATEMENTS = [
    *("{v} = {e}", "{v} = {e}", "{v} = {e}", "{v} += {e}", "act({e})", "box.n = {e}", "return {e}", "{v}.append({e})"),
    *("{v}, {v} = {e}, {e}", "raise KeyError({e})", "{v} = []\nfor {v} in xs:\n {v}.append({e})", "assert {e}"),
    *("t = []\nfor u in xs:\n t.append({e})", "for u in xs:\n if {e}:\n  continue\n act({e})", "def t():\n return {e}"),
    *("if {e}:\n{b}", "if {e}:\n{b}\nelse:\n{b}", "for {v} in xs:\n{b}", "with contextlib.suppress(KeyError):\n{b}"),
    *("try:\n{b}\nexcept Exception:\n{b}", "try:\n{b}\nfinally:\n{b}", "for u in xs:\n{b}\n if {e}:\n  break"),
]


def _filled(random, template, depth):
    def part(kind):
        if kind == "v":
            return random.choice(_VARIABLES)
        if kind == "e":
            return _filled(random, random.choice(_EXPRESSIONS[: None if depth < 2 else 11]), depth + 1)
        return textwrap.indent(_block(random, depth + 1), " ")

    first, *rest = template.split("{")
    return first + "".join(part(piece[0]) + piece[2:] for piece in rest)


def _block(random, depth):
    choices = _STATEMENTS[: None if depth < 2 else 10]
    return "\n".join(_filled(random, random.choice(choices), depth) for _ in range(random.randint(1, 3 - bool(depth))))


def program(random):
    body = f"{random.choice(('t = u = 0', 't = 1', 'u = []'))}\n{_block(random, 0)}\n{_filled(random, 'return {e}', 0)}"
    return ast.unparse(ast.parse(f"{PRELUDE}def f(a, b, xs, n: int):\n{textwrap.indent(body, ' ')}"))


def _parsed(text):
    return ast.parse(text).body


def _replace(root, old, new):
    for node in ast.walk(root):
        for field, value in ast.iter_fields(node):
            if value is old:
                setattr(node, field, new)
            elif isinstance(value, list):
                value[:] = [new if each is old else each for each in value]


def _edit_a_statement(random, tree, block, index):
    node, rest, text = block[index], block[index + 1 :], ast.unparse
    match random.randrange(4), node:
        case 0, _ if rest:
            block[index : index + 2] = rest[0], node
        case 1, _:
            block[index] = ast.Pass()
        case _, ast.If(test, body, orelse):
            block[index:] = random.choice(
                [
                    [ast.If(ast.UnaryOp(ast.Not(), test), orelse or [ast.Pass()], body), *rest],
                    [ast.If(test, body, orelse + rest)],
                    [ast.If(test, body, []), *orelse, *rest],
                    [ast.If(test, body + copy.deepcopy(rest), orelse + rest)],
                ]
            )
        case _, ast.Assign([ast.Name(name)], ast.List([])) if rest and isinstance(loop := rest[0], ast.For):
            if isinstance(call := getattr(loop.body[0], "value", None), ast.Call) and call.args:
                block[index : index + 2] = _parsed(f"{name} = [{text(call.args[0])} for {text(loop.target)} in xs]")
        case _, ast.Assign([ast.Name(name)], value):
            for use in [n for each in rest for n in ast.walk(each) if getattr(n, "id", "") == name]:
                if isinstance(use.ctx, ast.Load):
                    _replace(tree, use, copy.deepcopy(value))
            block[index] = random.choice([node, ast.Pass()])
        case _, ast.AugAssign(target, _, value):
            block[index : index + 1] = _parsed(f"{text(target)} = {text(target)} + ({text(value)})")
        case _, ast.FunctionDef(body=[ast.Return(value)]):
            block[index : index + 1] = _parsed(f"t = lambda: ({text(value)})")
        case _, ast.For() | ast.With() | ast.Try() if rest and random.randrange(2):
            node.body.append(block.pop(index + 1))
        case _, ast.For() | ast.With() | ast.Try() if len(node.body) > 1:
            block.insert(index, node.body.pop(0))
        case _:
            name, given = f"_part{len(tree.body)}", ", ".join([*random.sample(_VARIABLES, 3), "xs", "n"])
            lines = block[index : random.choice([index + 1, None])]
            tree.body[-1:-1] = _parsed(f"def {name}({given}):\n{textwrap.indent(text(lines), ' ')}")
            block[index : index + len(lines)] = _parsed(f"{random.choice(['return ', ''])}{name}({given})")


def _edit_an_expression(random, tree, block, index):
    nodes = [
        n for n in ast.walk(block[index]) if isinstance(n, ast.expr) and not isinstance(getattr(n, "ctx", 0), ast.Store)
    ]
    if not nodes:
        return
    node, text = random.choice(nodes), lambda part: f"({ast.unparse(part)})"
    match random.randrange(3), node:
        case 0, _:
            new = random.choice(["w", "t"])
            block[index:index] = _parsed(f"{new} = {text(node)}")
        case _, ast.IfExp(test, first, second):
            new = random.choice(
                [
                    f"{text(second)} if not {text(test)} else {text(first)}",
                    f"{text(test)} and {text(first)} or {text(second)}",
                ]
            )
        case _, ast.BoolOp(_, [left, right]):
            new = random.choice(
                [f"{text(right)} if {text(left)} else {text(left)}", f"not (not {text(left)} or not {text(right)})"]
            )
        case _, ast.Compare(left, [ast.Lt()], [right]):
            new = random.choice([f"not {text(left)} >= {text(right)}", f"{text(right)} > {text(left)}"])
        case _, ast.Compare(left, [ast.Eq()], [right]):
            new = f"not {text(left)} != {text(right)}"
        case _, ast.Compare(left, [ast.In()]):
            new = f"{text(left)} in {random.choice(['[2, 1, 2]', '{1, 2}'])}"
        case _, ast.BinOp(ast.Constant("%s" | "%s-%s"), ast.Mod(), values):
            new = 'f"""' + "-".join(f"{{{text(each)}}}" for each in getattr(values, "elts", [values])) + '"""'
        case _, ast.ListComp():
            new = random.choice(["list", ""]) + f"({ast.unparse(node)[1:-1]})"
        case _, ast.Constant(2) | ast.List([]):
            new = f"_VALUE{len(tree.body)}"
            tree.body[-1:-1] = _parsed(f"{new} = {text(node)}")
        case _:
            given = ", ".join(
                sorted({n.id for n in ast.walk(node) if getattr(n, "id", "") in (*_VARIABLES, "xs", "n")})
            )
            new = f"_part{len(tree.body)}({given})"
            tree.body[-1:-1] = _parsed(f"def {new}:\n return {text(node)}")
    _replace(tree, node, ast.parse(new, mode="eval").body)


def rewritten(random, code):
    """None if the edit does not compile."""
    tree = ast.parse(code)
    try:
        for _ in range(random.randint(1, 2)):
            blocks = [
                b
                for n in ast.walk(tree.body[-1])
                for f in ("body", "orelse")
                if isinstance(b := getattr(n, f, 0), list) and b
            ]
            block = random.choice(blocks)
            random.choice([_edit_a_statement, _edit_an_expression])(random, tree, block, random.randrange(len(block)))
        compile(text := ast.unparse(tree), "m.py", "exec")
    except (SyntaxError, ValueError):
        return None
    return text


def _seen(value, depth=0):
    """Functions are called and generators used up, since their late binding is part of the behaviour."""
    if depth > 4:
        return "..."
    if callable(value) or hasattr(value, "__next__"):
        try:
            return "gives", _seen(value() if callable(value) else list(value), depth + 1)
        except Exception as error:
            return "raises", _kind(error)
    if isinstance(value, list | tuple):
        return type(value).__name__, [_seen(each, depth + 1) for each in value[:9]]
    return "an address" if " at 0x" in repr(value) else repr(value)


def _kind(error):
    return "NameError" if isinstance(error, NameError) else type(error).__name__


class _Box:
    n = 0

    def bump(self):
        self.n = [self.n]
        return 1


def behaviour(code):
    """What `f` returns, raises, calls and changes, on inputs of many types."""
    compiled, found = compile(code, "m.py", "exec"), []
    values = [0, 1, None, float("nan"), "s", (1,), [], [1]]
    for index, (a, b) in enumerate(itertools.product(values, repeat=2)):
        arguments, calls, box = [copy.copy(a), copy.copy(b), [(), (0, 1), (2,)][index % 3], index % 5], [], _Box()

        def act(value, calls=calls):
            calls.append(
                "lazy" if callable(value) or hasattr(value, "__next__") or " at 0x" in repr(value) else repr(value)
            )
            if value == 2:
                raise KeyError
            return len(calls) % 3

        exec(compiled, module := {"act": act, "box": box})
        try:
            result = _seen(module["f"](*arguments))
        except Exception as error:
            result = _kind(error)
        found.append((result, _seen(arguments), _seen(box.n), calls))
    return found
