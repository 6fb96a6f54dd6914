"""Tells a failure that is the machine's from one that is the task's."""

import re

from gatelab.git.layout import Layout

_MACHINE_LACKS = re.compile(
    r"Cannot find (module|package) '(?![./@#~]/|\.\.|\w+/(src|lib)/)[@\w]|No such built-in module"
    r"|ERR_UNKNOWN_FILE_EXTENSION|Could not locate the bindings|NODE_MODULE_VERSION|\.node\b|ERR_DLOPEN_FAILED"
    r"|(Cannot find module|Failed to resolve import) .{0,200}/(dist|build)\b|Failed to resolve entry for package"
    r"|No package metadata was found|gatelab blocked"
)


def blames_the_machine(detail: str, layout: Layout) -> bool:
    """A missing package, native module or build, which no change to the source would bring."""
    if not (missing := re.search(r"No module named '([\w.]+)'", detail)):
        return bool(_MACHINE_LACKS.search(detail))
    parts = missing[1].split(".")
    is_ours = any(f"/{'/'.join(parts)}{end}" in f"/{path}" for path in layout.paths for end in (".py", "/"))
    is_in_our_package = len(parts) > 1 and any(f"/{parts[0]}/" in f"/{path}" for path in layout.paths)
    return not is_ours and not (is_in_our_package and "version" not in parts[-1])
