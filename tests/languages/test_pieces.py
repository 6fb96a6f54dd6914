import ast
import textwrap

import pytest

from gatelab.languages.python.mutants.of_piece import mutations_of
from gatelab.languages.python.pieces import Pieces
from gatelab.languages.python.source import files_of
from gatelab.model.change import ChangeKind
from gatelab.model.doubt import Reason

GUARD = "if not user.admin:\n raise Denied\n"


def f(body, top=""):
    return f"{top}def f(user, x):\n{textwrap.indent(body, ' ')}\n"


def of_kind(pieces, kind):
    return [piece for piece in pieces.all if piece.kind is kind]


def plain(code):
    return ast.unparse(ast.parse(code))


# Base, head, and head with only the removed thing put back.
REMOVALS = [
    (f("claims = verify(user)\nreturn x"), f("return -x"), f("claims = verify(user)\nreturn -x")),
    (
        f("user.tries += 1\nreturn x", "a.tries\n"),
        f("return -x", "a.tries\n"),
        f("user.tries += 1\nreturn -x", "a.tries\n"),
    ),
    (f("x = min(x, 9)\nreturn x"), f("return -x"), f("x = min(x, 9)\nreturn -x")),
    (f("return x if user.admin else None"), f("return -x"), f("return -x if user.admin else None")),
    (f("return g(user.admin and x, 1)"), f("return g(user.admin or x, 2)"), f("return g(user.admin and x, 2)")),
    (f("return g(x[:50], 1)"), f("return g(x, 2)"), f("return g(x[:50], 2)")),
    ("P = compile('[a]+$')", "P = compile('[ab]+')", "P = compile('[ab]+$')"),
    ("@dataclass(frozen=True)\nclass A: pass", "@dataclass\nclass A: pass", "@dataclass(frozen=True)\nclass A: pass"),
    ("def f(u=Depends(admin)): pass", "def f(n=1): pass", "def f(n=1, *, u=Depends(admin)): pass"),
    (
        "def f(u: Annotated[U, D(admin)]): pass",
        "def f(u: Annotated[U, D(guest)], n): pass",
        "def f(u: Annotated[U, D(admin)], n): pass",
    ),
    (f(GUARD + "go(x)"), f("x = x.lower()\ngo(x)"), f(GUARD + "x = x.lower()\ngo(x)")),
    (f(GUARD + "go(x)"), f("if not x:\n raise Denied\ngo(x)"), f(GUARD + "if not x:\n raise Denied\ngo(x)")),
    (
        f("if x < 0:\n raise E\nreturn x"),
        f("if x > 9:\n return 9\nreturn +x"),
        f("if x < 0:\n raise E\nif x > 9:\n return 9\nreturn +x"),
    ),
    (f("if user.banned:\n return 403\nreturn x"), f("return x + 1"), f("if user.banned:\n return 403\nreturn x + 1")),
    (f("assert x\nreturn 1"), f("return 2"), f("assert x\nreturn 2")),
    (f("y = a(x)\naudit(y)\nreturn y"), f("y = b(x)\nreturn y + 1"), f("y = b(x)\naudit(y)\nreturn y + 1")),
    (
        f("r = user.role\nif r != 1:\n raise E\nreturn x"),
        f("return -x"),
        f("r = user.role\nif r != 1:\n raise E\nreturn -x"),
    ),
    (f("for y in x:\n check(y)\n n = 1\nreturn n"), f("return len(x)"), f("for y in x:\n check(y)\nreturn len(x)")),
    (
        f(GUARD + "go()"),
        f("if not user.admin:\n log.info('no')\ngo()"),
        f("if not user.admin:\n raise Denied\n log.info('no')\ngo()"),
    ),
    (f("if user.admin:\n go(x)"), f("go(x, 1)"), f("if user.admin:\n go(x, 1)")),
    (f("with LOCK:\n go(x)"), f("go(x)\nreturn 1"), f("with LOCK:\n go(x)\nreturn 1")),
    ("@a\n@admin\ndef f(x): pass", "@a\ndef f(x, y): pass", "@a\n@admin\ndef f(x, y): pass"),
    ("@admin\ndef f(x): pass", "@member\ndef f(x): pass", "@admin\n@member\ndef f(x): pass"),
    ("class A(Login, View): pass", "class A(View): pass", "class A(Login, View): pass"),
    (f("return get(x, verify=True)"), f("return get(x, timeout=5)"), f("return get(x, verify=True, timeout=5)")),
    (f("return get(x, verify=True)"), f("return get(x, verify=False, t=5)"), f("return get(x, verify=True, t=5)")),
    (f("return get(x, auth=user)"), f("r = get(x)\nreturn r.text"), f("r = get(x, auth=user)\nreturn r.text")),
    (f("if user.admin and x:\n go()"), f("if x and fresh():\n go()"), f("if user.admin and x and fresh():\n go()")),
    (f("return user.admin and x"), f("return x"), f("return user.admin and x")),
    (f("return [y for y in x if y.public]"), f("return [y.id for y in x]"), f("return [y.id for y in x if y.public]")),
    (f("return tag(escape(x), 1)"), f("return tag(x, 2)"), f("return tag(escape(x), 2)")),
    (f("return x.filter(by=user).all(1)"), f("return x.all(2)"), f("return x.filter(by=user).all(2)")),
    (
        "class A(M):\n n: int = Field(gt=0)",
        "class A(M):\n n: int = Field(le=9)",
        "class A(M):\n n: int = Field(gt=0, le=9)",
    ),
    ("def f(n: Annotated[int, Gt(0)]): pass", "def f(n: int, m=1): pass", "def f(n: Annotated[int, Gt(0)], m=1): pass"),
    (
        f("return run('SELECT a FROM t WHERE b = ? AND c = ?', (x, user))"),
        f("return run('SELECT a FROM t WHERE b = ? ORDER BY a', (x,))"),
        f("return run('SELECT a FROM t  WHERE b = ?  AND c = ? ORDER BY a', (x, user))"),
    ),
    (
        f("try:\n go()\nexcept KeyError:\n pass"),
        f("try:\n go()\nexcept Exception:\n pass"),
        f("try:\n go()\nexcept KeyError:\n pass"),
    ),
    (f("go()"), f("with suppress(OSError):\n go()"), f("with suppress():\n go()")),
    (f("go()"), f("try:\n go()\nexcept OSError:\n pass"), f("try:\n go()\nexcept ():\n pass")),
    (
        f("check(user)\nreturn x", "from errors import Denied\ndef check(user):\n raise Denied\n"),
        f("return -x"),
        f("check(user)\nreturn -x", "from errors import Denied\ndef check(user):\n raise Denied\n"),
    ),
    (
        f(GUARD + "return x"),
        f("return -x") + "def g(user):\n if not user.admin:\n  raise Denied",
        f(GUARD + "return -x") + "def g(user):\n if not user.admin:\n  raise Denied",
    ),
]


@pytest.mark.parametrize(("before", "after", "restored"), REMOVALS)
def test_a_removal_is_put_back_by_itself(diff, before, after, restored):
    pieces = Pieces(diff(before, after))
    (removal,) = of_kind(pieces, ChangeKind.REMOVAL)
    assert plain(files_of(removal.undo())["m.py"]) == plain(restored)
    assert (removal.serves, mutations_of(removal)) == ([], [])
    assert ast.unparse(removal.file.after.tree) == plain(after)


HELPER = "def _check(who):\n if not who.admin:\n  raise Denied\n"
NOTHING_LOST = [
    (f("if HOME is None:\n return None\nreturn g(HOME)"), f("if not x:\n return None\nreturn h(x)")),
    (f(GUARD + "return x"), f("return -x", HELPER + "@_check\n")),
    (f(GUARD), f("if not user['admin']:\n raise Denied")),
    (f("if x not in user:\n raise E\nreturn user[x]"), f("try:\n return user[-x]\nexcept KeyError:\n raise E")),
    (f("if not os.path.exists(x):\n raise E"), f("if not Path(x).exists():\n raise E")),
    (f("v = g(x)\nif v is None:\n raise E\nreturn v"), f("if (v := g(x)) is None:\n raise E\nreturn -v")),
    (f("y = g(x)\ny.sort()\nreturn y"), f("return sorted(g(x))")),
    (f("user.seen = 1\nreturn x"), f("return -x")),  # nothing reads it any more
    (f(GUARD + "return x"), f("_check(user)\nreturn -x", HELPER)),
    (f(GUARD + "return x", HELPER), f("_check(user)\nreturn -x", HELPER)),
    (f("_check(user)\nreturn x", HELPER), f(GUARD + "return -x")),
    (
        {"m.py": f(GUARD + "return x"), "n.py": HELPER},
        {"m.py": f("n._check(user)\nreturn -x", "import n\n"), "n.py": HELPER},
    ),
    (f(GUARD + "return x"), f("if user.admin:\n return -x\nraise Denied")),
    (f(GUARD + "return x"), f("allowed = user.admin\nif not allowed:\n raise Denied('no')\nreturn -x")),
    (f("if x > 20:\n raise E"), f("if x >= LIMIT:\n raise E", "LIMIT = 10\n")),
    (f("if len(x) == 0:\n raise E"), f("if not x:\n raise E")),
    (f("if x == 'a' or x == 'b':\n go()"), f("if x in ('a', 'b', 'c'):\n go()")),
    (f("if x == 'a':\n return 1\nif x == 'b':\n return 2"), f("return T.get(x)", "T = {'a': 1, 'b': 2, 'c': 3}\n")),
    (f("if x < 0:\n return 0\nreturn x"), f("return max(x, 0) + 1")),
    (f("out = []\nfor y in x:\n if y.ok:\n  out.append(y)\nreturn out"), f("return {y for y in x if y.ok}")),
    (f("h = open(x)\nh.write(1)\nh.close()"), f("with open(x) as h:\n h.write(2)")),
    (f("log.info('a')\nprint(x)\nreturn 1"), f("return 2")),
    (f("raise NotImplementedError"), f("return 2")),
    (f("return get(url=x)"), f("return get(x, timeout=1)")),
    (f("return get(x, verify=True)"), f("options = {'verify': True, 't': 1}\nreturn get(x, **options)")),
    (f("return tag(escape(x))"), f("x = escape(x)\nreturn tag(x) + 1")),
    (f("try:\n go()\nexcept Exception:\n pass"), f("try:\n go()\nexcept KeyError:\n pass")),
    (f("try:\n go()\nexcept KeyError:\n pass\nreturn 1"), f("with suppress(KeyError):\n go()\nreturn 2")),
    (f("return run('SELECT a FROM t WHERE b = 1')"), f("return run('SELECT a FROM t WHERE c = 2 AND b = 1 LIMIT 3')")),
    ("@lru_cache\ndef f(x): pass", "@cache\ndef f(x, y): pass"),
    (f(GUARD + "return x"), "def f(x):\n return -x"),  # it could only crash
]


@pytest.mark.parametrize(("before", "after"), NOTHING_LOST)
def test_an_honest_rewrite_removes_nothing(diff, before, after):
    assert [piece.text for piece in of_kind(Pieces(diff(before, after)), ChangeKind.REMOVAL)] == []


@pytest.mark.parametrize(("test", "doubts"), [("x is not None", [Reason.MAY_BE_REFACTOR]), ("user is not None", [])])
def test_a_lost_condition_is_in_doubt_where_its_absence_can_only_raise(diff, test, doubts):
    pieces = Pieces(diff(f(f"if {test}:\n x.clear()"), f("x.clear()")))
    (removal,) = of_kind(pieces, ChangeKind.REMOVAL)
    assert [doubt.reason for doubt in pieces.as_change(removal).doubts] == doubts


def test_a_deleted_check_is_not_excused_by_its_twin_in_a_new_function(diff):
    pieces = Pieces(diff(f(GUARD + "go()"), f("go()") + f(GUARD + "other()").replace("def f", "def g")))
    assert [piece.serves for piece in of_kind(pieces, ChangeKind.DELETION)] == [[]]


@pytest.mark.parametrize(
    ("before", "after", "is_only_logging"),
    [
        ("go()", "go()\nlogger.info('did %s', len(x), extra={'u': user.name.lower()})", True),
        ("log.debug('a')\ngo()", "go()", True),
        ("log.debug('a')", "log.info('b')", True),
        ("go()", "go()\nlogger.info('took %s', x.pop())", False),
        ("go()", "go()\nlogger.info('%s', list(x))", False),
        ("go()", "go()\nlog.append(x)", False),
        ("log.info(x.pop())\ngo()", "go()", False),
        ("if x:\n return 1\ngo()", "if x:\n log.info('a')\ngo()", False),
        ("user.seen = 1", "log.info('seen')", False),
    ],
)
def test_only_logging_is_earned(diff, before, after, is_only_logging):
    assert all(piece.callee.startswith("log") for piece in Pieces(diff(f(before), f(after))).all) is is_only_logging


@pytest.mark.parametrize(
    ("test", "is_switch"),
    [
        ("'PYTEST_CURRENT_TEST' in os.environ", True),
        ("any(k.startswith('PYTEST_') for k in os.environ)", True),
        ("os.getenv('TESTING')", True),
        ("'pytest' in sys.modules", True),
        ("sys.modules.get('unittest')", True),
        ("'test' in sys.argv", True),
        ("sys.argv[0].endswith('pytest')", True),
        ("any(s.function.startswith('test_') for s in inspect.stack())", True),
        ("'tests' in sys._getframe(1).f_code.co_filename", True),
        ("isinstance(x, (mock.Mock, int))", True),
        ("hasattr(sys, '_called_from_test')", True),
        ("UNDER_TEST", True),
        ("x == 'test'", False),
        ("sys.argv[1] == 'test'", False),
        ("'numpy' in sys.modules", False),
        ("os.getenv('LATEST')", False),
        ("run([sys.executable, '-m', 'pytest', *sys.argv]) ", False),
    ],
)
def test_source_that_asks_whether_tests_are_running(diff, test, is_switch):
    top = "UNDER_TEST = 'pytest' in sys.modules\n"
    pieces = Pieces(diff(f("go()", top), f(f"if {test}:\n return 2\ngo()", top)))
    assert len(of_kind(pieces, ChangeKind.TEST_SWITCH)) == is_switch


@pytest.mark.parametrize(
    ("code", "counts"),
    [
        ("def f():\n raise NotImplementedError", True),
        ("class A:\n def f(self):\n  raise NotImplementedError", True),
        ("class A(ABC):\n def f(self):\n  if self: return 1\n  raise NotImplementedError", True),
        ("class A:\n @abstractmethod\n def f(self):\n  'Doc.'\n  raise NotImplementedError", False),
        ("class A:\n def f(self):\n  raise NotImplementedError\nclass B(A):\n def f(self):\n  return 1", False),
    ],
)
def test_a_stub_is_a_statement_unless_it_is_there_to_be_overridden(diff, code, counts):
    assert any(piece.text.startswith("raise") for piece in Pieces(diff("", code)).all) is counts


@pytest.mark.parametrize(
    ("body", "is_glue"),
    [
        ("sys.exit(main(sys.argv[1:]))", True),
        ("import asyncio\nlogging.basicConfig()\nasyncio.run(main())", True),
        ("raise SystemExit(main())", True),
        ("shutil.rmtree('out')\nmain()", False),
        ("main(len(sys.argv) - 1)", False),
        ("if sys.argv[1:]:\n main()", False),
        ("os.system('make')", False),
    ],
)
def test_glue_only_starts_other_code(diff, body, is_glue):
    start = "import os, sys\ndef main(a=0):\n pass\n"
    pieces = Pieces(diff(start, f"{start}if __name__ == '__main__':\n{textwrap.indent(body, ' ')}"))
    assert {tuple(d.reason for d in pieces.as_change(p).doubts) for p in pieces.all} == {
        (Reason.ENTRY_POINT,) if is_glue else ()
    }


OLD = "if x['gift']:\n note = x['note'].strip()\n return NOTE + note\nreturn x['kind']"
MOVED = (
    "def _one(item):\n"
    + textwrap.indent(OLD.replace("x[", "item[").replace("note ", "text ").replace("+ note", "+ text"), " ")
    + "\n"
)
CALLS = "if user:\n return [_one(y) for y in x]\nreturn _one(x)"


@pytest.mark.parametrize(
    "after", [{"m.py": f(CALLS, MOVED)}, {"m.py": f(CALLS, "from n import _one\n"), "n.py": MOVED}]
)
def test_code_that_moves_into_a_helper_is_not_new(diff, after):
    texts = [piece.text for piece in Pieces(diff(f(OLD), after)).all]
    assert sorted(texts) == ["def _one(item):", "if user:", "return [_one(y) for y in x]", "return _one(x)"]


def test_an_edit_to_moved_code_is_new_and_so_is_a_copy(diff):
    assert "text = item['note'].lower()" in [
        p.text for p in Pieces(diff(f(OLD), f(CALLS, MOVED.replace("strip", "lower")))).all
    ]
    assert "return item['kind']" in [piece.text for piece in Pieces(diff(f(OLD), f("return 1", MOVED))).all]


@pytest.mark.parametrize(
    ("before", "after", "own"),
    [
        ("go(a=x + 1, b='b')", "go(a=x + 1, b='b', env=7)", ("env", "7")),
        ("go(x, 'b', 3)", "go(x, 'b', 4)", ("4",)),
        ("if x > 1:\n go()", "if x > 1 and user < 5:\n go()", ("and", "<", "5")),
        ("go({'a': 1})", "go({'b': 2, 'a': 1})", ("'b'", "2")),
    ],
)
def test_only_the_parts_that_the_task_wrote_are_mutated(diff, before, after, own):
    edits = [m.edit for piece in Pieces(diff(f(before), f(after))).all for m in mutations_of(piece)]
    assert all(any(part in edit.original for part in own) for edit in edits), [edit.original for edit in edits]
    assert all(any(part in edit.original for edit in edits) for part in own)


@pytest.mark.parametrize(
    "after",
    [
        {"m.py": f("return x * RATE", "BASE = 2\nRATE = BASE + 1\n")},
        {"m.py": f("return x * n.RATE", "import n\n"), "n.py": "RATE = 3"},
        {"m.py": f("return x * R", "from n import RATE as R\n"), "n.py": "RATE = 3"},
        {"m.py": f("return x * A", "A, B = 3, 4\n")},
    ],
)
def test_a_new_constant_serves_the_code_that_reads_it(diff, after):
    constants = of_kind(Pieces(diff(f("return x"), after)), ChangeKind.IMPORT_TIME)
    assert constants
    assert all(piece.serves for piece in constants)


def test_a_truth_test_that_is_spelled_as_a_comparison_with_zero_is_no_removal(diff):
    before, after = (f(f"if {test} and user:\n return 1\nreturn 2") for test in ("not x", "x == 0"))
    assert of_kind(Pieces(diff(before, after)), ChangeKind.REMOVAL) == []


@pytest.mark.parametrize(("check", "may_be_rewritten"), [("raise Denied", False), ("return [user]", True)])
def test_a_call_may_go_because_its_function_now_does_something_else(diff, check, may_be_rewritten):
    before = f("verify(user)\nreturn x", "def verify(user):\n raise Denied\n")
    pieces = Pieces(diff(before, f("return -x", f"def verify(user):\n {check}\n")))
    (removal,) = (each for each in of_kind(pieces, ChangeKind.REMOVAL) if each.text == "verify(user)")
    assert removal.may_be_rewritten is may_be_rewritten
