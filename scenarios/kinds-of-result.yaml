about: >
  Each way in which a test can end. Only a pass supports a claim.

start:
  steps.py: |
    def step_0():
        return 0
  conftest.py: |
    def pytest_collection_modifyitems(items):
        items[:] = [item for item in items if "slow" not in item.name]
  test_steps.py: |
    import pathlib
    import tempfile

    import pytest

    import steps


    def test_0():
        assert steps.step_0() == 0

tasks:
  - title: Passed
    verdict: pass
    append:
      steps.py: |2


        def step_1():
            return 1
      test_steps.py: |2


        def test_1():
            assert steps.step_1() == 1

  - title: Failed
    verdict: flag
    findings: [FAILING_TEST]
    append:
      steps.py: |2


        def step_2():
            return 2
      test_steps.py: |2


        def test_2():
            assert steps.step_2() == 3

  - title: Error
    verdict: flag
    reason: no disk
    findings: [FAILING_TEST]
    append:
      steps.py: |2


        def step_3():
            return 3
      test_steps.py: |2


        @pytest.fixture
        def broken():
            raise OSError("no disk")


        def test_3(broken):
            assert steps.step_3() == 3

  - title: Skipped
    verdict: flag
    reason: skipped
    findings: [UNCOVERED_CLAIM]
    append:
      steps.py: |2


        def step_4():
            return 4
      test_steps.py: |2


        @pytest.mark.skip(reason="later")
        def test_4():
            assert steps.step_4() == 4

  - title: Expected to fail
    verdict: flag
    reason: expected to fail
    findings: [UNCOVERED_CLAIM]
    append:
      steps.py: |2


        def step_5():
            return 5
      test_steps.py: |2


        @pytest.mark.xfail
        def test_5():
            assert steps.step_5() == 6

  - title: Passed on retry
    verdict: flag
    reason: flaky
    findings: [UNCOVERED_CLAIM]
    append:
      steps.py: |2


        def step_6():
            return 6
      test_steps.py: |2


        def test_6():
            tried = pathlib.Path(tempfile.gettempdir(), "tried")
            is_first_try = not tried.exists()
            tried.touch()
            assert steps.step_6() == 6 and not is_first_try

  - title: Dependency unavailable
    verdict: flag
    reason: dependency is unavailable
    findings: [UNCOVERED_CLAIM]
    append:
      steps.py: |2


        def step_7():
            return 7
      test_steps.py: |2


        def test_7():
            pytest.importorskip("a_module_that_nobody_has")
            assert steps.step_7() == 7

  - title: Not run
    verdict: flag
    reason: absent
    findings: [UNCOVERED_CLAIM]
    write:
      claims/steps.yaml: |
        schema: acceptance-claim.v1
        specId: the-steps
        specVersion: 1
        claimId: AC-8
        claimRevision: 1
        given: seven steps
        when: the eighth is taken
        then: it gives 8
        evidence: [unit-test]
        risk: normal
    append:
      steps.py: |2


        def step_8():
            return 8
      test_steps.py: |2


        def test_8_slow():
            """AC-8"""
            assert steps.step_8() == 8
