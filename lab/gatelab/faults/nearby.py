"""Mutants near a task's change that the project's own tests prove wrong."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from gatelab.faults.subject import Subject
from gatelab.faults.weakening import is_editable
from gatelab.git.files import NO_FILES, Files
from gatelab.languages.analysis import Alteration
from gatelab.languages.python.source import Site, files_of
from gatelab.languages.python.test_files import Symbol
from gatelab.model.outcomes import MutantOutcome

_MOST_TRIED, _OF_A_STATEMENT, _MOST_KILLERS = 40, 2, 4
_ANOTHER_FILE = 10_000  # lines away


@dataclass(frozen=True)
class Bug:
    mutant: Alteration
    killers: list[Symbol]  # every test that fails on it

    @property
    def files(self) -> Files:
        return files_of(self.mutant.variant)

    def __str__(self) -> str:
        mutant = self.mutant
        return f"at {mutant.path}:{mutant.position[0]}, `{mutant.before}` becomes `{mutant.after}`"


def bugs(subject: Subject, purpose: str, spared: set[Symbol], is_wanted: Callable[[Site], bool]) -> Iterator[Bug]:
    """A seeded draw, in which nearer code comes sooner. Few tests fail on each, and none of the `spared`."""
    most = min(_MOST_TRIED, subject.bench.most_experiments or _MOST_TRIED)
    for mutant in islice(_mutants(subject, purpose, is_wanted), most):
        if killers := _killers(subject, mutant, spared):
            yield Bug(mutant, killers)


def distance(subject: Subject, path: str, line: int) -> int:
    """In lines, from the nearest that the task changed."""
    changes = (change for change in subject.reading.analysis.changes if change.path == path)
    return min((max(change.line - line, line - change.end_line, 0) for change in changes), default=_ANOTHER_FILE)


def _mutants(subject: Subject, purpose: str, is_wanted: Callable[[Site], bool]) -> Iterator[Alteration]:
    analysis, reach, chance = subject.reading.analysis, subject.bench.reach, subject.chance(purpose)

    def turn(path: str, line: int) -> float:
        return chance.random() * (10 + distance(subject, path, line))

    if reach is None:
        mutants = analysis.mutants_near((), {case.path for case in subject.bench.results.cases.values()}, NO_FILES)
        yield from sorted(mutants, key=lambda mutant: turn(mutant.path, mutant.position[0]))
        return
    sites = sorted(site for each in analysis.watch_everything(NO_FILES).values() for site in each)
    run = (site for site in sites if reach.may_run(site) and is_wanted(site))
    for site in sorted(run, key=lambda site: turn(site.path, site.line)):
        mutants = analysis.mutants_near({site}, (), NO_FILES)
        yield from chance.sample(mutants, min(len(mutants), _OF_A_STATEMENT))


def _killers(subject: Subject, mutant: Alteration, spared: set[Symbol]) -> list[Symbol]:
    results, killers = subject.bench.results, list[Symbol]()
    while len(killers) <= _MOST_KILLERS:
        others = {key for key in results.passing if results.cases[key].symbol not in killers}
        found = subject.bench.judge(mutant.variant, others)
        if found.outcome in (MutantOutcome.SURVIVED, MutantOutcome.UNCOVERED):
            return killers
        case = results.by_id.get(found.test) if found.outcome is MutantOutcome.KILLED else None
        if case is None or case.symbol in spared or case.symbol in killers or not is_editable(case):
            break
        killers.append(case.symbol)
    return []
