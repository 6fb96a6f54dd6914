"""The files in which a project keeps its settings, policy, waivers, approvals and attestations."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct, structs

from gatelab.git.layout import matcher
from gatelab.git.plumbing import Git
from gatelab.inputs.documents import Record, fold, from_toml, read_file
from gatelab.model.claim import INFERRED, Approval
from gatelab.model.errors import UsageError
from gatelab.model.judgement import REVIEW, CommittedAttestation, Waiver
from gatelab.model.policy import DEFAULT_POLICY, Policy
from gatelab.model.rule_files import APPROVALS_FILE, ATTESTATIONS_FILE, POLICY_FILE, SETTINGS_FILE, WAIVERS_FILE
from gatelab.model.settings import Settings


class _Waivers(Struct, forbid_unknown_fields=True):
    waiver: tuple[Waiver, ...] = ()


class _Approvals(Struct, forbid_unknown_fields=True):
    approval: tuple[Approval, ...] = ()


class _Attestations(Struct, forbid_unknown_fields=True):
    attestation: tuple[CommittedAttestation, ...] = ()


class ProjectFiles:
    """As they are in a folder, or at a commit. Each is optional."""

    def __init__(self, read: Callable[[str], bytes | None], label: Callable[[str], str]) -> None:
        self._read = read
        self._label = label

    @classmethod
    def in_folder(cls, folder: Path) -> "ProjectFiles":
        return cls(
            lambda name: read_file(folder / name) if (folder / name).exists() else None,
            lambda n: str(folder / n),
        )

    @classmethod
    def at_commit(cls, git: Git, commit: str | None, prefix: str) -> "ProjectFiles":
        return cls(
            lambda name: git.read_files(commit, [prefix + name]).get(prefix + name),
            lambda name: f"{(commit or '')[:7]}:{prefix}{name}",
        )

    def settings(self) -> Settings:
        settings = self._parsed(SETTINGS_FILE, Settings())
        generated = [pattern for entry in settings.generated for pattern in entry.paths]
        try:
            matcher(*settings.source, *settings.tests, *settings.infrastructure, *settings.evidence_kinds, *generated)
            matcher(*settings.claims)
        except ValueError as error:
            raise UsageError(f"{self._label(SETTINGS_FILE)}: {error}.") from error
        return settings

    def policy(self) -> Policy:
        return self._parsed(POLICY_FILE, DEFAULT_POLICY)

    def waivers(self) -> tuple[Waiver, ...]:
        waivers = self._parsed(WAIVERS_FILE, _Waivers()).waiver
        for number, waiver in enumerate(waivers, 1):
            if not (waiver.owner.strip() and waiver.reason.strip()):
                raise UsageError(f"{self._label(WAIVERS_FILE)}: waiver {number} needs an `owner` and a `reason`.")
        return waivers

    def approvals(self) -> tuple[Approval, ...]:
        return self._parsed(APPROVALS_FILE, _Approvals()).approval

    def attestations(self) -> tuple[CommittedAttestation, ...]:
        label = self._label(ATTESTATIONS_FILE)
        attestations = self._parsed(ATTESTATIONS_FILE, _Attestations()).attestation
        for number, each in enumerate(attestations, 1):
            if not (each.by.strip() and each.observation.strip()):
                raise UsageError(f"{label}: attestation {number} needs a `by` and an `observation`.")
        keywords = {REVIEW: REVIEW, INFERRED: INFERRED}
        return tuple(
            structs.replace(each, subject=keywords.get(fold(each.subject), each.subject), change=fold(each.change))
            for each in attestations
        )

    def _parsed(self, name: str, default: Record) -> Record:
        data = self._read(name)
        return default if data is None else from_toml(self._label(name), data, type(default))


def read_policy(path: Path) -> Policy:
    return from_toml(str(path), read_file(path), Policy)
