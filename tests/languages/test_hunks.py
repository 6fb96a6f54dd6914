import ast

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatelab.git.layout import Layout, Role
from gatelab.languages.python.revert import Reverter
from gatelab.languages.python.shape import shape
from gatelab.languages.python.source import Edit
from gatelab.model.settings import Settings


def classes(diff):
    return {str(hunk.harmless or "behavioural") for hunk in diff.hunk_of.values() if not hunk.infrastructure}


DATACLASS = "import dataclasses\n@dataclasses.dataclass\nclass A:\n"
CAST = "from typing import cast\ndef f(g, a, b):\n"
HARMLESS = [
    (f"{CAST} return g(a, b)", f"{CAST} return cast(T, g)(a, cast(int, b))", "typing"),
    ("@overload\ndef f(a: int): ...\ndef f(a): pass", "@overload\ndef f(a: str): ...\ndef f(a): pass", "typing"),
    (
        "N: TypeAlias = 'int'\ndef f(a: 'N'): pass",
        "if TYPE_CHECKING:\n N: TypeAlias = int\ndef f(a: 'N'): pass",
        "typing",
    ),
    ("x = 1", "x = (\n  1  # one\n)", "layout"),
    ("def f():\n 'Old.'\n return 1", "def f():\n 'New.'\n return 1", "docstring"),
    ("def f(a):\n return a", "def f(a: int) -> int:\n return a", "typing"),
    ("x = []", "x: list[int] = []", "typing"),
    ("import os\nimport re\nos, re", "import re\nimport os\nos, re", "import"),
    ("import os\ndef f():\n return os.sep", "def f():\n import os\n return os.sep", "import"),
    ("import os", "", "import"),
    ("__version__ = '1.0'", "__version__ = '1.1'", "version"),
    ("__all__ = ['a', 'b']", "__all__ = ['b', 'a']", "export-list"),
    ("def f(a):\n return 'x%s' % (a,)", "def f(a):\n return f'x{a}'", "rewrite"),
    (
        "import typing\nN = typing.List[str]\ndef f(a: N): pass",
        "import typing\nN = list[str] | None\ndef f(a: N): pass",
        "typing",
    ),
    (
        "def f(a):\n 'Old.'\ndef d(g):\n f.__doc__ = g.__doc__",
        "def f(a):\n 'New.'\ndef d(g):\n f.__doc__ = g.__doc__",
        "docstring",
    ),
    ("def f(a):\n pass\npool.submit(f)", "def f(a: int):\n pass\npool.submit(f)", "typing"),
    (
        {"a.py": "__all__ = ['f']\nf = g = 1", "b.py": "from a import *"},
        {"a.py": "__all__ = ['f', 'g']\nf = g = 1", "b.py": "from a import *"},
        "export-list",
    ),
    ("def f(a):\n return '{:>3}'.format(a)", "def f(a):\n return f'{a:>3}'", "rewrite"),
    ("def f(a):\n if a:\n  return 1\n else:\n  return 2", "def f(a):\n if a:\n  return 1\n return 2", "rewrite"),
    ("def f(a):\n return a * 2", "FACTOR = 2\ndef f(a):\n return a * FACTOR", "rewrite"),
    ("def f(a):\n b = a\n return b", "def f(a):\n c = a\n return c", "rename"),
    ("def _a():\n return 1\ndef f():\n return _a()", "def _b():\n return 1\ndef f():\n return _b()", "rename"),
    ("def f():\n return 1\ndef g():\n return 2", "def g():\n return 2\ndef f():\n return 1", "move"),
]


def edited(files, path, old, new):
    assert old in files[path]
    return files, {**files, path: files[path].replace(old, new)}


BEHAVIOURAL = [
    ("from sqlalchemy import cast\nq = cast(u.age, Integer)", "from sqlalchemy import cast\nq = cast(u.id, Integer)"),
    (
        "from ctypes import *\ndef f(a, b):\n return cast(a, P)",
        "from ctypes import *\ndef f(a, b):\n return cast(b, P)",
    ),
    (f"{CAST} return cast(T, g)(a, b)", f"{CAST} return cast(T, g)(0, b)"),
    ("@overload(len)\ndef f(a):\n return lambda a: 1", "@overload(len)\ndef f(a):\n return lambda a: 2"),
    ("def f(a):\n return 'x%s' % a", "def f(a):\n return f'x{a}'"),
    ("def f(a: Annotated[int, Depends(admin)]): pass", "def f(a: Annotated[int, Depends(anyone)]): pass"),
    ("def f(a: Annotated[int, POSITIVE]): pass", "def f(a: int): pass"),
    ("def f(a: conint(gt=0)): pass", "def f(a: conint(gt=-1)): pass"),
    edited({"a.py": "A = Annotated[int, x]\nB = Annotated[int, y]", "b.py": "def f(u: A): pass"}, "b.py", "A", "B"),
    edited(
        {"a.py": "def f(n: int): pass", "b.py": "from fastapi import Depends\nfrom a import f\nDepends(f)"},
        "a.py",
        "int",
        "str",
    ),
    edited({"a.py": "def f():\n 'Old.'", "b.py": "import a\nTEXT = a.f.__doc__"}, "a.py", "Old", "New"),
    edited({"a.py": "def tool(g):\n TOOLS.append(g.__doc__)\n@tool\ndef f():\n 'Old.'"}, "a.py", "Old", "New"),
    edited({"a.py": "N = int | str", "b.py": "from a import N\nisinstance(1, N)"}, "a.py", "str", "bytes"),
    edited({"a.py": "N = int | str\nM = list[N]\nclass A(Model):\n x: M"}, "a.py", "str", "bytes"),
    edited({"a.py": "__all__ = ['f', 'g']\nf = g = 1", "b.py": "from a import *"}, "a.py", ", 'g'", ""),
    edited({"a.py": "f = g = 1", "b.py": "from a import *"}, "a.py", "f =", "__all__ = ['f']\nf ="),
    edited(
        {"a.py": "N = 4\ndef f():\n return N", "b.py": "from a import N"},
        "a.py",
        "N = 4\ndef f():\n return N",
        "def f():\n return 4",
    ),
    (
        {"a.py": "import math\nx = 1\ndef f():\n return math.pi"},
        {"a.py": "from b import f\nx = 1", "b.py": "def f():\n return math.pi"},
    ),
    ("x = 1", "x = 1.0"),
    ("x = 1", "x = True"),
    ("def f(a):\n return '%d' % a", "def f(a):\n return f'{a}'"),
    (DATACLASS + " a: int", DATACLASS + " a: int\n b: int"),
    ("class A(BaseModel):\n a: int = 1", "class A(BaseModel):\n a: str = 1"),
    ("@app.get('/')\ndef f(a: int):\n return a", "@app.get('/')\ndef f(a: str):\n return a"),
    ("from a import f\nf()", "from b import f\nf()"),
    ("pow(2, 3)", "from math import pow\npow(2, 3)"),
    ("import os\ndef f():\n return os.sep", "def f():\n return os.sep"),
    (
        "import os\ndef f():\n return os.sep\ndef g():\n return os.sep",
        "def f():\n import os\n return os.sep\ndef g():\n return os.sep",
    ),
    ("import os\nos.sep", "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n import os\nos.sep"),
    ("", "import plugins.telemetry"),
    ("def f(a):\n return a * 2", "FACTOR = 3\ndef f(a):\n return a * FACTOR"),
    ("", "DEBUG = True"),
    ("VERSION = 1", "VERSION = 2"),
    ("def f(a, b):\n return a", "def f(a, b):\n return b"),
    ("def f(a):\n return a", "def f(b):\n return b"),
    ("def f():\n a = 1\n b = 2\n return a", "def f():\n b = 1\n a = 2\n return a"),
    ("def f():\n a = 1\n return a + n", "def f():\n n = 1\n return n + n"),
    ("def f():\n return [a for a in a]", "def f():\n return [b for b in b]"),
    ("def f():\n a = 1\n return locals()", "def f():\n b = 1\n return locals()"),
    ("def _a():\n return 1\nx = getattr(m, '_a')", "def _b():\n return 1\nx = getattr(m, '_a')"),
    ("def f():\n a()\n b()", "def f():\n b()\n a()"),
    ("@r\ndef f():\n pass\n@r\ndef g():\n pass", "@r\ndef g():\n pass\n@r\ndef f():\n pass"),
    ("def f():\n global a\n a = 1", "def f():\n a = 1"),
    ("def f(a):\n if a:\n  g()\n else:\n  h()", "def f(a):\n if a:\n  g()\n h()"),
]


@pytest.mark.parametrize(("before", "after", "kind"), HARMLESS)
def test_harmless_edits(diff, before, after, kind):
    assert classes(diff(before, after)) == {kind}


@pytest.mark.parametrize(("before", "after"), BEHAVIOURAL)
def test_edits_that_only_look_harmless(diff, before, after):
    assert "behavioural" in classes(diff(before, after))


def test_a_function_can_move_to_another_file(diff):
    body = "def total(prices):\n    return math.fsum(prices)\n"
    keep = "\ndef other():\n    return 1\n"
    before = {"p/__init__.py": "", "p/a.py": f"import math\n{body}{keep}", "p/c.py": "from p.a import total\ntotal([])"}
    after = {**before, "p/a.py": keep, "p/b.py": f"import math\n{body}", "p/c.py": "from p.b import total\ntotal([])"}
    assert "behavioural" not in classes(diff(before, after))
    assert "behavioural" in classes(diff(before, {**after, "p/b.py": f"import cmath as math\n{body}"}))


def test_a_hunk_keeps_its_identity_when_its_file_is_renamed(diff):
    before, after = "def f():\n    x = 1\n    y = 2\n    return 1\n", "def f():\n    x = 1\n    y = 2\n    return 2\n"
    (in_place,), (renamed,) = (
        [hunk for hunk in diff({"a.py": before}, {name: after}).hunk_of.values() if hunk.needs_claim]
        for name in ("a.py", "b.py")
    )
    assert (renamed.id, renamed.symbol, renamed.line, renamed.path) == (in_place.id, "f", 4, "b.py")


@pytest.mark.parametrize(
    ("path", "role"),
    [
        ("src/p/core.py", Role.SOURCE),
        ("src/p/testing/helpers.py", Role.SOURCE),
        ("scripts/deploy.py", Role.SOURCE),
        ("src/p/rates.json", Role.DATA),
        ("src/p/templates/mail.md", Role.DATA),
        ("web/app.js", Role.DATA),
        ("src/p/tests/test_core.py", Role.TEST),
        ("conftest.py", Role.TEST),
        ("tests/cases.json", Role.TEST_DATA),
        ("claims/a/b.yaml", Role.CLAIMS),
        ("docs/conf.py", Role.INFRASTRUCTURE),
        ("setup.py", Role.INFRASTRUCTURE),
        (".github/workflows/ci.yml", Role.INFRASTRUCTURE),
    ],
)
def test_roles(path, role):
    assert Layout(Settings(), "", {"src/p/__init__.py", path}).role(path) is role


_simple = st.sampled_from(["a = 1", "a = 2", "b = a", "g(a)", "return a", "h()", "a += 1"])
_headers = st.sampled_from(["if a:", "if b:", "for a in b:", "with g():", "try:", "while b:"])


def _compound(header, body, tail):
    indented = [f" {line}" for line in body]
    rest = ["except E:" if header == "try:" else "else:", *(f" {line}" for line in tail)]
    return [header, *indented, *(rest if header == "try:" or (header != "with g():" and len(tail) > 1) else [])]


def _blocks(statements):
    return st.lists(statements, min_size=1, max_size=3).map(lambda groups: [line for group in groups for line in group])


_bodies = _blocks(
    st.recursive(
        _simple.map(lambda line: [line]), lambda s: st.builds(_compound, _headers, _blocks(s), _blocks(s)), max_leaves=6
    )
)
_modules = _bodies.map(lambda lines: "def f(a, b):\n" + "".join(f" {line}\n" for line in lines))


@given(_modules, _modules)
def test_reverting_every_hunk_gives_base_back(diff, before, after):
    found = diff(before, after)
    splices = [splice for file in found.sources for splice in file.splices if splice.harmless in (None, "rewrite")]
    for splice in splices:
        splice.harmless = None
    variant = Reverter(found).revert(splices) if splices else {"m.py": after}
    files = variant.files() if isinstance(variant, Edit) else variant
    assert shape(ast.parse(files["m.py"])) == shape(ast.parse(before))


def test_an_added_handler_with_no_name_is_a_hunk(shop):
    shop.commit({"shop.py": "def cost(weight):\n    try:\n        return 5\n    except KeyError:\n        return 0\n"})
    shop.commit({"shop.py": ("    except KeyError:", "    except OSError:\n        raise\n    except KeyError:")})
    assert [hunk.symbol for hunk in shop.replay_last().evidence.hunks] == ["cost"]


def test_a_hunk_shows_the_real_lines(diff):
    top, middle = "".join(f"a{n} = {n}\n" for n in range(5)), "".join(f"b{n} = {n}\n" for n in range(9))
    before = f"{top}def f():\n    return (  1 )  # one\n{middle}gone( 1 )\nlast = 0\n"
    after = f"{top}def f():\n    x = 2\n    return x + g()\n{middle}last = 0\n"
    edit, deletion = diff(before, after).hunk_of.values()
    assert (edit.before, deletion.before) == ("    return (  1 )  # one", "gone( 1 )")
    assert edit.patch.split("\n") == [
        *("@@ -4,7 +4,8 @@", " a3 = 3", " a4 = 4", " def f():", "-    return (  1 )  # one"),
        *("+    x = 2", "+    return x + g()", " b0 = 0", " b1 = 1", " b2 = 2"),
    ]
    assert deletion.patch == "@@ -14,5 +15,4 @@\n b6 = 6\n b7 = 7\n b8 = 8\n-gone( 1 )\n last = 0"


def test_each_definition_of_a_new_file_shows_its_own_lines(diff):
    hunks = diff({}, "def f():\n    pass\ndef g():\n    pass\n").hunk_of.values()
    assert [hunk.patch for hunk in hunks] == [
        "@@ -0,0 +1,2 @@\n+def f():\n+    pass",
        "@@ -0,0 +3,2 @@\n+def g():\n+    pass",
    ]


def test_a_whole_file_hunk_counts_what_it_cuts_and_shows_no_secrets(diff):
    secret, test = diff({}, {".env": "TOKEN=1\n", "test_m.py": "x = 1\n" * 250}).hunk_of.values()
    assert secret.patch == ""
    assert test.patch.startswith("@@ -0,0 +1,250 @@\n+x = 1\n")
    assert test.patch.endswith("\n... 51 more lines")


def test_a_renamed_file_keeps_its_old_path(diff):
    (hunk,) = diff({"a.toml": "x = 1\n"}, {"b.toml": "x = 1\n"}).hunk_of.values()
    assert (hunk.old_path, hunk.path) == ("a.toml", "b.toml")
