"""Shows surviving mutants to differ from the code: by what the tests saw, and failing that by a search."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from gatelab.languages.python.mutants.generate import Mutation
from gatelab.languages.python.pieces import Piece, Pieces
from gatelab.languages.python.source import Function
from gatelab.model.witness import Difference
from gatelab.runners.pytest.messages import TestKey
from gatelab.witnesses.comparing import Pairing, Recording, compare_under_tests
from gatelab.witnesses.contrasts import Noise, Other
from gatelab.witnesses.reach import Reach, function_of
from gatelab.witnesses.search import Attempts, Search, search_around
from gatelab.witnesses.spreading import in_turn
from gatelab.witnesses.versions import Version
from gatelab.witnesses.wording import Witness

_TESTS_FOR_A_MUTANT, _SCENES_FOR_A_FUNCTION, _ATTEMPTS_FOR_A_FUNCTION = 8, 3, 240
_MOST_WATCHED, _MOST_SEARCHED = (10, 48), (6, 18)  # survivors of one function, and in all
_SECONDS_OF_TESTS_FOR_A_MUTANT = 0.2  # watching makes them several times slower


class SurvivorSearch:
    def __init__(
        self, head: Version, survivors: Sequence[tuple[Piece, Mutation]], pieces: Pieces, among: set[TestKey]
    ) -> None:
        self._survivors, self._baseline = survivors, head.engine.baseline
        holding = sorted({piece for piece, _ in survivors}, key=pieces.index.__getitem__)
        self._tests = {
            piece: Reach(self._baseline, [piece]).tests(among, _TESTS_FOR_A_MUTANT, _SECONDS_OF_TESTS_FOR_A_MUTANT)
            for piece in holding
        }
        self.tests = {key for keys in self._tests.values() for key in keys}
        homes = {(p.file.path, f.name) for p in holding if p.file and (f := function_of(p)) and f.name[0] != "_"}
        self._recording = Recording(replace(head, inner=sorted(homes)))
        self._explored: dict[Function | None, tuple[Search, Attempts]] = {}

    def run(self, enough: int) -> list[Difference | None]:
        """For each survivor. One is shown for each function, until there are `enough`."""
        ordered = in_turn(in_turn(self._survivors, lambda each: each[0]), lambda each: function_of(each[0]))
        shown: dict[Mutation, Difference] = {}
        settled: set[Function | None] = set()
        noise = Noise()
        for look, (most_each, most) in ((self._watched, _MOST_WATCHED), (self._searched, _MOST_SEARCHED)):
            tried: Counter[Function | None] = Counter()
            for piece, mutation in ordered:
                function = function_of(piece)
                has_room = tried[function] < most_each and (tried.total() < most or not tried[function])
                if function in settled or len(shown) >= enough or not has_room:
                    continue
                tried[function] += 1
                mutant = replace(self._recording.head, variant=mutation.edit)
                if found := look(
                    piece, Pairing(self._recording, mutant, Other.MUTANT, getattr(function, "name", ""), noise)
                ):
                    shown[mutation] = found.as_difference("as written", "with the mutant")
                    settled.add(function)
        return [shown.get(mutation) for _, mutation in self._survivors]

    def _watched(self, piece: Piece, pairing: Pairing) -> Witness | None:
        return compare_under_tests(pairing, self._tests[piece])[0]

    def _searched(self, piece: Piece, pairing: Pairing) -> Witness | None:
        """The code as written explores once for each function, and each mutant repeats that."""
        function = function_of(piece)
        if function not in self._explored:
            pieces = [other for other in self._tests if function_of(other) is function]
            tests = [key for key in self._baseline.runs if any(key in self._tests[other] for other in pieces)]
            search = search_around(Reach(self._baseline, pieces), self._recording, tests, _SCENES_FOR_A_FUNCTION)
            self._explored[function] = search, search.explore(self._recording.head, _ATTEMPTS_FOR_A_FUNCTION)
        search, at_head = self._explored[function]
        return search.witness_among(pairing, at_head, search.repeat(pairing.version, at_head), by_head=False)
