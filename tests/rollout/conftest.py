import os
import sys

import pytest

FAKE_GH = """#!{python}
import pathlib, sys
folder = pathlib.Path(__file__).parent
if sys.argv[2].endswith("/zip"):
    number = sys.argv[2].split("/")[-2]
    sys.stdout.buffer.write((folder / f"{{number}}.zip").read_bytes())
    (folder / f"{{number}}.zip").write_text("already downloaded")
else:
    print("0 coverage", *(f"{{each.stem}} gatelab-{{each.stem}}-1" for each in sorted(folder.glob("*.zip"))), sep="\\n")
"""


@pytest.fixture
def artifacts(tmp_path, monkeypatch):
    """A folder whose files `NUMBER.zip` are what a stand-in for `gh` lists, and serves once each."""
    (folder := tmp_path / "artifacts").mkdir()
    (folder / "gh").write_text(FAKE_GH.format(python=sys.executable))
    (folder / "gh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    return folder
