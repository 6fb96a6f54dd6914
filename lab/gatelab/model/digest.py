"""Content digests."""

import hashlib

import msgspec


def digest(*parts: object) -> str:
    """SHA-256 of the parts as canonical JSON."""
    return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()


def short_digest(*parts: object) -> str:
    return digest(*parts)[:12]


def non_defaults(record: msgspec.Struct) -> dict[str, object]:
    """The settings that were chosen. A digest of these stays the same when a later version adds one."""
    chosen: dict[str, object] = {}
    for field in msgspec.structs.fields(record):
        value = getattr(record, field.name)
        if isinstance(value, msgspec.Struct):
            chosen |= {field.name: inner} if (inner := non_defaults(value)) else {}
        elif value != (field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()):
            chosen[field.name] = value
    return chosen
