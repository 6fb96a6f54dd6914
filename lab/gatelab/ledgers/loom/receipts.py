"""Receipts. Loom checks their shape; gatelab also compares them with the files and the tree."""

import hashlib
import re
from collections.abc import Iterator
from itertools import product

from gatelab.git.plumbing import Git, GitError
from gatelab.ledgers.loom.entries import Fields, fields_of, objects_of, text_of
from gatelab.ledgers.loom.fingerprints import artifact_path, mismatch, stale
from gatelab.ledgers.loom.ownership import is_bookkeeping, owner_test
from gatelab.ledgers.loom.spec import Problems, Spec
from gatelab.model.validation import Standing

_KINDS = ("approval", "implementation", "test", "review", "evaluation")
_VERDICTS = ("pass", "fail", "blocked", "changes_requested", "needs_context")
_NO_DIFF = hashlib.sha256().hexdigest()


def _receipt_names(spec: Spec) -> list[str]:
    return spec.names("receipts", "**/*.json")


def latest_receipts(spec: Spec) -> dict[str, Fields]:
    """A receipt replaces earlier ones of its kind, stage and task."""
    receipts = {name: spec.json(name) for name in _receipt_names(spec)}
    in_order = sorted(receipts, key=lambda name: text_of(receipts[name].get("created_at")))
    latest = {
        tuple(text_of(receipts[name].get(key)) for key in ("kind", "stage", "task_id")): name for name in in_order
    }
    return {name: receipts[name] for name in latest.values()}


def check_receipts(spec: Spec) -> Problems:
    for name in _receipt_names(spec):
        yield from (spec.problem(name, f"The receipt needs {what}") for what in _lacks(spec.json(name)))


def check_bindings(spec: Spec, git: Git, commit: str) -> Problems:
    for name, receipt in latest_receipts(spec).items():
        if (verdict := text_of(receipt.get("verdict"))) not in ("", "pass"):
            yield spec.problem(name, f"The receipt's verdict is {verdict}, and no later one replaces it")
        yield from stale(spec, name, "Since the receipt", fields_of(receipt.get("artifact_fingerprints")))
        for item in objects_of(receipt.get("evidence")):
            log, digest = text_of(item.get("log_file")), text_of(item.get("log_sha256"))
            yield from mismatch(spec, name, f"The log {log}", artifact_path(spec, log), digest)
        if receipt.get("kind") in ("implementation", "test", "review"):  # an approval comes before the code
            yield from _tree(spec, git, commit, name, receipt)


def _lacks(receipt: Fields) -> Iterator[str]:
    if receipt.get("kind") not in _KINDS:
        yield f"a kind: {', '.join(_KINDS)}"
    if receipt.get("verdict") and receipt["verdict"] not in _VERDICTS:
        yield f"a known verdict: {', '.join(_VERDICTS)}"
    yield from (f"`{key}`" for key in ("stage", "created_at") if not receipt.get(key))
    for item in objects_of(receipt.get("evidence")):
        yield from (f"`{key}` in its evidence" for key in ("command", "log_file") if not item.get(key))
        if item.get("exit_code") != 0 or item["exit_code"] is False:
            yield "the number 0 as `exit_code`"
        if not re.fullmatch("[0-9a-f]{64}", text_of(item.get("log_sha256"))):
            yield "64 lower-case hex digits as `log_sha256`"


def _tree(spec: Spec, git: Git, commit: str, name: str, receipt: Fields) -> Problems:
    """Writing a receipt changes the tree, so the ledgers themselves are left out of the comparison."""
    tree = text_of(receipt.get("git_tree"))
    if not tree:
        yield spec.problem(name, "The receipt is bound to no tree", standing=Standing.UNAVAILABLE)
        return
    if not _is_tree(git, tree):
        standing = Standing.UNAVAILABLE if (git.folder / "shallow").exists() else Standing.FAILED
        yield spec.problem(name, f"The receipt's tree {tree[:12]} is not in this clone", standing=standing)
        return
    changes = [each for each in git.changes(tree, commit) if not is_bookkeeping(spec, each.path)]
    if (diff := text_of(receipt.get("diff_sha256"))) not in ("", _NO_DIFF):
        if (covers_new := _matches_diff(spec, git, tree, commit, diff)) is None:
            yield spec.problem(name, f"The receipt is of tree {tree[:12]} with uncommitted changes other than these")
        elif not covers_new and (new := [each.path for each in changes if each.old_blob is None]):
            message = f"The receipt does not cover the new {_some(new)}"
            yield spec.problem(name, message, standing=Standing.UNAVAILABLE)
        return
    changed = [each.path for each in changes]
    tasks = [task for task in spec.tasks if task.id == receipt.get("task_id")]
    if tasks and receipt.get("kind") == "implementation":  # later tasks change other files
        changed = list(filter(owner_test(spec, tasks), changed))
    if changed:
        yield spec.problem(name, f"The receipt is of another tree, {tree[:12]}, which differs in {_some(changed)}")


def _is_tree(git: Git, tree: str) -> bool:
    try:
        return bool(re.fullmatch("[0-9a-f]{40,64}", tree)) and git.line("cat-file", "-t", tree) == "tree"
    except GitError:
        return False


def _matches_diff(spec: Spec, git: Git, tree: str, commit: str, digest: str) -> bool | None:
    """Whether the diff that has this hash holds the new files, which Loom misses while they are untracked."""
    without_ledger = ("--", f":(exclude,literal){spec.shown()}")
    for covers_new, paths in product((True, False), ((), without_ledger)):
        options = () if covers_new else ("--diff-filter=a",)
        diff = git.run("diff", *options, tree, commit, *paths, env={"GIT_LITERAL_PATHSPECS": "0"})
        if hashlib.sha256(diff.strip()).hexdigest() == digest:
            return covers_new
    return None


def _some(paths: list[str]) -> str:
    return ", ".join(paths[:3]) + (f" and {len(paths) - 3} more" if len(paths) > 3 else "")
