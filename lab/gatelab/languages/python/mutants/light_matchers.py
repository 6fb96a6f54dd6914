"""As much of `libcst.matchers` as the pinned mutmut's operators use. Importing the real one takes half a second."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

_NAME = "libcst.matchers"
_NODES = (
    "Attribute",
    "AugAssign",
    "BinaryOperation",
    "BooleanOperation",
    "ComparisonTarget",
    "Lambda",
    "UnaryOperation",
)


@dataclass(frozen=True)
class _Pattern:
    kinds: tuple[str, ...]  # none stands for any
    fields: dict[str, object]

    def __or__(self, other: "_Pattern") -> "_Pattern":
        return _Pattern(self.kinds + other.kinds, {})


def _pattern(kind: str, **fields: object) -> _Pattern:
    return _Pattern((kind,), fields)


def _matches(node: object, pattern: object) -> bool:
    if not isinstance(pattern, _Pattern):
        return node == pattern
    is_of_kind = not pattern.kinds or type(node).__name__ in pattern.kinds
    return is_of_kind and all(_matches(getattr(node, name), each) for name, each in pattern.fields.items())


MATCHERS: Any = SimpleNamespace(
    matches=_matches,
    DoNotCare=lambda: _Pattern((), {}),
    Name=lambda value: _pattern("Name", value=value),
    **{kind: partial(_pattern, kind) for kind in _NODES},
)


@contextmanager
def light_matchers() -> Iterator[None]:
    """For imports made meanwhile, unless the real one is already there."""
    sys.modules.setdefault(_NAME, MATCHERS)
    try:
        yield
    finally:
        if sys.modules[_NAME] is MATCHERS:
            del sys.modules[_NAME]
