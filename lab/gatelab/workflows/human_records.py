"""What people vouch for: approvals, waivers and manual acceptances."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import tomlkit
from msgspec import structs

from gatelab.claims.contract import Contract, contract_at
from gatelab.claims.freezing import REMOVED
from gatelab.claims.reference import Reference
from gatelab.gate.enforcement import LONGEST_WAIVER
from gatelab.inputs.documents import decode, read_file
from gatelab.inputs.project_files import APPROVALS_FILE, WAIVERS_FILE
from gatelab.model.claim import INFERRED, Approval, ClaimKind
from gatelab.model.errors import UsageError
from gatelab.model.judgement import Attestation, Waiver
from gatelab.model.outcomes import Code
from gatelab.store.store import Store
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
    _append(workspace, APPROVALS_FILE, "approval", approval)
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
    waiver = Waiver(owner, reason, _now(), _now() + timedelta(days=days), code, claim, scope_path)
    _append(workspace, WAIVERS_FILE, "waiver", waiver)
    return waiver


def attest(
    workspace: Workspace,
    subjects: Sequence[str],
    by: str,
    inputs: str,
    observation: str,
    days: float,
    commit: str | None,
) -> list[Attestation]:
    if not 0 < days <= 3650 or not observation.strip():
        raise UsageError("An attestation needs an --observation, and --days between 0 and 3650.")
    head = workspace.repository.resolve(commit) if commit else workspace.snapshot()
    tree, now = workspace.git.tree_of(head), _now()
    records = [
        Attestation(_subject(workspace, head, subject), tree, by, inputs, observation, now, now + timedelta(days=days))
        for subject in subjects
    ]
    Store(workspace.store_path).add(records)
    return records


def contract_in(workspace: Workspace, commit: str) -> Contract:
    project = workspace.project(workspace.current_files().settings(), commit, None)
    return contract_at(workspace.git, commit, project.layout(commit))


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
    path = workspace.repository.prefix + text.removeprefix("./")
    parents = (f"{head}^", workspace.trunk(None))
    commits = [head, *filter(None, map(workspace.repository.find, (*parents, "HEAD")))]
    if text == INFERRED or any(path.partition(":")[0] in workspace.git.files(commit) for commit in commits):
        return text if text == INFERRED else path
    claim = contract_in(workspace, head).find(text)
    if not claim.allows_manual_evidence and claim.kind is not ClaimKind.PRESERVE:
        raise UsageError(f"{claim.identity} allows only {', '.join(claim.evidence)} as evidence, not `manual`.")
    return claim.identity


def _append(workspace: Workspace, name: str, table: str, record: Approval | Waiver) -> None:
    fields = {key: value for key, value in structs.asdict(record).items() if value}
    with edit_toml(workspace, name) as document:
        entry = {key: value if isinstance(value, datetime) else str(value) for key, value in fields.items()}
        document.setdefault(table, tomlkit.aot()).append(entry)
        Store(workspace.store_path).add([record])


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
