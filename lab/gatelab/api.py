"""The Python API. Tables are polars frames, and no call keeps the store open."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, date, datetime
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import polars as pl

from gatelab.calibration.comparison import Comparison
from gatelab.calibration.evaluation import Evaluation, trials_frame
from gatelab.calibration.summary import Summary
from gatelab.calibration.tuning import Tuning
from gatelab.git.tasks import Selection
from gatelab.languages.python.mutants.generate import Operators
from gatelab.model.policy import Policy
from gatelab.report.mutants import mutant_rows
from gatelab.store.store import Store
from gatelab.workflows import calibrate, inject, mutate, replay
from gatelab.workflows.workspace import Workspace, open_workspace

if TYPE_CHECKING:
    from matplotlib.figure import Figure

StrPath = str | PathLike[str]
PolicyName = str | Path | Policy | None  # a file, a stored version or a shipped policy; None is the project's


class Lab:
    """One repository and its store."""

    def __init__(self, repo: StrPath = ".", store: StrPath | None = None) -> None:
        self._repo, self._store = Path(repo), Path(store) if store else None

    def replay(
        self,
        last: int | None = None,
        *,
        range: str | None = None,
        since: date | None = None,
        policy: PolicyName = None,
        python: str | None = None,
        jobs: int | None = None,
    ) -> pl.DataFrame:
        """As `gatelab replay`. Returns the rows of `tasks` for those that it replayed."""
        start = since if isinstance(since, datetime) or since is None else datetime(since.year, since.month, since.day)
        selection = Selection(last, range, start and start.replace(tzinfo=start.tzinfo or UTC))
        with self._open() as workspace:
            result = replay.replay(workspace, selection, calibrate.policy_named(workspace, policy), python, jobs)
        return self.tasks(result.policy).filter(
            pl.col("head").is_in([each.judgement.task.head for each in result.tasks])
        )

    def inject(
        self, seed: int = 0, *, only: Iterable[str] = (), python: str | None = None, jobs: int | None = None
    ) -> pl.DataFrame:
        """As `gatelab inject`. Returns rows like those of `trials`."""
        with self._open() as workspace:
            return trials_frame(inject.inject(workspace, seed, only, python=python, jobs=jobs).trials)

    def mutate(
        self,
        *paths: StrPath,
        diff: str | None = None,
        operators: str = "all",
        python: str | None = None,
        jobs: int | None = None,
    ) -> pl.DataFrame:
        """As `gatelab mutate`. One row for each mutant."""
        with open_workspace(self._repo, self._store, allow_plain_folder=diff is None) as workspace:
            run = mutate.mutate(workspace, [Path(path) for path in paths], diff, Operators(operators), python, jobs)
        texts = dict.fromkeys(("path", "outcome", "patch", "operator", "test", "cause", "detail"), pl.String)
        rows = msgspec.to_builtins(mutant_rows(run.results))
        return pl.DataFrame(rows, schema={**texts, "line": pl.Int64, "counted": pl.Boolean})

    def tasks(self, policy: PolicyName = None) -> pl.DataFrame:
        """Every replayed task, in merge order, judged under the policy."""
        return self._evaluate(policy).tasks

    def findings(self, policy: PolicyName = None) -> pl.DataFrame:
        return self._evaluate(policy).findings

    def kills(self, policy: PolicyName = None) -> pl.DataFrame:
        """Mutants detected, out of those that count, by task, claim and operator."""
        return self._evaluate(policy).kills

    def trials(self, policy: PolicyName = None) -> pl.DataFrame:
        """Injected faults, and controls, whose `fault` is null."""
        return self._evaluate(policy).trials

    def report(self, policy: PolicyName = None) -> Summary:
        """The figures of `gatelab report`."""
        with self._open() as workspace:
            return calibrate.report(workspace, calibrate.policy_named(workspace, policy)).summary

    def compare(self, first: PolicyName, second: PolicyName) -> Comparison:
        with self._open() as workspace:
            policies = (calibrate.policy_named(workspace, name) for name in (first, second))
            return calibrate.compare({"": workspace}, *policies)

    def tune(self, policy: PolicyName = None) -> Tuning:
        """As `gatelab tune`, but it writes nothing. Its `policy` can be given to any other method."""
        with self._open() as workspace:
            return calibrate.tune(workspace, calibrate.policy_named(workspace, policy))

    def sweep(self, setting: str, values: Sequence[float], policy: PolicyName = None) -> pl.DataFrame:
        """One row for each value and half of history."""
        with self._open() as workspace:
            points = calibrate.sweep([workspace], calibrate.policy_named(workspace, policy), setting, values)
        return frame(points)

    def sql(self, query: str) -> pl.DataFrame:
        """A read-only query on the store's tables and views."""
        with self._open() as workspace:
            return Store(workspace.store_path).select(query, pl.DataFrame)

    def _open(self) -> AbstractContextManager[Workspace]:
        return open_workspace(self._repo, self._store)

    def _evaluate(self, policy: PolicyName) -> Evaluation:
        with self._open() as workspace:
            return calibrate.evaluation_of(workspace, calibrate.policy_named(workspace, policy))


def plot_frontier(tuning: Tuning) -> "Figure":
    """The plot that `gatelab tune` writes."""
    from gatelab.report.plots import frontier

    return frontier(tuning)


def frame(records: Iterable[msgspec.Struct]) -> pl.DataFrame:
    """Records, such as a report's `criteria` or a comparison's `changed`, as a table."""
    return pl.DataFrame(msgspec.to_builtins(list(records)), infer_schema_length=None)
