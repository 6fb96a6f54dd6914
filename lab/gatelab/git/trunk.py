"""Finds the branch that changes merge into. A wrong guess would hide the change, so doubt gives none."""

import os
from pathlib import Path

from gatelab.git.plumbing import as_text, run_git

_TARGET_VARIABLES = ("GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
_USUAL_NAMES = ("main", "master")
_OTHER_NAMES = ("trunk", "develop", "development")


def find_trunk(folder: Path) -> str | None:
    def ask(*arguments: str) -> list[str]:
        return as_text(run_git(folder, *arguments)).splitlines()

    rows = ask("for-each-ref", "--format=%(refname:lstrip=2) %(symref:lstrip=3)", "refs/heads", "refs/remotes")
    branches = {name: target for name, _, target in (row.partition(" ") for row in rows)}
    remotes = sorted(ask("remote"), key=lambda remote: remote != "origin")
    current = "".join(ask("branch", "--show-current"))
    has_one_branch = bool(remotes) and "*" not in ask("config", "--default", "*", f"remote.{remotes[0]}.fetch")[0]

    def may_be_the_change_itself(name: str, revision: str) -> bool:
        """A clone of a single branch, or of someone's checkout, takes that branch for the remote's default."""
        if name in _USUAL_NAMES:
            return False
        if has_one_branch and revision.startswith(f"{remotes[0]}/") and branches.get(f"{remotes[0]}/HEAD") == name:
            return True
        if name in _OTHER_NAMES and not has_one_branch:
            return False
        return name == current or (not current and len(set(ask("rev-parse", revision, "HEAD"))) == 1)

    def named(*names: str) -> list[tuple[str, str]]:
        places = [*(f"{remote}/" for remote in remotes), ""]
        return [(name, place + name) for place in places for name in names if place + name in branches]

    if targets := named(*filter(None, map(os.environ.get, _TARGET_VARIABLES))):
        return targets[0][1]
    defaults = [(name, f"{remote}/HEAD") for remote in remotes if (name := branches.get(f"{remote}/HEAD"))]
    candidates = [*defaults, *named(*_USUAL_NAMES), *named(*_OTHER_NAMES)]
    return next((revision for name, revision in candidates if not may_be_the_change_itself(name, revision)), None)
