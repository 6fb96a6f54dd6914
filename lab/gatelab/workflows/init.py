"""Starter files and hooks. What a user has written is added to, and never replaced."""

import json
import re
import shlex
import textwrap
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

import yaml

from gatelab.git.plumbing import GitError, as_text, run_git
from gatelab.git.repository import Repository
from gatelab.inputs.documents import read_file, read_text
from gatelab.inputs.yaml_documents import yaml_documents
from gatelab.model.agents import Agent
from gatelab.model.errors import UsageError
from gatelab.model.rule_files import POLICY_FILE, WORKFLOW_FILE

_STARTER = Path(__file__).parents[1] / "starter"
_MARKER_HINT = 'Register the marker in your pytest settings: markers = ["claim(*ids, kind): evidence for a claim"]'


@dataclass
class SetUp:
    written: dict[Path, str] = field(default_factory=dict)  # each file's new text
    kept: list[Path] = field(default_factory=list)
    to_do: list[str] = field(default_factory=list)  # by hand

    def lacks(self, path: Path, words: str = "") -> bool:
        """Whether the file is missing, or is without the words. If not, it is kept."""
        if path.exists() and words in _text_of(path):
            self.kept.append(path)
            return False
        return True


def set_up(
    repository: Repository, source: str | None, pre_commit: bool, agents: Iterable[Agent], agents_md: bool
) -> SetUp:
    """Every text is made before any is written, so that an unreadable file changes nothing."""
    if (top := repository.top) is None:
        raise UsageError(f"{repository.folder} is a bare repository, so it has no place for files.")
    plan, claims = SetUp(), repository.folder / "claims"
    if plan.lacks(path := next(claims.rglob("*.y*ml"), claims / "example.yaml")):
        plan.written[path] = _starter("example.yaml")
        plan.to_do.append(_MARKER_HINT)
    if plan.lacks(path := repository.folder / POLICY_FILE):
        plan.written[path] = _starter("policy.toml")
    if plan.lacks(path := top / WORKFLOW_FILE):
        source = source or _own_source()
        trunk = _git(top, "rev-parse", "--symbolic-full-name", repository.trunk() or "HEAD")
        branch = re.sub(r"^refs/(heads|remotes/[^/]+)/", "", trunk) or "main"
        plan.written[path] = _starter("workflow.yml", SOURCE=source, PROJECT=repository.prefix, TRUNK=branch)
        if not source:
            plan.to_do.append(f"Set GATELAB_SOURCE in {WORKFLOW_FILE}: CI can't reach where this gatelab came from.")
    elif source:
        plan.to_do.append(f"--source was not used. Set GATELAB_SOURCE in {WORKFLOW_FILE}, or delete the file first.")
    project = shlex.quote(f"./{repository.prefix}")
    if pre_commit:
        _add_pre_commit(plan, repository, top, f"gatelab hook --repo {project}")
    for agent in dict.fromkeys(agents):
        if plan.lacks(path := top / agent.settings_file, "gatelab hook"):
            # An agent may have moved to another folder, and takes exit status 2 as an order to carry on.
            command = f'gatelab hook {agent} --repo "$(git rev-parse --show-toplevel)"/{project} || exit 1'
            plan.written[path] = _with_stop_hook(path, agent, command)
    if agents_md and plan.lacks(path := repository.folder / "AGENTS.md", "gatelab check"):
        plan.written[path] = "\n\n".join(filter(None, [_text_of(path).rstrip(), _starter("agents.md")]))
    for path, text in plan.written.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="")
        if text.startswith("#!"):
            path.chmod(0o755)
    return plan


def _starter(name: str, **values: str) -> str:
    """Each `"<NAME>"` becomes its value, as a quoted string."""
    text = (_STARTER / name).read_text(encoding="utf-8")
    return re.sub(r'"<([A-Z]+)>"', lambda match: json.dumps(values[match[1]], ensure_ascii=False), text)


def _text_of(path: Path) -> str:
    return read_text(path) if path.exists() else ""


def _git(folder: Path, *arguments: str) -> str:
    with suppress(GitError):
        return as_text(run_git(folder, *arguments)).strip()
    return ""


def _own_source() -> str:
    """Never a bare name, which an index could answer with a stranger's package, and never a password."""
    origin = json.loads(metadata.distribution("gatelab").read_text("direct_url.json") or "{}")
    url, commit = origin.get("url", ""), origin.get("vcs_info", {}).get("commit_id")
    if "dir_info" in origin and (clone := Path(unquote(urlsplit(url).path))).joinpath(".git").exists():
        url, commit = _git(clone, "remote", "get-url", "origin"), _git(clone, "rev-parse", "HEAD")
    address = urlsplit(re.sub(r"^(ssh://)?git@([^:/]+)[:/]", r"https://\2/", url))
    if address.scheme != "https":
        return ""
    public = f"https://{address.netloc.rpartition('@')[2]}{address.path}"
    return f"git+{public}@{commit}" if commit else public


def _add_pre_commit(plan: SetUp, repository: Repository, top: Path, command: str) -> None:
    """To the pre-commit framework's list where the project has one, and otherwise as git's own hook."""
    if (config := top / ".pre-commit-config.yaml").exists():
        if plan.lacks(config, "gatelab hook"):
            plan.written[config] = _with_local_hook(config, command)
        return
    script = (top / _git(top, "rev-parse", "--git-path", "hooks/pre-commit")).resolve()
    if not plan.lacks(script, "gatelab hook"):
        return
    is_shared = not any(home and script.is_relative_to(home) for home in (top, repository.common_dir))
    if script.exists() or is_shared:
        why = "is already there" if script.exists() else "would run in other repositories too"
        plan.to_do.append(f"{script} {why}, so it was left alone. Make your hook run: {command}")
    else:
        plan.written[script] = f"#!/bin/sh\ncommand -v gatelab >/dev/null || exit 0\nexec {command}\n"


def _with_local_hook(config: Path, command: str) -> str:
    """Last in the list, after any formatter. The text is edited in place, so that its comments stay."""
    text, entry = _text_of(config), _starter("pre-commit.yaml", COMMAND=command)
    documents = list(yaml_documents(str(config), read_file(config)))
    if len(documents) == 1 and isinstance(root := yaml.compose(text, yaml.SafeLoader), yaml.MappingNode):
        repos = next((value for key, value in root.value if key.value == "repos"), None)
        if isinstance(repos, yaml.SequenceNode) and not repos.flow_style:
            end = repos.end_mark.index
            indented = textwrap.indent(entry, " " * repos.start_mark.column)
            return f"{text[:end].rstrip()}\n{indented}{text[end:]}"
    raise UsageError(f"{config} has no list under `repos:` that can be added to. Add this entry yourself:\n{entry}")


def _with_stop_hook(path: Path, agent: Agent, command: str) -> str:
    try:
        settings = json.loads(_text_of(path).strip() or "{}")
        if agent is Agent.CURSOR:
            settings.setdefault("version", 1)
        settings.setdefault("hooks", {}).setdefault(agent.stop_event, []).append(agent.hook_entry(command))
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}:{error.lineno}: not valid JSON: {error.msg}.") from error
    except AttributeError as error:
        raise UsageError(f"{path}: `hooks` must be an object, and `{agent.stop_event}` in it a list.") from error
    return json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
