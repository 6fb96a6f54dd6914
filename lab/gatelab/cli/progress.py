"""Shows on standard error how a job is getting on, and under it the stage that its task has reached."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from gatelab.runners.stages import Progress, reporting_stages_to

_SECONDS_BETWEEN_LINES = 5


@contextmanager
def progress_display() -> Iterator[Progress]:
    """Two bars in a terminal, and an occasional line in a log."""
    if not sys.stderr.isatty():
        with reporting_stages_to(_Log(indent="  ", says_when_done=False)):
            yield _Log(indent="", says_when_done=True)
        return
    from rich import progress as rich
    from rich.console import Console

    columns = *rich.Progress.get_default_columns(), rich.MofNCompleteColumn()
    with rich.Progress(*columns, console=Console(stderr=True), transient=True, speed_estimate_period=600) as bars:

        def new_bar(indent: str) -> Progress:
            lines = [bars.add_task("Reading", total=None, visible=not indent)]

            def show(what: str, done: int, total: int) -> None:
                if not done:  # the time left is worked out anew, and only a new bar can lack a total
                    bars.remove_task(lines.pop())
                    lines.append(bars.add_task(indent + what, total=total or None))
                bars.update(lines[0], description=indent + what, completed=done, total=total or None)

            return show

        job = new_bar("")
        with reporting_stages_to(new_bar("  ")):
            yield job


class _Log:
    def __init__(self, indent: str, says_when_done: bool) -> None:
        self._indent, self._says_when_done = indent, says_when_done
        self._what, self._started, self._printed = "", 0.0, time.monotonic()

    def __call__(self, what: str, done: int, total: int) -> None:
        now = time.monotonic()
        if what != self._what or not done:
            self._what, self._started = what, now
        is_due = now - self._printed > _SECONDS_BETWEEN_LINES and now - self._started > 1  # or nothing gives a rate
        if done and (is_due or (done == total and self._says_when_done)):
            self._printed = now
            left = f", about {(now - self._started) / done * (total - done):.0f} s left" if done < total else ""
            print(f"{self._indent}{what}: {done} of {total}{left}", file=sys.stderr)
