"""A dependency comes from where the project says, or the task is unmeasured.

The private library has the name of a public package, `inflection`, and other contents.
"""

import re
import subprocess
import sys
import threading
import zipfile
from base64 import b64encode
from datetime import date
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from uv import find_uv_bin

from gatelab.model.errors import Unmeasurable
from gatelab.model.settings import Settings
from gatelab.runners.pytest.environments.environment import attempts
from gatelab.runners.pytest.environments.interpreter import allowed_interpreters
from gatelab.runners.pytest.slot import Slot
from support import Repo

HATCH = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
SHOP = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["inflection"]\n'
POETRY = "[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\n"
LIBRARY = {
    "pyproject.toml": f'{HATCH}[project]\nname = "inflection"\nversion = "0.0.1"\n',
    "inflection/__init__.py": "OURS = True\n",
}
WHEEL = "inflection-0.0.1-py3-none-any.whl"
VIRTUAL = "[tool.uv]\npackage = false\n"
DECLARATIONS = {
    "uv path": {"pyproject.toml": SHOP + VIRTUAL + 'sources.inflection = {path = "libs/ours"}'},
    "uv workspace": {
        "pyproject.toml": SHOP + VIRTUAL + 'workspace.members = ["libs/*"]\nsources.inflection.workspace = true'
    },
    "uv git": {"pyproject.toml": SHOP + VIRTUAL + 'sources.inflection = {git = "GIT"}'},
    "uv wheel": {"pyproject.toml": SHOP + VIRTUAL + f'sources.inflection = {{path = "vendor/{WHEEL}"}}'},
    "uv index": {"pyproject.toml": SHOP + VIRTUAL + '[[tool.uv.index]]\nurl = "INDEX"'},
    "uv named index": {
        "pyproject.toml": SHOP
        + VIRTUAL
        + 'sources.inflection.index = "a"\n[[tool.uv.index]]\nname = "a"\nurl = "INDEX"\nexplicit = true'
    },
    "uv.toml": {"pyproject.toml": SHOP + VIRTUAL, "uv.toml": '[[index]]\nurl = "INDEX"'},
    "poetry source": {
        "pyproject.toml": POETRY
        + 'inflection = {version = "*", source = "Ours"}\n[[tool.poetry.source]]\nname = "Ours"\nurl = "INDEX"\npriority = "explicit"'
    },
    "poetry supplemental": {
        "pyproject.toml": POETRY
        + 'inflection = "^0.0.1"\n[[tool.poetry.source]]\nname = "a"\nurl = "INDEX"\npriority = "supplemental"'
    },
    "poetry url": {"pyproject.toml": POETRY + f'inflection = {{url = "INDEX/inflection/{WHEEL}"}}'},
    "poetry path": {"pyproject.toml": POETRY + 'inflection = {path = "libs/ours", develop = true}'},
    "pdm": {"pyproject.toml": SHOP + VIRTUAL + '[[tool.pdm.source]]\nname = "a"\nurl = "INDEX"'},
    "pipenv": {
        "Pipfile": '[[source]]\nname = "pypi"\nurl = "https://pypi.org/simple"\n[[source]]\nname = "a"\nurl = "INDEX"\n'
        '[packages]\ninflection = {version = "*", index = "a"}'
    },
    "pip index": {"requirements.txt": "--extra-index-url INDEX\ninflection"},
    "pip path": {"requirements.txt": "-e ./libs/ours"},
    "tox": {"tox.ini": "[testenv]\ndeps = inflection\nsetenv = PIP_EXTRA_INDEX_URL = INDEX"},
    "only its name": {"pyproject.toml": SHOP + VIRTUAL},
}


class Index(SimpleHTTPRequestHandler):
    def send_head(self):
        if self.path.startswith("/private/"):
            if self.headers["Authorization"] != f"Basic {b64encode(b'me:s3cret').decode()}":
                return self.send_error(401)
            self.path = self.path.removeprefix("/private")
        return super().send_head()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The library as an index on loopback, as a git repository and as a wheel."""
    folder = tmp_path_factory.mktemp("index")
    (wheel := folder / "inflection" / WHEEL).parent.mkdir()
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("inflection/__init__.py", LIBRARY["inflection/__init__.py"])
        archive.writestr(
            "inflection-0.0.1.dist-info/METADATA", "Metadata-Version: 2.1\nName: inflection\nVersion: 0.0.1\n"
        )
        archive.writestr("inflection-0.0.1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("inflection-0.0.1.dist-info/RECORD", "")
    Repo(folder / "git").commit(LIBRARY)
    with HTTPServer(("127.0.0.1", 0), partial(Index, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield {"INDEX": f"http://127.0.0.1:{server.server_port}", "GIT": (folder / "git").as_uri(), "wheel": wheel}
        server.shutdown()


def declare(repo, served, files):
    return repo.write({n: re.sub(r"\b(INDEX|GIT)\b", lambda m: served[m[0]], text) for n, text in files.items()})


def printed(repo, code="import inflection; print(hasattr(inflection, 'OURS'))"):
    head = repo.commit()
    with repo.workspace() as workspace:
        project = workspace.project(Settings(), head, None)
        slot = Slot(project)
        slot.load(head, attempts(project, head, date.today())[0].prepare())
        return subprocess.check_output([slot.python, "-c", code], env=slot.variables, text=True).strip()


def lock(repo, *options):
    subprocess.run([find_uv_bin(), "lock", "-q", "--python", sys.executable, *options], cwd=repo.path, check=True)


@pytest.mark.parametrize("how", DECLARATIONS)
def test_the_projects_own_library_is_the_one_imported(repo, served, how):
    if how.endswith(("path", "workspace", "its name")):
        repo.write({f"libs/ours/{name}": text for name, text in LIBRARY.items()})
    repo.write({f"vendor/{WHEEL}": served["wheel"].read_bytes()})
    assert printed(declare(repo, served, DECLARATIONS[how])) == "True"


@pytest.mark.parametrize("how", ["uv named index", "uv wheel"])
def test_so_it_is_with_a_lock_file(repo, served, how):
    lock(declare(repo, served, DECLARATIONS[how]).write({f"vendor/{WHEEL}": served["wheel"].read_bytes()}))
    assert printed(repo) == "True"


def test_a_lock_file_is_followed_to_an_index_that_only_its_author_configured(repo, served):
    lock(repo.write({"pyproject.toml": SHOP}), "--index", served["INDEX"])
    assert printed(repo) == "True"


def test_a_lock_file_pins_and_what_it_has_yet_to_learn_is_installed_too(repo):
    lock(repo.write({"pyproject.toml": SHOP.replace("inflection", "six==1.15.0")}))
    repo.write({"pyproject.toml": ('six==1.15.0"', 'six", "iniconfig", "idna"')})
    assert printed(repo, "import idna, pytest, six; print(six.__version__)") == "1.15.0"


def test_an_index_that_the_user_gave_only_to_pip_is_used(repo, served, monkeypatch):
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", served["INDEX"])
    assert printed(repo.write({"requirements.txt": "inflection==0.0.1"})) == "True"


def test_a_private_index_gets_its_credentials_and_the_build_does_not(repo, served, monkeypatch):
    monkeypatch.setenv("UV_INDEX_A_USERNAME", "me")
    monkeypatch.setenv("UV_INDEX_A_PASSWORD", "s3cret")
    index = f'[tool.uv]\nsources.inflection.index = "a"\n[[tool.uv.index]]\nname = "a"\nurl = "{served["INDEX"]}/private"\nexplicit = true'
    setup = "import os, setuptools\nassert 's3cret' not in str(os.environ)\nsetuptools.setup(name='shop', install_requires='inflection'.split())"
    assert printed(repo.write({"pyproject.toml": index, "setup.py": setup})) == "True"


@pytest.mark.parametrize("source", ['{path = "../ours"}', '{path = "OUTSIDE"}', '{index = "empty"}'])
def test_a_source_that_cannot_be_had_is_never_replaced(repo, served, tmp_path, source):
    Repo(tmp_path / "ours").write(LIBRARY)
    index = f'[[tool.uv.index]]\nname = "empty"\nurl = "{served["INDEX"]}/empty"\nexplicit = true'
    source = source.replace("OUTSIDE", str(tmp_path / "ours"))
    with pytest.raises(Unmeasurable, match=r"inflection|ours"):
        printed(repo.write({"pyproject.toml": f"{SHOP}{VIRTUAL}sources.inflection = {source}\n{index}"}))


@pytest.mark.skipif(not any(allowed_interpreters("", 10)), reason="needs Python 3.10")
def test_the_interpreter_is_the_one_in_python_version(repo):
    assert printed(repo.write({".python-version": "3.10\n"}), "import sys; print(sys.version_info[1])") == "10"


def member(name, *needs):
    return f'{HATCH}[project]\nname = "{name}"\nversion = "1"\ndependencies = {list(needs)}\n'


@pytest.mark.parametrize("kind", ["uv workspace", "no root"])
def test_a_task_that_spans_members_is_measured_by_the_tests_of_all(repo, kind):
    repo.python = None
    if kind == "uv workspace":
        repo.write({"pyproject.toml": '[tool.uv]\nworkspace.members = ["packages/*"]\nsources.fees.workspace = true'})
    repo.commit(
        {
            "packages/fees/pyproject.toml": member("fees"),
            "packages/fees/fees/__init__.py": "def fee(weight):\n    return 5\n",
            "packages/fees/tests/test_it.py": "from fees import fee\n\ndef test_fee():\n    assert fee(1) == 5\n",
            "packages/till/pyproject.toml": member("till", "fees"),
            "packages/till/src/till/__init__.py": "from fees import fee\n\ndef total(weight):\n    return fee(weight) + 1\n",
            "packages/till/tests/test_it.py": "from till import total\n\ndef test_total():\n    assert total(1) == 6\n",
        }
    )
    repo.append("packages/till/tests/test_it.py", "def test_heavy():\n    assert total(3) == 16")
    repo.commit({"packages/fees/fees/__init__.py": ("5", "5 * weight")})
    task = repo.replay_last()
    assert (task.judgement.verdict, task.evidence.run.counts) == ("pass", {"passed": 3})
