"""A started pytest that has already imported the project's libraries, which is most of what a fresh import costs."""

import re
import sys
from contextlib import suppress

from gatelab.git.files import Files
from gatelab.runners.pytest.messages import Collected
from gatelab.runners.pytest.slot import Slot
from gatelab.runners.pytest.worker_process import WorkerEnded, WorkerProcess

_MOST_TRIES = 4
# An edit to such a line can change whether a library is imported, or what it finds when it is.
_AFFECTS_LIBRARIES = re.compile(rb"environ|putenv|chdir|import_module|sys\.(?:path|modules)|^\s*import\s+(\w+)")


class WarmStart:
    def __init__(self, slot: Slot, collected: Collected) -> None:
        self._slot, self._modules, self._variables = slot, collected.libraries, collected.variables
        self._packages = {name.partition(".")[0].encode() for name in self._modules if _is_installed(name)}
        self._process: WorkerProcess | None = None
        self._tries = 0

    def suits(self, altered: Files) -> bool:
        for path, old in self._slot.read(altered).items():
            lines = {*(old or b"").splitlines()} ^ {*(altered[path] or b"").splitlines()}
            found = filter(None, map(_AFFECTS_LIBRARIES.search, lines))
            if not path.endswith(".py") or any(each[1] is None or each[1] in self._packages for each in found):
                return False
        return bool(self._packages)

    def from_start(self, started: WorkerProcess) -> WorkerProcess | None:
        """It is made on first use. A package that can't be imported early is left for the project to import."""
        while not (self._process and self._process.is_alive) and self._tries < _MOST_TRIES:
            self._tries += 1
            with suppress(WorkerEnded):
                self._process = started.fork()
                self._process.send(
                    "import_ahead", modules=self._modules, variables=self._variables, roots=self._slot.roots
                )
                if unfit := self._process.receive(str | None, self._slot.project.settings.setup_timeout):
                    self._modules = [name for name in self._modules if name.partition(".")[0] != unfit]
                    self._process.close()
        return self._process if self._process and self._process.is_alive else None

    def close(self) -> None:
        if self._process:
            self._process.close()


def _is_installed(module: str) -> bool:
    return module.partition(".")[0] not in sys.stdlib_module_names
