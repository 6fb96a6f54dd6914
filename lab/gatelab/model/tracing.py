"""How much of a spec is traced to tests. That is another question than whether the task's code is tested."""

from msgspec import Struct


class SpecTracing(Struct, frozen=True, omit_defaults=True):
    """One spec that a task works on."""

    spec: str
    path: str
    claims: int  # active at head
    traced: int  # of those, the ones that a test cites
    untraced: tuple[str, ...] = ()  # identities that the task owes, and that no test cites
    is_mentioned: bool = False  # a test names some of its claims, if only in a heading that proves none
    not_run: int = 0  # of the untraced, those that only tests in another language cite
    empty_files: tuple[str, ...] = ()  # its files in which no claim was found
