"""A script is a call, or a sequence of calls on one subject, written in terms."""

from __future__ import annotations

import pickle
from base64 import b64decode, b64encode
from collections.abc import Iterator
from typing import Any, NamedTuple

from .terms import Built, Held, Term, source_of, source_of_fields, walk

CALL, METHOD, GET, SET = "call", "method", "get", "set"
SUBJECT = "<subject>"  # the parameter of a `Held` that stands for the script's subject
CALLEE = "<callee>"  # and for a function that has no importable name
_SYNTAX = {
    "__getitem__": "{}[{}]",
    "__setitem__": "{}[{}] = {}",
    "__delitem__": "del {}[{}]",
    "__contains__": "({1} in {0})",
    "__len__": "len({})",
    "__iter__": "iter({})",
    "__str__": "str({})",
    "__repr__": "repr({})",
}


class Argument(NamedTuple):
    parameter: str
    is_keyword: bool
    term: Term


class Step(NamedTuple):
    name: str  # the same in every version of the code, such as "Basket.add"
    form: str
    target: Term  # what is called, or the name of the first argument's member
    arguments: tuple[Argument, ...]

    @property
    def fields(self) -> tuple[tuple[str, Term], ...]:
        return tuple((each.parameter if each.is_keyword else "", each.term) for each in self.arguments)

    @property
    def source(self) -> str:
        if self.form == CALL:
            return f"{source_of(self.target)}({source_of_fields(self.fields)})"
        values = [source_of(each.term) for each in self.arguments]
        if self.form != METHOD:
            return " = ".join([f"{values[0]}.{self.target}", *values[1:]])
        if self.target in _SYNTAX and _SYNTAX[self.target].count("{") == len(values):
            return _SYNTAX[self.target].format(*values)
        member = "" if self.target == "__call__" else f".{self.target}"
        return f"{values[0]}{member}({source_of_fields(self.fields[1:])})"


class Script(NamedTuple):
    subject: Term  # None for plain calls
    steps: tuple[Step, ...]

    def terms(self) -> Iterator[Term]:
        yield from walk(self.subject)
        for step in self.steps:
            yield from walk([step.target, *(each.term for each in step.arguments)])

    def held(self) -> set[str]:
        return {term.parameter for term in self.terms() if type(term) is Held} - {SUBJECT}

    def written(self) -> dict[str, Any]:
        names = [term.variable for term in self.terms() if type(term) is Held and term.parameter == SUBJECT]
        is_made = names and type(self.subject) is not Held
        imported = {(term.module, term.name.partition(".")[0]) for term in self.terms() if type(term) is Built}
        return {
            "imports": [f"from {module} import {name}" for module, name in sorted(imported)],
            "set_up": [f"{names[0]} = {source_of(self.subject)}"] if is_made else [],
            "calls": [step.source for step in self.steps],
            "stands_alone": not self.held(),
        }

    def packed(self) -> str:
        """For another worker. The controller only passes it on."""
        return b64encode(pickle.dumps(self, 4)).decode()


def unpacked(text: str) -> Script:
    script: Script = pickle.loads(b64decode(text))
    return script
