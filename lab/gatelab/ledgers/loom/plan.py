"""Loom's rules for the plan and its tasks."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter

from gatelab.ledgers.loom.entries import BEHAVIOR_ID, REQUIREMENT_ID, REQUIREMENTS
from gatelab.ledgers.loom.reports import UNFINISHED, placeholders
from gatelab.ledgers.loom.requirements import check_requirements
from gatelab.ledgers.loom.spec import NOTE, Problems, Spec
from gatelab.ledgers.loom.tasks import TASK_ID, LoomTask, Style
from gatelab.ledgers.loom.traceability import check_planned

_PLAN = "plan.md"
_VAGUE = re.compile(rf"\b({UNFINISHED}|Similar to Task N|add appropriate error handling)\b", re.ASCII | re.I)
_SECTIONS = {
    "a `Task 1` heading": r"Task\s+\d|### Task",
    "Complexity": "Complexity|复杂度",
    "Dependencies": "Dependencies|依赖",
    "Files": "Files|涉及文件",
    "an unticked `- [ ]`": r"- \[ \]",
    "a test": "test|测试",
    "Acceptance Mapping": "Acceptance Mapping|验收映射",
}
_KEYS = ("owns", "reads", "depends_on", "requirements", "complexity")
_READS = Style.INDENTED_DASHES


def check_plan(spec: Spec) -> Problems:
    yield from check_requirements(spec)
    yield from check_planned(spec)
    if absent := list(spec.missing(_PLAN, "tasks/")):
        yield from absent
        return
    yield from _outline(spec)
    yield from placeholders(spec, _VAGUE, _PLAN, *(task.path for task in spec.tasks))
    for task in spec.tasks:
        yield from (spec.problem(task.path, f"{task.id} {fault}") for fault in _task_faults(spec, task))
    yield from _dependencies(spec)
    yield from _shared_files(spec)
    yield from _in_no_task(spec, "requirements", spec.ids, _READS)
    yield from _in_no_task(spec, "behavior_ids", spec.behaviors, _READS)


def check_analysis(spec: Spec) -> Problems:
    yield from spec.missing("spec.md")
    yield from check_requirements(spec, is_required=True)
    yield from check_planned(spec, is_required=True)
    for entry in spec.requirements:
        if entry.id not in spec.ids:
            yield spec.problem(REQUIREMENTS, f"{entry.id} is not in spec.md", entry.line)
    plan, ids = spec.text(_PLAN), {task.id for task in spec.tasks}
    for name in sorted(set(re.findall(r"\bT\d+\b", plan, re.ASCII)) - ids):
        yield spec.problem(_PLAN, f"{name} has no task file")
    known = {"requirements": {entry.id for entry in spec.requirements}, "behavior_ids": set(spec.behaviors)}
    for task in spec.tasks:
        if task.name not in plan:
            yield spec.problem(_PLAN, f"The plan does not name {task.name}")
        for name in (name for key in known for name in task.listed(key, Style.ONE_LINE) if name not in known[key]):
            yield spec.problem(task.path, f"{task.id} lists the unknown {name}")
    yield from _in_no_task(spec, "behavior_ids", spec.behaviors, Style.ONE_LINE)


def check_task_states(spec: Spec) -> Problems:
    ids = [task.id for task in spec.tasks]
    for name in ids:
        if spec.states.get(name) != "done":
            fault = f"is {spec.states[name] or 'blank'}, not done" if name in spec.states else "has no readable state"
            yield spec.problem(f"task-states/{name}.state.json", f"{name} {fault}")
    if ids:
        for name in sorted(filter(TASK_ID.fullmatch, spec.states.keys() - ids)):
            yield spec.problem("task-states", f"{name} has a state and no task file")


def check_task_closure(spec: Spec) -> Problems:
    return _in_no_task(spec, "requirements", spec.ids, Style.DASHES)


def _outline(spec: Spec) -> Problems:
    plan, names = spec.text(_PLAN), [task.name for task in spec.tasks]
    if not names:
        yield spec.problem("tasks", "There is no task file")
    elif names != [f"T{number}.md" for number in range(1, len(names) + 1)]:
        yield spec.problem("tasks", f"The files must be T1.md to T{len(names)}.md, and are {', '.join(names)}")
    if not re.search(r"##\s*Task", plan, re.I):
        yield spec.problem(_PLAN, "The plan has no `## Task` heading")
    cited = set(re.findall(r"tasks/T\d+\.md", plan))
    for task in spec.tasks:
        if cited and task.path not in cited:
            yield spec.problem(_PLAN, f"The plan cites task files, and not {task.path}")
    if not re.search("Dependencies|依赖关系", plan, re.I):
        yield spec.problem(_PLAN, "The plan has no Dependencies section", standing=NOTE)
    if not spec.ids:
        yield spec.problem("spec.md", "No requirement id is mentioned", standing=NOTE)


def _task_faults(spec: Spec, task: LoomTask) -> Iterator[str]:
    yield from (f"lacks {what}" for what, pattern in _SECTIONS.items() if not re.search(pattern, task.text, re.I))
    if not task.lists:
        yield "has no front matter"
        return
    yield from (f"has no `{key}` in its front matter" for key in _KEYS if key not in task.lists)
    for key, form, known, is_needed in (
        ("requirements", REQUIREMENT_ID, spec.ids, True),
        ("behavior_ids", BEHAVIOR_ID, spec.behaviors, bool(spec.behaviors)),
    ):
        if is_needed and not task.listed(key, _READS):
            yield f"lists no `{key}`"
        for name in task.listed(key, _READS):
            if not form.fullmatch(name) or (known and name not in known):
                yield f"lists the {'unknown' if form.fullmatch(name) else 'malformed'} id {name}"


def _dependencies(spec: Spec) -> Problems:
    graph = {task.id: [name.upper() for name in task.listed("depends_on", _READS)] for task in spec.tasks}
    for task in spec.tasks:
        for name in graph[task.id]:
            if name not in graph:
                yield spec.problem(task.path, f"{task.id} depends on the unknown task {name}")
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        yield spec.problem("tasks", f"The dependencies form a cycle: {' -> '.join(reversed(error.args[1]))}")


def _shared_files(spec: Spec) -> Problems:
    owners = defaultdict(list)
    for task in spec.tasks:
        for path in task.listed("owns", _READS):
            owners[path].append(task.id)
    for path, ids in owners.items():
        if len(ids) > 1:
            yield spec.problem("tasks", f"{path} is owned more than once: by {', '.join(ids)}")


def _in_no_task(spec: Spec, key: str, names: Iterable[str], understood: Style) -> Problems:
    seen = {name for task in spec.tasks for name in task.listed(key, understood)}
    written = {name: task for task in spec.tasks for name in task.listed(key)}
    for name in names:
        if name in seen:
            continue
        if name in written:
            hint = f"write `{key}: [a, b]` on one line, with `---` first in the file and LF line ends"
            yield spec.problem(written[name].path, f"Loom reads this task's `{key}` as empty here; {hint}")
        else:
            yield spec.problem("tasks", f"No task lists {name}")
