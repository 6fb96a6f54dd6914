"""Opens benches with the runner that a project's layout calls for."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from gatelab.git.command_layout import CommandLayout
from gatelab.runners.interface import Bench, Order
from gatelab.runners.project import Project
from gatelab.runners.pytest.bench import open_pytest
from gatelab.runners.pytest.suite import Suite


class Runner:
    """One for each job. Each open bench has a scratch tree of its own, kept warm for the next task."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._idle: list[Suite] = []

    @contextmanager
    def open(self, order: Order) -> Iterator[Bench]:
        """Raises Unmeasurable if the tests can't be run."""
        if isinstance(self.project.layout(order.commit), CommandLayout):
            from gatelab.runners.command.bench import CommandBench
            from gatelab.runners.command.runner import CommandRunner

            with CommandRunner(self.project) as runner:
                yield CommandBench(runner, order)
        else:
            with self.suite() as suite, closing(open_pytest(suite, order)) as bench:
                yield bench

    @contextmanager
    def suite(self) -> Iterator[Suite]:
        suite = self._idle.pop() if self._idle else Suite(self.project)
        try:
            yield suite
        finally:
            self._idle.append(suite)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def __enter__(self) -> "Runner":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
