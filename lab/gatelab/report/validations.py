"""What `gatelab validate` prints."""

import re
from collections import Counter
from collections.abc import Sequence

from gatelab.model.validation import Problem, Standing, Validation, Validator, worst
from gatelab.model.wording import plural
from gatelab.report.terminal import say

_MOST_PROBLEMS = 5  # for each validator
_MOST_IN_FULL = 2  # ledgers: one spec, and its project's workflow
_STYLES = {Standing.PASSED: "green", Standing.UNAVAILABLE: "yellow", Standing.FAILED: "red"}
_OWNERS = {"loom": "Loom", "arc": "ARC", "gatelab": "gatelab"}


def show_validations(validations: Sequence[Validation], everything: bool) -> None:
    """A summary, then each ledger: in full if there are few, and otherwise the first problem of what failed."""
    standings = Counter(validation.standing for validation in validations)
    say(f"{plural(len(validations), 'ledger')}: " + ", ".join(f"{standings[each]} {each}" for each in Standing), "bold")
    is_brief = len(validations) > _MOST_IN_FULL and not everything
    if is_brief:
        for standing, verb in ((Standing.FAILED, "failed"), (Standing.UNAVAILABLE, "is unavailable")):
            if names := Counter(name for each in validations for name in _names(each, standing)):
                counted = ", ".join(f"{_line(name)} {count}" for name, count in names.most_common())
                say(f"  Ledgers in which a check {verb}: {counted}", _STYLES[standing])
    say()
    for validation in validations:
        counts = ", ".join(f"{_words(name)} {count:,}" for name, count in validation.counts.items())
        when = f" as finished at {validation.finished_at[:7]}" if validation.finished_at else ""
        say(f"{_line(validation.path)}: {validation.standing}{when} ({counts})", "bold")
        if is_brief:
            _show_failures(validation)
        else:
            _show_in_full(validation, everything)
    if is_brief:
        say("\nName one ledger's folder to see its checks, or add --all for every problem.", "dim")


def _names(validation: Validation, standing: Standing) -> list[str]:
    return sorted({validator.name for validator in validation.validators if validator.standing is standing})


def _show_failures(validation: Validation) -> None:
    seen: set[Problem] = set()
    for validator in validation.validators:
        if failures := [each for each in validator.problems if each.standing is Standing.FAILED and each not in seen]:
            more = f" (and {len(failures) - 1} more)" if len(failures) > 1 else ""
            place = _place(failures[0]).removeprefix(f"{validation.path}/")
            say(f"  {_name(validator)}: {_line(place + failures[0].message)}{more}")
            seen.update(failures)


def _show_in_full(validation: Validation, everything: bool) -> None:
    for rules, owner in _OWNERS.items():
        if validators := [each for each in validation.validators if each.rules == rules]:
            _show_group(owner, validators, validation.verdicts.get(rules) if rules != "gatelab" else None, everything)
    for name, steps in validation.schedules.items():
        say(f"  Schedule, {_words(name)}: {_line(', '.join(steps))}")
    say()


def _show_group(owner: str, validators: list[Validator], verdict: Standing | None, everything: bool) -> None:
    standing = worst([each.standing for each in validators])
    said = f"{verdict}, only for what is unavailable here" if verdict not in (None, standing) else standing
    say(f"  By {owner}'s rules: {said}", _STYLES[standing])
    shown = [each for each in validators if each.standing is not Standing.PASSED or (everything and each.problems)]
    if passed := [_name(each) for each in validators if each not in shown]:
        say(f"    {Standing.PASSED:12}{', '.join(passed)}", "dim")
    seen: set[Problem] = set()
    for validator in shown:
        say(f"    {validator.standing:12}{_name(validator)}", _STYLES[validator.standing])
        problems = [each for each in validator.problems if everything or each.standing is not Standing.PASSED]
        new = problems if everything else [each for each in problems if each not in seen]
        new.sort(key=lambda problem: -list(Standing).index(problem.standing))
        listed = new[: None if everything else _MOST_PROBLEMS]
        for problem in listed:
            labels = {validator.standing: "", Standing.PASSED: "warning: "}
            label = labels.get(problem.standing, f"{problem.standing}: ")
            say(f"      {_line(_place(problem) + label + problem.message)}")
        if len(new) > len(listed):
            say(f"      ... and {len(new) - len(listed)} more; --all prints them", "dim")
        if len(new) < len(problems):
            say(f"      ... {plural(len(problems) - len(new), 'problem')} shared with the validators above", "dim")
        seen.update(problems)


def _place(problem: Problem) -> str:
    if not problem.path:
        return ""
    return f"{problem.path}:{problem.line}: " if problem.line else f"{problem.path}: "


def _name(validator: Validator) -> str:
    return _line(validator.label)


def _line(text: str) -> str:
    return " ".join(text.split())


def _words(name: str) -> str:
    return re.sub("([A-Z])", r" \1", name).lower()
