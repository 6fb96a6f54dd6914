import random
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from languages.programs import behaviour, program, rewritten


def f(body, top="", signature="a, b"):
    return f"{top}def f({signature}):\n{textwrap.indent(body, ' ')}\n"


def hinted(body):
    return f(body, signature="n: int, s: str, x: float")


def method(body, members="", bases=""):
    return f"class A({bases}):\n" + textwrap.indent(f(body, members, "self, a"), " ")


def is_proved(diff, before, after):
    return not any(hunk.needs_claim for hunk in diff(before, after).hunk_of.values())


LOOP = "out = []\nfor x in a:\n if x:\n  out.append(g(x))\n"
CHECK = "if not a:\n raise E(b)\n"
HELPER = "def _check(v, w=1):\n if not v:\n  raise E(w)\n"
EQUAL = [
    (f("if a:\n return 1\nreturn g()"), f("return 1 if a else g()")),
    (f("if a:\n r = g()\nelse:\n r = 2\nh(r)"), f("r = 2\nif a:\n r = g()\nh(r)")),
    (f("if a:\n if b:\n  g()"), f("if not a or not b:\n return\ng()")),
    (f("if a == b:\n g()\nelse:\n h()"), f("if a != b:\n h()\nelse:\n g()")),
    (f("if a is None:\n return True\nreturn False"), f("return a is None")),
    (f("if a:\n return a\nreturn b"), f("return a or b")),
    (f(LOOP + "return out"), f("return [g(x) for x in a if x]")),
    (f(LOOP + "return ', '.join(out)"), f("return ', '.join(g(y) for y in a if y)")),
    (f("d = {}\nfor k in a:\n d[k] = g(k)\nreturn d"), f("return {k: g(k) for k in a}")),
    (f("s = set()\nfor r in a:\n for k in r:\n  s.add(k)\nreturn s"), f("return set(k for r in a for k in r)")),
    (f("return sum([r[0] * r[1] for r in a])"), f("return sum(r[0] * r[1] for r in a)")),
    (f("for x in a:\n if x.ok:\n  return True\nreturn False"), f("return any(x.ok for x in a)")),
    (f("for x in a:\n if x:\n  g(x)"), f("for x in a:\n if not x:\n  continue\n g(x)")),
    (f("while True:\n if not a:\n  break\n a = g(a)\nreturn a"), f("while a:\n a = g(a)\nreturn a")),
    (f("with a:\n with b as c:\n  g(c)"), f("with a, b as c:\n g(c)")),
    (f("a.info = lambda: g(b)"), f("def info():\n return g(b)\na.info = info")),
    ("g = lambda a: a + 1", "def g(a):\n return a + 1"),
    (f("return sorted(a, key=lambda x: x.n)"), f("return sorted(a, key=lambda row: row.n)")),
    (f("t = g(a)\nreturn b.put(t)"), f("return b.put(g(a))")),
    (f(CHECK + "return a"), f("_check(a, w=b)\nreturn a", HELPER)),
    (f("_check(a, b)\nreturn a", HELPER), f(CHECK + "return a")),
    (f(CHECK + "return a", HELPER), f("_check(a, b)\nreturn a", HELPER)),
    (
        f("for x in a:\n if x:\n  return x"),
        f("return first(a)", "def first(xs):\n for x in xs:\n  if x:\n   return x\n"),
    ),
    (method("self.n = g(a) + 1"), method("self.n = self._next(a)", "def _next(self, v):\n return g(v) + 1\n")),
    (method("return a * 2", bases="Base"), method("return a * self.__TWO", "__TWO = 2\n", "Base")),
    (f("t = {'a': 1}\nreturn [t[x] for x in a]"), f("return [_T[x] for x in a]", "_T = {'a': 1}\n")),
    (f("return a + 3600"), f("return a + HOUR", "HOUR = 60 * 60\n")),
    ("S = {'a', 'b', 'a'}", "S = {'b', 'a'}"),
    (f("return a in [1, 2, 1]"), f("return a in (2, 1)")),
    (hinted("return s in ['a', 'b']"), hinted("return s in {'a', 'b'}")),
    (hinted("if n >= 12:\n return 1\nreturn 2"), hinted("return 2 if n < 12 else 1")),
    (hinted("n += 1\nreturn n"), hinted("return n + 1")),
    (hinted("return 'id %s' % s"), hinted("return f'id {s}'")),
    (f("n = len(a)\nreturn '%d of' % n"), f("return f'{len(a)} of'")),
    (f("return '%s=%r' % (a.k, b.v)"), f("return f'{a.k}={b.v!r}'")),
    (f("return 'n' + str(a)"), f("return 'n{0}'.format(a)")),
    (f("return dict(k=list())"), f("return {'k': []}")),
    ("class A(object):\n x = 1", "class A:\n x = 1"),
    (f("match a:\n case 1:\n  return not b in a"), f("match a:\n case 1:\n  return b not in a")),
]
UNEQUAL = [
    (f("if a >= b:\n return 1\nreturn 2"), f("return 2 if a < b else 1")),
    (hinted("if x >= 1:\n return 1\nreturn 2"), hinted("return 2 if x < 1 else 1")),
    (f("if a:\n return True\nreturn False"), f("return a")),
    (f("a += b\nreturn a"), f("return a + b")),
    (f("return a in [1, 2]"), f("return a in {1, 2}")),
    ("S = [1, 2, 1]", "S = [1, 2]"),
    ("S = {1, True}", "S = {True, 1}"),
    (f("return 'id %s' % a"), f("return f'id {a}'", signature="a: str, b")),
    (hinted("return '%d' % n"), hinted("return f'{n}'")),
    (hinted("return 'a' + s"), hinted("return f'a{s}'")),
    (f("return '%s %s' % (a, a.pop())"), f("return f'{a} {a.pop()}'")),
    (f("t = g()\nreturn t, t"), f("return g(), g()")),
    (f("t = []\nreturn t, t"), f("return [], []")),
    (f("t = a.n\ng()\nreturn t"), f("g()\nreturn a.n")),
    (f("t = g()\nreturn a and t"), f("return a and g()")),
    (f("t = g()\nreturn a.m(t)", "def h(a):\n a.m = 1\n"), f("return a.m(g())", "def h(a):\n a.m = 1\n")),
    (
        f("t = N\ng()\nreturn t", "N = 1\ndef g():\n global N\n N = 2\n"),
        f("g()\nreturn N", "N = 1\ndef g():\n global N\n N = 2\n"),
    ),
    (f("t = []\nfor x in a:\n g(t)"), f("for x in a:\n g([])")),
    (f(LOOP + "return out, x"), f("x = 0\nreturn [g(x) for x in a if x], x")),
    (f(LOOP + "return any(out)"), f("return any(g(x) for x in a if x)")),
    (f(LOOP + "return out"), f("return (g(x) for x in a if x)")),
    (f("return [next(b) for x in a]"), f("return list(next(b) for x in a)")),
    (
        f("out = []\ntry:\n for x in a:\n  out.append(g(x))\nfinally:\n h(out)"),
        f("out = []\ntry:\n out = [g(x) for x in a]\nfinally:\n h(out)"),
    ),
    (f("t = g()\ntry:\n h(t)\nexcept E:\n pass"), f("try:\n h(g())\nexcept E:\n pass")),
    (f("h = lambda: a\na = 2\nreturn h"), f("t = a\nreturn lambda: t")),
    (f("for x in a:\n g(x)\nelse:\n h()\nyield"), f("for x in a:\n g(x)\nelse:\n h()")),
    (f("return\nyield"), f("return")),
    (f("assert a"), f("if not a:\n raise AssertionError")),
    (f("return list()", "list = g\n"), f("return []", "list = g\n")),
    (f("t = []\nt.append(a)\nreturn t"), f("_T.append(a)\nreturn _T", "_T = []\n")),
    (f("return [1]"), f("return _T", "_T = [1]\n")),
    (f("return g(a)"), f("return _h(a)", "@cache\ndef _h(a):\n return g(a)\n")),
    (f("return g([])"), f("return _h()", "def _h(t=[]):\n return g(t)\n")),
    (f("return b"), f("return _h()", "def _h():\n return b\n")),
    (f("if a:\n return 1\ng()"), f("_h(a)\ng()", "def _h(a):\n if a:\n  return 1\n")),
    (f("warn(a, stacklevel=2)"), f("_h(a)", "def _h(a):\n warn(a, stacklevel=2)\n")),
    (f("return h(a)", "def h(a):\n return g(a)\n"), f("return g(a)")),
    (f("return g(a)"), f("return g(a)") + "def _unused():\n return 1"),
    (method("return self.__n"), "def _h(o):\n return o.__n\n" + method("return _h(self)")),
    (method("g(a)", bases="Queue"), method("self._put(a)", "def _put(self, a):\n g(a)\n", "Queue")),
    (
        {"m.py": f("return 2"), "n.py": "import m\nm.N = 3"},
        {"m.py": f("return N", "N = 2\n"), "n.py": "import m\nm.N = 3"},
    ),
    (
        f("t = 0\nfor x in a:\n g(t)\n t = x\nmatch b:\n case 1: pass"),
        f("t = 0\nfor x in a:\n g(t)\nmatch b:\n case 1: pass"),
    ),
]


@pytest.mark.parametrize(("before", "after"), EQUAL)
def test_rewrites_that_are_proved(diff, before, after):
    assert is_proved(diff, before, after)


@pytest.mark.parametrize(("before", "after"), UNEQUAL)
def test_rewrites_that_differ(diff, before, after):
    assert not is_proved(diff, before, after)


def test_a_function_with_too_many_paths_is_proved_by_its_parts(diff):
    many = "".join(f"if a.x{n}:\n g({n})\n" for n in range(40))
    assert is_proved(diff, f(many + "return 1 if b else 2"), f(many + "if b:\n return 1\nreturn 2"))


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_whatever_is_proved_equal_behaves_the_same(diff):
    proofs, differences = [], []

    @settings(max_examples=250)
    @given(st.integers())
    def check(seed):
        choices = random.Random(seed)
        before = program(choices)
        after = rewritten(choices, before) or before
        if after != before:
            is_equal, is_same = is_proved(diff, before, after), behaviour(before) == behaviour(after)
            assert is_same or not is_equal, f"{before}\n\n{after}"
            proofs.append(is_equal)
            differences.append(not is_same)

    check()
    assert sum(proofs) > 40
    assert sum(differences) > 20
