"""A result that is reused must be the one that a run with no cache gives."""

import random
from contextlib import contextmanager
from dataclasses import replace
from datetime import date

import pytest

from gatelab.languages.python.source import Edit, SourceFile
from gatelab.model.outcomes import Result
from gatelab.model.settings import Settings
from gatelab.runners.pytest import reuse
from gatelab.runners.pytest.baseline import trace
from gatelab.runners.pytest.engine.engine import Engine
from gatelab.runners.pytest.establishing import establish_baseline
from gatelab.runners.pytest.probe_plan import ProbePlan
from gatelab.runners.pytest.session import Session
from gatelab.runners.pytest.suite import Suite

SOURCE = """\
import decimal, mimetypes, os
from functools import cache

LIMIT = 5
SEEN = []

def fee(n):
    return n * 2 if n < LIMIT else 0

@cache
def rate():
    return 3 + len(SEEN)

def store(db):
    db.execute("insert into t values (4)")

def setting():
    return os.getenv("MODE"), decimal.getcontext().prec, mimetypes.types_map.get(".q1")
"""
CONFTEST = """\
import sqlite3, pytest

@pytest.fixture(scope="session")
def db():
    db = sqlite3.connect(":memory:")
    db.execute("create table t (n)")
    return db
"""
MUTANTS = [("* 2", "* 3"), ("n < LIMIT", "n <= LIMIT"), ("3 +", "4 +"), ("(4)", "(5)"), ("= 5", "= 6")]
BODIES = [
    "assert m.fee(1) == 2",
    "assert m.fee(5) == 0",
    "m.fee(1)",
    "assert m.fee(EXPECTED) == 2",
    "assert m.rate() == 3",
    "m.rate()",
    "m.SEEN.append(1)",
    "assert not m.SEEN",
    "m.store(request.getfixturevalue('db'))",
    "assert (4,) in request.getfixturevalue('db').execute('select n from t')",
    "assert m.setting() == (None, 28, None)",
    "m.os.environ['MODE'] = 'on'",
    "m.decimal.getcontext().prec = 3",
    "m.mimetypes.types_map['.q1'] = 'a/b'",
    "assert 'good' in open('README.md').read()",
    "assert 'SEEN' not in open('test_b.py').read()",
    "assert len(m.os.listdir('.')) < 9",
    "assert False",
]
HEADS = ["EXPECTED = 1", "EXPECTED = 2", "EXPECTED = 1; m.os.environ['MODE'] = 'on'", "EXPECTED = 1; m.LIMIT = 6"]


class Project:
    """Test files that random edits keep valid."""

    def __init__(self, seed):
        self.chance, self.count = random.Random(seed), 0
        self.heads, self.others = {}, {"m.py": SOURCE, "conftest.py": CONFTEST, "README.md": "good"}
        self.tests = {path: [self._new_test() for _ in range(4)] for path in ("test_a.py", "test_b.py")}

    def _new_test(self):
        self.count += 1
        return f"def test_{self.count}(request):\n    {self.chance.choice(BODIES)}\n"

    def edit(self):
        chance = self.chance
        tests = self.tests[path := chance.choice(sorted(self.tests))]
        kind = chance.choice(["add"] * 5 + ["replace", "remove", "head", "file", "prose", "source", "nothing"])
        if kind in ("replace", "remove") and len(tests) > 1:
            del tests[chance.randrange(len(tests))]
        if kind in ("add", "replace"):
            tests.insert(chance.choice([len(tests), chance.randrange(len(tests))]), self._new_test())
        elif kind == "head":
            self.heads[path] = chance.choice(HEADS)
        elif kind == "file":
            self.tests[f"test_{chance.choice('0z')}{self.count}.py"] = [self._new_test()]
        elif kind == "prose":
            self.others["README.md"] = chance.choice(["good", "bad"]) + str(self.count)
        elif kind == "source":
            self.others["m.py"] = SOURCE.replace("else 0", f"else {chance.randrange(2)}")

    def files(self):
        return self.others | {
            path: "\n".join(["import m", self.heads.get(path, HEADS[0]), *tests]) for path, tests in self.tests.items()
        }


@contextmanager
def suite_on(repo, head, is_fresh=False):
    with repo.workspace() as workspace:
        project = replace(workspace.project(Settings(), head, repo.python), is_fresh=is_fresh)
        with Suite(project) as suite:
            _, session = establish_baseline(suite, head, date.today(), ProbePlan(), lambda _: False)
            session.close()
            yield suite


def answers(suite, files):
    """Each test's result, the tests that reach each site, and whether each mutant is detected."""
    source = SourceFile("m.py", files["m.py"].encode())
    with suite.slot.altered({path: text.encode() for path, text in files.items()}, hold=True):
        baseline, parent = trace(suite, ProbePlan({source: source.sites_within(source.tree)}))
        with Engine(suite, baseline, parent) as engine:
            passed, outcomes = baseline.with_result(Result.PASSED), []
            for old, new in MUTANTS:
                start = source.text.index(old)
                edit = Edit(source, start, start + len(old), new, source.statement_at(source.line_at(start)))
                outcomes += [engine.judge(edit, tests).outcome.is_detected for tests in (passed[-2:], passed)]
    return {key: run.result for key, run in baseline.runs.items()}, dict(baseline.tests_by_site), outcomes


@pytest.fixture
def tests_run(monkeypatch):
    """Every test that a session is asked to run. No suite counts as too quick to be worth reusing."""
    asked, run = [], Session.run
    monkeypatch.setattr(reuse, "QUICK_SUITE_SECONDS", 0)
    monkeypatch.setattr(Session, "run", lambda self, tests, *a, **k: asked.extend(tests) or run(self, tests, *a, **k))
    return asked


@pytest.mark.parametrize("seed", [0])
def test_after_random_edits_the_answers_are_those_of_a_cold_run(repo, tmp_path, monkeypatch, tests_run, seed):
    project = Project(seed)
    head = repo.commit({"test_start.py": "def test_start():\n    pass\n"})
    with suite_on(repo, head) as warm, suite_on(repo, head, is_fresh=True) as cold:
        for _ in range(8):
            monkeypatch.setenv("GATELAB_CACHE", str(tmp_path / "warm"))
            reused = answers(warm, project.files())
            monkeypatch.setenv("GATELAB_CACHE", str(tmp_path / "cold"))
            assert reused == answers(cold, project.files()), project.files()
            project.edit()


def test_after_one_more_test_only_that_one_runs(repo, tests_run):
    files = {"m.py": SOURCE, "test_a.py": "import m\n\ndef test_fee():\n    assert m.fee(1) == 2\n"}
    with suite_on(repo, repo.commit(files)) as suite:
        before = answers(suite, files)[2]
        tests_run.clear()
        assert (answers(suite, files)[2], tests_run) == (before, [])
        files["test_a.py"] += "\ndef test_limit():\n    assert m.fee(5) == 0\n"
        with suite.slot.altered({"test_a.py": files["test_a.py"].encode()}, hold=True):
            source = SourceFile("m.py", SOURCE.encode())
            trace(suite, ProbePlan({source: source.sites_within(source.tree)}))[1].close()
        assert set(tests_run) == {("test_a.py::test_limit", 1)}
        assert (before[2], answers(suite, files)[2][2]) == (False, True)


def test_mutate_again_runs_nothing_unless_a_file_elsewhere_changed_or_it_is_told_to(shop, tmp_path, tests_run):
    (price := tmp_path / "price").write_text("5")
    shop.write({"test_shop.py": ("== 5", f"in eval(open({str(price)!r}).read() + ',')")})
    first = shop.mutate()
    tests_run.clear()
    assert (shop.mutate(), tests_run) == (first, [])
    price.write_text("5, 6")
    assert [mutant["outcome"] for mutant in first + shop.mutate()] == ["killed", "survived"]
    assert "Mutants" not in shop.run("mutate", "--python", shop.python).stderr
    assert "Mutants" in shop.run("mutate", "--python", shop.python, "--fresh").stderr
