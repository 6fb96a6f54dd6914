"""A cited test must exist, run and pass on this tree. Loom asks only for a file of that name."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from gatelab.inputs.documents import read_file
from gatelab.ledgers.loom.entries import TRACEABILITY, FileReference, with_behaviors
from gatelab.ledgers.loom.spec import Problems, Spec
from gatelab.model.outcomes import Result
from gatelab.model.validation import Standing

_UNKNOWN = (Result.DEPENDENCY_UNAVAILABLE, Result.NOT_RUN)


@dataclass(frozen=True)
class Outcomes:
    """By path in the repository."""

    results: Mapping[str, Sequence[tuple[str, Result]]] = field(default_factory=dict)  # with each test's full name
    not_run: Mapping[str, str] = field(default_factory=dict)  # why
    unloaded: Mapping[str, str] = field(default_factory=dict)  # the error


def cited_paths(spec: Spec) -> set[str]:
    return {spec.shown(path) for reference in _owed(spec) if (path := _find(spec, reference))}


def check_cited_tests(spec: Spec, outcomes: Outcomes) -> Problems:
    for entry in with_behaviors(spec.traces):
        if spec.owes(entry) and not entry.tests and not entry.behaviors:
            yield spec.problem(TRACEABILITY, f"{entry.id} is done, and cites no test", entry.line)
    for reference, line in _owed(spec).items():
        if path := _find(spec, reference):
            for message, standing in _faults(spec.shown(path), path, reference.title, outcomes):
                yield spec.problem(TRACEABILITY, message, line, standing)
        else:
            yield spec.problem(TRACEABILITY, f"The test file {reference.path} is not found", line)


def _owed(spec: Spec) -> dict[FileReference, int]:
    """Each with the line of the first entry that has it."""
    lines: dict[FileReference, int] = {}
    for entry in filter(spec.owes, with_behaviors(spec.readable("traces"))):
        for text in entry.tests:
            lines.setdefault(FileReference.parse(text), entry.line)
    return lines


def _find(spec: Spec, reference: FileReference) -> Path | None:
    places = spec.locate(reference.path), spec.locate(reference.path, spec.root)
    return next((place for place in places if place and os.path.exists(place)), None)


def _faults(name: str, path: Path, title: str, outcomes: Outcomes) -> Iterator[tuple[str, Standing]]:
    content = read_file(path) if path.is_file() else None
    if name in outcomes.not_run and (content is None or content.strip()):
        yield f"{name} was not run: {outcomes.not_run[name]}", Standing.UNAVAILABLE
        # A title can be made at run time, so only a run can show that there is none.
        if title and content and not all(part.encode() in content for part in _parts(name, title)):
            yield f"The title {title!r} does not occur in {name}", Standing.UNAVAILABLE
        return
    tests = [test for file, own in outcomes.results.items() if f"{file}/".startswith(f"{name}/") for test in own]
    named = _titled(tests, title) if title else tests
    if name in outcomes.unloaded:
        yield f"{name} fails as a whole: {outcomes.unloaded[name]}", Standing.FAILED
    elif not named:
        yield f"{name} has no test called {title!r}" if title else f"{name} has no test", Standing.FAILED
    # A file stands for its tests as a group, of which some may be for other systems.
    may_skip = len(named) > 1 and any(result is Result.PASSED for _, result in named)
    excused = (Result.PASSED, Result.SKIPPED, Result.XFAILED) if may_skip else (Result.PASSED,)
    for result in Result:
        if result not in excused and (titles := [test for test, its in named if its is result]):
            which = f"{titles[0]!r} and {len(titles) - 1} more" if len(titles) > 1 else repr(titles[0])
            yield f"In {name}, {which}: {result}", Standing.UNAVAILABLE if result in _UNKNOWN else Standing.FAILED


def _parts(name: str, title: str) -> list[str]:
    return title.partition("[")[0].replace(".", "::").split("::") if name.endswith(".py") else [title]


def _titled(tests: list[tuple[str, Result]], title: str) -> list[tuple[str, Result]]:
    """The tests whose full name ends in the title; failing that, those whose name holds it as whole words."""
    wanted = _words(title)
    ending = [test for test in tests if _words(test[0]).endswith(wanted)]
    return ending or [test for test in tests if wanted in _words(test[0])] if wanted.strip() else []


@lru_cache(maxsize=4096)
def _words(name: str) -> str:
    plain = "".join(each if each.isalnum() or each in "_-" else " " for each in name)
    return f" {' '.join(plain.split())} "
