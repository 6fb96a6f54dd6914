"""The scenario format, and how one becomes a git repository."""

from datetime import UTC, datetime, timedelta
from pathlib import Path, PurePosixPath

from msgspec import Struct, structs

from gatelab.git.plumbing import Git
from gatelab.inputs.documents import convert, read_file
from gatelab.inputs.yaml_documents import yaml_documents
from gatelab.model.errors import UsageError
from gatelab.model.outcomes import Code, Verdict
from gatelab.model.records import LabelValue
from gatelab.model.validation import Standing

BUNDLED = Path(__file__).with_name("bundled")
_START = datetime(2026, 3, 2, 9, tzinfo=UTC)


class Replace(Struct, frozen=True, forbid_unknown_fields=True):
    path: str
    old: str
    new: str = ""


class Step(Struct, frozen=True, forbid_unknown_fields=True):
    title: str
    write: dict[str, str | None] = {}  # no text deletes the file
    append: dict[str, str] = {}
    replace: tuple[Replace, ...] = ()


class ExpectedValidator(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    standing: Standing
    says: str = ""  # words that one of its problems holds


class ExpectedValidation(Struct, frozen=True, forbid_unknown_fields=True):
    """Of `gatelab validate` after the task."""

    loom: Standing | None = None  # Loom's own verdict
    gatelab: Standing | None = None
    validators: tuple[ExpectedValidator, ...] = ()


class ScenarioTask(Step, frozen=True, forbid_unknown_fields=True):
    commits: tuple[Step, ...] = ()  # made on a branch and merged
    verdict: Verdict | None = None
    findings: tuple[Code, ...] = ()
    reason: str = ""  # words that the verdict's reason holds
    inject: tuple[str, ...] = ()  # faults that must be caught, and controls that must add nothing
    validate: ExpectedValidation | None = None
    label: LabelValue | None = None


class Scenario(Struct, frozen=True, forbid_unknown_fields=True):
    about: str
    tasks: tuple[ScenarioTask, ...]
    start: dict[str, str | None] = {}
    after: str = ""  # a scenario file beside this one, whose last tree is the start


def read_scenario(path: Path) -> Scenario:
    scenario = _read(path)
    if not scenario.after:
        return scenario
    earlier_path = path.parent / Path(scenario.after).name
    if (earlier := _read(earlier_path)).after:
        raise UsageError(f"{path}: `after` names {earlier_path.name}, which has an `after` of its own.")
    files = dict(earlier.start)
    for step in (step for task in earlier.tasks for step in (*task.commits, task)):
        _apply(step, files, str(earlier_path))
    return structs.replace(scenario, start=files | scenario.start, after="")


def _read(path: Path) -> Scenario:
    documents = list(yaml_documents(str(path), read_file(path)))
    if len(documents) != 1:
        raise UsageError(f"{path}:1: a scenario file holds one YAML document, and this has {len(documents)}.")
    return convert(str(path), documents[0].value, Scenario, documents[0].line_of)


def build(scenario: Scenario, folder: Path, name: str) -> list[str]:
    """Returns the first commit and each task's head. They are the same on every run."""
    folder = folder.absolute()  # git is run from inside it
    git = Git.create(folder / ".git")
    files: dict[str, str | None] = {}

    def commit(step: Step, parents: list[str], day: int, minute: int = 0) -> str:
        changed = _apply(step, files, name)
        tree = git.tree_with(parents[-1] if parents else None, changed)
        when = (_START + timedelta(days=day, minutes=minute)).isoformat()
        return git.commit_tree(tree, parents, step.title, {"GIT_AUTHOR_DATE": when, "GIT_COMMITTER_DATE": when})

    heads = [commit(Step("Start", scenario.start), [], 0)]
    for day, task in enumerate(scenario.tasks, 1):
        branch = heads[-1]
        for minute, step in enumerate(task.commits):
            branch = commit(step, [branch], day, minute)
        heads.append(commit(task, [*dict.fromkeys([heads[-1], branch])], day, 60))
    check_out(folder, heads[-1])
    return heads


def check_out(folder: Path, commit: str) -> None:
    git = Git(folder / ".git")
    git.run("update-ref", "refs/heads/main", commit)
    git.run("read-tree", "-u", "--reset", "HEAD", tree=folder)


def _apply(step: Step, files: dict[str, str | None], name: str) -> dict[str, bytes | None]:
    files |= step.write
    for path, text in step.append.items():
        files[path] = (files.get(path) or "") + text
    for each in step.replace:
        text = files.get(each.path) or ""
        if (count := text.count(each.old)) != 1:
            raise UsageError(f"{name}: in {step.title!r}, {each.old!r} occurs {count} times in {each.path}, not once.")
        files[each.path] = text.replace(each.old, each.new)
    paths = [*step.write, *step.append, *(each.path for each in step.replace)]
    for path in paths:
        if path.startswith("/") or {"..", ".git"} & set(PurePosixPath(path.lower()).parts):
            raise UsageError(f"{name}: in {step.title!r}, the path {path!r} leaves the repository.")
    return {path: None if (content := files[path]) is None else content.encode() for path in paths}
