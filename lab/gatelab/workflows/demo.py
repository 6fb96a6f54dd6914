"""The whole path, on a scripted history."""

import shutil
import sys
from datetime import UTC, datetime
from pathlib import Path

from gatelab.git.tasks import Selection
from gatelab.model.errors import UsageError
from gatelab.model.records import Label
from gatelab.scenarios.scenario import BUNDLED, build, read_scenario
from gatelab.store.store import Store
from gatelab.workflows.inject import inject
from gatelab.workflows.progress import Progress
from gatelab.workflows.replay import Replay, replay
from gatelab.workflows.workspace import open_workspace

PROJECT = "parcel-locker"
_MARK = ".git/gatelab-demo"
_INJECTED = 2  # the last tasks, which keeps it quick; `gatelab inject` goes on to the others


def run_demo(out: Path, store: Path | None, jobs: int | None, progress: Progress) -> Replay:
    folder, path = out / PROJECT, BUNDLED / "demo.yaml"
    if (folder / _MARK).exists():
        shutil.rmtree(folder)
    elif folder.exists() or out.is_file():
        raise UsageError(f"{folder} is in the way, and is not from an earlier demo; choose another --out.")
    scenario = read_scenario(path)
    heads = build(scenario, folder, path.name)
    (folder / _MARK).touch()
    with open_workspace(folder, store) as workspace:
        selection = Selection(range=f"{heads[0]}..HEAD")
        replayed = replay(
            workspace, selection, python=sys.executable, jobs=jobs, search_history=False, progress=progress
        )
        inject(workspace, last=_INJECTED, python=sys.executable, jobs=jobs, progress=progress)
        Store(workspace.store_path).add(
            Label(head, None, task.label, "the demo script", "model", "", datetime.now(UTC))
            for task, head in zip(scenario.tasks, heads[1:], strict=True)
            if task.label
        )
    return replayed
