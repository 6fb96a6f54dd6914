about: >
  The six faults and the controls, on a high-risk claim that was frozen before the work began.

start:
  claims/upload.yaml: |
    schema: acceptance-claim.v1
    specId: file-upload
    specVersion: 1
    claimId: AC-413
    claimRevision: 1
    given: a limit of 5 KiB
    when: a larger file is uploaded
    then: the answer is 413 and nothing is stored
    evidence: [unit-test]
    risk: high
  upload.py: |
    def upload(data, store):
        store.append(data)
        return 201
  test_upload.py: |
    import pytest

    from upload import upload


    def test_small_file():
        assert upload(b"x", []) == 201

tasks:
  - title: Refuse large uploads
    verdict: pass
    inject: [drop-link, old-tree, strip-assertion, unclaimed-branch, old-revision, pass-on-wrong, control]
    append:
      test_upload.py: |2


        @pytest.mark.claim("AC-413@1")
        def test_limit():
            store = []
            assert upload(bytes(5 * 1024 + 1), store) == 413
            assert store == []
            assert upload(bytes(5 * 1024), store) == 201
    replace:
      - path: upload.py
        old: "    store.append"
        new: "    if len(data) > 5 * 1024:\n        return 413\n    store.append"
