"""Replaces a function's code in a running process, in every live function and closure made from it."""

from __future__ import annotations
import __future__

import ast
import gc
import inspect
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from . import probes

SUSPENDING = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_live: dict[int, list[FunctionType]] = {}


class Refused(Exception):
    """Memory can't give the same result as a fresh import."""


def index_live_functions() -> None:
    marked = {id(code) for module in probes.modules.values() for code in _walk(module)}
    for candidate in gc.get_objects():
        if type(candidate) is FunctionType and id(candidate.__code__) in marked:
            _live.setdefault(id(candidate.__code__), []).append(candidate)


class Swap:
    def __init__(self, path: str, name: str, line: int, classes: list[str], text: str, defaults: bool) -> None:
        self._settings: list[tuple[FunctionType, str, Any, Any]] = []
        module = probes.modules.get(path)
        if module is None:
            return  # not imported yet, so the import will read the mutant from disk
        old = next((c for c in _walk(module) if (c.co_name, c.co_firstlineno) == (name, line)), None)
        if old is None:
            raise Refused
        # Class headers keep name mangling, `super()` and qualified names as they were.
        headers = [f"{' ' * depth}class {owner}:" for depth, owner in enumerate(classes)]
        if not classes and text[0] in " \t":
            headers = ["if True:"]
        source = "\n" * (line - 1 - len(headers)) + "\n".join([*headers, text])
        flags = module.co_flags & __future__.annotations.compiler_flag
        try:
            compiled = compile(_with_closures_of(old, source), old.co_filename, "exec", flags, dont_inherit=True)
        except (SyntaxError, Warning) as error:
            raise Refused from error
        new = next((c for c in _walk(compiled) if (c.co_name, c.co_firstlineno) == (name, line)), None)
        if new is None:
            raise Refused
        self._pair(old, new)
        if defaults:
            self._replace_defaults(old, source)

    def apply(self) -> None:
        for function, attribute, _, value in self._settings:
            setattr(function, attribute, value)

    def restore(self) -> None:
        for function, attribute, value, _ in self._settings:
            setattr(function, attribute, value)

    def _pair(self, old: CodeType, new: CodeType) -> None:
        for function in _live.get(id(old), ()):
            if old.co_freevars != new.co_freevars or (old.co_flags ^ new.co_flags) & SUSPENDING:
                raise Refused
            self._settings.append((function, "__code__", old, new))
        for name in {child.co_name for child in _children(old)}:
            olds, news = ([c for c in _children(code) if c.co_name == name] for code in (old, new))
            if len(olds) == len(news):
                for pair in zip(olds, news):
                    self._pair(*pair)
            elif any(id(code) in _live for child in olds for code in _walk(child)):
                raise Refused

    def _replace_defaults(self, old: CodeType, source: str) -> None:
        signature = next(node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef)).args
        for function in _live.get(id(old), ()):
            positional = list(function.__defaults__ or ())
            keywords = dict(function.__kwdefaults__ or {})
            if len(positional) != len(signature.defaults):
                raise Refused
            for index, default in enumerate(signature.defaults):
                if isinstance(default, ast.Constant):
                    positional[index] = default.value
            for argument, keyword_default in zip(signature.kwonlyargs, signature.kw_defaults):
                if isinstance(keyword_default, ast.Constant):
                    keywords[argument.arg] = keyword_default.value
            self._settings += [
                (function, "__defaults__", function.__defaults__, tuple(positional) or None),
                (function, "__kwdefaults__", function.__kwdefaults__, keywords or None),
            ]


def _with_closures_of(old: CodeType, source: str) -> str | ast.Module:
    """A live closure only accepts code with the same free variables, so dead code names any that the mutant dropped."""
    free = {(code.co_name, code.co_firstlineno): code.co_freevars for code in _walk(old) if code.co_freevars}
    if not free or {"locals", "vars", "eval"}.intersection(name for code in _walk(old) for name in code.co_names):
        return source
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            line = min(each.lineno for each in (node, *node.decorator_list))
            if names := free.get((node.name, line)):
                node.body += ast.increment_lineno(ast.parse(f"if 0: {', '.join(names)}"), node.lineno - 1).body
    return tree


def _children(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def _walk(code: CodeType) -> Iterator[CodeType]:
    yield code
    for child in _children(code):
        yield from _walk(child)
