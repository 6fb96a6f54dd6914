"""Reuses results from an earlier run, where nothing that they depend on has changed since.

Two runs are comparable if the environment and every file but the loose ones are the same. Loose files are prose,
claims, and test modules that no other file names. A result depends on one of those only if its test is written
there, or read it, or comes after a test that depends on it and leaves state.
"""

import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple, TypeVar

from msgspec import Struct, msgpack

from gatelab.git.files import Files
from gatelab.git.layout import Role
from gatelab.languages.python.test_files import TEST_MODULE
from gatelab.model.digest import digest
from gatelab.model.evidence import Detection
from gatelab.model.outcomes import Result
from gatelab.runners.interface import QUICK_SUITE_SECONDS
from gatelab.runners.kept import Stamps, keep, key_of, read_kept, stamps_of
from gatelab.runners.pytest.fingerprints import split_module
from gatelab.runners.pytest.messages import ANY_FILE, THE_WORLD, Collected, TestCase, TestKey, TestRun
from gatelab.runners.pytest.probe_plan import ProbePlan
from gatelab.runners.pytest.session import Scope
from gatelab.runners.pytest.suite import Suite

Fact = TypeVar("Fact")


class _Kill(Struct, frozen=True, array_like=True):
    detection: Detection
    counted: frozenset[TestKey]  # it stands for any set of tests that holds these
    ran: frozenset[TestKey]


class _Outcomes(Struct, array_like=True):
    """Of one variant."""

    kills: list[_Kill] = []
    survived: bytes = b""  # a bit for each test that passed, by its position


class _Record(Struct):
    loose: dict[str, str] = {}  # each file's digest
    modules: dict[str, bytes] = {}  # the loose test modules, compressed
    outside: Stamps = {}
    tests: list[TestCase] = []
    state: dict[str, int] = {}  # after collection
    runs: dict[TestKey, TestRun] = {}
    left_by: dict[TestKey, frozenset[str]] = {}
    lasting: list[int] = []
    variants: dict[str, _Outcomes] = {}
    facts: dict[str, tuple[frozenset[TestKey], bytes]] = {}  # each with the tests that were run to learn it


class Known(NamedTuple):
    """What tests have made of one variant."""

    name: str
    kills: list[tuple[Detection, frozenset[TestKey]]]
    survived: set[TestKey]

    def kill_among(self, tests: set[TestKey]) -> Detection | None:
        return next((detection for detection, counted in self.kills if counted <= tests), None)


class Memory:
    """Make it before collecting, since it reads the files as they are on disk."""

    def __init__(self, suite: Suite, plan: ProbePlan, scope: Scope) -> None:
        assert suite.loaded
        project, slot, (commit, environment) = suite.project, suite.slot, suite.loaded
        files, layout = suite.files.facts_under(slot.tree), project.layout(commit)
        named = {name for path, facts in files.items() for name in facts.names if name != PurePath(path).stem}
        modules = [path for path in files if (match := TEST_MODULE.fullmatch(path)) and match[1] not in named]
        prose = [path for path in files if path.endswith((".md", ".rst"))]
        claims = [path for path in files if path.endswith((".yaml", ".yml")) and layout.role(path) is Role.CLAIMS]
        self._now = _Record(
            loose={path: files.pop(path).digest for path in (*modules, *prose, *claims)},
            modules={path: zlib.compress(data or b"", 1) for path, data in slot.read(modules).items()},
        )
        self._key = key_of(
            environment.interpreter,
            {name: value.replace(str(slot.root), "") for name, value in slot.variables.items()},
            {path: facts.digest for path, facts in suite.files.facts_under(slot.root / "venv").items()},
            {path: facts.digest for path, facts in files.items()},
            sorted(prose),
            (project.config_digest, suite.pytest_args, slot.is_strict, plan.sites, scope),
        )
        old = None if project.is_fresh else read_kept(self._key, _Record)
        is_comparable = old and old.loose.keys() <= self._now.loose.keys() and stamps_of(old.outside) == old.outside
        self._old = old if old and is_comparable else _Record()
        self._changed_files = {path for path, now in self._now.loose.items() if self._old.loose.get(path) != now}
        self._unchanged: set[TestKey] = set()
        self._order: dict[TestKey, int] = {}
        self._may_keep = self._is_altered = False
        self.is_repeatable = False  # the same files would give every result again

    @property
    def outside(self) -> Stamps:
        return self._now.outside

    @property
    def lasting(self) -> list[int]:
        return self._old.lasting

    def recall(self, collected: Collected) -> dict[TestKey, tuple[TestRun, frozenset[str]]]:
        """The tests that need not run, each with the places where it left state."""
        old, now = self._old, self._now
        now.tests, now.state = collected.tests, collected.state
        self._order = {test.key: position for position, test in enumerate(now.tests)}
        written = self._as_written_before() if self._is_as_it_was(collected.contacts) else set()
        self._unchanged = {key for key in written & old.runs.keys() if self._is_as_it_was(old.runs[key].contacts)}
        if [key for key in old.runs if key in self._unchanged] != sorted(self._unchanged, key=self._order.__getitem__):
            self._unchanged = set()
        self._distrust_what_follows(old.runs, old.left_by)
        # What a program does is learned by running it, for the guard's sake.
        safe = {k for k in self._unchanged if not old.runs[k].result.is_red and ANY_FILE not in old.runs[k].contacts}
        if self._changed_files and sum(run.seconds for run in old.runs.values()) < QUICK_SUITE_SECONDS:
            return {}
        last = max((position for key, position in self._order.items() if key not in safe), default=0)
        return {
            key: (old.runs[key], old.left_by.get(key, frozenset()))
            for key in safe
            if self._order[key] >= last or not _leaves_state(key, old.runs, old.left_by)
        }

    def confirm(
        self, recalled: Collection[TestKey], runs: Mapping[TestKey, TestRun], left_by: Mapping[TestKey, frozenset[str]]
    ) -> bool:
        """Takes the whole run. False if the tests that did run cast doubt on those that were recalled."""
        old = self._old.runs
        self._unchanged = {key for key in self._unchanged if key in runs and _are_alike(old[key], runs[key])}
        self._distrust_what_follows(runs, left_by)
        self._now.runs, self._now.left_by = dict(runs), dict(left_by)
        # One that does not pass may need a test that was not run.
        is_doubtful = any(run.result is not Result.PASSED for key, run in runs.items() if key not in self._unchanged)
        if recalled and (is_doubtful or not self._unchanged.issuperset(recalled)):
            self._old = _Record()
            return False
        return True

    def remember(self, lasting: Iterable[int], contacts: Iterable[str]) -> None:
        """`contacts` are those of the session itself, made outside any test."""
        now, own = self._now, set(contacts)
        every = own.union(*(run.contacts for run in now.runs.values()))
        now.lasting = sorted(lasting)
        now.outside = self._old.outside | stamps_of(path for path in every if path.startswith("/"))
        is_same_suite = self._unchanged == self._old.runs.keys() == now.runs.keys()
        for name, outcomes in self._old.variants.items():
            kills = [kill for kill in outcomes.kills if kill.ran <= self._unchanged]
            now.variants[name] = _Outcomes(kills, outcomes.survived if is_same_suite else b"")
        # A fact may name lines of a test file.
        moved = {path for path in self._changed_files & self._old.modules.keys() if not self._has_only_grown(path)}
        in_place = self._unchanged.difference(test.key for test in now.tests if test.path in moved)
        now.facts = {name: fact for name, fact in self._old.facts.items() if fact[0] <= in_place}
        self._may_keep, self._is_altered = THE_WORLD not in own, not is_same_suite or bool(self._changed_files)
        self.is_repeatable = THE_WORLD not in every and not any(run.result.is_red for run in now.runs.values())
        self.save()

    def known_of(self, files: Files, reach: Sequence[TestKey] | None, is_provisional: bool = False) -> Known:
        """`reach` is the tests that run the variant's code, if only those can be affected by it."""
        name = digest({path: (type(content).__name__, content) for path, content in files.items()}, is_provisional)
        outcomes = self._now.variants.setdefault(name, _Outcomes())
        survived = _tests_in(outcomes.survived, self._now.tests)
        if name in self._old.variants and self._unchanged == self._old.runs.keys():
            # A test that has been added may, with this variant, leave something for those after it.
            added = (self._order[k] for k in (self._order if reach is None else reach) if k not in self._unchanged)
            first = min(added, default=len(self._order))
            before = _tests_in(self._old.variants[name].survived, self._old.tests)
            survived |= {key for key in before if self._order[key] < first}
        return Known(name, [(kill.detection, kill.counted) for kill in outcomes.kills], survived)

    def add_kill(self, known: Known, found: Detection, counted: Iterable[TestKey], ran: Iterable[TestKey]) -> None:
        self._now.variants[known.name].kills.append(_Kill(found, frozenset(counted), frozenset(ran)))
        self._is_altered = True

    def add_survival(self, known: Known, tests: set[TestKey]) -> None:
        bits = sum(1 << self._order[key] for key in known.survived | tests)
        survived, outcomes = bits.to_bytes(len(self._order) // 8 + 1, "little"), self._now.variants[known.name]
        self._is_altered |= survived != outcomes.survived
        outcomes.survived = survived

    def fact(self, question: object, tests: Collection[TestKey], kind: type[Fact]) -> Fact | None:
        """What was learned by running just these tests. `question` is anything else that the answer depends on."""
        kept = self._now.facts.get(digest(question, sorted(tests)))
        return msgpack.decode(kept[1], type=kind) if kept else None

    def add_fact(self, question: object, tests: Collection[TestKey], answer: object) -> None:
        self._now.facts[digest(question, sorted(tests))] = frozenset(tests), msgpack.encode(answer)
        self._is_altered = True

    def save(self) -> None:
        if self._may_keep and self._is_altered:
            keep(self._key, self._now)
        self._is_altered = False

    def _has_only_grown(self, path: str) -> bool:
        old, now = (zlib.decompress(record.modules.get(path, zlib.compress(b""))) for record in (self._old, self._now))
        return now.startswith(old)

    def _is_as_it_was(self, contacts: Collection[str]) -> bool:
        if THE_WORLD in contacts or (ANY_FILE in contacts and self._changed_files):
            return False
        return self._changed_files.isdisjoint(contacts)

    def _as_written_before(self) -> set[TestKey]:
        """In each file, the tests before the first that was added, removed or edited."""
        old, now = _by_file(self._old.tests), _by_file(self._now.tests)
        unchanged, rewritten = set(), set()
        for path in (now.keys() | self._changed_files) if old else ():
            (old_rest, old_code), (rest, code) = (
                self._split(record, path, tests[path]) for record, tests in ((self._old, old), (self._now, now))
            )
            if old_rest != rest:
                rewritten.add(path)
                continue
            for before, test in zip(old[path], now[path], strict=False):
                if (before.key, before.id, old_code.get(before.symbol)) != (test.key, test.id, code.get(test.symbol)):
                    break
                unchanged.add(test.key)
        # What a module does as it is imported may concern every test.
        if imported := {path for path in rewritten if path.endswith(".py")}:
            places = (self._old.state.keys() & self._now.state.keys()) - imported
            if not places or any(self._old.state[place] != self._now.state[place] for place in places):
                return set()
        return unchanged

    def _split(self, record: _Record, path: str, tests: list[TestCase]) -> tuple[str, dict[str, str]]:
        if path not in self._changed_files or path not in record.modules:
            return record.loose.get(path, ""), {}
        return split_module(path, zlib.decompress(record.modules[path]), {test.symbol for test in tests})

    def _distrust_what_follows(
        self, runs: Mapping[TestKey, TestRun], left_by: Mapping[TestKey, frozenset[str]]
    ) -> None:
        """All that comes after a changed test which leaves state. Without markers, state is not watched."""
        is_trusted = True
        for key in runs:
            if not is_trusted:
                self._unchanged.discard(key)
            elif key not in self._unchanged:
                is_trusted = bool(self._now.state) and not _leaves_state(key, runs, left_by)
        if not self._now.state and self._unchanged != runs.keys():
            self._unchanged = set()


def _tests_in(bits: bytes, tests: list[TestCase]) -> set[TestKey]:
    digits = f"{int.from_bytes(bits, 'little'):b}"[::-1]
    return {test.key for test, digit in zip(tests, digits, strict=False) if digit == "1"}


def _by_file(tests: list[TestCase]) -> dict[str, list[TestCase]]:
    found: dict[str, list[TestCase]] = defaultdict(list)
    for test in tests:
        found[test.path].append(test)
    return found


def _leaves_state(key: TestKey, runs: Mapping[TestKey, TestRun], left_by: Mapping[TestKey, frozenset[str]]) -> bool:
    return bool(left_by.get(key) or runs[key].shared_marks)


def _are_alike(first: TestRun, second: TestRun) -> bool:
    return (first.result, set(first.marks), first.hidden_failure) == (
        second.result,
        set(second.marks),
        second.hidden_failure,
    )
