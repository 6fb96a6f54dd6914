"""The edits that faults make to a claim of a spec format, and to its links."""

import ast
import re
from collections.abc import Callable, Iterator

from gatelab.claims.contract import Contract
from gatelab.claims.formats.detection import spec_files
from gatelab.claims.formats.format import Edits, SpecFiles, load_format
from gatelab.claims.scenario_tests import scenario_tests
from gatelab.claims.tree import with_those_covering
from gatelab.claims.vocabulary import Mention
from gatelab.faults.editing import Inapplicable
from gatelab.faults.write_out import ChosenClaim, WrittenOut
from gatelab.git.files import NO_FILES, Files
from gatelab.git.spec_files import FormatName
from gatelab.languages.python.source import Definition, SourceFile
from gatelab.model.claim import Claim


def reworded(task: WrittenOut, claim: Claim) -> Files:
    if files := _edited_by_its_format(task, claim, load_format(claim.format).reword):
        return files
    raise Inapplicable("the claim can't be reworded in its file")


def unlinked(task: WrittenOut, target: ChosenClaim) -> Files:
    subject, claim = task.subject, target.claim
    if claim.format == FormatName.GHERKIN:
        return _unbound(task, target)
    contract, files = subject.reading.obligations.contract, dict[str, bytes | None]()
    family = with_those_covering(claim, contract)
    for each in family:
        files |= _edited_by_its_format(task, each, load_format(claim.format).unlink, files)
    files |= _rewritten(task, family, lambda written: "case")
    return subject.require_green(files, target.tests)


def misspelt(task: WrittenOut, target: ChosenClaim) -> Files:
    _require_only_citations(task, target)
    contract = task.subject.reading.obligations.contract
    if target.claim.parents or target.claim.name in contract.children:
        raise Inapplicable("other claims of its tree may cover it")
    files = _rewritten(task, [target.claim], lambda written: re.sub(r"(?<=\w)(?=[~@]\d+$)|$", "9999", written, count=1))
    return task.subject.require_green(files, target.tests)


def citing(task: WrittenOut, target: ChosenClaim, revision: str) -> Files:
    """`revision` is `@2`, or empty for none."""
    claim = target.claim
    if claim.format == FormatName.GHERKIN or not (revision or claim.has_derived_revision):
        raise Inapplicable("in this format a test can't be out of step with its claim in that way")

    def with_revision(written: str) -> str:
        if revision and not re.search(rf"\b{re.escape(claim.id)}([@~]\d+)?$", written):
            raise Inapplicable("a test cites the claim in a way that can't hold a revision")
        mark = "@" if claim.has_derived_revision else "~"
        return re.sub(rf"{mark}\d+$", "", written) + revision.replace("@", mark)

    if revision:
        _require_only_citations(task, target)
    return _rewritten(task, [claim], with_revision)


def laid_out_afresh(claim: Claim, data: bytes) -> Files:
    """In Markdown the claim's line is wrapped. Other files gain a blank line."""
    lines = data.splitlines(keepends=True)
    wrapped = re.sub(rb"^(\s*(?:[-*]|\d+\.) .*\w) (?=[a-z])", rb"\1\n      ", lines[claim.line - 1], count=1)
    is_wrapped = claim.path.endswith(".md") and wrapped != lines[claim.line - 1]
    lines[claim.line - 1] = wrapped if is_wrapped else b"\n" + lines[claim.line - 1]
    return {claim.path: b"".join(lines)}


def _require_only_citations(task: WrittenOut, target: ChosenClaim) -> None:
    ledger = task.subject.reading.obligations.contract.ledger
    if target.claim.format == FormatName.GHERKIN or any(link.claim == target.claim.name for link in ledger):
        raise Inapplicable("no citation links the claim to its tests")


def _edited_by_its_format(
    task: WrittenOut, claim: Claim, edit: Callable[[SpecFiles, Claim], Edits], so_far: Files = NO_FILES
) -> dict[str, bytes | None]:
    subject, layout = task.subject, task.subject.reading.diff.layout
    files = spec_files(subject.git, subject.task.head, layout, FormatName(claim.format))
    files = SpecFiles({p: so_far.get(layout.prefix + p) or data for p, data in files.contents.items()}, files.paths)
    (as_read,) = (each for each in load_format(claim.format).read(files).claims if each.name == claim.name)
    return {layout.prefix + path: data for path, data in edit(files, as_read).items()}


def _unbound(task: WrittenOut, target: ChosenClaim) -> Files:
    subject, edits = task.subject, dict[str, set[ast.stmt]]()
    for test in target.tests:
        for path, statement in scenario_tests(subject.reading.test_files).bound_by.get(test, ()):
            edits.setdefault(path, set()).add(statement)
    if not edits:
        raise Inapplicable("the statement that binds the scenario was not found")
    sources = {source: edits[path] for path in edits if (source := subject.reading.test_files.source(path))}
    files = {
        s.path: s.edited((*s.line_span(n), f"{s.indent_of(n)}pass\n") for n in nodes) for s, nodes in sources.items()
    }
    return subject.require_green(files, target.tests)


def _rewritten(task: WrittenOut, claims: list[Claim], change: Callable[[str], str]) -> dict[str, bytes | None]:
    """Each citation of one of the claims, in any spelling, in the files of their tests."""
    obligations, names = task.subject.reading.obligations, {claim.name for claim in claims}
    contract, files = obligations.contract, dict[str, bytes | None]()
    tests = {test for name in names for test in obligations.links.tests_of(name)}
    for path in {test.path for test in (*tests, *task.subject.code_of(tests))}:
        source = task.subject.parse(path, task.files) if path.endswith(".py") else None
        text = source.text if source else task.subject.read(path, task.files).decode()
        mentions = [*_in_markers_and_names(source, contract)] if source else []
        spans: list[tuple[int, int]] = []
        for mention in (*mentions, *contract.vocabulary.mentions(text)):
            is_apart = all(mention.end <= start or end <= mention.start for start, end in spans)
            if is_apart and not names.isdisjoint(contract.candidates(mention.reference)):
                spans.append((mention.start, mention.end))
        for start, end in sorted(spans, reverse=True):
            text = text[:start] + change(text[start:end]) + text[end:]
        if spans:
            files[path] = text.encode(source.encoding if source else "utf-8")
    return files


def _in_markers_and_names(source: SourceFile, contract: Contract) -> Iterator[Mention]:
    for node in ast.walk(source.tree):
        if isinstance(node, Definition):
            at = source.text.index(f" {node.name}", source.offset(node.lineno)) + 1
            for mention in contract.vocabulary.mentions_in_name(node.name):
                yield Mention(mention.reference, at + mention.start, at + mention.end)
        elif isinstance(node, ast.Call) and "mark." in ast.unparse(node.func):
            for argument in node.args:
                if isinstance(argument, ast.Constant) and isinstance(argument.value, str):
                    start, end = source.span(argument)
                    yield from (Mention(each, start + 1, end - 1) for each in contract.cited_by(argument.value))
