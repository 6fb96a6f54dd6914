"""The contract and its links at both ends of a task, with base's under the names that head uses."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from gatelab.claims.ambiguity import Clue, change_clues
from gatelab.claims.citations import Citation, citations_in
from gatelab.claims.contract import Contract, contract_in_task
from gatelab.claims.formats.format import demands_link
from gatelab.claims.links import TaskClues, resolve_links, revision_when_last_changed
from gatelab.claims.reference import Reference
from gatelab.claims.renumbering import in_terms_of, successors
from gatelab.claims.scenario_tests import add_scenario_changes, scenario_tests
from gatelab.git.commits import Commit, read_commits
from gatelab.git.plumbing import since
from gatelab.git.spec_files import FormatName, is_worked_on
from gatelab.languages.python.test_changes import TestChanges
from gatelab.languages.python.test_files import Symbol, TestFiles
from gatelab.languages.task_diff import TaskDiff
from gatelab.model.claim import Claim
from gatelab.model.errors import UsageError
from gatelab.model.wording import plural

_LISTED = 3
_SAMPLE_FOLDERS = {"fixtures", "testdata", "test_data", "samples"}  # whose tests cite their own sample specs


class TaskLinks:
    def __init__(self, diff: TaskDiff, tests: TestChanges, head_files: TestFiles) -> None:
        self._diff, self._tests, self._questions = diff, tests, list[str]()
        self._base_files, self._head_files = TestFiles(diff.git, diff.base, diff.layout), head_files
        self.head = contract_in_task(diff, diff.head)
        try:
            self._written_base = contract_in_task(diff, diff.base)
        except UsageError as error:
            self._written_base = Contract()
            self._questions.append(f"The claims at base can't be read, so none is known to be frozen: {error}")
        became = successors(self._written_base, self.head)
        self.base = in_terms_of(self.head, self._written_base, became)
        if FormatName.GHERKIN in self.head.formats | self.base.formats:
            add_scenario_changes(tests, self._base_files, head_files)
        # None for a claim that is gone, and whose name may now be another's.
        self._new_names = {old: new and new.name for old, new in became.items()}
        self._old_names = {new: old for old, new in self._new_names.items() if new}
        links = resolve_links(self._base_files, self._written_base)
        self._earlier = {(citation.test, citation.reference) for citation in links.citations}
        self._meanings: dict[tuple[str, str, Reference], set[str]] = defaultdict(set)
        for name, group in (*links.by_claim.items(), *links.blankets.items()):
            for citation in group:
                self._meanings[citation.test.path, citation.scope, citation.reference].add(name)
        renamed = {new: group for old, group in links.by_claim.items() if (new := self._new_names.get(old, old))}
        self.base_links = replace(links, by_claim={name: self._running(group) for name, group in renamed.items()})
        self.links = resolve_links(
            head_files, self.head, TaskClues(self._written_base, self._meant, self._clues_if_changed)
        )
        self._follow_old_numbers()

    @cached_property
    def commits(self) -> list[Commit]:
        diff = self._diff
        if not (self.head.current or self.base.current):
            return []
        return read_commits(diff.git, "--topo-order", "--reverse", *since(diff.base, diff.head))

    @cached_property
    def clues(self) -> list[Clue]:
        paths, messages = {change.path for change in self._diff.changes}, "\n".join(c.message for c in self.commits)
        return list(change_clues(self.base.current.values(), paths, messages, self.head))

    @cached_property
    def specs_worked_on(self) -> set[str]:
        changed = [change.path for change in self._diff.changes]
        files = {(claim.path, claim.spec) for claim in self.head.current.values()} | self.head.empty_files.items()
        return {spec for path, spec in files if is_worked_on(path, changed)}

    def questions(self) -> Iterator[str]:
        yield from dict.fromkeys(self._questions)
        unknown = ((c, "is not a declared claim") for c in self.links.unknown)
        # Where links are optional, a test whose id can't be placed is only untraced.
        unsettled = (
            (citation, f"fits {' and '.join(names)}")
            for citation, names in self.links.unsettled
            if any(demands_link(self.head.current[name]) for name in names)
        )
        questions = dict.fromkeys(
            f"{citation.test.path}:{citation.line} cites {citation.reference}, which {problem}."
            for citation, problem in (*unknown, *unsettled)
            if self.is_changed(citation) and _SAMPLE_FOLDERS.isdisjoint(citation.test.path.split("/"))
        )
        yield from list(questions)[:_LISTED]
        if len(questions) > _LISTED:
            yield f"The task has {plural(len(questions) - _LISTED, 'more such citation')}."

    def is_changed(self, citation: Citation, name: str = "") -> bool:
        """Whether the task added or edited the test, or added the citation. One that follows a new name is not new."""
        test, was = citation.test, self._tests.at_base(citation.test)
        if test in self._tests.added or test in self._tests.edited:
            return True
        if test.path.endswith(".feature") and test not in self._tests.helped:
            return False  # a scenario that can't run yet is a plan
        is_of_a_format = name in self._old_names
        if (
            is_of_a_format
            and was in self.base_links.tests_of(name)
            and citation.reference.revision in (None, self.base.current[name].revision)
        ):
            return False
        is_in_changed_file = is_of_a_format or any(change.path == test.path for change in self._diff.changes)
        if not is_in_changed_file or (was, citation.reference) in self._earlier:
            return False
        # An id that cited nothing until this task brought its spec was written before, all the same.
        written = citations_in(self._base_files, self.head, [was.path])
        return not any((each.test, each.reference) == (was, citation.reference) for each in written)

    def has_changed_test(self, name: str) -> bool:
        """Where links are optional, a test that only stands under an old heading is not taken to be about it."""
        is_optional = not demands_link(self.head.current[name])
        return any(
            self.is_changed(citation, name) and not (is_optional and citation.is_inherited and self._meant(citation))
            for citation in self.links.by_claim.get(name, ())
        )

    def revisions_at_base(self, claim: Claim) -> dict[Symbol, int]:
        """The revision that each of its tests meant there."""
        old = self._written_base.current.get(self._old_names.get(claim.name, claim.name), claim)

        def meant(citation: Citation) -> int:
            revision = citation.reference.revision
            if revision is None and max(old.revision, claim.revision) > 1:
                revision = revision_when_last_changed(self._base_files, citation.test, old.name, self._written_base)
            is_same_text = claim.has_derived_revision and old.digest == claim.digest and (revision or 1) == old.revision
            return claim.revision if is_same_text else revision or 1

        return {citation.test: meant(citation) for citation in self.base_links.by_claim.get(claim.name, ())}

    def _running(self, citations: list[Citation]) -> list[Citation]:
        """A scenario that was unbound or lacked a step proved nothing."""
        scenarios = scenario_tests(self._base_files)
        return [c for c in citations if not c.test.path.endswith(".feature") or scenarios.runs(c.test)]

    def _meant(self, citation: Citation) -> set[str]:
        was = self._tests.at_base(citation.test)
        scope = was.name.rpartition(".")[2] if citation.test.name.endswith(citation.scope or "\n") else citation.scope
        return self._meanings.get((was.path, scope, citation.reference), set())

    def _clues_if_changed(self, citation: Citation) -> Iterable[Clue]:
        return self.clues if self.is_changed(citation) else ()

    def _follow_old_numbers(self) -> None:
        """A citation that was left behind by a renumbering still means its text, and not what now has the number."""
        links, moved = self.links, {old: new for old, new in self._new_names.items() if new and new != old}
        if not moved:
            return
        # With the old contract's words, as a number that is no longer used cites nothing at head.
        cited = {new: links.tests_of(new) for new in moved.values()}
        for citation in citations_in(self._head_files, self._written_base):
            for new in (moved[old] for old in sorted(self._meant(citation)) if old in moved):
                if citation.test not in cited[new] and citation.reference.revision is None and not citation.is_blanket:
                    for group in (*links.by_claim.values(), links.unknown):
                        group[:] = [c for c in group if (c.test, c.reference) != (citation.test, citation.reference)]
                    links.by_claim[new].append(citation)
                    place = f"{citation.test.path}:{citation.written_at or citation.line}"
                    self._questions.append(f"{place} cites {citation.reference}, whose text is now {new}.")
