"""Real repositories for tests, and the ways to run gatelab on them."""

import json
import os
import re
import subprocess
import sys
import textwrap
import venv
from functools import cache
from importlib import metadata
from pathlib import Path

from gatelab.git.tasks import Selection
from gatelab.languages.python.mutants.generate import Operators
from gatelab.report.mutants import mutant_rows
from gatelab.workflows.check import check
from gatelab.workflows.mutate import mutate
from gatelab.workflows.replay import replay
from gatelab.workflows.workspace import open_workspace

ROOT = Path(__file__).parents[1]
NEEDS_A_LIBRARY = re.compile(r"hypothesis|pytest.bdd|typeguard|dependency|xdist|anyio|numpy|polars|yaml\b|-n ")


@cache
def lean_python():
    """It has pytest and no plugin, and so starts in less than half the time."""
    folder = Path(os.environ["GATELAB_CACHE"], "lean")
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    for name in ("pytest", "pluggy", "iniconfig", "packaging", "pygments"):
        distribution = metadata.distribution(name)
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            (packages / top).symlink_to(distribution.locate_file(top))
    return str(folder / "bin/python")


def gatelab(*arguments, code=0, cwd=None, env=None, stdin=""):
    command = [sys.executable, "-m", "gatelab", *map(str, arguments)]
    done = subprocess.run(
        command, cwd=cwd, env={**os.environ, **(env or {})}, input=stdin, capture_output=True, text=True
    )
    assert done.returncode == code, done.stdout + done.stderr
    return done


def claim(id="AC-1", revision=1, spec="file-upload", then="it works", evidence="unit-test", **optional):
    fields = {
        "schema": "acceptance-claim.v1",
        "specId": spec,
        "specVersion": 1,
        "claimId": id,
        "claimRevision": revision,
        "given": "a service",
        "when": "it is called",
        "then": then,
        "evidence": f"[{evidence}]",
        **optional,
    }
    return "---\n" + "".join(f"{key}: {value}\n" for key, value in fields.items())


class Repo:
    def __init__(self, path):
        self.path = path
        self.python = sys.executable
        if not path.exists():
            self.python = lean_python()  # until a file is written that needs more
            path.mkdir(parents=True)
            self.git("init", "-q", "-b", "main")

    def git(self, *arguments, env=None):
        command = ["git", "-C", self.path, *map(str, arguments)]
        return subprocess.run(
            command, check=True, capture_output=True, text=True, env={**os.environ, **(env or {})}
        ).stdout.strip()

    def write(self, files):
        """Text is dedented, bytes are kept, a pair is replaced in the file, and None deletes it."""
        for name, content in files.items():
            self._notice_libraries(content)
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            elif isinstance(content, tuple):
                assert content[0] in path.read_text()
                path.write_text(path.read_text().replace(*content))
            else:
                path.write_bytes(
                    content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode()
                )
        return self

    def _notice_libraries(self, content):
        if self.python == lean_python() and NEEDS_A_LIBRARY.search(str(content)):
            self.python = sys.executable

    def append(self, name, text):
        self._notice_libraries(text)
        path = self.path / name
        path.write_text(f"{path.read_text()}\n\n{textwrap.dedent(text).strip()}\n")
        return self

    def commit(self, files=None, title="A change", date=None, author=None):
        self.write(files or {})
        self.git("add", "-A")
        env = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), date) if date else {}
        self.git(
            "commit", "-q", "--allow-empty", "-m", title, env={**env, **({"GIT_AUTHOR_NAME": author} if author else {})}
        )
        return self.git("rev-parse", "HEAD")

    def workspace(self):
        return open_workspace(self.path)

    def replay(self, last=None, range=None, policy=None):
        with self.workspace() as workspace:
            return replay(workspace, Selection(last, range), policy, self.python, jobs=1).tasks

    def replay_last(self, policy=None):
        (task,) = self.replay(range="HEAD^..HEAD", policy=policy)
        assert not task.evidence.failure or task.evidence.failure.obstacle != "internal", task.evidence.failure.log
        return task

    def outcome(self):
        """Of the newest commit: its verdict, then its finding codes."""
        return summary(self.replay_last().judgement)

    def check(self, **options):
        with self.workspace() as workspace:
            return check(workspace, python=self.python, jobs=1, **options)

    def mutate(self, *paths, operators="all", jobs=1, diff=None):
        with self.workspace() as workspace:
            return mutant_rows(
                mutate(workspace, [Path(p) for p in paths], diff, Operators(operators), self.python, jobs).results
            )

    def run(self, *arguments, **options):
        return gatelab(*arguments, cwd=self.path, **options)

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)


def summary(judgement):
    return " ".join([judgement.verdict, *(finding.code for finding in judgement.findings)])


def fails_in_fresh_pytest(folder, patch, python=sys.executable, timeout=60, env=None):
    """The reference for every mutant: apply the patch, and run plain pytest. None if it hangs."""
    subprocess.run(["git", "apply", "-"], cwd=folder, input=patch.encode(), check=True)
    try:
        command = [python, "-B", "-m", "pytest", "-x", "-q", "--tb=no", "-p", "no:cacheprovider"]
        status = subprocess.run(
            command, cwd=folder, capture_output=True, timeout=timeout, env={**os.environ, **(env or {})}
        )
        return status.returncode != 0
    except subprocess.TimeoutExpired:
        return None
    finally:
        subprocess.run(["git", "apply", "-R", "-"], cwd=folder, input=patch.encode(), check=True)
