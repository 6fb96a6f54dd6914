import pytest

from gatelab.languages.python.unresolved import unresolved_names

START = {
    "app/__init__.py": "",
    "app/core.py": "import math\nBASE = 4\ndef fee():\n return math.pi\n",
    "app/job.py": "from app.core import BASE\nfrom app import core\ndef run():\n return core.fee()\n",
}
CHECKING = "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n from x import T\n"


def found(diff, edits, start=None):
    before = START | (start or {})
    after = {path: text for path, text in (before | edits).items() if text is not None}
    return [(each.path, each.line, each.name) for each in unresolved_names(diff(before, after))]


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ({"app/new.py": "def f(a: Optional[int]): pass"}, [("app/new.py", 1, "Optional")]),
        ({"app/core.py": "BASE = 4\ndef fee():\n return math.pi"}, [("app/core.py", 3, "math")]),
        ({"app/core.py": "def fee(): pass"}, [("app/job.py", 1, "app.core.BASE")]),
        ({"app/core.py": "BASE = 4"}, [("app/job.py", 4, "app.core.fee")]),
        ({"app/core.py": None}, [("app/job.py", 1, "app.core")]),
        ({"app/new.py": "def f():\n from .utils import g"}, [("app/new.py", 2, "app.utils")]),
        ({"app/new.py": "import app.core\napp.core.tax()"}, [("app/new.py", 2, "app.core.tax")]),
        ({"app/__init__.py": "__all__ = ['core', 'gone']"}, [("app/__init__.py", 1, "app.gone")]),
        ({"app/new.py": "from app.core import *\nfee()\ntax()"}, [("app/new.py", 3, "tax")]),
        ({"app/new.py": CHECKING + "def f(a: T): pass"}, [("app/new.py", 4, "T")]),
        ({"app/new.py": CHECKING + "def f():\n return T()"}, [("app/new.py", 5, "T")]),
        ({"app/core.py": "from app.job import run\nBASE = fee = 4"}, [("app/job.py", 1, "app.core.BASE")]),
    ],
)
def test_what_no_longer_resolves(diff, edits, expected):
    assert found(diff, edits) == expected


def test_a_name_that_came_through_two_star_imports(diff):
    start = {"app/__init__.py": "from .a import *", "app/a.py": "__all__ = ['f']\nf = 1", "use.py": "from app import f"}
    assert found(diff, {"app/a.py": "__all__ = []\nf = 1"}, start) == [("use.py", 1, "app.f")]


@pytest.mark.parametrize(
    "edits",
    [
        {"app/new.py": "from os.path import *\njoin('a')"},
        {"app/core.py": "from elsewhere import *"},
        {"app/core.py": "if x := 1:\n BASE = 1\ntry:\n from y import fee\nexcept ImportError:\n fee = None"},
        {"app/core.py": "def __getattr__(name):\n return 1"},
        {"app/core.py": "globals().update(BASE=1, fee=2)\nprint(BASE)"},
        {"app/core.py": "def start():\n global BASE, fee\n BASE = fee = 1"},
        {"app/new.py": "from app._version import version\nfrom . import api_pb2"},
        {"app/new.py": "from app.built import x", ".gitignore": "built.py"},
        {"app/new.py": "from app.fast import x", "app/fast.pyx": ""},
        {"app/new.py": "from app._rust import x", "pyproject.toml": "module-name = 'app._rust'"},
        {"app/new.py": "try:\n from app.local import x\nexcept ImportError:\n x = 1"},
        {"app/new.py": "from app import core\nif hasattr(core, 'x'):\n core.x()\ncore.__file__, core.fee.cache"},
        {"app/new.py": "from app import core\ndef f(core):\n return core.size"},
        {"app/new.py": CHECKING + "def f(a: 'T', b: 'batch'):\n c: T = a"},
        {"app/new.py": "from __future__ import annotations\n" + CHECKING + "@print\ndef f(a: T): pass"},
        {"app/new.py": "import gettext\ngettext.install('a')\n_('x')"},
        {"space/mine.py": "from space.theirs import x"},
        {"app/core.py": "BASE = fee = 4\ndef f():\n from app.job import run"},
        {"app/__init__.py": "from . import core\nfrom .job import run\nfrom app import job"},
    ],
)
def test_no_false_alarm(diff, edits):
    assert found(diff, edits) == []


def test_what_was_broken_before_is_not_the_tasks_even_if_it_moves(diff):
    broken = "def f():\n return unknown\n"
    start = {"app/old.py": f"x = 1\ny = 2\nz = 3\n{broken}", "app/also.py": "from app.core import nothing"}
    edits = {
        "app/old.py": "x = 1\ny = 2\nz = 3\n",
        "app/new.py": broken,
        "app/also.py": "\nfrom app.core import nothing",
    }
    assert found(diff, edits, start) == []
