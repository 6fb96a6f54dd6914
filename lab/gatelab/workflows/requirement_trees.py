"""A project's requirement trees, with the verdicts of the tasks that built them."""

from gatelab.git.phases import built_steps
from gatelab.ledgers.arc.outline import Outline, outline_of
from gatelab.ledgers.arc.validation import validate_project
from gatelab.store.store import Store
from gatelab.workflows.validate_arc import arc_projects
from gatelab.workflows.workspace import Workspace


def requirement_trees(workspace: Workspace, commit: str) -> list[Outline]:
    projects = arc_projects(workspace, commit)
    if not projects:
        return []
    built, files = built_steps(workspace.git, commit), workspace.git.files(commit)
    verdicts = {each: task.verdict for task in Store(workspace.store_path).replayed_tasks() for each in task.commits}
    return [outline_of(project, built, validate_project(project, built, files), verdicts) for project in projects]
