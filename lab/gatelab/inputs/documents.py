"""Turns a typed document into a record, with errors that name the file, line and cause."""

import re
import tomllib
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from gatelab.model.errors import UsageError

Record = TypeVar("Record")
Place = Sequence[str | int]
MAX_BYTES = 5 << 20
MAX_DEPTH = 40
_DEEP_KEY = re.compile(rf"(?:^|[{{,])[ \t\[]*+(?:[\w\"' \t-]++\.){{{MAX_DEPTH}}}", re.MULTILINE)
_LONGEST_QUOTE = 200


def read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}.") from error


def read_text(path: Path) -> str:
    return decode(str(path), read_file(path))


def decode(name: str, data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise UsageError(f"{name}: the file is over the limit of {MAX_BYTES >> 20} MiB.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{name}:{line}: this is not UTF-8 text; save the file as UTF-8.") from error


def from_toml(name: str, data: bytes, kind: type[Record]) -> Record:
    text = decode(name, data)
    if deep := _DEEP_KEY.search(text):  # the parser's time grows with the square of a key's parts
        line = text.count("\n", 0, deep.end()) + 1
        raise UsageError(f"{name}:{line}: over the limit of {MAX_DEPTH} levels of nesting.")
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name}: not valid TOML: {error}.") from error

    def line_of(place: Place) -> int:
        position = 0
        for key in (part for part in place if isinstance(part, str)):
            pattern = re.compile(rf"^[ \t\[\w.]*?\b{re.escape(key[:_LONGEST_QUOTE])}\b\"?\s*[=\].]", re.MULTILINE)
            position = found.start() if (found := pattern.search(text, position)) else position
        return text.count("\n", 0, position) + 1

    return convert(name, document, kind, line_of)


def convert(name: str, document: object, kind: type[Record], line_of: Callable[[Place], int]) -> Record:
    def fail(place: Place, cause: str) -> UsageError:
        field = ".".join(str(part) for part in place if isinstance(part, str))[:_LONGEST_QUOTE]
        return UsageError(f"{name}:{line_of(place)}: {f'`{field}`: ' if field else ''}{cause[: 5 * _LONGEST_QUOTE]}.")

    spelling: dict[str, str] = {}
    tidied = _tidy(document, inspect.type_info(kind), (), fail, spelling)
    try:
        return msgspec.convert(tidied, kind, strict=False)
    except msgspec.ValidationError as error:
        cause, _, path = str(error).partition(" - at `$")
        steps = re.findall(r"\.(\w+)|\[(\d+)\]", path)
        place = [spelling.get(key, key) if key else int(index) for key, index in steps]
        raise fail(place, _plain(cause)) from error


def _plain(cause: str) -> str:
    cause = cause.removeprefix("Object ").replace("`", "")
    return cause[0].lower() + cause[1:]


def fold(text: object) -> str:
    """Letter case, letter width and word separators don't matter in keys and fixed values."""
    plain = unicodedata.normalize("NFKC", str(text))
    return re.sub(r"[\s_-]", "", plain).casefold().replace("behavior", "behaviour")


def _tidy(
    value: Any,
    kind: inspect.Type,
    place: Place,
    fail: Callable[[Place, str], UsageError],
    spelling: dict[str, str],
) -> Any:
    def choose(given: object, choices: Sequence[str], what: str, at: Place) -> str:
        by_fold = {fold(choice): choice for choice in choices}
        if (folded := fold(str(given)[:_LONGEST_QUOTE])) in by_fold:
            return by_fold[folded]
        close = get_close_matches(folded, by_fold, n=1)
        hint = f"did you mean {by_fold[close[0]]}" if close else f"expected one of {', '.join(choices)}"
        raise fail(at, f"unknown {what} ({hint})")

    match kind:
        case inspect.Metadata(inner):
            return _tidy(value, inner, place, fail, spelling)
        case inspect.UnionType(types) if len(real := [t for t in types if not isinstance(t, inspect.NoneType)]) == 1:
            return None if value is None else _tidy(value, real[0], place, fail, spelling)
        case inspect.StructType(fields=fields) if isinstance(value, Mapping):
            by_name, tidied = {field.encode_name: field.type for field in fields}, {}
            for key, item in value.items():
                known = choose(key, list(by_name), "key", [*place, str(key)])
                if known in tidied:
                    raise fail([*place, str(key)], "this key is given twice")
                spelling[known] = str(key)
                tidied[known] = _tidy(item, by_name[known], [*place, str(key)], fail, spelling)
            return {key: item for key, item in tidied.items() if item is not None}
        case inspect.CollectionType(item_type) if value is not None:
            items = value if isinstance(value, list) else [value]  # one item needs no brackets
            return [_tidy(item, item_type, [*place, i], fail, spelling) for i, item in enumerate(items)]
        case inspect.EnumType(cls) if value is not None:
            return choose(value, [member.value for member in cls], f"value {value!r}", place)
        case inspect.LiteralType(values) if value is not None:
            return choose(value, [str(each) for each in values], f"value {value!r}", place)
        case inspect.DateTimeType() if isinstance(value, date | str):
            try:
                moment = datetime.fromisoformat(str(value))
            except ValueError:
                raise fail(place, f"{value!r} is not a date such as 2027-01-31") from None
            moment = moment.replace(year=min(max(moment.year, 4), 9996))  # leaves room for arithmetic
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        case inspect.StrType() if type(value) is int:
            return str(value)
        case inspect.FloatType() if isinstance(value, str) and re.fullmatch(r"[\d.]+ ?%", value):
            return value.rstrip(" %") + "e-2"
    return value
