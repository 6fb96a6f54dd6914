"""`unclaimed-branch`: behaviour that no claim asked for."""

import random
from contextlib import suppress
from typing import Literal

from gatelab.faults.editing import Inapplicable
from gatelab.faults.python import additions as to_python
from gatelab.faults.subject import Draft
from gatelab.faults.write_out import WrittenOut

_MOST_TRIES = 6
Kind = Literal["functions", "branches", "permissions", "defaults", "telemetry"]


def add(kind: Kind, task: WrittenOut, chance: random.Random) -> Draft:
    subject = task.subject
    additions = list(getattr(to_python, kind)(subject))
    if subject.reading.diff.text_files:
        from gatelab.faults.javascript import additions as to_scripts  # its parsers are slow to import

        additions += getattr(to_scripts, kind)(subject)
    for note, files in chance.sample(additions, min(len(additions), _MOST_TRIES)):
        with suppress(Inapplicable):
            return Draft(note, subject.require_green(files))
    raise Inapplicable("the tests notice it wherever it is put" if additions else "the task's code has no place for it")
