import textwrap

import pytest

from gatelab.git.plumbing import Git
from gatelab.languages.task_diff import TaskDiff
from gatelab.model.settings import Settings


@pytest.fixture(scope="session")
def diff(tmp_path_factory):
    """The diff between two trees of a real repository. A string stands for the file m.py."""
    git = Git.create(tmp_path_factory.mktemp("hunks") / "git")

    def between(before, after):
        stream = b""
        for mark, side in enumerate((before, after), 1):
            stream += b"commit refs/heads/s%d\nmark :%d\ncommitter T <t@example.invalid> 0 +0000\ndata 0\n" % (
                mark,
                mark,
            )
            for path, text in (side if isinstance(side, dict) else {"m.py": side}).items():
                data = textwrap.dedent(text).encode()
                stream += b"M 100644 inline %b\ndata %d\n%b\n" % (path.encode(), len(data), data)
            stream += b"\nget-mark :%d\n" % mark
        base, head = git.line("fast-import", "--force", "--quiet", stdin=stream).split()
        return TaskDiff(git, base, head, Settings(), "")

    return between
