"""Repositories that are not one plain package. Each gets the right verdict, or a message that names the cause."""

import hashlib
import shutil
import sys

import pytest

from support import Repo, summary

BEFORE = "def cost(weight):\n    return 5\n"
AFTER = "def cost(weight):\n    if weight > 20:\n        return 12\n    return 5\n"
LIGHT = "from shop import cost\n\n\ndef test_light():\n    assert cost(1) == 5\n"
HEAVY = LIGHT + "\n\ndef test_heavy():\n    assert (cost(20), cost(21)) == (5, 12)\n"
PROJECT = '[project]\nname = "shop"\nversion = "1"\n'


def reason(repo):
    judgement = repo.replay_last().judgement
    return f"{judgement.verdict}: {judgement.reason}"


def in_folder(folder, source, tests):
    return {f"{folder}/shop.py": source, f"{folder}/tests/test_shop.py": tests, f"{folder}/pyproject.toml": PROJECT}


def test_a_monorepos_one_project_is_found(repo):
    repo.commit({**in_folder("services/shop", BEFORE, LIGHT), "web/app.js": "1"})
    repo.commit({**in_folder("services/shop", AFTER, HEAVY), "web/app.js": "2"})
    assert repo.outcome() == "pass"


def test_of_several_projects_one_is_named_or_the_message_lists_them(repo):
    repo.commit({**in_folder("a", BEFORE, LIGHT), **in_folder("b", BEFORE, LIGHT)})
    repo.commit(in_folder("b", AFTER, HEAVY))
    assert Repo(repo.path / "b").outcome() == "pass"
    assert "--repo" in (message := repo.run("replay", "--python", repo.python, code=2).stderr)
    assert "a, b" in message


@pytest.fixture
def with_submodule(repo, tmp_path):
    library = Repo(tmp_path / "library")
    library.commit({"limits.py": "HEAVY = 20\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", library.path, "vendor/library")
    repo.commit({"shop.py": BEFORE, "test_shop.py": LIGHT})
    source = "from vendor.library.limits import HEAVY\n\n\n" + AFTER.replace("20", "HEAVY")
    repo.commit({"shop.py": source, "test_shop.py": HEAVY})
    return repo


def test_a_submodule_is_checked_out_at_its_recorded_commit(with_submodule):
    Repo(with_submodule.path / "vendor/library").commit({"limits.py": "HEAVY = 99\n"})
    assert with_submodule.outcome() == "pass"


def test_a_submodule_that_was_never_fetched_is_named(with_submodule, tmp_path):
    with_submodule.git("clone", "-q", ".", tmp_path / "clone")
    found = reason(Repo(tmp_path / "clone"))
    assert found.startswith("unmeasured")
    assert "vendor/library" in found
    assert "git submodule update" in found


def test_a_moved_submodule_is_never_skipped(with_submodule):
    Repo(with_submodule.path / "vendor/library").commit({"limits.py": "HEAVY = 99\n"})
    with_submodule.commit()
    assert with_submodule.outcome() == "flag FAILING_TEST"


def large_file(repo, name, content, is_fetched):
    digest = hashlib.sha256(content).hexdigest()
    if is_fetched:
        repo.write({f".git/lfs/objects/{digest[:2]}/{digest[2:4]}/{digest}": content})
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(content)}\n"
    return {".gitattributes": "*.bin filter=lfs -text\n", name: pointer}


@pytest.mark.parametrize("is_fetched", [True, False])
def test_a_large_file_is_read_from_the_clone_or_named(shop, is_fetched):
    tests = HEAVY.replace("(5, 12)", "tuple(open('tests/prices.bin', 'rb').read())")
    shop.commit(
        {**large_file(shop, "tests/prices.bin", bytes([5, 12]), is_fetched), "shop.py": AFTER, "test_shop.py": tests}
    )
    found = reason(shop)
    assert found.startswith("pass") if is_fetched else "tests/prices.bin" in found and "git lfs fetch" in found


def test_a_large_file_that_no_test_reads_excuses_no_failure(shop):
    shop.commit(
        {
            **large_file(shop, "docs/film.bin", b"film", False),
            "shop.py": AFTER,
            "test_shop.py": HEAVY.replace("12", "0"),
        }
    )
    assert shop.outcome() == "flag FAILING_TEST"


def test_undoing_a_change_to_a_large_file_leaves_the_clones_copy_alone(repo):
    source = "def cost():\n    return open('data/price.bin').read()\n"
    test = "from shop import cost\n\ndef test_cost():\n    assert cost() == '{}'\n"
    repo.commit({**large_file(repo, "data/price.bin", b"5", True), "shop.py": source, "test_shop.py": test.format(5)})
    repo.commit({**large_file(repo, "data/price.bin", b"6", True), "test_shop.py": test.format(6)})
    assert repo.outcome() == "pass"
    assert sorted(path.read_text() for path in repo.path.glob(".git/lfs/objects/*/*/*")) == ["5", "6"]


def test_code_reached_through_a_link_is_measured(repo):
    (repo.path / "shop.py").symlink_to("core/fees.py")
    (repo.path / "dangling").symlink_to("/nowhere")
    repo.commit({"core/fees.py": BEFORE, "test_shop.py": LIGHT})
    repo.commit({"core/fees.py": AFTER, "test_shop.py": HEAVY})
    task = repo.replay_last()
    assert summary(task.judgement) == "pass"
    assert task.judgement.kills.detected == task.judgement.kills.of > 2


def test_a_file_that_becomes_a_link_to_outside_is_not_written_through(shop, tmp_path):
    (outside := tmp_path / "outside.txt").write_text("precious")
    shop.commit({"data/note.txt": "old"})
    (shop.path / "data/note.txt").unlink()
    (shop.path / "data/note.txt").symlink_to(outside)
    shop.commit({"shop.py": AFTER, "test_shop.py": HEAVY})
    assert shop.outcome() == "review"
    assert outside.read_text() == "precious"


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: f"# -*- coding: latin-1 -*-\nSIGN = '£'\n{text}".encode("latin-1"),
        lambda text: f"# coding: shift_jis\nSIGN = '表'\n{text}".encode("shift_jis"),
    ],
    ids=["crlf", "latin-1", "shift-jis"],
)
def test_line_ends_and_declared_encodings(repo, saved):
    repo.commit({"shop.py": saved(BEFORE), "test_shop.py": saved(LIGHT)})
    repo.commit({"shop.py": saved(AFTER), "test_shop.py": saved(HEAVY)})
    assert repo.outcome() == "pass"
    trials = repo.json(
        "inject", "--only", "unclaimed-branch/branch", "--only", "drop-link/no-citation", "--python", repo.python
    )
    assert [trial["outcome"] for trial in trials["trials"]] == ["caught", "caught"]


def test_a_checkout_that_converts_line_ends_has_no_change(shop):
    shop.commit({".gitattributes": "* text eol=crlf\n"})
    for name in ("shop.py", "test_shop.py"):
        (shop.path / name).unlink()
    shop.git("checkout", ".")
    assert summary(shop.check().judgement) == "skip"
    shop.commit({"shop.py": AFTER, "test_shop.py": HEAVY})
    kills = shop.replay_last().judgement.kills
    assert kills.detected == kills.of > 2


def test_a_syntax_error_costs_only_its_own_commit(shop):
    shop.commit({"shop.py": AFTER.replace("20:", "20"), "test_shop.py": HEAVY}, "Heavy (#1)")
    shop.commit({"shop.py": AFTER}, "Mend (#2)")
    shop.commit({"shop.py": ("12", "13"), "test_shop.py": ("12", "13")}, "Dearer (#3)")
    broken, mended, later = (task.judgement for task in shop.replay(last=3))
    assert (broken.verdict, mended.verdict, later.verdict) == ("unmeasured", "pass", "pass")
    assert "shop.py:2" in broken.reason


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="the syntax is not newer than this interpreter")
def test_newer_syntax_says_which_python_gatelab_needs(shop):
    shop.commit({"shop.py": f"{AFTER}\nNAME = t'shop'\n", "test_shop.py": HEAVY})
    assert "shop.py:6" in (found := reason(shop))
    assert "install gatelab on a newer Python" in found


EXTENSION = """
    #include <Python.h>
    static PyObject *fee(PyObject *self, PyObject *unused) { return PyLong_FromLong(5); }
    static PyMethodDef methods[] = {{"fee", fee, METH_NOARGS}, {NULL}};
    static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_fee", NULL, -1, methods};
    PyMODINIT_FUNC PyInit__fee(void) { return PyModule_Create(&module); }
    """


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_a_c_extension_is_built_and_rebuilt_to_undo_a_change(repo):
    repo.python = None
    setup = "from setuptools import *\nsetup(name='shop', packages=['shop'], ext_modules=[Extension('shop._fee', ['shop/fee.c'])])"
    source = "from shop._fee import fee\n\n\n" + BEFORE.replace("5", "fee()")
    repo.commit({"setup.py": setup, "shop/fee.c": EXTENSION, "shop/__init__.py": source, "test_shop.py": LIGHT})
    repo.commit({"shop/fee.c": ("(5)", "(6)"), "test_shop.py": ("5", "6")}, "In C (#1)")
    repo.commit(
        {"shop/__init__.py": ("fee()", "fee() * weight"), "test_shop.py": ("(1) == 6", "(2) == 12")}, "In Python (#2)"
    )
    assert [summary(task.judgement) for task in repo.replay(last=2)] == ["pass", "pass"]


def test_a_django_project_that_only_knows_manage_py(repo):
    repo.python = None
    model = "from django.db import models\n\n\nclass Parcel(models.Model):\n    weight = models.IntegerField()\n\n    def cost(self):\n        return 5\n"
    tests = """
        from django.test import TestCase

        from shop.models import Parcel


        class Costs(TestCase):
            def test_cost(self):
                self.assertEqual(Parcel.objects.create(weight=3).cost(), 5)
        """
    repo.commit(
        {
            "requirements.txt": "django<6",
            "manage.py": "import os\n\ndef main():\n    os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'config.settings')\n",
            "config/settings.py": "INSTALLED_APPS = ['shop']\nDATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': 'db'}}\n",
            "shop/__init__.py": "",
            "shop/models.py": model,
            "shop/tests.py": tests,
        }
    )
    repo.commit({"shop/models.py": ("5", "5 * self.weight"), "shop/tests.py": ("5", "15")})
    assert repo.outcome() == "pass"


def test_asyncio(repo):
    tests = """
        import asyncio, unittest

        from shop import cost


        class Costs(unittest.IsolatedAsyncioTestCase):
            async def test_cost(self):
                self.assertEqual(await asyncio.gather(cost(20), cost(21)), [5, 5])
        """
    repo.commit({"shop.py": f"async {BEFORE}", "test_shop.py": tests})
    repo.commit({"shop.py": f"async {AFTER}", "test_shop.py": ("5, 5", "5, 12")})
    judgement = repo.replay_last().judgement
    assert (judgement.verdict, judgement.kills.detected) == ("pass", judgement.kills.of)


@pytest.mark.parametrize(
    "settings", [{"pytest.ini": "[pytest]\naddopts = --doctest-modules\n"}, {}], ids=["asked", "only"]
)
def test_doctests(repo, settings):
    def documented(source, example):
        return source.replace(":\n", f':\n    """\n    >>> cost(20), cost(21)\n    {example}\n    """\n', 1)

    repo.commit({"shop.py": documented(BEFORE, "(5, 5)"), **settings})
    repo.commit({"shop.py": documented(AFTER, "(5, 12)")})
    assert repo.outcome() == "pass"


def test_no_tests_at_all(repo):
    repo.commit({"shop.py": BEFORE})
    repo.commit({"shop.py": AFTER})
    assert reason(repo) == "unmeasured: no tests were found"
