"""Runs a claim's tests on the code without the claim's hunks, or on the design that came before them."""

import ast
import re
from collections.abc import Collection

from msgspec import structs

from gatelab.evidence.design import since_design
from gatelab.evidence.reading import Reading
from gatelab.languages.python.align import Splice
from gatelab.languages.python.pieces import Pieces
from gatelab.languages.python.revert import Part, Reverter
from gatelab.languages.python.source import Function
from gatelab.model.claim import Claim
from gatelab.model.evidence import Detection
from gatelab.model.outcomes import Cause, MutantOutcome
from gatelab.runners.pytest.engine.engine import Engine
from gatelab.runners.pytest.engine.on_import import COLLECTION
from gatelab.runners.pytest.messages import TestKey

_LACKS_A_NAME = re.compile(
    r"(ImportError|ModuleNotFoundError|NameError|AttributeError): .*"
    r"|TypeError: .*(unexpected keyword argument|positional arguments? but|takes no arguments).*"
)


def try_wrong_implementation(engine: Engine, pieces: Pieces, parts: Collection[Part], tests: set[TestKey]) -> Detection:
    if not parts:
        return Detection(MutantOutcome.SURVIVED)
    reverter = pieces.reverter
    group = reverter.with_dependants(parts)
    new_names = reverter.names_added_by(group)
    found = engine.judge(reverter.revert(group), tests)
    if not lacks_a_new_name(found.detail, new_names):
        return found
    found = engine.judge(reverter.revert(group, keep_new_names=True), tests)
    if found.outcome.is_detected and not lacks_a_new_name(found.detail, new_names) and found.test != COLLECTION:
        return found
    return structs.replace(found, outcome=MutantOutcome.SURVIVED, cause=Cause.MISSING_NAME)


def try_design(engine: Engine, reading: Reading, claim: Claim, tests: set[TestKey]) -> Detection | None:
    """An ARC node's tests on its design commit. None where that can't stand for a wrong implementation."""
    if (since := since_design(reading, claim)) is None:
        return None
    pieces = reading.pieces
    changes = [*(file.change for file in since.sources), *since.data]
    found = engine.judge(Reverter(since).revert(changes), tests)
    new_names = pieces.reverter.names_added_by({piece.part for piece in pieces.all})
    return None if found.test == COLLECTION or lacks_a_new_name(found.detail, new_names) else found


def lacks_a_new_name(error: str, new_names: set[str]) -> bool:
    """A failure that says only that something does not exist yet proves nothing."""
    if not _LACKS_A_NAME.fullmatch(error):
        return False
    is_about_arity = "positional" in error or "takes no" in error
    return bool(new_names) and (is_about_arity or not new_names.isdisjoint(re.findall(r"\w+", error)))


def only_overrides(engine: Engine, pieces: Pieces, tests: set[TestKey]) -> bool:
    """Whether the change is new methods that these tests check, given that they also pass without them."""
    parts = {piece.part for piece in pieces.all}
    splices = [part for part in parts if isinstance(part, Splice) and not part.before]
    is_method = (isinstance(s.owner, ast.ClassDef) and isinstance(s.after[0], Function) for s in splices)
    if len(splices) < len(parts) or not all(is_method):
        return False
    return engine.judge(pieces.reverter.revert(parts, keep_new_names=True), tests).cause is Cause.ASSERTION
