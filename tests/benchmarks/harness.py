"""What the benchmarks share: PyPI releases as git repositories, timing, and tables."""

import os
import platform
import shutil
import signal
import subprocess
import sys
import tarfile
import time
import uuid
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

from kills import processes_using

GATELAB = [sys.executable, "-m", "gatelab"]
FERMUT = "fermut==0.12.0"


@dataclass(frozen=True)
class Release:
    name: str
    version: str
    module: str  # the file to mutate
    needs: tuple[str, ...] = ()
    tests: str = "tests"
    mutmut_isolation: str = "fork"  # its default, wherever that works

    @property
    def root(self):
        return "src" if self.module.startswith("src/") else "."


def run(*command, cwd=None, env=None, check=True):
    done = subprocess.run(
        [*map(str, command)], cwd=cwd, env={**os.environ, **(env or {})}, capture_output=True, text=True
    )
    if check and done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done


@contextmanager
def held_to(cores):
    """This process, and all that it starts."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def timed(*command, cores=1, env=None, **options):
    """Seconds, and the finished process."""
    mark = uuid.uuid4().hex
    try:
        with held_to(cores):
            started = time.perf_counter()
            done = run(*command, env={**(env or {}), "BENCHMARK_RUN": mark}, **options)
            return time.perf_counter() - started, done
    finally:
        for pid in processes_using(mark):  # irradiate leaves looping mutants behind, which would slow the next tool
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)


def measured(*command):
    """Seconds, and the process's peak memory in MB."""
    started = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    return time.perf_counter() - started, usage.ru_maxrss // 1024


def environment(folder, packages, python=sys.executable):
    if not folder.exists():
        run(find_uv_bin(), "venv", "--python", python, folder)
    run(find_uv_bin(), "pip", "install", "--compile-bytecode", "--python", folder / "bin/python", *packages)
    return folder / "bin/python"


def commit_all(folder, message):
    run("git", "add", "--all", "--force", cwd=folder)
    run("git", "-c", "user.name=Benchmark", "-c", "user.email=b@example.invalid", "commit", "-qm", message, cwd=folder)


def forget_results():
    """So that gatelab's next command is a first one. Its environments stay."""
    shutil.rmtree(Path(os.environ["GATELAB_CACHE"]) / "runs", ignore_errors=True)


def new_repository(folder, files):
    forget_results()
    shutil.rmtree(folder, ignore_errors=True)
    run("git", "init", "-q", "-b", "main", folder)
    for name, text in {".gitignore": "__pycache__\n.pytest_cache\n", **files}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    commit_all(folder, "Start")
    return folder


def checkout(work, release):
    """A new repository that holds the release's source distribution, with no cache of any tool in it."""
    archives, folder = work / "downloads" / release.name, work / "checkout"
    if not archives.exists():
        pip = environment(work / "pip", ["pip"])
        run(
            pip,
            "-m",
            "pip",
            "download",
            "--no-deps",
            "--no-binary",
            release.name,
            "-d",
            archives,
            f"{release.name}=={release.version}",
        )
    forget_results()
    shutil.rmtree(folder, ignore_errors=True)
    with tarfile.open(next(archives.glob("*.tar.gz"))) as archive:
        archive.extractall(work / "unpacked", filter="data")
    next((work / "unpacked").iterdir()).rename(folder)
    run("git", "init", "-q", "-b", "main", cwd=folder)
    commit_all(folder, "Release")
    return folder


def configure_mutmut(folder, modules, tests, isolation):
    source = Path(modules[0]).parts[0]
    others = [path.name for path in folder.iterdir() if path.name not in (source, ".git", "mutants")]
    settings = f"\n[tool.mutmut]\nsource_paths = {[source]}\nonly_mutate = {modules}\nalso_copy = {others}\n"
    with (folder / "pyproject.toml").open("a") as file:
        file.write(settings + f"pytest_add_cli_args_test_selection = {tests}\nprocess_isolation = {isolation!r}\n")


def print_table(title, headings, rows):
    print(f"\n### {title}\n\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
    for row in rows:
        print(f"| {' | '.join(f'{cell:.3g}' if isinstance(cell, float) else str(cell) for cell in row)} |", flush=True)


def machine():
    return f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
