"""The result of `tune`, in the terminal and as a policy file."""

import msgspec
import tomlkit

from gatelab.calibration.tuning import Candidate, Tuning
from gatelab.model.digest import non_defaults
from gatelab.model.wording import plural
from gatelab.report.pages import figure
from gatelab.report.terminal import cell, console, say, table


def policy_text(tuning: Tuning) -> str:
    settings = msgspec.to_builtins(non_defaults(tuning.policy), order="deterministic")
    remarks = ["Written by `gatelab tune`.", *(f"Changed: {text}" for text in tuning.recommended.changes)]
    header = "".join(f"# {remark}\n" for remark in [*remarks, *tuning.caveats])
    return header + tomlkit.dumps({"version": tuning.policy.version} | settings)


def show_tuning(tuning: Tuning) -> None:
    older, newer = plural(tuning.older_tasks, "older task"), plural(tuning.newer_tasks, "newer task")
    say(f"Tried {tuning.policies_tried} policies on {older}, and checked them on {newer}.", "bold")
    say("These are the best trade-offs. Faults leave out bookkeeping, and each task weighs one.\n")
    rows = table("", "policy", "tasks", "false alarms", "true findings", "faults caught")
    for number, candidate in enumerate(tuning.shown, 1):
        marks = {"present": tuning.current, "recommended": tuning.recommended}
        mark = ", ".join(name for name, marked in marks.items() if marked == candidate)
        names = cell(f"{number} {mark}", "bold"), cell("; ".join(candidate.changes) or tuning.policy_version)
        for half, figures in (("older", candidate.older), ("newer", candidate.newer)):
            shown = map(figure, (figures.false_alarms, figures.true_findings, figures.faults_caught))
            rows.add_row(*(names if half == "older" else ("", "")), half, *shown)
    console().print(rows)
    say()
    if single := tuning.best_single_change:
        say(f"The one change that removes most false alarms: {single.changes[0]}. {_effect(tuning.current, single)}")
    else:
        say("No single change safely removes a false alarm from the older tasks.")
    if changes := tuning.recommended.changes:
        say(f"Recommended: {'; '.join(changes)}. {_effect(tuning.current, tuning.recommended)}", "bold")
        say(f"Its version is {tuning.policy.version}. It must earn its own days in warn mode before it blocks.")
    else:
        say(f"Recommended: keep {tuning.policy_version} as it is.", "bold")
    for caveat in tuning.caveats:
        say(caveat, "yellow")


def _effect(current: Candidate, changed: Candidate) -> str:
    return " ".join(
        f"On the {half} tasks, false alarms go from {a.false_alarms.count} to {b.false_alarms.count}, "
        f"and true findings from {a.true_findings.count} to {b.true_findings.count}."
        for half, a, b in (("older", current.older, changed.older), ("newer", current.newer, changed.newer))
    )
