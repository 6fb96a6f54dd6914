"""Copies a task. An inferred claim can be written into files, so that faults about claims apply anywhere."""

import json
import random
from dataclasses import dataclass
from functools import cached_property

from msgspec import structs

from gatelab.claims.acceptance_claim import SCHEMA
from gatelab.faults.editing import Inapplicable
from gatelab.faults.subject import Draft, Subject
from gatelab.git.command_layout import SCRIPT_SUFFIXES
from gatelab.git.files import Files
from gatelab.git.layout import Role
from gatelab.languages.python.test_files import Symbol
from gatelab.model.claim import INFERRED, Claim, ClaimKind, Owed
from gatelab.model.evidence import ClaimEvidence
from gatelab.model.task import Task

_CLAIM_ID, _REMOVAL_ID = "REPLAYED-1", "REMOVED-1"


@dataclass(frozen=True)
class ChosenClaim:
    """The claim that a fault is aimed at, as the written-out task declares it."""

    claim: Claim
    tests: list[Symbol]


class WrittenOut:
    def __init__(self, subject: Subject, with_inferred: bool, flags_untraced_claims: bool) -> None:
        self.subject, self._with_inferred, self.flags_untraced_claims = subject, with_inferred, flags_untraced_claims
        self.files: dict[str, bytes | None] = {}
        self._names: set[str] = set()
        self._targets = [self._target(evidence) for evidence in subject.tested_claims if _can_cite(subject, evidence)]
        layout = subject.reading.diff.layout
        # Base holds the claims, so that the contract is frozen before the copy's one commit.
        homes = {claim.path for claim in subject.reading.obligations.contract.current.values()}
        changed = [c for c in subject.reading.diff.changes if layout.role(c.path) is Role.CLAIMS or c.path in homes]
        self._at_base: Files = {
            **{change.old_path: None for change in changed},
            **{change.path: subject.read(change.path) for change in changed if change.blob},
            **{t.claim.path: subject.read(t.claim.path, self.files) for t in self._targets if not t.claim.inferred},
        }
        cited = [c.claim for c in subject.evidence.claims if c.owed not in (Owed.WEAKENED, Owed.WHOLE_SPEC)]
        targeted = [target.claim for target in self._targets]
        names = self._names | {claim.name for claim in (*cited, *targeted) if not claim.inferred}
        self._message = f"{subject.task.title}\n\nClaims: {', '.join(sorted(names))}\n"
        self._is_as_merged = not self.files and all(each.claim.inferred for each in subject.evidence.claims)
        if self._is_as_merged:
            self._at_base, self._message = {}, subject.task.title

    @cached_property
    def clean(self) -> Task:
        return self.subject.task if self._is_as_merged else self.copy(Draft(""))

    def copy(self, draft: Draft) -> Task:
        git, task, base = self.subject.git, self.subject.task, self.subject.task.base
        for files in filter(None, ({**self._at_base, **draft.before_base}, draft.at_base)):
            base = git.commit_tree(git.tree_with(base, files), [base] if base else [], "Prepare")
        tree = git.tree_with(task.head, {**self.files, **draft.files})
        head = git.commit_tree(tree, [base] if base else [], self._message)
        return structs.replace(task, base=base, head=head, commits=(head,))

    def choose(self, chance: random.Random) -> ChosenClaim:
        if not self._targets:
            raise Inapplicable("the task has no test function that stands for a claim")
        return chance.choice(self._targets)

    def _target(self, evidence: ClaimEvidence) -> ChosenClaim:
        subject, claim = self.subject, evidence.claim
        tests = subject.functions_of(evidence)
        if not (claim.inferred and self._with_inferred):
            return ChosenClaim(claim, tests)
        path = self._claims_path()
        # As one removal claim, a task that also adds behaviour would need no test for that.
        also_adds = evidence.wrong_implementation and evidence.wrong_implementation.outcome.is_detected
        kinds = {_CLAIM_ID: claim.kind}
        if evidence.deleted_tests:
            kinds[_REMOVAL_ID if also_adds else _CLAIM_ID] = ClaimKind.REMOVAL
        self._names |= {f"{INFERRED}/{claim_id}" for claim_id in kinds}
        evidence_kinds = {test.kind or "unit-test" for test in evidence.tests}
        evidence_kinds.update(subject.reading.diff.layout.settings.evidence_kinds.values())
        self.files[path] = "---\n".join(
            f"schema: {SCHEMA}\nspecId: {INFERRED}\nspecVersion: 1\nclaimId: {claim_id}\nclaimRevision: 1\n"
            "given: the project as it was before this task\nwhen: the changed code runs\n"
            f"then: {json.dumps('it does what the title says: ' + claim.text)}\n"
            f"evidence: [{', '.join(sorted(evidence_kinds))}]\n"
            f"kind: {kind}\n"
            for claim_id, kind in kinds.items()
        ).encode()
        self.files |= subject.edit_tests(tests, lambda editor, names: editor.citing(names, f"{_CLAIM_ID}@1"))
        return ChosenClaim(Claim(INFERRED, _CLAIM_ID, 1, claim.text, "", path=path, line=1), tests)

    def _claims_path(self) -> str:
        layout = self.subject.reading.diff.layout
        folders = [pattern.partition("*")[0].strip("/") for pattern in layout.settings.claims]
        paths = [f"{layout.prefix}{folder}/replayed.{suffix}" for folder in folders for suffix in ("yaml", "yml")]
        return next((path for path in paths if layout.role(path) is Role.CLAIMS), paths[0])


def _can_cite(subject: Subject, evidence: ClaimEvidence) -> bool:
    suffixes = (".py", *SCRIPT_SUFFIXES)
    return not evidence.claim.inferred or all(test.path.endswith(suffixes) for test in subject.functions_of(evidence))
