import pytest

from gatelab.git.change_digests import lines_digest, placed_digest

CODE = "".join(f"step({number})\n" for number in range(30))
START = {"a.py": CODE, "CHANGELOG.md": "# Log\n\n- one\n- two\n- three\n", "logo.bin": b"\0a"}
CHANGE = {"a.py": ("step(20)\n", "step(20)\nguard()\n"), "CHANGELOG.md": ("# Log\n\n", "# Log\n\n- ours\n")}


def digests(repo, files):
    base = repo.git("rev-parse", "HEAD")
    head = repo.commit(files)
    repo.git("reset", "-q", "--hard", base)
    with repo.workspace() as workspace:
        return [digest(workspace.git, base, head) for digest in (lines_digest, placed_digest)]


@pytest.mark.parametrize(
    ("on_main", "same"),
    [
        ({"CHANGELOG.md": ("- one", "- theirs\n- one")}, [True, True]),
        ({"a.py": ("step(1)\n", "step(1)\ntheirs()\n"), "new.py": "x = 1\n"}, [True, True]),
        ({"a.py": ("step(19)", "theirs()")}, [True, False]),
    ],
)
def test_the_same_change_on_a_newer_base(repo, on_main, same):
    repo.commit(START)
    before = digests(repo, CHANGE)
    repo.commit(on_main)
    assert [old == new for old, new in zip(before, digests(repo, CHANGE), strict=True)] == same


def test_every_edit_to_a_change_gives_another_digest(repo):
    repo.commit(START)
    edits = [
        {},
        {"a.py": ("step(20)\n", "step(20)\n guard()\n")},
        {"a.py": ("step(20)\n", "step(20)\nguard()\r\n")},
        {"a.py": ("step(20)\n", "guard()\n")},
        {"CHANGELOG.md": ("# Log\n\n", "# Log\n\n- other\n")},
        {"logo.bin": b"\0b"},
        {"logo.bin": b"\0c"},
        {"logo.bin": None},
        {"empty.py": ""},
        {"other.py": ""},
    ]
    found = [digests(repo, CHANGE | edit) for edit in edits]
    (repo.path / "a.py").chmod(0o755)
    found.append(digests(repo, CHANGE))
    assert [len(set(column)) for column in zip(*found, strict=True)] == [len(found)] * 2
    moved = digests(repo, CHANGE | {"a.py": ("step(5)\n", "step(5)\nguard()\n")})
    assert (moved[0], moved[1] != found[0][1]) == (found[0][0], True)
