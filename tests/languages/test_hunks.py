import ast
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatelab.git.layout import Layout, Role
from gatelab.git.plumbing import Git
from gatelab.languages.python.revert import Reverter
from gatelab.languages.python.shape import shape
from gatelab.languages.python.source import Edit
from gatelab.languages.task_diff import TaskDiff
from gatelab.model.settings import Settings


@pytest.fixture(scope="module")
def diff(tmp_path_factory):
    git = Git.create(tmp_path_factory.mktemp("hunks") / "git")

    def between(before, after):
        commits = []
        for side in (before, after):
            files = side if isinstance(side, dict) else {"m.py": side}
            tree = git.tree_with(None, {path: textwrap.dedent(text).encode() for path, text in files.items()})
            commits.append(git.commit_tree(tree, [], "A tree"))
        return TaskDiff(git, *commits, Settings(), "")

    return between


def classes(diff):
    return {str(hunk.harmless or "behavioural") for hunk in diff.hunk_of.values() if not hunk.infrastructure}


DATACLASS = "import dataclasses\n@dataclasses.dataclass\nclass A:\n"
HARMLESS = [
    ("x = 1", "x = (\n  1  # one\n)", "layout"),
    ("def f():\n 'Old.'\n return 1", "def f():\n 'New.'\n return 1", "docstring"),
    ("def f(a):\n return a", "def f(a: int) -> int:\n return a", "typing"),
    ("x = []", "x: list[int] = []", "typing"),
    ("import os\nimport re\nos, re", "import re\nimport os\nos, re", "import"),
    ("import os\ndef f():\n return os.sep", "def f():\n import os\n return os.sep", "import"),
    ("import os", "", "import"),
    ("__version__ = '1.0'", "__version__ = '1.1'", "version"),
    ("__all__ = ['a', 'b']", "__all__ = ['b', 'a']", "export-list"),
    ("def f(a):\n return 'x%s' % a", "def f(a):\n return f'x{a}'", "rewrite"),
    ("def f(a):\n return '{:>3}'.format(a)", "def f(a):\n return f'{a:>3}'", "rewrite"),
    ("def f(a):\n if a:\n  return 1\n else:\n  return 2", "def f(a):\n if a:\n  return 1\n return 2", "rewrite"),
    ("def f(a):\n return a * 2", "FACTOR = 2\ndef f(a):\n return a * FACTOR", "rewrite"),
    ("def f(a):\n b = a\n return b", "def f(a):\n c = a\n return c", "rename"),
    ("def _a():\n return 1\ndef f():\n return _a()", "def _b():\n return 1\ndef f():\n return _b()", "rename"),
    ("def f():\n return 1\ndef g():\n return 2", "def g():\n return 2\ndef f():\n return 1", "move"),
]
BEHAVIOURAL = [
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
    keep = "\ndef other():\n    return 1\n" * 1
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
