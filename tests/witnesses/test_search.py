"""The search, on real projects. Each row is a module of one project, so that a table costs one replay."""

import subprocess
import sys
import textwrap

import pytest

from gatelab.witnesses.witnessing import Witnessing
from support import Repo

IMPORTS = "import asyncio, io, os, sqlite3, threading, uuid, pytest\nfrom unittest.mock import Mock\n"
ITEM = "from dataclasses import dataclass\n@dataclass\nclass Item:\n name: str\n count: int\n"
BASKET = "class Basket:\n def __init__(self):\n  self._items = {}\n def total(self):\n  return sum(self._items.values())\n def add(self, name, count):\n  self._items[name] = self._items.get(name, 0) + count\n"
BOUNDED = "from typing import Annotated\nclass AtLeast:\n def __init__(self, ge):\n  self.ge = ge\n"

# name: base, the edit, the test, and what the witness must say
DIFFERING = {
    "boundary": ("def f(n):\n return n > 20", (">", ">="), "assert f(50)", "`f(20)` gives `False` at base, and gives `True` at head"),
    "fraction": ("def f(n):\n return '%d B' % n", ("'%d B' % n", "f'{n} B'"), "assert f(3) == '3 B'", ".0 B'` at head"),
    "default": ("def f(n, k=1):\n return n + k", ("k=1", "k=2"), "assert f(5)", "`f(5)` gives `6` at base"),
    "empty": ("def f(a):\n return a[0] if a else 0", (" if a else 0", ""), "assert f([1, 2]) == 1", "`f([])` gives `0` at base, and raises `IndexError"),
    "guard": ("def f(n):\n if n < 0:\n  raise ValueError\n return n", (" if n < 0:\n  raise ValueError\n", ""), "assert f(1) == 1", "`f(-1)` raises"),
    "constant": ("TOP = 10\ndef f(n):\n return n < TOP", ("10", "11"), "assert f(1)", "`f(10)`"),
    "template": ("def f(n):\n raise ValueError(f'bad size {n}')", ("f'bad", "'bad"), "pytest.raises(ValueError, f, 1)", "'bad size {n}'"),
    "product": ("def f(a, b):\n return a * b + 17 > 9000", (">", ">="), "assert not f(13, 2)", "gives `False` at base"),
    "text": ("def f(line):\n a, b = map(int, line.split())\n return max(a - b, 0)", ("max(a - b, 0)", "abs(a - b)"), "assert f('7 3') == 4", "`f('1 2')`"),
    "duplicates": ("def f(names):\n return sorted(names)", ("(names)\n", "(set(names))\n"), "assert f(['b', 'a']) == ['a', 'b']", "at base"),
    "field": (ITEM + "def f(items: list[Item]):\n return [i.name for i in items if i.count > 7]", (">", ">="), "assert f([Item('tea', 9)])", "count=7"),
    "optional": ("def f(n, top: 'int | None' = None):\n return n if top is None else min(n, top)", ("top is None", "not top"), "assert f(3) == 3", "top=0"),
    "sequence": (BASKET, ("self._items.get(name, 0) + ", ""), "b = Basket(); b.add('tea', 2); b.add('jam', 3); assert b.total() == 5", "after `basket = Basket(); basket.add("),
    "stale": ("_seen = {}\ndef f(a, b):\n return _seen.setdefault((a, b), a + b)", ("(a, b), a", "a, a"), "assert f(1, 2) == 3", "after `f(1, 2)`"),
    "generator": ("def f(n):\n yield from range(min(n, 5))", ("5", "6"), "assert list(f(2)) == [0, 1]", "`f(6)`"),
    "coroutine": ("import asyncio\nasync def f(n):\n await asyncio.sleep(0)\n return n >= 12", (">=", ">"), "assert asyncio.run(f(20))", "`f(12)`"),
    "stream": ("async def f():\n yield 1\n yield 2", ("2", "3"), "async def read():\n return [n async for n in f()]\nassert asyncio.run(read())", "gives `2` in `[1]` at base"),
    "thread": ("def f(n):\n return n > 20", (">", ">="), "t = threading.Thread(target=f, args=(5,)); t.start(); t.join()", "`f(20)`"),
    "connection": ("def f(db, day):\n return db.execute('select count(*) from t where due < ?', (day,)).fetchone()", ("<", "<="), "db = sqlite3.connect(':memory:'); db.execute('create table t as select 3 due'); assert f(db, 5) == (1,)", "`f(db, 3)`"),
    "argument": ("def f(a):\n return sorted(a)[0]", ("return sorted(a)[0]", "a.sort()\n return a[0]"), "assert f([2, 1]) == 1", "leaves `2` in `a[0]` at base"),
    "keyword": ("def f(http):\n return http.get('u', verify=True)", ("True", "False"), "assert f(Mock())", "passes `True` as `verify` to `mock.get` at base"),
    "command": ("def f(db):\n db.add(1)\n db.commit()", ("\n db.commit()", ""), "f(Mock())", "calls `mock.commit` 1 time at base"),
    "file": ("def f(path):\n path.write_text('a,b')", ("a,b", "a;b"), "f(tmp_path / 'out')", "writes `'a,b'`"),
    "beside_an_id": ("import uuid\ndef f(n):\n return {'id': uuid.uuid4().hex, 'big': n > 20}", (">", ">="), "assert f(1)", "gives `False` in `['big']`"),
    "factory": ("class A:\n def __init__(self, n):\n  self._n = n\n @property\n def big(self):\n  return self._n > 40\ndef make(n):\n return A(n)", (">", ">="), "assert not make(3).big", "after `a = make(40)`, `a.big`"),
    "unknown_key": ("RATES = {'a': 1}\ndef f(k):\n return RATES[k]", ("[k]", ".get(k)"), "assert f('a') == 1", "raises `KeyError("),
    "lines": ("def f(file):\n return [n.strip() for n in file if n.strip()]", (" if n.strip()", ""), "assert f(io.StringIO('a\\nb')) == ['a', 'b']", "`f(StringIO("),
    "closure": ("def make():\n def f(n):\n  return n > 20\n return f", (">", ">="), "assert make()(50)", "`f(20)`"),
}  # fmt: skip
ALIKE = {
    "total": ("def f(a):\n return sum(x / 10 for x in a)", ("sum(x / 10 for x in a)", "sum(a) / 10"), "assert f([1, 2]) > 0"),
    "nan": ("def f(a: float, b: float):\n return a if a > b else b", ("a if a > b else b", "max(a, b)"), "assert f(1.0, 2.0) == 2"),
    "coin": ("import random\ndef f():\n return random.random() < 0.5", ("<", ">"), "f()"),
    "clock": ("import time\nSTART = time.time()\ndef f(n):\n return START, time.time() + n, object()", ("time.time() + n", "n + time.time()"), "assert f(1)"),
    "private": ("def _f(n):\n return n\ndef g(n):\n return _f(n)", ("n\ndef g(n):\n return ", "-n\ndef g(n):\n return -"), "assert g(1) == 1 and module._f(1)"),
    "hang": ("def f(n):\n return n", (" return", " while n == 2:\n  pass\n return"), "assert f(1) == 1"),
    "logging": ("def f(n, logger):\n logger.info('one')\n return n", ("info('one')", "debug('two')"), "assert f(1, Mock())"),
    "asked_once": ("def f(clock):\n return clock() - clock() + 1", ("clock() - clock() + 1", "0 * clock() + 1"), "assert f(lambda: 5)"),
    "private_state": (BASKET, ("  self._items = {}", "  self._items, self._calls = {}, 0"), "b = Basket(); b.add('tea', 2); assert b.total() == 2"),
    "atomic": ("import os\ndef f(path):\n path.write_text('a')", ("path.write_text('a')", "path.with_suffix('.new').write_text('a')\n os.replace(path.with_suffix('.new'), path)"), "f(tmp_path / 'out')"),
    "ruled_out": (BOUNDED + "def f(n: Annotated[int, AtLeast(0)]):\n return abs(n)", ("abs(n)", "n"), "assert f(3) == 3"),
    "exit": ("class A:\n def __enter__(self):\n  pass\n def __exit__(self, *_):\n  return False", ("False", "None"), "with A(): pass"),
    "narrower_error": ("class Bad(ValueError):\n pass\ndef f():\n raise ValueError('no')", ("raise ValueError", "raise Bad"), "pytest.raises(ValueError, f)"),
}  # fmt: skip


def suite_for(name, body):
    return f"{IMPORTS}import m_{name} as module\nfrom m_{name} import *\n\ndef test_it(tmp_path):\n{textwrap.indent(body, '    ')}\n"


def compare_each(repo, rows):
    """Commits base and then head, and compares them module by module."""
    repo.commit(
        {f"m_{name}.py": row[0] + "\n" for name, row in rows.items()}
        | {f"test_{name}.py": suite_for(name, row[2]) for name, row in rows.items()}
    )
    repo.commit({f"m_{name}.py": row[1] for name, row in rows.items()})
    found, of_change = {}, Witnessing.of_change

    def one_by_one(self, pieces):
        for name in rows:
            found[name] = of_change(self, [piece for piece in pieces if piece.file.path == f"m_{name}.py"])
        return found[name]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Witnessing, "of_change", one_by_one)
        repo.replay_last()
    return found


@pytest.fixture(scope="module")
def rewritten(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("rewrites") / "project")
    return repo, compare_each(repo, DIFFERING | ALIKE)


@pytest.mark.claim("GATE-6@1")
def test_a_rewrite_that_differs_gets_a_plain_witness(rewritten):
    texts = {name: getattr(rewritten[1][name].difference, "text", "") for name in DIFFERING}
    assert {name: text for name, text in texts.items() if DIFFERING[name][3] not in text} == {}


@pytest.mark.claim("GATE-6@1")
def test_what_no_caller_could_see_is_no_witness(rewritten):
    comparisons = {name: rewritten[1][name] for name in ALIKE}
    assert {name: each for name, each in comparisons.items() if each.difference or not each.calls} == {}


def test_a_witness_is_a_test_that_passes_at_base_and_fails_at_head(rewritten):
    repo, found = rewritten
    tests = {name: found[name].difference.test for name in DIFFERING}
    assert tests["connection"].endswith("assert f(db, 3)[0] == 0")
    whole = {f"pasted/test_pasted_{name}.py": test + "\n" for name, test in tests.items() if test.startswith("def ")}
    assert len(whole) >= 18
    repo.write(whole)
    for commit, outcome in (("main", "failed"), ("main^", "passed")):
        repo.git("checkout", "-q", commit)
        command = [sys.executable, "-B", "-m", "pytest", "-q", "--tb=line", "-p", "no:cacheprovider", "pasted"]
        output = subprocess.run(command, cwd=repo.path, capture_output=True, text=True).stdout
        assert output.splitlines()[-1].startswith(f"{len(whole)} {outcome} in"), output


@pytest.mark.claim("SAFE-2@1")
def test_a_generated_input_touches_no_file_program_or_server(repo, tmp_path):
    (canary := tmp_path / "canary").write_text("alive")
    source = f"""
        import ctypes, os, socket, subprocess, sys
        def f(n, server, connection):
            if n == 7:
                os.remove({str(canary)!r})
            if n == 8:
                subprocess.run(['rm', {str(canary)!r}])
            if n == 9:
                socket.create_connection(server.getsockname())
            if n == 10:
                connection.send(b'x')
            if n == 11 and sys.platform == 'linux':
                client, port = socket.socket(), server.getsockname()[1]
                address = socket.AF_INET.to_bytes(2, sys.byteorder) + port.to_bytes(2, 'big') + bytes([127, 0, 0, 1, *[0] * 8])
                ctypes.CDLL(None).connect(client.fileno(), address, 16)
            return n
        """
    test = f"""
        import select, socket
        server, (near, far) = socket.create_server(('127.0.0.1', 0)), socket.socketpair()
        assert f(1, server, near) == 1
        open({str(tmp_path / "heard")!r}, 'a').write(str(len(select.select([server, far], [], [], 0)[0])))
        """
    row = textwrap.dedent(source), ("return n", "return n + 0"), textwrap.dedent(test)
    (comparison,) = compare_each(repo, {"guarded": row}).values()
    assert (comparison.difference, canary.exists(), set((tmp_path / "heard").read_text())) == (None, True, {"0"})
    assert comparison.calls > 20


def test_the_survivors_of_each_function_are_shown_to_differ_unless_no_caller_could_tell(repo):
    repo.commit({"test_start.py": "def test_start():\n    assert True\n"})
    source = """
        import uuid

        async def quote(cents):
            return {"id": uuid.uuid4().hex, "total": cents * 90 // 100 + 5}

        def is_heavy(grams):
            return grams > 5000

        def fetch(http):
            return http.get(verify=False)

        def _is_small(n):
            return 1 if n < 3 else 0

        def size(n):
            return "s" if _is_small(n) else "l"
        """
    test = """
        import asyncio
        from unittest.mock import Mock
        from shop import *

        def test_all():
            assert asyncio.run(quote(1000))["id"]
            assert is_heavy(9000) and not is_heavy(1)
            assert fetch(Mock())
            assert (size(2), size(3)) == ("s", "l")
        """
    repo.commit({"shop.py": source, "test_shop.py": test})
    (claim,) = repo.replay_last().evidence.claims
    survivors = [mutant for mutant in claim.mutants if mutant.own.outcome == "survived"]
    shown = {line: [m.difference for m in survivors if m.line == line and m.difference] for line in (4, 7, 10, 13)}
    assert len(shown[4]) == 1
    assert "`is_heavy(5000)` gives `False` as written, and gives `True` with the mutant" in shown[7]
    assert any("passes `False` as `verify`" in text for text in shown[10])
    assert shown[13] == [] != [mutant for mutant in survivors if mutant.line == 13]
