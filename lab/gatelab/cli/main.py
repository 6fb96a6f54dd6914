"""The entry point, and the one place where an error becomes an exit code."""

import atexit
import gc
import io
import signal
import sys
import traceback
from typing import Annotated

import typer

from gatelab.cli import (
    check,
    hook,
    init,
    inject,
    link,
    lookup,
    mutate,
    replay,
    report,
    review,
    rollout,
    setup,
    transfer,
    tune,
    validate,
)
from gatelab.model.errors import GatelabError
from gatelab.model.restart import Restart
from gatelab.model.wording import printable
from gatelab.version import __version__

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    setup.demo,
    setup.doctor,
    replay.replay,
    lookup.show,
    inject.inject,
    review.review,
    report.report,
    report.compare,
    tune.tune,
    init.init,
    check.check,
    hook.hook,
    lookup.trace,
    link.link,
    validate.validate,
    mutate.mutate,
    rollout.promote,
    rollout.rollback,
    rollout.waive,
    rollout.approve,
    rollout.attest,
    transfer.export,
    transfer.import_,
    setup.scenario,
):
    app.command(command.__name__.rstrip("_"))(command)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"gatelab {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show it.")] = False,
) -> None:
    """Measure how often a merge gate for agent-written code would be wrong on your own history."""


def _run_command() -> None:
    Restart.is_handled = True
    try:
        app(prog_name="gatelab")
    except Restart as restart:
        restart.replace_process()


def main() -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that scratch is removed
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.set_threshold(200_000)  # imports and syntax trees make many objects and few cycles
    atexit.register(gc.freeze)
    try:
        _run_command()
    except GatelabError as error:
        print(f"gatelab: {printable(str(error))}", file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        print(f"gatelab: {error}", file=sys.stderr)
        sys.exit(3)
    except Exception:  # Python's own exit status, 1, would read as "blocked"
        traceback.print_exc()
        sys.exit(3)
