"""What the manual shows, works."""

import os
import re
import shlex
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt
from typer.main import get_command
from typer.testing import CliRunner
from uv import find_uv_bin

from benchmarks import accuracy
from gatelab import Lab
from gatelab.claims.acceptance_claim import read_claims
from gatelab.cli.main import app
from gatelab.inputs.documents import from_toml
from gatelab.model.outcomes import Code
from gatelab.model.policy import DEFAULT_POLICY, Policy
from gatelab.model.records import Fault
from gatelab.model.settings import Settings
from gatelab.scenarios.scenario import BUNDLED, build, read_scenario
from gatelab.workflows.scenarios import run_scenario
from support import ROOT, Repo, claim

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "reports/README.md"]
TOKENS = {page: MarkdownIt("gfm-like").parse(page.read_text()) for page in PAGES}
TUTORIAL = ROOT / "docs/tutorial.md"
TUTORIAL_KEYS = "gbggbg"  # its labels, in the order in which `review` asks


def blocks(language, name="*.md"):
    tokens = (token for page in PAGES if page.match(str(name)) for token in TOKENS[page])
    return [token.content for token in tokens if token.type == "fence" and token.info == language]


def command_lines(name):
    lines = [line for block in blocks("sh", name) for line in block.replace("\\\n", "").splitlines()]
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def commands(name):
    return [words[1:] for words in command_lines(name) if words[0] == "gatelab"]


def tutorial_steps():
    """Each shell block, with the output that is shown after it."""
    fences = [token for token in TOKENS[TUTORIAL] if token.type == "fence"]
    for fence, following in zip(fences, [*fences[1:], None], strict=True):
        if fence.info == "sh":
            yield fence.content, following.content if following and following.info == "text" else ""


def is_excerpt(shown, printed):
    parts = (" ".join(part.split()) for part in shown.split("..."))
    return re.search(".*".join(map(re.escape, parts)), " ".join(printed.split()))


def inline(page, kind):
    return [child for token in TOKENS[page] for child in token.children or () if child.type == kind]


def test_the_tutorial_prints_what_it_shows(tmp_path):
    """It installs gatelab as a user does, so this also tests the wheel, and the demo outside the checkout."""
    (install, _), *steps = tutorial_steps()
    tools = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    path = os.pathsep.join([tools["UV_TOOL_BIN_DIR"], os.path.dirname(find_uv_bin()), os.environ["PATH"]])
    env = {**os.environ, **tools, "PATH": path, "UV_PYTHON": sys.executable}
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    subprocess.run(["bash", "-ec", install], cwd=ROOT, env=env, check=True)
    folder = tmp_path
    for script, shown in steps:
        done = subprocess.run(
            ["bash", "-ec", f"{script}pwd"], cwd=folder, env=env, input=TUTORIAL_KEYS, capture_output=True, text=True
        )
        assert done.returncode == 0, script + done.stdout + done.stderr
        assert is_excerpt(shown, done.stdout), done.stdout
        folder = done.stdout.splitlines()[-1]

    demo = tmp_path / "gatelab-demo"
    lab = Lab(demo / "parcel-locker")
    expected = [(task.verdict, list(task.findings)) for task in read_scenario(BUNDLED / "demo.yaml").tasks]
    assert lab.tasks().select("verdict", "codes").rows() == expected
    assert any(Code.WEAKENED_TEST in codes for _, codes in expected)
    detections = lab.report().detections
    assert [fault for fault in Fault if not detections.by_fault[fault].of] == []
    assert sum(bool(rate.of) for rate in detections.by_variant.values()) > len(Fault)
    assert "by the demo script" in (demo / "report.html").read_text()


def test_no_command_of_the_readme_goes_untested():
    """The next test runs its gatelab commands, other than the demo."""
    tested = [*command_lines("tutorial.md"), ["pytest"]]
    for words in command_lines(ROOT / "README.md"):
        assert words[0] in ("gatelab", "cd") or (words[2:] if words[:2] == ["uv", "run"] else words) in tested, words


def test_the_commands_run_in_the_order_shown(repo, monkeypatch):
    """In this process, because starting one for each command would take most of the time."""
    fee = "def fee():\n    return 5\n"
    repo.commit(
        {"src/shop/fees.py": fee, "src/print.py": "", "claims/a.yaml": claim("AC-500", evidence="manual")}, "Start (#1)"
    )
    test = "from shop.fees import fee\n\n\ndef test_fee():\n    assert fee() == 6\n"
    head = repo.commit({"src/shop/fees.py": ("5", "6"), "test_fees.py": test}, "Dearer (#2)")
    shown = [
        words
        for page in PAGES
        for words in commands(page)
        if page != TUTORIAL and words[0] != "validate" and words != ["demo"]
    ]
    assert len(shown) > 10
    monkeypatch.chdir(repo.path)
    for words in shown:
        arguments = [head if re.fullmatch("[0-9a-f]{7}", word) else word for word in words]
        done = CliRunner().invoke(app, arguments, input="q\n", catch_exceptions=False)
        assert done.exit_code == 0, (words, done.output)
    for block in blocks("python", "store.md"):
        exec(block.replace("path/to/repository", str(repo.path)), {})


def test_the_ledger_commands_run(tmp_path):
    build(read_scenario(BUNDLED / "loom/sound-ledger.yaml"), tmp_path / "loans", "loans")
    repo = Repo(tmp_path / "loans")
    assert commands("loom.md")
    for words in commands("loom.md"):
        assert "passed" in repo.run(*words, "--python", repo.python).stdout


def test_every_command_and_option_that_is_named_exists():
    known = {
        name: {flag for param in command.params for flag in param.opts + param.secondary_opts}
        for name, command in get_command(app).commands.items()
    }
    spans = {page: [code.content.removeprefix("gatelab ") for code in inline(page, "code_inline")] for page in PAGES}
    assert known.keys() <= {span.split()[0] for span in spans[ROOT / "docs/commands.md"]}
    for span in (span for found in spans.values() for span in found if span.split()[0] in known):
        assert set(re.findall(r"--[\w-]+", span)) <= known[span.split()[0]], span


def test_the_sample_files_are_read(tmp_path):
    (relaxed, defaults), (claims,), (scenario,) = (
        blocks("toml", "policy.md"),
        blocks("yaml", "claims.md"),
        blocks("yaml", "faults.md"),
    )
    assert from_toml("policy", defaults.encode(), Policy) == DEFAULT_POLICY
    for policy in (relaxed, *(f'version = "v1"\n{table}' for table in blocks("toml", "rollout.md"))):
        assert from_toml("policy", policy.encode(), Policy).digest != DEFAULT_POLICY.digest
    for settings in blocks("toml", "projects.md") + blocks("toml", "other-languages.md"):
        assert from_toml("settings", settings.encode(), Settings) != Settings()
    assert [each.identity for each in read_claims("claims", claims.encode())] == ["file-upload/AC-413@2"]
    (tmp_path / "scenario.yaml").write_text(scenario)
    assert run_scenario(tmp_path / "scenario.yaml", jobs=1) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for link in (token.attrs["href"] for token in inline(page, "link_open") if token.markup != "linkify"):
        path, _, anchor = link.partition("#")
        target = (page.parent / path).resolve() if path else page
        assert "://" in link or target.exists(), link
        if anchor and target in TOKENS:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], link


@pytest.mark.parametrize("run", accuracy.runs())
def test_the_accuracy_tables_follow_from_the_saved_verdicts(run):
    assert accuracy.table(accuracy.saved_verdicts(run)) in (ROOT / "docs/accuracy.md").read_text()
