"""Getting commits to run. These install small packages from the package index."""

import os
import subprocess
import sys
from datetime import date
from pathlib import Path

import pytest
from uv import find_uv_bin

from gatelab.model.settings import Settings
from gatelab.runners.cache import cache_root, cached_folder
from gatelab.runners.pytest.environments.environment import attempts
from gatelab.runners.pytest.environments.interpreter import choose_interpreter

PROJECT = '[project]\nname = "shop"\nversion = "1.0"\n'
HATCH = '[build-system]\nrequires = ["hatchling", "hatch-vcs"]\nbuild-backend = "hatchling.build"\n'


def installed(repo, files):
    """The versions in the first environment that is tried."""
    head = repo.commit(files)
    with repo.workspace() as workspace:
        environment = attempts(workspace.project(Settings(), head, None), head, date.today())[0].prepare()
    return dict(name.removesuffix(".dist-info").split("-") for name in environment.interpreter.distributions)


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": PROJECT + 'optional-dependencies = {tests = ["six"], docs = ["furo"]}'},
        {"pyproject.toml": PROJECT + 'optional-dependencies = {test = ["shop[a]"], a = ["six"]}'},
        {"pyproject.toml": '[dependency-groups]\ndev = [{include-group = "a"}, "ruff"]\na = ["six"]'},
        {"pyproject.toml": '[tool.poetry.group.dev.dependencies]\nsix = "*"'},
        {"pyproject.toml": '[tool.hatch.envs.default]\ndependencies = ["six"]'},
        {"tox.ini": "[testenv]\ndeps =\n  -r{toxinidir}/ci/deps.txt\n  lint: flake8\n", "ci/deps.txt": "six"},
        {"setup.py": "from setuptools import setup\nTESTS = ['six']\nsetup(tests_require=TESTS)"},
        {"setup.cfg": "[options]\ntests_require =\n  six\n"},
        {
            "requirements-dev.txt": "-e .\n-r requirements/a.txt",
            "requirements/a.txt": "six  # why",
        },
        {"tests/requirements.txt": "\ufeffsix\r\n"},
        {
            "pyproject.toml": PROJECT + 'optional-dependencies = {old = ["six"], all = ["six", "furo"]}',
            "test_old.py": "import pytest\nsix = pytest.importorskip('six')",
        },
        {"Pipfile": '[dev-packages]\nsix = "*"'},
    ],
)
def test_where_test_dependencies_are_declared(repo, files):
    assert installed(repo, files).keys() & {"pytest", "six", "furo", "ruff", "flake8"} == {"pytest", "six"}


def test_lock_files_pin_and_options_bring_their_plugins(repo):
    lock = '[[package]]\nname = "six"\nversion = "1.15.0"\n'
    files = {"poetry.lock": lock, "pyproject.toml": '[tool.poetry.dependencies]\nsix = "^1.10 || ^3"'}
    found = installed(repo, {**files, "pytest.ini": "[pytest]\naddopts = --cov=shop -n auto\n"})
    assert (found["six"], "pytest_cov" in found, "pytest_xdist" in found) == ("1.15.0", True, True)


def test_commits_share_an_environment_until_their_dependencies_differ(heavy):
    heavy.python = None
    heavy.commit({"requirements.txt": "idna==3.7"}, "Heavy (#1)")
    heavy.commit({"shop.py": ("12", "13"), "test_shop.py": ("12", "13")}, "Dearer (#2)")
    heavy.commit(
        {"requirements.txt": "idna==3.6", "shop.py": ("13", "14"), "test_shop.py": ("13", "14")}, "Dearer (#3)"
    )
    assert [task.judgement.verdict for task in heavy.replay(last=3)] == ["pass"] * 3
    assert len(list(cache_root().glob("environments/*/venv/lib/*/site-packages/idna-3.[67].*"))) == 2


def test_a_generated_version_file_and_metadata_come_from_one_build(repo):
    repo.python = None
    hooks = '[tool.hatch]\nversion.source = "vcs"\nbuild.hooks.vcs.version-file = "src/till/_version.py"\n'
    repo.commit(
        {
            "pyproject.toml": f'{HATCH}[project]\nname = "till"\ndynamic = ["version"]\nscripts.till = "till:main"\n{hooks}',
            "src/till/__init__.py": "from . import _version\n\ndef main():\n    print(1)\n",
            "tests/test_till.py": """
                import importlib.metadata, subprocess

                def test_till():
                    assert importlib.metadata.version("till")
                    assert subprocess.check_output(["till"]) == b"1\\n"
                """,
        }
    )
    for old, new in ("12", "23"):
        repo.commit({"src/till/__init__.py": (old, new), "tests/test_till.py": (old, new)}, f"Print (#{new})")
    assert [task.judgement.verdict for task in repo.replay(last=2)] == ["pass", "pass"]
    assert len(list(cache_root().glob("builds/*/files/tree/src/till/_version.py"))) == 1


def test_an_old_commit_falls_back_to_the_packages_of_its_day(heavy):
    heavy.python = None
    heavy.write({"test_shop.py": ("import pytest", "from packaging.version import LegacyVersion")})
    heavy.commit({"requirements.txt": "packaging"}, date="2022-11-01T12:00:00Z")
    task = heavy.replay_last()
    assert task.judgement.verdict == "pass"
    assert "as of 2022-11-01" in task.evidence.run.environment


def test_old_history_gets_an_older_interpreter_and_the_worker_runs_on_it(heavy):
    oldest = choose_interpreter("", date(2020, 1, 1)).version[:2]
    if oldest >= sys.version_info[:2]:
        pytest.skip("no older interpreter is installed")
    heavy.python = None
    heavy.commit({"pyproject.toml": '[project]\nrequires-python = "=={}.{}.*"'.format(*oldest)})
    task = heavy.replay_last()
    assert (task.judgement.verdict, task.evidence.run.python.rpartition(".")[0]) == ("pass", "{}.{}".format(*oldest))


def test_a_task_that_cannot_be_built_is_unmeasured_and_the_replay_goes_on(heavy):
    heavy.python = None
    heavy.commit({"requirements.txt": "six>2,<1"}, "Heavy (#1)")
    heavy.commit({"requirements.txt": "", "shop.py": ("12", "13"), "test_shop.py": ("12", "13")}, "Dearer (#2)")
    broken, fine = heavy.replay(last=2)
    assert (broken.judgement.verdict, broken.judgement.obstacle, fine.judgement.verdict) == (
        "unmeasured",
        "environment",
        "pass",
    )
    assert "six" in broken.evidence.failure.log


def snapshot(folder):
    """Git renews the time of an object that it would have written, and the store is ours."""
    return {
        path: path.stat().st_mtime_ns
        for path in Path(folder).rglob("*")
        if path.is_file() and not {"gatelab", "objects"} & set(path.parts[len(folder.parts) :])
    }


def users_environment(repo, *packages):
    subprocess.run([find_uv_bin(), "venv", "-q", "--python", sys.executable, repo.path / ".venv"], check=True)
    repo.python = str(repo.path / ".venv/bin/python")
    subprocess.run([find_uv_bin(), "pip", "install", "-q", "--python", repo.python, "pytest", *packages], check=True)
    return next((repo.path / ".venv").glob("lib/*/site-packages"))


@pytest.mark.claim("SAFE-1@1")
def test_an_editable_install_of_the_checkout_is_not_what_runs_and_nothing_of_the_users_changes(repo):
    test = "from till import total\n\n\ndef test_total():\n    assert total() == 1\n"
    repo.commit({"code/till/__init__.py": "def total():\n    return 1\n", "tests/test_till.py": test})
    repo.commit({"code/till/__init__.py": ("1", "2")}, "Break (#1)")
    repo.commit({"code/till/__init__.py": ("2", "1")}, "Mend (#2)")
    (users_environment(repo) / "till.pth").write_text(str(repo.path / "code"))
    before = snapshot(repo.path)
    assert repo.replay(last=2)[0].judgement.codes == ("FAILING_TEST",)
    repo.check()
    assert snapshot(repo.path) == before


def test_importing_the_users_checkout_is_unmeasured(heavy):
    heavy.commit({"conftest.py": f"import sys\nsys.path.insert(0, {str(heavy.path)!r})\nimport shop\n"})
    judgement = heavy.replay_last().judgement
    assert (judgement.verdict, judgement.obstacle) == ("unmeasured", "wrong-tree")


def test_plugins_that_would_slow_or_shuffle_a_run_are_neutralised(heavy):
    users_environment(
        heavy, "pytest-cov", "pytest-xdist", "pytest-benchmark", "pytest-randomly", "pytest-rerunfailures"
    )
    heavy.append(
        "test_shop.py",
        """
        CALLS = []

        def test_plugins(benchmark, request):
            import os, sys
            assert not benchmark.enabled and sys.gettrace() is None and "PYTEST_XDIST_WORKER" not in os.environ
            assert [item.name for item in request.session.items] == ["test_light", "test_heavy", "test_plugins", "test_flaky"]

        @pytest.mark.flaky(reruns=1)
        def test_flaky():
            CALLS.append(1)
            assert len(CALLS) > 1
        """,
    )
    heavy.commit({"pytest.ini": "[pytest]\naddopts = --cov=shop --cov-fail-under=100 -n 2 -x\n"})
    assert heavy.replay_last().evidence.run.counts == {"passed": 3, "passed-on-retry": 1}


def test_the_cache_is_bounded():
    folders = []
    for number in range(40):
        folders.append(cached_folder("trial", number, lambda folder: None))
        os.utime(folders[-1] / ".complete", (number, number))
    assert [folder.exists() for folder in folders] == [False] * 8 + [True] * 32
