"""What kind of gap each piece would be, if no test needed it."""

import textwrap

import pytest

from gatelab.languages.python.pieces import Pieces

TOP = "import analytics, time\n\ndef f(user, rows):\n"
OLD = "if user.kind == 'staff':\n rows = rows[1:]\nreturn rows"


def changes(diff, before, after):
    pieces = Pieces(diff(before, after))
    return [pieces.as_change(piece) for piece in pieces.all]


@pytest.mark.parametrize(
    ("added", "text", "gap"),
    [
        ("if len(rows) > 9:\n raise ValueError", "raise", "error-path"),
        ("if len(rows) > 9:\n print('too many')\n return error_result(rows)", "return", "error-path"),
        ("try:\n user.load()\nexcept OSError:\n return None", "except", "error-path"),
        ("if not rows:\n return []", "return", "error-path"),
        ("if user.is_odd or user.is_old:\n raise ValueError", "user.is_old", "error-path"),
        ("print(f'{len(rows)} rows')", "print", "wording"),
        ("try:\n user.load()\nexcept Exception:\n return None", "except", "small-gap"),
        ("try:\n user.load()\nexcept OSError:\n return True", "except", "small-gap"),
        ("if not user.token:\n return True", "return", "small-gap"),
        ("rows.sort()", "rows.sort", "small-gap"),
        ("time.sleep(1)", "time", "small-gap"),
        ("analytics.track(user)", "analytics", None),
        ("if user.name == 'root':\n return []", "return", None),
        ("if user.is_old or user.id == 777:\n rows = []", "user.id", None),
        ("if user.is_old:\n raise NotImplementedError", "raise", None),
    ],
)
def test_the_kind_of_gap(diff, added, text, gap):
    before, after = (TOP + textwrap.indent(body, " ") for body in (OLD, f"{added}\n{OLD}"))
    assert [each.gap for each in changes(diff, before, after) if each.text.startswith(text)] == [gap]


def test_a_condition_that_base_had_picks_out_nothing_new(diff):
    before = TOP + textwrap.indent(OLD, " ")
    assert [each.gap for each in changes(diff, before, before.replace("1:", "2:"))] == ["small-gap"]


@pytest.mark.parametrize(("edit", "reasons"), [(("Old", "New"), ["wording"]), (("-n", "-m"), [])])
def test_a_help_text_is_wording_in_a_task_of_any_size(diff, edit, reasons):
    before = "@option('-n', help='Old words')\ndef f(n):\n return n\n"
    assert [doubt.reason for doubt in changes(diff, before, before.replace(*edit))[0].doubts] == reasons


@pytest.mark.parametrize(("workflow", "reasons"), [("run: python scripts/lint.py", ["tooling"]), ("run: ruff", [])])
def test_a_script_is_tooling_if_ci_runs_it(diff, workflow, reasons):
    before = {"shop/__init__.py": "", ".github/workflows/ci.yml": workflow, "scripts/lint.py": "LIMIT = 1\n"}
    (change,) = changes(diff, before, {**before, "scripts/lint.py": "LIMIT = 2\n"})
    assert [doubt.reason for doubt in change.doubts] == reasons


def test_an_arm_may_itself_be_a_lambda(diff):
    found = changes(diff, "def f(a):\n return None\n", "def f(a):\n return (lambda: a()) if a else None\n")
    assert "lambda: a()" in [each.text for each in found]
