"""Shares many variants among several engines, each with a scratch tree of its own."""

from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import groupby

from gatelab.model.evidence import Detection
from gatelab.runners.interface import Work
from gatelab.runners.pytest.engine.engine import Engine
from gatelab.runners.pytest.suite import Suite
from gatelab.runners.stages import Progress, begin_stage

_QUICK_MUTANTS_WORTH_A_JOB = 60


def judge_all(
    engine: Engine,
    work: Work,
    jobs: int,
    progress: Progress | None = None,
) -> list[Detection]:
    suite, baseline = engine.suite, engine.baseline
    # Neighbours stay together, because one's killer is the likeliest to kill the next.
    queue = deque(
        list(group) for _, group in groupby(range(len(work)), lambda index: getattr(work[index][0], "anchor", index))
    )
    found: dict[int, Detection] = {}
    one_more = begin_stage("Mutants", len(work))

    def drain(engine: Engine) -> None:
        while True:
            group = []
            with suppress(IndexError):
                group = queue.popleft()
            if not group:
                return
            for index in group:
                found[index] = engine.judge(*work[index])
                if progress:
                    progress("Mutants", len(found), len(work))
                else:
                    one_more()

    def help_out() -> None:
        assert suite.loaded
        with Suite(suite.project) as other:
            other.load(*suite.loaded)
            with Engine(other, baseline, None) as helper:
                drain(helper)

    is_slow = sum(run.seconds for run in baseline.runs.values()) > 2
    worth_starting = len(work) // (2 if is_slow else _QUICK_MUTANTS_WORTH_A_JOB)
    # Tests that share a file or port outside the scratch tree would disturb each other.
    helper_count = 0 if suite.slot.written_outside else min(jobs - 1, worth_starting)
    with ThreadPoolExecutor(max(helper_count, 1)) as threads:
        helpers = [threads.submit(help_out) for _ in range(helper_count)]
        try:
            drain(engine)
        finally:
            queue.clear()
        for helper in helpers:
            helper.result()
    return [found[index] for index in range(len(work))]
