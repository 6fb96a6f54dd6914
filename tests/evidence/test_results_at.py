import sys

from gatelab.evidence.test_results import results_at


def results(repo, paths=None):
    with repo.workspace() as workspace:
        head = workspace.snapshot()
        project = workspace.project(workspace.current_files().settings(), head, sys.executable)
        return {test.id: test for test in results_at(project, head, paths)}


def test_pytest_results_name_their_file_and_title(shop):
    shop.commit(
        {"test_other.py": "def test_red():\n    assert False\n", "test_unasked.py": "def test_no():\n    pass\n"}
    )
    found = results(shop, ["test_shop.py", "test_other.py"])
    assert {name: test.result for name, test in found.items()} == {
        "test_shop.py::test_light": "passed",
        "test_other.py::test_red": "failed",
    }


def test_node_results_tell_every_outcome_apart(repo):
    repo.commit(
        {
            "web/package.json": "{}",
            "web/test/a.test.js": r"""
                const { test, describe, it } = require('node:test');
                const assert = require('node:assert');
                test('keeps <"é"> & \x1b[31mmore', () => {});
                describe('group', () => {
                  it('twin', () => assert.equal(1, 2));
                  it('twin', () => {});
                  it.skip('later', () => {});
                  it.todo('some day', () => {});
                });
                test('parent', async (t) => {
                  await t.test('child', () => {});
                  assert.fail('after the child');
                });
                """,
            "web/test/broken.test.js": "require('node:test');\nrequire('./gone');\n",
            "web/test/empty.test.js": "require('node:test');\n",
            "web/e2e/page.spec.js": "const { test } = require('@playwright/test');\n",
        }
    )
    found = results(repo)
    assert {name.removeprefix("web/"): test.result for name, test in found.items()} == {
        'test/a.test.js::keeps <"é"> & more': "passed",
        "test/a.test.js::group > twin": "failed",
        "test/a.test.js::group > twin (2)": "passed",
        "test/a.test.js::group > later": "skipped",
        "test/a.test.js::group > some day": "skipped",
        "test/a.test.js::parent > child": "passed",
        "test/a.test.js::parent": "failed",
        "test/broken.test.js": "error",
        "test/empty.test.js": "not-run",
        "e2e/page.spec.js": "not-run",
    }
    assert found["web/test/broken.test.js"].detail == "Error: Cannot find module './gone'"
    assert found["web/test/a.test.js::group > twin"].line == 5
    assert "Playwright" in found["web/e2e/page.spec.js"].detail
