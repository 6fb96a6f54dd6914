"""The report's page, in headless Chromium."""

import os
import shutil
from functools import cache

import pytest
from playwright.sync_api import sync_playwright

import generated as made
import report_states as states
from arc_support import project_files
from gatelab.cli.report import report
from gatelab.report.listings import marked_change
from gatelab.store.store import Store
from support import Repo

STATES = {state.__name__: state for state in states.STATES}
PHONE = {"width": 375, "height": 700}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on PATH")
    with sync_playwright() as playwright:
        # Chromium's sandbox refuses to run as root.
        yield playwright.chromium.launch(executable_path=chromium, chromium_sandbox=os.geteuid() != 0)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    @cache
    def build(name, copy=0):
        repo = Repo(tmp_path_factory.mktemp(name) / "shop")
        repo.commit({"ready": states.POLICY_FILE, "tree": project_files()}.get(name), date="2020-01-01T00:00:00Z")
        Store(repo.path / ".git/gatelab/lab.duckdb").add(STATES[name]())
        report(out=repo.path / "out", repo=repo.path)
        return repo

    return build


@pytest.fixture
def visit(browser, built):
    """Any request, script error, or script of a user's that runs, fails the test."""
    context, complaints = browser.new_context(viewport={"width": 1280, "height": 720}), []
    page = context.new_page()
    page.on("request", lambda request: request.is_navigation_request() or complaints.append(request.url))
    page.on("pageerror", complaints.append)
    page.on("console", lambda message: complaints.append(message.text))

    def visit(name, address="", copy=0):
        page.goto((built(name, copy).path / "out/report.html").as_uri() + address)
        return page

    yield visit
    assert (complaints, page.evaluate("window.ran")) == ([], None)
    context.close()


def shown(page):
    return page.eval_on_selector_all(".task:not([hidden])", "tasks => tasks.map(task => task.id)")


def heads(*numbers):
    return [made.commit_id(number) for number in numbers]


def follow(page, link):
    link.click()
    page.evaluate("new Promise(requestAnimationFrame)")


@pytest.mark.parametrize(
    ("name", "headline", "section", "text"),
    [
        ("ready", "Ready to block", ".first", "Live: ready"),
        ("back_test", "The back-test passes; blocking needs a live trial", ".first", "Live: not started"),
        ("not_ready", "Not ready to block", "header", "fails on: False-positive rate; Critical misses"),
        ("thin", "Not enough evidence to block", "header", "a model's, not human"),
        ("waivers", "Not enough evidence to block", "#waivers ~ table", states.HOSTILE),
        ("unmeasured", "Not ready to block", "#unmeasured + h3 + ul", "And 2 more."),
        ("missed_faults", "Not enough evidence to block", "#mistakes + details", "reported nothing"),
        ("tree", "Not enough evidence to block", ".node", "About ROOT"),
        ("thousand", "Not enough evidence to block", "#shown", "1,000 of 1,000"),
    ],
)
def test_each_state_says_where_it_stands_and_fits_a_phone(visit, name, headline, section, text):
    page = visit(name)
    assert page.inner_text("h1") == headline
    assert text in page.locator(section).first.inner_text()
    assert page.evaluate("document.querySelector('.first').getBoundingClientRect().bottom <= innerHeight")
    dead = "links => links.map(a => a.hash.slice(1)).filter(id => !id.includes('=') && !document.getElementById(id))"
    assert page.eval_on_selector_all("a", dead) == []
    page.set_viewport_size(PHONE)
    page.eval_on_selector_all("details", "all => all.slice(0, 20).forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_counts_lead_to_their_tasks_and_name_the_mistakes(visit):
    page = visit("not_ready")
    follow(page, page.get_by_role("link", name="9 flag", exact=True))
    assert shown(page) == heads(30, *range(7, -1, -1))
    follow(page, page.locator("tr", has_text="False-positive rate").get_by_role("link", name="3 more").first)
    assert shown(page) == heads(*range(7, -1, -1))
    follow(page, page.locator("tr", has_text="Critical misses").get_by_role("link").first)
    assert page.eval_on_selector_all(".task[open]:not([hidden])", "all => all.map(each => each.id)") == heads(20)
    page.select_option("[name=code]", "WEAK_ORACLE")
    page.select_option("[name=tag]", "bad")
    assert shown(page) == heads(30)
    page.reload()
    assert shown(page) == heads(30)
    page.get_by_role("button", name="Show all").click()
    assert len(shown(page)) == 40


def test_any_commit_of_a_thousand_tasks_can_be_searched_for_or_linked_to(visit):
    page = visit("thousand", "#abcdef12")
    assert page.locator(".task[open]").get_attribute("id") == made.commit_id(0)
    for text, found in (("ABCDEF12ab", heads(0)), ("task 987 ", heads(987))):
        page.fill("[name=text]", text)
        assert set(found) <= set(shown(page))
        assert len(shown(page)) < 20


def test_a_task_shows_the_real_diff_the_test_at_fault_and_what_each_mutant_changed(visit):
    task = visit("not_ready", f"#{made.commit_id(30)}").locator(".task[open]")
    assert task.locator(".finding .at-fault > *").all_inner_texts() == ["", "41", "+", "def test_case():"]
    assert task.locator(".work .removed > *").all_inner_texts() == [
        "3",
        "",
        "-",
        "    return price*count  # no fee yet",
    ]
    task = visit("not_ready", f"#{made.commit_id(0)}").locator(f"[id='{made.commit_id(0)}']")
    assert [task.locator(tag).first.inner_text() for tag in ("del", "ins")] == ["1", "2"]
    for text in (
        "A mutant that the tests did not notice",
        "A suggested test",
        "Seen to differ: total(1, 1) gave 3",
        "And 1 more survivor",
    ):
        assert text in task.inner_text()


def test_a_change_of_several_lines_is_marked_line_by_line():
    assert marked_change("a\nb", "@x <\n@y\na\nb") == (["a", "b"], ["<ins>@x &lt;</ins>", "<ins>@y</ins>", "a", "b"])


def test_the_first_screen_owns_up_to_missed_faults(visit):
    assert "wrong on 2 edits" in visit("missed_faults").inner_text(".first")


def test_older_evidence_is_not_passed_off_as_the_real_diff_and_specs_show_their_traced_share(visit):
    page = visit("thin", f"#{made.commit_id(0)}")
    assert "The old code may be a paraphrase" in page.inner_text(".task[open]")
    assert "25% (2 of 8)" in page.inner_text("#specs ~ table")


def test_plots_are_described_and_follow_dark_mode_and_paper_keeps_the_findings(visit):
    page = visit("not_ready")
    curve, bars = page.get_by_role("img").all()
    assert "stopped 8 of 37 labelled good tasks" in curve.get_attribute("aria-label")
    assert {"Merge date", "limit"} <= set(curve.locator("text").all_text_contents())
    assert {"Operator", "required"} <= set(bars.locator("text").all_text_contents())
    colours = "[getComputedStyle(document.body).backgroundColor, getComputedStyle(document.querySelector('text')).fill]"
    assert page.evaluate(colours) == ["rgb(255, 255, 255)", "rgb(28, 32, 37)"]
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(colours) == ["rgb(20, 24, 28)", "rgb(227, 231, 235)"]
    visible = "all => all.filter(each => each.checkVisibility()).length"
    assert page.eval_on_selector_all(".finding", visible) == 0
    page.emulate_media(media="print")
    assert (page.eval_on_selector_all(".finding", visible), page.evaluate(colours)[0]) == (9, "rgb(255, 255, 255)")


def test_labels_given_in_the_page_survive_a_reload_and_are_imported_with_their_draw(visit, built):
    page, repo = visit("thin", "#tag=to-label", copy=1), built("thin", 1)
    page.click(f"[id='{made.commit_id(2)}'] summary")
    page.get_by_label("wrong", exact=True).check()
    page.get_by_role("radio", name="bad: it should").check()
    page.get_by_label("Reason").press_sequentially('=bug, "in full"')
    page.get_by_role("button", name="Next to label").click()
    page.keyboard.type("gg")
    page.reload()
    assert page.inner_text("#drafts") == "4 labelled here, 2 left"
    with page.expect_download() as download:
        page.get_by_role("button", name="Save labels.csv").click()
    assert "'=bug" in download.value.path().read_text()
    assert repo.json("review", "--import", download.value.path())["new"] == 4
    rows = Store(repo.path / ".git/gatelab/lab.duckdb").select(
        "SELECT label, reason, \"by\" FROM labels WHERE source = 'human' ORDER BY 1", lambda found: found.fetchall()
    )
    assert rows == [("bad", '=bug, "in full"', "Tester"), *[("good", "", "Tester")] * 2, ("wrong", "", "Tester")]
    report(out=repo.path / "out", repo=repo.path)
    page.reload()
    assert (shown(page), page.is_visible("#saving")) == (heads(4, 3), False)
