# One claim to a YAML document. Make this one yours, remove `status: draft`, and cite it from a test with
#   @pytest.mark.claim("AC-001@1")
# or by putting AC-001 in the test's docstring, name or a comment.
schema: acceptance-claim.v1
specId: example
specVersion: 1
claimId: AC-001
claimRevision: 1
given: an upload limit of 5 MiB
when: a larger file is sent
then: the answer is 413 and nothing is stored
evidence: [unit-test]
risk: normal
status: draft
