"""Records the outermost calls that tests make into the project, where those calls reach marked code."""

from __future__ import annotations

import inspect
import sys
from types import CodeType, FrameType, FunctionType
from typing import Any

from . import probes, slot
from .swap import SUSPENDING
from .values import as_argument

_MOST_FOR_A_TEST = 30
_STARS: dict[object, str] = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}


class CallRecorder:
    def __init__(self, test_files: list[str]) -> None:
        self._test_files = {slot.TREE + path for path in test_files}
        self._public: dict[CodeType, tuple[str, str, FunctionType, bool]] = {}
        self._indexed = 0
        self._open: tuple[FrameType, dict[str, Any] | None] | None = None
        self._calls: list[dict[str, Any]] = []

    def start(self) -> None:
        sys.setprofile(self._on_event)

    def stop(self) -> dict[str, Any]:
        sys.setprofile(None)
        calls, self._calls, self._open = self._calls, [], None
        return {"recorded": calls}

    def _on_event(self, frame: FrameType, event: str, _: object) -> None:
        if event == "return" and self._open and frame is self._open[0]:
            call, marks, self._open = self._open[1], probes.take(), None
            if call and marks:
                self._calls.append({**call, "marks": marks})
            if len(self._calls) >= _MOST_FOR_A_TEST:
                sys.setprofile(None)
        elif event == "call" and not self._open:
            path = frame.f_code.co_filename
            if path.startswith(slot.TREE) and path not in self._test_files and frame.f_code.co_name != "<module>":
                self._index_modules()
                is_wrapper = frame.f_code not in self._public and bool(frame.f_code.co_freevars)
                if not is_wrapper:
                    probes.take()
                    self._open = frame, self._describe(frame)

    def _describe(self, frame: FrameType) -> dict[str, Any] | None:
        if frame.f_code not in self._public:
            return None
        module, name, function, has_receiver = self._public[frame.f_code]
        arguments = []
        try:
            for parameter in list(inspect.signature(function).parameters.values())[has_receiver:]:
                value, star = frame.f_locals[parameter.name], _STARS.get(parameter.kind, "")
                is_optional = parameter.default is not parameter.empty
                by_name = parameter.kind is parameter.KEYWORD_ONLY or (
                    is_optional and parameter.kind is parameter.POSITIONAL_OR_KEYWORD
                )
                if not star or len(value):
                    arguments.append(
                        {
                            **as_argument(value),
                            "name": parameter.name,
                            "prefix": star or f"{parameter.name}=" * by_name,
                            "hint": "" if parameter.annotation is parameter.empty else str(parameter.annotation),
                            "is_default": by_name and is_optional and value is parameter.default,
                        }
                    )
        except Exception:
            return None
        return {"module": module, "function": name, "arguments": arguments}

    def _index_modules(self) -> None:
        if len(sys.modules) == self._indexed:
            return
        self._indexed = len(sys.modules)
        for module_name, module in list(sys.modules.items()):
            namespace = getattr(module, "__dict__", {})
            path = str(namespace.get("__file__"))
            if path.startswith(slot.TREE) and path not in self._test_files:
                for name, value in list(namespace.items()):
                    self._index(module_name, name, value)

    def _index(self, module: str, name: str, value: Any, owner: str = "") -> None:
        if name.startswith("_") and not (owner and name.endswith("__")):
            return
        if isinstance(value, type) and not owner and value.__module__ == module:
            for member, item in list(vars(value).items()):
                self._index(module, member, item, name)
            return
        try:
            function = inspect.unwrap(getattr(value, "fget", None) or getattr(value, "__func__", value))
        except Exception:
            return
        if (
            type(function) is FunctionType
            and function.__module__ == module
            and not function.__code__.co_flags & SUSPENDING
        ):
            is_constructor = name == "__init__"
            path = owner if is_constructor else f"{owner}.{name}" if owner else name
            has_receiver = is_constructor or isinstance(value, classmethod)
            self._public[function.__code__] = (
                module,
                path + ".fget" * isinstance(value, property),
                function,
                has_receiver,
            )
