"""The ways in which people write a reference to a claim of a spec format. Nothing here knows which claims exist."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

ITEM_ID = r"([A-Za-z]{1,30}~[^\W\d_][\w.-]{0,200})~(\d{1,9})"  # OpenFastTrace's, and its revision
_NARROW = {0xA0: " ", 0x3000: " "} | {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
_LONGEST_RANGE = 200
_TO = r"(?: ?(?:[-\u2013—~〜]|\.\.\.?) ?| (?:to|through|thru) )"
_AND = r"(?: ?[,;&/、] ?(?:and )?| and )"
_REVISION = r"(?:@(?P<revision>\d{1,9}))?"
_START = r"(?<![A-Za-z0-9])"

_ITEM = re.compile(rf"(?:\[ ?(?P<by>[a-z]{{1,30}})[\w~.-]{{0,200}} ?-> ?)?{_START}{ITEM_ID}")
_CRITERIA_LABEL = re.compile(
    rf"{_START}(?:(?P<validates>validates)[*_: ]{{0,6}})?"
    r"(?(validates)(?:requirements?|reqs?\b\.?)?|(?:requirements?|reqs?\b\.?|acceptance criteri(?:a|on)|criteri(?:a|on)"
    r"|ac\b|requisitos?|要件|需求|요구사항|требовани[ея]))"
    r"(?: (?:covered|tested|validated))?(?P<colon>[*_]{0,2}:)?[*_ ]{0,6}(?:requirements? )?",
    re.IGNORECASE,
)
_CRITERION = re.compile(
    rf"(?P<major>\d{{1,4}}(?:\.\d{{1,4}}(?=\.\d))?)(?:\.(?P<minor>\d{{1,4}}))?"
    rf"(?:{_TO}(?P=major)\.(?P<last>\d{{1,4}}))?(?!\.?\d){_REVISION}"
)
# What may stand before the next criterion of a list: a gloss and a separator.
_BETWEEN = re.compile(rf"(?: ?\([^()\n]{{0,200}}\))?(?:{_AND}|{_TO}| )(?:\n[ \t#]{{0,40}})?")
_NEXT_BULLET = re.compile(r"[^\n]{0,300}\n[ \t#]{0,40}[-*] ")
_FEATURE = re.compile(r"(?i:feature|spec)[*_]{0,2}:[*_]{0,2} ?([\w .-]{1,100})")
_SPEC_NAME = re.compile(
    r"(?i:feature)[*_]{0,2}:[*_]{0,2} ?([a-z0-9][\w-]{0,100})(?![\w-]| \w)"
    r"|\bspecs/((?:[a-z0-9][\w-]{0,100}/){0,4}[a-z0-9][\w-]{0,100})(?![\w-]|\.md)"
    r"|(?<![\w./-])(0\d\d-[a-z][\w-]{0,100})"
)
_NUMBERS = rf"(?P<numbers>\d{{1,3}}(?:(?:{_AND}|{_TO})\d{{1,3}}\b){{0,20}})(?![\d.]?\d)"
_STORY = r"(?:US|(?i:user story))[ -]?(?P<story>\d{1,4}[a-z]?)(?![A-Za-z0-9])"
_STORY_SCENARIOS = re.compile(
    rf"{_START}(?:{_STORY}[ ,:/_.\u2013—-]{{1,3}}(?:AS|AC|S|(?i:(?:acceptance )?scenarios?))"
    r"|(?i:acceptance scenarios?))"
    rf"[ #-]{{0,2}}{_NUMBERS}{_REVISION}"
)
_STORY_ALONE = re.compile(rf"{_START}{_STORY}{_REVISION}")
_TITLE = re.compile(rf"{_START}(?i:requirement|scenario|场景)[*_]{{0,2}} ?:[*_]{{0,2}} ?([^\n]{{1,300}})")
_SPEC_NUMBER = r"\d{3}|\d{8}-\d{6}"
_WORD = re.compile(
    rf"(?<![\w.~+/-])(?:(?P<spec>[\w.~+-]{{1,200}})/)(?P<id>\w(?:[\w.~-]{{0,200}}\w)?){_REVISION}",
)
_ID = re.compile(
    rf"(?:(?<![\w-])(?P<before>{_SPEC_NUMBER})[ :]{{1,2}})?{_START}"
    rf"(?P<id>[A-Za-z](?:[A-Za-z0-9_.-]{{0,80}}[A-Za-z0-9])?){_REVISION}"
    rf"(?: (?:of|in|from) (?:spec |feature )?(?P<after>{_SPEC_NUMBER})\b)?"
)
_ID_RANGE = re.compile(
    rf"(?:(?<![\w-])(?P<before>{_SPEC_NUMBER})[ :]{{1,2}})?{_START}(?P<series>[A-Z]{{1,12}})-(?P<first>\d{{1,6}})"
    rf"(?:{_TO}(?:(?P=series)-(?P<last>\d{{1,6}})|(?P<padded>0\d{{1,5}}|(?<! )\d{{1,6}}))"
    r"|(?P<more>(?:(?:/|, ?)0\d{1,5}){1,20}))\b"
)


@dataclass(frozen=True)
class Spelling:
    start: int
    end: int
    ids: tuple[str, ...]
    spec: str | None = None
    revision: int | None = None
    is_explicit: bool = False  # it can be nothing but a citation, so that one of no claim is a mistake


def narrow(text: str) -> str:
    """With full-width punctuation and special spaces as their ASCII forms. Every character keeps its place."""
    return text if text.isascii() else text.translate(_NARROW)


@lru_cache(1 << 16)
def key_of(name: str) -> str:
    """Letter case, separators and leading zeros don't matter: `FR-004` is `fr4`."""
    words = re.findall(r"\d+(?:[a-z](?![a-z]))?|[^\W\d_]+", unicodedata.normalize("NFC", name).casefold())
    return " ".join(re.sub(r"^0+(?=\d)", "", word) for word in words)


def items(text: str) -> Iterator[Spelling]:
    """`[utest->req~pin-lockout~2]`, or the id alone. An `impl` tag marks code, and not a test."""
    for found in _ITEM.finditer(text):
        ids = () if found["by"] == "impl" else (found[2],)
        yield Spelling(found.start(2), found.end(), ids, None, int(found[3]), is_explicit=bool(found["by"]))


def criteria(text: str) -> Iterator[Spelling]:
    """`Validates: Requirements 2.1, 3.1-3.4`. An id with no dot is a whole requirement."""
    position = 0
    while label := _CRITERIA_LABEL.search(text, position):
        position, is_first = label.end(), True
        while found := _CRITERION.match(text, position) or _next_criterion(text, position):
            if not found["minor"] and not (label["validates"] or label["colon"]):
                break
            if not found["minor"] and not is_first and "," not in text[position : found.start()]:
                break
            minors = _span(found["minor"], found["last"] or found["minor"]) if found["minor"] else ()
            ids = tuple(f"{found['major']}.{minor}" for minor in minors) or (found["major"],)
            yield Spelling(*found.span(), ids, None, _revision(found), bool(label["validates"] and found["minor"]))
            position, is_first = found.end(), False


def story_scenarios(text: str) -> Iterator[Spelling]:
    """`US2-AS1`, `User Story 2, Scenario 1`, `Acceptance Scenarios 1 and 3`, and then `User Story 2` alone."""
    for found in _STORY_SCENARIOS.finditer(text):
        bounds = re.findall(rf"(\d+)(?:{_TO}(\d+))?", found["numbers"])
        story = f"US{found['story']}-" if found["story"] else ""
        ids = tuple(f"{story}AS{number}" for first, last in bounds for number in _span(first, last or first))
        yield Spelling(*found.span(), ids, None, _revision(found))
    for found in _STORY_ALONE.finditer(text):
        yield Spelling(*found.span(), (f"US{found['story']}",), None, _revision(found))


def titles(text: str) -> Iterator[Spelling]:
    """`Scenario: Third miss`: the rest of the line, and then each shorter stretch that ends at punctuation."""
    position = 0
    while found := _TITLE.search(text, position):
        position, title = found.start(1), found[1].rstrip()
        for end in [len(title), *reversed([stop.start() for stop in re.finditer(r"[.,;:()\"/>]| [-\u2013—] ", title)])]:
            stretch = title[:end].rstrip("\"'* ")
            yield Spelling(position, position + len(stretch), (stretch,))


def qualified_ids(text: str) -> Iterator[Spelling]:
    for found in _WORD.finditer(text):
        yield Spelling(*found.span(), (found["id"],), found["spec"], _revision(found))


def plain_ids(text: str) -> Iterator[Spelling]:
    """Any word with a digit or in capitals, perhaps with its spec's number: `003 FR-004`, `FR-004 of 003`."""
    for found in _ID.finditer(text):
        word = found["id"]
        if any(map(str.isdigit, word)) or (word.isupper() and "-" in word):
            end = found.end("revision" if found["revision"] else "id")
            yield Spelling(found.start("id"), end, (word,), found["before"] or found["after"], _revision(found))


def id_ranges(text: str) -> Iterator[Spelling]:
    """`FR-004-006`, `FR-004 to FR-009`, `FR-004/007`."""
    for found in _ID_RANGE.finditer(text):
        first, last = found["first"], found["last"] or found["padded"]
        numbers = _span(first, last) if last else list(map(int, [first, *re.findall(r"\d+", found["more"])]))
        if len(numbers) > 1:
            ids = tuple(f"{found['series']}-{number:0{len(first)}}" for number in numbers)
            yield Spelling(found.start("series"), found.end(), ids, found["before"])


def labelled_specs(text: str) -> list[str]:
    """`Feature: locker, Property 4`."""
    return _FEATURE.findall(narrow(text))


@lru_cache(1 << 12)
def spec_names(text: str) -> list[str]:
    """Words that can only be the name of a spec's folder: `Feature: locker`, `specs/locker`, `003-locker`."""
    return ["".join(groups) for groups in _SPEC_NAME.findall(narrow(text))]


def with_enclosing_numbers(criterion: str) -> list[str]:
    """For `0.1.2`: `0`, `0.1` and itself."""
    return list(accumulate(criterion.split("."), "{}.{}".format))


def criteria_in(text: str) -> list[str]:
    return [name for spelling in criteria(text) for name in spelling.ids]


def ids_in(text: str) -> list[str]:
    return [name for find in (id_ranges, plain_ids) for spelling in find(text) for name in spelling.ids]


def _next_criterion(text: str, position: int) -> re.Match[str] | None:
    gaps = filter(None, (_BETWEEN.match(text, position), _NEXT_BULLET.match(text, position)))
    return next((found for gap in gaps if (found := _CRITERION.match(text, gap.end()))), None)


def _span(first: str, last: str) -> range:
    start = int(first)
    return range(start, int(last) + 1) if 0 <= int(last) - start <= _LONGEST_RANGE else range(start, start + 1)


def _revision(found: re.Match[str]) -> int | None:
    return int(found["revision"]) if found["revision"] else None
