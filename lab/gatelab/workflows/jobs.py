"""Runs one function over many tasks, in as many processes as there are jobs, or on a cluster."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass
from multiprocessing.util import Finalize
from typing import TypeVar

from gatelab.runners.interface import NeedsTheMachine
from gatelab.runners.project import Project
from gatelab.runners.runner import Runner
from gatelab.workflows.cluster import run_on_cluster

Item = TypeVar("Item")
Output = TypeVar("Output")
# Called with a runner of its own, the item, and whether nothing else is running.
Job = Callable[[Runner, Item, bool], Output]

_runner: Runner | None = None  # of this job process, kept warm from one item to the next


@dataclass(frozen=True)
class Workforce:
    project: Project
    jobs: int
    cluster: str | None = None
    tips: tuple[str, ...] = ()  # commits whose history a cluster's workers need

    def run(self, job: Job[Item, Output], items: Sequence[Item]) -> Iterator[tuple[Item, Output]]:
        """In the order in which they finish."""
        if self.cluster and items:
            return run_on_cluster(self.cluster, self.project, self.tips, job, items)
        return _run_here(self.project, job, items, self.jobs)


def _run_here(
    project: Project, job: Job[Item, Output], items: Sequence[Item], jobs: int
) -> Iterator[tuple[Item, Output]]:
    alone = list(items)
    if jobs > 1 and len(items) > 1:
        import loky

        alone = []
        pool = loky.ProcessPoolExecutor(min(jobs, len(items)), initializer=_start, initargs=(project, os.getpid()))
        try:
            futures = {pool.submit(_run, job, item): item for item in items}
            for future in as_completed(futures):
                item = futures.pop(future)
                try:
                    yield item, future.result()
                except NeedsTheMachine:
                    alone.append(item)
            pool.shutdown(wait=True)  # so that each job reaps its workers
        finally:
            pool.shutdown(kill_workers=True)
    if alone:
        with Runner(project) as runner:
            yield from ((item, job(runner, item, True)) for item in alone)


def _start(project: Project, controller: int) -> None:
    global _runner
    _runner = Runner(project)
    Finalize(None, _runner.close, exitpriority=0)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the controller ends its jobs

    def follow_controller() -> None:
        while os.getppid() == controller:
            time.sleep(0.3)
        os._exit(1)

    threading.Thread(target=follow_controller, daemon=True).start()


def _run(job: Job[Item, Output], item: Item) -> Output:
    assert _runner
    return job(_runner, item, False)
