"""An edit as text: a patch that `git apply` takes, or one line."""

from gatelab.languages.python.source import Edit

_CONTEXT = 3


def patch_of(edit: Edit) -> str:
    text = edit.source.text
    start = text.rfind("\n", 0, edit.start) + 1
    end = edit.end if text[edit.end - 1] == "\n" else text.find("\n", edit.end) + 1 or len(text)
    first, last = start, end
    for _ in range(_CONTEXT):
        first = text.rfind("\n", 0, max(first - 1, 0)) + 1
        last = text.find("\n", last) + 1 or len(text)
    mark = "\ufeff" if edit.source.encoding == "utf-8-sig" and first == 0 else ""
    above, below = _lines(mark * (start > 0) + text[first:start]), _lines(text[end:last])
    old, new = (_lines(mark * (start == 0) + part) for part in (text[start:end], edit.within(start, end)))
    line, context = text.count("\n", 0, first) + 1, len(above) + len(below)
    rows = [sign + row for sign, rows in ((" ", above), ("-", old), ("+", new), (" ", below)) for row in rows]
    return (
        f"--- {_quoted('a/' + edit.source.path)}\n+++ {_quoted('b/' + edit.source.path)}\n"
        f"@@ -{line},{context + len(old)} +{line},{context + len(new)} @@\n"
        + "".join(row if row.endswith("\n") else f"{row}\n\\ No newline at end of file\n" for row in rows)
    )


def changed_line(edit: Edit) -> tuple[str, str]:
    """The edited lines before and after, each as one short line."""
    source = edit.source
    first, _, last, _ = edit.position()
    start, end = source.offset(first), source.offset(min(last, len(source.lines)) + 1)
    return " ".join(source.text[start:end].split())[:200], " ".join(edit.within(start, end).split())[:200]


def _lines(text: str) -> list[str]:
    *whole, rest = text.split("\n")
    return [f"{line}\n" for line in whole] + ([rest] if rest else [])


def _quoted(path: str) -> str:
    if not any(character in path for character in ' "\\\t\n'):
        return path
    return '"{}"'.format(path.translate({34: '\\"', 92: "\\\\", 9: "\\t", 10: "\\n"}))
