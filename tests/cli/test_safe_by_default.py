"""One project goes through every command that runs tests or writes output."""

import json
import os
import subprocess
import sys

from markdown_it import MarkdownIt

from support import claim

# Ends gatelab itself at its first attempt to use the network.
OFFLINE = """
import os, sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo", "socket.sendto") and os._exit(99))
from gatelab.cli.main import main
main()
"""
HOSTILE = "<img src=x> [red]a[/b] [c](http://d) \x1b[2J \u202e `$(touch hit)` '; --"


def offline(repo, *arguments):
    command = [sys.executable, "-c", OFFLINE, *map(str, arguments)]
    env = {**os.environ, "DEPLOY_TOKEN": "s3cret", "COLUMNS": "500"}
    done = subprocess.run(command, cwd=repo.path, capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def everything_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_nothing_of_the_users_changes_no_network_is_used_and_no_token_is_kept(heavy, tmp_path):
    heavy.commit()
    heavy.git("tag", "v1")
    heavy.append("test_shop.py", "def test_leak():\n    assert not __import__('os').environ").write(
        {"shop.py": ("12", "3 * 4")}
    )
    before, store = everything_in(heavy.path), ("--store", tmp_path / "out/lab.duckdb")
    running = (*store, "--python", heavy.python, "--jobs", 1)
    printed = offline(heavy, "replay", *running) + offline(heavy, "inject", "--only", "old-tree/source", *running)
    printed += offline(heavy, "check", *running) + offline(heavy, "mutate", *running) + offline(heavy, "report", *store)
    assert "FAILING_TEST" in printed
    assert everything_in(heavy.path) == before
    assert b"s3cret" not in b"".join([printed.encode(), *everything_in(tmp_path / "out").values()])


def test_titles_claims_and_test_names_stay_text_in_every_output(shop, tmp_path):
    shop.commit(
        {
            "claims/a.yaml": claim(then=json.dumps(HOSTILE)),
            "pytest.ini": "[pytest]\ndisable_test_id_escaping_and_forfeit_all_rights_to_community_support = 1\n",
        }
    )
    test = f"@pytest.mark.parametrize('n', [1], ids=[{HOSTILE!r}])\ndef test_more(n):  # AC-1\n    assert cost(n) == 7, {HOSTILE!r}"
    shop.append("test_shop.py", test).commit({"shop.py": ("5", "5 * weight")}, f"={HOSTILE}")
    python, out = ("--python", shop.python), tmp_path / "out"
    written = [f"--{kind}={out / kind}" for kind in ("markdown", "sarif", "prov")]
    for arguments in (
        ["replay", "--last=1", *python],
        ["show", "HEAD"],
        ["check", "--base=HEAD^", *python, *written],
        ["trace", "AC-1"],
    ):
        printed = offline(shop, *arguments)
        assert "[red]a[/b]" in printed
        assert not {"\x1b", "\u202e"} & set(printed)
    offline(shop, "report", "--out", out)
    offline(shop, "review", "--export", out / "sheet")
    pages = [
        (out / "report.html").read_text(),
        *(MarkdownIt("gfm-like").render((out / name).read_text()) for name in ("markdown", "report.md")),
    ]
    assert [("&lt;img" in page, "<img" in page or 'href="http://d' in page) for page in pages[:2]] == [
        (True, False)
    ] * 2
    assert "<img" not in pages[2]
    assert all("<img" in json.dumps(json.loads((out / name).read_text())) for name in ("sarif", "prov"))
    assert "'=<img" in (out / "sheet").read_text()
    assert not (shop.path / "hit").exists()
