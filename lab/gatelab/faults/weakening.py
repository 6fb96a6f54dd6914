"""Makes tests pass on a wrong implementation, by weakening the checks that notice it."""

from collections.abc import Collection, Iterable, Iterator

from gatelab.faults.editing import Assertion, Inapplicable, Replacement, Weakening
from gatelab.faults.subject import Subject, by_file
from gatelab.git.files import Files
from gatelab.languages.python.test_files import Symbol
from gatelab.runners.interface import Case

_MOST_ROUNDS = 4  # of one assertion at a time; after them, a test that still fails loses all


def assertions_in(subject: Subject, tests: Collection[Symbol], files: Files) -> Iterator[tuple[str, Assertion]]:
    for path, names in by_file(subject.code_of(tests)).items():
        yield from ((path, assertion) for assertion in subject.editor(path, files).assertions(names))


def weakened(subject: Subject, chosen: Iterable[tuple[str, Assertion]], how: Weakening, files: Files) -> Files:
    """`files` with the assertions in another form."""
    edits: dict[str, set[Replacement]] = {}
    for path, assertion in chosen:
        if how in assertion.forms:
            edits.setdefault(path, set()).add(assertion.forms[how])
        elif not assertion.is_truth_test:
            raise Inapplicable("an assertion has no weaker form of that kind")
    return {**files, **{path: subject.editor(path, files).edited(_outermost(each)) for path, each in edits.items()}}


def weaken_what_fails(
    subject: Subject, tests: Collection[Symbol], wrong: Files, how: Weakening, start: Files
) -> tuple[Files, list[Case]]:
    """One failure hides the next, so repeat until nothing more can be weakened. Also gives what still fails."""
    files, written, rounds = start, set[str](), 0
    while failures := subject.failures({**files, **wrong}, tests):
        rounds += 1
        chosen = []
        for case in failures:
            found = _failed_assertion(subject, case, how, files) if rounds <= _MOST_ROUNDS else None
            if found and how in found[1].forms and not _is_among(found[1], written):
                chosen.append(found)
            elif not (found and found[1].is_truth_test and how not in found[1].forms):
                # The place is unknown, or the test does not get as far as its checks.
                chosen += assertions_in(subject, [case.symbol] if case.symbol.name else tests, files)
        chosen = [(path, assertion) for path, assertion in chosen if not _is_among(assertion, written)]
        if (weaker := weakened(subject, chosen, how, files)) == files or rounds > 2 * _MOST_ROUNDS:
            break
        files = weaker
        written |= {assertion.forms[how][2] for _, assertion in chosen if how in assertion.forms}
    if files == start:
        raise Inapplicable("no assertion of that style fails on the wrong implementation")
    return files, failures


def without_rows(subject: Subject, failing: Collection[Case], files: Files) -> Files:
    """Of the tests that have a table, and keep some of it."""
    edited = {}
    for path, names in by_file(case.symbol for case in failing if case.row and is_editable(case)).items():
        editor = subject.editor(path, files)
        rows = {name: {case.key[1] for case in failing if case.symbol == (path, name)} for name in names}
        if edits := {edit for name in names for edit in editor.without_rows(name, rows[name])}:
            edited[path] = editor.edited(edits)
    return edited


def is_editable(case: Case) -> bool:
    return case.is_declared and not case.is_doctest and not case.symbol.path.endswith(".feature")


def _failed_assertion(subject: Subject, case: Case, how: Weakening, files: Files) -> tuple[str, Assertion] | None:
    layout, takes_any = subject.reading.diff.layout, how is Weakening.SWALLOWED
    frames = [(path, line) for path, line in case.failed_at if layout.is_for_tests(path) and path.endswith(".py")]
    for path, line in frames[-1:] if takes_any else frames[:1]:
        if assertion := subject.editor(path, files).assertion_at(line, or_statement=takes_any):
            return path, assertion
    return None


def _is_among(assertion: Assertion, written: set[str]) -> bool:
    return any(assertion.text in text for text in written)


def _outermost(replacements: set[Replacement]) -> list[Replacement]:
    return [r for r in replacements if not any(o != r and o[0] <= r[0] and r[1] <= o[1] for o in replacements)]
