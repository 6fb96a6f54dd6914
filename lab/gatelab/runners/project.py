"""All that gathering needs to know about a project. It can be sent to another process."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from gatelab.git.command_layout import layout_of
from gatelab.git.layout import Layout
from gatelab.git.plumbing import Git
from gatelab.model.digest import digest, non_defaults
from gatelab.model.settings import Settings
from gatelab.runners.pytest.environments.interpreter import Interpreter


@dataclass(frozen=True)
class Project:
    git: Git
    prefix: str  # the project's folder within the repository
    settings: Settings
    interpreter: Interpreter | None  # the user's own environment; None builds one
    checkout: Path  # the user's, from which nothing may be imported
    protected: tuple[Path, ...]  # no test may write here
    scratch: Path
    generated_files: Mapping[str, bytes]  # that git ignores in the checkout; used when nothing is built
    is_fresh: bool = False  # no result of an earlier run is reused

    def layout(self, commit: str | None) -> Layout:
        return layout_of(self.settings, self.prefix, self.git.files(commit))

    @property
    def config_digest(self) -> str:
        return digest(self.prefix, non_defaults(self.settings))
