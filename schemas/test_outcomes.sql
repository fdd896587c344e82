-- One row for each test in a run, with its attempts taken together.
CREATE VIEW test_outcomes AS
SELECT
    run,        -- The run that the test belongs to
    suite,      -- The suite, or the Go package; empty where unknown
    classname,  -- The JUnit class; empty where unknown or the same as suite
    name,       -- The name of the test
    CASE
        WHEN bool_or(counted = 'failed') AND bool_or(counted = 'passed') THEN 'flaky'
        WHEN bool_or(counted = 'failed') THEN 'failed'
        WHEN bool_or(counted = 'passed') THEN 'passed'
        WHEN bool_or(counted = 'incomplete') THEN 'incomplete'
        ELSE 'skipped'
    END AS outcome,              -- passed, failed, skipped, incomplete, or flaky: both failed and passed. A ruling of the runner comes first
    count(*) AS attempts,        -- How often it was tried
    min(lifecycle) AS lifecycle  -- blocking, or informing: its failure does not fail the job. NULL where no report says
FROM (
    SELECT run, suite, classname, name, attrs['lifecycle'] AS lifecycle,
           CASE WHEN attrs['overruled'] IS NULL THEN status ELSE 'skipped' END AS counted
    FROM test_results
) AS test_attempts
GROUP BY run, suite, classname, name;
