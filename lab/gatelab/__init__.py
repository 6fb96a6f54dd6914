"""An offline calibration lab for a merge gate on agent-written code."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gatelab.api import Lab, frame, plot_frontier
    from gatelab.model.errors import GatelabError, UsageError
    from gatelab.model.policy import Policy

__all__ = ["GatelabError", "Lab", "Policy", "UsageError", "frame", "plot_frontier"]
_HOMES = {"GatelabError": "model.errors", "UsageError": "model.errors", "Policy": "model.policy"}


def __getattr__(name: str) -> object:
    """Imported when first used, so that the command line does not pay for polars."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"gatelab.{_HOMES.get(name, 'api')}"), name)
