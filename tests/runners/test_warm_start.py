"""Libraries are imported ahead of the project only where that changes no outcome."""

import pytest

from gatelab.runners.pytest.warm_start import WarmStart
from support import fails_in_fresh_pytest

LIBRARY = "import os, time\ntime.sleep(0.35)\nMODE = {}\n"
SOURCE = "import os\n{}\nimport slow_library\nLIMIT = 3\nUNUSED = 4\n"
TEST = "import m\n\ndef test_m():\n    assert (m.LIMIT, m.slow_library.MODE) == (3, 'fast')\n"


@pytest.mark.parametrize(
    ("mode", "before", "is_imported_ahead"),
    [("'fast'", "", True), ("os.environ.get('MODE')", "os.environ['MODE'] = 'fast'", False)],
    ids=["plain", "reads what the project sets"],
)
def test_outcomes_are_those_of_plain_pytest(repo, tmp_path, monkeypatch, mode, before, is_imported_ahead):
    (tmp_path / "slow_library.py").write_text(LIBRARY.format(mode))
    conftest = f"import sys\nsys.path.append({str(tmp_path)!r})\n"
    settings = f"env = {{PYTHONPATH = '{tmp_path}'}}"
    repo.commit({"m.py": SOURCE.format(before), "test_m.py": TEST, "conftest.py": conftest, "gatelab.toml": settings})
    ahead, from_start = [], WarmStart.from_start

    def watched(self, started):
        process = from_start(self, started)
        ahead.append("slow_library" in self._imported)
        return process

    monkeypatch.setattr(WarmStart, "from_start", watched)
    rows = [row for row in repo.mutate("m.py", operators="all") if row["line"] != 2 or "fast" in row["patch"]][:8]
    assert set(ahead) == {is_imported_ahead}
    assert {row["outcome"] for row in rows} == {"killed", "survived"}
    assert [row["outcome"] == "killed" for row in rows] == [
        fails_in_fresh_pytest(repo.path, row["patch"]) for row in rows
    ]


def test_a_library_that_tests_import_late_is_not_imported_for_each_mutant(repo, tmp_path):
    library, log = tmp_path / "site/late_library", tmp_path / "site/imports"
    library.mkdir(parents=True)
    parts = [f"part{number}" for number in range(12)]
    for part in parts:
        (library / f"{part}.py").touch()
    counting = f"import time\ntime.sleep(0.02)\nprint(file=open({str(log)!r}, 'a'), flush=True)\n"
    (library / "__init__.py").write_text(f"{counting}from . import {', '.join(parts)}\n")
    source = "def f():\n    import late_library\n    return [1, 2, 3, 4, 5, 6, 7, 8][:3]\n"
    settings = f"env = {{PYTHONPATH = '{library.parent}'}}\nwritable = ['{library.parent}']"
    test = "import m\n\ndef test_m():\n    assert m.f() == [1, 2, 3]\n"
    conftest = f"import sys\nsys.path.append({str(library.parent)!r})\n"
    repo.commit({"m.py": source, "test_m.py": test, "conftest.py": conftest, "gatelab.toml": settings})
    outcomes = [row["outcome"] for row in repo.mutate("m.py")]
    assert (outcomes.count("survived"), len(log.read_text())) == (5, 3)
