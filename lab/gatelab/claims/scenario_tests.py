"""Gherkin scenarios as tests: which of them pytest-bdd runs, with which step functions, and what a task changed."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from gatelab.git.spec_files import FormatName
from gatelab.languages.python.shape import content_of
from gatelab.languages.python.source import Function, SourceFile, last_name, names_read, parameters
from gatelab.languages.python.test_changes import TestChanges
from gatelab.languages.python.test_files import Symbol, TestFiles
from gatelab.model.errors import UsageError

if TYPE_CHECKING:
    from gatelab.claims.formats.gherkin import Scenario

_STEP_DECORATORS = ("given", "when", "then", "step")
# What a step's pattern leaves open, in parse's syntax or a regular expression's.
_WILDCARD = re.compile(r"\{[^{}]*\}|<\w+>|\\\w|\[[^\[\]]*\]|\((?:[^()]|\([^()]*\))*\)|\w[?*]")


class ScenarioTests:
    """A scenario's symbol is its feature file and title, which is also how the worker describes it."""

    def __init__(self, files: TestFiles) -> None:
        self._files = files

    @cached_property
    def scenarios(self) -> dict[Symbol, "Scenario"]:
        git, layout, commit = self._files.git, self._files.layout, self._files.commit
        paths = [path for path in git.files(commit) if layout.format_of(path) is FormatName.GHERKIN]
        if not paths or not self._files.holding("pytest_bdd"):
            return {}
        from gatelab.claims.formats.gherkin import scenarios_in

        try:
            contents = git.read_files(commit, paths).items()
            return {
                Symbol(p, s.test): s for p, data in contents for s in scenarios_in(p.removeprefix(layout.prefix), data)
            }
        except UsageError:  # reading the contract reports it
            return {}

    @cached_property
    def bound_by(self) -> dict[Symbol, list[tuple[str, ast.stmt]]]:
        """The file and statement of each `scenarios(...)` call or `@scenario(...)` function that names a scenario."""
        found: dict[Symbol, list[tuple[str, ast.stmt]]] = {}
        for source, statement, call in self._bindings():
            arguments = (*call.args, *(keyword.value for keyword in call.keywords))
            texts = [text for argument in arguments for text in _texts(argument, source)]
            names = {PurePosixPath(text).name for text in texts} - {"", ".."}
            named = [test for test in self.scenarios if PurePosixPath(test.path).name in names]
            if last_name(call) == "scenario":
                tests = [test for test in named or self.scenarios if test.name in texts]
            else:
                tests = named or [t for t in self.scenarios if not names or names & set(t.path.split("/"))]
            for test in tests:
                found.setdefault(test, []).append((source.path, statement))
        return found

    @cached_property
    def of_function(self) -> dict[Symbol, Symbol]:
        """The scenario that each `@scenario(...)` function runs."""
        return {
            Symbol(path, name): test
            for test, places in self.bound_by.items()
            for path, statement in places
            for name, function in self._files.functions(path).items()
            if function is statement
        }

    def functions_of(self, test: Symbol) -> list[Symbol]:
        """Its step functions, and its own function if it has one. Matched by their words, so perhaps one too many."""
        steps = self.scenarios[test].steps
        own = [function for function, scenario in self.of_function.items() if scenario == test]
        return [*own, *dict.fromkeys(s for s, words in self._steps if any(_fits(words, step) for step in steps))]

    def code_of(self, test: Symbol) -> list[Function]:
        return [self._files.functions(path)[name] for path, name in self.functions_of(test)]

    def runs(self, test: Symbol) -> bool:
        """As far as the files show: it is bound, and each step has a function."""
        steps = self.scenarios[test].steps
        return test in self.bound_by and all(any(_fits(words, step) for _, words in self._steps) for step in steps)

    @cached_property
    def _steps(self) -> list[tuple[Symbol, tuple[str, ...]]]:
        return [
            (Symbol(path, name), tuple(re.findall(r"\w+", _WILDCARD.sub(" ", text.lower()))))
            for path in self._files.holding("pytest_bdd")
            if (source := self._files.source(path))
            for name, function in self._files.functions(path).items()
            for decorator in function.decorator_list
            if isinstance(decorator, ast.Call) and last_name(decorator) in _STEP_DECORATORS and decorator.args
            for text in _texts(decorator.args[0], source)[:1]
        ]

    def _bindings(self) -> Iterator[tuple[SourceFile, ast.stmt, ast.Call]]:
        if not self.scenarios:
            return
        for source in filter(None, map(self._files.source, self._files.holding("scenario"))):
            for node in source.parents:
                if isinstance(node, Function | ast.Expr):
                    for call in node.decorator_list if isinstance(node, Function) else [node.value]:
                        if isinstance(call, ast.Call) and last_name(call) in ("scenario", "scenarios"):
                            yield source, node, call


@lru_cache(maxsize=4)
def scenario_tests(files: TestFiles) -> ScenarioTests:
    return ScenarioTests(files)


def add_scenario_changes(changes: TestChanges, base_files: TestFiles, head_files: TestFiles) -> None:
    """A scenario is added when it first can run, edited with its text, and helped by its step functions."""
    before, after = scenario_tests(base_files), scenario_tests(head_files)
    gone = {scenario.text: test for test, scenario in before.scenarios.items() if test not in after.scenarios}
    # What these sets hold so far is about the module that names a feature file, and not about one scenario.
    for group in (changes.added, changes.edited, changes.helped):
        group -= after.of_function.keys()
    changes.deleted -= before.of_function.keys()
    for test, scenario in after.scenarios.items():
        was = test if test in before.scenarios else gone.pop(scenario.text, None)
        if was and was != test:
            changes.renamed[test] = was
        if not scenario.is_due and (was is None or not before.scenarios[was].is_due):
            continue
        if was is None or not before.runs(was):
            if after.runs(test) or (was is None and test in after.bound_by):
                changes.added.add(test)
        elif before.scenarios[was].text != scenario.text:
            changes.edited.add(test)
        elif (
            not after.runs(test)
            or before.scenarios[was].notes != scenario.notes
            or _differs(before.code_of(was), after.code_of(test), _helpers_of(test, after, changes))
        ):
            changes.helped.add(test)
    changes.deleted |= {test for test in gone.values() if before.runs(test)}


def _helpers_of(test: Symbol, tests: ScenarioTests, changes: TestChanges) -> set[str]:
    return changes.seen_from(changes.helpers, *(function.path for function in tests.functions_of(test)))


def _differs(before: list[Function], after: list[Function], changed_helpers: set[str]) -> bool:
    used = {name for f in after for name in (*names_read(ast.walk(f)), *(each.arg for each in parameters(f)))}
    return set(map(content_of, before)) != set(map(content_of, after)) or bool(used & changed_helpers)


def _texts(node: ast.expr, source: SourceFile) -> list[str]:
    """The strings in an expression, and in the module's constants that it names."""
    names = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
    constants = (n.value for n in source.tree.body if isinstance(n, ast.Assign) and last_name(n.targets[0]) in names)
    parts = (part for whole in (node, *constants) for part in ast.walk(whole))
    return [part.value for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str)]


def _fits(words: tuple[str, ...], step: str) -> bool:
    text, position = step.lower(), 0
    for word in words:
        if (position := text.find(word, position)) < 0:
            return False
        position += len(word)
    return True
