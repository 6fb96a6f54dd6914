"""Labels as CSV, for people who label in a spreadsheet."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import cast, get_args

from gatelab.inputs.documents import fold, read_text
from gatelab.model.errors import UsageError
from gatelab.model.promotion import Source
from gatelab.model.records import Label, LabelValue

COLUMNS = ("commit", "label", "by", "source", "reason", "finding")
_SEPARATORS = ",;\t|"
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
_ERRORS_SHOWN = 50
# Given a row's commit and finding, returns them in full, or raises UsageError.
Resolver = Callable[[str, str], tuple[str, str | None]]


def sheet_text(rows: Iterable[Mapping[str, str]], extra_columns: Iterable[str]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, [*COLUMNS, *extra_columns])
    writer.writeheader()
    # A spreadsheet would run a title that starts like a formula.
    writer.writerows({name: f"'{cell}" if _FORMULA.match(cell) else cell for name, cell in row.items()} for row in rows)
    return "\ufeff" + text.getvalue()  # the mark makes Excel read UTF-8


def read_labels(path: Path, resolve: Resolver, default_author: str, at: datetime) -> list[Label]:
    """Rows with no label are passed over. Any bad row refuses the whole file."""
    labels: dict[tuple[str, str | None, str], tuple[int, Label]] = {}
    errors = []
    for line, row in _rows(path):
        try:
            if label := _label(row, resolve, default_author, at):
                first, other = labels.setdefault((label.commit, label.finding, label.source), (line, label))
                if other.label is not label.label:
                    raise UsageError(f"it says {label.label}, and line {first} says {other.label}")
        except UsageError as error:
            errors.append(f"{path}:{line}: {str(error).rstrip('.')}.")
    if errors:
        more = [f"... and {len(errors) - _ERRORS_SHOWN} more."] if len(errors) > _ERRORS_SHOWN else []
        raise UsageError("\n".join(["Nothing was imported.", *errors[:_ERRORS_SHOWN], *more]))
    return [label for _, label in labels.values()]


def has_column(path: Path, name: str) -> bool:
    return any(name in row for _, row in _rows(path))


def _label(row: dict[str, str], resolve: Resolver, default_author: str, at: datetime) -> Label | None:
    if not row["label"] or (fold(row["label"]), fold(row["commit"])) == ("label", "commit"):
        return None
    if re.fullmatch(r"\d[.,]\d+E\+\d+", row["commit"], re.IGNORECASE):
        raise UsageError(f"the commit reads {row['commit']}: a spreadsheet took it for a number; use the full id")
    commit, finding = resolve(row["commit"], row["finding"])
    allowed = [value for value in LabelValue if value.is_for_findings == bool(finding)]
    if fold(row["label"]) not in allowed:
        what = "finding" if finding else "task"
        raise UsageError(f"{row['label']!r} is no label for a {what}; use {', '.join(allowed)}")
    if (source := fold(row["source"]) or "human") not in get_args(Source):
        raise UsageError(f"{row['source']!r} is no source; use {', '.join(get_args(Source))}")
    if not (author := row["by"] or default_author):
        raise UsageError("`by` is empty; fill it in, or pass --by")
    return Label(commit, finding, LabelValue(fold(row["label"])), author, cast(Source, source), row["reason"], at)


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    lines = io.StringIO(read_text(path), newline="").readlines()
    start, separator, header = _header(path, lines)
    reader = csv.reader(lines[start + 1 :], delimiter=separator, skipinitialspace=True, strict=True)
    line = start + 2
    try:
        for cells in reader:
            row = dict.fromkeys(COLUMNS, "") | {name: _plain(cell) for name, cell in zip(header, cells, strict=False)}
            if row["label"] and any(cell.strip() for cell in cells[len(header) :]):
                raise UsageError(
                    f"{path}:{line}: more cells than the header has; put quotes round text with `{separator}`."
                )
            yield line, row
            line = start + 2 + reader.line_num
    except csv.Error as error:
        raise UsageError(f"{path}:{line}: not valid CSV ({error}); is a quote left open?") from error


def _header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """A title may stand above it, and it shows which separator the file uses."""
    for number, line in enumerate(lines[:100]):
        for separator in _SEPARATORS:
            reader = csv.reader([line[:10_000].replace("\0", "")], delimiter=separator, skipinitialspace=True)
            names = [fold(cell) for cell in next(reader, [])]
            if {"commit", "label"} <= set(names):
                if repeated := [name for name in COLUMNS if names.count(name) > 1]:
                    raise UsageError(f"{path}:{number + 1}: there are two `{repeated[0]}` columns.")
                return number, separator, names
    raise UsageError(f"{path}:1: no header row with the columns `commit` and `label`.")


def _plain(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
