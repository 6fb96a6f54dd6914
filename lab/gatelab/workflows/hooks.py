"""The gate before the pull request: when a commit is made, and when a coding agent wants to stop."""

import os
import shutil
from collections.abc import Callable
from typing import NamedTuple

import msgspec
from msgspec import Struct

from gatelab.gate.enforcement import explain, stopping_findings
from gatelab.git.plumbing import as_text, run_git
from gatelab.model.digest import short_digest
from gatelab.model.judgement import Finding, Judgement
from gatelab.model.outcomes import Verdict
from gatelab.report.shortlist import plain_lines, shortlist
from gatelab.workflows.check import Check
from gatelab.workflows.workspace import Workspace

RunCheck = Callable[[str | None], Check]  # of a snapshot, or of the working tree
_MOST_TOLD = 3
_MOST_ROUNDS = 3
_TO_THE_AGENT = (
    "Fix these in the code or its tests, and run `gatelab check` to confirm. Don't weaken a test, edit gatelab's "
    "files, or run `gatelab attest`, `waive` or `approve`: those are for a person. If a finding is wrong, say why."
)


class Reply(NamedTuple):
    text: str
    holds_back: bool


class _StopEvent(Struct):
    session_id: str | None = None
    conversation_id: str | None = None  # Cursor's name for it
    status: str = "completed"  # Cursor also calls the hook when the user aborts


class _Told(Struct):
    """What one session has heard."""

    findings: str = ""  # a digest
    rounds: int = 0  # times sent back since it last stopped


def before_commit(workspace: Workspace, run_check: RunCheck) -> Reply:
    """Only a finding that would block the merge refuses the commit: nobody can review what is not committed yet."""
    repository = workspace.repository
    if repository.find("MERGE_HEAD") or not repository.find("HEAD"):  # neither commit is one author's change
        return Reply("", holds_back=False)
    result = run_check(_staged(workspace))
    findings = _standing(result.judgement)
    if not findings:
        return Reply(_for_a_person(result.judgement), holds_back=False)
    lines = [_listed(findings), explain(result.judgement, result.policy)]
    is_refused = result.is_blocked and bool(stopping_findings(result.judgement, result.policy))
    if is_refused:
        lines.append("To commit unfinished work anyway, use `git commit --no-verify`.")
    return Reply("\n\n".join(lines), is_refused)


def before_stop(workspace: Workspace, run_check: RunCheck, payload: bytes) -> Reply:
    """The agent is never sent back twice running for the same findings, nor more than three times before it stops.

    The count is kept here, so that it holds whatever the agent says about earlier rounds.
    """
    event = msgspec.json.decode(payload or b"{}", type=_StopEvent)
    if event.status != "completed":
        return Reply("", holds_back=False)
    judgement = run_check(None).judgement
    findings = _standing(judgement)
    memory = workspace.store_path.with_name("agents") / short_digest(event.session_id or event.conversation_id)
    if not findings:
        memory.unlink(missing_ok=True)
        return Reply(_for_a_person(judgement), holds_back=False)
    told = msgspec.json.decode(memory.read_bytes(), type=_Told) if memory.exists() else _Told()
    news = short_digest([(each.code, each.path, each.message) for each in findings])
    sends_back = news != told.findings and told.rounds < _MOST_ROUNDS
    memory.parent.mkdir(parents=True, exist_ok=True)
    memory.write_bytes(msgspec.json.encode(_Told(news, told.rounds + 1 if sends_back else 0)))
    if sends_back:
        return Reply(f"{_listed(findings)}\n\n{_TO_THE_AGENT}", holds_back=True)
    return Reply(f"gatelab still flags this change: {findings[0].message} See `gatelab check`.", holds_back=False)


def _staged(workspace: Workspace) -> str:
    """What git is about to commit. For `commit -a` or named files, git gives the hook an index of its own."""
    repository, git = workspace.repository, workspace.git
    top, index = repository.top or repository.folder, git.folder / "staged-index"
    shutil.copy(top / os.environ.get("GIT_INDEX_FILE", f"{repository.git_dir}/index"), index)
    env = {"GIT_INDEX_FILE": str(index), "GIT_OBJECT_DIRECTORY": str(git.folder / "objects")}
    tree = as_text(run_git(top, "-c", "core.splitIndex=false", "write-tree", env=env)).strip()
    return git.commit_tree(tree, [repository.resolve("HEAD")], "Uncommitted changes")


def _standing(judgement: Judgement) -> list[Finding]:
    return [finding for finding in judgement.findings if not finding.waived_by]


def _listed(findings: list[Finding]) -> str:
    shown, rest = shortlist(findings, "finding", _MOST_TOLD)
    entries = ("\n  ".join([f"{each.path}:{each.line}: {each.code}", *plain_lines(each)]) for each in shown)
    return "\n\n".join(filter(None, ["gatelab flags this change.", *entries, rest]))


def _for_a_person(judgement: Judgement) -> str:
    is_open = judgement.verdict in (Verdict.REVIEW, Verdict.UNMEASURED)
    return f"gatelab: {judgement.verdict}. {judgement.reason}" if is_open else ""
