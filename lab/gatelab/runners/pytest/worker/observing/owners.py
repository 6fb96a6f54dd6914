"""Whose code a frame or a class is: the project's, its tests', or a library's."""

from __future__ import annotations

import sys
from types import FrameType

from .. import slot

PROJECT, TESTS, LIBRARY = "project", "tests", "library"


class _Owners(dict[str, str]):
    """By file name. It is asked at every call, so it is a dictionary."""

    def __missing__(self, path: str) -> str:
        self[path] = PROJECT if path.startswith(slot.TREE) and "/site-packages/" not in path else LIBRARY
        return self[path]


OWNERS = _Owners()


def set_test_files(paths: list[str]) -> None:
    OWNERS.update({slot.TREE + path: TESTS for path in paths})


def owner_of_frame(frame: FrameType | None) -> str:
    if frame is None:
        return LIBRARY
    path = frame.f_code.co_filename
    return TESTS if path.startswith("<doctest") else OWNERS[path]


def owner_of_class(kind: type) -> str:
    module = sys.modules.get(kind.__module__)
    return OWNERS[str(getattr(module, "__dict__", {}).get("__file__"))]


def is_mock(value: object) -> bool:
    return any(base.__name__ == "NonCallableMock" for base in type(value).__mro__)


def is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")
