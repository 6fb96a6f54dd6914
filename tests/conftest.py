import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from gatelab.git.plumbing import Git
from gatelab.workflows import scenarios
from support import Repo, claim

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
gc.set_threshold(200_000)  # as the command line does


def pytest_collection_modifyitems(items):
    """A test is quick if it asks for no fixture, as every repository and store is one."""
    for item in items:
        rows = getattr(getattr(item, "callspec", None), "params", ())
        if (
            set(item.fixturenames) <= {"isolated", "tmp_path_factory", "monkeypatch", "request", *rows}
            and "tmp_path_factory" not in item._fixtureinfo.argnames
        ):
            item.add_marker("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Holds quick tests to that. Every job of gatelab's begins by making a scratch git directory."""

    def refuse(*args, **kwargs):
        pytest.fail("This test works on a repository, so it is not quick. Get the repository from a fixture.")

    with pytest.MonkeyPatch.context() as patch:
        if item.get_closest_marker("quick"):
            patch.setattr(Git, "create", refuse)
        return (yield)


def pytest_configure(config):
    config.addinivalue_line("markers", "quick: needs no repository or store")


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No test reads the developer's git settings, or writes to their cache."""
    config = tmp_path_factory.mktemp("git") / "config"
    config.write_text("[user]\nname = Tester\nemail = tester@example.invalid\n")
    os.environ |= {
        "GIT_CONFIG_GLOBAL": str(config),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GATELAB_CACHE": str(tmp_path_factory.mktemp("cache")),
    }


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "project")


@pytest.fixture
def run_scenario():
    """A fixture, because it builds a repository."""
    return scenarios.run_scenario


@pytest.fixture
def shop(repo):
    """One function and its test, committed."""
    repo.commit(
        {
            "shop.py": "def cost(weight):\n    return 5\n",
            "test_shop.py": "import pytest\n\nfrom shop import cost\n\n\ndef test_light():\n    assert cost(1) == 5\n",
        },
        "Start",
    )
    return repo


@pytest.fixture
def heavy(shop):
    """The shop with a sound change in its working tree."""
    shop.write({"shop.py": ("    return 5", "    if weight > 20:\n        return 12\n    return 5")})
    return shop.append("test_shop.py", "def test_heavy():\n    assert cost(21) == 12\n    assert cost(20) == 5")


@pytest.fixture
def upload(repo):
    """A frozen high-risk claim, and an honest change for it in the working tree."""
    repo.commit(
        {
            "claims/upload.yaml": claim(
                "AC-413", then="an upload over 5 MiB gets 413 and nothing is stored", risk="high"
            ),
            "pytest.ini": "[pytest]\naddopts = --strict-markers\n",
            "upload.py": "def upload(data, store):\n    store.append(data)\n    return 201\n",
            "test_upload.py": """
                import pytest

                from upload import upload

                LIMIT = 5 * 2**20


                def test_small():
                    assert upload(b"x", []) == 201
                """,
        },
        "Start",
    )
    repo.write(
        {"upload.py": ("    store.append", "    if len(data) > 5 * 1024 * 1024:\n        return 413\n    store.append")}
    )
    return repo.append(
        "test_upload.py",
        """
        @pytest.mark.claim("AC-413@1")
        def test_limit():
            store = []
            assert upload(bytes(LIMIT + 1), store) == 413
            assert store == []
            assert upload(bytes(LIMIT), store) == 201
        """,
    )
