"""Whether edited tests notice less: mutants that base's tests kill, and head's do not."""

from collections.abc import Collection, Mapping
from contextlib import ExitStack
from dataclasses import replace

from gatelab.evidence.budget import affordable, spread
from gatelab.evidence.reading import Reading
from gatelab.evidence.runs import Runs
from gatelab.evidence.trees import commit_with
from gatelab.git.files import Files
from gatelab.languages.analysis import Alteration
from gatelab.languages.python.source import Site, files_of
from gatelab.languages.python.test_files import Symbol
from gatelab.model.evidence import Detection, Mutant
from gatelab.model.outcomes import MutantOutcome
from gatelab.runners.interface import QUICK_SUITE_SECONDS, Bench, Effort, TestKey
from gatelab.runners.stages import begin_stage

_ENOUGH_FOR_A_TEST, _ENOUGH = 3, 9
_MOST_WHOLE_RUNS = 8


def lost_kills(
    reading: Reading, runs: Runs, heirs: Mapping[Symbol, Collection[Symbol]], source: Files, bound: Collection[Symbol]
) -> dict[Symbol, list[Mutant]]:
    """For each old test, on head's source with `source` written over it. Raises Unmeasurable.

    Its `heirs` are head's tests that should do its work. Unless it is `bound` to them, any other test may instead.
    """
    with ExitStack() as stack:

        def opened(files: Files, paths: Collection[str] | None, names: Collection[str] | None = None) -> Bench:
            order = runs.order(commit_with(reading.diff.git, reading.task.head, files), paths, names)
            watch = reading.analysis.watch_everything(source)
            return stack.enter_context(runs.runner.open(replace(order, watch=watch, like=runs.head)))

        old = runs.old_tests
        if source or not old:
            old = opened({**runs.old_files, **source}, _paths(heirs, runs.base))
        keys = _keys(old, heirs)
        candidates = _candidates(reading, old, keys, source, affordable(old, keys, runs.runner.project.settings))
        one_more, killed = begin_stage("Mutants that the old tests kill", len(candidates)), []
        for each in candidates:
            kill = old.judge(each.variant, keys, Effort.GLANCE)
            if kill.outcome is MutantOutcome.KILLED and (case := old.results.by_id.get(kill.test)):
                killed.append((each, case.symbol))
            one_more()
        is_whole = not source and not all(heirs.values())
        paths = None if is_whole else _paths({heir for group in heirs.values() for heir in group}, runs.head)
        # Most kills are kept by the killer's own heirs, and then no other test need run.
        near = {heir for _, killer in killed for heir in heirs[killer]}
        if near and _is_worth_narrowing(runs.head, paths, near):
            few = opened(source, _paths(near, runs.head), {heir.name for heir in near})
            killed = [
                (each, killer) for each, killer in killed if _is_missed(_judge(few, each, _keys(few, heirs[killer])))
            ]
        if not killed:
            return {}
        new = opened(source, paths)
        lost: dict[Symbol, list[Mutant]] = {}
        whole_runs = 0
        for alteration, killer in killed:
            if len(lost.get(killer, ())) >= _ENOUGH_FOR_A_TEST or len(lost) >= _ENOUGH:
                continue
            own = _keys(new, heirs[killer])
            found = _judge(new, alteration, own)
            if _is_missed(found) and killer not in bound:
                found = _judge(new, alteration, new.results.passing - own)
                if _is_missed(found) and not is_whole and not source:
                    if (whole_runs := whole_runs + 1) > _MOST_WHOLE_RUNS:
                        continue
                    rest = runs.head.results.passing - new.results.cases.keys()
                    found = runs.head.judge(files_of(alteration.variant), rest) if rest else found
            if _is_missed(found):
                lost.setdefault(killer, []).append(alteration.as_mutant(found))
        return lost


def _candidates(reading: Reading, old: Bench, keys: set[TestKey], source: Files, most: int) -> list[Alteration]:
    """Code that few tests reach comes first: there a test has the most to lose."""
    reach = old.reach

    def crowd(site: Site | None) -> int:
        return len(reach.may_run(site)) if reach and site else 0

    # Making mutants is slow, and the sample takes one of each line before a second of any.
    sites = sorted(sorted(reach.run_by(keys, ()) if reach else ()), key=crowd)[: 2 * most]
    found = reading.analysis.mutants_near(set(sites), {old.results.cases[key].path for key in keys}, source)
    return spread(sorted(found, key=lambda each: crowd(each.site)), lambda each: (each.path, each.position[0]))[:most]


def _is_worth_narrowing(head: Bench, paths: Collection[str] | None, near: Collection[Symbol]) -> bool:
    cases = head.results.cases.values()
    spared = (case for case in cases if (paths is None or case.path in paths) and case.symbol not in near)
    return sum(case.seconds for case in spared) > QUICK_SUITE_SECONDS


def _judge(bench: Bench, alteration: Alteration, tests: set[TestKey]) -> Detection:
    if not tests:
        return Detection(MutantOutcome.UNCOVERED)
    found = bench.judge(alteration.variant, tests, Effort.GLANCE)
    return bench.judge(alteration.variant, tests) if found.is_provisional else found


def _is_missed(found: Detection) -> bool:
    return found.outcome in (MutantOutcome.SURVIVED, MutantOutcome.UNCOVERED)


def _keys(bench: Bench, symbols: Collection[Symbol]) -> set[TestKey]:
    return {case.key for symbol in symbols for case in bench.results.by_symbol.get(symbol, ())} & bench.results.passing


def _paths(symbols: Collection[Symbol], bench: Bench | None) -> set[str]:
    """A test that a class inherits is collected from other files than its own."""
    cases = (case for symbol in symbols for case in (bench.results.by_symbol.get(symbol, ()) if bench else ()))
    return {symbol.path for symbol in symbols} | {case.path for case in cases}
