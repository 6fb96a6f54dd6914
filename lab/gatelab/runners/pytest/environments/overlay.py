"""A virtual environment that lays one scratch tree over a shared environment, without changing it.

Because the tests' `sys.executable` is this one, a subprocess imports the same tree and obeys the same guard.
"""

import shutil
from pathlib import Path

from gatelab.runners.cache import cached_folder
from gatelab.runners.kept import files_under, stamps_of
from gatelab.runners.processes import bare_environment, run_logged
from gatelab.runners.pytest.environments.environment import Environment

_WORKER = Path(__file__).parents[1] / "worker"


def make_overlay(slot: Path, environment: Environment, roots: list[str]) -> None:
    interpreter, venv = environment.interpreter, slot / "venv"
    site_packages = venv / "lib" / interpreter.library / "site-packages"
    shutil.rmtree(venv, ignore_errors=True)
    shutil.copytree(_compiled_worker(interpreter.base), site_packages / "_gatelab_worker")
    (venv / "bin").mkdir()
    for name in ("python", "python3", "python{}.{}".format(*interpreter.version)):
        (venv / "bin" / name).symlink_to(interpreter.base)
    (venv / "pyvenv.cfg").write_text(f"home = {Path(interpreter.base).parent}\ninclude-system-site-packages = false\n")
    # Read in name order: the build's own .pth files come between these two.
    (site_packages / "!gatelab.pth").write_text("".join(f"{root}\n" for root in roots))
    start = f"import _gatelab_worker.startup as s; s.start({list(interpreter.site_packages)!a})\n"
    (site_packages / "~gatelab.pth").write_text(start)


def _compiled_worker(python: str) -> Path:
    """Or else every process that a test starts would compile it again."""

    def fill(folder: Path) -> None:
        shutil.copytree(_WORKER, folder / "worker", ignore=shutil.ignore_patterns("__pycache__"))
        run_logged([python, "-ISm", "compileall", "-q", "worker"], folder, bare_environment(), 60)

    return cached_folder("workers", (python, stamps_of(entry.path for entry in files_under(_WORKER))), fill) / "worker"
