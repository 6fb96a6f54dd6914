"""A waiting pytest's fork that has imported the project's libraries, so that its own forks need not."""

import re
import sys
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from gatelab.git.files import Files
from gatelab.runners.pytest.messages import Collected
from gatelab.runners.pytest.slot import Slot
from gatelab.runners.pytest.worker_process import WorkerEnded, WorkerProcess

_MOST_FAILURES = 4
_MODULES_WORTH_A_FORK = 10
# An edit to such a line can change whether a library is imported, or what it finds when it is.
_AFFECTS_LIBRARIES = re.compile(rb"environ|putenv|chdir|import_module|sys\.(?:path|modules)|^\s*import\s+(\w+)")


class WarmStart:
    """`late` counts the runs in which tests imported each module. Two make it worth importing ahead."""

    def __init__(self, slot: Slot, collected: Collected, late: Counter[str], is_worth_it: bool) -> None:
        self._slot, self._early, self._late, self._variables = slot, collected.libraries, late, collected.variables
        self._is_worth_it = is_worth_it  # for the modules that collecting imports
        self._processes: list[WorkerProcess] = []  # each is a fork of the one before
        self._imported: set[str] = set()
        self._unfit: list[str] = []  # packages that are left for the project to import

    def suits(self, altered: Files) -> bool:
        packages = {name.partition(".")[0] for name in (*self._early, *self._late)} - sys.stdlib_module_names
        for path, old in self._slot.read(altered).items():
            lines = {*(old or b"").splitlines()} ^ {*(altered[path] or b"").splitlines()}
            found = filter(None, map(_AFFECTS_LIBRARIES.search, lines))
            if not path.endswith(".py") or any(each[1] is None or each[1].decode() in packages for each in found):
                return False
        return bool(packages)

    def from_start(self, cold: WorkerProcess) -> WorkerProcess | None:
        """It is made on first use, and again when tests have shown that they need more."""
        if not all(process.is_alive for process in self._processes):
            self.close()
        while len(self._unfit) < _MOST_FAILURES and (modules := self._wanted()):
            process, unfit = (self._processes or [cold])[-1].fork(), ""
            with suppress(WorkerEnded):
                process.send("import_ahead", modules=modules, variables=self._variables, roots=self._slot.roots)
                unfit = process.receive(str | None, self._slot.project.settings.setup_timeout)
            if unfit is None:
                self._processes.append(process)
                self._imported.update(modules)
            else:
                self._unfit.append(unfit)
                process.close()
        return self._processes[-1] if self._processes else None

    def close(self) -> None:
        while self._processes:
            self._processes.pop().close()
        self._imported.clear()

    def _wanted(self) -> list[str]:
        def missing(modules: Iterable[str]) -> list[str]:
            return [m for m in modules if m not in self._imported and m.partition(".")[0] not in self._unfit]

        late = missing(name for name, runs in self._late.items() if runs > 1)
        is_due = len(late) >= _MODULES_WORTH_A_FORK or (self._is_worth_it and not self._processes)
        return [*missing(self._early), *late] if is_due else []
