"""`check` on a change of the size that agents make: 30 handlers, whose tests each need a fixture of 0.1 s."""

import json

from benchmarks.harness import GATELAB, environment, new_repository, print_table, timed

HANDLERS = 30
CONFTEST = """\
import sqlite3
import time

import pytest


@pytest.fixture
def db():
    time.sleep(0.1)
    connection = sqlite3.connect(":memory:")
    connection.execute("create table orders (kind, cents)")
    yield connection
    connection.close()
"""
HANDLER = """

def order_{n}(db, amount):
    if amount <= 0:
        return 400, 0
    cents = amount * {rate}
    if amount > {limit}:
        cents -= {n} + 1
    db.execute("insert into orders values (?, ?)", ({n}, cents))
    return 201, cents
"""
TESTS = """

def test_{n}_refuses_nothing(db):
    assert handlers.order_{n}(db, 0) == (400, 0)
    assert db.execute("select * from orders").fetchall() == []


def test_{n}_stores_an_order(db):
    assert handlers.order_{n}(db, 1) == (201, {rate})
    assert db.execute("select * from orders").fetchall() == [({n}, {rate})]


def test_{n}_gives_a_discount(db):
    assert handlers.order_{n}(db, {limit} + 1) == (201, ({limit} + 1) * {rate} - {n} - 1)
    assert handlers.order_{n}(db, {limit}) == (201, {limit} * {rate})
"""
OLD_TESTS = """\
import pytest

from shop import stock


@pytest.mark.parametrize("n", range(15))
def test_count(db, n):
    assert stock.count(db) == 0
"""
ONE_MORE_TEST = """

def test_a_negative_amount(db):
    assert handlers.order_7(db, -1) == (400, 0)
"""


def make_project(folder):
    """Base is committed, and the change is in the working tree."""
    files = {
        "pytest.ini": "[pytest]\npythonpath = .\n",
        "shop/__init__.py": "",
        "shop/stock.py": 'def count(db):\n    return db.execute("select count(*) from orders").fetchone()[0]\n',
        "tests/conftest.py": CONFTEST,
        "tests/test_stock.py": OLD_TESTS,
    }
    new_repository(folder, files)
    values = [{"n": n, "rate": n + 2, "limit": n + 10} for n in range(HANDLERS)]
    (folder / "shop/handlers.py").write_text("".join(HANDLER.format(**each) for each in values).lstrip())
    tests = "".join(TESTS.format(**each) for each in values)
    (folder / "tests/test_handlers.py").write_text(f"from shop import handlers\n{tests}")
    return folder


def speed(work, options):
    python, folder = environment(work / "env-plain", ["pytest"]), make_project(work / "handlers")
    plain = timed(python, "-m", "pytest", "-q", cwd=folder)[0]
    rows = []
    for title, addition in (("First", ""), ("After adding one test", ONE_MORE_TEST)):
        with (folder / "tests/test_handlers.py").open("a") as file:
            file.write(addition)
        seconds, done = timed(
            *GATELAB, "check", "--base", "main", "--python", python, "--jobs", 1, "--json", cwd=folder
        )
        rows.append((title, json.loads(done.stdout)["tasks"][0]["verdict"], seconds, plain, seconds / plain))
    print_table("30 handlers", ["`check`", "Verdict", "Seconds", "Plain pytest, s", "Plain runs"], rows)
