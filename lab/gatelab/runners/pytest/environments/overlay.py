"""A virtual environment that lays one scratch tree over a shared environment, without changing it.

Because the tests' `sys.executable` is this one, a subprocess imports the same tree and obeys the same guard.
"""

import shutil
from pathlib import Path

from gatelab.runners.pytest.environments.environment import Environment

_WORKER = Path(__file__).parents[1] / "worker"


def make_overlay(slot: Path, environment: Environment, roots: list[str]) -> None:
    interpreter, venv = environment.interpreter, slot / "venv"
    site_packages = venv / "lib" / interpreter.library / "site-packages"
    shutil.rmtree(venv, ignore_errors=True)
    shutil.copytree(_WORKER, site_packages / "_gatelab_worker")
    (venv / "bin").mkdir()
    for name in ("python", "python3", "python{}.{}".format(*interpreter.version)):
        (venv / "bin" / name).symlink_to(interpreter.base)
    (venv / "pyvenv.cfg").write_text(f"home = {Path(interpreter.base).parent}\ninclude-system-site-packages = false\n")
    # Read in name order: the build's own .pth files come between these two.
    (site_packages / "!gatelab.pth").write_text("".join(f"{root}\n" for root in roots))
    start = f"import _gatelab_worker.startup as s; s.start({list(interpreter.site_packages)!a})\n"
    (site_packages / "~gatelab.pth").write_text(start)
