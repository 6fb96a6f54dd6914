import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatelab.git.command_layout import CommandLayout, layout_of
from gatelab.languages.javascript.syntax import parse
from gatelab.languages.javascript.tests import outline_of_script
from gatelab.languages.task_diff import TaskDiff
from gatelab.languages.text.harmless import harmless_class
from gatelab.languages.text.hunks import with_cuts
from gatelab.languages.text.plain_tests import outline_of_text
from gatelab.languages.text.test_changes import changed_text_tests
from gatelab.model.settings import Settings

SCRIPTS = ["package.json", "src/a.js", "test/a.test.js"]


def diff_of(repo, before, after):
    base, head = repo.commit({"package.json": "{}", "index.js": "", **before}), repo.commit(after)
    with repo.workspace() as workspace:
        diff = TaskDiff(workspace.git, base, head, Settings(), "")
        return diff.text_files, changed_text_tests(diff)


def outline(text):
    return outline_of_script(parse("a.js", text.encode()))


@pytest.mark.parametrize(
    ("paths", "is_for_a_command"),
    [
        (SCRIPTS, True),
        ([*SCRIPTS, "tools/release.py"], True),
        ([*SCRIPTS, "app.py", "test_app.py"], False),
        ([*SCRIPTS, "app.py", "pyproject.toml"], False),
        (["package.json", "app.py"], False),
    ],
)
def test_a_python_project_stays_one(paths, is_for_a_command):
    assert isinstance(layout_of(Settings(), "", paths), CommandLayout) is is_for_a_command


def test_the_product_is_told_from_tests_and_tools():
    product = ["web/src/app.css", "web/index.html", "api/src/rates.json", "lib/test-connection.js", "a.mts", "a.rb"]
    others = ["web/vite.config.js", "web/package-lock.json", "api/test-e2e/login.js", "src/a.spec.ts", "docs/a.js"]
    layout = layout_of(Settings(), "", [*SCRIPTS, *product, *others])
    assert [path for path in (*product, *others) if layout.is_product(path)] == product


@pytest.mark.parametrize(
    ("path", "before", "after", "expected"),
    [
        ("a.js", "f('a', [1])", '/* why */\r\nf(\r\n  "a", // so\r\n  [1,],\r\n);', "layout"),
        ("a.js", "", "// only a comment\n", "layout"),
        ("a.js", "f('http://a')", "f('http://b')", None),
        ("a.js", "f(`a b`)", "f(`a  b`)", None),
        ("a.js", "f(/a b/)", "f(/ab/)", None),
        ("a.js", "x = [1,]", "x = [1,,]", None),
        ("a.js", "function f() { return 1 }", "function f() { return\n1 }", None),
        ("a.js", "if (a) b()", "if (a); b()", None),
        ("a.jsx", "<b>a c</b>", "<b>\n  a\n  c\n</b>", "layout"),
        ("a.jsx", "<b>{a} {c}</b>", "<b>{a}{c}</b>", None),
        ("a.ts", "let a = 1", "interface B {}\nlet a: number = 1", "typing"),
        ("a.ts", "enum A { B }", "enum A { C }", None),
        ("a.go", "x := a+b\n", "// sum\n\tx := a + b\n", "layout"),
        ("a.go", "package a\n", "//go:build linux\npackage a\n", None),
        ("a.sh", "echo 'a b'\n", "# say\n  echo 'a b'\n", "layout"),
        ("a.sh", "echo 'a b'\n", "echo 'a  b'\n", None),
        ("a.css", "a b { top: 0 }", "ab { top: 0 }", None),
        ("a.yaml", "a:\n  b: 1\n", "a:\nb: 1\n", None),
    ],
)
def test_harmless_edits(path, before, after, expected):
    assert harmless_class(path, before.encode(), after.encode()) == expected


def test_each_hunk_is_classed_and_undone_by_itself(repo):
    before = "// old\nconst é = 1;\ngone();\nfunction f() {\n  return 1;\n}"
    files, _ = diff_of(repo, {"a.js": before}, {"a.js": "// new\nconst é = 1;\nfunction f() {\n  return 2;\n}"})
    (file,) = files.values()
    assert [(hunk.line, hunk.harmless) for hunk in file.hunks] == [(1, "layout"), (2, None), (4, None)]
    assert with_cuts(file.after, [hunk.cut for hunk in file.hunks]) == before.encode()


def test_the_tasks_own_tests_are_those_it_added_or_edited(repo):
    before = """
        const ROWS = [1];
        function helper() { return 1; }
        describe('g', () => {
          it('same', () => { expect(1).toBe(1) });
          it('old name', () => { expect(2).toBe(2) });
          it('edited', () => { expect(3).toBe(3) });
          it('helped', () => { expect(helper()).toBe(1) });
          it('deleted', () => { expect(4).toBe(4) });
          for (const row of ROWS) it(`row ${row}`, () => { expect(row).toBeTruthy() });
        });
        """
    after = before
    for old, new in [("[1]", "[1, 2]"), ("return 1", "return +1"), ("old name", "new name"), ("(3)", "(30)"), ("deleted", "added"), ("(4)", "(5)"), ("toBe(1) }", "toBe(1); /* why */ }")]:  # fmt: skip
        after = after.replace(old, new)
    _, changes = diff_of(repo, {"a.test.js": before}, {"a.test.js": after})
    kinds = changes.added, changes.edited, changes.helped, changes.deleted, changes.renamed
    assert [sorted(test.name.removeprefix("g > ") for test in kind) for kind in kinds] == [
        ["added"],
        ["edited", "row …"],
        ["helped"],
        ["deleted"],
        ["new name"],
    ]


@pytest.mark.parametrize(
    ("reported", "declared"),
    [
        ("a > works", "a > works"),
        ("b > works", "b > works"),
        ("b never works", "b > never works"),
        ("b > works > a subtest", "b > works"),
        ("adds 1 and 2", "adds … and …"),
        ("unheard of", None),
    ],
)
def test_a_reported_title_finds_its_declaration(reported, declared):
    found = outline(
        """describe('a', () => it('works', f)); describe('b', () => { it('works', f); it('never works', f) });
        test.each([[1, 2]])('adds %i and %i', f)"""
    ).declaring(reported, 0, 1)
    assert (found and found.name) == declared


def test_only_a_tests_titles_and_comments_cite_claims():
    first, second = outline(
        """// FILE-1
        const assert = require('assert');
        describe('GROUP-1', () => {
          // ABOVE-1
          it('one', () => { /* INSIDE-1 */ assert.ok('DATA-1') }); // AFTER-1
          it('two', () => {});
        });"""
    ).tests.values()
    assert [sorted(word for word in test.prose.split() if "-" in word) for test in (first, second)] == [
        ["ABOVE-1", "AFTER-1", "FILE-1", "GROUP-1", "INSIDE-1"],
        ["FILE-1", "GROUP-1"],
    ]
    assert (first.asserts, second.asserts) == (True, False)


def test_tests_in_other_languages_are_found_by_their_first_line():
    text = "func TestGo(t *T) {\n\tx()\n}\n#[test]\nfn rust() {\n}\n\n\nfn helper() {}\nit 'ruby' do\n  x\nend\n"
    found = outline_of_text(text).tests.values()
    assert [(test.name, test.line, test.end_line) for test in found] == [
        ("TestGo", 1, 3),
        ("rust", 5, 6),
        ("ruby", 10, 12),
    ]


@given(
    st.lists(
        st.sampled_from(
            [
                "it(",
                "describe(",
                "it.each(",
                "'a'",
                "`${",
                "() => {",
                "}",
                ")",
                ",",
                "\n",
                "//",
                "\\",
                "import",
                "+",
                "def test",
            ]
        )
    )
)
def test_any_text_gives_an_outline(parts):
    text = "".join(parts)
    for found in (outline(text), outline_of_text(text)):
        assert all(1 <= test.line <= test.end_line <= text.count("\n") + 1 for test in found.tests.values())
    assert harmless_class("a.js", text.encode(), f"{text}\nchanged()".encode()) is None
