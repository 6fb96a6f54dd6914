"""A requirement tree in the terminal."""

from gatelab.ledgers.arc.outline import Outline, OutlineNode
from gatelab.ledgers.arc.store import Interface, StoredTest
from gatelab.model.wording import plural
from gatelab.report.terminal import say


def show_tree(outline: Outline, in_full: bool) -> None:
    say(f"{outline.path} (states and test results as ARC recorded them)", "dim")
    top = min((node.depth for node in outline.nodes), default=0)
    for node in outline.nodes:
        indent = "  " * (node.depth - top)
        _line(indent, f"{node.id} {node.name}" + (f" [{node.state}]" if node.state else ""), "bold")
        brief = [outline.tally(node), ", ".join(map(str, node.commits))]
        for text in _details(outline, node) if in_full else filter(None, brief):
            _line(f"{indent}  | ", text)
        for problem in node.problems:
            _line(f"{indent}  ! ", problem, "red")
    if outline.calls:
        say(f"\n{plural(len(outline.calls), 'declared call')}:", "bold")
    for call in outline.calls:
        _line("  ", f"{_with_kind(outline, call.caller)} -> {_with_kind(outline, call.callee)}")


def _details(outline: Outline, node: OutlineNode) -> list[str]:
    return [
        *(f"depends on {name}" for name in node.dependencies),
        *(f"scenario {each.name or ' '.join(each.steps)}" for each in node.scenarios),
        *(_interface(outline.interfaces[name]) for name in node.interfaces),
        *map(_test, node.tests),
        *(f"commit {commit}" for commit in node.commits),
    ]


def _interface(each: Interface) -> str:
    return f"{each.kind} {each.id} in {each.path or 'no file'}" + ("" if each.is_implemented else " (not implemented)")


def _test(test: StoredTest) -> str:
    return f"{test.layer} test {test.id} in {test.path or 'no file'}: {test.result}"


def _with_kind(outline: Outline, name: str) -> str:
    return f"{name} ({outline.interfaces[name].kind if name in outline.interfaces else 'unknown'})"


def _line(indent: str, text: str, style: str = "") -> None:
    say(indent + " ".join(text.split()), style)
