"""How a long job reports that it is getting on. The stages inside one task report through `runners.stages`."""

from gatelab.runners.stages import Progress

__all__ = ["Progress", "silent"]


def silent(what: str, done: int, total: int) -> None:
    """The default for callers that show nothing."""
