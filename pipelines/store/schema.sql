-- The history. `stored.lines` is its copy of the journals; `stored.unfolded` is what they have gained since, so a
-- client that holds this file open, and thereby keeps leverlab from writing to it, still sees every row.
-- Only what DuckDB 1.x understands may stand here.
CREATE SCHEMA IF NOT EXISTS stored;
CREATE TABLE IF NOT EXISTS stored.lines (owner VARCHAR, line BIGINT, relation VARCHAR, body VARCHAR);
CREATE OR REPLACE VIEW schema_version AS SELECT $version AS version;

CREATE OR REPLACE VIEW stored.unfolded AS
WITH journals AS (
    SELECT regexp_extract(filename, '([^/]+)/[^/]+$$', 1) AS owner, string_split(content, chr(10)) AS texts
    FROM read_text($journals)
    -- After a move, another results folder may stand at this path.
    WHERE (SELECT any_value(content) FROM read_text($marker_file)) = $marker
), folded AS (
    SELECT owner, max(line) AS last_line FROM stored.lines GROUP BY owner
), texts AS (
    SELECT owner, unnest(range(1, len(texts) + 1)) AS line, unnest(texts) AS text, coalesce(last_line, 0) AS last_line
    FROM journals LEFT JOIN folded USING (owner)
    WHERE len(texts) > coalesce(last_line, 0)
), whole AS (
    SELECT owner, line, CASE WHEN json_valid(text) THEN text END AS text FROM texts WHERE line > last_line
)
SELECT owner, line, json_extract_string(text, '$$.relation') AS relation, json_extract(text, '$$.row')::VARCHAR AS body
FROM whole WHERE text IS NOT NULL;

CREATE OR REPLACE VIEW stored.everything AS SELECT * FROM stored.lines UNION ALL SELECT * FROM stored.unfolded;

CREATE OR REPLACE VIEW stored.latest AS
SELECT owner, relation, arg_max(body, line) AS body FROM stored.everything
WHERE relation IN ('experiments', 'sweeps', 'comparisons', 'parts') GROUP BY owner, relation;

CREATE OR REPLACE VIEW experiments AS
SELECT owner AS experiment_id, unnest(json_transform(body, '{
    "name": "VARCHAR", "lever": "VARCHAR", "k": "INTEGER", "started_at": "TIMESTAMP", "complete": "BOOLEAN",
    "simulated": "BOOLEAN", "confounded": "BOOLEAN", "sweep_id": "VARCHAR", "spec": "JSON",
    "hypothesis": "VARCHAR", "spent_usd": "DOUBLE", "regraded_from": "VARCHAR"}')),
    coalesce(body ->> '$$.spec.goal', body ->> '$$.spec.design.goal', 'better') AS goal
FROM stored.latest WHERE relation = 'experiments';

CREATE OR REPLACE VIEW sweeps AS
SELECT owner AS sweep_id, unnest(json_transform(body, '{
    "started_at": "TIMESTAMP", "confounded": "BOOLEAN", "confounds": ["VARCHAR"]}'))
FROM stored.latest WHERE relation = 'sweeps';

CREATE OR REPLACE VIEW comparisons AS
SELECT owner AS experiment_id, unnest(json_transform(body, '[{
    "baseline": "VARCHAR", "candidate": "VARCHAR", "metric": "VARCHAR", "effect": "DOUBLE", "ci_low": "DOUBLE",
    "ci_high": "DOUBLE", "p": "DOUBLE", "verdict": "VARCHAR", "decision": "VARCHAR", "is_primary": "BOOLEAN",
    "baseline_mean": "DOUBLE", "candidate_mean": "DOUBLE", "relative": "DOUBLE", "confounded": "BOOLEAN"}]'),
    recursive := true)
FROM stored.latest WHERE relation = 'comparisons';

CREATE OR REPLACE VIEW parts AS
SELECT owner AS experiment_id, unnest(json_transform(body, '[{
    "part": "VARCHAR", "position": "INTEGER", "tokens": "BIGINT", "verdict": "VARCHAR", "dropped": "BOOLEAN",
    "metric": "VARCHAR", "is_primary": "BOOLEAN", "effect": "DOUBLE", "ci_low": "DOUBLE", "ci_high": "DOUBLE",
    "p": "DOUBLE", "baseline_mean": "DOUBLE", "candidate_mean": "DOUBLE", "relative": "DOUBLE"}]'), recursive := true)
FROM stored.latest WHERE relation = 'parts';

CREATE OR REPLACE VIEW attempts AS
SELECT owner AS experiment_id, unnest(json_transform(body, '{
    "case_id": "VARCHAR", "arm": "VARCHAR", "trial": "INTEGER", "status": "VARCHAR", "outcome": "VARCHAR",
    "passed": "BOOLEAN", "lint": "BOOLEAN", "build": "BOOLEAN", "diff_lines": "BIGINT", "cost_usd": "DOUBLE",
    "input_tokens": "BIGINT", "output_tokens": "BIGINT", "turns": "BIGINT", "seconds": "DOUBLE", "value": "DOUBLE",
    "activated": "BOOLEAN", "cli": "VARCHAR", "cli_version": "VARCHAR", "model": "VARCHAR",
    "started_at": "TIMESTAMP", "cost_estimated": "BOOLEAN", "cached_tokens": "BIGINT", "reasoning_tokens": "BIGINT",
    "skill_loaded": "BOOLEAN", "denied": ["VARCHAR"], "tampered": ["VARCHAR"], "answer": "VARCHAR",
    "detail": "VARCHAR", "folder": "VARCHAR", "tests_passed": "INTEGER", "tests_total": "INTEGER",
    "tests_failed": ["VARCHAR"], "tests_skipped": ["VARCHAR"], "tests_unrun": ["VARCHAR"],
    "check_faults": ["VARCHAR"], "tests_ok": "BOOLEAN", "score": "DOUBLE", "triggered": "BOOLEAN",
    "grading_usd": "DOUBLE", "ran_tests": "BOOLEAN", "first_input_tokens": "BIGINT",
    "parts_used": ["VARCHAR"], "reused_from": "VARCHAR",
    "tool_calls": "MAP(VARCHAR, INTEGER)"}')), line AS sequence
FROM stored.everything WHERE relation = 'attempts';

CREATE OR REPLACE VIEW trials AS
SELECT * EXCLUDE (sequence) FROM attempts
QUALIFY row_number() OVER (PARTITION BY experiment_id, case_id, arm, trial ORDER BY sequence DESC) = 1;

CREATE OR REPLACE VIEW grades AS
WITH graded AS (
    SELECT owner, unnest(json_transform(body, '{
        "case_id": "VARCHAR", "arm": "VARCHAR", "trial": "INTEGER", "grades": "MAP(VARCHAR, DOUBLE)",
        "reasons": "MAP(VARCHAR, VARCHAR)"}'))
    FROM stored.everything WHERE relation = 'attempts'
), each_grader AS (
    SELECT *, unnest(map_keys(reasons)) AS grader, unnest(map_values(reasons)) AS reason FROM graded
)
SELECT owner AS experiment_id, case_id, arm, trial, grader, map_extract(grades, grader)[1] AS value, reason
FROM each_grader;

CREATE OR REPLACE VIEW judgements AS
SELECT owner AS experiment_id, unnest(json_transform(body, '{
    "case_id": "VARCHAR", "candidate": "VARCHAR", "trial": "INTEGER", "winner": "VARCHAR", "reasons": ["VARCHAR"],
    "cost_usd": "DOUBLE"}')),
    -- Format 1 has no such field, and says it in the reason.
    coalesce((body ->> 'asked')::BOOLEAN, (body ->> '$$.reasons[0]') NOT LIKE 'The diffs are the same,%', true) AS asked
FROM stored.everything WHERE relation = 'judgements';
