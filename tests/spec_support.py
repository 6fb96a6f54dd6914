"""Small specs, and what the newest commit owes them. No test is run."""

import sys

from gatelab.evidence.reading import read_task
from gatelab.git.tasks import Selection, select_tasks
from gatelab.model.settings import Settings

SOURCE = {"locker.py": "def keypad(misses):\n    return misses\n"}
CHANGE = {"locker.py": ("return misses", "return misses + 1")}
KIRO = ".kiro/specs/locker/requirements.md"


def obligations(repo):
    with repo.workspace() as workspace:
        head = workspace.repository.resolve("HEAD")
        project = workspace.project(Settings(), head, sys.executable)
        (task,) = select_tasks(
            workspace.repository, workspace.git, project.layout(head), Selection(range="HEAD^..HEAD")
        )
        return read_task(project, task, (), ()).obligations


def owed(repo):
    found = obligations(repo)
    untraced = [f"{identity} untraced" for spec in found.tracing for identity in spec.untraced]
    return [f"{each.claim.identity} {each.why}" for each in found.owed] + untraced + found.questions


def citing(*citations, body="assert True"):
    return "".join(
        f'def test_{chr(97 + n)}():\n    """{text}"""\n    {body}, {n}\n\n' for n, text in enumerate(citations)
    )


def requirements(*texts):
    return "".join(f"- **FR-00{number}**: {text}\n" for number, text in enumerate(texts, 1))


def criteria(*texts):
    return "### Requirement 1\n" + "".join(f"{number}. {text}\n" for number, text in enumerate(texts, 1))
