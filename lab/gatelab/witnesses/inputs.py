"""Varies recorded calls. Boundaries, the code's own constants and hinted types find what random values don't."""

import ast
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from msgspec import structs

from gatelab.runners.pytest.messages import Argument, RecordedCall

_SINGLE_CHANGES = 400
_DRAWN = 60
_TRUNCATES = re.compile(r"%[di]\b|\b(int|round|floor|ceil)\(")
_NOT_FINITE = ("nan", "inf")


def vary(recorded: Sequence[RecordedCall], code: Iterable[ast.AST]) -> list[RecordedCall]:
    """`code` is what changed, on both sides. The result is the same on every run."""
    pools = _Pools(recorded, list(code))
    by_function: dict[tuple[str, str], list[RecordedCall]] = {}
    for call in recorded:
        by_function.setdefault((call.module, call.function), []).append(call)
    varied: list[RecordedCall] = []
    for calls in list(by_function.values())[:4]:
        # One call for each way of calling: the options that it sets, and the code that it reaches.
        styles = {(tuple(a.is_default for a in call.arguments), call.marks): call for call in reversed(calls)}
        seeds = sorted(styles.values(), key=size_of)[:6]
        singles = [
            [
                _with(call, {index: value})
                for index, argument in enumerate(call.arguments)
                for value in pools.of(argument)
            ]
            for call in seeds
        ]
        varied += [call for calls in singles for call in calls][:_SINGLE_CHANGES] + _combinations(seeds, pools)
    return [call for call in dict.fromkeys(varied) if call not in recorded]


def size_of(call: RecordedCall) -> tuple[int, int, str]:
    given = [argument.shown for argument in call.arguments if not argument.is_default]
    return len(given), sum(map(len, given)), call.text


def is_far_fetched(call: RecordedCall) -> bool:
    """Such inputs show a difference only by making code raise: `max` and `if` disagree on nan, and nobody cares."""
    return any(argument.expression in _NOT_FINITE for argument in call.arguments)


def _with(call: RecordedCall, values: dict[int, str]) -> RecordedCall:
    arguments = (
        structs.replace(old, expression=values[i], shown=values[i], is_default=False) if i in values else old
        for i, old in enumerate(call.arguments)
    )
    return structs.replace(call, arguments=tuple(arguments), marks=())


def _combinations(seeds: list[RecordedCall], pools: "_Pools") -> list[RecordedCall]:
    """Several arguments at once."""
    options = [(call, {i: pool for i, a in enumerate(call.arguments) if (pool := pools.of(a))}) for call in seeds]
    options = [(call, by_index) for call, by_index in options if len(by_index) > 1]
    if not options:
        return []
    import hypothesis
    from hypothesis import strategies as st

    drawn: list[RecordedCall] = []
    changes = [st.fixed_dictionaries({i: st.sampled_from(p) for i, p in by_index.items()}) for _, by_index in options]
    calls = st.one_of([st.builds(_with, st.just(call), each) for (call, _), each in zip(options, changes, strict=True)])

    @hypothesis.seed(0)
    @hypothesis.settings(
        max_examples=_DRAWN,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(calls)
    def collect(call: RecordedCall) -> None:
        drawn.append(call)

    collect()
    return drawn


class _Pools:
    def __init__(self, recorded: Sequence[RecordedCall], code: list[ast.AST]) -> None:
        constants = [value for tree in code for value in _constants(tree)]
        self._numbers = [*dict.fromkeys(c for c in constants if isinstance(c, int | float) and abs(c) < 1e40)][:14]
        self._strings = [*dict.fromkeys(c for c in constants if isinstance(c, str) and 0 < len(c) < 30)][:10]
        self._expects_floats = any(_TRUNCATES.search(ast.unparse(tree)) for tree in code)
        self._seen: dict[str, dict[str, str]] = {}  # by parameter: each expression's type
        for argument in (argument for call in recorded for argument in call.arguments):
            self._seen.setdefault(argument.name, {})[argument.expression] = argument.kind

    def of(self, argument: Argument) -> list[str]:
        if argument.prefix.startswith("*") or argument.name in ("self", "cls"):
            return []
        seen = self._seen[argument.name]
        kinds = {*seen.values(), *re.findall(r"\w+", re.sub(r"\b(?!Optional|Union)\w+\[.*\]", "", argument.hint))}
        values: list[object] = []
        with suppress(ValueError, SyntaxError):
            values += self._near(ast.literal_eval(argument.expression))
        whole = [int(n) + step for n in (*self._numbers, 0) for step in (0, -1, 1)]
        if kinds & {"int", "float"}:
            values += [*whole, *(-n for n in whole[:6]), 1000]
        if "float" in kinds or ("int" in kinds and not argument.hint and self._expects_floats):
            values += [number + step for number in (1, *self._numbers) for step in (0.0, 0.5, -0.001)]
        texts = [*map(repr, values), *("True", "False") * ("bool" in kinds), *("None",) * ("None" in kinds)]
        texts += _NOT_FINITE * ("float" in kinds)
        if "timedelta" in kinds:
            texts += [
                f"datetime.timedelta({unit}={n})" for n in whole if abs(n) < 10**6 for unit in ("seconds", "days")
            ]
        texts += [f"{name}('1.5')" for name in ("Decimal", "Fraction") if name in kinds]
        texts += [text for text in seen if not text.startswith("unpickle")][:4]
        return [text for text in dict.fromkeys(texts) if text != argument.expression]

    def _near(self, value: object) -> list[object]:
        match value:
            case bool():
                return []
            case int() | float():
                return [value - 1, value + 1]
            case str() if value:
                lengths = [int(n) + step for n in self._numbers if 0 < n < 300 for step in (0, -1, 1)]
                edited = [value.upper(), value.lower(), f" {value} ", value[1:], value[:-1], value * 2, ""]
                joined = [text for other in self._strings for text in (other, other + value, value + other)]
                return [*edited, *joined, *((value * n)[:n] for n in lengths)]
            case list() | tuple() if value:
                ends = [type(value)([other, *value[1:]]) for other in self._near(value[0])[:4]]
                resized = [value[:0], value[:1], value[:2], value + value] if isinstance(value, list) else []
                return [*resized, value[::-1], *ends]
            case dict() if value:
                return [{}, *({**value, key: other} for key in list(value)[:3] for other in self._near(value[key])[:4])]
        return []


def _constants(tree: ast.AST) -> Iterable[object]:
    """With products of literals worked out, as in `5 * 1024 * 1024`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and not isinstance(node.value, bool):
            yield node.value
        elif isinstance(node, ast.BinOp) and (value := _folded(node)):
            yield value


def _folded(node: ast.expr) -> int:
    match node:
        case ast.BinOp(left, ast.Mult(), right):
            return _folded(left) * _folded(right)
        case ast.BinOp(left, ast.Pow(), right):
            return int(_folded(left) ** _folded(right)) if 0 < _folded(right) < 100 else 0
        case ast.Constant(int(value)):
            return value
    return 0
