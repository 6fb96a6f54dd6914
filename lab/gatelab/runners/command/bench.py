"""A test command as a bench. It sees results only, and each experiment starts the command again."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from pathlib import PurePosixPath

from gatelab.git.files import Files
from gatelab.languages.python.source import Variant, files_of
from gatelab.languages.python.test_files import Symbol
from gatelab.languages.text.outline import SEPARATOR
from gatelab.languages.text.test_changes import outline_at
from gatelab.model.errors import Unmeasurable
from gatelab.model.evidence import Detection, SuiteRun
from gatelab.model.outcomes import Cause, MutantOutcome, Result
from gatelab.model.wording import plural
from gatelab.runners.command.cases import Row, Run
from gatelab.runners.command.runner import CommandRunner
from gatelab.runners.interface import Case, Effort, Order, Results, TestKey, Work

_MISSING_NAME = re.compile(
    r"Cannot find (module|package)|MODULE_NOT_FOUND|does not provide an export|Failed to (resolve import|load url)"
    r"|is not (defined|a function|a constructor)|before initialization|export is defined|does not exist|ENOENT"
    r"|\b(Import|ModuleNotFound|Name|Attribute|Reference|NoMethod|Syntax)Error|undefined(:| method)|: not found"
    r"|command not found|cannot find symbol|unexpected keyword argument|[Ss]yntax error|Transform failed"
)
_NOT_FINISHED = re.compile(r"^Timeout|timed out|was cancelled|EADDRINUSE|heap out of memory")
_ASSERTION = re.compile(r"assert|\bexpect", re.IGNORECASE)
_LEAST_SECONDS = 20


class CommandBench:
    reach = inspector = None

    def __init__(self, runner: CommandRunner, order: Order) -> None:
        self._runner, self._commit = runner, order.commit
        if isinstance(order.like, CommandBench):
            runner.follow(order.like._runner)
        runner.load(order.commit)
        run = runner.run_unaltered(order.paths)
        found = [self._case(each) for each in run.cases.values()]
        problems = {case.path: case for case in found if not case.symbol.name}
        self.results = Results({case.key: case for case in found if case.symbol.name}, problems, run.log)
        details = "\n".join(case.detail for case in found if case.result.is_red)
        self.uses_the_machine = "EADDRINUSE" in details
        # Nothing names an LFS file when its pointer is read in its place.
        needed = (p for p in runner.missing if details and (not p.endswith("/") or PurePosixPath(p).name in details))
        self.lacking = next((runner.missing[path] for path in needed), "")
        self.most_experiments: int | None = runner.project.settings.max_reverts
        self._limit = _LEAST_SECONDS + 5 * run.seconds
        self._known: dict[tuple[frozenset[object], str], dict[TestKey, Case]] = {}  # by variant and test file

    def summary(self) -> SuiteRun:
        runner, counts = self._runner, Counter(case.result for case in self.results.everything)
        description = "; ".join([runner.description, *runner.remarks])
        return SuiteRun("", description, dict(counts), bool(self.results.problems), (), _not_measured(runner))

    def judge(self, variant: Variant, tests: Collection[TestKey], effort: Effort = Effort.FULL) -> Detection:
        """Test files that name an altered file go first, and the others run only if those notice nothing."""
        files, paths = files_of(variant), {self.results.cases[key].path for key in tests}
        stems = "|".join(re.escape(PurePosixPath(path).stem) for path in files)
        texts = self._runner.project.git.read_files(self._commit, sorted(paths))
        first = {path for path, text in texts.items() if re.search(rf"/({stems})['\".]".encode(), text)}
        seen: list[Case] = []
        for group in filter(None, (first, paths - first)):
            seen += [case for key, case in self._remembered(files, group).items() if key in tests]
            failed = sorted(filter(_is_evidence, seen), key=lambda case: case.cause is not Cause.ASSERTION)
            if killer := next((case for case in failed if self._is_confirmed(case, files, len(failed))), None):
                return Detection(MutantOutcome.KILLED, killer.id, killer.cause, killer.detail)
        if excused := next((case for case in seen if case.result is not Result.PASSED), None):
            why = f"{excused.id} does not end the same way each time" if _is_evidence(excused) else excused.detail
            cause = Cause.MISSING_NAME if _MISSING_NAME.search(why) else None
            return Detection(MutantOutcome.ERROR, cause=cause, detail=why.rstrip(".") or "it did not run")
        return Detection(MutantOutcome.SURVIVED)

    def judge_all(self, work: Work, jobs: int) -> list[Detection]:
        return [self.judge(*each) for each in work]

    def run(self, files: Files, paths: Collection[str] | None) -> dict[TestKey, Case]:
        cases = {key: case for key, case in self.results.cases.items() if paths is None or case.path in paths}
        try:
            run = self._runner.run(paths, files, self._limit)
        except Unmeasurable as error:  # set-up builds from the source, which may no longer compile
            run = Run(troubles=[str(error)])
        for key, case in cases.items():
            seen = run.cases.get(case.id) or run.cases.get(case.path)
            result, detail = (seen.result, seen.detail) if seen else (Result.NOT_RUN, "".join(run.troubles[:1]))
            cases[key] = replace(case, result=result, detail=detail, cause=_cause(seen) if seen else None)
        return cases

    def close(self) -> None:
        pass

    def _remembered(self, files: Files, paths: set[str]) -> dict[TestKey, Case]:
        variant = frozenset(files.items())
        if new := {path for path in paths if (variant, path) not in self._known}:
            cases = self.run(files, new)
            self._known |= {(variant, path): {k: c for k, c in cases.items() if c.path == path} for path in new}
        return {key: case for path in sorted(paths) for key, case in self._known[variant, path].items()}

    def _is_confirmed(self, case: Case, files: Files, failures: int) -> bool:
        """It passes through this same path with nothing altered. A lone failure may be chance, so it must repeat."""
        if self._remembered({}, {case.path})[case.key].result is not Result.PASSED:
            return False
        return failures > 1 or self.run(files, {case.path})[case.key].result.is_red

    def _case(self, seen: Row) -> Case:
        outline = outline_at(self._runner.project.git, self._commit, seen.path)
        test = outline.declaring(seen.title, seen.line, seen.repeat) if seen.title else None
        is_row = test is not None and seen.title != SEPARATOR.join(test.titles)
        return Case(
            key=(seen.id, 0),
            id=seen.id,
            path=seen.path,
            symbol=Symbol(seen.path, test.name if test else seen.title),
            line=test.line if test else seen.line or 1,
            result=seen.result,
            detail=seen.detail,
            cause=_cause(seen),
            row=seen.title if is_row else "",
            is_declared=test is not None,
            needs_runner=self._runner.packages.not_run.get(seen.path, ""),
        )


def _not_measured(runner: CommandRunner) -> tuple[str, ...]:
    others = Counter(runner.packages.not_run.values())
    files = (f"{plural(count, 'test file')} for {name}" for name, count in others.items())
    return "coverage", "mutants", *files, *(f"behaviour on Node.js {each}" for each in runner.newer_engines)


def _cause(seen: Row) -> Cause | None:
    if not seen.result.is_red:
        return None
    if seen.detail.startswith("AssertionError"):  # its message may quote anything
        is_missing = re.search(r"is not (defined|a function|a constructor)", seen.detail)
        return Cause.MISSING_NAME if is_missing else Cause.ASSERTION
    if _MISSING_NAME.search(seen.detail):
        return Cause.MISSING_NAME
    if not seen.title or _NOT_FINISHED.search(seen.detail):
        return Cause.CRASH
    return Cause.ASSERTION if _ASSERTION.search(seen.detail) else Cause.EXCEPTION


def _is_evidence(case: Case) -> bool:
    return case.cause in (Cause.ASSERTION, Cause.EXCEPTION)
