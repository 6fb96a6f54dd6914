"""Collected tests and their failures, as plain data."""

from __future__ import annotations

import inspect
import os
import sys
import traceback
from collections import Counter
from typing import Any

from . import slot

_ASSERTIONS = ("AssertionError", "Failed", "DocTestFailure", "MultipleDoctestFailures")


def relative(path: object) -> str:
    text = str(path)
    return text[len(slot.TREE) :] if text.startswith(slot.TREE) else text


def file_of(node: Any) -> str:
    return relative(getattr(node, "path", None) or node.fspath)


def describe_tests(items: list[Any], is_brief: bool) -> list[dict[str, Any]]:
    seen: Counter[str] = Counter()
    described: list[dict[str, Any]] = []
    for item in items:
        # Ids can hold the time or an address, so a case is known by its function and position.
        family = f"{item.parent.nodeid}::{getattr(item, 'originalname', None) or item.name}"
        seen[family] += 1
        if is_brief:
            described.append({"family": family, "case": seen[family]})
            continue
        path = file_of(item)
        function = inspect.unwrap(item.function) if hasattr(item, "function") else None
        function = getattr(getattr(function, "hypothesis", None), "inner_test", function)
        code = getattr(function, "__code__", None)
        doctest = getattr(item, "dtest", None)
        described.append(
            {
                "id": item.nodeid.encode(errors="replace").decode(),
                "family": family,
                "case": seen[family],
                "path": path,
                "defined_in": relative(os.path.abspath(code.co_filename)) if code else path,
                "symbol": getattr(function, "__qualname__", item.name),
                "line": code.co_firstlineno if code else (getattr(doctest, "lineno", None) or 0) + 1,
                "classes": [c.__name__ for c in getattr(getattr(item, "cls", None), "__mro__", ())[:-1]],
                "fixtures": list(getattr(item, "fixturenames", ())),
                "is_doctest": doctest is not None,
                "markers": [
                    [str(cited), str(marker.kwargs.get("kind", ""))]
                    for marker in item.iter_markers()
                    if marker.name in ("claim", "req", "requirement", "spec")
                    for cited in marker.args
                ],
                **_as_scenario(getattr(item, "obj", None) if function else None),
            }
        )
    return described


def _as_scenario(function: Any) -> dict[str, Any]:
    """A test that pytest-bdd made is known by its feature file and title."""
    registry = getattr(sys.modules.get("pytest_bdd.scenario"), "scenario_wrapper_template_registry", None)
    function = getattr(function, "__func__", function)
    scenario = registry.get(function) if registry and function else getattr(function, "__scenario__", None)
    if scenario is None:
        return {}
    return {"defined_in": relative(scenario.feature.filename), "symbol": scenario.name, "line": scenario.line_number}


def describe_error(error: BaseException) -> tuple[str, str]:
    """Whether an assertion or another exception ended a test, and its first line."""
    while type(error).__name__ in ("CollectError", "ConftestImportFailure", "UnexpectedException"):
        inner = error.__cause__ or getattr(error, "exc_info", (None, None))[1] or error.__context__
        if inner is None:
            break
        error = inner
    is_assertion = any(kind.__name__ in _ASSERTIONS for kind in type(error).__mro__)
    try:
        text = str(error).strip().partition("\n")[0]
    except Exception:
        text = ""
    message = f"{type(error).__name__}: {text}"[:300].encode(errors="replace").decode()
    return "assertion" if is_assertion else "exception", message


def frames_in_tree(trace: Any) -> list[tuple[str, int]]:
    """Innermost first."""
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(trace)]
    return [(relative(path), line) for path, line in reversed(frames) if path.startswith(slot.TREE) and line]
