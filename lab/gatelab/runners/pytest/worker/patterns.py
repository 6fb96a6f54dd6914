"""Passes compiled regular expressions from the baseline run to the processes that later runs fork from."""

from __future__ import annotations

import re
import warnings
from contextlib import suppress

from . import slot


def remember() -> None:
    cached = getattr(re, "_cache", {})
    slot.save("patterns", [(key[1], int(key[2])) for key in list(cached) if key[0] in (str, bytes)])


def compile_remembered() -> None:
    """One that warns is left for the test to compile, since the warning may fail it."""
    with suppress(OSError), warnings.catch_warnings():
        warnings.simplefilter("error")
        for pattern, flags in slot.load("patterns"):
            with suppress(Warning):
                re.compile(pattern, flags)
