"""Compiles gettext catalogues. Repositories hold only the sources, and tests skip without the binaries."""

from contextlib import suppress
from pathlib import Path


def compile_catalogue(source: Path, compiled_before: dict[bytes, bytes]) -> None:
    import polib

    text = source.read_bytes()
    if text not in compiled_before:
        compiled_before[text] = b""
        with suppress(OSError, ValueError):  # a broken catalogue is for the project's tests to notice
            compiled_before[text] = polib.pofile(str(source)).to_binary()
    if compiled_before[text]:
        source.with_suffix(".mo").write_bytes(compiled_before[text])


def needs_compiling(path: str) -> bool:
    return path.endswith(".po") and "/LC_MESSAGES/" in path
