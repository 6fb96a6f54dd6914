"""What `mutate` found."""

from collections.abc import Sequence
from dataclasses import dataclass

from gatelab.languages.python.mutants.generate import Mutation
from gatelab.model.evidence import Detection
from gatelab.model.outcomes import MutantOutcome


@dataclass(frozen=True)
class MutationRun:
    results: list[tuple[Mutation, Detection]]
    tests_left_out: tuple[str, ...] = ()  # red or flaky without any mutant
    is_subset: bool = False  # the nearest tests killed every mutant, so no others were run
    audited: Sequence[tuple[Mutation, Detection, MutantOutcome]] = ()  # each with plain pytest's outcome

    @property
    def disagreements(self) -> list[tuple[Mutation, Detection, MutantOutcome]]:
        return [each for each in self.audited if each[1].outcome.is_detected != each[2].is_detected]
