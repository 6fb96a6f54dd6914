-- Store format 1. Rows are only ever added. Times are UTC.
-- Each row's id is a digest of its content, so adding it again changes nothing.

CREATE TABLE store_format (number INTEGER NOT NULL, written_by VARCHAR NOT NULL);

CREATE TABLE policies (
    id VARCHAR PRIMARY KEY, recorded_at TIMESTAMP NOT NULL,
    version VARCHAR NOT NULL,
    digest VARCHAR NOT NULL,
    document JSON NOT NULL
);

CREATE TABLE evidence (
    id VARCHAR PRIMARY KEY, recorded_at TIMESTAMP NOT NULL,
    reuse_key VARCHAR,  -- digest of its inputs; NULL if the task was unmeasured, or a receipt stood in for the run
    head VARCHAR NOT NULL,
    document JSON NOT NULL
);

CREATE TABLE verdicts (
    id VARCHAR PRIMARY KEY, recorded_at TIMESTAMP NOT NULL,
    evidence_id VARCHAR NOT NULL,
    is_live BOOLEAN NOT NULL,  -- from `check`, rather than `replay`
    mode VARCHAR NOT NULL,
    policy_version VARCHAR NOT NULL,
    policy_digest VARCHAR NOT NULL,
    base VARCHAR,
    head VARCHAR NOT NULL,
    head_tree VARCHAR NOT NULL,
    change_digest VARCHAR NOT NULL,
    uncommitted_on VARCHAR,
    commits VARCHAR[] NOT NULL,
    title VARCHAR NOT NULL,
    author VARCHAR NOT NULL,
    merged_at TIMESTAMP NOT NULL,  -- for a live verdict, the time of the check
    verdict VARCHAR NOT NULL,
    reason VARCHAR NOT NULL,
    high_risk BOOLEAN NOT NULL,
    blocked BOOLEAN NOT NULL,
    findings JSON NOT NULL
);

CREATE TABLE trials (
    id VARCHAR PRIMARY KEY, recorded_at TIMESTAMP NOT NULL,
    head VARCHAR NOT NULL,
    task_evidence_id VARCHAR NOT NULL,
    seed BIGINT NOT NULL,
    fault VARCHAR,  -- NULL for a control
    variant VARCHAR NOT NULL,
    patch VARCHAR NOT NULL,
    note VARCHAR NOT NULL,
    evidence_id VARCHAR,
    clean_evidence_id VARCHAR NOT NULL,
    policy_version VARCHAR NOT NULL,
    outcome VARCHAR,
    reported VARCHAR[] NOT NULL
);

CREATE TABLE labels (
    id VARCHAR PRIMARY KEY, recorded_at TIMESTAMP NOT NULL,
    "commit" VARCHAR NOT NULL,
    finding VARCHAR,
    label VARCHAR NOT NULL,
    "by" VARCHAR NOT NULL,
    source VARCHAR NOT NULL,
    reason VARCHAR NOT NULL,
    "at" TIMESTAMP NOT NULL
);

CREATE TABLE samples (
    id VARCHAR PRIMARY KEY, recorded_at TIMESTAMP NOT NULL,
    seed BIGINT NOT NULL,
    size INTEGER NOT NULL,
    heads VARCHAR[] NOT NULL,
    population VARCHAR[] NOT NULL,
    "at" TIMESTAMP NOT NULL
);

CREATE TABLE attestations (
    id VARCHAR PRIMARY KEY, recorded_at TIMESTAMP NOT NULL,
    subject VARCHAR NOT NULL,
    tree VARCHAR NOT NULL,
    "by" VARCHAR NOT NULL,
    inputs VARCHAR NOT NULL,
    observation VARCHAR NOT NULL,
    "at" TIMESTAMP NOT NULL,
    expires TIMESTAMP NOT NULL
);

CREATE TABLE approvals (
    id VARCHAR PRIMARY KEY, recorded_at TIMESTAMP NOT NULL,
    claim VARCHAR NOT NULL,
    digest VARCHAR NOT NULL,
    "by" VARCHAR NOT NULL,
    "at" TIMESTAMP NOT NULL,
    reason VARCHAR NOT NULL
);

CREATE TABLE waivers (
    id VARCHAR PRIMARY KEY, recorded_at TIMESTAMP NOT NULL,
    owner VARCHAR NOT NULL,
    reason VARCHAR NOT NULL,
    granted TIMESTAMP NOT NULL,
    expires TIMESTAMP NOT NULL,
    code VARCHAR,
    claim VARCHAR,
    path VARCHAR
);

CREATE TABLE rollout_steps (
    id VARCHAR PRIMARY KEY, recorded_at TIMESTAMP NOT NULL,
    action VARCHAR NOT NULL,
    from_mode VARCHAR NOT NULL,
    to_mode VARCHAR NOT NULL,
    policy_version VARCHAR NOT NULL,
    policy_digest VARCHAR NOT NULL,
    "by" VARCHAR NOT NULL,
    "at" TIMESTAMP NOT NULL,
    report JSON NOT NULL
);

CREATE VIEW tasks AS
SELECT * FROM verdicts WHERE NOT is_live
QUALIFY row_number() OVER (PARTITION BY head ORDER BY recorded_at DESC) = 1;

CREATE VIEW live_verdicts AS SELECT * FROM verdicts WHERE is_live;

CREATE VIEW findings AS
SELECT head, policy_version, f ->> 'id' AS id, f ->> 'code' AS code, f ->> 'claim' AS claim, f ->> 'path' AS path,
       CAST(f ->> 'line' AS INTEGER) AS line, f ->> 'message' AS message
FROM (SELECT head, policy_version, unnest(CAST(findings AS JSON[])) AS f FROM tasks);

CREATE VIEW mutants AS
SELECT head, (c ->> '$.claim.spec') || '/' || (c ->> '$.claim.id') || '@' || (c ->> '$.claim.revision') AS claim,
       m ->> 'path' AS path, CAST(m ->> '$.position[0]' AS INTEGER) AS line, m ->> 'operator' AS operator,
       m ->> 'after' AS mutated_line, m ->> '$.own.outcome' AS outcome, m ->> '$.own.test' AS killed_by,
       m ->> '$.older.outcome' AS outcome_by_older_tests
FROM (
    SELECT head, c -> '$' AS c, unnest(CAST(c -> 'mutants' AS JSON[])) AS m
    FROM (
        SELECT tasks.head, unnest(CAST(document -> 'claims' AS JSON[])) AS c
        FROM tasks JOIN evidence ON evidence.id = tasks.evidence_id
    )
);
