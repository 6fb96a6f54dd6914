"""The worker uses private parts of pytest, so it is held to plain pytest on the oldest and newest that it supports."""

import subprocess
import sys

import pytest
from uv import find_uv_bin

from support import fails_in_fresh_pytest

SOURCE = '''
LIMIT = 20


def cost(weight):
    """
    >>> cost(0)
    5
    """
    return 12 if weight > LIMIT else 5


def label(weight):
    return weight + 1
'''
TESTS = """
import unittest

import pytest

from shop import cost, label


@pytest.fixture(scope="module")
def heavy():
    return cost(30)


@pytest.mark.parametrize(("weight", "price"), [(1, 5), (20, 5), (25, 12)])
def test_table(weight, price):
    assert cost(weight) == price


class TestClass:
    def test_fixture(self, heavy, tmp_path):
        assert heavy == 12


class Old(unittest.TestCase):
    def test_label(self):
        self.assertTrue(label(5))


@pytest.mark.xfail(strict=True)
def test_known():
    assert cost(1) is None
"""


@pytest.mark.parametrize("requirement", ["pytest==7.0.0", "pytest"])
def test_outcomes_are_those_of_plain_pytest(repo, tmp_path, requirement):
    repo.python = str(tmp_path / "venv/bin/python")
    subprocess.run([find_uv_bin(), "venv", "-q", "--python", sys.executable, tmp_path / "venv"], check=True)
    subprocess.run([find_uv_bin(), "pip", "install", "-q", "--compile", "-p", repo.python, requirement], check=True)
    repo.commit({"shop.py": SOURCE, "test_shop.py": TESTS, "pytest.ini": "[pytest]\naddopts = --doctest-modules\n"})
    rows = repo.mutate("shop.py", operators="mutmut") + repo.mutate("shop.py")[:2]
    assert {row["outcome"] for row in rows} == {"killed", "survived"}
    for row in rows:
        assert fails_in_fresh_pytest(repo.path, row["patch"], repo.python) == (row["outcome"] == "killed"), row
    repo.append("test_shop.py", "def test_more():\n    assert label(5) == 7")
    repo.commit({"shop.py": ("+ 1", "+ 2")})
    assert repo.outcome() == "pass"
