"""The limits that the kernel holds a worker to."""

from __future__ import annotations

import resource
from contextlib import suppress

from . import landlock


def apply(memory_limit: int) -> None:
    ceiling = resource.getrlimit(resource.RLIMIT_DATA)[1]
    if ceiling == resource.RLIM_INFINITY or memory_limit < ceiling:
        with suppress(ValueError, OSError):  # macOS has no such limit
            resource.setrlimit(resource.RLIMIT_DATA, (memory_limit, ceiling))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    landlock.version()  # loads ctypes once, rather than in every fork
