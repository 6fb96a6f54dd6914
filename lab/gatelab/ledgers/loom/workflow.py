"""Reads `.loom/workflow.yaml`, and works out which steps a spec has reached."""

from dataclasses import dataclass

from gatelab.inputs.yaml_documents import yaml_documents
from gatelab.ledgers.loom.entries import REQUIREMENTS, Fields, fields_of, objects_of, text_of, texts_of
from gatelab.ledgers.loom.reports import TEST_REPORT, VERIFY_REPORT
from gatelab.ledgers.loom.spec import STATE, Folder, Spec
from gatelab.model.errors import UsageError

WORKFLOW = ".loom/workflow.yaml"
DEFAULT_PIPELINE = "feature"


@dataclass(frozen=True)
class PipelineStep:
    id: str
    validators: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    gate_verdict: str = ""
    evidence_required: bool = False
    requires: tuple[str, ...] = ()
    gate: str = ""
    approval_requires: tuple[str, ...] = ()
    line: int = 0

    @classmethod
    def of(cls, name: object, fields: Fields, line: int = 0) -> "PipelineStep":
        validators, outputs, requires, approval_requires = (
            tuple(texts_of(fields.get(key))) for key in ("validators", "outputs", "requires", "approval_requires")
        )
        needs_evidence = fields.get("evidence_required") in (True, "true", "True", "TRUE")
        report, gate = text_of(fields.get("gate_verdict")), text_of(fields.get("gate"))
        return cls(text_of(name), validators, outputs, report, needs_evidence, requires, gate, approval_requires, line)

    @property
    def all_validators(self) -> list[str]:
        always = ("task-state-closure", "requirement-task-closure") if self.id == "executing" else ()
        return list(dict.fromkeys([*self.validators, *always]))


@dataclass(frozen=True)
class Workflow:
    default: str
    pipelines: dict[str, list[PipelineStep]]
    catalogue: dict[str, PipelineStep]


# For a ledger that came without its workflow: the steps of Loom's own `feature` pipeline that check something.
_STOCK_STEPS = [
    PipelineStep("detail-expansion", ("detail-expansion-pass",), (REQUIREMENTS,)),
    PipelineStep("planning", ("planning-artifacts",), ("plan.md", "tasks/")),
    PipelineStep("analyze-artifacts", ("artifact-analysis-pass",)),
    PipelineStep("executing", (), (TEST_REPORT,), TEST_REPORT, evidence_required=True),
    PipelineStep("converge", ("convergence-pass",)),
    PipelineStep("verification", ("verification-artifacts",), (VERIFY_REPORT,), VERIFY_REPORT, evidence_required=True),
]


@dataclass(frozen=True)
class Progress:
    reached: list[PipelineStep]
    ahead: list[PipelineStep]
    is_finished: bool


def read_workflow(project: Folder) -> Workflow | None:
    name, data = project.shown(WORKFLOW), project.data(WORKFLOW)
    if data is None:
        return None
    document = next(yaml_documents(name, data), None)
    top = fields_of(document and document.value)
    if not document or not fields_of(top.get("pipelines")):
        raise UsageError(f"{name}:1: `pipelines` must map each pipeline's name to its steps.")
    pipelines: dict[str, list[PipelineStep]] = {}
    for key, value in top["pipelines"].items():
        place = ["pipelines", key, *(["steps"] if isinstance(value, dict) else [])]
        listed = enumerate(objects_of(value.get("steps") if isinstance(value, dict) else value))
        pipelines[key] = [
            PipelineStep.of(step.get("id"), step, document.line_of([*place, index])) for index, step in listed
        ]
        if not pipelines[key] or not all(step.id for step in pipelines[key]):
            line = next((step.line for step in pipelines[key] if not step.id), document.line_of(place))
            raise UsageError(f"{name}:{line}: the pipeline {key} needs a list of steps, each with an `id`.")
    catalogue = {
        key: PipelineStep.of(key, fields_of(step), document.line_of(["step_catalog", key]))
        for key, step in fields_of(top.get("step_catalog")).items()
    }
    default = text_of(fields_of(top.get("defaults")).get("pipeline_type"))
    return Workflow(default or DEFAULT_PIPELINE, pipelines, catalogue)


def progress_of(spec: Spec, workflow: Workflow | None) -> Progress:
    """A state may lag behind the work, so a step whose report is written counts as reached."""
    state = spec.json(STATE)
    steps, current = _steps(spec, state, workflow), text_of(state.get("current_stage"))
    if state and (workflow or state.get("dynamic_steps")) and current not in ("failed", *(step.id for step in steps)):
        raise UsageError(f"{spec.shown(STATE)}: current_stage is {current!r}, which is no step of its pipeline.")
    visited = {current, *(text_of(entry.get("stage")) for entry in objects_of(state.get("stage_history")))}
    count = 0
    earlier: set[str] = set()
    for number, step in enumerate(steps, 1):
        signs = {step.gate_verdict, *(() if state else step.outputs)} - earlier
        earlier |= signs
        if step.id in visited or any(map(spec.has, signs)):
            count = number
    is_finished = bool(fields_of(state.get("metadata")).get("completed"))
    count = len(steps) if is_finished else count
    return Progress(steps[:count], steps[count:], is_finished or current == "synced")


def _steps(spec: Spec, state: Fields, workflow: Workflow | None) -> list[PipelineStep]:
    if dynamic := objects_of(state.get("dynamic_steps")):
        return [PipelineStep.of(step.get("id"), step) for step in dynamic]
    pipelines = workflow.pipelines if workflow else {DEFAULT_PIPELINE: _STOCK_STEPS}
    name = text_of(state.get("pipeline_type")) or (workflow.default if workflow else DEFAULT_PIPELINE)
    if name not in pipelines:
        raise UsageError(f"{spec.shown(STATE)}: {WORKFLOW} declares no pipeline {name!r}.")
    return pipelines[name]
