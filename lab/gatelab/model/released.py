"""Reads evidence as every released version wrote it."""

import re
from typing import Any

import msgspec

from gatelab.model.doubt import Reason
from gatelab.model.evidence import Evidence

_DECODER = msgspec.json.Decoder(Evidence)
# Up to 0.2.0, each kind of doubt had a field of its own.
_FLAGS = {
    "is_for_other_platforms": Reason.OTHER_PLATFORM,
    "follows_rename": Reason.RENAME,
    "only_overrides": Reason.OVERRIDE,
    "only_retouched": Reason.RETOUCHED_TESTS,
}
_OLD_FIELD = re.compile("|".join(f'"{name}":' for name in (*_FLAGS, "doubt", "leftovers")))


def decode_evidence(text: str) -> Evidence:
    if not _OLD_FIELD.search(text):
        return _DECODER.decode(text)
    document = msgspec.json.decode(text, type=dict[str, Any])
    try:
        _upgrade(document)
    except (LookupError, TypeError, AttributeError) as error:
        raise msgspec.ValidationError(f"malformed evidence ({error!r})") from error
    return msgspec.convert(document, Evidence)


def _upgrade(document: dict[str, Any]) -> None:
    def add(record: dict[str, Any], reason: Reason, detail: str = "") -> None:
        record.setdefault("doubts", []).append({"reason": reason, "detail": detail})

    for record in (*document.get("changes", ()), *document.get("claims", ())):
        for name, reason in _FLAGS.items():
            if record.pop(name, False):
                add(record, reason)
        if detail := record.pop("doubt", ""):
            add(record, Reason.MAY_BE_REFACTOR if "refactor" in detail else Reason.NOT_SHOWN, detail)
    for leftover in document.pop("leftovers", ()):
        change = document["changes"][leftover["change"]]
        change["witness"] = leftover.get("witness", "")
        if leftover.get("is_needed") or leftover.get("may_keep_behaviour"):
            add(change, Reason.OLD_PATH if leftover.get("is_needed") else Reason.OLD_PATH_EDIT)
