"""What the manual shows, works."""

import re
import shlex

import pytest
from markdown_it import MarkdownIt
from typer.main import get_command

from gatelab.claims.acceptance_claim import read_claims
from gatelab.cli.main import app
from gatelab.inputs.documents import from_toml
from gatelab.model.policy import DEFAULT_POLICY, Policy
from gatelab.model.settings import Settings
from gatelab.scenarios.scenario import BUNDLED, build, read_scenario
from gatelab.workflows.scenarios import run_scenario
from support import ROOT, Repo, claim

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "reports/README.md"]
TOKENS = {page: MarkdownIt("gfm-like").parse(page.read_text()) for page in PAGES}


def blocks(language, name="*.md"):
    tokens = (token for page in PAGES if page.match(name) for token in TOKENS[page])
    return [token.content for token in tokens if token.type == "fence" and token.info == language]


def commands(name="*.md"):
    lines = (
        shlex.split(line, comments=True)
        for block in blocks("sh", name)
        for line in block.replace("\\\n", "").splitlines()
    )
    return [words[1:] for words in lines if words[:1] == ["gatelab"]]


def inline(page, kind):
    return [child for token in TOKENS[page] for child in token.children or () if child.type == kind]


def test_the_commands_run_in_the_order_shown(repo, monkeypatch):
    fee = "def fee():\n    return 5\n"
    repo.commit(
        {"src/shop/fees.py": fee, "src/print.py": "", "claims/a.yaml": claim("AC-500", evidence="manual")}, "Start (#1)"
    )
    test = "from shop.fees import fee\n\n\ndef test_fee():\n    assert fee() == 6\n"
    head = repo.commit({"src/shop/fees.py": ("5", "6"), "test_fees.py": test}, "Dearer (#2)")
    shown = [words for words in commands() if words[0] != "validate"]
    assert len(shown) > 10
    for words in shown:
        repo.run(*(head if re.fullmatch("[0-9a-f]{7}", word) else word for word in words), stdin="q\n")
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
    (policy,), (claims,), (scenario,) = (
        blocks("toml", "policy.md"),
        blocks("yaml", "claims.md"),
        blocks("yaml", "faults.md"),
    )
    assert from_toml("policy", policy.encode(), Policy) == DEFAULT_POLICY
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
