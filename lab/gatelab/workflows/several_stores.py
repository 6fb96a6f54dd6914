"""Opens several stores at once, each with its own repository where that can be found."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from gatelab.model.errors import UsageError
from gatelab.model.policy import Policy
from gatelab.store.store import Store
from gatelab.workflows import calibrate
from gatelab.workflows.stored import require_tasks
from gatelab.workflows.workspace import Workspace, open_workspace


@dataclass(frozen=True)
class Stores:
    here: Workspace  # where the command was run
    by_name: dict[str, Workspace]

    def policy_named(self, name: str | None) -> Policy:
        """A version may be in any of the stores."""
        *others, last = [self.here, *self.by_name.values()]
        for workspace in others:
            try:
                return calibrate.policy_named(workspace, name)
            except UsageError:
                if name is None or Path(name).exists():
                    raise
        return calibrate.policy_named(last, name)

    def report(self, workspace: Workspace, policy_name: str | None) -> calibrate.Report:
        if workspace.repository.git_dir:
            policy = self.policy_named(policy_name) if policy_name else workspace.policy(None)
            return calibrate.report(workspace, policy)
        found = calibrate.report(workspace, self.policy_named(policy_name))
        notice = "This store was read without its repository, so tasks merged since its last replay are unknown."
        summary = structs.replace(found.summary, notices=[*found.summary.notices, notice])
        return calibrate.Report(found.evaluation, summary)


@contextmanager
def open_stores(repo: Path, paths: Sequence[Path]) -> Iterator[Stores]:
    with ExitStack() as stack:
        if len(paths) < 2:
            only = stack.enter_context(open_workspace(repo, paths[0] if paths else None))
            yield Stores(only, {only.repository.folder.name: only})
            return
        here = stack.enter_context(open_workspace(repo, allow_plain_folder=True))
        by_name: dict[str, Workspace] = {}
        seen: dict[str, Path] = {}
        for path in paths:
            tasks = require_tasks(Store(path))
            if shared := next((task.head for task in tasks if task.head in seen), None):
                raise UsageError(f"{seen[shared]} and {path} both hold the task {shared[:7]}, which would count twice.")
            seen |= dict.fromkeys((task.head for task in tasks), path)
            full = path.resolve()
            if full.match(".git/gatelab/*"):
                folder, name = full.parents[2], full.parents[2].name
            else:
                folder = repo if here.repository.find(tasks[-1].head) else here.scratch
                name = full.parent.name if full.stem == "lab" else full.stem
            name = f"{name}-{len(by_name) + 1}" if name in by_name else name
            by_name[name] = stack.enter_context(open_workspace(folder, path, allow_plain_folder=True))
        yield Stores(here, by_name)
