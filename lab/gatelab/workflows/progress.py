"""How a long job reports that it is getting on."""

from collections.abc import Callable

# Called with what is being done, how many are finished, and how many there are.
Progress = Callable[[str, int, int], None]


def silent(what: str, done: int, total: int) -> None:
    """The default for callers that show nothing."""
