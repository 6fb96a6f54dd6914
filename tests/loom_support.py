"""The sound Loom project of the scenarios, to be spoilt in one way at a time."""

import hashlib
import json

from gatelab.scenarios.scenario import BUNDLED, read_scenario
from gatelab.workflows.validate import validate
from gatelab.workflows.validate_loom import LoomOptions

SPEC = "specs/2026-03-02+loans"
SOUND = read_scenario(BUNDLED / "loom/02-unknown-dependency.yaml").start


def in_spec(files):
    """A leading slash keeps a path at the project's root, and a mapping is written as JSON."""
    return {
        name[1:] if name.startswith("/") else f"{SPEC}/{name}": json.dumps(text) if isinstance(text, dict) else text
        for name, text in files.items()
    }


def sha(text):
    return hashlib.sha256(text.encode()).hexdigest()


def validated(repo, spec_dir=None, runs_tests=False, **options):
    with repo.workspace() as workspace:
        return validate(workspace, spec_dir, LoomOptions(runs_tests, repo.python, **options))


def said(validations, label):
    """A validator's standing, then its problems."""
    (found,) = [each for validation in validations for each in validation.validators if each.label == label]
    return " | ".join(
        [found.standing, *(f"{p.path.removeprefix(SPEC + '/')}:{p.line} {p.message}" for p in found.problems)]
    )
