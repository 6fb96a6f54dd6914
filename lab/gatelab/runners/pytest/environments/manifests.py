"""A project's dependencies as uv reads them, whichever tool they were written for.

A manifest is the part of a `pyproject.toml` that decides what is installed, and from where.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from packaging.utils import canonicalize_name

Manifest = dict[str, Any]
PUBLIC_INDEX = "https://pypi.org/simple"
ARCHIVES = (".whl", ".tar.gz", ".zip")
UNNAMED = "unnamed-project"
_PROJECT_KEYS = ("name", "version", "requires-python", "dependencies", "optional-dependencies", "dynamic")
_EXTRA_MARKER = re.compile(r"""(\s+and\s+|;\s*)extra\s*==\s*['"]([^'"]+)['"]\s*$""")


def from_pyproject(document: Mapping[str, Any], locked: Iterable[Mapping[str, Any]]) -> Manifest:
    """`locked` are the packages of poetry.lock."""
    tool, project = document.get("tool", {}), document.get("project", {})
    uv = {key: value for key, value in tool.get("uv", {}).items() if key != "required-version"}
    manifest = {
        "project": {key: project[key] for key in _PROJECT_KEYS if key in project},
        "dependency-groups": dict(document.get("dependency-groups", {})),
        "tool": {"uv": uv},
    }
    _extend(manifest["dependency-groups"], "dev", uv.pop("dev-dependencies", ()))
    if "poetry" in tool and not uv:
        _add_poetry(manifest, tool["poetry"], locked)
    if "index" not in uv:
        for source in tool.get("pdm", {}).get("source", ()):
            form = "flat" if source.get("type") == "find_links" else "simple"
            _add_index(manifest, source, format=form, default=source["name"] == "pypi")
    return manifest


def add_pipfile(manifest: Manifest, document: Mapping[str, Any]) -> None:
    def as_poetrys(table: Mapping[str, Any]) -> dict[str, Any]:
        keys = {"ref": "rev", "file": "url", "index": "source", "sys_platform": "platform"}
        return {
            name: {keys.get(key, key): value for key, value in entry.items()} if isinstance(entry, dict) else entry
            for name, entry in table.items()
            if not isinstance(entry, dict) or entry.get("path") not in (".", "./")
        }

    for position, source in enumerate(document.get("source", ())):
        if position or source["url"].rstrip("/") not in (PUBLIC_INDEX, "https://pypi.python.org/simple"):
            _add_index(manifest, source, default=position == 0, explicit=position > 0)
        else:
            _add_index(manifest, {**source, "url": PUBLIC_INDEX}, explicit=True)
    for group, key in (("pipenv", "packages"), ("dev", "dev-packages")):
        _extend(manifest["dependency-groups"], group, _requirements(manifest, as_poetrys(document.get(key, {})), {}))


def add_metadata(manifest: Manifest, name: str, version: str, requires_dist: Iterable[str]) -> None:
    """Fills in what only a build can tell."""
    project = manifest["project"]
    if "name" not in project or {"dependencies", "optional-dependencies"} & set(project.get("dynamic", ())):
        project |= {"name": name, "dependencies": [], "optional-dependencies": {}}
        for line in requires_dist:
            if extra := _EXTRA_MARKER.search(line):
                _extend(project["optional-dependencies"], extra[2], [line[: extra.start()]])
            else:
                project["dependencies"].append(line)
    project.setdefault("version", version)


def as_static(manifest: Manifest) -> Manifest:
    """uv then runs none of the project's build hooks, which must not see the user's credentials."""
    project = {key: value for key, value in manifest["project"].items() if key != "dynamic"}
    if not project and "workspace" in manifest["tool"]["uv"]:
        return {key: value for key, value in manifest.items() if key != "project"}
    return {**manifest, "project": {"name": UNNAMED, "version": "0.0.0", **project}}


def path_sources(manifest: Manifest) -> list[dict[str, Any]]:
    entries = (
        each if isinstance(each, list) else [each] for each in manifest["tool"]["uv"].get("sources", {}).values()
    )
    return [source for entry in entries for source in entry if "path" in source]


def make_folders_editable(manifest: Manifest) -> None:
    """uv refuses a folder that one member wants editable and another does not."""
    for source in path_sources(manifest):
        if not source["path"].endswith(ARCHIVES):
            source["editable"] = True


def requirements_in(manifest: Manifest) -> list[str]:
    project = manifest["project"]
    lists = (*project.get("optional-dependencies", {}).values(), *manifest["dependency-groups"].values())
    return [line for lines in (project.get("dependencies", ()), *lists) for line in lines if isinstance(line, str)]


def name_in(requirement: str) -> str:
    return canonicalize_name(re.split(r"[^\w.-]", requirement.strip(), maxsplit=1)[0])


def _add_poetry(manifest: Manifest, poetry: Mapping[str, Any], locked: Iterable[Mapping[str, Any]]) -> None:
    from poetry.core.constraints.version import parse_constraint
    from poetry.core.version.helpers import format_python_constraint

    project, main = manifest["project"], poetry.get("dependencies", {})
    project |= {key: poetry[key] for key in ("name", "version") if key in poetry and key not in project}
    if main.get("python", "*") != "*":
        project.setdefault("requires-python", format_python_constraint(parse_constraint(main["python"])))
    commits = {name_in(each["name"]): each.get("source", {}).get("resolved_reference") for each in locked}
    lines = _requirements(manifest, main, commits)
    if "dependencies" not in project:  # or else Poetry's table only says where they come from
        optional = {name_in(name) for name, entry in main.items() if any(e.get("optional") for e in _variants(entry))}
        project["dependencies"] = [line for line in lines if name_in(line) not in optional]
        project["dynamic"] = []
        for extra, names in poetry.get("extras", {}).items():
            chosen = [line for line in lines if name_in(line) in map(name_in, names)]
            _extend(project.setdefault("optional-dependencies", {}), extra, chosen)
    groups = [(name, group.get("dependencies", {})) for name, group in poetry.get("group", {}).items()]
    for name, table in [("dev", poetry.get("dev-dependencies", {})), *groups]:
        _extend(manifest["dependency-groups"], name, _requirements(manifest, table, commits))
    _add_poetry_sources(manifest, poetry.get("source", ()))


def _add_poetry_sources(manifest: Manifest, sources: Iterable[Mapping[str, Any]]) -> None:
    """uv takes a package from the first index that has its name, so the project's own come before the public one."""
    own = [source for source in sources if "url" in source]
    primary = [each for each in own if each.get("priority", "primary") in ("primary", "default")]
    primary = [each for each in primary if not each.get("secondary")]
    keeps_public = any("url" not in source and source.get("priority") != "explicit" for source in sources)
    for source in own:
        is_last_resort = source in primary[-1:] and not keeps_public
        _add_index(manifest, source, explicit=source.get("priority") == "explicit", default=is_last_resort)
    named = (each.get("index") for entry in manifest["tool"]["uv"].get("sources", {}).values() for each in entry)
    if "pypi" in named and not any(source["name"].lower() == "pypi" for source in own):
        _add_index(manifest, {"name": "pypi", "url": PUBLIC_INDEX}, explicit=True)


def _requirements(manifest: Manifest, table: Mapping[str, Any], commits: Mapping[str, str | None]) -> list[str]:
    """Of a table in Poetry's form. Where they come from is added to the manifest."""
    from poetry.core.factory import Factory

    lines = []
    for name, entry in table.items():
        if name == "python":
            continue
        for variant in _variants(entry):
            source = {}
            if path := variant.pop("path", None) or variant.pop("file", None):
                source = {"path": "/".join(filter(None, (path, variant.pop("subdirectory", None))))}
            elif "source" in variant:
                source = {"index": _index_name(variant["source"])}
            elif "git" in variant and (commit := commits.get(name_in(name))):
                variant |= {"branch": None, "tag": None, "rev": commit}
            dependency = Factory.create_dependency(name, variant)
            line = dependency.base_pep_508_name
            line = dependency.complete_name if "||" in line else line  # PEP 508 has no "or"; the lock has the choice
            if not dependency.marker.is_any():
                line += f" ; {dependency.marker}"
                if source:
                    source["marker"] = str(dependency.marker)
            lines.append(line)
            if source and source not in manifest["tool"]["uv"].setdefault("sources", {}).get(name, []):
                _extend(manifest["tool"]["uv"]["sources"], name, [source])
    return lines


def _variants(entry: Any) -> list[dict[str, Any]]:
    entries = entry if isinstance(entry, list) else [entry]
    return [dict(each) if isinstance(each, dict) else {"version": each} for each in entries]


def _add_index(manifest: Manifest, source: Mapping[str, Any], **options: object) -> None:
    _extend(manifest["tool"]["uv"], "index", [{"name": _index_name(source["name"]), "url": source["url"], **options}])


def _index_name(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "-", name.lower())


def _extend(table: dict[str, Any], key: str, items: Iterable[object]) -> None:
    if more := list(items):
        table[key] = [*table.get(key, ()), *more]
