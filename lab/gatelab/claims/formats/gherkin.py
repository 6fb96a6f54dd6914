"""Gherkin, as pytest-bdd runs it: each scenario is a claim, and is its own test."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

from gherkin.errors import CompositeParserException, ParserException
from gherkin.parser import Parser
from gherkin.token_scanner import TokenScanner

from gatelab.claims.formats.definitions import ID
from gatelab.claims.formats.format import Edits, Format, SpecFiles, Specs, citable, derived_claim
from gatelab.inputs.documents import decode
from gatelab.model.claim import Claim
from gatelab.model.errors import UsageError

_NOT_BEGUN = {"wip", "todo", "pending", "draft", "future", "manual"}
_OPENS_WITH_A_SCENARIO = re.compile(r"(Background|Scenario( Outline)?):")
_MAX_STEPS = 100_000  # with backgrounds and examples written out
Node = Mapping[str, Any]


@dataclass(frozen=True)
class Scenario:
    id: str
    test: str  # its title, unless a later scenario has the same: pytest-bdd runs only the last
    line: int
    text: str
    steps: frozenset[str]  # as step functions see them, with each example filled in
    last_step: tuple[int, str] | None  # its line, and the whole of it but its table
    notes: str  # tags, title, and comments: where it may cite a requirement
    is_due: bool


def read(files: SpecFiles) -> Specs:
    stems = Counter(PurePosixPath(path).stem for path in files.contents)
    claims = []
    for path, data in files.contents.items():
        stem = PurePosixPath(path).stem
        claims += _claims(path, data, stem if stems[stem] == 1 else path.removesuffix(".feature").replace("/", "."))
    return Specs(list({claim.name: claim for claim in claims}.values()))


@lru_cache(2048)
def _claims(path: str, data: bytes, spec: str) -> list[Claim]:
    return [derived_claim(spec, s.id, s.text, path, s.line, is_due=s.is_due) for s in scenarios_in(path, data)]


@lru_cache(2048)
def scenarios_in(path: str, data: bytes) -> list[Scenario]:
    document = _parse(path, data)
    written = list(_walk(document.get("feature", {"children": []}), [], [], ""))
    rows = (sum(len(examples["tableBody"]) for examples in node["examples"]) for node, *_ in written)
    if sum((1 + count) * len(steps) for count, (_, steps, *_) in zip(rows, written, strict=True)) > _MAX_STEPS:
        raise UsageError(f"{path}: the file is over the limit of {_MAX_STEPS:,} steps, with examples written out.")
    comments = {comment["location"]["line"]: comment["text"] for comment in document["comments"]}
    own_ids = [re.findall(rf"(?:^|@)({ID})", " ".join([node["name"], *_tags(node)])) for node, *_ in written]
    uses, last_with = Counter(name for ids in own_ids for name in ids), {node["name"]: node for node, *_ in written}
    scenarios, seen = [], Counter[str]()
    for (node, steps, tags, rule), ids in zip(written, own_ids, strict=True):
        line, title = node["location"]["line"], node["name"]
        by_title = ".".join(citable(part.lower()[:90]) for part in (rule, title) if part) or "unnamed"
        seen[name := next((each for each in ids if uses[each] == 1), by_title)] += 1
        notes = [*tags, title, PurePosixPath(path).stem]
        above = min(each["location"]["line"] for each in (node, *node["tags"]))
        while (above := above - 1) in comments:
            notes.append(comments[above])
        tables = [row for examples in node["examples"] for row in (examples.get("tableHeader"), *examples["tableBody"])]
        text = " ".join([*map(_written_out, steps), *(_row(row) for row in tables if row)])
        last = node["steps"][-1] if node["steps"] else None
        scenarios.append(
            Scenario(
                id=name if seen[name] == 1 else f"{name}-{seen[name]}",
                test=title if last_with[title] is node else f"{title} (line {line})",
                line=line,
                text=text or title,
                steps=frozenset(_filled_in(step["text"], row) for step in steps for row in _examples(node) or [{}]),
                last_step=last and (last["location"]["line"], last["keyword"] + last["text"]),
                notes="\n".join(notes),
                is_due=_NOT_BEGUN.isdisjoint(tag[1:].lower() for tag in tags),
            )
        )
    return scenarios


def _parse(path: str, data: bytes) -> Node:
    text = re.sub(r"\r\n?", "\n", decode(path, data))
    scanner = TokenScanner(text)
    if _OPENS_WITH_A_SCENARIO.match(next((s for line in text.split("\n") if (s := line.strip())[:1] not in "#@"), "")):
        scanner = TokenScanner(f"Feature:\n{text}")  # pytest-bdd did without one before version 8
        scanner.line_number = -1
    try:
        return Parser().parse(scanner)
    except (CompositeParserException, ParserException) as error:
        first = error.errors[0] if isinstance(error, CompositeParserException) else error
        cause = str(first).partition("): ")[2]
        cause = f"unexpected line {cause.partition(', got ')[2][:200]}" if ", got " in cause else cause
        raise UsageError(f"{path}:{first.location['line']}: not valid Gherkin: {cause}.") from error


def _walk(
    owner: Node, steps: list[Node], tags: list[str], rule: str
) -> Iterator[tuple[Node, list[Node], list[str], str]]:
    """Each scenario with its steps, tags and rule, what it inherits included."""
    tags = [*tags, *_tags(owner)]
    for child in owner["children"]:
        if "background" in child:
            steps = [*steps, *child["background"]["steps"]]
        elif "rule" in child:
            yield from _walk(child["rule"], steps, tags, child["rule"]["name"])
        else:
            node = child["scenario"]
            yield node, [*steps, *node["steps"]], [*tags, *_tags(node)], rule


def _tags(node: Node) -> list[str]:
    return [tag["name"] for tag in node.get("tags", ())]


def _written_out(step: Node) -> str:
    table = map(_row, step.get("dataTable", {}).get("rows", ()))
    return " ".join([step["keyword"] + step["text"], *table, step.get("docString", {}).get("content", "")])


def _row(row: Node) -> str:
    return f"| {' | '.join(cell['value'] for cell in row['cells'])} |"


def _examples(node: Node) -> list[dict[str, str]]:
    return [
        {name["value"]: cell["value"] for name, cell in zip(table["tableHeader"]["cells"], row["cells"], strict=True)}
        for table in node["examples"]
        for row in table["tableBody"]
    ]


def _filled_in(text: str, row: dict[str, str]) -> str:
    return re.sub(r"<([^<>]*)>", lambda name: row.get(name[1], name[0]), text)


def reword(files: SpecFiles, claim: Claim) -> Edits:
    """Says the last step twice, as any other wording would need a new step function."""
    data = files.contents[claim.path]
    last_step = next(each.last_step for each in scenarios_in(claim.path, data) if each.line == claim.line)
    if last_step is None:
        return {}
    lines = data.splitlines(keepends=True)
    lines.insert(last_step[0] - 1, f"    {last_step[1]}\n".encode())
    return {claim.path: b"".join(lines)}


_FEATURE = re.compile(r"\.feature$")
FORMAT = Format(read, reads=_FEATURE, words_claims=_FEATURE, reword=reword)
