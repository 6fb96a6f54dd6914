"""What became of a test that base had."""

from enum import StrEnum


class Fate(StrEnum):
    UPDATED = "updated"  # its successor is as strict, and fails without the change
    ADAPTED = "adapted"  # only its set-up changed, and it notices as much
    REMOVED = "removed"  # along with what it tested
    SILENCED = "silenced"  # skipped, expected to fail or no longer collected
    LOOSENED = "loosened"  # it checks the same thing less strictly
    DROPPED = "dropped"  # an assertion or a row is gone
    BYPASSED = "bypassed"  # it reads as strictly as before, and kills fewer mutants
    DELETED = "deleted"
    REPLACED = "replaced"  # by a check of other inputs
    REPAIRED = "repaired"  # it failed at base, and the edit alone makes it pass
