"""How a command asks to be run again by another interpreter."""

from collections.abc import Callable


class Restart(BaseException):
    """Unwinds the command first, so that nothing is left behind."""

    is_handled = False  # only by the command line: a program that imports gatelab keeps its process

    def __init__(self, replace_process: Callable[[], None]) -> None:
        self.replace_process = replace_process
