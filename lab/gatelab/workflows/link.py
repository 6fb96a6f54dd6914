"""Proposes links between claims and tests, and writes those that a person accepts."""

import re
from collections.abc import Sequence

from msgspec import Struct

from gatelab.claims.contract import Contract, contract_at
from gatelab.claims.links import resolve_links
from gatelab.claims.proposals import Proposal, proposals_for
from gatelab.claims.tracing import tracing_of
from gatelab.languages.python.source import SourceFile
from gatelab.model.errors import UsageError
from gatelab.model.tracing import SpecTracing
from gatelab.workflows.current import current_commit, test_files_in
from gatelab.workflows.workspace import Workspace


class Linking(Struct, frozen=True, rename="camel", kw_only=True):
    schema: str = "gatelab-link.v1"
    specs: tuple[SpecTracing, ...]
    proposals: list[Proposal]
    ambiguous: list[str]  # citations that fit several specs, and so link nothing
    written: list[Proposal] = []


def link(workspace: Workspace, spec: str | None, accepted: Sequence[str]) -> Linking:
    """Of the working tree."""
    repository = workspace.repository
    if accepted and not repository.top:
        raise UsageError(f"{repository.folder} is a bare repository, so no link can be written.")
    files = test_files_in(workspace, current_commit(workspace))
    contract = contract_at(files.git, files.commit, files.layout)
    links, specs = resolve_links(files, contract), _chosen_specs(contract, spec)
    proposals = proposals_for(files, contract, links, specs)
    if absent := set(accepted) - {proposal.id for proposal in proposals}:
        raise UsageError(f"No proposal has the id {min(absent)}. Run `gatelab link` again for the present ones.")
    written = [proposal for proposal in proposals if proposal.id in accepted]
    for path in {proposal.path for proposal in written}:
        _write(workspace, contract, path, [proposal for proposal in written if proposal.path == path])
    ambiguous = dict.fromkeys(
        f"{each.test.path}:{each.written_at or each.line}: {each.reference} fits {' and '.join(names)}"
        for each, names in links.unsettled
        if any(contract.current[name].spec in specs for name in names)
    )
    return Linking(
        specs=tracing_of(contract, links, specs), proposals=proposals, ambiguous=list(ambiguous), written=written
    )


def _chosen_specs(contract: Contract, name: str | None) -> set[str]:
    specs = contract.specs | set(contract.empty_files.values())
    if not specs:
        raise UsageError("The project has no spec and no claims file, so there is nothing to link.")
    chosen = specs if name is None else specs & {name} or contract.vocabulary.specs_called(name)
    if not chosen:
        raise UsageError(f"No spec is called {name}. There are: {', '.join(sorted(specs))}.")
    return chosen


def _write(workspace: Workspace, contract: Contract, path: str, proposals: list[Proposal]) -> None:
    """A comment above each test, which needs no import and no registered marker."""
    file = (workspace.repository.top or workspace.repository.folder) / path
    source = SourceFile(path, file.read_bytes())
    comments = []
    for proposal in proposals:
        claim, start = contract.by_identity[proposal.claim], source.offset(proposal.line)
        indent, ending = re.findall(r"([ \t]*).*?(\r\n?|\n|$)", source.lines[proposal.line - 1])[0]
        # A derived revision's number depends on how much history a clone has.
        cited = claim.name if claim.has_derived_revision else claim.identity
        comments.append((start, start, f"{indent}# Covers {cited}{ending or chr(10)}"))
    try:
        file.write_bytes(source.edited(comments))
    except (OSError, UnicodeEncodeError) as error:
        raise UsageError(f"{path} can't be written: {error}.") from error
