"""Installs a JavaScript project's dependencies with npm, once for each lock file, and links them into a tree."""

import json
import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from gatelab.git.plumbing import as_text
from gatelab.model.errors import Unmeasurable
from gatelab.model.outcomes import Obstacle
from gatelab.runners.cache import cached_folder
from gatelab.runners.command.packages import DEPENDENCY_FIELDS, Package, Packages
from gatelab.runners.processes import bare_environment, gist, run_logged, run_or_give_up, without_secrets
from gatelab.runners.project import Project

_LOCK_FILES = ("package-lock.json", "npm-shrinkwrap.json")
_INSTALL_FIELDS = ("name", "version", "workspaces", "overrides", "bin", "peerDependencies", "peerDependenciesMeta")
_NETWORK_VARIABLE = re.compile(r"NPM_CONFIG_.*|(HTTPS?|ALL|NO)_PROXY|NODE_EXTRA_CA_CERTS", re.IGNORECASE)
# The rest of a project's .npmrc could name a program to run with the user's home, or spend their token.
_RESOLUTION_SETTING = re.compile(
    r"^(?:legacy-peer-deps|install-strategy|install-links|(?:@[\w.-]+:)?registry)[ \t]*=[^$\n]*$", re.MULTILINE
)
_REGISTRY_ADDRESS = re.compile(r'"resolved": "https?://[^"]{1,500}/-/[^"/]{1,200}\.tgz",(?=\s{1,99}"integrity")')


@dataclass(frozen=True)
class Installation:
    folder: Path  # laid out as the repository is

    @property
    def remarks(self) -> list[str]:
        return (self.folder / "remarks").read_text().splitlines()

    def link_into(self, tree: Path) -> None:
        for parent, names, _ in os.walk(self.folder / "tree"):
            if "node_modules" in names:
                names.remove("node_modules")
                modules = Path(parent, "node_modules")
                _link_entries(modules, tree / modules.relative_to(self.folder / "tree"))


def _link_entries(source: Path, target: Path) -> None:
    """npm's own links are relative, so a copy of one leads to the workspace in the tree under test."""
    if target.is_symlink():
        target.unlink()
    target.mkdir(parents=True, exist_ok=True)
    for entry in source.iterdir():
        link = target / entry.name
        if entry.name.startswith(("@", ".bin")):
            _link_entries(entry, link)
        elif not os.path.lexists(link):
            link.symlink_to(entry.readlink() if entry.is_symlink() else entry)


@cache
def node_version(search_path: str) -> str:
    if not shutil.which("node", path=search_path):
        raise Unmeasurable(Obstacle.ENVIRONMENT, "Node.js is not installed, or not on PATH")
    env = {**bare_environment(), "PATH": search_path}
    return run_or_give_up(["node", "--version"], Path("/"), env, 60, Obstacle.ENVIRONMENT, "node").strip()


def installation_roots(packages: Packages, folder: str) -> set[str]:
    """A workspace's packages are installed together. Any other also sees those of the folders above it."""
    around = packages.around(f"{folder}package.json")
    workspace = next((package for package in around if "workspaces" in package.manifest), None)
    files = packages.git.files(packages.commit)
    return {
        package.folder
        for package in around
        if package is workspace or package.dependencies
        if workspace in (None, package) or any(package.folder + name in files for name in _LOCK_FILES)
    }


def install(project: Project, packages: Packages, root: str, search_path: str) -> Installation:
    top = packages.around(f"{root}package.json")[0]
    is_linked = "workspaces" in top.manifest or '"file:' in json.dumps(top.manifest)
    files = {f"{each.folder}package.json": _for_npm(each) for each in (packages.under("") if is_linked else [top])}
    read = project.git.read_files(packages.commit, [root + name for name in (*_LOCK_FILES, ".npmrc")])
    files[f"{root}.npmrc"] = "\n".join(_RESOLUTION_SETTING.findall(as_text(read.pop(f"{root}.npmrc", b""))))
    # A lock file records its author's mirror. Without that, npm asks the configured registry for the same checksum.
    files |= {path: _REGISTRY_ADDRESS.sub("", as_text(data)) for path, data in read.items()}

    def fill(folder: Path) -> None:
        for path, text in files.items():
            (folder / "tree" / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / "tree" / path).write_text(text)
        remarks = _npm(project, folder / "tree" / root, search_path, is_locked=bool(read))
        (folder / "remarks").write_text("".join(f"{root}package.json: {remark}\n" for remark in remarks))

    return Installation(cached_folder("node-modules", (files, node_version(search_path)), fill))


def _for_npm(package: Package) -> str:
    """Without the project's own scripts, which need its source."""
    kept = {name: value for name, value in package.manifest.items() if name in (*_INSTALL_FIELDS, *DEPENDENCY_FIELDS)}
    return json.dumps(kept, sort_keys=True)


def _npm(project: Project, folder: Path, search_path: str, is_locked: bool) -> list[str]:
    timeout, remarks = project.settings.setup_timeout, []
    network = {name: value for name, value in os.environ.items() if _NETWORK_VARIABLE.fullmatch(name)}
    env = {**bare_environment(), **network, "PATH": search_path, "HOME": str(Path.home()), "NO_COLOR": "1"}
    options = ["--ignore-scripts", "--include=dev", "--no-audit", "--no-fund", "--no-update-notifier"]
    status, log = run_logged(["npm", "ci", *options], folder, env, timeout) if is_locked else (1, "EUSAGE")
    if status and "EUSAGE" in log:
        remarks.append("npm chose the dependencies' versions, as no package-lock.json matches")
        status, log = run_logged(["npm", "install", *options], folder, env, timeout)
    if status != 0:
        why = f"it took over {timeout} s" if status is None else _npm_gist(log)
        raise Unmeasurable(Obstacle.ENVIRONMENT, f"npm could not install the dependencies: {why}", log)
    # Install scripts are other people's code, so they see no credential.
    with tempfile.TemporaryDirectory(dir=project.scratch) as home:
        env = {**_local_headers(search_path), **without_secrets(env), "PATH": search_path, "HOME": home}
        status, log = run_logged(["npm", "rebuild", "--no-update-notifier"], folder, env, timeout)
    if status != 0:
        remarks.append(f"a dependency's install script failed: {_npm_gist(log).replace(f'{folder}/', '')}")
    return remarks


def _local_headers(search_path: str) -> dict[str, str]:
    """With these, a native module compiles without a download."""
    prefix = Path(shutil.which("node", path=search_path) or "").resolve().parents[1]
    return {"npm_config_nodedir": str(prefix)} if (prefix / "include/node/node.h").exists() else {}


def _npm_gist(log: str) -> str:
    errors = [line.removeprefix("npm error").strip() for line in log.splitlines() if line.startswith("npm error")]
    return "; ".join([line for line in errors if line][:3])[:300] or gist(log)
