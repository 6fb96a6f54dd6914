"""What comparing two versions of the code showed."""

from msgspec import Struct


class Difference(Struct, frozen=True):
    text: str  # the call, and what each version made of it
    test: str = ""  # that can be pasted, and passes on the expected version only


class Comparison(Struct, frozen=True):
    difference: Difference | None  # finding none proves nothing
    calls: int  # compared on both versions
