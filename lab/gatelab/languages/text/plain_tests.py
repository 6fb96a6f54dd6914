"""Finds tests by how their first lines look, in languages for which gatelab has no parser."""

import re

from gatelab.languages.checks import Check
from gatelab.languages.text.outline import Declared, Outline, Support, words_in
from gatelab.model.digest import short_digest

_FUNCTION = r"(?:\w+ ){0,3}(?:def|func|fn|fun|function|sub|void|Task) +"
_NAMED = re.compile(rf"{_FUNCTION}((?i:test)\w*)|((?i:test)\w*) ?\(\) *\{{?$")
_TITLED = re.compile(r"""(?:it|@?test|specify|scenario|check|TEST_CASE)[ (]+(?:"([^"]+)"|'([^']+)')""")
_ANNOTATED = re.compile(rf"{_FUNCTION}(\w+)")
_ANNOTATION = re.compile(r"#\[(\w+::)?test|@\w*Test\b|\[(Fact|Theory|Test)")
_COMMENT = re.compile(r"(?:^|\s)(?:#(?![\[!])|//|--\s|/\*|^\*\s).*")


def outline_of_text(text: str) -> Outline:
    lines = text.split("\n")
    tests, outside, position = [], [], 0
    while position < len(lines):
        if not (title := _title(lines, position)):
            outside.append(lines[position])
            position += 1
            continue
        above = []
        while outside and outside[-1].lstrip().startswith(("#", "//", "--", "/*", "*", "@", "[")):
            above.append(outside.pop())
        end = _end(lines, position)
        block = [*reversed(above), *lines[position:end]]
        code = _code([line.replace(title, "") for line in block])
        comments = [found[0] for line in block if (found := _COMMENT.search(line.strip()))]
        checks = tuple(Check.of(line, [line], line, (0, 0)) for line in code)
        prose = "\n".join([title, *above, *comments])
        words = words_in("\n".join(block))
        tests.append(Declared((title,), position + 1, end, short_digest(code), checks, True, words, prose))
        position = end
    return Outline.of(tests, {short_digest(_code(outside)): Support(frozenset(), frozenset(), is_table=False)})


def _title(lines: list[str], position: int) -> str:
    line = lines[position].strip()[:300]
    is_annotated = any(_ANNOTATION.match(each.strip()) for each in lines[max(position - 3, 0) : position])
    found = _NAMED.match(line) or _TITLED.match(line) or (_ANNOTATED.match(line) if is_annotated else None)
    return next(filter(None, found.groups())) if found else ""


def _end(lines: list[str], start: int) -> int:
    """After the lines that are indented further, and the one that closes them."""
    indent, end = len(lines[start]) - len(lines[start].lstrip()), start + 1
    for position in range(start + 1, len(lines)):
        line = lines[position].lstrip()
        is_inside = len(lines[position]) - len(line) > indent or line.startswith(("{", ")"))
        if line and not is_inside:
            return position + 1 if re.match(r"\}|end\b", line) else end
        end = position + 1 if line else end
    return end


def _code(lines: list[str]) -> list[str]:
    return [code for line in lines if (code := " ".join(_COMMENT.sub("", line.strip()).split()))]
