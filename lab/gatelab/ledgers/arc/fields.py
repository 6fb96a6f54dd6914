"""Values from ARC's files. ARC checks few of them, so real files hold every shape."""

from collections.abc import Mapping

from gatelab.inputs.documents import fold


def text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(filter(None, map(text, value)))
    if isinstance(value, Mapping):  # prose with `: ` in it, which YAML took for a key
        return "\n".join(f"{text(key)}: {text(item)}" for key, item in value.items())
    return "" if value is None else str(value).strip().encode(errors="replace").decode()  # JSON allows half a character


def items(value: object) -> list[object]:
    """One item needs no brackets."""
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def names(value: object) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(text, items(value)))))


def folded(mapping: Mapping[str, object]) -> dict[str, object]:
    return {fold(key): value for key, value in mapping.items()}


def keys_of(mapping: Mapping[str, object]) -> dict[str, str]:
    """Each key as it is spelled, by its folded form."""
    return {fold(key): key for key in mapping}
