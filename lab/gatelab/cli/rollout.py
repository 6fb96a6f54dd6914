from typing import Annotated

from typer import Argument, Option

from gatelab.cli.check import Base
from gatelab.cli.common import HERE, By, Json, Repo, StoreFile, print_result
from gatelab.model.outcomes import Code, Mode
from gatelab.model.rule_files import ATTESTATIONS_FILE

Commit = Annotated[str | None, Option(metavar="REF", help="Default: the working tree.")]


def promote(
    to: Annotated[Mode | None, Argument(help="Default: the next mode.")] = None,
    by: By = None,
    repo: Repo = HERE,
    store: StoreFile = None,
    json: Json = False,
) -> None:
    """Move from shadow to warn, or from warn to block, if the criteria hold."""
    from gatelab.workflows import human_records, rollout
    from gatelab.workflows.workspace import open_workspace

    with open_workspace(repo, store) as workspace:
        step = rollout.promote(workspace, to, lambda: human_records.author(workspace, by))
    text = f"Policy {step.policy_version} is now in {step.to_mode} mode. Commit gatelab-policy.toml."
    print_result(json, "promote", text, policyVersion=step.policy_version, mode=step.to_mode)


def rollback(
    to: Annotated[str | None, Option(metavar="VERSION", help="Default: the policy in force before.")] = None,
    by: By = None,
    repo: Repo = HERE,
    store: StoreFile = None,
    json: Json = False,
) -> None:
    """Return to warn, with the previous policy. No evidence is deleted."""
    from gatelab.workflows import rollout
    from gatelab.workflows.workspace import open_workspace

    with open_workspace(repo, store) as workspace:  # in an emergency, a missing name must not get in the way
        step = rollout.rollback(workspace, to, by or workspace.repository.user_name())
    text = f"Back in warn mode, with policy {step.policy_version}. Commit gatelab-policy.toml."
    print_result(json, "rollback", text, policyVersion=step.policy_version, mode=step.to_mode)


def waive(
    reason: Annotated[str, Option(help="Why the findings may stand for now.")],
    code: Annotated[Code | None, Option(case_sensitive=False, metavar="CODE", help="Only this finding code.")] = None,
    claim: Annotated[str | None, Option(metavar="ID", help="Only findings about this claim.")] = None,
    path: Annotated[str | None, Option(metavar="PATH", help="Only findings in this file or folder.")] = None,
    days: Annotated[float, Option(metavar="N", help="At most 7.")] = 7,
    owner: Annotated[str | None, Option("--owner", "--by", metavar="NAME", help="Default: git's user.name.")] = None,
    repo: Repo = HERE,
    store: StoreFile = None,
    json: Json = False,
) -> None:
    """Stop some findings from blocking, for a few days. They stay visible."""
    from gatelab.workflows import human_records
    from gatelab.workflows.workspace import open_workspace

    with open_workspace(repo, store) as workspace:
        name = human_records.author(workspace, owner, "--owner")
        waiver = human_records.waive(workspace, name, reason, days, code, claim, path)
    text = f"Waived until {waiver.expires:%Y-%m-%d %H:%M} UTC. It holds once gatelab-waivers.toml is merged."
    print_result(json, "waive", text, waiver=waiver)


def approve(
    claim: Annotated[str, Argument(metavar="CLAIM")],
    reason: Annotated[str, Option(help="Why the contract may change.")] = "",
    commit: Commit = None,
    base: Annotated[
        str | None, Option(metavar="REF", help="Where a removed claim still is. Default: the main branch.")
    ] = None,
    by: By = None,
    repo: Repo = HERE,
    store: StoreFile = None,
    json: Json = False,
) -> None:
    """Approve a change to a frozen claim, or its removal."""
    from gatelab.workflows import human_records
    from gatelab.workflows.workspace import open_workspace

    with open_workspace(repo, store) as workspace:
        approval = human_records.approve(workspace, claim, human_records.author(workspace, by), reason, commit, base)
    text = f"Approved {approval.claim} as {approval.digest[:12]}. Merge gatelab-approvals.toml before the change."
    print_result(json, "approve", text, approval=approval)


def attest(
    subjects: Annotated[
        list[str], Argument(metavar="SUBJECT...", help="`review`, a claim, `inferred`, or FILE[:LINE].")
    ],
    observation: Annotated[str, Option("--observation", "--reason", help="What you saw, or why the change is there.")],
    inputs: Annotated[str, Option(help="What you tried it with.")] = "",
    days: Annotated[float, Option(metavar="N", help="Until it expires.")] = 30,
    commit: Commit = None,
    base: Base = None,
    by: By = None,
    repo: Repo = HERE,
    store: StoreFile = None,
    json: Json = False,
) -> None:
    """Clear a review, record a manual acceptance, or give a reason for a change. Any edit to the change ends it."""
    from gatelab.workflows import human_records
    from gatelab.workflows.workspace import open_workspace

    with open_workspace(repo, store) as workspace:
        name = human_records.author(workspace, by)
        records, is_for_ci = human_records.attest(workspace, subjects, name, inputs, observation, days, commit, base)
    next_step = (
        f"Merge {ATTESTATIONS_FILE} by itself, then run the change's check again."
        if is_for_ci
        else "It holds in this clone only. For CI, a reviewer runs the same on the base branch, with --commit."
    )
    text = f"Attested for tree {records[0].tree[:12]}, until {records[0].expires:%Y-%m-%d}. {next_step}"
    print_result(json, "attest", text, attestations=records, file=ATTESTATIONS_FILE if is_for_ci else None)
