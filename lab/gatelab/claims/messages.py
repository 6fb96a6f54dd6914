"""What a task's commit messages cite. They often mention older work, and a mention is not a promise to build."""

import re

from gatelab.claims.ambiguity import narrowed, specs_cited_in
from gatelab.claims.formats.format import demands_link, load_format
from gatelab.claims.reference import Reference
from gatelab.claims.task_links import TaskLinks
from gatelab.git.layout import Layout
from gatelab.model.claim import Claim

_HEADINGS = re.compile(r"\A.*|^(?i:spec|implements)\b.*", re.MULTILINE)


def specs_cited_whole(task: TaskLinks) -> set[str]:
    """Where links are optional it takes a title or a `Spec:` line, in a task that does not work on other specs."""
    head, messages = task.head, [commit.message for commit in task.commits]
    mentioned = {spec for message in messages for spec in head.specs_mentioned_in(message)}
    headings = (line for message in messages for line in _HEADINGS.findall(message))
    titled = {spec for line in headings for spec in head.specs_mentioned_in(line)} if mentioned else set()
    at_hand = titled & task.specs_worked_on if task.specs_worked_on else titled
    return mentioned & (at_hand | {claim.spec for claim in head.active.values() if demands_link(claim)})


def claims_cited(task: TaskLinks, layout: Layout, owed: set[str], due: set[str]) -> tuple[list[str], list[str]]:
    """Their names, and a question for each id that fits several."""
    head, cited, questions = task.head, [], []
    for commit in task.commits:
        has_code = any(layout.is_product(path) or layout.reason(path) == "tests" for path in commit.paths)
        prose = commit.message
        for name in sorted(head.formats):
            prose = load_format(name).citing_part(prose)
        for reference in dict.fromkeys(head.mentioned_in(prose)):
            names = [name for name in head.candidates(reference) if name in head.active]
            if any(head.active[name].format for name in names):
                names = narrowed(names, head, [lambda claim: claim.name in owed, *task.clues])
            # A commit that writes a spec lists its ids, and does not begin the work.
            names = [name for name in names if name in due or (has_code and name in task.base.current)]
            if len(names) == 1 and not _is_coincidence(task, reference, head.active[names[0]], owed):
                cited += names
            elif owed.isdisjoint(names) and any(demands_link(head.active[name]) for name in names):
                questions.append(f"Commit {commit.id[:7]} cites {reference}, which fits {' and '.join(names)}.")
    return cited, questions


def _is_coincidence(task: TaskLinks, reference: Reference, claim: Claim, owed: set[str]) -> bool:
    """A bare number such as `4.5` fits nearly any spec, so it takes more than that to reopen one built earlier."""
    if not re.fullmatch(r"[\d.]+", str(reference)) or demands_link(claim) or task.links.is_cited(claim.name):
        return False
    named = (specs_cited_in(commit.message, task.head) for commit in task.commits)
    at_hand = task.specs_worked_on.union(*named, (name.partition("/")[0] for name in owed))
    return claim.spec not in at_hand and any(name.startswith(f"{claim.spec}/") for name in task.base_links.by_claim)
