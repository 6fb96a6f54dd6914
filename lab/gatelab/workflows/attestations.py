"""Binds committed attestations, which name a change, to the tree that the change has now."""

from collections.abc import Iterable

from gatelab.git.change_digests import placed_digest
from gatelab.git.plumbing import Git
from gatelab.model.judgement import Attestation, CommittedAttestation
from gatelab.model.task import Task


def attestations_of(git: Git, task: Task, committed: Iterable[CommittedAttestation]) -> list[Attestation]:
    in_force = [each for each in committed if each.at <= task.merged_at < each.expires]
    if not in_force:
        return []
    change = placed_digest(git, task.base, task.head)
    return [each.on(git.tree_of(task.head)) for each in in_force if each.change == change]
