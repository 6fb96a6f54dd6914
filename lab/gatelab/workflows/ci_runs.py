"""Gathers the verdicts that the starter workflow left as GitHub Actions artifacts, through the user's `gh`."""

import re
import shutil
import subprocess
import zipfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from gatelab.model.errors import GatelabError, UsageError
from gatelab.store.transfer import import_checks
from gatelab.workflows.progress import Progress, silent

_ARTIFACTS = "repos/{owner}/{repo}/actions/artifacts"  # gh fills in the braces
_UNEXPIRED = '.artifacts[] | select(.expired | not) | "\\(.id) \\(.name)"'
_OURS = re.compile(r"^(\d+) (gatelab-\d+-\d+)$", re.MULTILINE)
_MOST_BYTES = 200 << 20  # unpacked


@dataclass
class Gathered:
    rows: Counter[str] = field(default_factory=Counter)
    skipped: list[str] = field(default_factory=list)  # each artifact that was of no use, and why


def import_from_github(folder: Path, store: Path, progress: Progress = silent) -> Gathered:
    """Downloads are kept beside the store, so each is fetched once. One bad artifact does not cost the others."""
    artifacts = _OURS.findall(_gh(folder, "--paginate", f"{_ARTIFACTS}?per_page=100", "--jq", _UNEXPIRED).decode())
    if not artifacts:
        raise UsageError("GitHub holds no gatelab artifact for this repository. Has the workflow run yet?")
    gathered = Gathered()
    for done, (number, name) in enumerate(artifacts, 1):
        archive = store.with_name("ci-runs") / f"{number}.zip"
        if not archive.exists():
            archive.parent.mkdir(parents=True, exist_ok=True)
            (draft := archive.with_suffix(".new")).write_bytes(_gh(folder, f"{_ARTIFACTS}/{number}/zip"))
            draft.replace(archive)
        try:
            gathered.rows.update(_import_archive(archive, store))
        except (UsageError, zipfile.BadZipFile) as error:
            gathered.skipped.append(f"{name}: {error}")
        progress("Importing", done, len(artifacts))
    return gathered


def _import_archive(archive: Path, store: Path) -> dict[str, int]:
    with zipfile.ZipFile(archive) as files, TemporaryDirectory(prefix="gatelab-") as unpacked:
        if sum(each.file_size for each in files.infolist()) > _MOST_BYTES:
            raise UsageError(f"it unpacks to over {_MOST_BYTES >> 20} MiB.")
        files.extractall(unpacked)
        return import_checks(store, Path(unpacked))


def _gh(folder: Path, *arguments: str) -> bytes:
    if not shutil.which("gh"):
        raise UsageError("--github needs GitHub's `gh` command on PATH, logged in with `gh auth login`.")
    done = subprocess.run(["gh", "api", *arguments], cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        raise GatelabError(f"`gh api` failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
