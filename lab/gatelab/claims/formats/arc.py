"""ARC: each node of the requirement tree and each of its scenarios is a claim, and the store's tests are the links."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator

from gatelab.claims.formats.format import Edits, Format, LedgerLink, SpecFiles, Specs, citable, derived_claim
from gatelab.git.phases import Phase, step_of
from gatelab.inputs.documents import decode
from gatelab.ledgers.arc.project import ArcProject, project_of
from gatelab.ledgers.arc.store import SUCCEEDED, ArcStore
from gatelab.ledgers.arc.tree import Node, NodeScenario
from gatelab.model.claim import Claim
from gatelab.model.errors import UsageError

SPEC = "arc"
_PYTHON_TEST = re.compile(r"(?:async +)?(?:def +(?=test)|class +)(\w+)")
_JAVASCRIPT_TEST = re.compile(r"(?:it|test)\( *(['\"`])([^\\$]+?)\1")


def read(files: SpecFiles) -> Specs:
    project = project_of("", files.contents)
    if project is None:
        return Specs([])
    claims: dict[str, Claim] = {}
    for claim in (claim for node in project.tree.listed for claim in _claims(project, node)):
        if (first := claims.setdefault(claim.name, claim)) is not claim:
            raise UsageError(f"{claim.path}:{claim.line}: the id {claim.id} is also at line {first.line}.")
    links = _links(project, project.store) if project.store else ()
    return Specs(list(claims.values()), [link for link in links if link.claim in claims])


def _claims(project: ArcProject, node: Node) -> Iterator[Claim]:
    # The whole tree is written before any of it is built.
    is_due = project.store is not None and project.store.state(node.id) in SUCCEEDED
    path, parents = project.tree.path, (citable(node.parent),) if node.parent else ()
    text = " ".join([node.name, node.description, *map(_text, node.scenarios)]).strip()
    yield derived_claim(SPEC, node.id, text or node.id, path, node.line, parents=parents, is_due=is_due)
    fields = {"parents": (citable(node.id),), "is_scenario": True, "is_due": is_due}
    for name, scenario in node.named_scenarios:
        yield derived_claim(SPEC, name, _text(scenario), path, scenario.line, **fields)


def _text(scenario: NodeScenario) -> str:
    return " ".join((scenario.name, *scenario.steps))


def _links(project: ArcProject, store: ArcStore) -> Iterator[LedgerLink]:
    scenarios = {name for node in project.tree.listed for name, _ in node.named_scenarios}
    subjects = {test: test.scenario if test.scenario in scenarios else test.node for test in store.tests}
    sharing = defaultdict(set)
    for test, subject in subjects.items():
        sharing[test.path].add(subject)
    for test, subject in subjects.items():
        if not (path := project.locate(test.path)):
            continue
        named = (_PYTHON_TEST if path.endswith(".py") else _JAVASCRIPT_TEST).match(test.first_line)
        # ARC runs whole files, and does not keep line numbers up to date. They count only to share a file out.
        is_at_line = len(sharing[test.path]) > 1 and re.fullmatch(r"[0-9]{1,9}", test.first_line)
        yield LedgerLink(
            f"{SPEC}/{citable(subject)}",
            path,
            title=named.groups()[-1] if named else "",
            line=int(test.first_line) if is_at_line else 0,
            kind=test.layer and f"{test.layer}-test",
        )


def reword(files: SpecFiles, claim: Claim) -> Edits:
    """Adds to the name, which is part of the text of both nodes and scenarios."""
    if not claim.line:  # the tree is the store's copy
        return {}
    lines = decode(claim.path, files.contents[claim.path]).splitlines(keepends=True)
    column = len(lines[claim.line - 1]) - len(lines[claim.line - 1].lstrip("- "))
    for index, line in enumerate(lines[claim.line - 1 :], claim.line - 1):
        if index >= claim.line and line[:column].strip():
            break
        if found := re.match(r"""(?:name|description): +["']?(?=\w)""", line[column:]):
            lines[index] = f"{line[: column + found.end()]}Revised {line[column + found.end() :]}"
            return {claim.path: "".join(lines).encode()}
    return {}


def unlink(files: SpecFiles, claim: Claim) -> Edits:
    project = project_of("", files.contents)
    if project is None or project.store is None or project.store.is_database:
        return {}
    path, covering = project.store.file_of("tests"), {claim.id, *(claim.parents if claim.is_scenario else ())}
    if path not in files.contents:
        return {}
    rows = json.loads(decode(path, files.contents[path]).strip() or "{}")
    kept = {key: row for key, row in rows.items() if citable(str(row.get("req_id"))) not in covering}
    return {path: json.dumps(kept, indent=2, ensure_ascii=False).encode() + b"\n"} if kept != rows else {}


def citing_part(message: str) -> str:
    """The title of a design commit names a node that is not built yet."""
    title, _, body = message.partition("\n")
    step = step_of(title.strip(), has_tree=False)
    return body if step and step.phase is Phase.DESIGN else message


FORMAT = Format(
    read=read,
    reads=re.compile(r"^requirements/|\.db$|/(requirements|tests|node_states)\.json$"),
    words_claims=re.compile(r"^requirements/|\.db$|/requirements\.json$"),
    reword=reword,
    unlink=unlink,
    citing_part=citing_part,
)
