"""An edit as text: a patch that `git apply` takes, or one line."""

from base64 import b85encode
from hashlib import sha1
from string import ascii_letters
from zlib import compress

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
    mark_above, own_mark = (mark, "") if start else ("", mark)
    above, below = _lines(mark_above + text[first:start]), _lines(text[end:last])
    old, new = (_lines(own_mark + part) for part in (text[start:end], edit.within(start, end)))
    line, context = text.count("\n", 0, first) + 1, len(above) + len(below)
    rows = [sign + row for sign, rows in ((" ", above), ("-", old), ("+", new), (" ", below)) for row in rows]
    if not edit.source.encoding.startswith("utf-8") and not all(map(str.isascii, rows)):
        return _binary_patch(edit)
    return (
        f"--- {_quoted('a/' + edit.source.path)}\n+++ {_quoted('b/' + edit.source.path)}\n"
        f"@@ -{line},{context + len(old)} +{line},{context + len(new)} @@\n"
        + "".join(row if row.endswith("\n") else f"{row}\n\\ No newline at end of file\n" for row in rows)
    )


def _binary_patch(edit: Edit) -> str:
    """Reports are UTF-8, so lines in another encoding can't stand in them as text."""
    path, old = edit.source.path, edit.source.data
    new = edit.source.edited([(edit.start, edit.end, edit.text)])
    ids = (sha1(b"blob %d\0%b" % (len(data), data)).hexdigest() for data in (old, new))
    header = f"diff --git {_quoted('a/' + path)} {_quoted('b/' + path)}\nindex {'..'.join(ids)}\nGIT binary patch\n"
    return header + _literal(new) + _literal(old)


def _literal(data: bytes) -> str:
    packed, lengths = compress(data), ascii_letters.swapcase()  # a letter says how many bytes a line holds
    chunks = (packed[start : start + len(lengths)] for start in range(0, len(packed), len(lengths)))
    lines = (f"{lengths[len(chunk) - 1]}{b85encode(chunk, pad=True).decode()}\n" for chunk in chunks)
    return f"literal {len(data)}\n{''.join(lines)}\n"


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
