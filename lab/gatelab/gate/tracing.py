"""Owed claims that no test cites, in formats that do not demand links. Said once for each spec."""

from collections.abc import Iterator

from gatelab.gate.signals import Rank, Signal
from gatelab.model.evidence import Evidence
from gatelab.model.policy import Policy
from gatelab.model.tracing import SpecTracing
from gatelab.model.wording import plural

_LISTED = 5


def tracing_signals(evidence: Evidence, policy: Policy) -> Iterator[Signal]:
    for spec in _with_ruling("flag", evidence, policy):
        if spec.untraced:
            subject = spec.untraced[0]
            advice = (
                f"Cite each from a test, as in {subject.partition('@')[0]}. `gatelab link {spec.spec}` proposes tests."
            )
        else:
            subject, advice = spec.spec, "Write its requirements in the layout that its tool makes."
        yield Signal(Rank.UNCOVERED_CLAIM, subject, spec.path, 1, _gap(spec), advice, spec.untraced)


def tracing_questions(evidence: Evidence, policy: Policy) -> Iterator[str]:
    return map(_gap, _with_ruling("review", evidence, policy))


def tracing_notes(evidence: Evidence, policy: Policy) -> Iterator[str]:
    return map(_gap, _with_ruling("note", evidence, policy))


def _with_ruling(ruling: str, evidence: Evidence, policy: Policy) -> list[SpecTracing]:
    def ruling_on(spec: SpecTracing) -> str:
        if not spec.untraced and not evidence.claims:
            return "note"  # a spec may be unfinished for as long as nothing is built on it
        return policy.untraced_claims or ("review" if spec.traced or spec.is_mentioned else "note")

    return [spec for spec in evidence.tracing if (spec.untraced or spec.empty_files) and ruling_on(spec) == ruling]


def _gap(spec: SpecTracing) -> str:
    sentences = []
    if spec.untraced:
        ids = [identity.partition("/")[2].partition("@")[0] for identity in spec.untraced]
        listed = ", ".join(ids[:_LISTED]) + (f" and {len(ids) - _LISTED} more" if len(ids) > _LISTED else "")
        sentences.append(
            f"No test is linked to {plural(len(ids), 'claim')} of {spec.spec} that this task owes: {listed}."
        )
        if spec.not_run:
            sentences.append(f"Tests in another language cite {spec.not_run} of them, but are not run here.")
        elif spec.is_mentioned and not spec.traced:
            sentences.append("A module or class that names several claims links none of them.")
    if spec.empty_files:
        sentences.append(f"No claim was found in {' or '.join(spec.empty_files)}, so nothing in it is checked.")
    return " ".join(sentences)
