"""What `gatelab validate` prints."""

import re
from collections import Counter
from collections.abc import Sequence

from gatelab.model.validation import Problem, Standing, Validation, Validator, worst
from gatelab.model.wording import plural
from gatelab.report.terminal import say

_MOST_PROBLEMS = 5  # for each validator
_STYLES = {Standing.PASSED: "green", Standing.UNAVAILABLE: "yellow", Standing.FAILED: "red"}
_OWNERS = {"loom": "Loom", "arc": "ARC", "gatelab": "gatelab"}


def show_validations(validations: Sequence[Validation], everything: bool) -> None:
    for validation in validations:
        counts = ", ".join(f"{_words(name)} {count:,}" for name, count in validation.counts.items())
        say(f"{_line(validation.path)}: {validation.standing} ({counts})", "bold")
        for rules, owner in _OWNERS.items():
            if validators := [each for each in validation.validators if each.rules == rules]:
                _show_group(
                    owner, validators, validation.verdicts.get(rules) if rules != "gatelab" else None, everything
                )
        for name, steps in validation.schedules.items():
            say(f"  Schedule, {_words(name)}: {_line(', '.join(steps))}")
        say()
    standings = Counter(validation.standing for validation in validations)
    say(f"{plural(len(validations), 'ledger')}: " + ", ".join(f"{standings[each]} {each}" for each in Standing))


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
            place = f"{problem.path}{f':{problem.line}' * bool(problem.line)}: " * bool(problem.path)
            label = {validator.standing: "", Standing.PASSED: "warning: "}.get(
                problem.standing, f"{problem.standing}: "
            )
            say(f"      {_line(place + label + problem.message)}")
        if len(new) > len(listed):
            say(f"      ... and {len(new) - len(listed)} more; --all prints them", "dim")
        if len(new) < len(problems):
            say(f"      ... {plural(len(problems) - len(new), 'problem')} shared with the validators above", "dim")
        seen.update(problems)


def _name(validator: Validator) -> str:
    return _line(validator.label)


def _line(text: str) -> str:
    return " ".join(text.split())


def _words(name: str) -> str:
    return re.sub("([A-Z])", r" \1", name).lower()
