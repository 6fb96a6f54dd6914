"""Notices a full disk, on which any build or test may fail for no fault of the code."""

import shutil
from pathlib import Path

from gatelab.model.errors import Unmeasurable
from gatelab.model.outcomes import Obstacle

_LEAST_FREE_BYTES = 1 << 20
_SYMPTOMS = ("No space left on device", "Disk quota exceeded", "disk is full", "ENOSPC")


def require_room(folder: Path, failures: str = "") -> None:
    if any(symptom in failures for symptom in _SYMPTOMS) or shutil.disk_usage(folder).free < _LEAST_FREE_BYTES:
        raise Unmeasurable(Obstacle.ENVIRONMENT, "the disk is full; free some space, or set TMPDIR and GATELAB_CACHE")
