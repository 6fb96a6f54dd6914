"""The claims that a tree declares, and how a written reference resolves to one."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache

from gatelab.claims.acceptance_claim import read_claims
from gatelab.claims.formats.detection import formats_at, read_specs
from gatelab.claims.formats.format import LedgerLink, load_format
from gatelab.claims.reference import REFERENCE, Reference
from gatelab.claims.revisions import Revisions, revisions_at
from gatelab.claims.vocabulary import Vocabulary
from gatelab.git.layout import Layout
from gatelab.git.plumbing import Git
from gatelab.git.spec_files import FormatName
from gatelab.languages.task_diff import TaskDiff
from gatelab.model.claim import Claim, Status
from gatelab.model.digest import digest
from gatelab.model.errors import UsageError

_IN_PROSE = re.compile(
    r"(?:(?P<spec>[\w.~-]{1,200})/)?(?P<id>\w(?:[\w.~-]{0,198}\w)?)(?:@(?P<revision>\d{1,9}))?", re.ASCII
)


class Contract:
    def __init__(
        self, claims: Iterable[Claim] = (), ledger: Iterable[LedgerLink] = (), empty_files: Mapping[str, str] = {}
    ) -> None:
        self.empty_files = empty_files  # the spec of each file in which no claim was found
        self.ledger = tuple(dict.fromkeys(ledger))
        self.by_identity: dict[str, Claim] = {}
        for claim in claims:
            first = self.by_identity.setdefault(claim.identity, claim)
            if first is not claim:
                raise UsageError(
                    f"{claim.path}:{claim.line}: {claim.identity} is declared twice; see {first.path}:{first.line}."
                )
        # The highest revision stands for each claim, but a draft does not displace the one before it.
        ranked = sorted(self.by_identity.values(), key=lambda c: (c.status is not Status.DRAFT, c.revision))
        self.current = {claim.name: claim for claim in ranked}
        self._superseded = {
            old for claim in ranked if claim.status is not Status.DRAFT for old in claim.supersedes if old != claim.name
        }
        self.specs = {claim.spec for claim in ranked}
        self._names_by_id: dict[str, list[str]] = defaultdict(list)
        for name, claim in sorted(self.current.items()):
            if not claim.format:
                self._names_by_id[claim.id.casefold()].append(name)
        self._cited: dict[str, list[Reference]] = {}
        self.formats = {claim.format for claim in ranked} - {""}

    @cached_property
    def digest(self) -> str:
        return digest(sorted(claim.digest for claim in self.by_identity.values()))

    @cached_property
    def active(self) -> dict[str, Claim]:
        return {n: c for n, c in sorted(self.current.items()) if c.status is Status.ACTIVE and not self.supersedes(c)}

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(claim for _, claim in sorted(self.current.items()) if claim.format)

    @cached_property
    def children(self) -> dict[str, list[Claim]]:
        """The active ones, by their parent's name."""
        children = defaultdict(list)
        for claim in self.active.values():
            for parent in self.parents_of(claim):
                children[parent.name].append(claim)
        return dict(children)

    def parents_of(self, claim: Claim) -> list[Claim]:
        return [self.active[name] for parent in claim.parents if (name := f"{claim.spec}/{parent}") in self.active]

    def supersedes(self, claim: Claim) -> bool:
        return not self._superseded.isdisjoint({claim.name, claim.identity})

    def candidates(self, reference: Reference) -> list[str]:
        """Names of the claims that fit. More than one is an ambiguity."""
        names = self._names_by_id.get(reference.id.casefold(), [])
        names = [n for n in names if reference.spec is None or self.current[n].spec.lower() == reference.spec.lower()]
        return names + [claim.name for claim in self.vocabulary.candidates(reference)]

    def cited_by(self, argument: str) -> list[Reference]:
        """What a marker's argument names: one claim by id or title, or else whatever it mentions."""
        if argument not in self._cited:
            self._cited[argument] = self._read_argument(argument)
        return self._cited[argument]

    def _read_argument(self, argument: str) -> list[Reference]:
        spec, _, title = argument.rpartition("/")
        readings = (Reference.parse(argument), Reference(spec.replace("/", ".") or None, title))
        fitting = [reference for reference in readings if self.candidates(reference)][:1]
        is_of_unknown_spec = readings[0].spec is not None and "~" not in argument
        mentioned = [] if is_of_unknown_spec else [each.reference for each in self.vocabulary.mentions(argument)]
        return fitting or mentioned or ([readings[0]] if argument.strip() else [])

    def find(self, text: str) -> Claim:
        """For a reference that a user typed."""
        reference = next(iter(self.cited_by(text)), Reference.parse(text))
        names = self.candidates(reference)
        if len(names) != 1:
            raise UsageError(f"{text} fits {' and '.join(names)}." if names else f"No claim {text} is declared.")
        claim = self.by_identity.get(f"{names[0]}@{reference.revision or self.current[names[0]].revision}")
        if claim is None:
            raise UsageError(f"No claim {text} is declared; the current one is {self.current[names[0]].identity}.")
        return claim

    def mentioned_in(self, prose: str) -> Iterator[Reference]:
        yield from self.written_ids_in(prose)
        yield from (mention.reference for mention in self.vocabulary.mentions(prose))

    def written_ids_in(self, prose: str) -> Iterator[Reference]:
        """Of acceptance claims, whose ids are spelt in only one way."""
        if not self._names_by_id:
            return
        # Text in some scripts has no spaces round an id.
        for match in {m.span(): m for p in (_IN_PROSE, REFERENCE) for m in p.finditer(prose)}.values():
            reference = Reference.of(match)
            if reference.spec and reference.spec not in self.specs:  # as in AC-1/AC-2, or a path
                yield from self.written_ids_in(f"{reference.spec} {Reference(None, reference.id, reference.revision)}")
            elif names := [name for name in self.candidates(reference) if not self.current[name].format]:
                is_distinctive = re.search(r"\d", reference.id) and re.search(r"[^\W\d]", reference.id)
                is_exact = reference.id == self.current[names[0]].id and not reference.id.replace(".", "").isdigit()
                if reference.spec or is_distinctive or is_exact:
                    yield reference

    def mentioned_in_name(self, name: str) -> Iterator[Reference]:
        """As in `test_ac_012_locks` or `TestAC012`."""
        return (mention.reference for mention in self._every_name.mentions_in_name(name))

    def specs_mentioned_in(self, prose: str) -> set[str]:
        """Alone, with none of their claims. An ordinary word counts only where it is set apart as a name."""
        cited = {self.current[n].spec for ref in self.mentioned_in(prose) for n in self.candidates(ref)}
        found = set()
        for spec in self.specs - cited:
            name = re.escape(spec)
            as_label = rf"(?i:spec(id)?):?\s+{name}\b(?!/)|[\[`(]{name}[\]`)]|^{name}(:|$)|(?i:implements?) {name}$"
            if re.search(as_label if spec.isalpha() else rf"(?<![\w/-]){name}(?![\w/-])", prose, re.MULTILINE):
                found.add(spec)
        return found

    @cached_property
    def _every_name(self) -> Vocabulary:
        return Vocabulary(claim for _, claim in sorted(self.current.items()))


def contract_at(git: Git, commit: str | None, layout: Layout) -> Contract:
    return _contract(git, commit, layout, formats_at(git, commit, layout), commit)


def contract_in_task(diff: TaskDiff, commit: str | None) -> Contract:
    """A format counts throughout a task if either end uses it, and a task makes at most one revision of a claim."""
    formats = formats_at(diff.git, diff.base, diff.layout) | formats_at(diff.git, diff.head, diff.layout)
    return _contract(diff.git, commit, diff.layout, formats, diff.base)


def claims_as_written(git: Git, commit: str | None, layout: Layout) -> list[Claim]:
    """Those of the spec formats, without the cost of deriving their revisions."""
    return [claim for name in formats_at(git, commit, layout) for claim in read_specs(git, commit, layout, name).claims]


@lru_cache(maxsize=16)
def _contract(
    git: Git, commit: str | None, layout: Layout, formats: frozenset[FormatName], history: str | None
) -> Contract:
    files = git.files(commit)
    paths = filter(layout.holds_acceptance_claims, files)
    written = _read_contract(git, tuple((path, files[path]) for path in sorted(paths)))
    claims, ledger = list(written.by_identity.values()), list[LedgerLink]()
    empty_files: dict[str, str] = {}
    # Acceptance claims that restate a spec's requirement take its place.
    taken = set(written.current)
    for name in sorted(formats):
        specs = read_specs(git, commit, layout, name)
        own = [claim for claim in specs.claims if claim.name not in taken]
        if load_format(name).words_claims:
            earlier = revisions_at(git, history, layout, name) if history else Revisions()
            own = list(map(earlier.after(own).numbered, own))
        taken |= {claim.name for claim in own}
        claims += own
        ledger += specs.links
        empty_files |= specs.empty_files
    return Contract(claims, ledger, empty_files) if formats else written


@lru_cache(maxsize=8)
def _read_contract(git: Git, files: tuple[tuple[str, str], ...]) -> Contract:
    contents = git.read([blob for _, blob in files])
    return Contract(claim for (path, _), data in zip(files, contents, strict=True) for claim in read_claims(path, data))
