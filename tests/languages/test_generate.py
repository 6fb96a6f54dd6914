import ast
import inspect
import textwrap
from collections import Counter

import pytest
from libcst import matchers
from mutmut.configuration import reset_config
from mutmut.mutation import mutators
from mutmut.mutation.file_mutation import create_mutations

from gatelab.languages.python.mutants import light_matchers
from gatelab.languages.python.mutants.generate import Operators, mutations_in
from gatelab.languages.python.mutants.mutmut_operators import lines_marked_no_mutate
from gatelab.languages.python.patches import changed_line
from gatelab.languages.python.source import SourceFile, statements

EVERY_CONSTRUCT = '''
import enum
LIMIT = 10

def f(a, b=1, *rest, c="x", d=-1, e=len("a"), **more):
    """Doc."""
    total: int = a + b * 2
    total -= 1; other = None
    for item in sorted(rest, key=lambda v: -v)[1:]:
        if item is None or item not in (1, 2.5):
            continue
        elif not (a < b <= 3):
            break
    while isinstance(a, int) and len(rest) > 0:
        with open("F", "r") as file, other:
            yield f"{a + 1} of {c.lower()!r:>4}"
    try:
        assert a, "why"
    except (KeyError, make(1, 2)):
        raise ValueError("a b", dict(k=True)) from None
    match a:
        case -1 | "s" | True if b > 1:
            del rest[0]
        case _:
            skipped = 1  # pragma: no mutate
    def inner(n=2):
        return (n if n else
                c.split(",", 1))
    return -total, 1

class C:
    size = 3
    def method(self):
        return self.size + 1
    @property
    def hidden(self):
        return 1
    @staticmethod
    def plain():
        return 2
    def __new__(cls):
        return 3

class E(enum.Enum):
    def __init__(self):
        self.a = 1
'''


def mutations(text, operators=Operators.ALL):
    source = SourceFile("m.py", text.encode())
    return mutations_in(source, list(statements(source.tree))[1:], operators, lines_marked_no_mutate("m.py", text))


@pytest.mark.parametrize(
    "text", [EVERY_CONSTRUCT, inspect.getsource(textwrap).partition("\ndef wrap")[0]], ids=["ours", "textwrap"]
)
def test_the_mutmut_set_is_what_mutmut_makes(text, tmp_path, monkeypatch):
    (tmp_path / "src").mkdir()
    monkeypatch.chdir(tmp_path)
    reset_config()
    monkeypatch.setattr(mutators, "m", matchers)
    module, theirs, *_ = create_mutations("m.py", text)
    monkeypatch.setattr(mutators, "m", light_matchers.MATCHERS)
    in_functions = [m for m in theirs if type(m.contained_by_top_level_function).__name__ == "FunctionDef"]
    expected = Counter(
        ast.dump(ast.parse(module.deep_replace(m.original_node, m.mutated_node).code)) for m in in_functions
    )
    assert Counter(ast.dump(ast.parse(m.edit.files()["m.py"])) for m in mutations(text, Operators.MUTMUT)) == expected


def test_every_mutant_compiles_and_is_distinct():
    texts = [mutation.edit.files()["m.py"] for mutation in mutations(EVERY_CONSTRUCT)]
    assert len(set(texts)) == len(texts)
    for text in texts:
        compile(text, "m.py", "exec")


def test_decorated_class_and_module_code_is_included():
    lines = {changed_line(mutation.edit)[1] for mutation in mutations(EVERY_CONSTRUCT)}
    assert {"LIMIT = 11", "size = 4", "return 2"} <= lines


def test_counterexamples():
    found = mutations("def f(a):\n    if(a) > 5:\n        return 413\n    raise E\n")
    assert {changed_line(m.edit)[1] for m in found if m.is_counterexample} == {
        "if False:",
        "if(a) <= 5:",
        "return 414",
        "pass",
    }


@pytest.mark.parametrize(
    ("statement", "is_noise"),
    [
        ("logger.info('got %s', a)", True),
        ("self.log.debug('got', a + 1)", True),
        ("warnings.warn('old form', stacklevel=2)", True),
        ("msg = f'bad {a}'; raise ValueError(msg)", True),
        ("error = ValueError('too-large')", False),
        ("greeting = 'good day'; send(greeting)", False),
        ("math.log(a, 2)", False),
    ],
)
def test_noise(statement, is_noise):
    found = [m for m in mutations(f"def f(a):\n    {statement}\n") if not m.is_counterexample]
    assert {mutation.is_noise for mutation in found} == {is_noise}


@pytest.mark.parametrize(
    ("body", "line", "is_equivalent"),
    [
        ("if a > 9:\n  a = 9\n return a", "if a >= 9:", True),
        ("if a > 9:\n  a = 8\n return a", "if a >= 9:", False),
        ("if a > 9:\n  return 9\n return a", "if a >= 9:", True),
        ("unused = 1", "unused = 2", True),
        ("unused = g()", "unused = None", False),
        ("seen = False\n if seen:\n  g()", "seen = None", True),
        ("seen = False\n return seen", "seen = None", False),
        ("return a.encode('utf-8')", "return a.encode('UTF-8')", True),
        ("return g('utf-8')", "return g('UTF-8')", False),
        ("return f(a, b=1)", "return f(a, )", True),
        ("return f(a, b=2)", "return f(a, )", False),
    ],
)
def test_provably_equivalent_mutants_leave_the_rate(body, line, is_equivalent):
    (mutation,) = [m for m in mutations(f"def f(a, b=1):\n {body}\n") if changed_line(m.edit)[1] == line]
    assert mutation.is_noise is is_equivalent
