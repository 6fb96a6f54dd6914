about: >
  An ARC project. Each leaf's design and implement commits are one task, its tests come from the store, and the leaf
  that is not built yet is not owed.

start:
  requirements/requirements.yaml: |
    id: ROOT
    name: Lending library
    children:
      - id: REQ-1
        name: Charge for late returns
        scenarios:
          - name: A flat fine after a month
            steps:
              - {keyword: GIVEN, content: a fine of 20 cents a day}
              - {keyword: WHEN, content: a book is more than 30 days late}
              - {keyword: THEN, content: the fine is 7 euros}
      - id: REQ-2
        name: Write a reminder
        dependencies: [REQ-1]
      - id: REQ-3
        name: Reserve a book
  .arc/traceability/tests.json: "{}"
  .arc/traceability/node_states.json: "{}"
  library/__init__.py: ""

tasks:
  - title: "ROOT (design): Lending library"
    verdict: skip
    write:
      .arc/traceability/node_states.json: |
        {
          "ROOT": {"req_id": "ROOT", "state": "DESIGNED"}
        }

  - title: "REQ-1 (design): Charge for late returns"
    write:
      library/fines.py: |
        def fine(days_late):
            raise NotImplementedError
      tests/unit/test_fines.py: |
        from library.fines import fine


        def test_fine():
            assert fine(1) == 20
            assert fine(30) == 600
            assert fine(31) == 700
      .arc/traceability/tests.json: |
        {
          "T-1": {"req_id": "REQ-1", "type": "Unit", "file_path": "tests/unit/test_fines.py", "first_line": "1"}
        }
    replace:
      - path: .arc/traceability/node_states.json
        old: "{\n"
        new: "{\n  \"REQ-1\": {\"req_id\": \"REQ-1\", \"state\": \"DESIGNED\"},\n"

  - title: "REQ-1 (implement): Charge for late returns"
    verdict: pass
    inject:
      - drop-link/no-citation
      - old-tree/source
      - strip-assertion/every-assertion
      - strip-assertion/truthiness
      - unclaimed-branch/branch
      - old-revision/receipt
      - pass-on-wrong/swallowed-failure
    replace:
      - path: library/fines.py
        old: "    raise NotImplementedError"
        new: "    if days_late > 30:\n        return 700\n    return 20 * days_late"
      - path: .arc/traceability/node_states.json
        old: '"REQ-1", "state": "DESIGNED"'
        new: '"REQ-1", "state": "PASSED"'

  - title: "REQ-2 (design): Write a reminder"
    write:
      library/reminders.py: |
        def reminders(days_late):
            return []
      tests/unit/test_reminders.py: |
        from library.reminders import reminders


        def test_none_on_time():
            assert reminders(0) == []
    replace:
      - path: .arc/traceability/tests.json
        old: "{\n"
        new: |
          {
            "T-2": {"req_id": "REQ-2", "type": "Unit", "file_path": "tests/unit/test_reminders.py", "first_line": "1"},

  # Its test would fail on an emptied function, but it passes on the design.
  - title: "REQ-2 (implement): Write a reminder"
    verdict: flag
    findings: [NON_DISCRIMINATING_TEST]
    replace:
      - path: library/reminders.py
        old: "[]"
        new: '["Please return it"] * days_late'
      - path: .arc/traceability/node_states.json
        old: "{\n"
        new: "{\n  \"REQ-2\": {\"req_id\": \"REQ-2\", \"state\": \"PASSED\"},\n"
