"""What people vouch for: approvals, waivers and manual acceptances."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import tomlkit
from msgspec import Struct, structs

from gatelab.claims.freezing import REMOVED
from gatelab.claims.reference import Reference
from gatelab.gate.enforcement import LONGEST_WAIVER
from gatelab.git.change_digests import placed_digest
from gatelab.inputs.documents import decode, fold, read_file
from gatelab.model.claim import INFERRED, Approval, ClaimKind
from gatelab.model.errors import UsageError
from gatelab.model.judgement import REVIEW, Attestation, CommittedAttestation, Waiver
from gatelab.model.outcomes import Code
from gatelab.model.rule_files import APPROVALS_FILE, ATTESTATIONS_FILE, WAIVERS_FILE
from gatelab.store.store import Store
from gatelab.workflows.current import contract_in
from gatelab.workflows.workspace import Workspace


def author(workspace: Workspace, given: str | None, option: str = "--by") -> str:
    name = (given or workspace.repository.user_name()).strip()
    if not name:
        raise UsageError(f"Say who this is from with {option}; git has no user.name.")
    return name


def approve(workspace: Workspace, name: str, by: str, reason: str, commit: str | None, base: str | None) -> Approval:
    """Of a claim as the working tree or a commit has it; or, if it is gone from there, of its removal."""
    workspace.current_files().approvals()
    head = workspace.repository.resolve(commit) if commit else workspace.snapshot()
    contract, reference = contract_in(workspace, head), Reference.parse(name)
    names = contract.candidates(reference)
    if names and contract.current[names[0]].revision >= (reference.revision or 0):
        claim = contract.find(name)
        digest = claim.digest
    else:
        claim, digest = contract_in(workspace, workspace.merge_base(workspace.trunk(base), head)).find(name), REMOVED
    approval = Approval(claim.identity, digest, by, _now(), reason)
    _append(workspace, APPROVALS_FILE, "approval", [approval], [approval])
    return approval


def waive(
    workspace: Workspace, owner: str, reason: str, days: float, code: Code | None, claim: str | None, path: str | None
) -> Waiver:
    workspace.current_files().waivers()
    if not 0 < days <= LONGEST_WAIVER.days:
        raise UsageError(
            f"--days: a waiver lasts at most {LONGEST_WAIVER.days} days, and more than none; not {days:g}."
        )
    if not (code or claim or path):
        raise UsageError("A waiver needs a scope: --code, --claim or --path.")
    if not reason.strip():
        raise UsageError("A waiver needs a --reason.")
    scope_path = path and workspace.repository.prefix + path.removeprefix("./")
    now = _now()
    waiver = Waiver(owner, reason, now, now + timedelta(days=days), code, claim, scope_path)
    _append(workspace, WAIVERS_FILE, "waiver", [waiver], [waiver])
    return waiver


def attest(
    workspace: Workspace,
    subjects: Sequence[str],
    by: str,
    inputs: str,
    observation: str,
    days: float,
    commit: str | None,
    base: str | None = None,
) -> tuple[list[Attestation], bool]:
    """The attestations, and whether they were also written to the file that CI reads.

    That needs a commit from another branch. On the change's own branch, the file would become part of the change.
    """
    if not 0 < days <= 3650 or not observation.strip():
        raise UsageError("An attestation needs an --observation, and --days between 0 and 3650.")
    git, repository = workspace.git, workspace.repository
    head = repository.resolve(commit) if commit else workspace.snapshot()
    is_for_ci = bool(commit and repository.top) and workspace.merge_base("HEAD", head) != head
    if REVIEW in subjects and not is_for_ci:
        raise UsageError(
            "A review is cleared from the base branch. Switch to it, and name the change with --commit, "
            "as in `gatelab attest review --commit origin/topic`."
        )
    names = [_subject(workspace, head, subject) for subject in subjects]
    now = _now()
    expires = now + timedelta(days=days)
    records = [Attestation(name, git.tree_of(head), by, inputs, observation, now, expires) for name in names]
    if is_for_ci:
        workspace.current_files().attestations()
        change = placed_digest(git, workspace.merge_base(workspace.trunk(base), head), head)
        entries = [CommittedAttestation(name, change, by, observation, now, expires, inputs) for name in names]
        _append(workspace, ATTESTATIONS_FILE, "attestation", entries, records)
    else:
        Store(workspace.store_path).add(records)
    return records, is_for_ci


@contextmanager
def edit_toml(workspace: Workspace, name: str) -> Iterator[tomlkit.TOMLDocument]:
    """Keeps the file's comments and layout."""
    if workspace.repository.top is None:
        raise UsageError(f"{workspace.repository.folder} is a bare repository, so {name} can't be written.")
    path = workspace.repository.folder / name
    document = tomlkit.parse(decode(name, read_file(path)) if path.exists() else "")
    yield document
    draft = path.with_name(f".{name}.new")
    draft.write_text(tomlkit.dumps(document), encoding="utf-8", newline="")
    draft.replace(path)


def _subject(workspace: Workspace, head: str, text: str) -> str:
    if text in (INFERRED, REVIEW):
        return text
    repository = workspace.repository
    path = repository.prefix + text.removeprefix("./")
    commits = [head, *filter(None, map(repository.find, (f"{head}^", repository.trunk() or "HEAD", "HEAD")))]
    if any(path.partition(":")[0] in workspace.git.files(commit) for commit in commits):
        return path
    claim = contract_in(workspace, head).find(text)
    if not claim.allows_manual_evidence and claim.kind is not ClaimKind.PRESERVE:
        raise UsageError(f"{claim.identity} allows only {', '.join(claim.evidence)} as evidence, not `manual`.")
    return claim.identity


def _append(workspace: Workspace, name: str, table: str, entries: Sequence[Struct], copies: Sequence[Struct]) -> None:
    """`copies` are what the store keeps of the entries."""
    with edit_toml(workspace, name) as document:
        key = next((key for key in document if fold(key) == table), table)
        if isinstance(document.get(key), dict):  # one `[waiver]` is read too, and must become a `[[waiver]]` to grow
            document[key] = [document.pop(key).unwrap()]
        for entry in entries:
            fields = {field: value for field, value in structs.asdict(entry).items() if value}
            row = {field: value if isinstance(value, datetime) else str(value) for field, value in fields.items()}
            document.setdefault(key, tomlkit.aot()).append(row)
        Store(workspace.store_path).add(copies)


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
