"""Tries each claim's cases on wrong implementations, and ties them to the pieces that they need."""

from msgspec import structs

from gatelab.evidence.commands.at_base import blames_the_machine
from gatelab.evidence.commands.claim_cases import ClaimCases, Reported
from gatelab.evidence.commands.counterexamples import try_counterexamples
from gatelab.evidence.commands.trials import Trial, Trials
from gatelab.evidence.commands.undoing import Undoing
from gatelab.evidence.design import since_design
from gatelab.evidence.reading import Reading
from gatelab.git.files import Files
from gatelab.git.layout import Role
from gatelab.languages.text.pieces import pieces_of
from gatelab.languages.text.test_changes import outline_at
from gatelab.model.change import Change, with_supporters
from gatelab.model.claim import ClaimKind, Risk
from gatelab.model.evidence import ClaimEvidence, Detection, Exercise, Means
from gatelab.model.outcomes import Cause, MutantOutcome, Result
from gatelab.model.wording import plural
from gatelab.runners.command.runner import CommandRunner

_MOST_NAMED = 10
_RED = "No wrong implementation was tried, as tests fail at head."


class Prover:
    def __init__(self, runner: CommandRunner, reading: Reading, head: Reported, claims: list[ClaimCases]) -> None:
        self._runner, self._reading, self._head, self._claims = runner, reading, head, claims
        self._undoing = Undoing(runner.project, reading.task.head, pieces_of(reading.diff))
        self.changes: list[Change] = []
        self.gaps: tuple[str, ...] = ()

    def prove(self, is_red: bool) -> list[ClaimEvidence]:
        """With tests failing at head there is a finding already, and nothing is undone."""
        undoing, proving = self._undoing, [c for c in self._claims if self._has_to_tell_apart(c) and not is_red]
        trials, wholes = None, {}
        if proving and undoing.pieces:
            ids = set[str]().union(*(claim.usable for claim in proving))
            trials = Trials(self._runner, (case for id_, case in self._head.run.cases.items() if id_ in ids))
            wholes = self._undo(trials, proving)
        doubts = [self._doubt(claim, trials if claim in proving else None) for claim in self._claims]
        general = "some of the tests that might need it showed nothing" if any(doubts) else ""
        self.changes = undoing.changes(general)
        self.gaps = (undoing.sample,) * bool(undoing.left_out)
        if is_red and undoing.pieces:
            self.gaps = ("which hunks the tests need (they must pass first)",)
            doubts = [
                doubt or _RED * self._has_to_tell_apart(claim)
                for claim, doubt in zip(self._claims, doubts, strict=True)
            ]
        found = []
        for claim, doubt in zip(self._claims, doubts, strict=True):
            owed = claim.obligation
            evidence = ClaimEvidence(owed.claim, owed.why, tuple(claim.results.values()), doubt=doubt)
            if claim in proving:
                evidence = self._told_apart(claim, evidence, trials, wholes.get(owed.claim.identity, Trial()))
            found.append(evidence)
        return found

    def _has_to_tell_apart(self, claim: ClaimCases) -> bool:
        owed = claim.obligation
        return bool(claim.usable) and owed.claim.kind is not ClaimKind.PRESERVE and not owed.is_only_kept

    def _undo(self, trials: Trials, claims: list[ClaimCases]) -> dict[str, Trial]:
        """Returns each claim's trial of its whole wrong implementation."""
        base = self._reading.task.base
        at = {base: trials.attempt(self._product_at(base), trials.paths, may_lack_values=True)}
        wholes, unproved = {}, []
        for claim in claims:
            since, ids = since_design(self._reading, claim.obligation.claim), claim.usable & trials.cases.keys()
            design = since.base if since else None
            if design and design not in at:
                at[design] = trials.attempt(self._product_at(design), trials.paths, may_lack_values=True)
            tells = design and at[design].detection(ids).outcome is not MutantOutcome.ERROR
            whole = wholes[claim.obligation.claim.identity] = at[design if tells else base]
            unproved += [ids] * (whole.detection(ids).outcome is MutantOutcome.ERROR)
        if at[base].failed or at[base].excuses:
            self._undoing.run(trials, unproved)
        elif trials.cases:
            self._undoing.as_all_survive(at[base])
        return wholes

    def _product_at(self, commit: str | None) -> Files:
        """What to write over head to get that commit's product back, under head's tests."""
        diff = self._reading.diff
        changes = [change for change in diff.git.changes(commit, diff.head) if change.is_regular]
        paths = [p for c in changes for p in (c.path, c.old_path) if diff.layout.role(p) is Role.DATA]
        return {**dict.fromkeys(paths), **diff.git.read_files(commit, paths)}

    def _told_apart(
        self, claim: ClaimCases, found: ClaimEvidence, trials: Trials | None, whole: Trial
    ) -> ClaimEvidence:
        if trials is None:  # nothing changed that its tests could tell apart
            is_kept = claim.obligation.was_proved
            return found if is_kept else structs.replace(found, wrong_implementation=Detection(MutantOutcome.SURVIVED))
        if not (ids := claim.usable & trials.cases.keys()):
            return found
        pieces, by_piece = self._undoing.pieces, self._undoing.trials
        exercises = tuple(
            Exercise(index, Means.REVERTED, tuple(failed[:_MOST_NAMED]))
            for index, piece in enumerate(pieces)
            if (failed := [id_ for id_ in by_piece.get(piece, Trial()).failed if id_ in ids])
        )
        wrong = self._wrong_implementation(whole, ids)
        if claim.obligation.was_proved and not exercises and not wrong.outcome.is_detected:
            return found  # its tests only have to stay green
        detections = [each.detection([id_]) for each in (whole, *by_piece.values()) for id_ in ids & each.failed.keys()]
        asserting = {each.test for each in detections if each.cause is Cause.ASSERTION}
        changes = self._reading.test_changes
        is_tidied = bool(claim.symbols) and claim.symbols <= changes.retouched | changes.helped
        found = structs.replace(
            found,
            tests=tuple(structs.replace(test, asserts=test.asserts or test.id in asserting) for test in found.tests),
            exercises=exercises,
            wrong_implementation=wrong,
            only_retouched=found.claim.inferred and wrong.outcome is MutantOutcome.SURVIVED and is_tidied,
        )
        is_high_risk = found.claim.risk is Risk.HIGH and wrong.outcome.is_detected
        return self._with_counterexamples(found, trials, ids) if is_high_risk else found

    def _wrong_implementation(self, whole: Trial, ids: set[str]) -> Detection:
        """If undoing it all only loses a name, the pieces stand in: an emptied body is a wrong implementation too."""
        wrong, undoing = whole.detection(ids), self._undoing
        if wrong.outcome is not MutantOutcome.ERROR:
            return wrong
        found = {piece: trial.detection(ids) for piece, trial in undoing.trials.items()}
        if kills := [each for each in found.values() if each.outcome.is_detected]:
            return max(kills, key=lambda each: each.cause is Cause.ASSERTION)
        bodies = [each.outcome for piece, each in found.items() if piece.is_body]
        is_blind = whole.missing and set(bodies) == {MutantOutcome.SURVIVED} and not undoing.left_out
        return Detection(MutantOutcome.SURVIVED, cause=Cause.MISSING_NAME) if is_blind else wrong

    def _with_counterexamples(self, found: ClaimEvidence, trials: Trials, ids: set[str]) -> ClaimEvidence:
        pieces, most = self._undoing.pieces, self._runner.project.settings.max_reverts
        attributed = with_supporters(self.changes, {exercise.change for exercise in found.exercises})
        mutants, untried = try_counterexamples(trials, pieces, attributed, ids, most)
        opening, doubt = f"{found.claim.identity} is high-risk, and", ""
        if untried:
            doubt = f"{opening} {plural(untried, 'counterexample')} did not fit in `max_reverts`."
        elif not attributed or not all((file := pieces[index].file) and file.tree for index in attributed):
            doubt = f"{opening} gatelab can make its counterexamples only in JavaScript and TypeScript."
        return structs.replace(found, mutants=tuple(mutants), mutants_not_sampled=untried, doubt=found.doubt or doubt)

    def _doubt(self, claim: ClaimCases, trials: Trials | None) -> str:
        """Why a person must decide on the claim, whatever the rest of its evidence shows."""
        owed, not_run = claim.obligation, self._runner.packages.not_run
        subject = "The task" if owed.claim.inferred else owed.claim.identity
        for test in claim.results.values():
            if test.path in not_run and test.result is Result.NOT_RUN:
                return f"{subject} has tests that were not run: {test.path} needs {not_run[test.path]}."
            if test.result.is_red and claim.usable and blames_the_machine(test.detail):
                return f"{subject} has tests that can't run here: {test.id}: {test.detail.rstrip('.')}."
        if owed.claim.kind is ClaimKind.REMOVAL and not claim.usable and self._reading.test_changes.deleted:
            return f"{subject} is a removal, and deleted tests are evidence only under pytest."
        unsteady = sorted(claim.usable - trials.cases.keys()) if trials else []
        if unsteady and (owed.claim.inferred or len(unsteady) == len(claim.usable)):
            return f"{unsteady[0]} passed in the whole suite, and not when its file was run again."
        if claim.usable and owed.was_proved and self._loses_checks(claim):
            return f"The tests of {subject} lost or changed an assertion, and nothing measures whether they are weaker."
        return ""

    def _loses_checks(self, claim: ClaimCases) -> bool:
        """Whether an assertion of a test that the task edited or unlinked is now in none of the claim's tests."""
        diff, changes, head = self._reading.diff, self._reading.test_changes, self._head
        touched = claim.obligation.tests_at_base - {*map(changes.at_base, claim.symbols - changes.edited)}
        before = (outline_at(diff.git, diff.base, path).tests.get(name) for path, name in touched)
        running = (s for s in claim.symbols if any(r.result.is_red or r.id in claim.usable for r in head.results_of(s)))
        kept = frozenset[str]().union(*(test.checks for test in map(head.declared, running) if test and touched))
        return any(test and not test.checks <= kept for test in before)
