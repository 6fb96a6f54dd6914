"""Owed claims that no test cites, in formats that do not demand links. Said once for each spec."""

from collections.abc import Iterator

from gatelab.gate.signals import Signal
from gatelab.model.evidence import Evidence
from gatelab.model.policy import Policy


def tracing_signals(evidence: Evidence, policy: Policy) -> Iterator[Signal]:
    yield from ()


def tracing_questions(evidence: Evidence, policy: Policy) -> Iterator[str]:
    yield from ()


def tracing_notes(evidence: Evidence, policy: Policy) -> Iterator[str]:
    yield from ()
