-- One row for each test in a run, with its attempts taken together.
CREATE VIEW test_outcomes AS
SELECT
    run,        -- The run that the test belongs to
    suite,      -- The suite, or the Go package; empty where unknown
    classname,  -- The JUnit class; empty where unknown or the same as suite
    name,       -- The name of the test
    CASE
        WHEN bool_or(status = 'failed') AND bool_or(status = 'passed') THEN 'flaky'
        WHEN bool_or(status = 'failed') THEN 'failed'
        WHEN bool_or(status = 'passed') THEN 'passed'
        WHEN bool_or(status = 'incomplete') THEN 'incomplete'
        ELSE 'skipped'
    END AS outcome,       -- passed, failed, skipped, incomplete, or flaky: both failed and passed
    count(*) AS attempts  -- How often it was tried
FROM test_results
GROUP BY run, suite, classname, name;
