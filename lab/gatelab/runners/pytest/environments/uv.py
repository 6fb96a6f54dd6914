"""Runs uv with the user's own indexes and credentials, and none of their choices that would override ours."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

from gatelab.model.outcomes import Obstacle
from gatelab.runners.processes import bare_environment, run_or_give_up
from gatelab.runners.pytest.environments.tox import parse_ini

_NETWORK_VARIABLE = re.compile(
    r"UV_.*|(HTTPS?|ALL|NO)_PROXY|NETRC|SSH_AUTH_SOCK|GIT_SS[HL].*|XDG_.*_HOME", re.IGNORECASE
)
_OVERRIDES_OUR_CHOICE = re.compile(
    r"UV_(PYTHON|SYSTEM_PYTHON|PROJECT.*|WORKING_DIR.*|EXCLUDE_NEWER|PUBLISH.*|NO_SOURCES.*|NO_DEV|FROZEN|LOCKED)"
)
_POETRYS_CREDENTIAL = re.compile(r"POETRY_HTTP_BASIC_(.+_(?:USERNAME|PASSWORD))")


def run_uv(arguments: Sequence[str | Path], folder: Path, env: dict[str, str], timeout: float, what: str) -> str:
    from uv import find_uv_bin

    return run_or_give_up([find_uv_bin(), *arguments], folder, env, timeout, Obstacle.ENVIRONMENT, what)


def dated(as_of: date | None) -> list[str]:
    return ["--exclude-newer", f"{as_of + timedelta(days=1)}T00:00:00Z"] if as_of else []


def users_variables(pip_index: bool = True) -> dict[str, str]:
    """With `pip_index`, a user who has told only pip where their packages are gets them from there."""
    names = (name for name in os.environ if _NETWORK_VARIABLE.fullmatch(name))
    passed = {name: os.environ[name] for name in names if not _OVERRIDES_OUR_CHOICE.fullmatch(name)}
    poetrys = {f"UV_INDEX_{m[1]}": os.environ[m[0]] for m in map(_POETRYS_CREDENTIAL.fullmatch, os.environ) if m}
    pips = _pips_indexes() if pip_index and "://" not in users_indexes() else {}
    fixed = {"HOME": str(Path.home()), "UV_PYTHON_DOWNLOADS": "never", "NO_COLOR": "1"}
    return {**bare_environment(), **pips, **poetrys, **passed, **fixed}


def users_indexes() -> str:
    """The text of the settings in which the user may have named an index for uv."""
    texts = [value for name, value in sorted(os.environ.items()) if re.fullmatch(r"UV_.*(INDEX|_URL|LINKS)", name)]
    for path in (os.environ.get("UV_CONFIG_FILE", ""), config_folder() / "uv/uv.toml", "/etc/uv/uv.toml"):
        with suppress(OSError):
            texts.append(Path(path).read_text(errors="replace"))
    return "\n".join(texts)


def config_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _pips_indexes() -> dict[str, str]:
    folders = ("/etc", Path.home() / ".pip", Path.home() / "Library/Application Support/pip", config_folder() / "pip")
    settings: dict[str, str] = {}
    for path in (*(Path(folder, "pip.conf") for folder in folders), Path(os.environ.get("PIP_CONFIG_FILE", ""))):
        with suppress(OSError):
            config = parse_ini(path.read_text(errors="replace"))
            for section in (config[name] for name in ("global", "install") if name in config):
                settings |= {f"PIP_{key.upper().replace('-', '_')}": value for key, value in section.items()}
    settings |= os.environ
    names = (name for name in ("INDEX_URL", "EXTRA_INDEX_URL") if f"PIP_{name}" in settings)
    indexes = {f"UV_{name}": " ".join(settings[f"PIP_{name}"].split()) for name in names}
    if indexes:
        indexes["UV_INDEX_STRATEGY"] = "unsafe-best-match"  # as pip chooses between them
    return indexes
