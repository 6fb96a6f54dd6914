"""Harmless edits, which must add no finding."""

import ast
import random
import re
import textwrap
from contextlib import suppress

from gatelab.faults.editing import Inapplicable
from gatelab.faults.python.additions import run_statements
from gatelab.faults.spec_edits import laid_out_afresh
from gatelab.faults.subject import Draft, Subject
from gatelab.faults.write_out import WrittenOut
from gatelab.git.command_layout import SCRIPT_SUFFIXES
from gatelab.languages.python.renames import local_variables, rename_variables
from gatelab.languages.python.source import Function, SourceFile, first_line, last_line, statements
from gatelab.languages.python.test_files import functions_in


def reformat(task: WrittenOut, chance: random.Random) -> Draft:
    files = {source.path: ast.unparse(source.tree).encode() + b"\n" for source in _sources(task.subject)}
    return Draft(
        "the changed source is printed afresh, with other quotes and wrapping", task.subject.require_green(files)
    )


def comment(task: WrittenOut, chance: random.Random) -> Draft:
    scripts = [path for path in task.subject.changed_code if path.endswith(SCRIPT_SUFFIXES)]
    files = {path: task.subject.read(path).replace(b") {\n", b") { // A note.\n") + b"\n// End.\n" for path in scripts}
    if not (task.subject.reading.diff.text_files and files):
        files |= {source.path: _commented(source) for source in _sources(task.subject)}
    return Draft("comments are added throughout the changed source", task.subject.require_green(files))


def rename_file(task: WrittenOut, chance: random.Random) -> Draft:
    subject = task.subject
    modules = [source.path for source in _sources(subject) if not source.path.endswith("__.py")]
    tests = sorted({symbol.path for symbol in subject.code_of(subject.claims_tests)})
    tests = [path for path in tests if all(link.path != path for link in subject.reading.obligations.contract.ledger)]
    chance.shuffle(modules)
    for path in (*modules[:2], *tests[:1]):
        with suppress(Inapplicable):
            return Draft(f"{path} is renamed", subject.require_green(_renamed(subject, path)))
    raise Inapplicable("no changed file can be renamed by rewriting imports alone")


def rename_local(task: WrittenOut, chance: random.Random) -> Draft:
    subject = task.subject
    touched = _touched_functions(subject)
    functions = [(s, f) for s in _sources(subject) for _, f in functions_in(s.tree) if local_variables(f)]
    if not functions:
        raise Inapplicable("the changed files have no local variable")
    source, function = chance.choice([(s, f) for s, f in functions if (s.path, s.symbol(f)) in touched] or functions)
    name, (start, end) = chance.choice(sorted(local_variables(function))), source.line_span(function)
    rename_variables(function, {name: f"{name}_value"})
    text = textwrap.indent(ast.unparse(function), source.indent_of(function)) + "\n"
    files = subject.require_green({source.path: source.edited([(start, end, text)])})
    return Draft(f"`{name}` in {function.name} is renamed", files)


def rename_test(task: WrittenOut, chance: random.Random) -> Draft:
    """One of the claim's tests, and an older one beside it."""
    subject = task.subject
    target = task.choose(chance)
    if any(link.claim == target.claim.name and link.title for link in subject.reading.obligations.contract.ledger):
        raise Inapplicable("a ledger links the test by its name")
    own = chance.choice(subject.code_of(target.tests))
    others = sorted(test for test in subject.bench.results.by_symbol if test.path == own.path and test != own)
    tests = [own, *chance.sample(others, min(1, len(others)))]
    files = subject.edit_tests(tests, lambda editor, names: editor.renamed(names))
    return Draft(f"{' and '.join(test.name for test in tests)} renamed", subject.require_green(files))


def move_function(task: WrittenOut, chance: random.Random) -> Draft:
    subject = task.subject
    touched = _touched_functions(subject)
    movable = [
        (source, function, following[-1])
        for source in _sources(subject)
        for owner in statements(source.tree)
        if isinstance(owner, ast.Module | ast.ClassDef)
        for index, function in enumerate(owner.body)
        if isinstance(function, Function) and not function.decorator_list and (following := owner.body[index + 1 :])
    ]
    chance.shuffle(movable)
    movable.sort(key=lambda move: (move[0].path, move[0].symbol(move[1])) not in touched)
    for source, function, last in movable[:4]:
        (start, end), place = source.line_span(function), source.offset(last_line(last) + 1)
        content = source.edited([(start, end, ""), (place, place, f"\n\n{source.text[start:end]}")])
        with suppress(Inapplicable):
            return Draft(f"{function.name} moves to the end", subject.require_green({source.path: content}))
    raise Inapplicable("no function in the changed files can move")


def rewrap_claim(task: WrittenOut, chance: random.Random) -> Draft:
    claim = task.choose(chance).claim
    path, original = claim.path, task.subject.read(claim.path, task.files)
    if claim.format:
        return Draft(f"{claim.name} is laid out afresh", task.subject.require_green(laid_out_afresh(claim, original)))
    wrapped = re.sub(
        rb"(?m)^([ -]*)((?:given|when|then): +[^\s#]+) ",
        lambda m: m[0].rstrip() + b"\n" + b" " * (len(m[1]) + 4),
        original,
    )
    if wrapped == original:
        raise Inapplicable("the claim's text has no line to wrap")
    return Draft(f"the claims in {path} are wrapped afresh", {path: wrapped})


def _sources(subject: Subject) -> list[SourceFile]:
    """Parsed afresh, so that they can be altered."""
    sources = [subject.parse(file.path) for file in subject.reading.diff.sources if file.change.blob]
    if not sources:
        raise Inapplicable("the task changes no Python source")
    return sources


def _touched_functions(subject: Subject) -> set[tuple[str, str]]:
    return {(source.path, source.symbol(function)) for source, _, function in run_statements(subject)}


def _commented(source: SourceFile) -> bytes:
    starts = {first_line(n): source.indent_of(n) for n in source.parents if isinstance(n, Function | ast.Return)}
    notes = ((source.offset(line), source.offset(line), f"{indent}# A note.\n") for line, indent in starts.items())
    return source.edited([*notes, (len(source.text), len(source.text), "\n# The end.\n")])


def _renamed(subject: Subject, path: str) -> dict[str, bytes | None]:
    folder, slash, name = path.rpartition("/")
    stem = name.removesuffix(".py")
    package = subject.reading.diff.layout.module_name(path).rpartition(".")[0]
    # The forms that name the module for certain. A bare word may be a namesake, such as `time`.
    qualified = rf"\b{re.escape(package)}\." if package else r"(?<![\w.])(?:from |import )"
    pattern = re.compile(rf"({qualified}|from \.+){stem}\b".encode())
    imported = re.compile(rf"(from (?:\.|{re.escape(package)}) import (?:[\w ]+, )*){stem}\b(?! as)".encode())
    python = [other for other in subject.git.files(subject.task.head) if other.endswith(".py")]
    files: dict[str, bytes | None] = {}
    for other, data in subject.git.read_files(subject.task.head, python).items():
        new = pattern.sub(rb"\g<0>_core", data)
        new = re.sub(rf"(?m)^(\s*import {stem}_core)$".encode(), rf"\1 as {stem}".encode(), new)
        new = imported.sub(rf"\g<1>{stem}_core as {stem}".encode(), new) if package else new
        if other == path:
            files |= {path: None, f"{folder}{slash}{stem}_core.py": new}
        elif new != data:
            files[other] = new
    return files
