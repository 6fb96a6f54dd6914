"""The names that claims of the spec formats go by, and where a text uses them."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass

from gatelab.claims import spellings
from gatelab.claims.reference import Reference
from gatelab.claims.spellings import Spelling, key_of
from gatelab.git.spec_files import FormatName
from gatelab.model.claim import Claim

# Where two overlap, the earlier wins. None stands for every format.
_SPELLINGS: list[tuple[FormatName | None, Callable[[str], Iterator[Spelling]]]] = [
    (FormatName.OPENFASTTRACE, spellings.items),
    (None, spellings.qualified_ids),
    (FormatName.KIRO, spellings.criteria),
    (FormatName.SPEC_KIT, spellings.story_scenarios),
    (FormatName.OPENSPEC, spellings.titles),
    (None, spellings.id_ranges),
    (None, spellings.plain_ids),
]
_NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+(?:[a-z](?![a-z]))?")
_LONGEST_ID = 8  # parts of a name
IDS_RESTART = {FormatName.SPEC_KIT, FormatName.KIRO}  # in each spec, so that a bare id nearly always fits some claim


@dataclass(frozen=True)
class Mention:
    reference: Reference
    start: int
    end: int


class Vocabulary:
    def __init__(self, claims: Iterable[Claim]) -> None:
        self._by_key: dict[str, list[Claim]] = defaultdict(list)
        self._criteria: dict[str, dict[str, None]] = defaultdict(dict)  # Kiro's ids, by their requirement's number
        self._specs: dict[str, set[str]] = defaultdict(set)
        self._formats = set()
        for claim in claims:
            self._formats.add(claim.format)
            for key in dict.fromkeys(map(key_of, (claim.id, *claim.aliases))):
                self._by_key[key].append(claim)
            self._specs[key_of(claim.spec)].add(claim.spec)
            if claim.format == FormatName.KIRO:
                for number in spellings.with_enclosing_numbers(claim.id):
                    self._criteria[number][claim.id] = None
            if claim.format in IDS_RESTART:
                folder = claim.spec.rpartition(".")[2]  # without the folders that group it
                self._specs[key_of(folder)].add(claim.spec)
                if prefix := re.match(r"\d{8}-\d{6}|\d+", folder):
                    self._specs[key_of(prefix[0])].add(claim.spec)
        self._finders = [find for name, find in _SPELLINGS if self._formats and name in (None, *self._formats)]

    def __bool__(self) -> bool:
        return bool(self._formats)

    def specs_called(self, name: str) -> set[str]:
        specs = self._specs.get(key_of(name), set())
        return {name} if name in specs else specs

    def candidates(self, reference: Reference) -> list[Claim]:
        claims = self._by_key.get(key_of(reference.id), [])
        if reference.spec:
            specs = self.specs_called(reference.spec)
            claims = [claim for claim in claims if claim.spec in specs]
        # A scenario's tag that is also a requirement's id means the requirement.
        claims = [claim for claim in claims if claim.format != FormatName.GHERKIN] or claims
        return [claim for claim in claims if claim.id == reference.id or claim.id.lower() != claim.id] or claims

    def mentions(self, text: str) -> list[Mention]:
        """Those that fit a claim, and those that can be nothing but a citation."""
        found, taken, text = [], bytearray(len(text)), spellings.narrow(text)
        for find in self._finders:
            for spelling in find(text):
                if not any(taken[spelling.start : spelling.end]):
                    references = self._references(spelling, text, is_by_id=find is spellings.plain_ids)
                    found += [Mention(reference, spelling.start, spelling.end) for reference in references or ()]
                    if references != [] or not spelling.ids:
                        taken[spelling.start : spelling.end] = b"\1" * (spelling.end - spelling.start)
        return found

    def mentions_in_name(self, name: str) -> Iterator[Mention]:
        """As in `test_fr004_locks`, `TestUS2AS1` or `test_req_2_1`. The longest id at each place wins."""
        parts, start = list(_NAME_PART.finditer(name)), 0
        while start < len(parts):
            is_criterion = start > 0 and parts[start - 1][0].lower() in ("req", "requirement", "ac")
            ends = range(min(start + _LONGEST_ID, len(parts)), start + 1, -1)
            for end in ends:
                claims = self.candidates(Reference(None, " ".join(part[0] for part in parts[start:end])))
                claims = [c for c in claims if _has_id(c) or (is_criterion and c.format == FormatName.KIRO)]
                if claims and any(part[0][0].isdigit() for part in parts[start:end]):
                    written = name[parts[start].start() : parts[end - 1].end()]
                    if len({key_of(claim.id) for claim in claims}) == 1:  # or else it is an alias of several
                        written = min(claims, key=lambda c: re.findall(r"\d+", c.id) != re.findall(r"\d+", written)).id
                    yield Mention(Reference(None, written), parts[start].start(), parts[end - 1].end())
                    start = end - 1
                    break
            start += 1

    def specs_named_in(self, text: str) -> set[str]:
        """After a label, as a folder, or in full if the name is no ordinary word."""
        labelled = re.findall(r"(?i:specs?|features?)[ /_#:-]{1,2}([\w.+-]{1,100})", text)
        words = re.findall(r"(?<![\w.+-])\w[\w.+]*(?:-[\w.+]+)+", text)
        in_full = {spec for word in words for spec in self.specs_called(word.rstrip(".")) if not spec.isalpha()}
        return in_full.union(*map(self.specs_called, [*labelled, *spellings.labelled_specs(text)]))

    def _references(self, spelling: Spelling, text: str, is_by_id: bool) -> list[Reference] | None:
        """None where the spec that is named lacks the id, so that no other spelling reads it as a bare id."""
        spec = spelling.spec
        if spec and self.specs_called(spec) and text.startswith(f"{spec}/", spelling.start):
            named = Reference(spec, spelling.ids[0])
            if not self.candidates(named) and self.candidates(Reference(None, named.id)):
                return None
        elif spec and not self.specs_called(spec):
            if re.match(r"0\d\d\b|\d{8}-\d{6}", spec) and self._formats & IDS_RESTART:
                return None
            if text.startswith(f"{spec}/", spelling.start):
                return []  # a path, or two ids with a slash between them
            spec = None
        ids = [each for name in spelling.ids for each in self._criteria_of(name)]
        references = [Reference(spec, name, spelling.revision) for name in ids]
        fitting = [r for r in references if any(_has_id(claim) or not is_by_id for claim in self.candidates(r))]
        is_one_id = len(ids) > 1 and self.candidates(Reference(spec, text[spelling.start : spelling.end]))
        return references if spelling.is_explicit else [] if is_one_id else fitting

    def _criteria_of(self, number: str) -> Collection[str]:
        criteria = self._criteria.get(number, {})
        return criteria if criteria and number not in criteria else [number]


def _has_id(claim: Claim) -> bool:
    """Rather than a title or a position, which ordinary prose is full of."""
    return not claim.format or (claim.id != claim.id.lower() and "~" not in claim.id)
