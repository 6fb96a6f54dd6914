"""A claim as someone names it."""

import re
from dataclasses import dataclass

REFERENCE = re.compile(r"(?:(?P<spec>[\w.~+-]{1,200})/)?(?P<id>[\w.~-]{0,199}\w)(?:@(?P<revision>\d{1,9}))?")


@dataclass(frozen=True)
class Reference:
    spec: str | None
    id: str
    revision: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Reference":
        match = REFERENCE.fullmatch(text.strip())
        return cls.of(match) if match else cls(None, text)

    @classmethod
    def of(cls, match: re.Match[str]) -> "Reference":
        return cls(match["spec"], match["id"], int(match["revision"]) if match["revision"] else None)

    def __str__(self) -> str:
        name = f"{self.spec}/{self.id}" if self.spec else self.id
        return name if self.revision is None else f"{name}@{self.revision}"
