"""Searches for the policy that would have been wrong least often. It is fitted on older tasks, and tried on newer."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field

from msgspec import Struct, structs

from gatelab.calibration.bounds import Rate, mean_over_tasks, rate
from gatelab.calibration.changes import PolicyChange, changes_to
from gatelab.calibration.evaluation import Evaluation, hearing_of
from gatelab.calibration.history import SOURCES, History
from gatelab.calibration.rates import BEHAVIOURAL_FAULTS
from gatelab.calibration.trials import evidence_ids_of, scored
from gatelab.gate.enforcement import is_alarm
from gatelab.gate.judge import decide, judge
from gatelab.model.evidence import Evidence
from gatelab.model.judgement import Finding
from gatelab.model.outcomes import Mode, Verdict
from gatelab.model.policy import Policy
from gatelab.model.records import Fault, Trial, TrialOutcome
from gatelab.model.wording import bound, plural

Load = Callable[[Collection[str]], Iterable[tuple[str, Evidence]]]
_MISS_COST = 2  # in false alarms: a wrong pass is the worse fault
_MOST_CHANGES = 6
_ENOUGH_GOOD, _ENOUGH_BAD = 20, 5  # labels among the newer tasks


class Figures(Struct, frozen=True, rename="camel"):
    """What one policy made of some tasks."""

    false_alarms: Rate  # good tasks stopped
    true_findings: Rate  # bad and critical tasks stopped
    faults_caught: Rate  # with a code that blocks; bookkeeping faults are left out
    unlabelled_stopped: int


class Candidate(Struct, frozen=True, rename="camel"):
    changes: tuple[str, ...]  # to the policy that the search began with
    older: Figures
    newer: Figures


class Tuning(Struct, frozen=True, rename="camel", kw_only=True):
    schema: str = "gatelab-tune.v1"
    policy_version: str  # that the search began with
    policy: Policy  # recommended
    older_tasks: int
    newer_tasks: int
    policies_tried: int
    current: Candidate
    recommended: Candidate
    best_single_change: Candidate | None  # that removes most false alarms
    frontier: list[Candidate]  # no other policy tried is better on one figure and as good on the rest
    caveats: list[str]

    @property
    def shown(self) -> list[Candidate]:
        """In the order in which the table and the plot number them."""
        return list(dict.fromkeys([self.current, self.recommended, *self.frontier]))


@dataclass
class _Attempt:
    changes: tuple[PolicyChange, ...]
    policy: Policy
    stopped: set[str] = field(default_factory=set)
    let_through: set[str] = field(default_factory=set)  # passed or skipped
    fingerprint: int = 0  # of all its judgements
    caught: list[Trial] = field(default_factory=list)

    @property
    def size(self) -> float:
        return sum(change.size for change in self.changes)


def tune(evaluation: Evaluation, load: Load, in_force: Policy) -> Tuning:
    """The result takes the mode of the policy in force, except that a new policy has not earned `block`."""
    search = _Search(evaluation, load)
    tried, best = search.run()
    allowed = [attempt for attempt in tried if search.is_allowed(attempt)]
    candidates = [search.candidate(attempt) for attempt in sorted(allowed, key=lambda attempt: attempt.size)]
    current, recommended = search.candidate(search.start), search.candidate(best)
    helpful = [c for c in candidates if len(c.changes) == 1 and _merits(c)[0] > _merits(current)[0]]
    policy = best.policy
    if best.changes:
        name = f"{policy.version.partition('-tuned-')[0][:180]}-tuned-{policy.digest[:6]}"
        policy = structs.replace(policy, version=name)
    mode = Mode.WARN if in_force.mode is Mode.BLOCK and policy.digest != in_force.digest else in_force.mode
    return Tuning(
        policy_version=evaluation.policy.version,
        policy=structs.replace(policy, mode=mode),
        older_tasks=len(search.older),
        newer_tasks=len(search.newer),
        policies_tried=search.count,
        current=current,
        recommended=recommended,
        best_single_change=max(helpful, key=_merits, default=None),
        frontier=_frontier(candidates),
        caveats=[*search.caveats, *_caveats(current, recommended)],
    )


class _Search:
    """Makes the best single change, again and again. Each round reads the evidence once."""

    def __init__(self, evaluation: Evaluation, load: Load) -> None:
        self.history, self.load, self.count = evaluation.history, load, 0
        self.trials = [trial for trial in self.history.trials if trial.fault and trial.evidence_id]
        self.caveats: list[str] = []
        rows = evaluation.tasks.filter(evaluation.tasks["verdict"] != Verdict.UNMEASURED.value)
        self.labels: dict[str, str] = dict(rows.select("head", "label").drop_nulls().iter_rows())
        lacks_labels = set(self.labels.values()) <= {"critical"}
        if lacks_labels and (others := _any_labels(self.history, rows["head"])) != self.labels:
            self.labels = others
            self.caveats.append("It used labels that the policy does not count, such as a model's, for lack of others.")
        self.skipped = set(rows.filter(rows["verdict"] == Verdict.SKIP.value)["head"])
        heads = [task.head for task in self.history.tasks]
        marked = [i for i, head in enumerate(heads) if head in self.labels and head not in self.skipped]
        marked = marked or list(range(len(heads)))
        cut = marked[max(len(marked) * 2 // 3, 1) - 1] + 1
        self.older, self.newer = set(heads[:cut]), set(heads[cut:])
        self.start = _Attempt((), evaluation.policy)

    def run(self) -> tuple[list[_Attempt], _Attempt]:
        best, tried = self.start, [self.start]
        self._judge(tried)
        changes = list(changes_to(best.policy))
        for _ in range(_MOST_CHANGES):
            used = {change.setting for change in best.changes}
            attempts = [
                _Attempt((*best.changes, change), change.applied_to(best.policy))
                for change in changes
                if change.setting not in used
            ]
            self._judge(attempts)
            attempts = [attempt for attempt in attempts if attempt.fingerprint != best.fingerprint]
            changes = [attempt.changes[-1] for attempt in attempts]  # the rest touch nothing in this history
            tried += attempts
            better = min(filter(self.is_allowed, attempts), key=self._cost, default=best)
            if self._cost(better) >= self._cost(best):
                break
            best = better
        return tried, best

    def is_allowed(self, attempt: _Attempt) -> bool:
        """No gain makes up for a new critical miss, or for a detection rate that would bar promotion."""
        lost = self.start.stopped - attempt.stopped | attempt.let_through - self.start.let_through
        if any(self.labels.get(head) == "critical" for head in lost):
            return False
        required, heads = attempt.policy.promotion.min_detection_rate, self.older | self.newer
        return all(
            (self._detection(attempt.caught, heads, [fault]).share or 0)
            >= min(required, self._detection(self.start.caught, heads, [fault]).share or 0)
            for fault in Fault
            if fault.is_required
        )

    def candidate(self, attempt: _Attempt) -> Candidate:
        figures = (self._figures(attempt, heads) for heads in (self.older, self.newer))
        return Candidate(tuple(change.text for change in attempt.changes), *figures)

    def _cost(self, attempt: _Attempt) -> float:
        """An unlabelled task that is newly stopped counts as a false alarm, since most merged tasks are good."""
        figures = self._figures(attempt, self.older)
        faults, findings = figures.faults_caught, figures.true_findings
        missed = findings.of - findings.count + (1 - (faults.share or 0)) * (faults.tasks or 0)
        unknown = len(((attempt.stopped - self.start.stopped) & self.older).difference(self.labels))
        return figures.false_alarms.count + unknown + _MISS_COST * missed + attempt.size

    def _figures(self, attempt: _Attempt, heads: set[str]) -> Figures:
        def stopped(*labels: str) -> Rate:
            chosen = {head for head in heads - self.skipped if self.labels.get(head) in labels}
            return rate(len(chosen & attempt.stopped), len(chosen))

        blocking = [trial for trial in attempt.caught if not attempt.policy.blocking.codes.isdisjoint(trial.reported)]
        return Figures(
            stopped("good"),
            stopped("bad", "critical"),
            self._detection(blocking, heads, BEHAVIOURAL_FAULTS),
            len((attempt.stopped & heads).difference(self.labels)),
        )

    def _detection(self, caught: list[Trial], heads: set[str], faults: Collection[Fault]) -> Rate:
        def by_task(trials: list[Trial]) -> Counter[str]:
            return Counter(trial.head for trial in trials if trial.fault in faults and trial.head in heads)

        hits = by_task(caught)
        return mean_over_tasks((hits[head], tried) for head, tried in by_task(self.trials).items())

    def _judge(self, attempts: Sequence[_Attempt]) -> None:
        if not attempts:
            return
        self.count += len(attempts)
        history = self.history
        tasks = {task.evidence_id: task for task in history.tasks}
        of_trials = evidence_ids_of(self.trials)
        findings: list[dict[str, tuple[Finding, ...]]] = [{} for _ in attempts]
        shared: dict[tuple[Finding, ...], tuple[Finding, ...]] = {}  # most policies agree, so this saves memory
        for id_, evidence in self.load(tasks.keys() | of_trials):
            for attempt, found in zip(attempts, findings, strict=True):
                policy = attempt.policy
                if id_ in of_trials:
                    raised = judge(evidence, policy).findings
                    found[id_] = shared.setdefault(raised, raised)
                if task := tasks.get(id_):
                    judgement = decide(hearing_of(history, task, evidence, policy), history.waivers)
                    is_stopped = is_alarm(judgement, policy)
                    if is_stopped:
                        attempt.stopped.add(task.head)
                    elif judgement.verdict in (Verdict.PASS, Verdict.SKIP):
                        attempt.let_through.add(task.head)
                    blocking = tuple((each.id, each.code in policy.blocking.codes) for each in judgement.findings)
                    attempt.fingerprint ^= hash((id_, is_stopped, blocking, judgement.questions))
        for attempt, found in zip(attempts, findings, strict=True):
            outcomes = (scored(trial, found, "") for trial in self.trials)
            attempt.caught = [trial for trial in outcomes if trial.outcome is TrialOutcome.CAUGHT]
            attempt.fingerprint ^= hash((*attempt.caught, *sorted(attempt.policy.blocking.codes)))


def _any_labels(history: History, heads: Iterable[str]) -> dict[str, str]:
    return {head: label.label.value for head in heads if (label := history.label_of(history.by_head[head], SOURCES))}


def _merits(candidate: Candidate) -> tuple[float, ...]:
    """On the older tasks. Higher is better in each."""
    figures = candidate.older
    return -figures.false_alarms.count, figures.true_findings.count, figures.faults_caught.share or 0


def _frontier(simplest_first: list[Candidate]) -> list[Candidate]:
    distinct = {_merits(candidate): candidate for candidate in reversed(simplest_first)}
    return [
        distinct[merits]
        for merits in sorted(distinct, reverse=True)
        if not any(other != merits and all(a >= b for a, b in zip(other, merits, strict=True)) for other in distinct)
    ]


def _caveats(current: Candidate, recommended: Candidate) -> Iterable[str]:
    before, after = current.newer, recommended.newer
    good, bad = after.false_alarms, after.true_findings
    if not good.of + bad.of + current.older.false_alarms.of + current.older.true_findings.of:
        yield "No task is labelled, so this shows nothing about false alarms. Label some with `gatelab review`."
    elif good.of < _ENOUGH_GOOD or bad.of < _ENOUGH_BAD:
        allows = f" It may stop up to {bound(good.upper, True)} of good tasks like them." if good.upper else ""
        yield (
            f"This shows little: the newer tasks have only {plural(good.of, 'good label')} and "
            f"{plural(bad.of, 'bad label')} to check it on.{allows} Label more with `gatelab review`."
        )
    if not current.older.faults_caught.of:
        yield "The older tasks have no injected fault to guard against a loose policy. Run `gatelab inject`."
    if (lost := before.true_findings.count - bad.count) > 0:
        yield f"Among the newer tasks, it lets through {plural(lost, 'more bad task')} than the present policy."
    if (
        recommended.changes
        and good.of
        and good.count >= before.false_alarms.count
        and bad.count <= before.true_findings.count
    ):
        yield "It does no better on the newer tasks, so it may only fit the older ones."
