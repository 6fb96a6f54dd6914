"""Reads YAML as plain text values, keeping the line of every key."""

from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from gatelab.inputs.documents import MAX_DEPTH, Place, decode
from gatelab.model.errors import UsageError

MAX_VALUES = 200_000  # counted with aliases expanded
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass(frozen=True)
class YamlDocument:
    value: object
    _node: yaml.Node

    def line_of(self, place: Place = ()) -> int:
        node, line = self._node, self._node.start_mark.line
        for step in place:
            if isinstance(node, yaml.MappingNode):
                key, node = next((pair for pair in reversed(node.value) if pair[0].value == step), (node, node))
                line = key.start_mark.line
            elif isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
                node = node.value[step]
                line = node.start_mark.line
        return int(line) + 1

    def items(self) -> list["YamlDocument"]:
        """The document itself, or its entries if it is a list."""
        if isinstance(self.value, list):
            return [YamlDocument(*pair) for pair in zip(self.value, self._node.value, strict=True)]
        return [self]


def yaml_documents(name: str, data: bytes) -> Iterator[YamlDocument]:
    """Every scalar stays text: YAML would read the id `007` as 7, and the answer `no` as false."""
    text = decode(name, data)
    budget = MAX_VALUES

    def plain(node: yaml.Node, depth: int) -> object:
        nonlocal budget
        budget -= 1
        if budget < 0 or depth > MAX_DEPTH:
            raise _too_big(name, node.start_mark.line)
        if isinstance(node, yaml.ScalarNode):
            return None if node.tag.endswith(":null") else node.value
        if isinstance(node, yaml.SequenceNode):
            return [plain(child, depth + 1) for child in node.value]
        merged: dict[object, object] = {}
        own: dict[object, object] = {}
        for key, child in node.value:
            value = plain(child, depth + 1)
            if key.tag.endswith(":merge") and isinstance(value, dict):
                merged |= value
            elif str(key.value) in own:
                raise UsageError(
                    f"{name}:{key.start_mark.line + 1}: `{key.value}` is given twice; is a `---` missing above it?"
                )
            else:
                own[str(key.value)] = value
        return merged | own

    try:
        _check_depth(name, text)
        for node in yaml.compose_all(text, _LOADER):
            if (value := plain(node, 0)) is not None:
                yield YamlDocument(value, node)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        if "nesting" in str(error.problem):
            raise _too_big(name, line - 1) from error
        hint = " Put quotes round text that holds `: `." if "mapping values" in str(error.problem) else ""
        hint = " Indent with spaces, not tabs." if "\t" in "".join(text.split("\n")[line - 1 : line]) else hint
        raise UsageError(f"{name}:{line}: not valid YAML: {error.problem}.{hint}") from error
    except yaml.YAMLError as error:
        raise UsageError(f"{name}:1: not valid YAML: {str(error).splitlines()[0]}.") from error


def _check_depth(name: str, text: str) -> None:
    """The composer recurses in C, where deep nesting would crash it."""
    depth = 0
    for event in yaml.parse(text, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise _too_big(name, event.start_mark.line if event.start_mark else 0)


def _too_big(name: str, line: int) -> UsageError:
    return UsageError(f"{name}:{line + 1}: over the limit of {MAX_VALUES:,} values or {MAX_DEPTH} levels of nesting.")
