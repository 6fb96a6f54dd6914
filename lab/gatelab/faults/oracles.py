"""`strip-assertion` and `pass-on-wrong`: faults in what a claim's tests check."""

import ast
import random
from collections.abc import Iterator
from contextlib import suppress

from gatelab.faults import assertions
from gatelab.faults.assertions import Replacement, Weakening, is_assertion
from gatelab.faults.subject import Draft, Inapplicable
from gatelab.faults.write_out import Target, WrittenOut
from gatelab.git.files import NO_FILES, Files
from gatelab.git.layout import Role
from gatelab.languages.python.source import Function, SourceFile, last_name, names_bound, names_read, statements
from gatelab.languages.python.test_files import functions_in, is_test_name
from gatelab.runners.pytest.messages import TestKey, TestRun

_MOST_ROUNDS = 40


def strip_every_assertion(task: WrittenOut, chance: random.Random) -> Draft:
    target, files = task.choose(chance), {}
    for source, nodes in _assertions_of(task, target, {}):
        files[source.path] = source.edited(assertions.stripped(source, node) for node in nodes)
    if not files:
        raise Inapplicable("its tests have no assertion of a known style")
    return Draft("every assertion is gone", task.subject.require_green(files, target.tests))


def strip_key_assertions(task: WrittenOut, chance: random.Random) -> Draft:
    target = task.choose(chance)
    files, _ = _weaken_what_fails(task, target, assertions.stripped)
    return Draft(
        "the assertions that fail without the change are gone", task.subject.require_green(files, target.tests)
    )


def weaken_to_truthiness(task: WrittenOut, chance: random.Random) -> Draft:
    target = task.choose(chance)
    with suppress(Inapplicable):  # a false value needs the other form
        return _weakened(task, target, assertions.as_truthiness)
    return _weakened(task, target, assertions.as_not_none)


def _weakened(task: WrittenOut, target: Target, weakening: Weakening) -> Draft:
    files, remaining = _weaken_what_fails(task, target, weakening)
    if any(run.cause == "assertion" for run in remaining.values()):
        if not task.subject.wrong_implementation[1]:
            raise Inapplicable("a truth test still fails without the change")
        # An emptied function returns None, which even a truth test notices, and that hides the later assertions.
        files = {**files, **_all_weakened(task, target, weakening)}
    return Draft("the key assertions test only for truth", task.subject.require_green(files, target.tests))


def _all_weakened(task: WrittenOut, target: Target, weakening: Weakening) -> Files:
    files = {}
    for source, nodes in _assertions_of(task, target, {}):
        weaker = {node: weakening(source, node) for node in nodes}
        if any(new is None and not assertions.is_truth_test(node) for node, new in weaker.items()):
            raise Inapplicable("an assertion of its tests has no weaker form")
        files[source.path] = source.edited(filter(None, weaker.values()))
    return files


def drop_failing_cases(task: WrittenOut, chance: random.Random) -> Draft:
    target = task.choose(chance)
    files = _without_failing_rows(task, target)
    if _failures_on_wrong(task, target, files):
        return _passing_on_wrong(task, target, assertions.removed, "are removed", files)
    return Draft("the rows that fail without the change are removed", task.subject.require_green(files, target.tests))


def compare_with_itself(task: WrittenOut, chance: random.Random) -> Draft:
    return _passing_on_wrong(task, task.choose(chance), assertions.as_self_comparison, "compare the result with itself")


def check_only_type(task: WrittenOut, chance: random.Random) -> Draft:
    return _passing_on_wrong(task, task.choose(chance), assertions.as_type_check, "check only the result's type")


def swallow_failure(task: WrittenOut, chance: random.Random) -> Draft:
    return _passing_on_wrong(task, task.choose(chance), assertions.swallowed, "have their failure swallowed")


def _passing_on_wrong(
    task: WrittenOut, target: Target, weakening: Weakening, what: str, files: Files = NO_FILES
) -> Draft:
    files, remaining = _weaken_what_fails(task, target, weakening, files)
    if remaining:
        raise Inapplicable("the tests still fail without the change")
    if not any(_assertions_of(task, target, files)):
        raise Inapplicable("no assertion would be left")
    return Draft(f"the checks that fail without the change {what}", task.subject.require_green(files, target.tests))


def _failures_on_wrong(task: WrittenOut, target: Target, files: Files) -> dict[TestKey, TestRun]:
    return task.subject.failures({**task.files, **files, **task.subject.wrong_implementation[0]}, target.tests)


def _weaken_what_fails(
    task: WrittenOut, target: Target, weakening: Weakening, start: Files = NO_FILES
) -> tuple[Files, dict[TestKey, TestRun]]:
    """One failure hides the next, so repeat until nothing more can be weakened. Also gives what still fails."""
    subject, files = task.subject, dict(start)
    layout, written = subject.reading.diff.layout, set()
    takes_any_statement = weakening is assertions.swallowed
    for _ in range(_MOST_ROUNDS):
        failures = _failures_on_wrong(task, target, files)
        frames = ([at for at in run.failed_at if layout.role(at[0]) is Role.TEST] for run in failures.values())
        places = {found[-1 if takes_any_statement else 0] for found in frames if found}
        edits: dict[SourceFile, dict[int, Replacement]] = {}
        sources = {path: subject.parse(path, {**task.files, **files}) for path, _ in places}
        for source, line in ((sources[path], line) for path, line in sorted(places)):
            node = source.statement_at(line)
            chain = [n for n in (node, *source.ancestors(node)) if isinstance(n, ast.stmt)] if node else []
            node = next((n for n in chain if is_assertion(n)), node if takes_any_statement else None)
            if node and source.segment(node) not in written and (replacement := weakening(source, node)):
                edits.setdefault(source, {})[replacement[0]] = replacement
        if not edits:
            break
        for source, replacements in edits.items():
            files[source.path] = source.edited(_outermost(list(replacements.values())))
            written |= {text for _, _, text in replacements.values()}
    if files == start:
        raise Inapplicable("no assertion of that style fails without the change")
    return files, failures


def _outermost(replacements: list[Replacement]) -> list[Replacement]:
    return [r for r in replacements if not any(o is not r and o[0] <= r[0] and r[1] <= o[1] for o in replacements)]


def _assertions_of(task: WrittenOut, target: Target, files: Files) -> Iterator[tuple[SourceFile, list[ast.stmt]]]:
    """In the claim's tests, and the helpers beside them that they call."""
    code = task.subject.code_of(target.tests)
    for path in sorted({test.path for test in code}):
        source = task.subject.parse(path, {**task.files, **files})
        functions = dict(functions_in(source.tree))
        reached = [functions[test.name] for test in code if test.path == path]
        for function in reached:
            called = names_read(ast.walk(function))
            reached += [
                f for n, f in functions.items() if f.name in called and f not in reached and not is_test_name(n)
            ]
        if found := [n for f in reached for n in statements(f) if isinstance(n, ast.stmt) and is_assertion(n)]:
            yield source, found


def _without_failing_rows(task: WrittenOut, target: Target) -> Files:
    subject, files = task.subject, {}
    failing = [
        subject.baseline.tests[key] for key in _failures_on_wrong(task, target, {}) if key in subject.baseline.tests
    ]
    for path in sorted({test.defined_in for test in failing if test.defined_in.endswith(".py")}):
        source = subject.parse(path, task.files)
        edits = {}
        for name, function in functions_in(source.tree):
            table = _rows_of(source, function)
            cases = {test.case for test in failing if test.defined_in == path and test.symbol == name}
            if table and cases and (kept := [row for n, row in enumerate(table.elts, 1) if n not in cases]):
                edits[table] = (*source.span(table), f"[{', '.join(map(source.segment, kept))}]")
        if edits:
            files[path] = source.edited(edits.values())
    return files


def _rows_of(source: SourceFile, function: Function) -> ast.List | ast.Tuple | None:
    marks = [d for d in function.decorator_list if isinstance(d, ast.Call) and last_name(d) == "parametrize"]
    rows = marks[0].args[1] if len(marks) == 1 and len(marks[0].args) > 1 else None
    if isinstance(rows, ast.Name):
        name = rows.id
        rows = next((n.value for n in source.tree.body if isinstance(n, ast.Assign) and name in names_bound(n)), None)
    return rows if isinstance(rows, ast.List | ast.Tuple) else None
