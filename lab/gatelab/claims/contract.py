"""The claims that a tree declares, and how a written reference resolves to one."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from gatelab.claims.acceptance_claim import read_claims
from gatelab.claims.formats.detection import formats_at, read_specs
from gatelab.claims.formats.format import LedgerLink, load_format
from gatelab.claims.revisions import revisions_at
from gatelab.history.git import Git
from gatelab.history.layout import Layout
from gatelab.model.claim import Claim, Status
from gatelab.model.digest import digest
from gatelab.model.errors import UsageError

_REFERENCE = re.compile(r"(?:(?P<spec>[\w.~+-]{1,200})/)?(?P<id>[\w.~-]*\w)(?:@(?P<revision>\d{1,9}))?")
_IN_PROSE = re.compile(r"(?:(?P<spec>[\w.~+-]{1,200})/)?(?P<id>\w(?:[\w.~-]*\w)?)(?:@(?P<revision>\d{1,9}))?", re.ASCII)


@dataclass(frozen=True)
class Reference:
    spec: str | None
    id: str
    revision: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Reference":
        match = _REFERENCE.fullmatch(text.strip())
        return cls.of(match) if match else cls(None, text)

    @classmethod
    def of(cls, match: re.Match[str]) -> "Reference":
        return cls(match["spec"], match["id"], int(match["revision"]) if match["revision"] else None)

    def __str__(self) -> str:
        return f"{self.spec}/" * bool(self.spec) + self.id + f"@{self.revision}" * (self.revision is not None)


class Contract:
    def __init__(self, claims: Iterable[Claim] = (), ledger: Iterable[LedgerLink] = ()) -> None:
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
            self._names_by_id[claim.id.casefold()].append(name)

    @cached_property
    def digest(self) -> str:
        return digest(sorted(claim.digest for claim in self.by_identity.values()))

    @cached_property
    def active(self) -> dict[str, Claim]:
        return {n: c for n, c in sorted(self.current.items()) if c.status is Status.ACTIVE and not self.supersedes(c)}

    def supersedes(self, claim: Claim) -> bool:
        return not self._superseded.isdisjoint({claim.name, claim.identity})

    def candidates(self, reference: Reference) -> list[str]:
        """Names of the claims that fit. More than one is an ambiguity."""
        names = self._names_by_id.get(reference.id.casefold(), [])
        return [n for n in names if reference.spec is None or self.current[n].spec.lower() == reference.spec.lower()]

    def find(self, text: str) -> Claim:
        """For a reference that a user typed."""
        reference = Reference.parse(text)
        names = self.candidates(reference)
        if len(names) != 1:
            raise UsageError(f"{text} fits {' and '.join(names)}." if names else f"No claim {text} is declared.")
        claim = self.by_identity.get(f"{names[0]}@{reference.revision or self.current[names[0]].revision}")
        if claim is None:
            raise UsageError(f"No claim {text} is declared; the current one is {self.current[names[0]].identity}.")
        return claim

    def mentioned_in(self, prose: str) -> Iterator[Reference]:
        # Text in some scripts has no spaces round an id.
        for match in {m.span(): m for p in (_IN_PROSE, _REFERENCE) for m in p.finditer(prose)}.values():
            reference = Reference.of(match)
            if reference.spec and reference.spec not in self.specs:  # as in AC-1/AC-2, or a path
                yield from self.mentioned_in(f"{reference.spec} {Reference(None, reference.id, reference.revision)}")
            elif names := self.candidates(reference):
                is_distinctive = re.search(r"\d", reference.id) and re.search(r"[^\W\d]", reference.id)
                is_exact = reference.id == self.current[names[0]].id and not reference.id.replace(".", "").isdigit()
                if reference.spec or is_distinctive or is_exact:
                    yield reference

    def mentioned_in_name(self, name: str) -> Iterator[Reference]:
        """As in `test_ac_012_locks` or `TestAC012`."""
        words = _words(name)
        for start in range(len(words)):
            for end in range(start + 2, min(start + 8, len(words)) + 1):
                if claim_id := self._ids_by_words.get(tuple(words[start:end])):
                    yield Reference(None, claim_id)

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
    def _ids_by_words(self) -> dict[tuple[str, ...], str]:
        return {tuple(_words(claim.id)): claim.id for claim in self.current.values() if re.search(r"\d", claim.id)}


def contract_at(git: Git, commit: str | None, layout: Layout) -> Contract:
    files = git.files(commit)
    paths = filter(layout.holds_acceptance_claims, files)
    written = _read_contract(git, tuple((path, files[path]) for path in sorted(paths)))
    claims, ledger = list(written.by_identity.values()), list[LedgerLink]()
    for name in sorted(formats_at(git, commit, layout)):
        specs = read_specs(git, commit, layout, name)
        ledger += specs.links
        if commit and load_format(name).words_claims:
            claims += map(revisions_at(git, commit, layout, name).after(specs.claims).numbered, specs.claims)
        else:
            claims += specs.claims
    return Contract(claims, ledger)


@lru_cache(maxsize=8)
def _read_contract(git: Git, files: tuple[tuple[str, str], ...]) -> Contract:
    contents = git.read([blob for _, blob in files])
    return Contract(claim for (path, _), data in zip(files, contents, strict=True) for claim in read_claims(path, data))


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]
