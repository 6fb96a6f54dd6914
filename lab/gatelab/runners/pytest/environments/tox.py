"""What tox installs and sets for its default test environment."""

import configparser
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple


class ToxEnvironment(NamedTuple):
    deps: list[str]  # lines of a requirements file
    groups: list[str]  # extras and dependency groups
    variables: dict[str, str]


def parse_ini(text: str) -> configparser.ConfigParser:
    config = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=(" #",))
    config.read_string(text)
    return config


def from_ini(text: str) -> ToxEnvironment:
    config = parse_ini(text)

    def values(key: str, section: str = "testenv") -> Iterator[str]:
        for line in config.get(section, key, fallback="").splitlines():
            factors, line = re.fullmatch(r"\s*(?:([\w!,{}.-]+):\s+)?(.*?)\s*", line).groups()  # type: ignore[union-attr]
            if reference := re.fullmatch(r"\{\[(.+)\](\w+)\}", line):
                if reference[1] != section:
                    yield from values(reference[2], reference[1])
            elif line and (not factors or factors.startswith("!") or factors in ("test", "tests", "py")):
                yield line

    pairs = (line.partition("=") for key in ("setenv", "set_env") for line in values(key))
    return _expanded(
        deps=list(values("deps")),
        groups=re.findall(r"[\w.-]+", " ".join([*values("extras"), *values("dependency_groups")])),
        variables={name.strip(): value.strip() for name, equals, value in pairs if equals},
    )


def from_table(table: Mapping[str, Any]) -> ToxEnvironment:
    base = table.get("env_run_base", {})
    groups = [*base.get("extras", ()), *base.get("dependency_groups", ())]
    return _expanded(base.get("deps", []), groups, base.get("set_env", {}))


def _expanded(deps: list[Any], groups: list[Any], variables: Mapping[str, Any]) -> ToxEnvironment:
    def expand(value: object) -> str | None:
        text = re.sub(r"\{env:\w+:([^{}]*)\}", r"\1", re.sub(r"\{tox(inidir|_root)\}", ".", str(value)))
        return None if "{" in text else text

    values = {name: expand(value) for name, value in variables.items() if not name.startswith("COVERAGE")}
    return ToxEnvironment(
        [re.sub(r"^(-[rce])(?=[^ =])", r"\1 ", line) for line in map(expand, deps) if line],
        [group for group in groups if isinstance(group, str)],
        {name: value for name, value in values.items() if value is not None},
    )
