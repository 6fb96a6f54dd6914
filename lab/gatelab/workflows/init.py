"""Starter files."""

import shlex
from pathlib import Path

from gatelab.git.repository import Repository
from gatelab.model.errors import UsageError
from gatelab.model.rule_files import POLICY_FILE

_STARTER = Path(__file__).parents[1] / "starter"


def write_starter_files(repository: Repository) -> dict[Path, bool]:
    """Each path, and whether it was written. Nothing that exists is touched."""
    if repository.top is None:
        raise UsageError(f"{repository.folder} is a bare repository, so it has no place for files.")
    claims = repository.folder / "claims"
    places = {
        "example.yaml": next(claims.rglob("*.y*ml"), claims / "example.yaml"),
        "policy.toml": repository.folder / POLICY_FILE,
        "workflow.yml": repository.top / ".github/workflows/gatelab.yml",
    }
    written = {path: not path.exists() for path in places.values()}
    for name, path in places.items():
        if written[path]:
            path.parent.mkdir(parents=True, exist_ok=True)
            text = (_STARTER / name).read_text(encoding="utf-8")
            path.write_text(
                text.replace("--repo ./", f"--repo {shlex.quote(f'./{repository.prefix}')}"), encoding="utf-8"
            )
    return written
