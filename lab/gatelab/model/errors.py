"""The errors that gatelab raises on purpose. The command line turns each into an exit code."""

from gatelab.model.outcomes import Obstacle


class GatelabError(Exception):
    """The lab could not do its job."""

    exit_code = 3


class UsageError(GatelabError):
    """An option or an input file is wrong. The message names it."""

    exit_code = 2


class Refused(GatelabError):
    """The request was understood, and the rules say no."""

    exit_code = 1


class Unmeasurable(GatelabError):
    """A tree could not be parsed, built or run."""

    def __init__(self, obstacle: Obstacle, reason: str, log: str = "") -> None:
        super().__init__(reason)
        self.obstacle = obstacle
        self.log = log
