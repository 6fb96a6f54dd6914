"""Runs jobs on dask.distributed. Workers get the history as a git pack, so they need no shared disk."""

import threading
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

from gatelab.git.plumbing import Git
from gatelab.model.errors import GatelabError, UsageError
from gatelab.runners.interface import NeedsTheMachine
from gatelab.runners.project import Project
from gatelab.runners.runner import Runner
from gatelab.version import ENGINE_VERSION, __version__
from gatelab.workflows.scratch import scratch_folder

_CONNECT_SECONDS = 15
_GIT_FILES = ("config", "packed-refs", "shallow")
# On a worker: what each thread has unpacked for each run.
_unpacked: dict[tuple[str, int], tuple[Runner, ExitStack]] = {}


@dataclass(frozen=True)
class Parcel:
    run: str
    version: tuple[str, int]
    project: Project
    pack: bytes
    git_files: dict[str, bytes]


def run_on_cluster(
    address: str, project: Project, tips: Sequence[str], job: Callable[[Runner, Any, bool], Any], items: Sequence[Any]
) -> Iterator[tuple[Any, Any]]:
    """Dask repeats a job whose worker died. That is safe, because jobs store nothing."""
    try:
        import distributed
    except ImportError as error:
        raise UsageError("--cluster needs the `cluster` extra: install gatelab as `.[cluster]`.") from error
    dask: Any = distributed
    try:
        client = dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"--cluster: no scheduler answers at {address}.") from error
    parcel = _pack(project, tips)
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # scattered data would die with its worker
        sent = client.submit(_identity, [parcel], pure=False)
        try:
            futures = {client.submit(_run, sent, [job, item], False, pure=False): item for item in items}
            alone = []
            for future in dask.as_completed(futures, loop=client.loop):
                try:
                    yield futures[future], future.result()
                except NeedsTheMachine:
                    alone.append(futures[future])
            for item in alone:
                yield item, client.submit(_run, sent, [job, item], True, pure=False).result()
        except dask.KilledWorker as error:
            raise GatelabError(f"A task killed every worker that tried it: {error}") from error
        finally:
            client.run(_clean_up, parcel.run, on_error="ignore")


def _pack(project: Project, tips: Sequence[str]) -> Parcel:
    git = project.git
    tags = git.line("for-each-ref", "--format=%(objectname)").split()
    pack = git.run(
        "pack-objects", "--revs", "--stdout", "--quiet", stdin="".join(f"{tip}\n" for tip in (*tips, *tags)).encode()
    )
    files = {name: (git.folder / name).read_bytes() for name in _GIT_FILES if (git.folder / name).exists()}
    return Parcel(uuid.uuid4().hex, (__version__, ENGINE_VERSION), project, pack, files)


def _identity(boxed: list[Parcel]) -> Parcel:
    return boxed[0]


def _run(parcel: Parcel, work: list[Any], is_alone: bool) -> Any:
    if parcel.version != (__version__, ENGINE_VERSION):
        raise GatelabError(f"A worker has gatelab {__version__}, and this is {parcel.version[0]}; install the same.")
    key = parcel.run, threading.get_ident()
    if key not in _unpacked:
        stack = ExitStack()
        scratch = stack.enter_context(scratch_folder())
        git = Git.create(scratch / "git")
        for name, content in parcel.git_files.items():
            (git.folder / name).write_bytes(content)
        git.run("index-pack", "--stdin", stdin=parcel.pack)
        _unpacked[key] = stack.enter_context(Runner(replace(parcel.project, git=git, scratch=scratch))), stack
    job, item = work
    return job(_unpacked[key][0], item, is_alone)


def _clean_up(run: str) -> None:
    for key in [key for key in _unpacked if key[0] == run]:
        _unpacked.pop(key)[1].close()
