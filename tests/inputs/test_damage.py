"""Whatever is done to a file, its reader gives a result or an error that names it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatelab.gate.enforcement import in_force
from gatelab.inputs.project_files import ProjectFiles
from gatelab.model.errors import Unmeasurable, UsageError
from gatelab.runners.pytest.environments.declared import read_declared
from gatelab.runners.pytest.environments.requirements import choose_requirements
from gatelab.scenarios.scenario import read_scenario
from gatelab.workflows.receipts import read_receipt
from support import ROOT

WAIVER = '[[waiver]]\nowner = "a"\nreason = "b"\ngranted = 2027-01-01\nexpires = 2027-01-02T10:00:00Z\ncode = "WEAK_ORACLE"\n'
RULES = {
    "settings": 'setup = ["a"]\nenv = {A = 1}\ntest_timeout = 5\nsource = ["a/*"]\n[[generated]]\npaths = ["a"]\ngenerator = "b"\n',
    "policy": 'version = "a"\nmode = "warn"\nmin_kill_rate = 0.5\n[rules]\nharmless = ["move"]\n',
    "waivers": WAIVER,
    "approvals": '[[approval]]\nclaim = "a/b@1"\ndigest = "c"\nby = "d"\nat = 2027-01-01\n',
}
DECLARATIONS = {
    "pyproject.toml": '[project]\nname = "a"\nrequires-python = ">=3"\ndependencies = ["b"]\n[dependency-groups]\ndev = [{include-group = "c"}]\n[tool.poetry.dependencies]\npython = "^3.9"\nd = {version = "~1.2"}\n',
    "tox.ini": "[testenv]\ndeps =\n  {[a]deps}\n  -r r.txt\nsetenv =\n  A = {env:A:1}\n[a]\ndeps = {[b]deps}\n[b]\ndeps = c\n",
    "setup.py": "A = ['b']\nsetup(install_requires=A, python_requires='>=3')\n",
    "requirements.txt": "-r requirements.txt\n-c b.txt\n-e .[test]\na>=1 --hash=sha256:0\n",
    "uv.lock": '[[package]]\nname = "a"\nversion = "1"\n',
}
PIECES = [*"[]{}=\"'.,:-#*!\\\n\0 ", "1", "9999", "true", "nan", "[]", "{}", '""', "a", "&a", "*a", "null", "\ufeff"]


def damaged(text):
    def apply(edits):
        result = text
        for place, length, pieces in edits:
            result = result[:place] + "".join(pieces) + result[place + length :]
        return result.encode()

    edit = st.tuples(st.integers(0, len(text)), st.integers(0, 8), st.lists(st.sampled_from(PIECES), max_size=3))
    return st.lists(edit, min_size=1, max_size=3).map(apply)


def read_rules(kind, data):
    return getattr(ProjectFiles(lambda name: data, lambda name: "file"), kind)()


@pytest.mark.parametrize("kind", RULES)
@given(data=st.data())
def test_rule_files(kind, data):
    try:
        found = read_rules(kind, data.draw(damaged(RULES[kind])))
    except UsageError as error:
        assert str(error).startswith("file:")
    else:
        assert type(found) is type(read_rules(kind, RULES[kind].encode()))


@pytest.mark.parametrize(
    ("read", "sample"),
    [(read_scenario, "scenarios/controls.yaml"), (read_receipt, "tests/store/format-1/receipt.json")],
)
@given(data=st.data())
@settings(max_examples=60)
def test_scenarios_and_receipts(tmp_path, read, sample, data):
    (path := tmp_path / "file").write_bytes(data.draw(damaged((ROOT / sample).read_text())))
    try:
        assert type(read(path)) is type(read(ROOT / sample))
    except UsageError as error:
        assert str(error).startswith(f"{path}:")


class OneFile:
    def __init__(self, name, data):
        self.contents = {name: data}

    def files(self, commit):
        return self.contents

    def read_files(self, commit, paths):
        return {path: self.contents[path] for path in paths if path in self.contents}

    def grep(self, commit, pattern):
        return []


@pytest.mark.parametrize("name", DECLARATIONS)
@given(data=st.data())
def test_a_projects_declarations(name, data):
    try:
        declared = read_declared(OneFile(name, data.draw(damaged(DECLARATIONS[name]))), "", "")
    except Unmeasurable as error:
        assert str(error).startswith(name)
    else:
        assert "pytest" in choose_requirements(declared, everything=False).lines


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a." * 100_000 + "b = 1", "limit of 40 levels"),
        ("setup = " + "[" * 100_000, "not valid TOML"),
        ("test_timeout = " + "9" * 10_000, "not valid TOML"),
        ("a" * 1_000_000 + " = 1", "unknown key"),
        ("#" * (6 << 20), "limit of 5 MiB"),
    ],
    ids=["dotted", "brackets", "digits", "key", "size"],
)
def test_past_a_limit_the_message_is_short(text, cause):
    with pytest.raises(UsageError, match=cause) as refused:
        read_rules("settings", text.encode())
    assert len(str(refused.value)) < 1000


def test_a_waiver_needs_its_reason_and_may_have_any_date():
    with pytest.raises(UsageError, match="waiver 2 needs"):
        read_rules("waivers", (WAIVER + WAIVER.replace('"b"', '" "')).encode())
    (waiver,) = read_rules("waivers", WAIVER.replace("2027-01-01", "9999-12-31T23:59:59-10:00").encode())
    assert not in_force(waiver, waiver.expires)
