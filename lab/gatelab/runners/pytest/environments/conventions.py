"""What pytest must be told of a project that has no settings for it, and runs its tests another way."""

import posixpath
import re

from gatelab.git.plumbing import Git, as_text

_FOUND_BY_PYTEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_DJANGO_SETTINGS = re.compile(r"""DJANGO_SETTINGS_MODULE["']\s*,\s*["']([\w.]+)["']""")


def collection_arguments(git: Git, commit: str, prefix: str) -> list[str]:
    """For unittest's `tests.py`, and for a project whose only tests are its docstrings' examples."""
    paths = [path for path in git.files(commit) if path.startswith(prefix)]
    if any(posixpath.basename(path) == "tests.py" for path in paths):
        return ["-o", "python_files=test_*.py *_test.py tests.py"]
    if any(map(_FOUND_BY_PYTEST.search, paths)):
        return []
    documented = sorted({path for path, _ in git.grep(commit, r"^\s*>>> ") if path.startswith(prefix)})
    return ["--doctest-modules", *(f"./{path.removeprefix(prefix)}" for path in documented)] if documented else []


def django_variables(git: Git, commit: str, prefix: str) -> dict[str, str]:
    """Those that `manage.py test` would set."""
    scripts = [path for path in git.files(commit) if re.fullmatch(rf"{re.escape(prefix)}([^/]+/)?manage\.py", path)]
    for path, content in git.read_files(commit, scripts).items():
        if settings := _DJANGO_SETTINGS.search(as_text(content)):
            return {"DJANGO_SETTINGS_MODULE": settings[1], "PYTHONPATH": posixpath.dirname(path.removeprefix(prefix))}
    return {}
