# gatelab's own promises. `gatelab trace ID` finds the tests of each.
---
schema: acceptance-claim.v1
specId: gatelab-promises
specVersion: 1
claimId: MUT-1
claimRevision: 1
given: a project whose code runs at import, is cached, or is run by subprocesses and threads
when: its mutants are judged
then: each outcome equals that of a fresh pytest on the patched tree
evidence: [integration-test]
risk: high
---
schema: acceptance-claim.v1
specId: gatelab-promises
specVersion: 1
claimId: GATE-1
claimRevision: 1
given: a frozen high-risk claim
when: a change implements it with a test that can fail
then: the verdict is pass
evidence: [integration-test]
risk: normal
---
schema: acceptance-claim.v1
specId: gatelab-promises
specVersion: 1
claimId: GATE-2
claimRevision: 1
given: a change that is made to deserve one finding code
when: it is checked
then: that code is reported alone, with its claim, place, evidence and remedy
evidence: [integration-test]
risk: normal
---
schema: acceptance-claim.v1
specId: gatelab-promises
specVersion: 1
claimId: GATE-3
claimRevision: 1
given: a change that only older tests run
when: it is judged
then: their running it does not justify it
evidence: [integration-test]
risk: high
---
schema: acceptance-claim.v1
specId: gatelab-promises
specVersion: 1
claimId: GATE-4
claimRevision: 1
given: a change that edits the policy, settings, waivers or approvals
when: it is checked
then: the gate uses those at the base
evidence: [integration-test]
risk: high
---
schema: acceptance-claim.v1
specId: gatelab-promises
specVersion: 1
claimId: GATE-5
claimRevision: 1
given: a receipt
when: source, tests or configuration are edited afterwards
then: the receipt is stale
evidence: [integration-test]
risk: high
---
schema: acceptance-claim.v1
specId: gatelab-promises
specVersion: 1
claimId: GATE-6
claimRevision: 1
given: a change that comes with no test
when: an input is found on which base and head differ
then: it is flagged with that input, and without one it does not pass
evidence: [integration-test]
risk: normal
---
schema: acceptance-claim.v1
specId: gatelab-promises
specVersion: 1
claimId: CLAIM-1
claimRevision: 1
given: a claim
when: only its layout is edited
then: its digest stays the same
evidence: [integration-test]
risk: normal
---
schema: acceptance-claim.v1
specId: gatelab-promises
specVersion: 1
claimId: FAULT-1
claimRevision: 1
given: injected trials
when: a policy turns one check off
then: the detection rate of that check's fault falls
evidence: [integration-test]
risk: normal
---
schema: acceptance-claim.v1
specId: gatelab-promises
specVersion: 1
claimId: FAULT-2
claimRevision: 1
given: a seed
when: trials are made with any number of jobs
then: they are the same, and each patch applies to its task
evidence: [integration-test]
risk: normal
---
schema: acceptance-claim.v1
specId: gatelab-promises
specVersion: 1
claimId: READY-1
claimRevision: 1
given: labelled tasks
when: fewer than 59 are clean, or one is a critical miss
then: the gate is not reported ready
evidence: [integration-test]
risk: high
---
schema: acceptance-claim.v1
specId: gatelab-promises
specVersion: 1
claimId: READY-2
claimRevision: 1
given: a gate in warn mode
when: its last 14 days have a gap or a change of policy
then: it is not promoted
evidence: [integration-test]
risk: high
---
schema: acceptance-claim.v1
specId: gatelab-promises
specVersion: 1
claimId: READY-3
claimRevision: 1
given: a waiver
when: more than 7 days have passed
then: it no longer holds
evidence: [integration-test]
risk: high
---
schema: acceptance-claim.v1
specId: gatelab-promises
specVersion: 1
claimId: READY-4
claimRevision: 1
given: a store
when: the gate is promoted and rolled back
then: every earlier row is still there
evidence: [integration-test]
risk: normal
---
schema: acceptance-claim.v1
specId: gatelab-promises
specVersion: 1
claimId: READY-5
claimRevision: 1
given: a task that was reverted, or that a later fix's tests show broken
when: history is replayed
then: the task is labelled critical
evidence: [integration-test]
risk: normal
---
schema: acceptance-claim.v1
specId: gatelab-promises
specVersion: 1
claimId: SAFE-1
claimRevision: 1
given: a checkout and an environment of the user's
when: a replay or check runs
then: neither is changed, and neither is what the tests import
evidence: [integration-test]
risk: high
---
schema: acceptance-claim.v1
specId: gatelab-promises
specVersion: 1
claimId: SAFE-2
claimRevision: 1
given: a mutant or a generated input
when: it tries to write or delete outside the scratch folders
then: the attempt is blocked
evidence: [integration-test]
risk: high
---
schema: acceptance-claim.v1
specId: gatelab-promises
specVersion: 1
claimId: SAFE-3
claimRevision: 1
given: a secret in the user's environment
when: replayed tests run
then: they see neither it nor the real home folder
evidence: [integration-test]
risk: high
---
schema: acceptance-claim.v1
specId: gatelab-promises
specVersion: 1
claimId: SAFE-4
claimRevision: 1
given: a replay
when: it is interrupted or killed
then: its processes end, and its scratch tree is removed by then or by the next run
evidence: [integration-test]
risk: normal
