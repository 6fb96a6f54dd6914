"""Which statements, tests and source text bear on some pieces of a change."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf

from gatelab.languages.python.align import Splice
from gatelab.languages.python.pieces import Piece
from gatelab.languages.python.source import Function, Site, names_bound, names_read
from gatelab.runners.pytest.baseline import Baseline
from gatelab.runners.pytest.messages import TestKey
from gatelab.witnesses.spreading import in_turn

_ANYWHERE = Site("", "", 0, 0)  # what an import leaves behind may show in any test


@dataclass
class Reach:
    baseline: Baseline
    pieces: Sequence[Piece]

    @cached_property
    def sites(self) -> set[Site]:
        """Calls that miss a piece may reach it once varied. With no sites, any call may matter."""
        run, sites = self.baseline.tests_by_site, set[Site]()
        for piece in self.pieces:
            if piece.site and len(self.pieces) == 1 and piece.site in run:
                return {piece.site}
            if piece.file and (function := function_of(piece)):
                sites.update(piece.file.after.sites_within(function)[1:])  # the first is the `def`
            else:
                sites.update(self.baseline.plan.sites)
        return sites if not sites.isdisjoint(run) or all(map(function_of, self.pieces)) else set()

    @cached_property
    def paths(self) -> list[str]:
        return sorted({piece.file.path for piece in self.pieces if piece.file})

    def tests(self, among: set[TestKey], most: int, seconds: float = inf) -> list[TestKey]:
        """Taking each site and each family of tests in turn. They are given in the suite's order."""
        baseline = self.baseline
        reaching = [(s, key) for s in sorted(self.sites) for key in baseline.tests_by_site.get(s, ()) if key in among]
        if not self.sites or any(map(baseline.runs_at_import, self.sites)):
            others = in_turn((key for key in baseline.runs if key in among), lambda key: key[0])
            reaching += [(_ANYWHERE, key) for key in others[: most // 5 if reaching else most]]
        spread = in_turn(in_turn(reaching, lambda pair: (pair[0], pair[1][0])), lambda pair: pair[0])
        ranked = sorted(dict.fromkeys(key for _, key in spread), key=lambda key: baseline.runs[key].seconds > seconds)
        chosen = set(baseline.within(seconds, ranked[:most]))
        return [key for key in baseline.runs if key in chosen]

    def code(self) -> list[ast.AST]:
        """What changed on both sides, then the functions around it, then the constants that those use."""
        splices = dict.fromkeys(piece.part for piece in self.pieces if isinstance(piece.part, Splice))
        code = [node for splice in splices for node in (*splice.after, *splice.before)]
        code += dict.fromkeys(filter(None, map(function_of, self.pieces)))
        used = names_read(node for tree in code for node in ast.walk(tree))
        files = dict.fromkeys(piece.file for piece in self.pieces if piece.file)
        tops = (node for file in files for node in file.after.tree.body if isinstance(node, ast.Assign | ast.AnnAssign))
        return code + [node for node in tops if used & names_bound(node)]


def function_of(piece: Piece) -> Function | None:
    """The outermost."""
    if piece.file is None or not isinstance(piece.part, Splice):
        return None
    around = piece.file.functions_of(piece.part)
    if not around and piece.node:
        source = piece.file.after
        holder = piece.node if piece.node in source.parents else source.statement_at(getattr(piece.node, "lineno", 0))
        around = [node for node in (holder, *source.ancestors(holder)) if isinstance(node, Function)] if holder else []
    return around[-1] if around else None
