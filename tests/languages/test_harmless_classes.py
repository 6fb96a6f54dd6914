"""Each harmless class is held to running both versions, under edits of its kind that may or may not be safe."""

import importlib
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatelab.languages.python.unresolved import unresolved_names
from gatelab.model.change import Harmless

PROJECT = {
    "shelf/__init__.py": "from .core import *\n__version__ = '1.0'\n",
    "shelf/extra.py": "floor = abs\n",
    "shelf/core.py": """\
import dataclasses
from math import floor
from typing import Annotated
__all__ = ['fee', 'spare', 'Row']
FORMAT_VERSION = 1
RATE = 2
Size = int | float
Unit = int | str
@dataclasses.dataclass
class Row:
    n: int = 0
def _half(v: Size):
    'Half.'
    return floor(v / 2)
def spare(v):
    'Shown.'
    return v * RATE
def fee(v, bound: Annotated[int, 5] = 0):
    part = _half(v)
    total = part + RATE  # the sum
    return '%s' % v, total, spare.__doc__, isinstance(v, Unit), FORMAT_VERSION, repr(Row())
""",
    "shelf/use.py": "import shelf\nfrom shelf.core import RATE\ndef run(v):\n    return shelf.fee(v), shelf.spare(RATE), shelf.fee.__annotations__['bound']\n",
}
HALF = "def _half(v: Size):\n    'Half.'\n    return floor(v / 2)\n"
# An edit is a list of replacements, made in every file. The first of each class is safe.
EDITS = {
    Harmless.LAYOUT: [[("  # the sum", "")], [("v * RATE", "(v\n *RATE)")], [("part + RATE  #", "part  # + RATE")]],
    Harmless.DOCSTRING: [[("'Half.'", "'Halves.'")], [("'Shown.'", "'Hidden.'")], [("    'Shown.'\n", "")]],
    Harmless.TYPING: [
        *([("int | float", "float | None")], [("int | str", "str | bytes")], [("v: Size", "v: Optional[int]")]),
        *(
            [("int, 5", "int, 6")],
            [("    n: int = 0", "    n = 0")],
            [("part =", "part: int =")],
            [("(v):", "(v: Row):")],
        ),
    ],
    Harmless.IMPORT: [
        *([("import dataclasses\n", "import dataclasses, os\n")], [("from math import", "from .extra import")]),
        *(
            [("import dataclasses\n", "")],
            [("import dataclasses\n", "import dataclasses\nfrom shelf.use import run\n")],
        ),
    ],
    Harmless.VERSION: [[("'1.0'", "'1.1'")], [("VERSION = 1", "VERSION = 2")]],
    Harmless.EXPORT_LIST: [[("'fee', 'spare'", "'spare', 'fee'")], [("'spare', ", "")], [("'Row'", "'Row', 'gone'")]],
    Harmless.RENAME: [[("_half", "_split")], [("part ", "share ")], [("total", "RATE")], [("def _half", "def _cut")]],
    Harmless.MOVE: [
        [(HALF, ""), ("def fee", f"{HALF}def fee")],
        [(HALF, "from .extra import _half\n"), ("floor = abs\n", f"floor = abs\nSize = int | float\n{HALF}")],
        [("Size = int | float\n", ""), ("def fee", "Size = int | float\ndef fee")],
    ],
    Harmless.REWRITE: [
        *([("    part = _half(v)\n    total = part", "    total = _half(v)")], [("'%s' % v", "f'{v}'")]),
        [("RATE = 2\n", ""), ("* RATE", "* 2"), ("+ RATE", "+ 2")],
    ],
}


def edited(edits):
    files = dict(PROJECT)
    for old, new in (replacement for edit in edits for replacement in edit):
        files = {path: text.replace(old, new) for path, text in files.items()}
    return files


def behaviour(files, folder):
    (folder / "shelf").mkdir()
    for path, text in files.items():
        (folder / path).write_text(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        try:
            return [importlib.import_module("shelf.use").run(value) for value in (7, -3, 2.5)]
        except Exception as error:
            return type(error)
        finally:
            for name in [name for name in sys.modules if name.partition(".")[0] == "shelf"]:
                del sys.modules[name]


@pytest.mark.parametrize("kind", Harmless)
def test_a_harmless_class_keeps_behaviour(diff, tmp_path_factory, kind):
    expected = behaviour(PROJECT, tmp_path_factory.mktemp("base"))
    assert {hunk.harmless for hunk in diff(PROJECT, edited(EDITS[kind][:1])).hunk_of.values()} - {Harmless.IMPORT} <= {
        kind
    }

    @settings(max_examples=25)
    @given(st.lists(st.sampled_from(EDITS[kind]), min_size=1, max_size=2))
    def check(edits):
        files = edited(edits)
        found = diff(PROJECT, files)
        if not any(hunk.needs_claim for hunk in found.hunk_of.values()) and not unresolved_names(found):
            assert behaviour(files, tmp_path_factory.mktemp("head")) == expected

    check()
